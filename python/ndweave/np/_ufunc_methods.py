"""The rarer arguments of elementwise functions, and methods. `_native.pyi` has their types."""

from typing import Any

import numpy

from ..base import _TypeError
from . import _cumulative, _fallback, _native, _reductions
from ._arguments import (
    ArrayLike,
    Axes,
    Casting,
    DTypeLike,
    Order,
    Out,
    Result,
    Target,
    only_if,
    write_out,
)
from ._conversion import as_mask, as_operand, as_operands, asarray, cast
from ._dtypes import as_dtype, bfloat16, can_cast, is_float
from ._fallback import needs_ndweave
from ._indexing import split_index
from ._native import ndarray, ufunc
from ._public import numpy_attribute, public
from ._shapes import broadcast_shapes, ndim, shape, size
from ._views import moveaxis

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
_EXTREMES = ("maximum", "minimum")
_SCANS: dict[str, Any] = {"add": _cumulative.cumsum, "multiply": _cumulative.cumprod}


def _in_dtype(self: ufunc, operands: list[Any], dtype: DTypeLike, casting: Any) -> list[Any]:
    """The operands as the function is to compute with them. It refuses what NumPy does."""
    arrays = as_operands(operands)
    given = [
        it if type(it) in (int, float) else array
        for it, array in zip(operands, arrays, strict=True)
    ]
    if bfloat16 not in (dtype and as_dtype(dtype), *(it.dtype for it in arrays)):
        empties = (numpy.empty(0, it.dtype) if type(it) is ndarray else it for it in given)
        self._numpy(*empties, dtype=dtype, casting=casting)
    is_predicate = all(loop[-1] in "?O" for loop in self._numpy.types)
    if dtype is None or is_predicate:
        return given
    return [asarray(it, dtype, device=arrays[0].context) for it in given]


def _is_call(self: ufunc, *args: Any, out: Any = None, **options: Any) -> bool:
    """Whether it has the function's operands, and at most one `out`, which is ours."""
    outs = [*args[self.nin :], *(out if isinstance(out, tuple) else [] if out is None else [out])]
    is_ours = len(outs) <= 1 and all(it is None or type(it) is ndarray for it in outs)
    return is_ours and len(args) >= self.nin and _native.is_operand(args[: self.nin])


@only_if(_is_call)
def _call_with(
    self: ufunc,
    *args: Target | ArrayLike | None,
    out: Out | tuple[Out] = None,
    where: ArrayLike = True,
    dtype: DTypeLike = None,
    casting: Casting = "same_kind",
    order: Order = "K",
    subok: bool = True,
) -> Result:
    name, operands = self.__name__, list(args[: self.nin])
    target = args[-1] if len(args) > self.nin else out[0] if isinstance(out, tuple) else out
    if dtype is not None or casting != "same_kind":
        operands = _in_dtype(self, operands, dtype, casting)
    if target is None:
        result = self(*operands)
        if where is not True:
            result = _native.broadcast_to(result, broadcast_shapes(result.shape, shape(where)))
            result = _native.select(as_mask(name, result, where), result, False)
        return asarray(result, order=order)
    with target.context:
        if where is True and casting == "same_kind":
            return self(*operands, out=target)
        result = self(*operands)
    if not can_cast(result, target.dtype, casting):
        types = f"{result.dtype} to {target.dtype}"
        raise _TypeError(f"{name}: `casting={casting!r}` does not allow {types}; use `astype`")
    result = cast(_native.broadcast_to(result, target.shape), target.dtype)
    target[...] = (
        result if where is True else _native.select(as_mask(name, target, where), result, target)
    )
    return target


def _reduces(self: ufunc, array: ArrayLike, axis: Axes = 0, *args: Any, **options: Any) -> bool:
    if not _reductions.casts_safely(array, axis, *args, **options):
        return False
    dtype = args[0] if args else options.get("dtype")
    if self.__name__ in ("add", "multiply"):
        return True
    if self.__name__ in _REDUCTIONS and dtype is None and not options.keys() & {"initial", "where"}:
        return len(args) < 4
    if self.__name__.startswith("logical") and (len(args) > 3 or "initial" in options):
        return False
    is_scan = self.__name__ == "logaddexp" and type(axis) is int and size(array) and not options
    return bool(self.__name__ in _REDUCTIONS or is_scan) and needs_ndweave(array)


@only_if(_reduces)
def reduce(
    self: ufunc,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Result:
    """The matching reduction, such as `sum` for `add`. NumPy computes one that `np` lacks.

    >>> np.maximum.reduce([[1, 5], [3, 4]])
    array([3, 5])
    """
    if self.__name__ not in _REDUCTIONS:
        return write_out(accumulate(self, array, axis, dtype).take(-1, axis), out)  # type: ignore[arg-type]
    options: dict[str, Any] = {"out": out, "keepdims": keepdims, "where": where}
    if self.__name__ in _SCANS:
        options["dtype"] = dtype
    if initial is not None:
        options["initial"] = initial
    return as_operand(_REDUCTIONS[self.__name__](cast(as_operand(array), dtype), axis, **options))


def _accumulates(self: ufunc, array: ArrayLike, *args: Any, **options: Any) -> bool:
    if not _reductions.casts_safely(array, *args, **options):
        return False
    is_associative = self.__name__.startswith(_ASSOCIATIVE) and self.nin == 2
    # The kernel's result is row-major, where NumPy's follows the operand.
    is_in_rows = type(array) is ndarray and (array.ndim == 1 or _native.is_contiguous(array))
    has_kernel = self.__name__ in _SCANS or (self.__name__ in _EXTREMES and is_in_rows)
    return ndim(array) > 0 and (has_kernel or (is_associative and needs_ndweave(array)))


@only_if(_accumulates)
def accumulate(
    self: ufunc, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """The function of each element and the result before it, along an axis.

    It has a gradient if the function is associative.

    >>> np.maximum.accumulate([1, 3, 2])
    array([1, 3, 3])
    """
    if self.__name__ in _SCANS:
        return as_operand(_SCANS[self.__name__](array, axis, dtype, out))
    values = cast(as_operand(array), dtype)
    if self.__name__ in _EXTREMES and not needs_ndweave(values):
        extremes = _native.running_extreme(values, axis, self.__name__ == "maximum")
        return write_out(extremes, out, "unsafe")
    totals = _native.swap_axes(values, axis, 0)
    totals = _native.astype(totals, self(totals[:0], totals[:0]).dtype)
    for reach in (1 << bit for bit in range((len(totals) - 1).bit_length())):
        totals[reach:] = self(totals[:-reach], totals[reach:])
    return write_out(_native.swap_axes(totals, 0, axis), out, "unsafe")


def reduceat(self: ufunc, *args: Any, **options: Any) -> Any:
    """`reduce` from each position to the next. NumPy computes it, so it has no gradient.

    >>> np.add.reduceat([1, 2, 3], [0, 2])
    array([3, 3])
    """
    return _fallback.call(numpy.ufunc.reduceat, (self, *args), options)


@only_if(lambda self, *args, **options: self.nin == 2)
def outer(
    self: ufunc,
    a: ArrayLike,
    b: ArrayLike,
    /,
    *,
    out: Out = None,
    where: ArrayLike = True,
    dtype: DTypeLike = None,
) -> Result:
    """The function of each element of `a` with each of `b`.

    >>> np.subtract.outer([5, 6], [1, 2]).tolist()
    [[4, 3], [5, 4]]
    """
    a, b = as_operands([a, b])
    return _call_with(self, a[(..., *[None] * b.ndim)], b, out=out, where=where, dtype=dtype)


def _scatters(self: ufunc, a: ndarray, indices: Any, b: ArrayLike = None) -> bool:
    """Only floats are added here, since the sums are made in floats."""
    is_sum = self.__name__ in ("add", "subtract") and b is not None and is_float(a.dtype)
    return is_sum and needs_ndweave(a, b)


@only_if(_scatters)
def at(self: ufunc, a: Target, indices: Any, b: ArrayLike = None, /) -> None:
    """Updates `a[indices]` as often as each element is selected.

    Only `add` and `subtract` have a gradient.

    >>> x = np.zeros(2)
    >>> np.add.at(x, [0, 0], 1)
    >>> x
    array([2., 0.])
    """
    values = cast(as_operands([a, b])[1], a.dtype)
    values = values if self.__name__ == "add" else -values
    view, positions, place = split_index(a, indices if isinstance(indices, tuple) else (indices,))
    if not positions:
        view += values
        return
    if place:
        rank = len(broadcast_shapes(*map(shape, positions)))
        values = values[(None,) * (view.ndim - len(positions) + rank - values.ndim)]
        values = moveaxis(values, range(place, place + rank), range(rank))
    _native.add_at(view, positions, values)


def __repr__(self: ufunc) -> str:
    return f"<ufunc {self.__name__!r}>"


def __reduce__(self: ufunc) -> str:
    return self.__name__


for _method in (reduce, accumulate, outer, at):
    setattr(ufunc, _method.__name__, public(_method, getattr(numpy.ufunc, _method.__name__)))
for _plain in (reduceat, __repr__, __reduce__):
    setattr(ufunc, _plain.__name__, _plain)
ufunc._call_with = public(_call_with, numpy.ufunc.__call__)  # type: ignore[attr-defined]
ufunc.__getattr__ = numpy_attribute  # type: ignore[attr-defined]
