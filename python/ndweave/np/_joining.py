"""Larger or rearranged copies of arrays."""

from typing import Any, Literal

import numpy

from .._core import NDArray
from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    Ints,
    Out,
    along,
    axis_of,
    integers,
    is_first_complex,
    only_if,
    takes_complex_if,
    write_out,
)
from ._conversion import array, as_operand, as_operands, cast
from ._creation import ones_like
from ._dtypes import as_dtype, can_cast, is_float
from ._fallback import are_recorded, arrays_in, needs_ndweave
from ._native import ndarray
from ._shapes import ndim
from ._views import atleast_1d, atleast_2d, atleast_3d, broadcast_to, moveaxis

__all__ = [
    "append",
    "block",
    "column_stack",
    "concat",
    "concatenate",
    "delete",
    "dstack",
    "hstack",
    "insert",
    "pad",
    "repeat",
    "roll",
    "stack",
    "vstack",
]


_Padding = Literal["constant", "edge", "wrap", "reflect", "symmetric"]


def _parts(name: str, arrays: ArrayLike, dtype: DTypeLike, out: Out) -> list[ndarray]:
    """The arrays to join, in the dtype that is asked for."""
    if dtype is not None and out is not None:
        raise _TypeError(f"{name}: give `out` or `dtype`, and not both")
    parts, dtype = as_operands(arrays), dtype if out is None else out.dtype
    for part in parts if dtype is not None else ():
        if not can_cast(part, dtype, "same_kind"):
            raise _TypeError(f"{name}: {part.dtype} is not of the kind of {as_dtype(dtype)}")
    return [cast(it, dtype) for it in parts]


@only_if(
    lambda arrays, axis=0, *args, **options: (
        axis is not None or needs_ndweave(arrays) or all(hasattr(it, "dtype") for it in arrays)
    )
)
def concatenate(
    arrays: ArrayLike, /, axis: int | None = 0, out: Out = None, *, dtype: DTypeLike = None
) -> ndarray:
    """The arrays joined along an axis, or flattened and joined.

    >>> np.concatenate([[1, 2], [3]])
    array([1, 2, 3])
    """
    parts = _parts("concatenate", arrays, dtype, out)
    parts = [it.reshape(-1) for it in parts] if axis is None else parts
    return write_out(_native.concatenate(parts, axis or 0), out)


concat = concatenate


def stack(arrays: ArrayLike, axis: int = 0, out: Out = None, *, dtype: DTypeLike = None) -> ndarray:
    """Arrays of one shape joined along a new axis.

    >>> np.stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    return write_out(_native.stack(_parts("stack", arrays, dtype, out), axis), out)


def vstack(tup: ArrayLike, *, dtype: DTypeLike = None) -> ndarray:
    """The arrays joined along the first axis, with vectors as rows.

    >>> np.vstack([[1, 2], [3, 4]]).tolist()
    [[1, 2], [3, 4]]
    """
    return concatenate(map(atleast_2d, as_operands(tup)), 0, dtype=dtype)


def hstack(tup: ArrayLike, *, dtype: DTypeLike = None) -> ndarray:
    """The arrays joined along the second axis, or the only one.

    >>> np.hstack([1, [2, 3]])
    array([1, 2, 3])
    """
    parts = [atleast_1d(it) for it in as_operands(tup)]
    return concatenate(parts, int(bool(parts) and parts[0].ndim > 1), dtype=dtype)


def dstack(tup: ArrayLike) -> ndarray:
    """The arrays joined along the third axis.

    >>> np.dstack([[1, 2], [3, 4]]).tolist()
    [[[1, 3], [2, 4]]]
    """
    return concatenate(map(atleast_3d, as_operands(tup)), 2)


def column_stack(tup: ArrayLike) -> ndarray:
    """The arrays joined along the second axis, with vectors as columns.

    >>> np.column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    return concatenate(
        [it.reshape(it.size, 1) if it.ndim < 2 else it for it in as_operands(tup)], 1
    )


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """`concatenate` of two arrays.

    >>> np.append([1, 2], 3)
    array([1, 2, 3])
    """
    return concatenate([arr, values], axis)


def _with_axis(name: str, a: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    a = as_operand(a)
    a = a.reshape(-1) if axis is None or not a.ndim else a
    return a, axis_of(name, axis or 0, a.ndim)


@only_if(needs_ndweave)
def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None) -> ndarray:
    """A copy without the positions that an index selects along an axis.

    >>> np.delete([5, 6, 7], [0, -1])
    array([6])
    """
    arr, axis = _with_axis("delete", arr, axis)
    is_kept = ones_like(arr, bool, shape=arr.shape[axis])
    if isinstance(obj, NDArray) and obj.dtype.kind != "b":
        _native.check_range(obj, axis, len(is_kept))
    is_kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return as_operand(arr[along(axis, is_kept)])


@takes_complex_if(is_first_complex)
@only_if(needs_ndweave)
def insert(
    arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None
) -> ndarray:
    """A copy with values before the positions that an index selects along an axis.

    >>> np.insert([5, 6], 1, 0)
    array([5, 0, 6])
    """
    arr, axis = _with_axis("insert", arr, axis)
    values = array(values, arr.dtype, copy=None, ndmin=arr.ndim, device=arr.context)
    length, obj = arr.shape[axis], obj.asnumpy() if isinstance(obj, NDArray) else obj
    if not isinstance(obj, slice) and numpy.size(obj):
        obj = numpy.asarray(obj)
    is_one = not isinstance(obj, slice) and numpy.size(obj) == 1
    if is_one and not ndim(obj):
        values = moveaxis(values, 0, axis)
    # NumPy works out where the new slices go, and marks them.
    marks = numpy.full(values.shape[axis] if is_one else 1, -1)
    sources = numpy.insert(numpy.arange(length), obj, marks)
    count = sources.size - length
    if not is_one:
        sources = numpy.insert(numpy.arange(length), obj, length + numpy.arange(count))
    else:
        sources[sources < 0] = length + numpy.arange(count)
    values = broadcast_to(values, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    return concatenate([arr, values], axis).take(sources, axis)


def _depth(blocks: Any) -> int:
    return 1 + max(map(_depth, blocks), default=0) if isinstance(blocks, list) else 0


@only_if(needs_ndweave)
def block(arrays: ArrayLike) -> ndarray:
    """Nested lists of arrays, with the innermost joined along the last axis, and so on outwards.

    >>> np.block([[np.eye(1), 5], [np.ones(2)]]).tolist()
    [[1.0, 5.0], [1.0, 1.0]]
    """

    def joined(blocks: Any, depth: int) -> ndarray:
        if _depth(blocks) != depth:
            raise _ValueError("block: the lists must all be nested equally deep")
        if not depth:
            return as_operand(blocks)
        parts = [joined(it, depth - 1) for it in blocks]
        rank = max([depth, *(it.ndim for it in parts)])
        return concatenate([array(it, copy=None, ndmin=rank) for it in parts], -depth)

    return joined(arrays, _depth(arrays)) if isinstance(arrays, list) else array(arrays)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """Each element repeated along an axis. An array of counts makes the call wait for their sum.

    >>> np.repeat([5, 6], [1, 3])
    array([5, 6, 6, 6])
    """
    a, axis = _with_axis("repeat", a, axis)
    if isinstance(repeats, numpy.integer):
        repeats = int(repeats)
    elif not isinstance(repeats, int):
        has_dtype, repeats = hasattr(repeats, "dtype"), as_operands([a, repeats])[1]
        repeats = repeats if has_dtype else cast(repeats, "int64")
        if not can_cast(repeats, "int64"):
            raise _TypeError(f"repeat: the counts must be integers, not {repeats.dtype}")
        return _native.repeat_each(a, repeats, axis)
    if repeats < 0:
        raise _ValueError(f"repeat: a count is {repeats}; none may be negative")
    return _native.repeat(a, repeats, axis)


@only_if(lambda a, shift, axis=None: axis is None or ndim(a) or needs_ndweave(a))
def roll(a: ArrayLike, shift: Ints, axis: Axes = None) -> ndarray:
    """The elements moved along some axes, or in row-major order, with the last coming first.

    >>> np.roll([1, 2, 3], 1)
    array([3, 1, 2])
    """
    a = as_operand(a)
    if axis is None:
        return roll(a.reshape(-1), sum(integers(shift)), 0).reshape(a.shape)
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) != len(axes):
        shifts, axes = (
            tuple(it) for it in numpy.broadcast_arrays(numpy.array(shifts, object), axes)
        )
    for by, at in zip(shifts, axes, strict=True):
        at = axis_of("roll", at, a.ndim)
        # A sum of shifts may not fit 64 bits.
        a = _native.roll(a, by % max(a.shape[at], 1), at)
    return a if axes else _native.copy(a)


def _pairs(what: str, given: Any, rank: int) -> list[list[Any]]:
    """An argument of `pad` as a value for before each axis, and one for after it."""
    if type(given) is int:
        return [[given, given]] * rank
    try:
        if what == "constant_values" and are_recorded(arrays_in(given)):
            return list(map(list, broadcast_to(given, (rank, 2))))
        return list(numpy.broadcast_to(numpy.asarray(given), (rank, 2)).tolist())
    except ValueError:
        rule = "a number, a pair for before and after, or a pair for each axis"
        raise _ValueError(f"pad: `{what}` must be {rule}, not {given!r}") from None


def _constant(a: ndarray, value: Any) -> Any:
    """A float for an array of integers is made an array, so that it converts as `astype` would."""
    is_converted = type(value) is float and not is_float(a.dtype)
    return as_operands([a, numpy.asarray(value)])[1] if is_converted else value


@takes_complex_if(is_first_complex)
@only_if(lambda array, pad_width, mode="constant", **options: mode == "constant" or not options)
def pad(
    array: ArrayLike, pad_width: Any, mode: _Padding = "constant", *, constant_values: ArrayLike = 0
) -> ndarray:
    """The array with more elements before and after each axis.

    `mode` is 'constant', 'edge', 'wrap', 'reflect', or 'symmetric', which repeats the edge. NumPy
    computes its other modes and arguments, with no gradient.

    >>> np.pad([1, 2, 3], (2, 1), "reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    a = as_operand(array)
    if isinstance(pad_width, dict):
        given = {axis_of("pad", axis, a.ndim): it for axis, it in pad_width.items()}
        pad_width = [_pairs("pad_width", given.get(axis, 0), 1)[0] for axis in range(a.ndim)]
    widths, values = (
        _pairs("pad_width", pad_width, a.ndim),
        _pairs("constant_values", constant_values, a.ndim),
    )
    if any(type(width) is not int for pair in widths for width in pair):
        raise _TypeError(f"pad: the widths must be integers, not {pad_width!r}")
    if any(width < 0 for pair in widths for width in pair):
        raise _ValueError(f"pad: the widths must not be negative, unlike {pad_width!r}")
    constants = [tuple(_constant(a, it) for it in pair) for pair in values if mode == "constant"]
    return _native.pad(a, [width for pair in widths for width in pair], mode, constants)
