"""The rarer arguments of elementwise functions, and methods. `_native.pyi` has their types."""

from typing import Any

from ..base import _NotImplementedError, _TypeError
from . import _native, _reductions, _running
from ._arguments import Axes, DTypeLike, Like, Out, deliver
from ._conversion import cast, converted, together
from ._creation import arange
from ._dtypes import as_dtype, can_cast, result_type
from ._native import ndarray, ufunc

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
        return (
            result if where is True else _native.select(together([result, where])[1], result, False)
        )
    with out.context:
        is_number = all(type(it) in (bool, int, float) for it in operands)
        result = self(*operands)
        is_whole = is_number and result.dtype.kind == "i"
        _check_cast(name, result_type(out, 0) if is_whole else result, out, casting)
        result = cast(result, out.dtype)
        out[...] = result if where is True else _native.select(where, result, out)
    return out


def _implementation(self: ufunc, method: str, table: dict[str, Any]) -> Any:
    if self.__name__ not in table:
        raise _NotImplementedError(f"{self.__name__}.{method}: only {', '.join(table)} have it")
    return table[self.__name__]


def reduce(self: ufunc, array: Like, axis: Axes = 0, **options: Any) -> ndarray:
    """The matching reduction, such as `sum` for `add`.

    >>> np.maximum.reduce([[1, 5], [3, 4]])
    array([3, 5])
    """
    return converted(_implementation(self, "reduce", _REDUCTIONS)(array, axis, **options))


def accumulate(
    self: ufunc, array: Like, axis: int = 0, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """The function of each element and the result before it, along an axis.

    >>> np.maximum.accumulate([1, 3, 2])
    array([1, 3, 3])
    """
    if self.__name__ not in ("maximum", "minimum", "fmax", "fmin", "logaddexp"):
        return converted(_implementation(self, "accumulate", _SCANS)(array, axis, dtype, out))
    totals = _native.swap_axes(cast(converted(array), dtype), axis, 0)
    totals = _native.astype(totals, self(totals[:0], totals[:0]).dtype)
    for reach in (1 << bit for bit in range((len(totals) - 1).bit_length())):
        totals[reach:] = self(totals[:-reach], totals[reach:])
    return deliver(_native.swap_axes(totals, 0, axis), out)


def outer(self: ufunc, a: Like, b: Like, /, **options: Any) -> ndarray:
    """The function of each element of `a` with each of `b`.

    >>> np.subtract.outer([5, 6], [1, 2]).tolist()
    [[4, 3], [5, 4]]
    """
    a, b = together([a, b])
    return self(a[(..., *[None] * b.ndim)], b, **options)


def at(self: ufunc, a: ndarray, indices: Any, b: Like, /) -> None:
    """For `add` and `subtract`: updates `a[indices]` as often as each element is selected.

    >>> x = np.zeros(2)
    >>> np.add.at(x, [0, 0], 1)
    >>> x
    array([2., 0.])
    """
    sign = _implementation(self, "at", {"add": 1, "subtract": -1})
    if not isinstance(a, ndarray):
        raise _TypeError(
            f"{self.__name__}.at: only an ndweave.np array can be written, not {type(a).__name__}"
        )
    values = cast(together([a, b])[1], a.dtype)
    values = values if sign > 0 else -values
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


for _method in (_call_with, reduce, accumulate, outer, at, __repr__, __reduce__):
    setattr(ufunc, _method.__name__, _method)
