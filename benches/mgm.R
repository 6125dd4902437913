# The R side of mgm.py, which calls it. It needs the package mgm to be installed.
# The types are a letter for each column: "c" for categorical, and "g" for Gaussian.
suppressPackageStartupMessages(library(mgm))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
types <- strsplit(arguments[3], "")[[1]]
counts <- sapply(table, function(column) length(unique(column)))
moderator <- if (arguments[5] == "True") ncol(table)

set.seed(1)
seconds <- system.time(
  fit <- mgm(
    as.matrix(table),
    type = types, level = ifelse(types == "c", counts, 1),
    moderators = moderator, lambdaSel = arguments[4],
    pbar = FALSE, signInfo = FALSE, warnings = FALSE
  )
)[["elapsed"]]

# The variables of each pair that has an edge, and then of each that is moderated.
found <- function(order, kind) {
  ends <- matrix(as.integer(unlist(fit$interactions$indicator[order - 1])), ncol = order)
  ends <- ends[!ends[, 2] %in% moderator, , drop = FALSE]
  data.frame(kind = rep(kind, nrow(ends)), a = names(table)[ends[, 1]], b = names(table)[ends[, 2]])
}
write.csv(rbind(found(2, "edge"), found(3, "change")), arguments[2], row.names = FALSE)
cat(seconds)
