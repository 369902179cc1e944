"""Reductions. Each fuses with what computes its operand."""

import math
from collections.abc import Callable
from typing import Any

from ..base import _ValueError
from . import _native
from . import _ufuncs as u
from ._arguments import Axes, DTypeLike, Like, Out, axes_of, deliver
from ._conversion import cast, converted, together
from ._creation import full_like
from ._dtypes import float_for, is_float
from ._elementwise import where as _where
from ._native import ndarray

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]

_COMBINE = {"sum": u.add, "prod": u.multiply, "max": u.maximum, "min": u.minimum}


def _reduce(
    name: str,
    a: Like,
    axis: Axes,
    dtype: DTypeLike,
    out: Out,
    keepdims: bool,
    initial: Like,
    where: Like,
) -> ndarray:
    if dtype is None and out is None and initial is None and where is True:
        return _native.reduce(name, a, axis, bool(keepdims))
    a, neutral = cast(converted(a), dtype), {"sum": False, "prod": True}.get(name, initial)
    if where is not True:
        if neutral is None:
            raise _ValueError(f"{name}: `where` may leave no values, so give `initial` too")
        a = cast(_where(where, a, neutral), a.dtype)
    if initial is not None and a.size == 0 and name in ("max", "min"):
        return deliver(
            full_like(_native.reduce("sum", a, axis, bool(keepdims)), initial, a.dtype), out
        )
    result = cast(_native.reduce(name, a, axis, bool(keepdims)), dtype)
    if initial is not None:
        result = cast(_COMBINE[name](result, initial), result.dtype)
    return deliver(result, out)


def sum(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """The sum over some axes, or all. Integers and `bool` give 64-bit integers.

    >>> np.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return _reduce("sum", a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """The product over some axes, or all. Integers and `bool` give 64-bit integers.

    >>> np.prod([2, 3, 4])
    array(24)
    """
    return _reduce("prod", a, axis, dtype, out, keepdims, initial, where)


def max(
    a: Like,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """The greatest value, or NaN if there is one. Each that equals it gets the whole gradient.

    >>> np.max([[1, 5], [3, 4]], axis=1)
    array([5, 4])
    """
    return _reduce("max", a, axis, None, out, keepdims, initial, where)


def min(
    a: Like,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """The least value, or NaN if there is one. Each that equals it gets the whole gradient.

    >>> np.min([[1, 5], [3, 4]], axis=1)
    array([1, 3])
    """
    return _reduce("min", a, axis, None, out, keepdims, initial, where)


amax, amin = max, min


def ptp(a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False) -> ndarray:
    """The greatest value less the least.

    >>> np.ptp([4, 1, 9])
    array(8)
    """
    return u.subtract(max(a, axis, None, keepdims), min(a, axis, None, keepdims), out=out)


def any(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Like = True
) -> ndarray:
    """Whether any value is not zero.

    >>> np.any([0, 2])
    array(True)
    """
    values = a if where is True else _where(where, a, False)
    return deliver(_native.reduce("any", values, axis, bool(keepdims)), out)


def all(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Like = True
) -> ndarray:
    """Whether no value is zero.

    >>> np.all([0, 2])
    array(False)
    """
    values = a if where is True else _where(where, a, True)
    return deliver(_native.reduce("all", values, axis, bool(keepdims)), out)


def count_nonzero(a: Like, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """How many values are not zero.

    >>> np.count_nonzero([0, 2, 3])
    array(2)
    """
    return _native.reduce("count_nonzero", a, axis, bool(keepdims))


def _count(a: ndarray, axis: Axes, keepdims: bool, where: Like) -> Any:
    if where is True:
        return math.prod(a.shape[at] for at in axes_of("var", axis, a.ndim))
    return count_nonzero(
        _native.broadcast_to(together([a, where])[1], a.shape), axis, keepdims=keepdims
    )


def _widened(a: ndarray) -> ndarray:
    """In a float in which a total does not overflow."""
    return cast(a, "float32" if is_float(a.dtype) and a.dtype.itemsize == 2 else float_for(a.dtype))


def mean(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Like = True,
) -> ndarray:
    """The mean over some axes, or all.

    >>> np.mean([1, 2])
    array(1.5)
    """
    if dtype is None and where is True:
        return deliver(_native.reduce("mean", a, axis, bool(keepdims)), out)
    a = cast(converted(a), dtype)
    total = sum(_widened(a), axis, keepdims=keepdims, where=where)
    result = total / _count(a, axis, keepdims, where)
    return deliver(cast(result, float_for(a.dtype) if dtype is None else dtype), out)


def _spread(
    is_root: bool, a: Like, axis: Axes, dtype: DTypeLike, keepdims: bool, ddof: float, where: Like
) -> ndarray:
    a = cast(converted(a), dtype)
    if where is True and ddof >= 0 and ddof == int(ddof):
        return cast(
            (_native.deviation if is_root else _native.var)(a, axis, bool(keepdims), int(ddof)),
            dtype,
        )
    wide = _widened(a)
    # What is left out may be NaN, and must not reach a gradient.
    gaps = _where(where, wide - mean(wide, axis, keepdims=True, where=where), 0)
    freedom = _count(a, axis, keepdims, where) - ddof
    result = sum(gaps * gaps, axis, keepdims=keepdims) / abs(freedom * (freedom > 0))
    return cast(
        u.sqrt(result) if is_root else result, float_for(a.dtype) if dtype is None else dtype
    )


def var(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    correction: float = 0,
) -> ndarray:
    """The squared deviations from the mean, over their number less `ddof` or `correction`.

    >>> np.var([1, 2, 6], correction=1)
    array(7.)
    """
    return deliver(_spread(False, a, axis, dtype, keepdims, ddof or correction, where), out)


def std(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    correction: float = 0,
) -> ndarray:
    """The square root of `var`.

    >>> np.std([1, 5])
    array(2.)
    """
    return deliver(_spread(True, a, axis, dtype, keepdims, ddof or correction, where), out)


def _is_number(a: Like, where: Like) -> ndarray:
    return ~u.isnan(a) if where is True else u.logical_and(~u.isnan(a), where)


def nansum(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """`sum`, without the NaNs.

    >>> np.nansum([1, np.nan, 2])
    array(3.)
    """
    return sum(_where(u.isnan(a), False, a), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """`prod`, without the NaNs.

    >>> np.nanprod([3, np.nan, 2])
    array(6.)
    """
    return prod(_where(u.isnan(a), True, a), axis, dtype, out, keepdims, initial, where)


def nanmean(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Like = True,
) -> ndarray:
    """`mean`, without the NaNs.

    >>> np.nanmean([1, np.nan, 2])
    array(1.5)
    """
    return mean(a, axis, dtype, out, keepdims, where=_is_number(a, where))


def nanvar(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    correction: float = 0,
) -> ndarray:
    """`var`, without the NaNs.

    >>> np.nanvar([1, np.nan, 5])
    array(4.)
    """
    return var(a, axis, dtype, out, ddof or correction, keepdims, where=_is_number(a, where))


def nanstd(
    a: Like,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    correction: float = 0,
) -> ndarray:
    """`std`, without the NaNs.

    >>> np.nanstd([1, np.nan, 5])
    array(2.)
    """
    return std(a, axis, dtype, out, ddof or correction, keepdims, where=_is_number(a, where))


def _extreme_number(
    name: str, a: Like, axis: Axes, keepdims: bool, initial: Like, where: Like
) -> ndarray:
    a = converted(a)
    if not is_float(a.dtype):
        return _reduce(name, a, axis, None, None, keepdims, initial, where)
    numbers = _native.select(u.isnan(a), -math.inf if name == "max" else math.inf, a)
    extreme = _reduce(name, numbers, axis, None, None, keepdims, initial, where)
    if initial is not None:
        return extreme
    return _native.select(all(u.isnan(a), axis, keepdims=keepdims), math.nan, extreme)


def nanmax(
    a: Like,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """`max`, without the NaNs unless there is nothing else.

    >>> np.nanmax([1, np.nan, 2])
    array(2.)
    """
    return deliver(_extreme_number("max", a, axis, keepdims, initial, where), out)


def nanmin(
    a: Like,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> ndarray:
    """`min`, without the NaNs unless there is nothing else.

    >>> np.nanmin([1, np.nan, 2])
    array(1.)
    """
    return deliver(_extreme_number("min", a, axis, keepdims, initial, where), out)


def _position(
    find: Callable[[ndarray, int], ndarray], a: Like, axis: int | None, keepdims: bool
) -> ndarray:
    a = converted(a)
    result = find(a.reshape(-1), 0) if axis is None else find(a, axis)
    if not keepdims:
        return result
    return result.reshape(
        [1 if axis is None or at == axis % a.ndim else n for at, n in enumerate(a.shape)]
    )


def argmax(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> ndarray:
    """The position of the first greatest value or NaN, along an axis or in row-major order.

    >>> np.argmax([1, 5, 5])
    array(1)
    """
    return deliver(_position(_native.argmax, a, axis, keepdims), out)


def argmin(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> ndarray:
    """The position of the first least value or NaN, along an axis or in row-major order.

    >>> np.argmin([4, 1, 1])
    array(1)
    """
    return deliver(_position(_native.argmin, a, axis, keepdims), out)
