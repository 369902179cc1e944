# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import DTypeLike

from .._core import NDArray
from ..context import Context
from ._sparse_arithmetic import *
from ._sparse_classes import *
from ._sparse_creation import *

def ElementWiseSum(*args: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sum of any number of arrays of one shape."""

def Embedding(
    data: NDArray,
    weight: NDArray,
    input_dim: int,
    output_dim: int,
    dtype: DTypeLike | None = "float32",
    sparse_grad: bool = False,
    mode: Literal["clip", "raise", "wrap"] = "clip",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The row of `weight` that each index names. `mode` says what an index out of range means. With `sparse_grad`, the gradient has only those rows."""

def FullyConnected(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    num_hidden: int = ...,
    no_bias: bool = False,
    flatten: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`dot(data, weight.T) + bias`, over all axes after the first, or without `flatten` over the last."""

def LinearRegressionOutput(
    data: NDArray,
    label: NDArray,
    grad_scale: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy, with the gradient of half its mean squared distance from `label`."""

def LogisticRegressionOutput(
    data: NDArray,
    label: NDArray,
    grad_scale: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The sigmoid, with the gradient of its mean cross-entropy against `label`."""

def MAERegressionOutput(
    data: NDArray,
    label: NDArray,
    grad_scale: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy, with the gradient of its mean absolute distance from `label`."""

def abs(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The absolute value."""

def adagrad_update(
    weight: NDArray,
    grad: NDArray,
    history: NDArray,
    lr: float,
    epsilon: float = 1e-7,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A step of AdaGrad. `history`, the sum of the gradient's squares, changes in place."""

def adam_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    lazy_update: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A step of Adam, whose bias correction is the caller's to put in `lr`. `mean` and `var` change in place."""

def add_n(*args: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sum of any number of arrays of one shape."""

def arccos(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse cosine."""

def arccosh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse hyperbolic cosine."""

def arcsin(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse sine."""

def arcsinh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse hyperbolic sine."""

def arctan(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse tangent."""

def arctanh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse hyperbolic tangent."""

def broadcast_add(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def broadcast_div(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def broadcast_minus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def broadcast_mul(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise product."""

def broadcast_plus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def broadcast_sub(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def cast_storage(
    data: NDArray,
    stype: Literal["csr", "default", "row_sparse"],
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy in a storage type. Zeros are left out on the way to another sparse one."""

def cbrt(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The cube root."""

def ceil(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer above."""

def clip(
    data: NDArray,
    a_min: float | None,
    a_max: float | None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The values limited to `a_min` and `a_max`, either of which may be None."""

def concat(
    *data: NDArray, dim: int = 1, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The arrays joined along the existing axis `dim`."""

def cos(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The cosine."""

def cosh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The hyperbolic cosine."""

def degrees(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """Radians as degrees."""

def dot(
    lhs: NDArray,
    rhs: NDArray,
    transpose_a: bool = False,
    transpose_b: bool = False,
    forward_stype: Literal["csr", "default", "row_sparse"] | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The sum of products over the last axis of `lhs` and the first of `rhs`. A transpose flag takes the other end."""

def elemwise_add(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def elemwise_div(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def elemwise_mul(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise product."""

def elemwise_sub(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def exp(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The exponential."""

def expm1(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`exp(x) - 1`, accurate near zero."""

def fix(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer towards zero."""

def floor(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer below."""

def ftrl_update(
    weight: NDArray,
    grad: NDArray,
    z: NDArray,
    n: NDArray,
    lr: float,
    lamda1: float = 0.01,
    beta: float = 1,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A step of FTRL, whose L1 penalty is `lamda1`. `z` and `n` change in place."""

def gamma(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The gamma function."""

def gammaln(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The logarithm of the absolute value of the gamma function."""

def log(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The natural logarithm."""

def log10(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The logarithm to base 10."""

def log1p(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`log(1 + x)`, accurate near zero."""

def log2(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The logarithm to base 2."""

def make_loss(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """A copy, whose gradient is 1 everywhere."""

def mean(
    data: NDArray,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The mean over `axis`, truncated for integers."""

def negative(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The negation."""

def norm(
    data: NDArray,
    ord: int = 2,
    axis: int | Sequence[int] | None = None,
    out_dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The L1 or L2 norm of the elements over `axis`."""

def radians(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """Degrees as radians."""

def relu(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The greater of the value and zero."""

def retain(
    data: NDArray, indices: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """A row-sparse array that stores the rows at `indices`, and no others."""

def rint(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer, with halves going down."""

def round(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer, with halves going away from zero."""

def rsqrt(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The reciprocal of the square root."""

def sgd_mom_update(
    weight: NDArray,
    grad: NDArray,
    mom: NDArray,
    lr: float,
    momentum: float = 0,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    lazy_update: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`weight + mom`, after `mom = momentum * mom - lr * (grad + wd * weight)` in place."""

def sgd_update(
    weight: NDArray,
    grad: NDArray,
    lr: float,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    lazy_update: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`weight - lr * (grad + wd * weight)`, with `grad` rescaled and clipped. Pass `out=weight` to update in place."""

def sigmoid(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The logistic function, `1 / (1 + exp(-x))`."""

def sign(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sign: -1, 0, 1 or NaN."""

def sin(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sine."""

def sinh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The hyperbolic sine."""

def slice(
    data: NDArray,
    begin: int | Sequence[int | None],
    end: int | Sequence[int | None],
    step: int | Sequence[int | None] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy of `data[begin:end:step]` on the leading axes."""

def sqrt(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The square root."""

def square(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The square."""

def stop_gradient(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """A copy, through which no gradient passes."""

def sum(
    data: NDArray,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The sum over `axis`, or with `exclude` over all other axes."""

def take(
    a: NDArray,
    indices: NDArray,
    axis: int = 0,
    mode: Literal["clip", "raise", "wrap"] = "clip",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The slices at `indices` along `axis`. `mode` says what an index out of range means."""

def tan(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The tangent."""

def tanh(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The hyperbolic tangent."""

def trunc(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The nearest integer towards zero."""

def where(
    condition: NDArray,
    x: NDArray | float,
    y: NDArray | float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`x` where `condition` is not zero, and `y` elsewhere. A vector as long as the first axis chooses rows."""

def zeros_like(
    data: NDArray,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Zeros in the shape and dtype of `data`."""
