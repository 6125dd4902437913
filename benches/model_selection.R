# One chain of modelSelectionGGM, for model_selection.py. Prints its CPU seconds.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
y <- as.matrix(read.csv(file.path(folder, "data.csv")))
pairs <- read.csv(file.path(folder, "pairs.csv"))

suppressMessages(library(modelSelection))
invisible(loadNamespace("huge"))
set.seed(1)
seconds <- system.time(
  fit <- modelSelectionGGM(
    y,
    priorCoef = normalidprior(tau = 1),
    priorModel = modelbinomprior(as.numeric(arguments[2])),
    priorDiag = exponentialprior(lambda = 1),
    niter = as.integer(arguments[3]),
    global_proposal = arguments[4],
    sampler = arguments[5],
    verbose = FALSE
  )
)

ends <- if (nrow(fit$indexes) == 2) fit$indexes else t(fit$indexes)
columns <- match(paste(pairs$a, pairs$b), paste(pmin(ends[1, ], ends[2, ]), pmax(ends[1, ], ends[2, ])))
writeBin(as.numeric(as.matrix(fit$postSample[, columns]) != 0), file.path(folder, "draws"))
cat(sum(seconds[c("user.self", "sys.self")]))
