"""Questions about the shapes and the memory of arrays of any kind."""

import math
from typing import Any

import numpy

from .._core import NDArray
from . import _fallback, _native
from ._arguments import Axes, axes_of

__all__ = ["broadcast_shapes", "may_share_memory", "ndim", "shape", "shares_memory", "size"]


def shape(a: Any) -> tuple[int, ...]:
    """The extent of each axis.

    >>> np.shape([[1, 2]])
    (1, 2)
    """
    return a.shape if isinstance(a, NDArray) else numpy.shape(_fallback.tree_map(_stand_in, a))


def _stand_in(a: NDArray) -> Any:
    return numpy.broadcast_to(False, a.shape)


def ndim(a: Any) -> int:
    """The number of axes.

    >>> np.ndim([[1, 2]])
    2
    """
    return len(shape(a))


def size(a: Any, axis: Axes = None) -> int:
    """The number of elements, or of those along some axes.

    >>> np.size([[1, 2]])
    2
    """
    if axis is None and hasattr(a, "size"):
        return a.size  # type: ignore[no-any-return]
    extents = shape(a)
    return math.prod(extents[at] for at in axes_of("size", axis, len(extents)))


def broadcast_shapes(*args: Any) -> tuple[int, ...]:
    """The shape to which arrays of these shapes broadcast.

    >>> np.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    return numpy.broadcast_shapes(*args)


def _overlap(theirs: Any, a: Any, b: Any, *args: Any, **options: Any) -> bool:
    ours = [it for it in (a, b) if isinstance(it, NDArray)]
    if not all(map(_fallback.is_shareable, ours)):
        return len(ours) == 2 and _native.shares_buffer(a, b)
    return bool(_fallback.call(theirs, (a, b, *args), options))


def may_share_memory(a: Any, b: Any, /, *args: Any, **options: Any) -> bool:
    """Whether the memory from the first element to the last overlaps that of the other array.

    >>> x = np.arange(4)
    >>> np.may_share_memory(x[::2], x[1::2])
    True
    """
    return _overlap(numpy.may_share_memory, a, b, *args, **options)


def shares_memory(a: Any, b: Any, /, *args: Any, **options: Any) -> bool:
    """Whether two arrays have an element in common. On a GPU, whether they view one block.

    >>> x = np.arange(4)
    >>> np.shares_memory(x[::2], x[1::2])
    False
    """
    return _overlap(numpy.shares_memory, a, b, *args, **options)
