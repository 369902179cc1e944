"""Sums, products, extremes and counts. Each fuses with what computes its operand."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy

from ..base import _ValueError
from . import _native
from . import _ufuncs as u
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    Out,
    Result,
    only_if,
    takes_complex,
    write_out,
)
from ._conversion import array, as_mask, as_operand, cast
from ._creation import full_like
from ._dtypes import as_dtype, can_cast, is_float, promote
from ._elementwise import where as _where
from ._fallback import needs_ndweave
from ._native import ndarray
from ._shapes import ndim

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "min",
    "nanmax",
    "nanmin",
    "nanprod",
    "nansum",
    "prod",
    "ptp",
    "sum",
]

_COMBINE = {"sum": u.add, "prod": u.multiply, "max": u.maximum, "min": u.minimum}


def normalise_axis(a: ArrayLike, axis: Axes) -> Axes:
    """For an array with no axes, NumPy takes an `axis` of 0 or -1 to mean None."""
    return None if type(axis) is int and axis in (0, -1) and not ndim(a) else axis


def accumulator(a: ndarray, dtype: DTypeLike, out: Out) -> DTypeLike:
    """The dtype to reduce in, if there is a reason for another than the usual one."""
    return promote(a.dtype, out.dtype) if dtype is None and out is not None else dtype


def dtype_and_out(args: Any, options: Any) -> list[Any]:
    """Those of the two that a call gives, by name or as the arguments after `axis`."""
    return [it for it in (*args[:2], options.get("dtype"), options.get("out")) if it is not None]


def casts_safely(a: ArrayLike, axis: Axes = None, *args: Any, **options: Any) -> bool:
    """Whether any `dtype` and `out` hold every value of the operand.

    How NumPy rounds each partial result to a narrower one is not worth imitating.
    """
    wanted = dtype_and_out(args, options)
    wanted = [as_dtype(it) for it in wanted if not isinstance(it, int | numpy.generic)]
    if not wanted or needs_ndweave(a, *args, **options):
        return True
    return builtins.all(can_cast(as_operand(a), it) for it in wanted)


def _reduce(
    name: str,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike,
    out: Out,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> ndarray:
    axis = normalise_axis(a, axis)
    if dtype is None and out is None and initial is None and where is True:
        return _native.reduce(name, a, axis, bool(keepdims))
    dtype = accumulator(a := as_operand(a), dtype, out)
    a, is_total = cast(a, dtype), name in ("sum", "prod")
    if dtype is None:
        dtype = a.dtype if not is_total else _native.reduce(name, a[None][:0], 0, False).dtype
    if initial is not None:
        initial = array(initial, dtype, copy=None, device=a.context)
        if initial.ndim:
            raise _ValueError(f"{name}: `initial` must be one number, not {initial.shape}")
    if where is not True:
        if initial is None and not is_total:
            raise _ValueError(f"{name}: `where` may leave no values, so give `initial` too")
        neutral = name == "prod" if is_total else initial
        a = _native.select(as_mask(name, a, where), a, neutral)
    if initial is not None and a.size == 0 and not is_total:
        result = full_like(_native.reduce("sum", a, axis, bool(keepdims)), initial, dtype)
    else:
        result = cast(_native.reduce(name, a, axis, bool(keepdims)), dtype)
        result = result if initial is None else _COMBINE[name](result, initial)
    return write_out(result, out, "unsafe")


@takes_complex
@only_if(casts_safely)
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """The sum over some axes, or all. Integers and `bool` give 64-bit integers.

    >>> np.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return _reduce("sum", a, axis, dtype, out, keepdims, initial, where)


@takes_complex
@only_if(casts_safely)
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """The product over some axes, or all. Integers and `bool` give 64-bit integers.

    >>> print(np.prod([2, 3, 4]))
    24
    """
    return _reduce("prod", a, axis, dtype, out, keepdims, initial, where)


@only_if(casts_safely)
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """The greatest value, or NaN if there is one. Those that equal it share the gradient.

    >>> np.max([[1, 5], [3, 4]], axis=1)
    array([5, 4])
    """
    return _reduce("max", a, axis, None, out, keepdims, initial, where)


@only_if(casts_safely)
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """The least value, or NaN if there is one. Those that equal it share the gradient.

    >>> np.min([[1, 5], [3, 4]], axis=1)
    array([1, 3])
    """
    return _reduce("min", a, axis, None, out, keepdims, initial, where)


amax, amin = max, min


def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Result:
    """The greatest value less the least.

    >>> print(np.ptp([4, 1, 9]))
    8
    """
    return u.subtract(max(a, axis, None, keepdims), min(a, axis, None, keepdims), out=out)


def _logical(
    name: str, a: ArrayLike, axis: Axes, out: Out, keepdims: bool, where: ArrayLike
) -> ndarray:
    if where is not True:
        a = _native.select(as_mask(name, a := as_operand(a), where), a, name == "all")
    return write_out(
        _native.reduce(name, a, normalise_axis(a, axis), bool(keepdims)), out, "unsafe"
    )


@takes_complex
def any(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Result:
    """Whether any value is not zero.

    >>> print(np.any([0, 2]))
    True
    """
    return _logical("any", a, axis, out, keepdims, where)


@takes_complex
def all(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Result:
    """Whether no value is zero.

    >>> print(np.all([0, 2]))
    False
    """
    return _logical("all", a, axis, out, keepdims, where)


@takes_complex
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Result:
    """How many values are not zero.

    >>> print(np.count_nonzero([0, 2, 3]))
    2
    """
    return _native.reduce("count_nonzero", a, normalise_axis(a, axis), bool(keepdims))


@takes_complex
@only_if(casts_safely)
def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """`sum`, without the NaNs.

    >>> print(np.nansum([1, np.nan, 2]))
    3.0
    """
    return sum(_where(u.isnan(a), False, a), axis, dtype, out, keepdims, initial, where)


@takes_complex
@only_if(casts_safely)
def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """`prod`, without the NaNs.

    >>> print(np.nanprod([3, np.nan, 2]))
    6.0
    """
    return prod(_where(u.isnan(a), True, a), axis, dtype, out, keepdims, initial, where)


def _nan_extreme(
    name: str,
    a: ArrayLike,
    axis: Axes,
    out: Out,
    keepdims: bool,
    initial: ArrayLike,
    where: ArrayLike,
) -> ndarray:
    a = cast(a := as_operand(a), accumulator(a, None, out))
    if not is_float(a.dtype):
        return _reduce(name, a, axis, None, None, keepdims, initial, where)
    numbers = _native.select(u.isnan(a), -math.inf if name == "max" else math.inf, a)
    extreme = _reduce(name, numbers, axis, None, None, keepdims, initial, where)
    if initial is not None:
        return extreme
    return _native.select(all(u.isnan(a), axis, keepdims=keepdims), math.nan, extreme)


@only_if(casts_safely)
def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """`max`, without the NaNs unless there is nothing else.

    >>> print(np.nanmax([1, np.nan, 2]))
    2.0
    """
    return write_out(_nan_extreme("max", a, axis, out, keepdims, initial, where), out, "unsafe")


@only_if(casts_safely)
def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """`min`, without the NaNs unless there is nothing else.

    >>> print(np.nanmin([1, np.nan, 2]))
    1.0
    """
    return write_out(_nan_extreme("min", a, axis, out, keepdims, initial, where), out, "unsafe")


def _arg_extreme(
    find: Callable[[ndarray, int], ndarray], a: ArrayLike, axis: Any, keepdims: bool
) -> ndarray:
    a = as_operand(a)
    axis = normalise_axis(a, axis)
    result = find(a.reshape(-1), 0) if axis is None else find(a, axis)
    if not keepdims:
        return result
    return result.reshape(
        [1 if axis is None or at == axis % a.ndim else n for at, n in enumerate(a.shape)]
    )


@only_if(lambda a, axis=None, out=None, **options: out is None or out.dtype == "int64")
def argmax(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Result:
    """The position of the first greatest value or NaN, along an axis or in row-major order.

    >>> print(np.argmax([1, 5, 5]))
    1
    """
    return write_out(_arg_extreme(_native.argmax, a, axis, keepdims), out)


@only_if(lambda a, axis=None, out=None, **options: out is None or out.dtype == "int64")
def argmin(
    a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Result:
    """The position of the first least value or NaN, along an axis or in row-major order.

    >>> print(np.argmin([4, 1, 1]))
    1
    """
    return write_out(_arg_extreme(_native.argmin, a, axis, keepdims), out)
