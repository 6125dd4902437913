# Writes the files of this folder: Rscript write.R. It needs the package haven.
survey <- data.frame(
  score = c(1L, NA, 3L, 2L),
  size = c(1.5, 2.25, NA, 0),
  flag = c(TRUE, FALSE, NA, TRUE),
  town = c("K\u00f6ln", NA, "Bonn", "Bonn"),
  often = ordered(c("often", "never", NA, "sometimes"), c("never", "sometimes", "often")),
  job = factor(c("cook", "nurse", "smith", NA)),
  ill = factor(c("Yes", "No", "No", "Yes"), c("Yes", "No")),
  day = as.Date("2025-05-06") + c(0, 1, 0, NA),
  row.names = c("ann", "bo", "cy", "di")
)
saveRDS(survey, "frame.rds")
seed <- 1
save(survey, seed, file = "one.rda")
other <- survey
save(survey, other, file = "two.rda")
saveRDS(matrix(c(1:5, NA), 3, dimnames = list(NULL, c("a", "b"))), "matrix.rds")
saveRDS(
  tibble::tibble(
    mood = haven::labelled_spss(
      c(2, 0, 9, 1), c(Never = 0, Sometimes = 1, Often = 2, Refused = 9),
      na_values = 9, label = "Low mood"
    ),
    smokes = haven::labelled(c(1, 2, 2, NA), c(Yes = 1, No = 2))
  ),
  "haven.rds"
)
saveRDS(
  data.frame(
    sent = as.POSIXct(c("2025-01-15 08:30", NA, "2025-07-15 22:00"), "Pacific/Auckland"),
    often = structure(
      ordered(c("often", "never", "often"), c("never", "often")),
      class = c("labelled", "ordered", "factor")
    )
  ),
  "classes.rds"
)
