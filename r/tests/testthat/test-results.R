test_that("results are data frames, matrices and arrays that agree with each other", {
  edges <- fit$edges()
  expect_s3_class(edges, "data.frame", exact = TRUE)
  expect_s3_class(edges$verdict, "factor")
  expect_type(edges$fragile, "logical")
  expect_identical(fit$standardized[cbind(edges$a, edges$b)], edges$mean)
  expect_equal(unname(apply(fit$draws("standardized"), "edge", mean)), edges$mean)
  expect_identical(fit$centrality()$variable, names(survey))
  expect_identical(summary(fit)$standardized$mean, edges$mean)
  expect_identical(rownames(predict(fit, survey[c(9, 4), ])), c("9", "4"))
  expect_identical(dim(simulate(fit, 7)), c(7L, 4L))
})

test_that("what is printed speaks R", {
  expect_output(print(fit), "from 300 rows.*all pairs are in \\$edges\\(\\)")
  expect_output(print(summary(fit)), "Main effects ($main)", fixed = TRUE)
  expect_true("edges" %in% utils::.DollarNames(fit, "^ed"))
})

test_that("qgraph draws the edges that are present", {
  skip_if_not_installed("qgraph")
  edges <- fit$edges(evidence_threshold = 1e4)
  present <- edges[edges$verdict == "present", ]
  expect_true(nrow(present) %in% 1:5)
  drawn <- qgraph::qgraph(weight_matrix(fit, evidence_threshold = 1e4), DoNotPlot = TRUE)$Edgelist
  expect_setequal(
    paste(names(survey)[drawn$from], names(survey)[drawn$to], drawn$weight),
    paste(present$a, present$b, present$mean)
  )
  expect_false(any(drawn$directed))
})

test_that("plots appear on R's device, and a layout can be used again", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  first <- plot(fit, "network", groups = list(politics = c("PID", "vote"), person = "age"))
  expect_s3_class(grid::grid.get(grid::getNames()), "rastergrob")
  expect_equal(plot(fit, layout = first$layout)$layout, first$layout)
  expect_false(reticulate::py_eval("'matplotlib.pyplot' in __import__('sys').modules"))
})

test_that("a table that came from Python can go back to it", {
  power <- fit$power(c(50, 100), replicates = 2, iter = 100, display_progress = FALSE)
  expect_identical(power$rows, c(50L, 100L))
  expect_identical(py_bgms()$plot_power(power)$data$found, power$found)
})

test_that("extending gives a longer fit, and leaves the first as it was", {
  longer <- suppressWarnings(fit$extend(10, display_progress = FALSE))
  expect_identical(longer$draws("pairwise")[, 1:50, ], fit$draws("pairwise"))
  expect_identical(dim(unserialize(serialize(longer, NULL))$draws("pairwise"))[2], 60L)
})

test_that("a fit survives saveRDS into another session", {
  files <- c(tempfile(), tempfile())
  saveRDS(fit, files[1])
  in_fresh_r(
    "library(bgmsrs)",
    sprintf("fit <- readRDS(%s)", deparse(files[1])),
    sprintf("saveRDS(list(fit$edges(), predict(fit)), %s)", deparse(files[2]))
  )
  expect_identical(readRDS(files[2]), list(fit$edges(), predict(fit)))
})

test_that("a fit without rows holds no label of a row", {
  table <- `rownames<-`(survey, paste0("participant", 1:300))
  whole <- briefly(bgm, table, weights = rep(c(1.2345678, 1), 150))
  expect_identical(rownames(predict(whole))[1], "participant1")
  content <- serialize(without_rows(whole), NULL)
  expect_length(grepRaw("participant|1.2345678", content), 0)
  expect_gt(length(grepRaw("participant|1.2345678", serialize(whole, NULL))), 0)
  shared <- unserialize(content)
  expect_identical(shared$edges(), whole$edges())
  expect_error(predict(shared), class = "bgmsrs_no_rows_error")
})

test_that("what does not survive says how to save it", {
  expect_error(print(unserialize(serialize(fit$communities(), NULL))), "load_fit")

  extras <- reticulate::import("bgms.r.extras")
  most <- extras$MOST_NUMBERS
  on.exit(extras$MOST_NUMBERS <- most)
  extras$MOST_NUMBERS <- 10L
  expect_message(large <- briefly(bgm, survey), "too large")
  expect_error(unserialize(serialize(large, NULL))$edges(), "load_fit")
  file <- tempfile(fileext = ".nc")
  large$save(file)
  expect_identical(suppressMessages(load_fit(file))$edges(), fit$edges())
})

test_that("a package called bgms keeps its function and its class, in either order", {
  source <- file.path(tempfile(), "bgms")
  dir.create(file.path(source, "R"), recursive = TRUE)
  writeLines(c("Package: bgms", "Version: 1.0"), file.path(source, "DESCRIPTION"))
  writeLines(c("export(bgm)", "S3method(print, bgms)"), file.path(source, "NAMESPACE"))
  writeLines(
    c("bgm <- function() structure(1, class = 'bgms')", "print.bgms <- function(x) cat('kept\\n')"),
    file.path(source, "R", "bgm.R")
  )
  dir.create(place <- tempfile())
  utils::install.packages(source, place, repos = NULL, type = "source", quiet = TRUE)
  attaching <- c(sprintf("library(bgms, lib.loc = %s)", deparse(place)), "library(bgmsrs)")
  for (order in list(attaching, rev(attaching))) {
    printed <- in_fresh_r(order, "bgm()", "cat(names(formals(bgmsrs::bgm)), exists('codebook'))")
    expect_identical(printed, c("kept", "data ... TRUE"))
  }
})
