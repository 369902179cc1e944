"""The objects behind an array's `flat` and `flags`."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy

from . import _native
from ._arguments import Like
from ._creation import arange
from ._indexing import put
from ._native import ndarray


class Flat:
    """The elements in row-major order, to iterate over, read or write."""

    def __init__(self, base: ndarray) -> None:
        self.base = base
        self._rest: Iterator[int] = iter(range(base.size))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "Flat":
        return self

    def __next__(self) -> ndarray:
        return self[next(self._rest)]

    def __getitem__(self, key: Any) -> ndarray:
        if type(key) is int and 0 <= key < len(self):
            # Flattening a strided array for one element would copy it all.
            return self.base[tuple(map(int, numpy.unravel_index(key, self.base.shape)))].copy()
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Like) -> None:
        put(self.base, arange(len(self), device=self.base.context)[key], value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return numpy.asarray(self.base.flatten().asnumpy(), dtype)


@dataclasses.dataclass(frozen=True)
class Flags:
    """How the elements lie, by attribute or by NumPy's key."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    @classmethod
    def of(cls, a: ndarray) -> "Flags":
        return cls(_native.is_contiguous(a), _native.is_contiguous(a.T), a.writable)

    @property
    def contiguous(self) -> bool:
        return self.c_contiguous

    def __getitem__(self, key: str) -> bool:
        short = {"C": self.c_contiguous, "F": self.f_contiguous, "W": self.writeable}
        names = {name.upper(): it for name, it in dataclasses.asdict(self).items()}
        return bool((short | names | {"CONTIGUOUS": self.c_contiguous})[key])
