test_that("the same seed gives Python's draws", {
  expected <- draws_in_python("bgms.bgm(survey, **briefly)", "pairwise")
  expect_identical(unname(fit$draws("pairwise")), expected)
  expect_false(identical(unname(briefly(bgm, survey, seed = 2)$draws("pairwise")), expected))
})

test_that("a comparison has Python's draws, and knows a column that is given as a vector", {
  expected <- draws_in_python("bgms.bgm_compare(survey, group='vote', **briefly)", "pairwise")
  expect_warning(
    comparison <- briefly(bgm_compare, survey, group = survey$vote),
    "'selfLR' is never 1, 2 in group 1", class = "bgmsrs_data_warning"
  )
  expect_identical(unname(comparison$draws("pairwise")), expected)
  expect_identical(comparison$group_sizes, c(table(survey$vote)))
  expect_equal(
    weight_matrix(comparison$group(1)) - weight_matrix(comparison$group(0)),
    weight_matrix(comparison, graph = "all")
  )
})

test_that("a diary has Python's draws, and its days end by the clock that R shows", {
  diary <- py_bgms()$datasets$diary()[1:600, 1:5]
  expected <- draws_in_python(paste(
    "bgms.bgm_temporal(bgms.datasets.diary().iloc[:600, :5], person='participant',",
    "time='answered', **briefly)"
  ), "temporal")
  # In Auckland, midnight by UTC falls among the prompts of a day.
  diary$answered <- as.POSIXct(format(diary$answered), "Pacific/Auckland")
  over_time <- briefly(bgm_temporal, diary, person = "participant", time = "answered")
  expect_identical(unname(over_time$draws("temporal")), expected)

  lags <- over_time$temporal$edges()
  weights <- weight_matrix(over_time$temporal, graph = "all")
  expect_identical(weights[cbind(lags$a, lags$b)], lags$mean)
  expect_identical(summary(over_time$temporal), lags)
  expect_true(all(names(diary)[3:5] %in% names(simulate(over_time))))
  expect_error(weight_matrix(over_time), "fit$temporal", fixed = TRUE)
})

test_that("options are written as R writes them", {
  expected <- draws_in_python(paste(
    "bgms.bgm(survey, columns=['selfLR:vote'], moderators=['age'], missing_values={'PID': [3]},",
    "variable_type={'PID': 'continuous'}, forced_edges=[('PID', 'vote')],",
    "learn_mass_matrix=False, weights=[1, 2] * 150,",
    "edge_prior=bgms.bernoulli_prior(0.2), **briefly)"
  ), "pairwise")
  moderated <- briefly(
    bgm, survey,
    columns = "selfLR:vote", moderators = "age", missing_values = list(PID = 3),
    variable_type = c(PID = "continuous"), forced_edges = cbind("PID", "vote"),
    learn_mass_matrix = FALSE, edge_prior = py_bgms()$bernoulli_prior(0.2),
    weights = stats::setNames(rep(c(1, 2), 150), 1:300)
  )
  expect_identical(unname(moderated$draws("pairwise")), expected)
  expect_identical(dim(weight_matrix(moderated$at(age = 70))), c(3L, 3L))
})

test_that("set.seed repeats a fit, and the settings do too", {
  seeds <- vapply(c(5, 5, 6), function(seed) {
    set.seed(seed)
    briefly(bgm, survey[1:2], seed = NULL)$seed
  }, 0)
  expect_identical(seeds == seeds[1], c(TRUE, TRUE, FALSE))
  again <- suppressWarnings(do.call(bgm, c(list(survey), fit$settings)))
  expect_identical(again$edges(), fit$edges())
})

test_that("a progress callback is an R function", {
  totals <- NULL
  briefly(bgm, survey, progress_callback = function(completed, total) totals <<- c(totals, total))
  expect_identical(unique(totals), 200L)
})

test_that("Ctrl-C stops a fit, and still reaches R after one", {
  skip_on_os("windows")
  press <- function(...) tools::pskill(Sys.getpid(), tools::SIGINT)
  outcome <- function(code) {
    tryCatch({ code; "finished" }, interrupt = function(condition) "interrupted")
  }
  expect_identical(outcome({ press(); for (i in 1:1e7) sqrt(i) }), "interrupted")

  # The signal comes from outside R, as a key's does, once sampling has begun.
  presses <- reticulate::py_eval(
    "lambda *_, os=__import__('os'): os.kill(os.getpid(), 2)", convert = FALSE
  )
  handle <- bgmsrs:::new_object(reticulate::import("bgms.r.values")$Handle(presses))
  expect_identical(
    outcome(suppressMessages(try(briefly(bgm, survey, progress_callback = handle)))), "interrupted"
  )
})
