\name{weight_matrix}
\alias{weight_matrix}
\title{The weights of a network, for qgraph}
\description{
  The posterior mean of each standardised weight, with 0 for the pairs that are not in the graph.
}
\usage{
weight_matrix(network, ...)
}
\arguments{
  \item{network}{A fit of \code{\link{bgm}}, or one network of any fit, such as \code{fit$temporal},
    \code{fit$group("women")} or \code{fit$at(age = 70)}. For a comparison of two groups, the
    weights are the differences.}
  \item{...}{\code{graph} is \code{"present"} for the edges with that verdict, which is the default,
    \code{"median"} for those whose inclusion probability is above one half, or \code{"all"}.
    \code{evidence_threshold} is the Bayes factor that an edge needs to be present. A network whose
    edges are not tested, such as one group's, has all its weights and takes neither.}
}
\value{
  A numeric matrix with the names of the variables. In a temporal network an edge leads from its row
  to its column, as qgraph expects, and the diagonal holds the self-loops. An edge of an unordered
  variable has a size but no sign, and appears as positive.
}
\examples{
\dontrun{
qgraph::qgraph(weight_matrix(fit), layout = "spring")
}
}
