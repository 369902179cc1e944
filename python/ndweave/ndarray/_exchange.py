"""Memory that is shared with other libraries: DLPack, NumPy's arrays and pickles."""

import contextlib
import operator
import weakref
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .. import _core
from .._core import NDArray
from ..base import _BufferError, _TypeError, _ValueError
from ._creation import array
from ._methods import _method

__all__ = ["from_dlpack", "from_numpy", "to_dlpack_for_read", "to_dlpack_for_write"]

_DLPACK_CPU = (1, 0)

# The arrays that are read-only just because `from_numpy` made them so, by their ids.
_frozen: weakref.WeakValueDictionary[int, npt.NDArray[Any]] = weakref.WeakValueDictionary()


def from_dlpack(dlpack: object, *, copy: bool | None = None) -> NDArray:
    """An array on the memory of a DLPack capsule, or of any object with `__dlpack__`.

    What cannot be shared is copied, unless `copy` is False. If it is True, anything is.

    >>> values = np.zeros(4)
    >>> nd.from_dlpack(values[::2])[:] = 7
    >>> values.tolist()
    [7.0, 0.0, 7.0, 0.0]
    """
    return _core.import_dlpack(dlpack, copy)


def from_numpy(ndarray: npt.NDArray[Any], zero_copy: bool = True) -> NDArray:
    """An array that takes over the memory of a contiguous NumPy array, or else a copy in its dtype.

    As in MXNet, the NumPy array becomes read-only. `from_dlpack` leaves it writable, and takes any
    strides.

    >>> values = np.zeros(2)
    >>> nd.from_numpy(values)[0] = 7
    >>> values.tolist(), values.flags.writeable
    ([7.0, 0.0], False)
    """
    if not isinstance(ndarray, np.ndarray):
        kind = type(ndarray).__name__
        raise _TypeError(f"from_numpy: expected a NumPy array, not {kind}; use nd.array")
    if not zero_copy:
        return array(ndarray, dtype=ndarray.dtype)
    if not (ndarray.flags.c_contiguous and ndarray.flags.aligned and ndarray.dtype.isnative):
        raise _ValueError(
            "from_numpy: only a C-contiguous, aligned array in this machine's byte order can be "
            "taken over; pass `zero_copy=False`, or use from_dlpack"
        )
    if id(ndarray) in _frozen:
        # NumPy refuses if the array is a view of one that has become read-only since.
        with contextlib.suppress(ValueError):
            ndarray.flags.writeable = True
    shared = _core.import_buffer(ndarray, False)
    if ndarray.flags.writeable:
        ndarray.flags.writeable = False
        _frozen[id(ndarray)] = ndarray
    return shared


def _checked(name: str, data: object) -> NDArray:
    if not isinstance(data, NDArray):
        raise _TypeError(f"{name}: expected an NDArray, not {type(data).__name__}")
    return data


@_method
def to_dlpack_for_read(data: NDArray) -> Any:
    """Waits for the array, and returns a DLPack capsule through which to read its memory.

    The capsule is of the kind from before DLPack 1.0, so that of a read-only array holds a copy.

    >>> nd.from_dlpack(nd.arange(2).to_dlpack_for_read()).tolist()
    [0.0, 1.0]
    """
    return _core.export_dlpack(_checked("to_dlpack_for_read", data), False, False, None)


@_method
def to_dlpack_for_write(data: NDArray) -> Any:
    """Waits for the array, and returns a DLPack capsule through which to read and write its memory.

    >>> x = nd.zeros(2)
    >>> nd.from_dlpack(nd.to_dlpack_for_write(x))[1] = 5
    >>> x.tolist()
    [0.0, 5.0]
    """
    return _core.export_dlpack(_checked("to_dlpack_for_write", data), False, False, False)


@_method
def __dlpack__(
    self: NDArray,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Waits for the array, and returns a DLPack capsule, as the Array API describes."""
    device = self.__dlpack_device__()
    wanted = device if dl_device is None else tuple(dl_device)
    if wanted not in (device, _DLPACK_CPU):
        raise _BufferError(
            f"__dlpack__: an array on {self.context} cannot be exported to device {wanted}; "
            f"ask for the CPU, which is {_DLPACK_CPU}"
        )
    if device == _DLPACK_CPU and stream not in (None, -1):
        raise _ValueError(f"__dlpack__: the CPU has no streams; pass None, not {stream!r}")
    is_versioned = max_version is not None and max_version[0] >= 1
    return _core.export_dlpack(self, is_versioned, wanted == _DLPACK_CPU, copy)


@_method
def __dlpack_device__(self: NDArray) -> tuple[int, int]:
    """DLPack's kind and number for the array's device."""
    return _core.dlpack_device(self)


@_method
def __array__(
    self: NDArray, dtype: npt.DTypeLike | None = None, copy: bool | None = None
) -> npt.NDArray[Any]:
    """Waits for the array, and returns a NumPy array on its memory if possible, or else a copy.

    If `copy` is True it is always a copy, and if False never.
    """
    _core.check_detached(self)
    try:
        shared = np.asarray(_core.shared_view(self))
    except _BufferError:
        if copy is False:
            raise
        return np.asarray(self.asnumpy(), dtype)
    if copy is False and dtype is not None and np.dtype(dtype) != shared.dtype:
        raise _BufferError(
            f"__array__: {shared.dtype} becomes {np.dtype(dtype)} only in a copy; "
            "leave out `copy=False`"
        )
    return np.array(shared, dtype) if copy else np.asarray(shared, dtype)


@_method
def __reduce__(self: NDArray) -> tuple[Any, ...]:
    return type(self), (None,), self.__getstate__()


@_method
def __reduce_ex__(self: NDArray, protocol: SupportsIndex) -> Any:
    if operator.index(protocol) < 5:
        return self.__reduce__()
    return type(self), (None,), _core.buffer_state(self)
