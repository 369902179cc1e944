library(ndweave)
same <- function(array, wanted) identical(as.array(array), as.array(wanted + 0))
fails <- function(code, words) grepl(words, tryCatch({ code; "" }, error = conditionMessage))

m <- matrix(1:6, 2, 3)
cube <- array(1:24, 2:4)
a <- mx.nd.array(m)
path <- tempfile()
mx.nd.save(list(a = a, cube = mx.nd.array(cube, "int32")), path)
loaded <- mx.nd.load(path)
mx.nd.save(a, path)
stopifnot(
  identical(dim(a), c(2L, 3L)), length(a) == 6, same(a, m), same(loaded$cube, cube),
  is.null(names(mx.nd.load(path))),
  identical(capture.output(print(a)), capture.output(print(m))),
  same((a + a) * a / 2 - 1, m * m - 1), same(60 / -a, 60 / -m), same(2^a %% 3, 2^m %% 3),
  same(3 < a, 3 < m), same(a - m, m * 0),
  same(mx.nd.invoke("dot", a, a, transpose_b = TRUE), m %*% t(m)),
  same(mx.nd.invoke("sum", loaded$cube, axis = c(0, 2)), apply(cube, 2, sum)),
  length(mx.nd.invoke("split", a, num_outputs = 3)) == 3,
  same(mx.nd.array(0.1, "float64") + 1 / 3, 0.1 + 1 / 3),
  same(mx.nd.array(1:2, "float64") + c(0.1, 0.2), 1:2 + c(0.1, 0.2)),
  all(is.na(as.array(a + NA_real_))), identical(as.matrix(mx.nd.array(a / 2, "int32")), m %/% 2),
  fails(mx.nd.invoke("sum", a, keepdims = NA), "cannot be NA"),
  fails(a + mx.nd.array(t(m)), "3, 2"), fails(mx.nd.invoke("nothing"), "no operator"),
  fails(mx.nd.save(list(1), path), "expected an array"), fails(mx.nd.array("x"), "numbers"),
  fails(dim(unserialize(serialize(a, NULL))), "mx.nd.save")
)

# Only a 64-bit integer can be rounded on its way to R, and that gives a warning.
warns <- function(value, dtype) {
  inherits(tryCatch(as.array(mx.nd.array(value, dtype)), warning = identity), "warning")
}
stopifnot(warns(-2^60, "int64"), warns(2^60, "uint64"), !warns(2^52, "int64"), !warns(2^60, "float64"))

# Dead arrays are collected by their size, which R does not see.
invisible(gc())
is_collected <- FALSE
invisible(reg.finalizer(new.env(), function(it) is_collected <<- TRUE))
for (turn in 1:3) mx.nd.invoke("_zeros", shape = 2^26, dtype = "uint8")
stopifnot(is_collected)

# The help pages cover the package, and their examples run.
stopifnot(length(unlist(tools::undoc("ndweave"))) == 0, length(tools::codoc("ndweave")) == 0)
for (topic in getNamespaceExports("ndweave")) {
  capture.output(example(topic, "ndweave", character.only = TRUE, echo = FALSE))
}
rm(a, loaded)
invisible(gc())
