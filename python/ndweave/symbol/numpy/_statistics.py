"""Reductions, differences, sorting and counting, for symbols."""

from collections.abc import Sequence
from typing import Any

from .. import _creation
from ..symbol import Symbol
from ._symbol import Ints, _Symbol, call

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "average",
    "bincount",
    "cumsum",
    "diff",
    "ediff1d",
    "histogram",
    "max",
    "mean",
    "min",
    "percentile",
    "prod",
    "product",
    "quantile",
    "sometrue",
    "sort",
    "std",
    "sum",
    "unique",
    "var",
]

Axes = Ints | None


def sum(
    a: Symbol,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    initial: None = None,
) -> _Symbol:
    """`np.sum`, for symbols."""
    return call("_np_sum", a, axis, dtype, keepdims, initial)


def prod(
    a: Symbol,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    initial: None = None,
) -> _Symbol:
    """`np.prod`, for symbols."""
    return call("_np_prod", a, axis, dtype, keepdims, initial)


def mean(
    a: Symbol, axis: Axes = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> _Symbol:
    """`np.mean`, for symbols."""
    return call("_npi_mean", a, axis, dtype, keepdims)


def max(
    a: Symbol, axis: Axes = None, out: None = None, keepdims: bool = False, initial: None = None
) -> _Symbol:
    """`np.max`, for symbols."""
    return call("_np_max", a, axis, keepdims, initial)


def min(
    a: Symbol, axis: Axes = None, out: None = None, keepdims: bool = False, initial: None = None
) -> _Symbol:
    """`np.min`, for symbols."""
    return call("_np_min", a, axis, keepdims, initial)


def all(a: Symbol, axis: Axes = None, out: None = None, keepdims: bool = False) -> _Symbol:
    """`np.all`, for symbols."""
    return call("_np_all", a, axis, keepdims)


def any(a: Symbol, axis: Axes = None, out: None = None, keepdims: bool = False) -> _Symbol:
    """`np.any`, for symbols."""
    return call("_np_any", a, axis, keepdims)


amax, amin, product, sometrue = max, min, prod, any


def std(
    a: Symbol,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> _Symbol:
    """`np.std`, for symbols."""
    return call("_npi_std", a, axis, dtype, ddof, keepdims)


def var(
    a: Symbol,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    ddof: int = 0,
    keepdims: bool = False,
) -> _Symbol:
    """`np.var`, for symbols."""
    return call("_npi_var", a, axis, dtype, ddof, keepdims)


def average(
    a: Symbol,
    axis: Axes = None,
    weights: Symbol | None = None,
    returned: bool = False,
    out: None = None,
) -> _Symbol:
    """`np.average`, for symbols."""
    return call("_npi_average", a, weights, axis, returned, weights is not None)


def percentile(
    a: Symbol,
    q: Symbol | float,
    axis: Axes = None,
    out: None = None,
    overwrite_input: object = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> _Symbol:
    """`np.percentile`, for symbols."""
    array, number = (q, None) if isinstance(q, Symbol) else (None, q)
    return call("_npi_percentile", a, array, axis, interpolation, keepdims, number)


def quantile(
    a: Symbol,
    q: Symbol | float,
    axis: Axes = None,
    out: None = None,
    overwrite_input: object = None,
    interpolation: str = "linear",
    keepdims: bool = False,
) -> _Symbol:
    """`np.quantile`, for symbols."""
    return percentile(a, q * 100, axis, interpolation=interpolation, keepdims=keepdims)


def argmax(a: Symbol, axis: int | None = None, out: None = None, keepdims: bool = False) -> _Symbol:
    """`np.argmax`, for symbols."""
    return call("_npi_argmax", a, axis, keepdims)


def argmin(a: Symbol, axis: int | None = None, out: None = None, keepdims: bool = False) -> _Symbol:
    """`np.argmin`, for symbols."""
    return call("_npi_argmin", a, axis, keepdims)


def cumsum(a: Symbol, axis: int | None = None, dtype: Any = None, out: None = None) -> _Symbol:
    """`np.cumsum`, for symbols."""
    return call("_np_cumsum", a, axis, dtype)


def diff(a: Symbol, n: int = 1, axis: int = -1) -> _Symbol:
    """`np.diff`, for symbols."""
    return call("_npi_diff", a, n, axis)


def ediff1d(
    ary: Symbol, to_end: Symbol | float | None = None, to_begin: Symbol | float | None = None
) -> _Symbol:
    """`np.ediff1d`, for symbols."""
    arrays = [ary]
    attributes: dict[str, Any] = {}
    for name, given in ("to_begin", to_begin), ("to_end", to_end):
        if isinstance(given, Symbol):
            arrays.append(given)
            attributes[f"{name}_arr_given"] = True
        else:
            attributes[f"{name}_scalar"] = given
    return call("_npi_ediff1d", *arrays, **attributes)


def sort(a: Symbol, axis: int | None = -1, kind: str | None = None) -> _Symbol:
    """`np.sort`, which here is always stable."""
    return call("sort", a, axis)


def argsort(a: Symbol, axis: int | None = -1, kind: str | None = None) -> _Symbol:
    """`np.argsort`, which here is always stable."""
    return call("argsort", a, axis, dtype="int64")


def unique(
    ar: Symbol,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> _Symbol:
    """`np.unique`, for symbols."""
    return call("_npi_unique", ar, return_index, return_inverse, return_counts, axis)


def bincount(x: Symbol, weights: Symbol | None = None, minlength: int = 0) -> _Symbol:
    """`np.bincount`, for symbols."""
    return call("_npi_bincount", x, weights, minlength, weights is not None)


def histogram(a: Symbol, bins: Symbol | int = 10, range: Sequence[float] | None = None) -> _Symbol:
    """`np.histogram`. A number of bins needs a `range`."""
    return _creation.histogram(a, bins, range).as_np_ndarray()
