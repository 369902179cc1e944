"""NumPy's everyday functions, on the values of an ONNX graph. Their extents may be open."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._builder import Extent, Operand, Value, constant, op, several, vector

# ONNX's `Slice` clamps its bounds, so these stand for the two ends of an axis.
END, BEFORE_START = 2**63 - 1, -(2**63)


def integers(given: Any) -> list[int]:
    """An attribute that may be None, one integer or several."""
    if given is None:
        return []
    return [int(it) for it in given] if isinstance(given, Iterable) else [int(given)]


def per_axis(given: Any, count: int, default: int) -> list[int]:
    listed = integers(given) or [default]
    return listed * count if len(listed) == 1 else listed


def product(extents: Iterable[Extent]) -> Extent:
    total: Extent = 1
    for extent in extents:
        total = extent if isinstance(total, int) and total == 1 else total * extent
    return total


def least(a: Extent, b: Extent) -> Extent:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else op("Min", a, b)


def scalar(extent: Extent, dtype: DTypeLike = np.int64) -> Value:
    """An extent as an array with no axes."""
    return reshape(extent, []).cast(dtype) if isinstance(extent, Value) else constant(extent, dtype)


def arange(stop: Extent, dtype: DTypeLike = np.int64) -> Value:
    return op("Range", scalar(0), scalar(stop), scalar(1)).cast(dtype)


def along(line: Value, axis: int, rank: int) -> Value:
    """A vector, placed on one of `rank` axes so that it broadcasts."""
    after = rank - 1 - axis % rank
    return reshape(line, [-1, *[1] * after]) if after else line


def shape_of(x: Value) -> Value:
    return op("Shape", x, dtype=np.int64)


def full(shape: Value | Sequence[Extent], value: float, dtype: DTypeLike) -> Value:
    return op("Expand", constant(value, dtype), shape)


def reshape(x: Value, extents: Sequence[Extent]) -> Value:
    is_empty = any(isinstance(it, int) and it == 0 for it in extents)
    return op("Reshape", x, list(extents), allowzero=1 if is_empty else None)


def unsqueeze(x: Value, *axes: int) -> Value:
    return op("Unsqueeze", x, axes) if axes else x


def squeeze(x: Value, *axes: int) -> Value:
    return op("Squeeze", x, axes) if axes else x


def transpose(x: Value, order: Iterable[int]) -> Value:
    order = list(order)
    return x if order == sorted(order) else op("Transpose", x, perm=order)


def move_axis(x: Value, source: int, to: int, rank: int) -> Value:
    order = list(range(rank))
    order.insert(to % rank, order.pop(source))
    return transpose(x, order)


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    return op("Concat", *parts, axis=axis)


def sliced(x: Value, axis: int, start: Extent, stop: Extent = END, step: int = 1) -> Value:
    return op("Slice", x, [start], [stop], [axis], None if step == 1 else [step])


def flip(x: Value, axes: Sequence[int]) -> Value:
    count = len(axes)
    return op("Slice", x, [-1] * count, [BEFORE_START] * count, axes, [-1] * count) if axes else x


def split(x: Value, count: int, axis: int) -> list[Value]:
    return several("Split", [None] * count, x, axis=axis, num_outputs=count)


def at(x: Value, position: int, axis: int) -> Value:
    return op("Gather", x, scalar(position), axis=axis)


def take_along(x: Value, positions: Value, axis: int) -> Value:
    return op("GatherElements", x, positions, axis=axis)


def computing_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Runtimes have few kernels for bool and the short integers, so those are widened."""
    given = np.dtype(dtype)
    if given.kind == "f" or given.itemsize == 8:
        return given
    return np.dtype(np.int64 if given == np.uint32 else np.int32)


def where(condition: Value, yes: Operand, no: Operand, dtype: DTypeLike | None = None) -> Value:
    if dtype is None:
        dtype = next(it.dtype for it in (yes, no) if isinstance(it, Value))
    wide = computing_dtype(dtype)
    choices = [it.cast(wide) if isinstance(it, Value) else constant(it, wide) for it in (yes, no)]
    return op("Where", condition.cast(bool), *choices, dtype=wide).cast(dtype)


def reduce(kind: str, x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    """`kind` is such as "Sum". Without axes, nothing is combined."""
    return op(f"Reduce{kind}", x, list(axes), keepdims=int(keepdims)) if axes else x


def top_k(x: Value, count: Extent, axis: int, ascending: bool = False) -> list[Value]:
    """The values and their positions. Of equal values, the earlier comes first."""
    wide, largest = x.cast(computing_dtype(x.dtype)), int(not ascending)
    return several("TopK", [None, np.int64], wide, vector([count]), axis=axis, largest=largest)


def in_range(indices: Value, extent: Extent, mode: str) -> Value:
    """Indices as int64, clipped or wrapped into an axis if `mode` says so."""
    indices = indices.cast(np.int64)
    if mode == "clip":
        return op("Clip", indices, 0, scalar(extent - 1))
    return op("Mod", indices, scalar(extent)) if mode == "wrap" else indices
