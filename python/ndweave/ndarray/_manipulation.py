"""Functions that spell an operator's arguments as NumPy does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import NDArray
from ..base import _ValueError
from . import _internal, op

__all__ = ["concatenate", "moveaxis", "split_v2"]


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """The arrays joined along `axis`. Without `always_copy`, a lone array is returned itself.

    >>> nd.concatenate([nd.zeros(1), nd.ones(2)]).tolist()
    [0.0, 1.0, 1.0]
    """
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return op.concat(*arrays, dim=axis)


def moveaxis(
    tensor: NDArray, source: int | Sequence[int], destination: int | Sequence[int]
) -> NDArray:
    """A copy with the `source` axes at the `destination` positions, and the others in order.

    >>> nd.moveaxis(nd.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    rank = tensor.ndim
    sources, targets = (np.atleast_1d(axes).tolist() for axes in (source, destination))
    in_range = all(-rank <= axis < rank for axis in sources + targets)
    moved = {to % rank: at % rank for at, to in zip(sources, targets, strict=False) if in_range}
    if not len(sources) == len(targets) == len(set(moved.values())):
        raise _ValueError(
            f"moveaxis: cannot move {source} to {destination} in the shape {tensor.shape}: "
            "give equally many distinct axes that are in range"
        )
    staying = (axis for axis in range(rank) if axis not in moved.values())
    order = [moved[place] if place in moved else next(staying) for place in range(rank)]
    return op.transpose(tensor, order)


def split_v2(
    ary: NDArray,
    indices_or_sections: int | Sequence[int],
    axis: int = 0,
    squeeze_axis: bool = False,
) -> Any:
    """Copies of that many equal parts along `axis`, or of the parts between those indices.

    >>> [part.tolist() for part in nd.split_v2(nd.arange(3), (1,))]
    [[0.0], [1.0, 2.0]]
    """
    indices, sections = _split_points(indices_or_sections)
    return _internal._split_v2(ary, indices, axis, squeeze_axis, sections)


def _split_points(indices_or_sections: int | Sequence[int]) -> tuple[tuple[int, ...], int]:
    if isinstance(indices_or_sections, int | np.integer):
        return (), int(indices_or_sections)
    return (0, *indices_or_sections), 0
