"""Other shapes and orders of the same elements. A write through a view shows in the original."""

from typing import Any, Literal

import numpy

from ..base import _MemoryError, _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Axes,
    Ints,
    Order,
    Result,
    Viewed,
    along,
    axes_of,
    axis_of,
    integers,
    only_if,
    pair_of,
)
from ._conversion import as_operand, as_operands, memory_order, order_for
from ._functions import flip, swapaxes
from ._native import ndarray
from ._shapes import broadcast_shapes, ndim

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_to",
    "diagonal",
    "dsplit",
    "expand_dims",
    "fliplr",
    "flipud",
    "hsplit",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "ravel",
    "reshape",
    "rot90",
    "split",
    "squeeze",
    "transpose",
    "unstack",
    "vsplit",
]

_BYTES_OF_A_VIEW = 256


def _read_only(view: ndarray) -> ndarray:
    _native.set_read_only(view, True)
    return view


def reshape(
    a: Viewed,
    /,
    shape: Ints | None = None,
    order: Literal["C", "F", "A"] = "C",
    *,
    newshape: Ints | None = None,
    copy: bool | None = None,
) -> ndarray:
    """The elements in another shape, one extent of which may be -1: a view if strides allow.

    >>> np.reshape(np.arange(4), (2, -1)).tolist()
    [[0, 1], [2, 3]]
    """
    a, shape = as_operand(a), newshape if shape is None else shape
    if shape is None:
        raise _TypeError("reshape: give a shape")
    if order_for(a, order) == "F":
        return reshape(a.T, integers(shape)[::-1], copy=copy).T
    result = _native.reshape(_native.copy(a) if copy else a, shape)
    if copy is False and not _native.shares_buffer(a, result):
        raise _ValueError(f"reshape: no view of these strides has the shape {shape}; allow a copy")
    return result


@only_if(lambda a, order="C": order != "K" or 0 not in getattr(a, "strides", ()))
def ravel(a: Viewed, order: Order = "C") -> ndarray:
    """The elements as a contiguous vector, which is a view if they already lie that way.

    >>> np.ravel([[1, 2], [3, 4]], "F")
    array([1, 3, 2, 4])
    """
    if order == "K":
        a, order = transpose(a, memory_order(as_operand(a))), "C"
    result = reshape(a, -1, order)
    return result if _native.is_contiguous(result) else _native.copy(result)


def transpose(a: Viewed, axes: Axes = None) -> ndarray:
    """The view whose axis `i` is the array's `axes[i]`. The default reverses them.

    >>> np.transpose(np.ones((2, 3, 4)), (1, 0, 2)).shape
    (3, 2, 4)
    """
    return as_operand(a).T if axes is None else _native.permute(as_operand(a), axes)


permute_dims = transpose


def matrix_transpose(x: Viewed, /) -> ndarray:
    """A view with each matrix of a stack transposed.

    >>> np.matrix_transpose(np.ones((2, 3, 4))).shape
    (2, 4, 3)
    """
    x = as_operand(x)
    if x.ndim < 2:
        raise _ValueError(f"matrix_transpose: a matrix has 2 axes, unlike the shape {x.shape}")
    return _native.swap_axes(x, -1, -2)


def moveaxis(a: Viewed, source: Ints, destination: Ints) -> ndarray:
    """A view with some axes moved, and the others in their order.

    >>> np.moveaxis(np.ones((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    a = as_operand(a)
    moved, places = axes_of("moveaxis", source, a.ndim), axes_of("moveaxis", destination, a.ndim)
    if len(moved) != len(places):
        raise _ValueError(f"moveaxis: {source} and {destination} must name equally many axes")
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _native.permute(a, order)


def expand_dims(a: Viewed, axis: Ints = 0) -> ndarray:
    """A view with new axes of length 1, at those positions in the result.

    >>> np.expand_dims([1, 2], (0, -1)).shape
    (1, 2, 1)
    """
    a = as_operand(a)
    rank, extents = a.ndim + len(integers(axis)), iter(a.shape)
    new = axes_of("expand_dims", axis, rank)
    return _native.reshape(a, [1 if at in new else next(extents) for at in range(rank)])


def squeeze(a: Viewed, axis: Axes = None) -> ndarray:
    """A view without some axes of length 1, or without all.

    >>> np.squeeze(np.ones((1, 3, 1)), 0).shape
    (3, 1)
    """
    a = as_operand(a)
    axis = None if axis in (0, -1) and not a.ndim else axis
    return _native.squeeze(
        a, [at for at, n in enumerate(a.shape) if n == 1] if axis is None else axis
    )


def _at_least(arrays: tuple[ArrayLike, ...], indices: list[tuple[Any, ...]]) -> Any:
    """`indices` has the index for an array of each rank that is too low."""
    results = [it[indices[it.ndim]] if it.ndim < len(indices) else it for it in as_operands(arrays)]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each array, as a vector if it has no axes.

    >>> np.atleast_1d(5)
    array([5])
    """
    return _at_least(arys, [(None,)])


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each array, as a row if it has fewer than two axes.

    >>> np.atleast_2d([1, 2])
    array([[1, 2]])
    """
    return _at_least(arys, [(None, None), (None,)])


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each array, as an image of one channel if it has fewer than three axes.

    >>> np.atleast_3d([1, 2]).shape
    (1, 2, 1)
    """
    return _at_least(arys, [(None, None, None), (None, ..., None), (..., None)])


def broadcast_to(array: Viewed, shape: Ints, subok: bool = False) -> ndarray:
    """A view that repeats the elements to fill a shape. It is read-only.

    >>> np.broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    return _read_only(_native.broadcast_to(as_operand(array), shape))


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """A view of each array, in the shape to which they all broadcast.

    >>> np.broadcast_arrays([1, 2], 7)
    (array([1, 2]), array([7, 7]))
    """
    arrays = as_operands(args)
    common = broadcast_shapes(*(it.shape for it in arrays))
    return tuple(it if it.shape == common else _native.broadcast_to(it, common) for it in arrays)


def flipud(m: Viewed) -> ndarray:
    """A view with the first axis reversed.

    >>> np.flipud([[1], [2]]).tolist()
    [[2], [1]]
    """
    return flip(m, 0)


def fliplr(m: Viewed) -> ndarray:
    """A view with the second axis reversed.

    >>> np.fliplr([[1, 2]])
    array([[2, 1]])
    """
    return flip(m, 1)


def rot90(m: Viewed, k: int = 1, axes: Ints = (0, 1)) -> ndarray:
    """A view turned by `k` quarters, from the first of two axes towards the second.

    >>> np.rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    m = as_operand(m)
    first, second = axes_of("rot90", pair_of("rot90", "axes", axes), m.ndim)
    flipped = flip(m, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


def diagonal(a: Viewed, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view of a diagonal of the matrices that two axes form, as a new last axis.

    >>> np.diagonal([[1, 2], [3, 4]])
    array([1, 4])
    """
    return _read_only(_native.diagonal(as_operand(a), offset, axis1, axis2))


def unstack(x: Viewed, /, *, axis: int = 0) -> tuple[Result, ...]:
    """A view of each position along an axis.

    >>> np.unstack(np.arange(4).reshape(2, 2), axis=1)
    (array([0, 2]), array([1, 3]))
    """
    x = as_operand(x)
    axis = axis_of("unstack", axis, x.ndim)
    _check_memory_for("unstack", x.shape[axis])
    return tuple(x[along(axis, at)] for at in range(x.shape[axis]))


def _check_memory_for(name: str, views: int) -> None:
    """Made one at a time, too many views would fill the memory before anything failed."""
    try:
        numpy.empty((views, _BYTES_OF_A_VIEW), "uint8")
    except (MemoryError, ValueError):
        raise _MemoryError(f"{name}: there is no memory for {views} arrays") from None


def _count_of_parts(given: ArrayLike) -> int:
    if (count := int(given)) < 1:
        raise _ValueError(f"split: there must be at least one part, not {count}")
    return count


def array_split(ary: Viewed, indices_or_sections: ArrayLike, axis: int = 0) -> list[ndarray]:
    """Views of the parts between some positions, or of a number of parts, the first ones longer.

    >>> np.array_split(np.arange(3), 2)
    [array([0, 1]), array([2])]
    """
    ary = as_operand(ary)
    axis = axis_of("split", axis, ary.ndim)
    if numpy.ndim(indices_or_sections):
        cuts = integers(indices_or_sections)
    else:
        _check_memory_for("split", count := _count_of_parts(indices_or_sections))
        each, longer = divmod(ary.shape[axis], count)
        cuts = tuple(nth * each + min(nth, longer) for nth in range(1, count))
    return [ary[along(axis, slice(*ends))] for ends in zip((0, *cuts), (*cuts, None), strict=True)]


def split(ary: Viewed, indices_or_sections: ArrayLike, axis: int = 0) -> list[ndarray]:
    """As `array_split`, where a number of parts must divide the axis.

    >>> np.split(np.arange(4), [1])
    [array([0]), array([1, 2, 3])]
    """
    ary = as_operand(ary)
    length = ary.shape[axis_of("split", axis, ary.ndim)]
    if not numpy.ndim(indices_or_sections) and length % _count_of_parts(indices_or_sections):
        counts = f"{length} elements do not make {indices_or_sections} equal parts"
        raise _ValueError(f"split: {counts}; use array_split")
    return array_split(ary, indices_or_sections, axis)


def _of_rank(name: str, ary: Viewed, least: int) -> Viewed:
    if ndim(ary) < least:
        raise _ValueError(f"{name}: the array needs {least} or more axes, and has {ndim(ary)}")
    return ary


def vsplit(ary: Viewed, indices_or_sections: ArrayLike) -> list[ndarray]:
    """`split` along the first axis.

    >>> np.vsplit(np.eye(2), 2)
    [array([[1., 0.]]), array([[0., 1.]])]
    """
    return split(_of_rank("vsplit", ary, 2), indices_or_sections, 0)


def hsplit(ary: Viewed, indices_or_sections: ArrayLike) -> list[ndarray]:
    """`split` along the second axis, or the only one.

    >>> np.hsplit(np.ones((1, 2)), 2)
    [array([[1.]]), array([[1.]])]
    """
    return split(_of_rank("hsplit", ary, 1), indices_or_sections, int(ndim(ary) > 1))


def dsplit(ary: Viewed, indices_or_sections: ArrayLike) -> list[ndarray]:
    """`split` along the third axis.

    >>> np.dsplit(np.ones((1, 1, 2)), 2)
    [array([[[1.]]]), array([[[1.]]])]
    """
    return split(_of_rank("dsplit", ary, 3), indices_or_sections, 2)
