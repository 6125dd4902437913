\name{load_fit}
\alias{load_fit}
\alias{without_rows}
\title{Save, share and open a fit}
\description{
  A fit survives \code{saveRDS} and a saved workspace. \strong{It holds the rows of the data}, so
  share \code{without_rows(fit)} and not the fit itself.

  \code{fit$save("fit.nc")} writes a file that \code{load_fit}, Python and the command all open.
  With \code{data = FALSE} that file has no rows.
}
\usage{
load_fit(path)
without_rows(fit)
}
\arguments{
  \item{path}{A file that \code{fit$save} or the command \code{bgms} wrote.}
  \item{fit}{A whole fit.}
}
\details{
  A very large fit survives only \code{fit$save}, and says so when it is made. The parts of a fit,
  such as \code{fit$temporal}, do not survive \code{saveRDS}: take them from the fit again. Data
  frames and matrices are ordinary R objects.
}
\value{
  A \link[=bgmsrs_fit]{fit}. One without rows has its edges, centralities and plots, but cannot be
  extended, and cannot run the checks that need the data.
}
\examples{
\dontrun{
saveRDS(without_rows(fit), "shared.rds")
}
}
