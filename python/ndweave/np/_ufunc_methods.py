"""The rarer arguments of elementwise functions, and methods. `_native.pyi` has their types."""

from typing import Any

import numpy

from ..base import _TypeError
from ..context import cpu
from . import _native, _reductions, _running
from ._arguments import Axes, DTypeLike, Like, Out, deliver
from ._conversion import asarray, cast, converted, together
from ._creation import arange
from ._dtypes import as_dtype, can_cast, result_type
from ._host import on_host
from ._native import ndarray, ufunc
from ._views import size

_REDUCTIONS: dict[str, Any] = {
    "add": _reductions.sum,
    "multiply": _reductions.prod,
    "maximum": _reductions.max,
    "minimum": _reductions.min,
    "fmax": _reductions.nanmax,
    "fmin": _reductions.nanmin,
    "logical_and": _reductions.all,
    "logical_or": _reductions.any,
}
_ASSOCIATIVE = ("maximum", "minimum", "fmax", "fmin", "logaddexp", "logical_", "bitwise_")
_SCANS: dict[str, Any] = {"add": _running.cumsum, "multiply": _running.cumprod}


def _check_cast(name: str, source: Any, target: Any, casting: str) -> None:
    if not can_cast(source, target, casting):
        types = f"{as_dtype(source)} to {as_dtype(target)}"
        raise _TypeError(f"{name}: `casting={casting!r}` does not allow {types}; use `astype`")


def _call_with(
    self: ufunc,
    *args: Any,
    out: Any = None,
    where: Like = True,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> ndarray:
    name, operands = self.__name__, list(args)
    if len(args) == self.nin + 1 and out is None:
        out = operands.pop()
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if len(operands) != self.nin:
        raise _TypeError(f"{name}: expected {self.nin} operands and perhaps `out`, not {len(args)}")
    if out is not None and not isinstance(out, ndarray):
        raise _TypeError(f"{name}: `out` must be an ndweave.np array, not {type(out).__name__}")
    if dtype is not None and as_dtype(dtype).kind != "b":
        for at, operand in enumerate(together(operands)):
            is_number = type(operands[at]) in (bool, int, float)
            _check_cast(
                name, result_type(dtype, operands[at]) if is_number else operand, dtype, casting
            )
            operands[at] = cast(operand, dtype)
    if out is None:
        result = cast(self(*operands), dtype)
        if where is not True:
            result = _native.select(together([result, where])[1], result, False)
        return asarray(result, order=order)
    with out.context:
        is_number = all(type(it) in (bool, int, float) for it in operands)
        result = self(*operands)
        is_whole = is_number and result.dtype.kind == "i"
        _check_cast(name, result_type(out, 0) if is_whole else result, out, casting)
        result = cast(result, out.dtype)
        out[...] = result if where is True else _native.select(where, result, out)
    return out


def _by_numpy(self: ufunc, method: str, *args: Any, **options: Any) -> Any:
    return on_host(getattr(getattr(numpy, self.__name__), method), args, options)


def reduce(
    self: ufunc,
    array: Like,
    axis: Axes = 0,
    dtype: DTypeLike = None,
    out: Out = None,
    **options: Any,
) -> ndarray:
    """The matching reduction, such as `sum` for `add`. NumPy computes one that `np` lacks.

    >>> np.maximum.reduce([[1, 5], [3, 4]])
    array([3, 5])
    """
    if self.__name__ in ("add", "multiply"):
        options["dtype"] = dtype
    if self.__name__ in _REDUCTIONS:
        result = _REDUCTIONS[self.__name__](cast(converted(array), dtype), axis, **options)
    elif self.__name__ == "logaddexp" and type(axis) is int and size(array) and not options:
        result = accumulate(self, array, axis, dtype).take(-1, axis)
    else:
        result = _by_numpy(self, "reduce", array, axis, dtype, **options)
    return deliver(result, out)


def accumulate(
    self: ufunc, array: Like, axis: int = 0, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """The function of each element and the result before it, along an axis.

    NumPy computes it unless the function is associative.

    >>> np.maximum.accumulate([1, 3, 2])
    array([1, 3, 3])
    """
    if self.__name__ in _SCANS:
        return converted(_SCANS[self.__name__](array, axis, dtype, out))
    if not self.__name__.startswith(_ASSOCIATIVE) or self.nin != 2:
        return deliver(_by_numpy(self, "accumulate", array, axis, dtype), out)
    totals = _native.swap_axes(cast(converted(array), dtype), axis, 0)
    totals = _native.astype(totals, self(totals[:0], totals[:0]).dtype)
    for reach in (1 << bit for bit in range((len(totals) - 1).bit_length())):
        totals[reach:] = self(totals[:-reach], totals[reach:])
    return deliver(_native.swap_axes(totals, 0, axis), out)


def reduceat(
    self: ufunc, array: Like, indices: Like, axis: int = 0, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """`reduce` from each position to the next. NumPy computes it, so it has no gradient.

    >>> np.add.reduceat([1, 2, 3], [0, 2])
    array([3, 3])
    """
    return deliver(_by_numpy(self, "reduceat", array, indices, axis, dtype), out)


def outer(self: ufunc, a: Like, b: Like, /, **options: Any) -> ndarray:
    """The function of each element of `a` with each of `b`.

    >>> np.subtract.outer([5, 6], [1, 2]).tolist()
    [[4, 3], [5, 4]]
    """
    a, b = together([a, b])
    return self(a[(..., *[None] * b.ndim)], b, **options)


def at(self: ufunc, a: ndarray, indices: Any, b: Like = None, /) -> None:
    """Updates `a[indices]` as often as each element is selected.

    NumPy computes it, with no gradient, for all but `add` and `subtract`.

    >>> x = np.zeros(2)
    >>> np.add.at(x, [0, 0], 1)
    >>> x
    array([2., 0.])
    """
    if not isinstance(a, ndarray):
        raise _TypeError(
            f"{self.__name__}.at: only an ndweave.np array can be written, not {type(a).__name__}"
        )
    if self.__name__ not in ("add", "subtract") or b is None:
        # On a GPU, NumPy would write to a copy that nothing reads.
        updated = a.copyto(cpu())
        _by_numpy(self, "at", updated, indices, *([] if b is None else [b]))
        a[...] = _native.to_device(updated, a.context)
        return
    values = cast(together([a, b])[1], a.dtype)
    values = values if self.__name__ == "add" else -values
    parts = indices if isinstance(indices, tuple) else (indices,)
    is_plain = parts and not any(it is None or it is ... or isinstance(it, slice) for it in parts)
    positions = together([a, *parts])[1:] if is_plain else []
    if positions and all(it.dtype.kind in "iu" for it in positions):
        _native.add_at(a, positions, values)
    else:
        flat = a.flatten()
        _native.add_at(flat, [arange(a.size, device=a.context).reshape(a.shape)[indices]], values)
        a[...] = flat.reshape(a.shape)


def __repr__(self: ufunc) -> str:
    return f"<ufunc {self.__name__!r}>"


def __reduce__(self: ufunc) -> str:
    return self.__name__


for _method in (_call_with, reduce, reduceat, accumulate, outer, at, __repr__, __reduce__):
    setattr(ufunc, _method.__name__, _method)
