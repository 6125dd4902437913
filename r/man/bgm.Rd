\name{bgm}
\alias{bgm}
\alias{bgm_compare}
\alias{bgm_temporal}
\title{Fit a network, compare groups, or fit networks over time}
\description{
  \code{bgm} weighs the evidence for and against each edge of one network. \code{bgm_compare} weighs
  whether groups differ in each edge. \code{bgm_temporal} fits the temporal, contemporaneous and
  between-person networks of a diary, a panel or one person's series.
}
\usage{
bgm(data, ...)
bgm_compare(data, ...)
bgm_temporal(data, ...)
}
\arguments{
  \item{data}{A data frame, a tibble or a matrix, with a row for each observation.}
  \item{...}{Options, each by its name. They are those of the Python function of the same name.
    The most used are listed below.}
}
\section{Data}{
  An ordered factor is ordinal, in the order of its levels. A factor with two levels, or a logical
  column, is binary. Any other factor has no order, and is refused until you give it one or type it
  as \code{"unordered"}. The value labels and the user-missing values of \pkg{haven} are honoured.
  Dates and times can say when a row was measured, by the clock that R shows.
}
\section{Options}{
  \describe{
    \item{\code{columns}}{The columns to use: names, patterns such as \code{"GAD*"}, and ranges
      such as \code{"PHQ1:PHQ9"}.}
    \item{\code{codebook}}{What each column is, as \code{\link{codebook}} proposes it.}
    \item{\code{variable_type}}{\code{"binary"}, \code{"ordinal"}, \code{"blume-capel"},
      \code{"continuous"} or \code{"unordered"}: one for all, or a named list. By default it is
      inferred.}
    \item{\code{levels}, \code{missing_values}}{The categories from low to high, and the codes that
      stand for no answer: one vector for all columns, or a named list of vectors.}
    \item{\code{na_action}}{\code{"listwise"} drops rows with \code{NA}, and \code{"impute"} keeps
      them. \code{bgm_temporal} always imputes.}
    \item{\code{covariates}, \code{weights}, \code{cluster}}{The columns to adjust for, the
      sampling weights, and the column that says which rows belong together. \code{bgm_temporal}
      takes only the first.}
    \item{\code{moderators}}{Columns with which the weights may change. Not for \code{bgm_compare}.}
    \item{\code{group}}{For \code{bgm_compare}: the name of the column of groups, or a label for
      each row.}
    \item{\code{person}, \code{day}, \code{time}}{For \code{bgm_temporal}: the names of the columns
      that say whose each row is, and when it was measured.}
    \item{\code{interaction_prior}, \code{edge_prior}}{Priors, which \code{\link{py_bgms}} makes.}
    \item{\code{iter}, \code{chains}, \code{cores}}{The draws of each chain, the number of chains,
      and the most threads to use. By default a run goes on until it has converged.}
    \item{\code{seed}}{Fixes every draw. By default it is taken from R's generator, so
      \code{set.seed} repeats a fit too.}
    \item{\code{display_progress}}{Whether to show progress bars: by default, in an interactive
      session.}
  }
}
\value{A \link[=bgmsrs_fit]{fit}.}
\examples{
\dontshow{if (reticulate::py_module_available("bgms.r")) withAutoprint(\{}
survey <- py_bgms()$datasets$anes96()
fit <- bgm(survey, columns = c("selfLR", "ClinLR", "PID", "vote"), seed = 1)
fit
fit$edges()
\dontshow{\})}
\dontrun{
bgm_compare(survey, group = "vote")
bgm_temporal(diary, person = "id", day = "day", time = "beep")
}
}
