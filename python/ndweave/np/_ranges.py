"""Evenly spaced values, and grids of them. They fuse with whatever uses them."""

import math
import operator
from typing import Annotated, Any, Literal

import numpy

from .._core import NDArray
from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Device,
    DTypeLike,
    Ints,
    integers,
    only_if,
    takes_complex,
)
from ._conversion import (
    array,
    as_operand,
    as_operands,
    cast,
    device_of,
)
from ._creation import empty
from ._dtypes import as_dtype, common_dtype, default_float, float_for, iinfo, is_float
from ._fallback import needs_ndweave
from ._native import ndarray
from ._ufuncs import floor, log10, sign
from ._views import expand_dims, moveaxis

__all__ = ["arange", "geomspace", "indices", "linspace", "logspace", "meshgrid"]


def _has_plain_bounds(*args: Any, dtype: Any = None, **options: Any) -> bool:
    """Whether the bounds are finite numbers, which an integer dtype holds or a wide float takes."""
    bounds = [*args[:3], *(options[it] for it in ("start", "stop", "step") if it in options)]
    dtype = args[3] if len(args) > 3 else dtype
    if needs_ndweave(dtype=dtype, **options):
        return True
    if not (args or "stop" in options) or any(numpy.ndim(it) for it in bounds):
        return False
    numbers = [it.item() if hasattr(it, "item") else it for it in bounds if it is not None]
    if not numbers or not all(abs(it) < 2**63 for it in numbers) or not (numbers[2:] or [1])[0]:
        return False
    if dtype is None or as_dtype(dtype) in (numpy.float32, numpy.float64):
        return not any(getattr(it, "dtype", None) == numpy.uint64 for it in bounds)
    if as_dtype(dtype).kind not in "iu":
        return False
    limits = iinfo(as_dtype(dtype))
    return all(type(it) is int and limits.min <= it <= limits.max for it in numbers)


@only_if(_has_plain_bounds)
def arange(
    start: ArrayLike = 0,
    stop: ArrayLike = None,
    step: ArrayLike = 1,
    dtype: DTypeLike = None,
    *,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """The values from `start` up to `stop`, which is left out. One argument is the stop.

    >>> np.arange(3), np.arange(1, 2, 0.5)
    (array([0, 1, 2]), array([1. , 1.5]))
    """
    step = 1 if step is None else step
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (
        it.item() if isinstance(it, NDArray | numpy.integer) else it for it in given
    )
    if dtype is None:
        is_whole = not any(isinstance(it, float | numpy.floating) for it in (start, stop, step))
        dtype = numpy.int64 if is_whole and not _native.is_mxnet_dialect() else default_float()
    dtype = as_dtype(dtype)
    if dtype not in (numpy.float32, numpy.float64) or _native.is_mxnet_dialect():
        return _native.arange(start, stop, step, dtype, device or ctx)
    # NumPy's step is the distance between its first two values, after each has been rounded.
    first, second = dtype.type(start), dtype.type(start + step)
    count = max(
        math.ceil((stop - start) / step), int((stop > start) == (step > 0) and stop != start)
    )
    return _native.arange(0, count, 1, dtype, device or ctx) * float(second - first) + float(first)


@takes_complex
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Device = None,
    ctx: Device = None,
) -> Annotated[Any, "scalar"]:
    """`num` evenly spaced values. With `retstep`, they come with their distance.

    >>> np.linspace(0, 1, 5)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    if operator.index(num) < 0:
        raise _ValueError(f"linspace: `num` is {num}; it must not be negative")
    intervals, endpoint, device = num - bool(endpoint), bool(endpoint), device or ctx
    is_whole = dtype is not None and as_dtype(dtype).kind in "iu"
    if _are_plain_ends(start, stop, intervals):
        exact = as_dtype("float64" if is_whole else dtype)
        result, gap = _native.linspace(start, stop, num, endpoint, exact, device), stop - start
        step = default_float().type(gap / intervals) if intervals > 0 else numpy.nan
    else:
        result, step = _between(start, stop, num, intervals, device)
    result = cast(moveaxis(floor(result) if is_whole else result, 0, axis), dtype)
    return (result, step) if retstep else result


def _are_plain_ends(start: ArrayLike, stop: ArrayLike, intervals: int) -> bool:
    """Whether they are numbers with a finite step between them, which does not round to 0."""
    if not (isinstance(start, int | float) and isinstance(stop, int | float)):
        return False
    return 1e-300 * intervals < abs(float(stop) - float(start)) < math.inf


def _between(start: ArrayLike, stop: ArrayLike, num: int, intervals: int, device: Device) -> Any:
    """The values along a new first axis, and their step. Each rounds as NumPy's does."""
    ends = [it if type(it) in (int, float, complex) else as_operand(it) for it in (start, stop)]
    exact = float_for(common_dtype(*ends, 1.0))
    home = device or device_of(ends)
    start, stop = (array(it, exact, copy=None, device=home) for it in ends)
    gap = stop - start
    counts = cast(_native.arange(0, num, 1, "int64", start.context), exact)
    counts = counts.reshape(num, *[1] * gap.ndim)
    if intervals <= 0:
        return counts * gap + start, numpy.nan
    step = gap / intervals
    offsets = _native.select((step == 0).any(), counts / intervals * gap, counts * step)
    result = offsets + start
    if intervals < num:
        result[-1] = stop
    return result, step


def _hides_rounding(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    **options: Any,
) -> bool:
    """Whether `dtype` neither truncates the powers nor widens them.

    Either would magnify their last digit, which may differ from NumPy's.
    """
    are_numbers = {type(start), type(stop), type(base)} <= {int, float}
    if dtype is None or (are_numbers and is_float(as_dtype(dtype))):
        return True
    return needs_ndweave(start, stop, base, dtype=dtype, **options)


@only_if(_hides_rounding)
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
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
    if type(base) not in (int, float):
        # The base broadcasts with the ends, and not with the new axis.
        rank = max(as_operand(it).ndim for it in (start, stop, base))
        start, stop, base = (
            array(it, copy=None, ndmin=rank) if rank else it for it in (start, stop, base)
        )
        base = expand_dims(base, axis)
    exponents = linspace(start, stop, num, endpoint, axis=axis, device=device or ctx)
    base = base if type(base) in (int, float) else as_operands([exponents, base])[1]
    return cast(base**exponents, dtype)


@only_if(needs_ndweave)
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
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
    ends = as_operands([start, stop])
    exact = common_dtype(None, *ends)
    start, stop = (array(it, exact, copy=None, device=device or ctx) for it in ends)
    if ((start == 0) | (stop == 0)).any():
        raise _ValueError(f"geomspace: the ends, {start} and {stop}, must not be 0")
    signs = sign(start)
    result = signs * logspace(log10(start * signs), log10(stop * signs), num, endpoint)
    result[:1] = start
    if endpoint and num > 1:
        result[-1] = stop
    return cast(moveaxis(result, 0, axis), dtype)


@takes_complex
@only_if(lambda *xi, copy=True, **options: copy or needs_ndweave(*xi))
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[ndarray, ...]:
    """For each vector, its value at every point of their grid. 'xy' swaps the first two axes.

    >>> [it.tolist() for it in np.meshgrid([1, 2], [3, 4], indexing="ij")]
    [[[1, 1], [2, 2]], [[3, 4], [3, 4]]]
    """
    vectors, axes = as_operands(xi), list(range(len(xi)))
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
    if not hasattr(dimensions, "__len__"):
        raise _TypeError(f"indices: give a sequence of extents, such as ({dimensions},)")
    lines = [arange(n, dtype=dtype, device=device or ctx) for n in integers(dimensions)]
    if sparse:
        return meshgrid(*lines, copy=False, sparse=True, indexing="ij")
    if not lines:
        return empty(0, dtype, device=device or ctx)
    return _native.stack(meshgrid(*lines, copy=False, indexing="ij"), 0)
