library(testthat)
library(bgmsrs)

test_check("bgmsrs")
