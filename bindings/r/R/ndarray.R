# An array has the same shape here as in Python, and the same element at each index. R is
# column-major, so values are reordered on the way in and out.

is_ndarray <- function(x) inherits(x, "MXNDArray")

check_string <- function(x, name) {
  if (!is.character(x) || length(x) != 1 || is.na(x)) stop(name, " must be one string", call. = FALSE)
  x
}

# An attribute as MXNet writes it. A list is a tuple even if it has one item.
as_text <- function(value) {
  if (is.null(value)) return("None")
  if (is.list(value) || length(value) != 1) {
    return(paste0("(", paste(vapply(value, as_text, ""), collapse = ", "), ")"))
  }
  if (is.numeric(value) && is.na(value)) return("NaN")
  if (is.na(value)) stop("an attribute cannot be NA", call. = FALSE)
  if (is.numeric(value)) return(sprintf("%.17g", as.double(value)))
  if (is.logical(value)) return(if (value) "True" else "False")
  as.character(value)
}

mx.nd.invoke <- function(.name, ...) {
  arguments <- list(...)
  is_input <- vapply(arguments, is_ndarray, TRUE)
  keys <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  if (any((keys == "") != is_input)) stop("give arrays by position, and attributes by name")
  results <- .Call(C_call_operator, check_string(.name, "the operator"), arguments[is_input],
                   keys[!is_input], vapply(arguments[!is_input], as_text, ""))
  if (length(results) == 1) results[[1]] else results
}

mx.nd.array <- function(src.array, dtype = "float32") {
  if (is_ndarray(src.array)) return(mx.nd.invoke("cast", src.array, dtype = dtype))
  if (!is.numeric(src.array) && !is.logical(src.array)) stop("an array holds numbers")
  values <- as.array(src.array)
  mx.nd.invoke("cast", .Call(C_from_doubles, as.double(aperm(values)), dim(values)), dtype = dtype)
}

mx.nd.load <- function(filename) .Call(C_load_file, path.expand(check_string(filename, "filename")))

mx.nd.save <- function(ndarray, filename) {
  arrays <- if (is_ndarray(ndarray)) list(ndarray) else as.list(ndarray)
  invisible(.Call(C_save_file, path.expand(check_string(filename, "filename")), arrays))
}

dim.MXNDArray <- function(x) .Call(C_shape_of, x)

length.MXNDArray <- function(x) prod(dim(x))

as.array.MXNDArray <- function(x, ...) {
  values <- .Call(C_to_doubles, mx.nd.invoke("cast", x, dtype = "float64"), length(x))
  if (.Call(C_is_wide_integer, x) && any(abs(values) >= 2^53)) {
    warning("integers from 2^53 up may be rounded, since R holds them as doubles", call. = FALSE)
  }
  if (length(dim(x)) == 0) values else aperm(array(values, rev(dim(x))))
}

as.matrix.MXNDArray <- function(x, ...) as.matrix(as.array(x), ...)

print.MXNDArray <- function(x, ...) {
  print(as.array(x), ...)
  invisible(x)
}

# For two arrays, for an array and a number, and for a number and an array.
operators <- list(
  "+" = c("broadcast_add", "_plus_scalar", "_plus_scalar"),
  "-" = c("broadcast_sub", "_minus_scalar", "_rminus_scalar"),
  "*" = c("broadcast_mul", "_mul_scalar", "_mul_scalar"),
  "/" = c("broadcast_div", "_div_scalar", "_rdiv_scalar"),
  "^" = c("broadcast_power", "_power_scalar", "_rpower_scalar"),
  "%%" = c("broadcast_mod", "_mod_scalar", "_rmod_scalar"),
  "==" = c("broadcast_equal", "_equal_scalar", "_equal_scalar"),
  "!=" = c("broadcast_not_equal", "_not_equal_scalar", "_not_equal_scalar"),
  "<" = c("broadcast_lesser", "_lesser_scalar", "_greater_scalar"),
  ">" = c("broadcast_greater", "_greater_scalar", "_lesser_scalar"),
  "<=" = c("broadcast_lesser_equal", "_lesser_equal_scalar", "_greater_equal_scalar"),
  ">=" = c("broadcast_greater_equal", "_greater_equal_scalar", "_lesser_equal_scalar")
)

Ops.MXNDArray <- function(e1, e2) {
  forms <- operators[[.Generic]]
  if (is.null(forms)) stop("arrays have no operator ", .Generic, "; see mx.nd.invoke")
  if (missing(e2)) return(if (.Generic == "-") mx.nd.invoke("negative", e1) else e1)
  is_number <- function(x) !is_ndarray(x) && is.numeric(x) && length(x) == 1
  # R's own values keep their digits, unless the array is of narrower floats.
  as_ndarray <- function(x, other) {
    if (is_ndarray(x)) x else mx.nd.array(x, if (.Call(C_is_narrow, other)) "float32" else "float64")
  }
  if (is_number(e2)) return(mx.nd.invoke(forms[2], e1, scalar = e2))
  if (is_number(e1)) return(mx.nd.invoke(forms[3], e2, scalar = e1))
  mx.nd.invoke(forms[1], as_ndarray(e1, e2), as_ndarray(e2, e1))
}
