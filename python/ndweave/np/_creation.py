"""New arrays. Their values are formulas, which fuse with whatever uses them."""

import operator
from collections.abc import Callable
from typing import Any

import numpy

from .._core import NDArray
from ..base import _ValueError
from . import _native
from ._arguments import Device, DTypeLike, Ints, Like, axis_of, check_choice, integers
from ._conversion import array, cast, converted, order_for, together
from ._dtypes import as_dtype, float_for, result_type
from ._native import ndarray
from ._ufuncs import log10, sign
from ._views import moveaxis

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "geomspace",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "zeros",
    "zeros_like",
]


def _in_order(name: str, order: str, shape: Ints, make: Callable[[Ints], ndarray]) -> ndarray:
    if order == "C":
        return make(shape)
    check_choice(name, "order", order, ("C", "F"))
    return make(integers(shape)[::-1]).T


def empty(
    shape: Ints,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array with unspecified values, which takes no memory until it is used.

    >>> np.empty((2, 3)).shape
    (2, 3)
    """
    return _in_order("empty", order, shape, lambda it: _native.empty(it, dtype, device or ctx))


def full(
    shape: Ints,
    fill_value: Like,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of one value, or of another array repeated.

    >>> np.full(3, 7)
    array([7, 7, 7])
    """
    if not isinstance(fill_value, int | float | numpy.generic):
        fill_value = array(fill_value, dtype, device=device or ctx)
        result = empty(shape, fill_value.dtype, order, device=fill_value.context)
        result[...] = fill_value
        return result
    if dtype is None:
        dtype = (
            numpy.uint64
            if type(fill_value) is int and fill_value >= 2**63
            else result_type(fill_value)
        )
    return _in_order(
        "full", order, shape, lambda it: _native.full(it, fill_value, dtype, device or ctx)
    )


def zeros(
    shape: Ints,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of zeros.

    >>> np.zeros(2)
    array([0., 0.])
    """
    return _in_order("zeros", order, shape, lambda it: _native.full(it, 0, dtype, device or ctx))


def ones(
    shape: Ints,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of ones.

    >>> np.ones(2, bool)
    array([ True,  True])
    """
    return _in_order("ones", order, shape, lambda it: _native.full(it, 1, dtype, device or ctx))


def _like(
    a: Like, dtype: DTypeLike, order: str, shape: Ints | None, device: Device
) -> dict[str, Any]:
    a = converted(a)
    order = order_for(a, order) if shape is None or order == "A" else order
    return {
        "shape": a.shape if shape is None else shape,
        "dtype": a.dtype if dtype is None else dtype,
        "order": "F" if order == "F" else "C",
        "device": device or a.context,
    }


def empty_like(
    a: Like,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`empty`, with the shape, dtype and device of `a` unless others are given.

    >>> np.empty_like([1, 2]).dtype
    dtype('int64')
    """
    return empty(**_like(a, dtype, order, shape, device or ctx))


def full_like(
    a: Like,
    fill_value: Like,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`full`, with the shape, dtype and device of `a` unless others are given.

    >>> np.full_like([1, 2], 7.5)
    array([7, 7])
    """
    return full(fill_value=fill_value, **_like(a, dtype, order, shape, device or ctx))


def zeros_like(
    a: Like,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`full_like` with 0.

    >>> np.zeros_like([1, 2])
    array([0, 0])
    """
    return zeros(**_like(a, dtype, order, shape, device or ctx))


def ones_like(
    a: Like,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Ints | None = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`full_like` with 1.

    >>> np.ones_like([1, 2])
    array([1, 1])
    """
    return ones(**_like(a, dtype, order, shape, device or ctx))


def arange(
    start: Like = 0,
    stop: Like = None,
    step: Like = 1,
    dtype: DTypeLike = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """The values from `start` up to `stop`, which is left out. One argument is the stop.

    >>> np.arange(3), np.arange(1, 2, 0.5)
    (array([0, 1, 2]), array([1. , 1.5]))
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    bounds = [it.item() if isinstance(it, NDArray | numpy.generic) else it for it in given]
    if bounds[2] is None:
        bounds[2] = 1
    if dtype is None:
        dtype = result_type(0, *bounds)
    return _native.arange(bounds[0], bounds[1], bounds[2], dtype, device or ctx)


def linspace(
    start: Like,
    stop: Like,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Device = None,
    ctx: Device = None,
) -> Any:
    """`num` evenly spaced values. With `retstep`, they come with their distance.

    >>> np.linspace(0, 1, 5)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    if operator.index(num) < 0:
        raise _ValueError(f"linspace: `num` is {num}; it must not be negative")
    intervals, endpoint = num - bool(endpoint), bool(endpoint)
    if isinstance(start, int | float) and isinstance(stop, int | float):
        is_whole = dtype is not None and as_dtype(dtype).kind in "iu"
        result = _native.linspace(
            start, stop, num, endpoint, "float64" if is_whole else dtype, device or ctx
        )
    else:
        exact = float_for(
            result_type(
                *(it if type(it) in (int, float) else converted(it) for it in (start, stop))
            )
        )
        start, stop = (
            array(it, exact, copy=None, device=device or ctx) for it in together([start, stop])
        )
        shares = _native.linspace(0, 1, num, endpoint, exact, start.context)
        shares = shares.reshape(num, *[1] * max(start.ndim, stop.ndim))
        result = _native.select(shares == 1, stop, start + shares * (stop - start))
        result = moveaxis(result, 0, axis_of("linspace", axis, result.ndim))
    if dtype is not None and as_dtype(dtype).kind in "iu":
        result = result // 1
    result = cast(result, dtype)
    return (
        (result, (stop - start) / intervals if intervals > 0 else numpy.nan) if retstep else result
    )


def logspace(
    start: Like,
    stop: Like,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`base` to the power of a `linspace`.

    >>> np.logspace(0, 3, 4, base=2)
    array([1., 2., 4., 8.])
    """
    return cast(
        base ** linspace(start, stop, num, endpoint, axis=axis, device=device or ctx), dtype
    )


def geomspace(
    start: Like,
    stop: Like,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """`num` values with a constant ratio. It waits to check that neither end is 0.

    >>> np.geomspace(1, 8, 4)
    array([1., 2., 4., 8.])
    """
    ends = together([start, stop])
    exact = result_type(None, *ends)
    start, stop = (array(it, exact, copy=None, device=device or ctx) for it in ends)
    if ((start == 0) | (stop == 0)).any():
        raise _ValueError(f"geomspace: the ends, {start} and {stop}, must not be 0")
    signs = sign(start)
    result = signs * logspace(log10(start * signs), log10(stop * signs), num, endpoint)
    result[:1] = start
    if endpoint and num > 1:
        result[-1] = stop
    return cast(moveaxis(result, 0, axis), dtype)


def _diagonals(rows: int, columns: int | None, device: Device) -> ndarray:
    """The number of the diagonal at each place of a matrix."""
    shape = _native.empty((rows, rows if columns is None else columns), "bool", device).shape
    return arange(shape[1], device=device) - arange(shape[0], device=device)[:, None]


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """A matrix with ones on diagonal `k`, which is above the main one if positive.

    >>> np.eye(1, 3, 1)
    array([[0., 1., 0.]])
    """
    return array(
        _native.astype(_diagonals(N, M, device or ctx) == k, dtype), copy=None, order=order
    )


def identity(
    n: int, dtype: DTypeLike = None, *, device: Device = None, ctx: Device = None
) -> ndarray:
    """The identity matrix.

    >>> np.identity(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return eye(n, dtype=dtype, device=device or ctx)


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """A matrix with ones on and below diagonal `k`.

    >>> np.tri(2, dtype=int).tolist()
    [[1, 0], [1, 1]]
    """
    return _native.astype(_diagonals(N, M, device or ctx) <= k, dtype)


def meshgrid(
    *xi: Like, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """For each vector, its value at every point of their grid. 'xy' swaps the first two axes.

    >>> [it.tolist() for it in np.meshgrid([1, 2], [3, 4], indexing="ij")]
    [[[1, 1], [2, 2]], [[3, 4], [3, 4]]]
    """
    check_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    vectors, axes = together(xi), list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[nth].size for nth in axes]
    grids = [
        vectors[nth].reshape([n if at == axis else 1 for at, n in enumerate(shape)])
        for nth, axis in enumerate(axes)
    ]
    if not sparse:
        grids = [_native.broadcast_to(grid, shape) for grid in grids]
    return tuple(map(_native.copy, grids) if copy else grids)


def indices(
    dimensions: Ints,
    dtype: DTypeLike = numpy.int64,
    sparse: bool = False,
    *,
    device: Device = None,
    ctx: Device = None,
) -> Any:
    """Along the first axis, each coordinate of every point of a grid, or with `sparse` its lines.

    >>> np.indices((1, 2)).tolist()
    [[[0, 0]], [[0, 1]]]
    """
    lines = [arange(n, dtype=dtype, device=device or ctx) for n in integers(dimensions)]
    if sparse:
        return meshgrid(*lines, copy=False, sparse=True, indexing="ij")
    if not lines:
        return empty(0, dtype, device=device or ctx)
    return _native.stack(meshgrid(*lines, copy=False, indexing="ij"), 0)
