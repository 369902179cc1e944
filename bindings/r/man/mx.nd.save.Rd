\name{mx.nd.save}
\alias{mx.nd.save}
\alias{mx.nd.load}
\title{Save and Load Arrays}
\description{
  \code{mx.nd.save} writes MXNet's format. \code{mx.nd.load} reads that, NumPy's and safetensors.
  Use these to keep arrays: \code{save} and \code{saveRDS} keep only a dead pointer.
}
\usage{
mx.nd.save(ndarray, filename)
mx.nd.load(filename)
}
\arguments{
  \item{ndarray}{An \code{\link{MXNDArray}}, or a list of them, with or without names.}
  \item{filename}{A path or a URL.}
}
\value{\code{mx.nd.load} gives a list of arrays, with names if the file has them.}
\examples{
path <- tempfile(fileext = ".params")
mx.nd.save(list(weight = mx.nd.array(diag(2))), path)
mx.nd.load(path)$weight
unlink(path)
}
