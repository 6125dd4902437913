# Unpacks what python/bgms/r/values.py has packed.

from_python <- function(parcel) {
  value <- switch(parcel$kind,
    null = NULL,
    bytes = parcel[["value"]],
    double = doubles(parcel[["value"]]),
    integer = as.integer(doubles(parcel[["value"]])),
    logical = as.logical(doubles(parcel[["value"]])),
    character = replace(as.character(parcel[["value"]]), as.logical(parcel$missing), NA),
    list = lapply(parcel$items, from_python),
    `function` = as_function(parcel[["value"]]),
    fit = new_fit(parcel[["value"]]),
    figure = new_object(parcel[["value"]], "bgmsrs_figure"),
    object = new_object(parcel[["value"]])
  )
  for (attribute in parcel[["attributes"]]) {
    attr(value, attribute$name) <- from_python(attribute$value)
  }
  value
}

doubles <- function(bytes) {
  numbers <- readBin(bytes, "double", length(bytes) / 8)
  replace(numbers, is.nan(numbers), NA)
}

as_function <- function(handle) {
  force(handle)
  function(...) {
    value <- from_python(ask(handle, NULL, list(...)))
    if (is.null(value)) invisible() else value
  }
}
