\name{codebook}
\alias{codebook}
\title{Propose what each column is}
\description{
  Proposes the role, the type, the levels and the missing codes of each column of a raw export. Edit
  the proposal, and give it to a fit as \code{codebook}.
}
\usage{
codebook(data)
}
\arguments{
  \item{data}{A table, as for \code{\link{bgm}}.}
}
\value{
  A data frame of text, with a row for each \code{column}. A fit obeys its \code{role}, \code{type},
  \code{levels}, \code{missing_values}, \code{label}, \code{question} and \code{scale}.
  \code{found} says what the data hold, and \code{doubt} why the proposal may be wrong.
}
\examples{
\dontrun{
export <- py_bgms()$datasets$phq9_export()
book <- codebook(export)
book$role[book$column == "age"] <- "covariate"
bgm(export, codebook = book)
}
}
