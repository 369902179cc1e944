"""Operators that rearrange an array: reshaping, joining, cutting, repeating and padding."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import (
    BEFORE_START,
    END,
    along,
    arange,
    concatenate,
    flip,
    integers,
    least,
    reshape,
    scalar,
    sliced,
    split,
    squeeze,
    transpose,
    unsqueeze,
    where,
)
from .._builder import Extent, Unsupported, Value, op
from .._nodes import SymbolNode
from .._translate import translates

# What the entries of a new shape mean in each dialect, beside -1, which ONNX has too.
_ND_CODES = {0: "copy", -2: "rest", -3: "merge", -4: "split"}
_NPX_CODES = {-2: "copy", -3: "drop", -4: "rest", -5: "merge", -6: "split"}


def _reshaped(x: Value, out: Value, extents: Sequence[Extent]) -> Value:
    """If inference left at most one extent open, the shape is a constant."""
    if out.shape is not None and out.shape.count(None) <= (0 not in out.shape):
        return reshape(x, [-1 if it is None else it for it in out.shape])
    return reshape(x, extents)


def _decoded(codes: Iterator[int], old: Iterator[Extent], words: dict[int, str]) -> list[Extent]:
    new: list[Extent] = []
    for code in codes:
        match words.get(code):
            case "copy":
                new.append(next(old))
            case "rest":
                new.extend(old)
            case "merge":
                new.append(next(old) * next(old))
            case "split":
                whole, a, b = next(old), next(codes), next(codes)
                new += [whole // b if a == -1 else a, whole // a if b == -1 else b]
            case "drop":
                next(old)
            case _:
                next(old, None)
                new.append(code)
    return new


@translates("Reshape _np_reshape _npx_reshape _npi_reshape")
def _reshape(
    x: Value,
    *,
    shape: Any,
    newshape: Any,
    target_shape: Any,
    keep_highest: bool,
    reverse: bool,
    order: str = "C",
    out: Value,
) -> Value:
    if order != "C":
        raise Unsupported("in column-major order")
    codes = integers(shape if newshape is None else newshape)
    if not codes and target_shape:
        codes = [it or -1 for it in integers(target_shape)]
        codes[0] = 0 if keep_highest else codes[0]
    step, words = -1 if reverse else 1, _ND_CODES if newshape is None else _NPX_CODES
    return _reshaped(
        x, out, _decoded(iter(codes[::step]), iter(x.extents()[::step]), words)[::step]
    )


@translates("reshape_like")
def _reshape_like(
    x: Value, like: Value, *, lhs_begin: Any, lhs_end: Any, rhs_begin: Any, rhs_end: Any, out: Value
) -> Value:
    extents = x.extents()
    extents[lhs_begin:lhs_end] = like.extents()[rhs_begin:rhs_end]
    return _reshaped(x, out, extents)


@translates("Flatten")
def _flatten(x: Value) -> Value:
    return op("Flatten", x)


@translates("expand_dims")
def _expand_dims(x: Value, *, axis: int) -> Value:
    return unsqueeze(x, axis)


@translates("squeeze _np_squeeze")
def _squeeze(x: Value, *, axis: Any) -> Value:
    if axis is not None and x.rank > 0:
        return squeeze(x, *integers(axis))
    # An open axis stays even when its length is 1, since ONNX's outputs have one number of axes.
    example = (x.trials[0] if x.trials else x.shape) or ()
    return squeeze(x, *(at for at, it in enumerate(example) if it == 1))


def _at_least(x: Value, rank: int) -> Value:
    added = {(1, 3): (0, 2), (2, 3): (2,)}.get((x.rank, rank), range(rank - x.rank))
    return unsqueeze(x, *added)


@translates("_np_atleast_1d _np_atleast_2d _np_atleast_3d")
def _atleast(*inputs: Value, node: SymbolNode) -> list[Value]:
    return [_at_least(it, int(node.operator[-2])) for it in inputs]


@translates("transpose _np_transpose _ndweave_transpose")
def _transpose(x: Value, *, axes: Any) -> Value:
    return transpose(x, [it % x.rank for it in integers(axes)] or reversed(range(x.rank)))


@translates("SwapAxis")
def _swap_axes(x: Value, *, dim1: int, dim2: int) -> Value:
    order = list(range(x.rank))
    order[dim1], order[dim2] = order[dim2], order[dim1]
    return transpose(x, order)


@translates("_np_moveaxis")
def _move_axes(x: Value, *, source: Any, destination: Any) -> Value:
    # An array with no elements shows where NumPy puts each axis.
    moved = np.moveaxis(np.empty(range(x.rank)), integers(source), integers(destination))
    return transpose(x, moved.shape)


@translates("reverse _npi_flip")
def _reverse(x: Value, *, axis: Any) -> Value:
    return flip(x, list(range(x.rank)) if axis is None else integers(axis))


@translates("_npi_rot90")
def _rot90(x: Value, *, k: int, axes: Any) -> Value:
    first, second = axes or (0, 1)
    flipped = replace(flip(x, [[], [second], [first, second], [first]][k % 4]), shape=x.shape)
    return _swap_axes(flipped, dim1=first, dim2=second) if k % 2 else flipped


@translates("_np_roll")
def _roll(x: Value, *, shift: Any, axis: Any) -> Value:
    rolled, axes = (reshape(x, [-1]), [0]) if axis is None else (x, integers(axis))
    for at, by in np.broadcast(axes, integers(shift)):
        extent = rolled.extent(int(at))
        positions = op("Mod", arange(extent) - int(by), scalar(extent))
        rolled = op("Gather", rolled, positions, axis=int(at))
    return reshape(rolled, x.extents()) if axis is None else rolled


@translates("broadcast_to _npi_broadcast_to")
def _broadcast_to(x: Value, *, shape: Any, node: SymbolNode) -> Value:
    # ONNX broadcasts both ways, so a 1 keeps an axis as it is.
    lowest = 0 if node.operator.startswith("_np") else 1
    return op("Expand", x, [it if it >= lowest else 1 for it in integers(shape)])


@translates("broadcast_axis")
def _broadcast_axis(x: Value, *, axis: Any, size: Any) -> Value:
    sizes = {at % x.rank: it for at, it in zip(integers(axis), integers(size), strict=True)}
    return op("Expand", x, [sizes.get(at, 1) for at in range(x.rank)])


@translates("broadcast_like")
def _broadcast_like(x: Value, like: Value, *, lhs_axes: Any, rhs_axes: Any) -> Value:
    if lhs_axes is None:
        return op("Expand", x, like.extents())
    pairs = zip(integers(lhs_axes), integers(rhs_axes), strict=True)
    sizes = {at % x.rank: like.extent(other) for at, other in pairs}
    return op("Expand", x, [sizes.get(at, 1) for at in range(x.rank)])


@translates("depth_to_space space_to_depth")
def _blocks(x: Value, *, block_size: int, node: SymbolNode) -> Value:
    return op(node.operator.title().replace("_", ""), x, blocksize=block_size)


@translates("Concat _rnn_param_concat _npi_concatenate _ndweave_concatenate")
def _concat(*inputs: Value, dim: int | None, axis: int | None, out: Value) -> Value:
    parts, at = [it.cast(out.dtype) for it in inputs], axis if dim is None else dim
    if at is None:
        return concatenate([reshape(it, [-1]) for it in parts], 0)
    return concatenate(parts, at)


@translates("stack _npi_stack")
def _stack(*inputs: Value, axis: int = 0, out: Value) -> Value:
    return concatenate([unsqueeze(it.cast(out.dtype), axis) for it in inputs], axis)


@translates("_npi_vstack _npi_hstack _npi_dstack _npi_column_stack")
def _stack_along(*inputs: Value, node: SymbolNode, out: Value) -> Value:
    kind, parts = node.operator.removeprefix("_npi_")[0], [it.cast(out.dtype) for it in inputs]
    if kind == "c":
        return concatenate([it if it.rank > 1 else reshape(it, [-1, 1]) for it in parts], 1)
    rank, axis = {"v": (2, 0), "h": (1, int(out.rank > 1)), "d": (3, 2)}[kind]
    return concatenate([_at_least(it, rank) for it in parts], axis)


@translates("SliceChannel _split_v2 _npi_split _npi_hsplit _npi_dsplit")
def _split(
    x: Value,
    *,
    num_outputs: int | None,
    sections: int | None,
    indices: Any,
    axis: int,
    squeeze_axis: bool,
    node: SymbolNode,
) -> list[Value]:
    axis = {"_npi_hsplit": int(x.rank > 1), "_npi_dsplit": 2}.get(node.operator, axis)
    extent, count = x.extent(axis), num_outputs or sections
    if count and (num_outputs or (isinstance(extent, int) and extent % count == 0)):
        parts = split(x, count, axis)
    elif count:
        # As in `array_split`, the first parts take what is left over.
        size = extent // count
        edges = [size * at + least(extent - size * count, at) for at in range(count + 1)]
        parts = [sliced(x, axis, *it) for it in itertools.pairwise(edges)]
    else:
        parts = [sliced(x, axis, *it) for it in itertools.pairwise([*integers(indices), END])]
    return [squeeze(it, axis) for it in parts] if squeeze_axis else parts


def ranges(begin: Any, end: Any, step: Any) -> list[list[int]]:
    """The inputs of ONNX's `Slice`, from bounds in which None is an end of the axis."""
    begin, end, step = (it if isinstance(it, tuple) else (it,) for it in (begin, end, step))
    steps = [it or 1 for it in step or (1,) * len(begin)][: len(begin)]
    steps += [1] * (len(begin) - len(steps))
    starts, stops = (
        [ends[by < 0] if it is None else it for it, by in zip(bounds, steps, strict=True)]
        for bounds, ends in ((begin, (0, -1)), (end, (END, BEFORE_START)))
    )
    return [starts, stops, list(range(len(begin))), steps]


@translates("slice")
def _slice(x: Value, *, begin: Any, end: Any, step: Any) -> Value:
    return op("Slice", x, *ranges(begin, end, step)) if begin != () else x


@translates("slice_axis")
def _slice_axis(x: Value, *, axis: int, begin: int | None, end: int | None) -> Value:
    return sliced(x, axis, begin or 0, END if end is None else end)


@translates("slice_like")
def _slice_like(x: Value, like: Value, *, axes: Any) -> Value:
    chosen = [it % x.rank for it in integers(axes)] or list(range(x.rank))
    return op("Slice", x, [0] * len(chosen), [like.extent(it) for it in chosen], chosen)


@translates("tile")
def _tile(x: Value, *, reps: Any) -> Value:
    counts = integers(reps)
    padded = unsqueeze(x, *range(len(counts) - x.rank))
    return op("Tile", padded, [1] * (x.rank - len(counts)) + counts)


@translates("repeat _np_repeat")
def _repeat(x: Value, *, repeats: Any, axis: int | None, out: Value) -> Value:
    if axis is None:
        x, axis = replace(reshape(x, [-1]), shape=(None,)), 0
    axis, counts = axis % x.rank, integers(repeats)
    if len(counts) > 1:
        return op("Gather", x, np.repeat(range(len(counts)), counts).tolist(), axis=axis)
    copies = op("Expand", unsqueeze(x, axis + 1), [counts[0], *[1] * (x.rank - axis - 1)])
    extents = x.extents()
    extents[axis] *= counts[0]
    return _reshaped(copies, out, extents)


@translates("Pad _npi_pad")
def _pad(x: Value, *, mode: str, pad_width: Any, constant_value: float, reflect_type: Any) -> Value:
    if mode not in ("constant", "edge", "reflect") or reflect_type == "odd":
        raise Unsupported("in a mode other than 'constant', 'edge' or an even 'reflect'")
    widths = np.broadcast_to(np.reshape(pad_width, (-1, 2)), (x.rank, 2)).T.ravel().tolist()
    return op("Pad", x, widths, (constant_value or 0) if mode == "constant" else None, mode=mode)


def _diagonal(x: Value, offset: int, first: int, second: int) -> Value:
    first, second = first % x.rank, second % x.rank
    others = [it for it in range(x.rank) if it not in (first, second)]
    width = x.extent(second)
    length = least(x.extent(first) + min(offset, 0), width - max(offset, 0))
    flat = reshape(transpose(x, [*others, first, second]), [*map(x.extent, others), -1])
    start = width * max(-offset, 0) + max(offset, 0)
    return op("Gather", flat, arange(length) * (width + 1) + start, axis=-1)


@translates("diag _np_diag _np_diagflat _np_diagonal")
def _diag(
    x: Value, *, k: Any, offset: Any, axis1: int = 0, axis2: int = 1, node: SymbolNode
) -> Value:
    offset = k or offset or 0
    if x.rank > 1 and node.operator != "_np_diagflat":
        return _diagonal(x, offset, axis1, axis2)
    line = op("Pad", reshape(x, [-1]), [max(offset, 0), max(-offset, 0)])
    positions = arange(line.extent(0))
    return where((positions - along(positions, 0, 2)).equals(offset), line, 0)


@translates("_np_trace")
def _trace(x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    return op("ReduceSum", _diagonal(x, offset, axis1, axis2), [-1], keepdims=0)


@translates("_npi_tril")
def _tril(x: Value, *, k: int = 0) -> Value:
    square = x if x.rank > 1 else op("Expand", x, x.extents() * 2)
    return op("Trilu", square, scalar(k), upper=0)
