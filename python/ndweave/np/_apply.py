"""Calling Python's functions on the parts of an array."""

from collections.abc import Callable
from typing import Any

import numpy

from ..base import _ValueError
from . import _fallback
from ._arguments import ArrayLike, DTypeLike, Ints, axis_of
from ._conversion import array, as_operand
from ._dtypes import default_float
from ._public import public
from ._ranges import indices
from ._views import moveaxis

__all__ = ["apply_along_axis", "fromfunction", "ndenumerate", "vectorize"]

_indices = public(indices, numpy.indices)


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Any:
    """A function of each vector along an axis. The axes of its result replace that one.

    >>> np.apply_along_axis(np.sum, 1, [[1, 2], [3, 4]])
    array([3, 7])
    """
    if not _fallback.needs_ndweave(arr, *args, **kwargs):
        return _fallback.call(numpy.apply_along_axis, (func1d, axis, arr, *args), kwargs)
    arr = as_operand(arr)
    axis = axis_of("apply_along_axis", axis, arr.ndim)
    lines = moveaxis(arr, axis, -1)
    others = lines.shape[:-1]
    if 0 in others:
        raise _ValueError(f"apply_along_axis: the shape {arr.shape} has no vectors to try")
    results = [func1d(lines[at], *args, **kwargs) for at in numpy.ndindex(others)]
    stacked = array(results, device=arr.context)
    new = stacked.shape[1:]
    return moveaxis(
        stacked.reshape(others + new), range(-len(new), 0), range(axis, axis + len(new))
    )


def fromfunction(
    function: Callable[..., Any], shape: Ints, *, dtype: DTypeLike = None, **kwargs: Any
) -> Any:
    """A function of the `indices` of a shape, which it is given as whole arrays.

    >>> np.fromfunction(lambda i, j: i + j, (1, 3))
    array([[0., 1., 2.]])
    """
    kwargs.pop("like", None)
    return function(*_indices(shape, default_float() if dtype is None else dtype), **kwargs)


def ndenumerate(arr: ArrayLike) -> Any:
    """The coordinates and the value of each element, in row-major order.

    >>> [(at, int(value)) for at, value in np.ndenumerate([7, 8])]
    [((0,), 7), ((1,), 8)]
    """
    if not _fallback.needs_ndweave(arr):
        return _fallback.call(numpy.ndenumerate, (arr,))
    values = as_operand(arr)
    return ((at, values[at]) for at in numpy.ndindex(values.shape))


class vectorize(numpy.vectorize):
    """A function of numbers, made to take arrays. NumPy runs it, with no gradient.

    >>> np.vectorize(max)([1, 5], 3)
    array([3, 5])
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _fallback.call(super().__call__, args, kwargs)
