"""Means, variances and standard deviations. Each fuses with what computes its operand."""

import builtins
import math
from typing import Any

from . import _native
from . import _ufuncs as u
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    Out,
    Result,
    axes_of,
    only_if,
    takes_complex,
    write_out,
)
from ._conversion import as_mask, as_operand, cast
from ._dtypes import as_dtype, float_for, is_float, is_inexact, real_for
from ._elementwise import where as _where
from ._fallback import needs_ndweave
from ._native import ndarray
from ._reductions import (
    accumulator,
    casts_safely,
    count_nonzero,
    dtype_and_out,
    normalise_axis,
    sum,
)

__all__ = ["mean", "nanmean", "nanstd", "nanvar", "std", "var"]


def _count(a: ndarray, axis: Axes, keepdims: bool, where: ArrayLike) -> Any:
    if where is True:
        return math.prod(a.shape[at] for at in axes_of("var", axis, a.ndim))
    return count_nonzero(as_mask("mean", a, where), axis, keepdims=keepdims)


def _widened(a: ndarray) -> ndarray:
    """In a float of at least 32 bits, so that a sum does not overflow."""
    return cast(a, "float32" if is_float(a.dtype) and a.dtype.itemsize == 2 else float_for(a.dtype))


def _precision(a: ndarray, dtype: DTypeLike, out: Out) -> DTypeLike:
    """The dtype of a mean or a variance, if there is a reason for another than the usual one."""
    return accumulator(a, dtype, out) if is_inexact(a.dtype) else dtype


def _in_floats(a: ArrayLike, axis: Axes = None, *args: Any, **options: Any) -> bool:
    """Whether no step of a mean or a variance is to be truncated to an integer."""
    if "correction" in options and (options.get("ddof") or builtins.any(args[2:3])):
        return False  # NumPy refuses the two together
    wanted = dtype_and_out(args, options)
    are_floats = builtins.all(is_float(as_dtype(it)) for it in wanted)
    return casts_safely(a, axis, *args, **options) if are_floats else needs_ndweave(a)


@takes_complex
@only_if(_in_floats)
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Result:
    """The mean over some axes, or all.

    >>> print(np.mean([1, 2]))
    1.5
    """
    if dtype is None and out is None and where is True:
        return _native.reduce("mean", a, axis, bool(keepdims))
    a = as_operand(a)
    dtype = _precision(a, dtype, out)
    a = cast(a, dtype)
    total = sum(_widened(a), axis, keepdims=keepdims, where=where)
    result = total / _count(a, axis, keepdims, where)
    return write_out(cast(result, float_for(a.dtype) if dtype is None else dtype), out, "unsafe")


def _variance(
    is_root: bool,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    keepdims: bool,
    ddof: float,
    where: ArrayLike,
) -> ndarray:
    a, axis = cast(as_operand(a), dtype), axis if where is True else normalise_axis(a, axis)
    if where is True and ddof >= 0 and ddof == int(ddof):
        return cast(
            (_native.standard_deviation if is_root else _native.var)(
                a, axis, bool(keepdims), int(ddof)
            ),
            dtype,
        )
    wide = _widened(a)
    # What is left out may be NaN, and must not reach a gradient.
    gaps = _where(where, wide - mean(wide, axis, keepdims=True, where=where), 0)
    freedom = _count(a, axis, keepdims, where) - ddof
    freedom = abs(freedom * (freedom > 0))
    if is_root:
        # Unlike the root of a sum, the norm has a gradient where all the values are equal.
        result = _native.reduce("norm", gaps, axis, bool(keepdims)) / freedom**0.5
    else:
        result = sum((gaps * gaps.conj()).real, axis, keepdims=keepdims) / freedom
    return cast(result, real_for(float_for(a.dtype)) if dtype is None else dtype)


@takes_complex
@only_if(_in_floats)
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0,
) -> Result:
    """The squared deviations from the mean, over their number less `ddof` or `correction`.

    >>> print(np.var([1, 2, 6], correction=1))
    7.0
    """
    a = as_operand(a)
    dtype, ddof = _precision(a, dtype, out), ddof or correction
    return write_out(_variance(False, a, axis, dtype, keepdims, ddof, where), out, "unsafe")


@takes_complex
@only_if(_in_floats)
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0,
) -> Result:
    """The square root of `var`.

    >>> print(np.std([1, 5]))
    2.0
    """
    a = as_operand(a)
    dtype, ddof = _precision(a, dtype, out), ddof or correction
    return write_out(_variance(True, a, axis, dtype, keepdims, ddof, where), out, "unsafe")


def _is_number(a: ArrayLike, where: ArrayLike) -> ndarray:
    return ~u.isnan(a) if where is True else u.logical_and(~u.isnan(a), where)


@takes_complex
@only_if(_in_floats)
def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Result:
    """`mean`, without the NaNs.

    >>> print(np.nanmean([1, np.nan, 2]))
    1.5
    """
    a = as_operand(a)
    is_counted = _is_number(a, where) if is_inexact(a.dtype) else where
    return mean(a, axis, dtype, out, keepdims, where=is_counted)


def _nan_variance(
    is_root: bool,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    out: Out,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
) -> ndarray:
    dtype = _precision(a := as_operand(a), dtype, out)
    if not is_float(a.dtype):
        return write_out(_variance(is_root, a, axis, dtype, keepdims, ddof, where), out, "unsafe")
    is_counted = _is_number(a, where)
    result = _variance(is_root, a, axis, dtype, keepdims, ddof, is_counted)
    has_freedom = _count(a, axis, keepdims, is_counted) > ddof
    return write_out(_native.select(has_freedom, result, math.nan), out, "unsafe")


@only_if(_in_floats)
def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0,
) -> Result:
    """`var`, without the NaNs.

    >>> print(np.nanvar([1, np.nan, 5]))
    4.0
    """
    return _nan_variance(False, a, axis, dtype, out, ddof or correction, keepdims, where)


@only_if(_in_floats)
def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0,
) -> Result:
    """`std`, without the NaNs.

    >>> print(np.nanstd([1, np.nan, 5]))
    2.0
    """
    return _nan_variance(True, a, axis, dtype, out, ddof or correction, keepdims, where)
