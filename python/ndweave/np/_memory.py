"""The attributes and methods of `ndarray` that hand out or replace its memory."""

import math
from typing import Any

import numpy

from ..base import _ValueError
from . import _creation, _fallback, _native
from ._arguments import integers
from ._native import ndarray


def _exposed(self: ndarray, name: str) -> Any:
    """An attribute of NumPy's view that has a bare address, which may outlive that view."""
    if not _fallback.is_shareable(self):
        raise AttributeError(f"{name}: an array of {self.dtype} on {self.context} has no address")
    # `numpy.asarray` would come back here for an array that refuses its buffer.
    values = self.__array__()
    self._expose()
    return getattr(values, name)


def resize(self: ndarray, *new_shape: Any, refcheck: bool = True) -> None:
    """Changes the shape and the size in place. New elements are 0, and `refcheck` is not needed.

    >>> x = np.arange(2)
    >>> x.resize(3)
    >>> x
    array([0, 1, 0])
    """
    if not new_shape or new_shape[0] is None:
        return
    shape = integers(new_shape[0] if len(new_shape) == 1 else new_shape)
    size, is_column_major = math.prod(shape), self.flags.fnc
    if not self.flags.forc or min(shape, default=0) < 0:
        raise _ValueError(f"resize: only a contiguous array takes a new shape, and not {shape}")
    if size != self.size and self.base is not None:
        raise _ValueError("resize: a view cannot change its size; use `np.resize`, which copies")
    kept = _native.reshape(
        _native.permute(self, range(self.ndim)[::-1]) if is_column_major else self, -1
    )
    if size > self.size:
        # Calls on other threads may still be using the old buffer, so the array keeps it alive.
        # Doubling the capacity keeps all the old buffers together smaller than the current one.
        room = _native.whole_buffer(self)
        if room.size < size:
            room = _creation.empty(max(size, 2 * room.size), self.dtype, device=self.context)
        room[: self.size] = kept
        room[self.size : size] = 0
        kept = room
    result = _native.reshape(kept[:size], shape[::-1] if is_column_major else shape)
    self._rebind_to(_native.permute(result, range(len(shape))[::-1]) if is_column_major else result)


def to_numpy(self: ndarray) -> Any:
    """A NumPy array on the same memory, as `numpy.asarray` gives."""
    return numpy.asarray(self)


_ATTRIBUTES = {
    "__array_interface__": property(lambda self: _exposed(self, "__array_interface__")),
    "ctypes": property(lambda self: _exposed(self, "ctypes"), doc="As NumPy's, for calls into C."),
    "data": property(memoryview, doc="A `memoryview` of the elements."),
    "resize": resize,
    # pandas accepts a boolean mask only from classes that it recognises by `_typ`. This value marks
    # its own thin wrapper of a NumPy array, which it unwraps by calling `to_numpy`.
    "_typ": "npy_extension",
    "to_numpy": to_numpy,
}
for _name, _attribute in _ATTRIBUTES.items():
    setattr(ndarray, _name, _attribute)
