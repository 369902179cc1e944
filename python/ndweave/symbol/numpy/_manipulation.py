"""Functions that reshape, join, split and edit symbols."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy

from ...base import _TypeError
from ..symbol import Symbol
from ._creation import arange, full
from ._symbol import Ints, _Symbol, call

__all__ = [
    "append",
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_to",
    "column_stack",
    "concatenate",
    "copy",
    "delete",
    "diag",
    "diagflat",
    "diagonal",
    "dsplit",
    "dstack",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "hsplit",
    "hstack",
    "insert",
    "may_share_memory",
    "moveaxis",
    "pad",
    "ravel",
    "repeat",
    "reshape",
    "resize",
    "roll",
    "rot90",
    "row_stack",
    "shares_memory",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "take",
    "tile",
    "transpose",
    "tril",
    "unravel_index",
    "vsplit",
    "vstack",
]


def copy(a: Symbol) -> _Symbol:
    """`np.copy`, for symbols."""
    return call("_np_copy", a)


def reshape(a: Symbol, newshape: Ints, order: str = "C") -> _Symbol:
    """`np.reshape`, for symbols."""
    return call("_np_reshape", a, newshape, order)


def ravel(x: Symbol, order: str = "C") -> _Symbol:
    """`np.ravel`, for symbols."""
    return reshape(x, -1, order)


def resize(a: Symbol, new_shape: Ints) -> _Symbol:
    """`np.resize`, for symbols."""
    count = int(numpy.prod(numpy.array(new_shape)))
    return reshape(take(a, arange(count, dtype="int64"), mode="wrap"), new_shape)


def squeeze(a: Symbol, axis: Ints | None = None) -> _Symbol:
    """`np.squeeze`, for symbols."""
    return call("_np_squeeze", a, axis)


def expand_dims(a: Symbol, axis: int) -> _Symbol:
    """`np.expand_dims`, for one axis."""
    return call("expand_dims", a, axis)


def atleast_1d(*arys: Symbol) -> _Symbol:
    """`np.atleast_1d`, for symbols."""
    return call("_np_atleast_1d", *arys)


def atleast_2d(*arys: Symbol) -> _Symbol:
    """`np.atleast_2d`, for symbols."""
    return call("_np_atleast_2d", *arys)


def atleast_3d(*arys: Symbol) -> _Symbol:
    """`np.atleast_3d`, for symbols."""
    return call("_np_atleast_3d", *arys)


def broadcast_to(array: Symbol | float, shape: Ints) -> _Symbol:
    """`np.broadcast_to`. An extent of -2 is kept."""
    return full(shape, array)


def transpose(a: Symbol, axes: Ints | None = None) -> _Symbol:
    """`np.transpose`, for symbols."""
    return call("_np_transpose", a, axes)


def swapaxes(a: Symbol, axis1: int, axis2: int) -> _Symbol:
    """`np.swapaxes`, for symbols."""
    return call("swapaxes", a, axis1, axis2)


def moveaxis(a: Symbol, source: Ints, destination: Ints) -> _Symbol:
    """`np.moveaxis`, for symbols."""
    return call("_np_moveaxis", a, source, destination)


def flip(m: Symbol, axis: Ints | None = None, out: None = None) -> _Symbol:
    """`np.flip`, for symbols."""
    return call("_npi_flip", m, axis)


def flipud(m: Symbol) -> _Symbol:
    """`np.flipud`, for symbols."""
    return flip(m, 0)


def fliplr(m: Symbol) -> _Symbol:
    """`np.fliplr`, for symbols."""
    return flip(m, 1)


def roll(a: Symbol, shift: Ints, axis: Ints | None = None) -> _Symbol:
    """`np.roll`, for symbols."""
    return call("_np_roll", a, shift, axis)


def rot90(m: Symbol, k: int = 1, axes: Ints = (0, 1)) -> _Symbol:
    """`np.rot90`, for symbols."""
    return call("_npi_rot90", m, k, axes)


def diag(v: Symbol, k: int = 0) -> _Symbol:
    """`np.diag`, for symbols."""
    return call("_np_diag", v, k)


def diagflat(v: Symbol, k: int = 0) -> _Symbol:
    """`np.diagflat`, for symbols."""
    return call("_np_diagflat", v, k)


def diagonal(a: Symbol, offset: int = 0, axis1: int = 0, axis2: int = 1) -> _Symbol:
    """`np.diagonal`, for symbols."""
    return call("_np_diagonal", a, offset, axis1, axis2)


def tril(m: Symbol, k: int = 0) -> _Symbol:
    """`np.tril`, for symbols."""
    return call("_npi_tril", m, k)


def tile(A: Symbol, reps: Ints) -> _Symbol:
    """`np.tile`, for symbols."""
    return call("tile", A, reps)


def repeat(a: Symbol, repeats: int, axis: int | None = None) -> _Symbol:
    """`np.repeat`, with one count for all."""
    return call("repeat", a, repeats, axis)


def pad(
    x: Symbol,
    pad_width: Any,
    mode: str = "constant",
    constant_values: float = 0,
    reflect_type: str = "even",
) -> _Symbol:
    """`np.pad`, with a constant, the edge, a mirror image, the maximum or the minimum."""
    widths = numpy.atleast_2d(pad_width)
    pairs = tuple(map(tuple, numpy.broadcast_to(widths, (len(widths), 2)).tolist()))
    return call("_npi_pad", x, pairs, mode, constant_values, reflect_type)


def take(
    a: Symbol, indices: Symbol, axis: int | None = None, mode: str = "raise", out: None = None
) -> _Symbol:
    """`np.take`, for symbols."""
    return call("take", ravel(a) if axis is None else a, indices, axis or 0, mode)


def unravel_index(indices: Symbol, shape: Ints) -> _Symbol:
    """`np.unravel_index`, as one array with a row for each axis."""
    return call("unravel_index", indices, shape)


def concatenate(seq: Iterable[Symbol], axis: int | None = 0, out: None = None) -> _Symbol:
    """`np.concatenate`, for symbols."""
    return call("_npi_concatenate", *seq, axis=axis)


def append(arr: Symbol, values: Symbol, axis: int | None = None) -> _Symbol:
    """`np.append`, for symbols."""
    return concatenate([arr, values], axis)


def stack(arrays: Iterable[Symbol], axis: int = 0, out: None = None) -> _Symbol:
    """`np.stack`, for symbols."""
    return call("_npi_stack", *arrays, axis=axis)


def vstack(arrays: Iterable[Symbol], out: None = None) -> _Symbol:
    """`np.vstack`, for symbols."""
    return call("_npi_vstack", *arrays)


row_stack = vstack


def hstack(arrays: Iterable[Symbol]) -> _Symbol:
    """`np.hstack`, for symbols."""
    return call("_npi_hstack", *arrays)


def dstack(arrays: Iterable[Symbol]) -> _Symbol:
    """`np.dstack`, for symbols."""
    return call("_npi_dstack", *arrays)


def column_stack(tup: Iterable[Symbol]) -> _Symbol:
    """`np.column_stack`, for symbols."""
    return call("_npi_column_stack", *tup)


def _split(operator: str, ary: Symbol, at: Any, axis: int) -> list[_Symbol]:
    indices, sections = ((), at) if isinstance(at, numbers.Integral) else ((0, *at), 0)
    parts = call(operator, ary, indices, axis, False, sections)
    return [part.as_np_ndarray() for part in parts.as_nd_ndarray()]


def split(ary: Symbol, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[_Symbol]:
    """`np.array_split`. A symbol's length is open, so `split` cannot insist on equal parts."""
    return _split("_split_v2", ary, indices_or_sections, axis)


array_split = split


def vsplit(ary: Symbol, indices_or_sections: int | Sequence[int]) -> list[_Symbol]:
    """`np.vsplit`, for symbols."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Symbol, indices_or_sections: int | Sequence[int]) -> list[_Symbol]:
    """`np.hsplit`, for symbols."""
    return _split("_npi_hsplit", ary, indices_or_sections, 1)


def dsplit(ary: Symbol, indices_or_sections: int | Sequence[int]) -> list[_Symbol]:
    """`np.dsplit`, for symbols."""
    return split(ary, indices_or_sections, 2)


def _positions(function: str, obj: object) -> tuple[str, list[Symbol], dict[str, Any]]:
    """MXNet's name for this kind of `obj`, and the inputs and attributes that give it."""
    if isinstance(obj, Symbol):
        return "tensor", [obj], {}
    if isinstance(obj, slice):
        step = 1 if obj.step is None else obj.step
        return "slice", [], {"start": obj.start, "stop": obj.stop, "step": step}
    if isinstance(obj, numbers.Integral):
        return "scalar", [], {"int_ind": obj}
    raise _TypeError(f"{function}: `obj` must be an integer, a slice or a Symbol, not {obj!r}")


def delete(arr: Symbol, obj: int | slice | Symbol, axis: int | None = None) -> _Symbol:
    """`np.delete`, for symbols."""
    _, inputs, attributes = _positions("delete", obj)
    return call("_npi_delete", arr, *inputs, axis=axis, **attributes)


def insert(
    arr: Symbol, obj: int | slice | Symbol, values: Symbol | float, axis: int | None = None
) -> _Symbol:
    """`np.insert`, for symbols."""
    kind, inputs, attributes = _positions("insert", obj)
    if isinstance(values, Symbol):
        return call(f"_npi_insert_{kind}", arr, values, *inputs, axis=axis, **attributes)
    return call(f"_npi_insert_{kind}", arr, *inputs, val=values, axis=axis, **attributes)


def shares_memory(a: Symbol, b: Symbol, max_work: None = None) -> _Symbol:
    """Whether the two are views of the same memory when the graph runs."""
    return call("_npi_share_memory", a, b)


may_share_memory = shares_memory
