\name{MXNDArray}
\alias{MXNDArray}
\alias{as.array.MXNDArray}
\alias{as.matrix.MXNDArray}
\alias{dim.MXNDArray}
\alias{length.MXNDArray}
\alias{print.MXNDArray}
\alias{Ops.MXNDArray}
\title{Reading Arrays, and Their Arithmetic}
\description{
  An \code{MXNDArray} refers to an array in ndweave. \code{as.array}, \code{as.matrix} and
  \code{print} wait for its values, and read them as doubles.
}
\usage{
\method{as.array}{MXNDArray}(x, ...)
\method{as.matrix}{MXNDArray}(x, ...)
\method{dim}{MXNDArray}(x)
\method{length}{MXNDArray}(x)
\method{print}{MXNDArray}(x, ...)
\method{Ops}{MXNDArray}(e1, e2)
}
\arguments{
  \item{x}{An array.}
  \item{e1, e2}{Arrays, or an array and R's numbers.}
  \item{...}{Passed on to R's own method, except by \code{as.array}.}
}
\details{
  The operators are \code{+}, \code{-}, \code{*}, \code{/}, \code{^}, \code{\%\%} and the six
  comparisons, which give 0 or 1. For anything else, use \code{\link{mx.nd.invoke}}.

  They follow MXNet, not R. Shapes are broadcast from the last axis and never recycled, so a vector
  beside a matrix has one value for each column. A single number takes on the array's dtype, so
  arrays of integers stay integers.
}
\value{
  \code{as.array} and \code{as.matrix} give doubles, with a warning if an integer is too large for one
  to hold exactly (from \eqn{2^{53}}{2^53} up).
  An operator gives an \code{MXNDArray}.
}
\examples{
a <- mx.nd.array(matrix(1:6, 2, 3))
dim(a)
a * 2 + c(10, 20, 30)
as.array(a > 3)
}
