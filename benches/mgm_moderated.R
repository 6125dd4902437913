# The R side of moderators.py, which calls it. It needs the package mgm to be installed.
# The last column is the moderator. One with two values is categorical, and all others are Gaussian.
suppressPackageStartupMessages(library(mgm))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
is_binary <- sapply(table, function(column) length(unique(column)) == 2)
last <- ncol(table)

set.seed(1)
seconds <- system.time(
  fit <- mgm(
    as.matrix(table),
    type = ifelse(is_binary, "c", "g"), level = ifelse(is_binary, 2, 1),
    moderators = last, lambdaSel = arguments[3],
    pbar = FALSE, signInfo = FALSE, warnings = FALSE
  )
)[["elapsed"]]

# The variables of each pair that has an edge, and then of each that is moderated.
found <- function(order, kind) {
  ends <- matrix(as.integer(unlist(fit$interactions$indicator[order - 1])), ncol = order)
  ends <- ends[ends[, 2] < last, , drop = FALSE]
  data.frame(kind = rep(kind, nrow(ends)), a = names(table)[ends[, 1]], b = names(table)[ends[, 2]])
}
write.csv(rbind(found(2, "edge"), found(3, "change")), arguments[2], row.names = FALSE)
cat(seconds)
