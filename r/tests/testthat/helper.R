# The runs are too short to converge, and their samples have rare categories.
briefly <- function(fitter, data, ..., seed = 1) {
  suppressWarnings(
    fitter(data, ..., iter = 50, warmup = 50, chains = 2, seed = seed),
    classes = c("bgmsrs_sampler_warning", "bgmsrs_category_warning")
  )
}

survey <- py_bgms()$datasets$anes96()[1:300, c("selfLR", "PID", "vote", "age")]
fit <- briefly(bgm, survey)

# Python with no R in its way: its own tables, its own call, and the draws as a flat list.
draws_in_python <- function(call, name) {
  reticulate::py_run_string(paste(
    sep = "\n",
    "import warnings, bgms, pandas as pd",
    "survey = bgms.datasets.anes96().head(300)[['selfLR', 'PID', 'vote', 'age']]",
    "briefly = dict(iter=50, warmup=50, chains=2, seed=1, display_progress=False)",
    "with warnings.catch_warnings():",
    "    warnings.simplefilter('ignore')",
    sprintf("    draws = %s.draws('%s').to_numpy()", call, name)
  ))
  array(
    reticulate::py_eval("draws.ravel('F').tolist()"),
    reticulate::py_eval("list(draws.shape)")
  )
}

in_fresh_r <- function(...) {
  script <- tempfile(fileext = ".R")
  writeLines(c(...), script)
  system2(file.path(R.home("bin"), "Rscript"), shQuote(script), stdout = TRUE, stderr = FALSE)
}
