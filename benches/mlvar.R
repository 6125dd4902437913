# The R side of temporal.py, which calls it. It needs the package mlVAR to be installed.
suppressPackageStartupMessages(library(mlVAR))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])

seconds <- system.time(
  fit <- suppressWarnings(mlVAR(
    table,
    vars = setdiff(names(table), c("person", "day", "beep")),
    idvar = "person", dayvar = "day", beepvar = "beep",
    nCores = as.integer(arguments[3]), verbose = FALSE
  ))
)[["elapsed"]]

invisible(capture.output(found <- summary(fit)))
lagged <- with(found$temporal, data.frame(
  network = "temporal", a = from, b = to, mean = fixed,
  lower = fixed - 1.96 * SE, upper = fixed + 1.96 * SE, is_present = P < 0.05
))
# A pair has two regressions and no interval. It is present if both are significant.
undirected <- function(name) {
  pairs <- found[[name]]
  data.frame(
    network = name, a = pairs$v1, b = pairs$v2, mean = pairs$pcor, lower = NA, upper = NA,
    is_present = pmax(pairs[["P 1->2"]], pairs[["P 1<-2"]]) < 0.05
  )
}
edges <- rbind(lagged, undirected("contemporaneous"), undirected("between"))
write.csv(edges, arguments[2], row.names = FALSE)
cat(seconds)
