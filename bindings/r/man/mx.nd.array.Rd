\name{mx.nd.array}
\alias{mx.nd.array}
\alias{ndweave}
\title{Make an Array}
\description{
  Copies R's values into an array of ndweave, with the same shape and the same element at each
  index. A 2 by 3 matrix is 2 by 3 here, in a saved file, and in Python.
}
\usage{
mx.nd.array(src.array, dtype = "float32")
}
\arguments{
  \item{src.array}{A numeric or logical vector, matrix or array, or an \code{MXNDArray}.}
  \item{dtype}{The type of the elements, such as \code{"float64"}, \code{"int32"} or \code{"bool"}.}
}
\details{
  Values cross as doubles, so \code{NA} becomes \code{NaN}. Names are dropped.
}
\value{An \code{\link{MXNDArray}}.}
\examples{
mx.nd.array(matrix(1:6, 2, 3))
mx.nd.array(c(0.1, 0.2), dtype = "float64")
}
