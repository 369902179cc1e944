"""The arguments that many functions share.

The annotations of a public function say which calls ndweave takes. NumPy computes any other, as
`_signatures` describes.
"""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from ..base import _AxisError, _ValueError
from ..context import Context
from . import _native
from ._native import ndarray

ArrayLike: TypeAlias = Annotated[Any, "operand"]
"""An array, a number or nested lists, whose values are only read."""
Viewed: TypeAlias = Annotated[Any, "viewed"]
"""As `ArrayLike`, where the result may be a view, so that a NumPy array must not be copied."""
Target: TypeAlias = Annotated[ndarray, "target"]
"""An array that is written."""
Out: TypeAlias = Target | None
DTypeLike: TypeAlias = Annotated[Any, "dtype"] | None
Ints: TypeAlias = Annotated[int | Sequence[int], "integers"]
Axes: TypeAlias = Ints | None
Device: TypeAlias = Context | str | None
Order: TypeAlias = Literal["C", "F", "A", "K"]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Result: TypeAlias = Annotated[ndarray, "scalar"]
"""A result that the caller gets as a scalar if it has no axes."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def only_if(condition: Callable[..., object]) -> Callable[[_Function], _Function]:
    """Leaves to NumPy the calls for whose arguments `condition` is false."""

    def mark(function: _Function) -> _Function:
        vars(function)["condition"] = condition
        return function

    return mark


def takes_complex(function: _Function) -> _Function:
    """Marks a function that is right for complex numbers. Any other leaves them to NumPy."""
    vars(function)["takes_complex"] = True
    return function


def takes_complex_if(condition: Callable[..., object]) -> Callable[[_Function], _Function]:
    """As `takes_complex`, for the calls for whose arguments `condition` is true."""

    def mark(function: _Function) -> _Function:
        vars(function)["takes_complex"] = condition
        return function

    return mark


def is_first_complex(a: Any, *args: Any, **options: Any) -> bool:
    """For a function that converts values to its first operand's dtype, which NumPy may warn of."""
    return isinstance(a, ndarray) and a.dtype.kind == "c"


def integers(given: Any) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0:
        return tuple(map(operator.index, given))
    return (operator.index(given),)


def axis_of(name: str, axis: int, rank: int) -> int:
    """The axis, counted from the start."""
    if not -rank <= operator.index(axis) < rank:
        choices = f"; use {-rank} to {rank - 1}" if rank else ": the array has no axes"
        raise _AxisError(f"{name}: axis {axis} is out of range{choices}")
    return operator.index(axis) % rank


def axes_of(name: str, given: Axes, rank: int) -> tuple[int, ...]:
    """Distinct axes, counted from the start. None stands for all."""
    if given is None:
        return tuple(range(rank))
    axes = tuple(axis_of(name, axis, rank) for axis in integers(given))
    if len(set(axes)) < len(axes):
        raise _ValueError(f"{name}: {given} names an axis twice")
    return axes


def pair_of(name: str, what: str, given: Any) -> tuple[Any, Any]:
    """The two items of an argument that must have two."""
    items = tuple(itertools.islice(given, 3)) if isinstance(given, Iterable) else ()
    if len(items) != 2:
        raise _ValueError(f"{name}: `{what}` must be a pair, not {given!r}")
    return items[0], items[1]


def check_choice(name: str, what: str, given: Any, choices: Sequence[Any]) -> None:
    if given not in choices:
        listed = ", ".join(map(repr, choices))
        raise _ValueError(f"{name}: `{what}` must be one of {listed}, not {given!r}")


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index that applies `part` to an axis, which is not negative."""
    return (*[slice(None)] * axis, part, ...)


def write_out(result: ndarray, out: Out, casting: str = "same_kind") -> ndarray:
    """The result, stored in `out` if there is one. The two steps fuse."""
    if out is None:
        return result
    _native.store(_native.astype(result, out.dtype) if casting == "unsafe" else result, out)
    return out
