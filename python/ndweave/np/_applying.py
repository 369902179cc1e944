"""Calling Python's functions on the parts of an array."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from ..base import _ValueError
from ._arguments import DTypeLike, Ints, Like, axis_of
from ._conversion import array, converted
from ._creation import indices
from ._dtypes import as_dtype
from ._host import on_host
from ._native import ndarray
from ._views import moveaxis

__all__ = ["apply_along_axis", "fromfunction", "ndenumerate", "vectorize"]


def apply_along_axis(
    func1d: Callable[..., Like], axis: int, arr: Like, *args: Any, **kwargs: Any
) -> ndarray:
    """A function of each vector along an axis. The axes of its result replace that one.

    >>> np.apply_along_axis(np.sum, 1, [[1, 2], [3, 4]])
    array([3, 7])
    """
    arr = converted(arr)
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
    return function(*indices(shape, as_dtype(dtype)), **kwargs)


def ndenumerate(arr: Like) -> Iterator[tuple[tuple[int, ...], ndarray]]:
    """The coordinates and the value of each element, in row-major order.

    >>> list(np.ndenumerate([[5, 6]]))
    [((0, 0), array(5)), ((0, 1), array(6))]
    """
    arr = converted(arr)
    return ((at, arr[at]) for at in numpy.ndindex(arr.shape))


def vectorize(pyfunc: Any = None, *args: Any, **options: Any) -> Any:
    """A function of numbers, made to take arrays. `numpy.vectorize` runs it, with no gradient.

    >>> np.vectorize(max)([1, 5], 3)
    array([3, 5])
    """
    if pyfunc is None:
        return lambda function: vectorize(function, *args, **options)
    theirs = numpy.vectorize(pyfunc, *args, **options)
    return functools.wraps(pyfunc)(lambda *args, **kwargs: on_host(theirs, args, kwargs))
