test_that("factors, logicals and NA mean what they mean in R", {
  labels <- c("far left", "left", "leaning left", "centre", "leaning right", "right", "far right")
  numbers <- survey
  numbers$selfLR[2] <- numbers$vote[3] <- numbers$age[4] <- NA
  table <- data.frame(
    selfLR = ordered(labels[numbers$selfLR], labels), PID = ordered(numbers$PID),
    vote = numbers$vote == 1, age = scale(numbers$age, FALSE, 1)
  )
  typed <- briefly(bgm, table)
  expect_identical(typed$edges(), briefly(bgm, as.matrix(numbers))$edges())
  expect_identical(typed$variables$coding[1], paste(labels, collapse = " < "))
  expect_identical(typed$variables$missing, c(1L, 0L, 1L, 1L))
})

test_that("haven's labels, questions and user-missing values are honoured", {
  skip_if_not_installed("haven")
  table <- survey
  table$vote <- haven::labelled_spss(
    replace(2 - survey$vote, 1:5, 9), c(Yes = 1, No = 2, Refused = 9),
    na_values = 9, label = "Votes for Dole"
  )
  table$age <- haven::labelled_spss(replace(survey$age + 0, 6, 998), na_range = c(990, 999))
  table$PID <- structure(replace(survey$PID + 0, 7, haven::tagged_na("a")), label = "Party")
  file <- tempfile(fileext = ".sav")
  haven::write_sav(table[-2], file)
  table[-2] <- haven::read_sav(file, user_na = TRUE)

  labelled <- briefly(bgm, table)
  expect_identical(labelled$edges()$mean, briefly(bgm, survey[-(1:7), ])$edges()$mean)
  expect_identical(labelled$variables$coding[3], "No < Yes")
  expect_identical(codebook(table)$question, c("", "Party", "Votes for Dole", ""))
})

test_that("text keeps its letters in any encoding", {
  towns <- c("K\u00f6ln", "Z\u00fcrich")
  table <- survey
  table$vote <- factor(iconv(towns, "UTF-8", "latin1")[survey$vote + 1])
  names(table)[4] <- "\u5e74\u9f62"
  variables <- briefly(bgm, table)$variables
  expect_identical(variables$variable, names(table))
  expect_identical(variables$coding[3], paste(towns, collapse = " < "))
})

test_that("a codebook can be edited, and passed as it is or as a file", {
  table <- cbind(survey, id = 1:300, day = as.Date("2025-01-01") + 300:1)
  table$notes <- as.list(1:300)
  book <- codebook(table)
  expect_identical(book$role, rep(c("variable", "unused"), c(4, 3)))
  book$role[book$column == "age"] <- "covariate"
  file <- tempfile(fileext = ".csv")
  utils::write.csv(book, file)
  expected <- briefly(bgm, survey, covariates = "age")$edges()
  expect_identical(briefly(bgm, table, codebook = book)$edges(), expected)
  expect_identical(briefly(bgm, table, codebook = file)$edges(), expected)
})

test_that("a refusal is an error whose remedy is R code that works", {
  table <- survey
  table$`my job` <- factor(rep(c("cook", "nurse", "smith"), 100))
  refusal <- expect_error(bgm(table), "no known order", class = "bgmsrs_data_error")
  remedy <- 'variable_type = list("my job" = "unordered")'
  expect_match(conditionMessage(refusal), remedy, fixed = TRUE)
  mended <- eval(str2lang(sprintf("briefly(bgm, table, %s)", remedy)))
  expect_identical(mended$variables$type[5], "unordered")
})

test_that("a refusal counts rows as R prints them", {
  table <- survey[101:300, ]
  table$vote[1] <- NA
  expect_error(bgm_compare(table, group = "vote"), "first in row 101")
})

test_that("bad arguments are refused by name", {
  expect_error(bgm(survey, standardize = "yes"), "standardize must be TRUE or FALSE")
  expect_error(bgm(survey, itr = 10), "itr", class = "bgmsrs_error")
  expect_error(bgm_compare(survey, "vote"), "by its name")
  expect_error(bgm(cbind(survey, survey["age"])), "'age' appears more than once")
  expect_error(bgm(survey[0]), "no columns")
  expect_error(bgm(survey, covariates = ~age), "not a formula")
  expect_error(bgm(survey, variable_type = c(PID = "ordinal", "binary")), "Name each entry")
})

test_that("warnings are R's, each time", {
  for (attempt in 1:2) {
    suppressWarnings(expect_warning(
      bgm(survey[3:4], iter = 8, warmup = 100, seed = 1), "not converged",
      class = "bgmsrs_sampler_warning"
    ))
  }
})
