\name{mx.nd.invoke}
\alias{mx.nd.invoke}
\title{Call an Operator by Name}
\description{
  Calls any of MXNet's operators that ndweave has. The call returns at once, and a failure while
  computing is reported when the result is read.
}
\usage{
mx.nd.invoke(.name, ...)
}
\arguments{
  \item{.name}{The operator's name in MXNet's C library, such as \code{"dot"} or \code{"_zeros"}.}
  \item{...}{Arrays by position, and attributes by name.}
}
\details{
  Axes and positions count from 0. A vector is a tuple, and so is a list, which may hold one item
  or \code{NULL}. \code{NULL} is Python's \code{None}.
}
\value{An \code{\link{MXNDArray}}, or a list of them if the operator has several results.}
\examples{
a <- mx.nd.array(matrix(1:6, 2, 3))
mx.nd.invoke("dot", a, a, transpose_b = TRUE)
mx.nd.invoke("sum", a, axis = 1)
mx.nd.invoke("slice", a, begin = list(NULL, 1), end = list(NULL, 3))
}
