# The functions that take data. Python has their options, their checks and their defaults.

bgm <- function(data, ...) {
  fit_with("bgm", data, list(...))
}

bgm_compare <- function(data, ...) {
  fit_with("bgm_compare", data, list(...))
}

bgm_temporal <- function(data, ...) {
  fit_with("bgm_temporal", data, list(...))
}

codebook <- function(data) {
  py_bgms()$codebook(data)
}

fit_with <- function(name, data, options) {
  if (!all(nzchar(names_of(options)))) {
    refuse("Give every option after the data by its name, as in group = \"diagnosis\".")
  }
  # A checkpoint has the seed of the run that it continues.
  if (is.null(options[["seed"]]) && is.null(options[["checkpoint"]])) {
    options[["seed"]] <- drawn_seed()
  }
  if (is.null(options[["display_progress"]])) {
    options[["display_progress"]] <- interactive()
  }
  for (option in intersect(names(options), c("group", "covariates", "weights", "cluster"))) {
    options[option] <- list(by_row(options[[option]], data))
  }
  from_python(ask(bridge()$PACKAGE, name, c(list(data), options)))
}

# From R's generator, so that set.seed() repeats a result.
drawn_seed <- function() {
  sample.int(.Machine$integer.max, 1)
}

# A vector does not know its name, as a pandas series does. Unless data$arm is recognised as the
# column "arm", that column would also be a variable of the network.
by_row <- function(values, data) {
  if (!is.atomic(values) || is.matrix(values) || length(values) != NROW(data)) {
    return(values)
  }
  is_column <- vapply(as.data.frame(data), identical, NA, unname(values))
  if (any(is_column) && !is.null(colnames(data))) colnames(data)[is_column][1] else unname(values)
}
