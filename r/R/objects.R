# The objects that stay in Python: fits, their networks, checks, priors and figures.

new_object <- function(handle, class = NULL) {
  object <- new.env(parent = emptyenv())
  object[["handle"]] <- handle
  structure(object, class = c(class, "bgmsrs_object"))
}

`$.bgmsrs_object` <- function(x, name) {
  from_python(ask(handle_of(x), name))
}

.DollarNames.bgmsrs_object <- function(x, pattern = "") {
  grep(pattern, from_python(ask_extra("members", x)), value = TRUE)
}

print.bgmsrs_object <- function(x, ...) {
  cat(from_python(ask_extra("text", x)), "\n", sep = "")
  invisible(x)
}

summary.bgmsrs_object <- function(object, ...) {
  if ("summary" %in% .DollarNames(object)) object$summary(...) else object$edges(...)
}

print.bgmsrs_summary <- function(x, ...) {
  cat(attr(x, "text"), "\n", sep = "")
  invisible(x)
}

predict.bgmsrs_object <- function(object, newdata = NULL, ...) {
  object$predict(newdata, ...)
}

simulate.bgmsrs_object <- function(object, nsim = NULL, seed = NULL, ...) {
  seed <- if (is.null(seed)) drawn_seed() else seed
  # A fit over time simulates a whole study, and takes no number of rows.
  do.call(object$simulate, c(as.list(nsim), list(seed = seed, ...)))
}

weight_matrix <- function(network, ...) {
  from_python(ask_extra("weight_matrix", network, ...))
}
