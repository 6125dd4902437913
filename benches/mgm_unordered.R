# The R side of unordered.py, which calls it. It needs the package mgm to be installed.
# The types are a letter for each column: "c" for categorical, and "g" for Gaussian.
suppressPackageStartupMessages(library(mgm))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
types <- strsplit(arguments[3], "")[[1]]
counts <- sapply(table, function(column) length(unique(column)))

set.seed(1)
seconds <- system.time(
  fit <- mgm(
    as.matrix(table),
    type = types, level = ifelse(types == "c", counts, 1), lambdaSel = arguments[4],
    pbar = FALSE, signInfo = FALSE, warnings = FALSE
  )
)[["elapsed"]]

ends <- which(fit$pairwise$wadj != 0 & upper.tri(fit$pairwise$wadj), arr.ind = TRUE)
found <- data.frame(a = names(table)[ends[, 1]], b = names(table)[ends[, 2]])
write.csv(found, arguments[2], row.names = FALSE)
cat(seconds)
