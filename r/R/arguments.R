# Packs R's values for python/bgms/r/arguments.py. Tables and vectors go as R serialises them, so
# that the reader of .rds files decides what factors, value labels, dates and NA mean.

to_python <- function(x) {
  if (is.null(x)) {
    list(kind = "null")
  } else if (inherits(x, "bgmsrs_object")) {
    list(kind = "object", value = handle_of(x))
  } else if (is.function(x)) {
    list(kind = "function", value = reticulate::r_to_py(x, convert = TRUE))
  } else if (is.raw(x)) {
    list(kind = "bytes", value = x)
  } else if (is.data.frame(x) || is.matrix(x)) {
    pack_table(x)
  } else if (is.atomic(x) || inherits(x, "POSIXlt")) {
    # On Windows, R and Python mean different folders by "~".
    if (is.character(x) && length(x) == 1 && isTRUE(startsWith(x, "~/"))) {
      x <- path.expand(x)
    }
    list(
      kind = "vector", table = serialized(list(x = x)),
      names = as.list(names_of(x)), has_class = is.object(x)
    )
  } else if (is.list(x)) {
    list(kind = "list", items = lapply(unname(x), to_python), names = as.list(names_of(x)))
  } else {
    refuse(sprintf("bgmsrs takes tables, vectors and lists, not a %s.", class(x)[1]))
  }
}

names_of <- function(x) {
  if (is.null(names(x))) character(length(x)) else enc2utf8(names(x))
}

pack_table <- function(x) {
  kind <- if (is.null(colnames(x))) "array" else "table"
  table <- if (is.matrix(x)) as.data.frame(unclass(x)) else x
  if (length(table) == 0) {
    refuse("The table has no columns.", "bgmsrs_data_error")
  }
  if (twice <- anyDuplicated(names(table))) {
    fault <- sprintf("'%s' appears more than once.", names(table)[twice])
    refuse(paste(fault, "Give each column a different name."), "bgmsrs_data_error")
  }
  list(
    kind = kind, table = serialized(table), rows = serialized(list(x = attr(table, "row.names"))),
    keys = as.list(attr(x, "keys", exact = TRUE)), about = to_python(attr(x, "about", exact = TRUE))
  )
}

# A bare data frame, without the pointers and groups that readr, data.table and dplyr add.
serialized <- function(columns) {
  question <- function(column) {
    label <- attr(column, "label", exact = TRUE)
    if (is.character(label) && length(label) == 1 && !is.na(label)) enc2utf8(label) else ""
  }
  table <- structure(
    lapply(seq_along(columns), function(j) bare_column(columns[[j]])),
    names = names_of(columns),
    row.names = .set_row_names(NROW(columns[[1]])),
    variable.labels = unname(vapply(columns, question, "")),
    class = "data.frame"
  )
  # Version 2 writes out the vectors that R keeps in a compact or a lazy form.
  serialize(table, NULL, version = 2)
}

bare_column <- function(column) {
  if (inherits(column, "POSIXt")) {
    # Only R knows the zone of its session. Its clock says which prompts share a day.
    clock <- as.POSIXlt(column)
    seconds <- 3600 * clock$hour + 60 * clock$min + clock$sec
    return(.POSIXct(86400 * as.numeric(as.Date(clock)) + seconds, "UTC"))
  }
  if (!is.atomic(column)) {
    # Python refuses a column of lists by its name, if that column is used.
    return(rep(list(1:2), NROW(column)))
  }
  meaningful <- c("dim", "levels", "labels", "na_values", "na_range", "units", "class")
  kept <- attributes(column)[intersect(meaningful, names(attributes(column)))]
  attributes(column) <- NULL
  column <- as_utf8(column)
  attributes(column) <- lapply(kept, as_utf8)
  column
}

as_utf8 <- function(x) {
  if (!is.null(names(x))) {
    names(x) <- enc2utf8(names(x))
  }
  if (is.character(x)) enc2utf8(x) else x
}
