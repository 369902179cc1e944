"""The methods by which a lazy scalar differs from an array with no axes."""

import numbers
from typing import Any

import numpy

from ..base import _TypeError
from ._dtypes import bfloat16
from ._fallback import OPERATORS
from ._native import ndarray, scalar


def _rebind(self: scalar, other: Any) -> Any:
    """Python then tries the plain operator, and binds the name to its result."""
    return NotImplemented


def __hash__(self: scalar) -> int:
    return hash(self.item())


def __setitem__(self: scalar, key: Any, value: Any) -> None:
    raise _TypeError("a scalar cannot be written; `np.array` gives a copy that can")


def _repeats(self: scalar, other: Any) -> bool:
    return isinstance(other, list | tuple | str | bytes) and self.dtype.kind in "iu"


def __mul__(self: scalar, other: Any) -> Any:
    return other * int(self) if _repeats(self, other) else ndarray.__mul__(self, other)


def __rmul__(self: scalar, other: Any) -> Any:
    return other * int(self) if _repeats(self, other) else ndarray.__rmul__(self, other)


def astype(self: scalar, *args: Any, **options: Any) -> Any:
    """The scalar in another dtype."""
    return self[...].astype(*args, **options)[()]


def __copy__(self: scalar) -> scalar:
    return self


def __reduce_ex__(self: scalar, protocol: Any) -> Any:
    """It is pickled as NumPy's scalar, if there is one for its dtype."""
    values: Any = self[...] if self.dtype == bfloat16 else numpy.asarray(self.detach())[()]
    return values.__reduce_ex__(protocol)


for _method in (__hash__, __setitem__, __mul__, __rmul__, astype, __copy__, __reduce_ex__):
    setattr(scalar, _method.__name__, _method)
for _name in OPERATORS.values():
    if hasattr(ndarray, f"__i{_name}__"):
        setattr(scalar, f"__i{_name}__", _rebind)
scalar.__iter__ = None  # type: ignore[assignment]
numbers.Number.register(scalar)
