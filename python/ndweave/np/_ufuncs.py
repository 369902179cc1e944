"""The elementwise functions that are one operator in Rust each."""

from typing import Any

import numpy

from ._native import ufunc

_OURS: dict[Any, ufunc] = {}
"""Ours for each of NumPy's."""


def _ufunc(name: str, summary: str, operands: str, answer: str) -> ufunc:
    function = _OURS[getattr(numpy, name)] = ufunc(name, getattr(numpy, name))
    function.__name__ = name
    function.__doc__ = f"{summary}\n\n>>> print(np.{name}({operands}))\n{answer}\n"
    return function


absolute = _ufunc("absolute", "The absolute value.", "-2", "2")
negative = _ufunc("negative", "The negation.", "2", "-2")
positive = _ufunc("positive", "The value itself.", "2", "2")
conjugate = _ufunc("conjugate", "The value itself, unless it is complex.", "2", "2")
fabs = _ufunc("fabs", "The absolute value, as a float.", "-2", "2.0")
sign = _ufunc("sign", "The sign: -1, 0, 1 or NaN.", "-2.5", "-1.0")
square = _ufunc("square", "The square.", "3", "9")
reciprocal = _ufunc("reciprocal", "The reciprocal, truncated for integers.", "4.0", "0.25")
sqrt = _ufunc("sqrt", "The square root.", "9", "3.0")
cbrt = _ufunc("cbrt", "The cube root.", "8", "2.0")
floor = _ufunc("floor", "The nearest integer below.", "-1.5", "-2.0")
ceil = _ufunc("ceil", "The nearest integer above.", "-1.5", "-1.0")
trunc = _ufunc("trunc", "The nearest integer towards zero.", "-1.5", "-1.0")
rint = _ufunc(
    "rint", "The nearest integer as a float, with halves going to the even one.", "2.5", "2.0"
)
exp = _ufunc("exp", "The exponential.", "1", "2.718281...")
exp2 = _ufunc("exp2", "Two to that power.", "3", "8.0")
expm1 = _ufunc("expm1", "`exp(x) - 1`, accurate near zero.", "1e-20", "1e-20")
log = _ufunc("log", "The natural logarithm.", "3", "1.098612...")
log2 = _ufunc("log2", "The logarithm to base 2.", "8", "3.0")
log10 = _ufunc("log10", "The logarithm to base 10.", "100", "2.0")
log1p = _ufunc("log1p", "`log(1 + x)`, accurate near zero.", "1e-20", "1e-20")
sin = _ufunc("sin", "The sine.", "0.5", "0.479425...")
cos = _ufunc("cos", "The cosine.", "0.5", "0.877582...")
tan = _ufunc("tan", "The tangent.", "0.5", "0.546302...")
arcsin = _ufunc("arcsin", "The inverse sine.", "0.5", "0.523598...")
arccos = _ufunc("arccos", "The inverse cosine.", "0.5", "1.047197...")
arctan = _ufunc("arctan", "The inverse tangent.", "0.5", "0.463647...")
sinh = _ufunc("sinh", "The hyperbolic sine.", "0.5", "0.521095...")
cosh = _ufunc("cosh", "The hyperbolic cosine.", "0.5", "1.127625...")
tanh = _ufunc("tanh", "The hyperbolic tangent.", "0.5", "0.462117...")
arcsinh = _ufunc("arcsinh", "The inverse hyperbolic sine.", "0.5", "0.481211...")
arccosh = _ufunc("arccosh", "The inverse hyperbolic cosine.", "2", "1.316957...")
arctanh = _ufunc("arctanh", "The inverse hyperbolic tangent.", "0.5", "0.549306...")
degrees = _ufunc("degrees", "Radians as degrees.", "1", "57.29577...")
radians = _ufunc("radians", "Degrees as radians.", "90", "1.570796...")
isnan = _ufunc("isnan", "Whether the value is NaN.", "np.nan", "True")
isinf = _ufunc("isinf", "Whether the value is infinite.", "-np.inf", "True")
isfinite = _ufunc("isfinite", "Whether the value is neither infinite nor NaN.", "np.nan", "False")
signbit = _ufunc("signbit", "Whether the sign bit is set.", "-0.0", "True")
logical_not = _ufunc("logical_not", "Whether the value is zero.", "2", "False")
invert = _ufunc("invert", "Every bit flipped.", "5", "-6")
add = _ufunc("add", "The sum.", "7, 2", "9")
subtract = _ufunc("subtract", "The difference.", "7, 2", "5")
multiply = _ufunc("multiply", "The product.", "7, 2", "14")
divide = _ufunc("divide", "The quotient, which is a float even between integers.", "7, 2", "3.5")
floor_divide = _ufunc("floor_divide", "The quotient, rounded down.", "7, -2", "-4")
remainder = _ufunc("remainder", "The remainder, with the sign of the divisor.", "7, -2", "-1")
fmod = _ufunc("fmod", "The remainder, with the sign of the dividend.", "7, -2", "1")
power = _ufunc("power", "The power.", "7, 2", "49")
maximum = _ufunc("maximum", "The greater of the two, or NaN.", "7, 2", "7")
minimum = _ufunc("minimum", "The lesser of the two, or NaN.", "7, 2", "2")
fmax = _ufunc("fmax", "The greater of the two, or the one that is not NaN.", "7, np.nan", "7.0")
fmin = _ufunc("fmin", "The lesser of the two, or the one that is not NaN.", "7, np.nan", "7.0")
hypot = _ufunc("hypot", "`sqrt(a**2 + b**2)`, without overflow.", "3, 4", "5.0")
arctan2 = _ufunc("arctan2", "The angle of the point (x, y), given y first.", "1, -1", "2.356194...")
logaddexp = _ufunc(
    "logaddexp", "`log(exp(a) + exp(b))`, without overflow.", "1000, 1000", "1000.693..."
)
copysign = _ufunc(
    "copysign", "The magnitude of the first, with the sign of the second.", "7, -2", "-7.0"
)
heaviside = _ufunc(
    "heaviside", "0 below zero, 1 above it, and the second operand at it.", "0, 0.5", "0.5"
)
equal = _ufunc("equal", "Whether the two are equal.", "7, 2", "False")
not_equal = _ufunc("not_equal", "Whether the two differ.", "7, 2", "True")
less = _ufunc("less", "Whether the first is less.", "7, 2", "False")
less_equal = _ufunc("less_equal", "Whether the first is less or equal.", "7, 2", "False")
greater = _ufunc("greater", "Whether the first is greater.", "7, 2", "True")
greater_equal = _ufunc("greater_equal", "Whether the first is greater or equal.", "7, 2", "True")
logical_and = _ufunc("logical_and", "Whether neither is zero.", "7, 0", "False")
logical_or = _ufunc("logical_or", "Whether either is not zero.", "7, 0", "True")
logical_xor = _ufunc("logical_xor", "Whether exactly one is zero.", "7, 2", "False")
bitwise_and = _ufunc("bitwise_and", "The bits set in both.", "6, 3", "2")
bitwise_or = _ufunc("bitwise_or", "The bits set in either.", "6, 3", "7")
bitwise_xor = _ufunc("bitwise_xor", "The bits set in exactly one.", "6, 3", "5")
left_shift = _ufunc("left_shift", "The bits moved up.", "6, 2", "24")
right_shift = _ufunc("right_shift", "The bits moved down, keeping the sign.", "-6, 2", "-2")

abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
conj = conjugate
deg2rad = radians
fix = trunc
mod = remainder
pow = power
rad2deg = degrees
true_divide = divide
