"""Operators that read or write at positions, and those that follow the lengths of sequences."""

from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    at,
    flip,
    full,
    in_range,
    integers,
    move_axis,
    product,
    reshape,
    shape_of,
    sliced,
    squeeze,
    take_along,
    transpose,
    unsqueeze,
    where,
)
from .._builder import Value, op
from .._translate import translates
from .shapes import ranges


@translates("take _npi_take")
def _take(x: Value, indices: Value, *, axis: int | None, mode: str) -> Value:
    x, axis = (reshape(x, [-1]), 0) if axis is None else (x, axis)
    return op("Gather", x, in_range(indices, x.extent(axis), mode), axis=axis)


@translates("Embedding _contrib_SparseEmbedding")
def _embedding(indices: Value, weight: Value, *, mode: str = "clip") -> Value:
    return _take(weight, indices, axis=0, mode=mode)


@translates("pick batch_take")
def _pick(x: Value, index: Value, *, axis: int = -1, keepdims: bool, mode: str = "clip") -> Value:
    extents = x.extents()
    axis = -1 if axis is None else axis
    extents[axis] = 1
    picked = take_along(x, reshape(in_range(index, x.extent(axis), mode), extents), axis)
    return picked if keepdims else squeeze(picked, axis)


@translates("one_hot")
def _one_hot(indices: Value, *, depth: int, on_value: float, off_value: float, out: Value) -> Value:
    is_on = unsqueeze(indices.cast(np.int64), -1).equals(arange(depth))
    return where(is_on, on_value, off_value, out.dtype)


def _coordinates_last(indices: Value) -> Value:
    return move_axis(indices.cast(np.int64), 0, -1, indices.rank)


@translates("gather_nd")
def _gather_nd(x: Value, indices: Value) -> Value:
    return op("GatherND", x, _coordinates_last(indices))


@translates("scatter_nd")
def _scatter_nd(x: Value, indices: Value, *, shape: Any) -> Value:
    positions, shape = _coordinates_last(indices), integers(shape)
    updates = reshape(x, [*indices.extents()[1:], *shape[indices.fixed(0) :]])
    return op("ScatterND", full(shape, 0, x.dtype), positions, updates)


@translates("_contrib_index_copy")
def _index_copy(x: Value, indices: Value, rows: Value) -> Value:
    return op("ScatterND", x, reshape(indices.cast(np.int64), [-1, 1]), rows.cast(x.dtype))


def written(x: Value, positions: Value, values: Value) -> Value:
    """A copy with values, which broadcast, at these positions of the flattened array."""
    updates = reshape(op("Expand", values.cast(x.dtype), shape_of(positions)), [-1])
    flat = op("ScatterElements", reshape(x, [-1]), reshape(positions, [-1]), updates)
    return op("Reshape", flat, shape_of(x))


@translates("_slice_assign _slice_assign_scalar")
def _slice_assign(
    x: Value, values: Value | None = None, *, scalar: float, begin: Any, end: Any, step: Any
) -> Value:
    everywhere = reshape(arange(product(x.extents())), x.extents())
    positions = op("Slice", everywhere, *ranges(begin, end, step))
    return written(x, positions, values or full([], scalar, x.dtype))


@translates("_contrib_boolean_mask")
def _boolean_mask(x: Value, mask: Value, *, axis: int) -> Value:
    return op("Compress", x, mask.cast(bool), axis=axis)


@translates("_npx_nonzero _npi_nonzero")
def _nonzero(x: Value) -> Value:
    x = x.cast(bool)
    return transpose(op("NonZero", x if x.rank else unsqueeze(x, 0), dtype=np.int64), [1, 0])


@translates("_contrib_index_array")
def _index_array(x: Value, *, axes: Any) -> Value:
    lines = (along(arange(x.extent(it)), it, x.rank) for it in integers(axes) or range(x.rank))
    return op("Concat", *(unsqueeze(op("Expand", it, shape_of(x)), -1) for it in lines), axis=-1)


def _lengths(x: Value, lengths: Value, axis: int, lowest: int) -> Value:
    """Each sequence's length, clipped, on the batch axis. Time is on `axis`, which is 0 or 1."""
    clipped = in_range(lengths.cast(np.int64) - lowest, x.extent(axis) + 1 - lowest, "clip")
    return along(clipped + lowest, 1 - axis, x.rank)


@translates("SequenceMask")
def _sequence_mask(x: Value, lengths: Value | None = None, *, value: float, axis: int) -> Value:
    if lengths is None:
        return x
    limits = along(lengths.cast(np.int64), 1 - axis, x.rank)
    return where(along(arange(x.extent(axis)), axis, x.rank) < limits, x, value)


@translates("SequenceLast")
def _sequence_last(x: Value, lengths: Value | None = None, *, axis: int) -> Value:
    if lengths is None:
        return at(x, -1, axis)
    last = op("Expand", _lengths(x, lengths, axis, 1) - 1, shape_of(sliced(x, axis, 0, 1)))
    return squeeze(take_along(x, last, axis), axis)


@translates("SequenceReverse")
def sequence_reverse(x: Value, lengths: Value | None = None, *, axis: int) -> Value:
    if lengths is None:
        return flip(x, [axis])
    steps, limits = along(arange(x.extent(axis)), axis, x.rank), _lengths(x, lengths, axis, 0)
    sources = where(steps < limits, limits - 1 - steps, steps)
    return take_along(x, op("Expand", sources, shape_of(x)), axis)
