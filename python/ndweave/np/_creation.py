"""New arrays of one value, and matrices of ones and zeros. They fuse with whatever uses them."""

import functools
from collections.abc import Callable
from typing import Literal

import numpy

from . import _native
from ._arguments import (
    ArrayLike,
    Device,
    DTypeLike,
    Ints,
    Order,
    integers,
    is_first_complex,
    takes_complex_if,
)
from ._conversion import (
    array,
    as_operand,
    in_memory_order,
    memory_order,
    order_for,
)
from ._dtypes import as_dtype, common_dtype, default_float
from ._native import ndarray

__all__ = [
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "ones",
    "ones_like",
    "tri",
    "zeros",
    "zeros_like",
]


def _in_order(order: str | None, shape: Ints, make: Callable[[Ints], ndarray]) -> ndarray:
    return make(integers(shape)[::-1]).T if order == "F" else make(shape)


def empty(
    shape: Ints,
    dtype: DTypeLike = None,
    order: Literal["C", "F"] | None = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array with unspecified values, which takes no memory until it is used.

    >>> np.empty((2, 3)).shape
    (2, 3)
    """
    return _in_order(order, shape, lambda it: _native.empty(it, dtype, device or ctx))


def full(
    shape: Ints,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: Literal["C", "F"] | None = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of one value, or of another array repeated.

    >>> np.full(3, 7)
    array([7, 7, 7])
    """
    whole = dtype is not None and as_dtype(dtype).kind in "iu"
    if type(fill_value) not in ((bool, int) if whole else (bool, int, float, complex)):
        fill_value = array(as_operand(fill_value), dtype, device=device or ctx)
        result = empty(shape, fill_value.dtype, order, device=fill_value.context)
        result[...] = fill_value
        return result
    if dtype is None and type(fill_value) is not bool and _native.is_mxnet_dialect():
        dtype = default_float()
    elif dtype is None:
        is_huge = type(fill_value) is int and fill_value >= 2**63
        dtype = numpy.uint64 if is_huge else common_dtype(fill_value)
    return _in_order(order, shape, lambda it: _native.full(it, fill_value, dtype, device or ctx))


def zeros(
    shape: Ints,
    dtype: DTypeLike = None,
    order: Literal["C", "F"] | None = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of zeros.

    >>> np.zeros(2)
    array([0., 0.])
    """
    return _in_order(order, shape, lambda it: _native.full(it, 0, dtype, device or ctx))


def ones(
    shape: Ints,
    dtype: DTypeLike = None,
    order: Literal["C", "F"] | None = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """An array of ones.

    >>> np.ones(2, bool)
    array([ True,  True])
    """
    return _in_order(order, shape, lambda it: _native.full(it, 1, dtype, device or ctx))


def _like(
    make: Callable[..., ndarray],
    a: ArrayLike,
    dtype: DTypeLike,
    order: str | None,
    shape: Ints | None,
    device: Device,
) -> ndarray:
    """`make` takes a shape, a dtype, an order and a device."""
    a = as_operand(a)
    extents = a.shape if shape is None else integers(shape)
    options = {"dtype": a.dtype if dtype is None else dtype, "device": device or a.context}
    if order not in ("K", None) or _native.is_contiguous(a) or len(extents) != a.ndim:
        is_column_major = order not in ("K", None) and order_for(a, order) == "F"
        return make(extents, order="F" if is_column_major else "C", **options)
    axes = memory_order(a)
    result = in_memory_order(empty([extents[axis] for axis in axes], **options), axes)
    if make is not empty:
        result[...] = make(extents, **options)
    return result


def empty_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = "K",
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
    return _like(empty, a, dtype, order, shape, device or ctx)


@takes_complex_if(is_first_complex)
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = "K",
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
    make = functools.partial(full, fill_value=fill_value)
    return _like(make, a, dtype, order, shape, device or ctx)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = "K",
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
    return _like(zeros, a, dtype, order, shape, device or ctx)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = "K",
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
    return _like(ones, a, dtype, order, shape, device or ctx)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: Literal["C", "F"] | None = "C",
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """A matrix with ones on diagonal `k`, which is above the main one if positive.

    >>> np.eye(1, 3, 1)
    array([[0., 1., 0.]])
    """
    result = _native.eye((N, N if M is None else M), k, dtype, device or ctx)
    return array(result, copy=None, order="F") if order == "F" else result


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
    return _native.tri((max(N, 0), max(N if M is None else M, 0)), k, dtype, device or ctx)
