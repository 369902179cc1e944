"""Arrays from other things, and from arrays of another dtype or device."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context, current_context
from . import _native
from ._arguments import (
    ArrayLike,
    Device,
    DTypeLike,
    Order,
    Viewed,
    only_if,
)
from ._dtypes import as_dtype, bfloat16, default_float
from ._fallback import arrays_in
from ._native import ndarray

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "astype",
    "copy",
    "from_dlpack",
]


def as_operand(a: ArrayLike) -> ndarray:
    """An operand: the array itself, or a copy of anything else."""
    if type(a) is ndarray:
        return a
    return _native.copy(a) if type(a) is _native.scalar else _native.as_np(a)


def device_of(operands: Iterable[ArrayLike]) -> Context | None:
    """The device of the first operand that is one of our arrays, if any is."""
    return next((it.context for it in operands if isinstance(it, NDArray)), None)


def as_operands(operands: Iterable[ArrayLike]) -> list[ndarray]:
    """Several operands. Those that are not arrays yet go to the device of the first that is."""
    given = list(operands)
    if all(type(it) is ndarray for it in given):
        return given
    with device_of(given) or current_context():
        arrays = list(map(as_operand, given))
        if _native.is_mxnet_dialect() and any(it.dtype == numpy.float64 for it in arrays):
            # Beside float64, Python's floats must not pass through the default float.
            for at, values in enumerate(given):
                if type(values) in (float, list, tuple) and arrays[at].dtype == numpy.float32:
                    arrays[at] = from_values(values, numpy.float64, None)
        return arrays


def cast(a: ndarray, dtype: DTypeLike) -> ndarray:
    """The array itself if it has that dtype or none is given, and otherwise a copy."""
    return a if dtype is None or a.dtype == as_dtype(dtype) else _native.astype(a, dtype)


def as_mask(name: str, a: ndarray, where: ArrayLike) -> ndarray:
    """The `where` of a call, in the shape of its operand."""
    mask = as_operands([a, where])[1]
    if mask.dtype.kind != "b" and hasattr(where, "dtype"):
        raise _TypeError(f"{name}: `where` must be of bool, not {mask.dtype}; compare it with 0")
    return _native.broadcast_to(cast(mask, bool), a.shape)


def order_for(a: ndarray, order: str | None) -> str:
    """With 'A' and 'K' as 'F' if the array is in column-major order alone, and otherwise 'C'."""
    if order in ("A", "K", None):
        return "F" if _native.is_contiguous(a.T) and not _native.is_contiguous(a) else "C"
    return str(order)


def memory_order(a: Any) -> list[int]:
    """The axes from that with the longest step in memory to that with the shortest."""
    return sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis]))


def in_memory_order(arranged: ndarray, order: list[int]) -> ndarray:
    """Undoes the transposition by `order`."""
    return _native.permute(arranged, sorted(range(len(order)), key=order.__getitem__))


def from_values(values: Any, dtype: DTypeLike, device: Device) -> ndarray:
    """A copy of numbers, nested lists or a NumPy array, which keeps its order in memory."""
    if isinstance(values, NDArray):
        return _moved(cast(as_operand(values), dtype), device)
    if isinstance(values, list | tuple) and arrays_in(values):
        # This does not wait, and is differentiated.
        parts = values if dtype is None else [from_values(it, dtype, None) for it in values]
        return _moved(_native.stack(as_operands(parts), 0), device)
    wanted = None if dtype is None else as_dtype(dtype)
    has_dtype = isinstance(values, numpy.generic | numpy.ndarray)
    on_host = numpy.asarray(values, None if has_dtype or wanted == bfloat16 else wanted)
    if wanted is None and not has_dtype and on_host.dtype == numpy.float64:
        wanted = default_float()
    if on_host.flags.c_contiguous or 0 in on_host.strides:
        return cast(_native.as_np(_core.from_numpy(on_host, device)), wanted)
    order = memory_order(on_host)
    return in_memory_order(from_values(on_host.transpose(order).copy(), wanted, device), order)


def _moved(a: ndarray, device: Device) -> ndarray:
    is_there = device is None or str(device).removesuffix("(0)") == str(a.context).removesuffix(
        "(0)"
    )
    return a if is_there else _native.to_device(a, device)


def _changed(
    a: ndarray, dtype: DTypeLike, device: Device, order: Any, copy: bool | None
) -> ndarray:
    result = _moved(cast(a, dtype), device)
    if order == "A" and (copy or result is not a):
        order = order_for(a, order)
    if order == "C" and not _native.is_contiguous(result):
        result = _native.copy(result)
    elif order == "F" and not _native.is_contiguous(result.T):
        result = _native.copy(result.T).T
    if copy is False and result is not a:
        raise _ValueError("asarray: another dtype, device or order needs a copy; use `copy=None`")
    return _native.astype(a, a.dtype) if copy and result is a else result


def _is_aligned(a: Any = None, *args: Any, **options: Any) -> bool:
    """Whether it is no NumPy array whose memory ndweave could not share."""
    return not isinstance(a, numpy.ndarray) or a.flags.aligned


@only_if(lambda *args, copy=True, **options: copy or _is_aligned(*args))
def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: Order | None = "K",
    subok: Literal[False] = False,
    ndmin: int = 0,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """A new array with the values of numbers, nested lists or any array. See `asarray` for `copy`.

    >>> np.array([[1, 2.5]])
    array([[1. , 2.5]])
    """
    device, copy = device or ctx, copy if copy is None else bool(copy)
    if isinstance(object, NDArray):
        result = _changed(as_operand(object), dtype, device, order, copy)
    elif copy or not isinstance(object, numpy.ndarray):
        if copy is False:
            kind = type(object).__name__
            raise _ValueError(f"asarray: a {kind} has no memory to share; use `copy=None`")
        if dtype is None and _native.is_mxnet_dialect() and not hasattr(object, "dtype"):
            dtype = default_float()
        result = _changed(from_values(object, dtype, device), None, None, order, None)
    else:
        shared = _native.as_np(_core.import_buffer(object, copy))
        # With no other reference from here, an owner that the program drops can be adopted.
        if not object.flags.owndata:
            shared._set_base(object)
        result = _changed(shared, dtype, device or current_context(), order, copy)
    return result[(None,) * (ndmin - result.ndim) + (...,)] if ndmin > result.ndim else result


@only_if(_is_aligned)
def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> ndarray:
    """The values as an array, with no copy if that is possible. `copy=False` raises if it is not.

    A NumPy array or another buffer is shared, so every call on the result finishes before it
    returns, unless the program keeps no reference to it. `array` makes a copy, on which calls fuse.

    >>> x = np.zeros(2)
    >>> np.asarray(x) is x
    True
    """
    if type(a) is ndarray and dtype is None and order is None and device is None and not copy:
        return a
    return array(a, dtype, copy=copy, order=order, device=device)


@only_if(lambda a, *args, **options: not isinstance(a, numpy.memmap) and _is_aligned(a))
def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: Order | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> ndarray:
    """`asarray`, except that a subclass of NumPy's array, such as a masked one, stays what it is.

    >>> np.asanyarray([1, 2])
    array([1, 2])
    """
    return asarray(a, dtype, order, device=device, copy=copy)


@only_if(_is_aligned)
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """The values in row-major order, with at least one axis. It copies only if it must.

    >>> np.ascontiguousarray(np.ones((2, 3)).T).strides
    (16, 8)
    """
    return array(a, dtype, copy=None, order="C", ndmin=1)


@only_if(_is_aligned)
def asfortranarray(a: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """`ascontiguousarray`, in column-major order.

    >>> np.asfortranarray(np.ones((2, 3))).strides
    (8, 16)
    """
    return array(a, dtype, copy=None, order="F", ndmin=1)


def copy(a: ArrayLike, order: Order = "K") -> ndarray:
    """A new array with the same values.

    >>> np.copy([1, 2])
    array([1, 2])
    """
    return array(a, order=order)


def astype(x: Viewed, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> ndarray:
    """A copy in another dtype. With `copy=False`, the array itself if nothing would change.

    >>> np.astype(np.array([1.9, -1.9]), np.int8)
    array([ 1, -1], dtype=int8)
    """
    return _changed(as_operand(x), as_dtype(dtype), device, None, copy or None)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> ndarray:
    """An array over the memory of another library's. `copy` is as for `asarray`.

    >>> np.from_dlpack(np.arange(3))
    array([0, 1, 2])
    """
    if isinstance(x, NDArray):
        return _changed(as_operand(x).detach(), None, device, None, copy)
    shared = _native.as_np(_core.import_dlpack(x, copy))
    return _changed(shared, None, device, None, False if copy is False else None)
