# The R side of peer.py, which calls it. It needs the package bgms to be installed.
suppressPackageStartupMessages(library(bgms))
arguments <- commandArgs(trailingOnly = TRUE)

if (arguments[1] == "version") {
  cat("R bgms", format(packageVersion("bgms")), "on", R.version.string)
} else if (arguments[1] == "export") {
  write.csv(get(data(list = arguments[2], package = "bgms")), arguments[3], row.names = FALSE)
} else {
  table <- read.csv(arguments[2])
  run <- as.integer(arguments[6:8])
  time <- system.time(
    fit <- suppressWarnings(bgm(
      table,
      variable_type = strsplit(arguments[4], ",")[[1]], update_method = arguments[5],
      interaction_prior = normal_prior(scale = 1), chains = run[1], warmup = run[2], iter = run[3],
      cores = 1, seed = 1, display_progress = "none", verbose = FALSE
    ))
  )
  # Draw by draw, with the pairs in the order of the columns.
  indicators <- extract_indicators(fit)
  pairs <- combn(names(table), 2)
  places <- match(paste(pairs[1, ], pairs[2, ], sep = "-"), colnames(indicators))
  reversed <- match(paste(pairs[2, ], pairs[1, ], sep = "-"), colnames(indicators))
  writeBin(as.double(t(indicators[, ifelse(is.na(places), reversed, places)])), arguments[3])
  cat(time[["user.self"]] + time[["sys.self"]])
}
