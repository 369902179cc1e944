"""Arrays from other things, and from arrays of another dtype or device."""

from collections.abc import Iterable
from typing import Any

import numpy

from .. import _core
from .._core import NDArray
from ..base import _ValueError
from ..context import current_context
from . import _native
from ._arguments import Device, DTypeLike, Like, check_choice
from ._dtypes import as_dtype, bfloat16, default_float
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

_VALUES = (int, float, list, tuple, range, numpy.generic)


def converted(a: Like) -> ndarray:
    """An operand: the array itself, or a copy of anything else."""
    return a if type(a) is ndarray else _native.as_np(a)


def together(operands: Iterable[Like]) -> list[ndarray]:
    """Several operands. Those that are not arrays yet go to the device of the first that is."""
    given = list(operands)
    if all(type(it) is ndarray for it in given):
        return given
    with next((it.context for it in given if isinstance(it, NDArray)), current_context()):
        arrays = list(map(converted, given))
        if _native.is_float32() and any(it.dtype == numpy.float64 for it in arrays):
            # Beside float64, Python's floats must not pass through the default float.
            for at, values in enumerate(given):
                if type(values) in (float, list, tuple) and arrays[at].dtype == numpy.float32:
                    arrays[at] = array(values, numpy.float64)
        return arrays


def cast(a: ndarray, dtype: DTypeLike) -> ndarray:
    """The array itself if it has that dtype or none is given, and otherwise a copy."""
    return a if dtype is None or a.dtype == as_dtype(dtype) else _native.astype(a, dtype)


def order_for(a: ndarray, order: str | None) -> str:
    """With 'A' and 'K' as 'F' if the array is in column-major order alone, and otherwise 'C'."""
    if order in ("A", "K", None):
        return "F" if _native.is_contiguous(a.T) and not _native.is_contiguous(a) else "C"
    return str(order)


def _holds_arrays(values: Any) -> bool:
    if not isinstance(values, list | tuple):
        return isinstance(values, NDArray)
    kinds = set(map(type, values))
    return not kinds <= {int, float, bool} and any(map(_holds_arrays, values))


def _from_values(values: Any, dtype: DTypeLike, device: Device) -> ndarray:
    if _holds_arrays(values):
        # This does not wait, and is differentiated.
        parts = values if dtype is None else [array(it, dtype, copy=None) for it in values]
        return _moved(_native.stack(together(parts), 0), device)
    wanted = None if dtype is None else as_dtype(dtype)
    has_dtype = isinstance(values, numpy.generic) or not isinstance(values, _VALUES)
    on_host = numpy.asarray(values, None if has_dtype or wanted == bfloat16 else wanted)
    if wanted is None and not has_dtype and on_host.dtype == numpy.float64:
        wanted = default_float()
    if on_host.dtype.kind in "OUS" and wanted is not None:
        on_host = on_host.astype(wanted)
    return cast(_native.as_np(_core.from_numpy(on_host, device)), wanted)


def _moved(a: ndarray, device: Device) -> ndarray:
    is_there = device is None or str(device).removesuffix("(0)") == str(a.context).removesuffix(
        "(0)"
    )
    return a if is_there else _native.to_device(a, device)


def _changed(
    a: ndarray, dtype: DTypeLike, device: Device, order: Any, copy: bool | None
) -> ndarray:
    result = _moved(cast(a, dtype), device)
    if order == "C" and not _native.is_contiguous(result):
        result = _native.copy(result)
    elif order == "F" and not _native.is_contiguous(result.T):
        result = _native.copy(result.T).T
    if copy is False and result is not a:
        raise _ValueError("asarray: another dtype, device or order needs a copy; use `copy=None`")
    return _native.astype(a, a.dtype) if copy and result is a else result


def array(
    object: Like,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Device = None,
    ctx: Device = None,
) -> ndarray:
    """A new array with the values of numbers, nested lists or any array. See `asarray` for `copy`.

    >>> np.array([[1, 2.5]])
    array([[1. , 2.5]])
    """
    check_choice("array", "order", order, ("K", "A", "C", "F", None))
    device = device or ctx
    if isinstance(object, NDArray):
        result = _changed(converted(object), dtype, device, order, copy)
    elif copy or isinstance(object, _VALUES):
        if copy is False:
            kind = type(object).__name__
            raise _ValueError(f"asarray: a {kind} has no memory to share; use `copy=None`")
        result = _changed(_from_values(object, dtype, device), None, None, order, None)
    elif (values := numpy.asarray(object)).dtype.kind in "OUS" and copy is None:
        result = array(values, dtype, order=order, device=device)
    else:
        shared = _native.as_np(_core.import_buffer(values, copy))
        result = _changed(shared, dtype, device or current_context(), order, copy)
    return result[(None,) * (ndmin - result.ndim) + (...,)] if ndmin > result.ndim else result


def asarray(
    a: Like,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> ndarray:
    """The values as an array, with no copy if that is possible. `copy=False` raises if it is not.

    A NumPy array or another buffer is shared, so every call on the result finishes before it
    returns. `array` makes a copy, on which calls are lazy and fuse.

    >>> x = np.zeros(2)
    >>> np.asarray(x) is x
    True
    """
    if type(a) is ndarray and dtype is None and order is None and device is None and not copy:
        return a
    return array(a, dtype, copy=copy, order=order, device=device)


asanyarray = asarray


def ascontiguousarray(a: Like, dtype: DTypeLike = None) -> ndarray:
    """The values in row-major order, with at least one axis. It copies only if it must.

    >>> np.ascontiguousarray(np.ones((2, 3)).T).strides
    (16, 8)
    """
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Like, dtype: DTypeLike = None) -> ndarray:
    """`ascontiguousarray`, in column-major order.

    >>> np.asfortranarray(np.ones((2, 3))).strides
    (8, 16)
    """
    return array(a, dtype, copy=None, order="F", ndmin=1)


def copy(a: Like, order: str = "K") -> ndarray:
    """A new array with the same values.

    >>> np.copy([1, 2])
    array([1, 2])
    """
    return array(a, order=order)


def astype(x: Like, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> ndarray:
    """A copy in another dtype. With `copy=False`, the array itself if nothing would change.

    >>> np.astype(np.array([1.9, -1.9]), np.int8)
    array([ 1, -1], dtype=int8)
    """
    return _changed(converted(x), as_dtype(dtype), device, None, copy or None)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> ndarray:
    """An array over the memory of another library's. `copy` is as for `asarray`.

    >>> np.from_dlpack(np.arange(3))
    array([0, 1, 2])
    """
    if isinstance(x, NDArray):
        return _changed(converted(x).detach(), None, device, None, copy)
    shared = _native.as_np(_core.import_dlpack(x, copy))
    return _changed(shared, None, device, None, False if copy is False else None)
