\name{bgmsrs-package}
\alias{bgmsrs-package}
\alias{bgmsrs}
\docType{package}
\title{Bayesian graphical models with the bgms-rs engine}
\description{
  Tells which variables are directly related and how strong the evidence is, for absence too.
  Start with \code{\link{bgm}}. All computation is done by the Python package bgms-rs, so the same
  seed gives the same draws in R and in Python.
}
\section{Finding Python}{
  Install the same version of bgms-rs in a Python environment, and name that environment before
  the first fit of a session:
  \preformatted{reticulate::use_virtualenv("path/to/.venv", required = TRUE)}
  To do so once for all sessions, put a line in the file \file{.Renviron}:
  \preformatted{RETICULATE_PYTHON=path/to/.venv/bin/python}
  On Windows that path ends in \file{.venv/Scripts/python.exe}.
}
\section{Beside the package bgms}{
  Both packages can be attached, in either order. \code{bgm()} is then that of bgms, and this
  package's is \code{bgmsrs::bgm()}. They share no class.
}
\section{Errors and warnings}{
  A refusal is an error of the class \code{bgmsrs_error}. It is also a \code{bgmsrs_data_error} if
  the data are at fault, or a \code{bgmsrs_no_rows_error} if it needs rows that were left out.

  Every warning is a \code{bgmsrs_warning}. Most are also a \code{bgmsrs_sampler_warning} or a
  \code{bgmsrs_data_warning}, and those about rare categories a \code{bgmsrs_category_warning}.
}
