"""The shape mode.

Arrays with no axes or no elements work in either mode. With NumPy's shapes on, indexing one
element gives the shape `()` rather than `(1,)`, and `save` writes the layout that MXNet reads in
that mode. The setting belongs to the thread.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, Self, TypeVar, cast

from . import _core
from .base import _TypeError

__all__ = ["is_np_shape", "np_shape", "set_np_shape", "use_np_shape"]

_Callable = TypeVar("_Callable", bound=Callable[..., Any])


def is_np_shape() -> bool:
    """Whether NumPy's shapes are on.

    >>> mx.is_np_shape()
    False
    """
    return _core.is_np_shape()


def set_np_shape(active: bool) -> bool:
    """Switches NumPy's shapes on or off, and returns the setting before.

    >>> mx.set_np_shape(True), mx.set_np_shape(False)
    (False, True)
    """
    return _core.set_np_shape(bool(active))


class _ShapeScope:
    def __init__(self, active: bool) -> None:
        self._active = active
        self._before: list[bool] = []

    def __enter__(self) -> Self:
        self._before.append(set_np_shape(self._active))
        return self

    def __exit__(self, *exception: object) -> None:
        set_np_shape(self._before.pop())


def np_shape(active: bool = True) -> _ShapeScope:
    """A `with` block in which NumPy's shapes are on, or off.

    >>> with mx.np_shape():
    ...     nd.ones(3)[0].shape
    ()
    """
    return _ShapeScope(active)


def use_np_shape(func: _Callable) -> _Callable:
    """Decorates a function, or every method and property of a class, to run under `np_shape`.

    >>> mx.use_np_shape(mx.is_np_shape)()
    True
    """
    if isinstance(func, type):
        for name, member in list(vars(func).items()):
            if isinstance(member, FunctionType):
                setattr(func, name, use_np_shape(member))
            elif isinstance(member, staticmethod | classmethod):
                setattr(func, name, type(member)(use_np_shape(member.__func__)))
            elif isinstance(member, property) and member.fget is not None:
                setattr(func, name, member.getter(use_np_shape(member.fget)))
        return func
    if not callable(func):
        raise _TypeError(f"use_np_shape: expected a function or a class, not {func!r}")

    @functools.wraps(func)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with np_shape():
            return func(*args, **kwargs)

    return cast(_Callable, wrapper)
