# The one way into Python: `ask` in python/bgms/r/__init__.py.

session <- new.env(parent = emptyenv())

py_bgms <- function() {
  new_object(bridge()$PACKAGE)
}

bridge <- function() {
  if (is.null(session$bridge)) {
    found <- tryCatch(reticulate::import("bgms.r"), error = function(error) {
      refuse(paste0(
        "bgmsrs needs a Python that has the package bgms-rs. Restart R, and name that Python ",
        "before the first fit, as help(\"bgmsrs\") shows.\n\n", conditionMessage(error)
      ))
    })
    versions <- c(reticulate::import("bgms")$`__version__`, getNamespaceVersion("bgmsrs"))
    if (versions[1] != versions[2]) {
      refuse(sprintf(
        "Python has bgms-rs %s, but R has bgmsrs %s. Install the same version of both.",
        versions[1], versions[2]
      ))
    }
    session$bridge <- found
  }
  session$bridge
}

# The packed value of an attribute or, given arguments, of a call. Python's warnings and errors
# become R's.
ask <- function(handle, name = NULL, arguments = NULL) {
  packed <- if (!is.null(arguments)) to_python(arguments)
  reply <- bridge()$ask(handle, name, packed)
  for (given in reply[["warnings"]]) {
    warning(warningCondition(given$message, class = classes_of(given, "bgmsrs_warning")))
  }
  failure <- reply[["error"]]
  if ("KeyboardInterrupt" %in% failure$classes) {
    interrupt(failure$message)
  } else if (!is.null(failure)) {
    refuse(failure$message, classes_of(failure, NULL))
  }
  reply[["value"]]
}

ask_extra <- function(name, ...) {
  ask(bridge()$EXTRAS, name, list(...))
}

classes_of <- function(condition, last) {
  known <- c(
    DataError = "bgmsrs_data_error",
    NoRowsError = "bgmsrs_no_rows_error",
    CategoryWarning = "bgmsrs_category_warning",
    DataWarning = "bgmsrs_data_warning",
    SamplerWarning = "bgmsrs_sampler_warning"
  )
  c(unname(known[intersect(condition$classes, names(known))]), last)
}

refuse <- function(message, class = NULL) {
  # R would cut the message at 1000 bytes, and a refusal lists every column at fault.
  previous <- options(warning.length = 8170)
  on.exit(options(previous))
  stop(errorCondition(message, class = c(class, "bgmsrs_error")))
}

# Ctrl-C is no error, or a loop with try() in it could not be stopped.
interrupt <- function(text) {
  message(text)
  signalCondition(structure(list(), class = c("interrupt", "condition")))
  invokeRestart("abort")
}

# Scripts that were written for the package bgms must keep its bgm(), whichever is attached last.
.onAttach <- function(libname, pkgname) {
  if ("package:bgms" %in% search()) {
    shared <- intersect(getNamespaceExports(pkgname), ls("package:bgms"))
    rm(list = shared, envir = as.environment(paste0("package:", pkgname)))
    for (name in shared) {
      packageStartupMessage(sprintf(
        "%1$s() stays that of the package bgms. For this package's, write bgmsrs::%1$s().", name
      ))
    }
  }
}
