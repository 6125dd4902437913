# R cannot write a pointer into Python to a file, and tells no package that it is about to try.
# So a fit carries the file that fit$save() would write, and opens it when its pointer is gone.

new_fit <- function(handle) {
  fit <- new_object(handle, "bgmsrs_fit")
  if (from_python(ask_extra("is_small", fit))) {
    # A full disk must not cost the fit that was just sampled.
    fit[["saved"]] <- tryCatch(from_python(ask_extra("saved", fit)), bgmsrs_error = identity)
  }
  if (!is.raw(fit[["saved"]])) {
    cause <- if (is.null(fit[["saved"]])) "It is too large." else conditionMessage(fit[["saved"]])
    fit[["saved"]] <- NULL
    message(paste("saveRDS() will not keep this fit.", cause, HOW_TO_SAVE))
  }
  fit
}

HOW_TO_SAVE <- "Save a fit with fit$save(\"fit.nc\"), and open it with load_fit(\"fit.nc\")."

handle_of <- function(object) {
  bridge()
  if (reticulate::py_is_null_xptr(object[["handle"]])) {
    if (is.null(object[["saved"]])) {
      refuse(paste(
        "This object did not survive saving. Only a whole fit does, unless it is very large.",
        HOW_TO_SAVE, "Then take its networks, checks and figures from it again."
      ))
    }
    object[["handle"]] <- ask_extra("opened", object[["saved"]])[["value"]]
  }
  object[["handle"]]
}

load_fit <- function(path) {
  py_bgms()$load(path)
}

without_rows <- function(fit) {
  from_python(ask_extra("without_rows", fit))
}
