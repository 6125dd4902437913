\name{py_bgms}
\alias{py_bgms}
\title{Priors, example data and all else of the Python package}
\description{
  What Python calls \code{bgms.name}, R calls \code{py_bgms()$name}. Arguments and results are
  converted as for \code{\link{bgm}}.
}
\usage{
py_bgms()
}
\value{An object whose members are reached with \code{$}.}
\examples{
\dontrun{
survey <- py_bgms()$datasets$anes96()
bgm(survey, edge_prior = py_bgms()$bernoulli_prior(0.2))
}
}
