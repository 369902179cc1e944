# Adds to a file from Python ten times its array, as "r".
library(ndweave)
path <- commandArgs(trailingOnly = TRUE)
arrays <- mx.nd.load(path)
stopifnot(identical(capture.output(print(arrays$python)),
                    c("     [,1] [,2] [,3]", "[1,]    1    2    3", "[2,]    4    5    6")))
mx.nd.save(c(arrays, list(r = arrays$python * 10)), path)
