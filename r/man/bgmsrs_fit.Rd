\name{bgmsrs_fit}
\alias{bgmsrs_fit}
\alias{$.bgmsrs_object}
\alias{print.bgmsrs_object}
\alias{summary.bgmsrs_object}
\alias{plot.bgmsrs_object}
\alias{predict.bgmsrs_object}
\alias{simulate.bgmsrs_object}
\title{The results of a fit}
\description{
  Every result that Python reaches with a dot, R reaches with \code{$}: \code{fit$edges()},
  \code{fit$centrality()}, \code{fit$inclusion_probability}, \code{fit$temporal$edges()} or
  \code{fit$report("report.html")}. Tables come as data frames, tables of variables by variables as
  matrices, and draws as arrays.

  A fit never changes. To sample further, write \code{fit <- fit$extend(2000)}.
}
\usage{
\method{print}{bgmsrs_object}(x, ...)
\method{summary}{bgmsrs_object}(object, ...)
\method{plot}{bgmsrs_object}(x, which = NULL, ...)
\method{predict}{bgmsrs_object}(object, newdata = NULL, ...)
\method{simulate}{bgmsrs_object}(object, nsim = NULL, seed = NULL, ...)
}
\arguments{
  \item{x, object}{A fit, or a part of one such as \code{fit$temporal}.}
  \item{which}{The name of a plot, such as \code{"network"}, \code{"matrix"} or
    \code{"centrality"}. The default shows the evidence for every edge.}
  \item{newdata}{The rows to predict. The default is those that were fitted.}
  \item{nsim}{The number of rows to simulate. The default is as many as were fitted. A fit
    over time takes none.}
  \item{seed}{Fixes the simulated rows. By default it is taken from R's generator.}
  \item{...}{The options of the Python method.}
}
\value{
  \code{summary} gives a list of data frames for a whole fit, and the table of edges for one of its
  networks. \code{predict} and \code{simulate} give a data frame.

  \code{plot} shows a picture on the current device, and returns the figure invisibly.
  \code{figure$save("figure.pdf")} writes it with sharp lines and text at any size.
}
\seealso{\code{\link{weight_matrix}}, \code{\link{load_fit}}}
\examples{
\dontrun{
summary(fit)$standardized
figure <- plot(fit, "network", edge_labels = TRUE)
figure$save("network.pdf")
}
}
