"""The attributes of `ndarray` that can be set, and the objects behind `flat` and `flags`."""

import operator
from typing import Any

import numpy

from ..base import _ValueError
from . import _native, _views
from ._arguments import ArrayLike
from ._conversion import as_operands, cast
from ._indexing import coordinates, put
from ._native import ndarray
from ._public import public
from ._ranges import arange

_put = public(put, numpy.put)


class Flat:
    """The elements in row-major order, to iterate over, read or write."""

    def __init__(self, base: ndarray) -> None:
        self.base = base
        self.index = 0
        """The position of the next element."""

    @property
    def coords(self) -> tuple[int, ...]:
        """The coordinates of the next element."""
        return self._coordinates(self.index)

    def _coordinates(self, position: int) -> tuple[int, ...]:
        later = []
        for extent in self.base.shape[:0:-1]:
            position, coordinate = divmod(position, extent or 1)
            later.append(coordinate)
        return (position, *reversed(later))[: self.base.ndim]

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "Flat":
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self.base[self._coordinates(self.index - 1)]

    def _is_position(self, key: Any) -> bool:
        """For one element, flattening a strided array would copy it all."""
        is_integer = type(key) is int or isinstance(key, numpy.integer)
        return is_integer and -len(self) <= key < len(self)

    def _few_positions(self, key: Any) -> ndarray | None:
        """The positions that a slice or integers select, found without listing all the others."""
        if isinstance(key, slice):
            return arange(*key.indices(len(self)), dtype="int64", device=self.base.context)
        if isinstance(key, tuple) or not _native.is_operand(key):
            return None
        positions = as_operands([self.base, key])[1]
        if positions.dtype.kind not in "iu":
            return None
        _native.check_range(positions, 0, len(self))
        return cast(positions, "int64")

    def __getitem__(self, key: Any) -> Any:
        base = self.base
        if self._is_position(key):
            return base[self._coordinates(int(key) % len(self))]
        positions = None if _native.is_contiguous(base) else self._few_positions(key)
        if positions is None:
            return base.reshape(-1)[key].copy()
        return base[coordinates(base, positions)]

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if self._is_position(key):
            self.base[self._coordinates(int(key) % len(self))] = value
            return
        if (positions := self._few_positions(key)) is None:
            positions = arange(len(self), dtype="int64", device=self.base.context)[key]
        # NumPy's `put` would copy all of a strided array, there and back.
        (_put if _native.is_contiguous(self.base) else put)(self.base, positions, value)

    def copy(self) -> ndarray:
        """The elements as a new vector."""
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return numpy.asarray(self.base.ravel(), dtype)


def _comparison(name: str) -> Any:
    return lambda self, other: getattr(operator, name)(self.copy(), other)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Flat, f"__{_name}__", _comparison(_name))


_LISTED = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_SHORT = dict(zip([*"CFOWAXB", "CA", "FA"], [*_LISTED, "behaved", "carray", "farray"], strict=True))


class Flags:
    """How the elements lie, by attribute or by NumPy's key. Only `writeable` can be set."""

    __slots__ = ("_array",)
    aligned, writebackifcopy = True, False

    def __init__(self, array: ndarray) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: _native.is_contiguous(self._array))
    f_contiguous = fortran = property(
        lambda self: _native.is_contiguous(_views.transpose(self._array))
    )
    owndata = property(lambda self: self._array.base is None)
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)
    behaved = property(lambda self: self.writeable)
    carray = property(lambda self: self.writeable and self.c_contiguous)
    farray = property(lambda self: self.writeable and self.fnc)

    @property
    def writeable(self) -> bool:
        return self._array.writable

    @writeable.setter
    def writeable(self, is_writable: bool) -> None:
        base = self._array.base
        if is_writable and not getattr(getattr(base, "flags", None), "writeable", True):
            raise _ValueError("flags: a view of a read-only array stays read-only; use a copy")
        _native.set_read_only(self._array, not is_writable)
        if is_writable and not self.writeable:
            raise _ValueError(
                "flags: the elements repeat, or their memory is read-only; use a copy"
            )

    def _attribute(self, key: str) -> str:
        name = _SHORT.get(key, key.lower())
        if not (key.isupper() and hasattr(self, name)):
            raise KeyError(key)
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _LISTED)


def setflags(self: ndarray, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
    """Sets `flags.writeable`. The elements are always aligned, and never stand in for others."""
    if uic:
        raise _ValueError("setflags: `uic` cannot be switched on")
    if write is not None:
        Flags(self).writeable = write


_ATTRIBUTES = {
    "flags": property(Flags, doc=Flags.__doc__),
    "flat": property(Flat, lambda self, it: Flat(self).__setitem__(..., it), doc=Flat.__doc__),
    "setflags": setflags,
}
for _name, _attribute in _ATTRIBUTES.items():
    setattr(ndarray, _name, _attribute)
