"""The shape mode, and the array mode in which Gluon and data loaders make the arrays of `np`.

Arrays with no axes or no elements work in either mode. With NumPy's shapes on, indexing one
element gives the shape `()` rather than `(1,)`, and `save` writes the layout that MXNet reads in
that mode. The setting belongs to the thread.
"""

import functools
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any, Self, TypeVar, cast

from . import _core, _dialect
from ._scopes import Stack
from .base import _TypeError, _ValueError

__all__ = [
    *("get_gpu_count", "get_gpu_memory", "getenv", "is_np_array", "is_np_shape", "makedirs"),
    *("np_array", "np_shape", "reset_np", "set_np", "set_np_shape", "setenv", "use_np"),
    *("use_np_array", "use_np_shape"),
]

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


def _decorated(name: str, func: _Callable, scope: Callable[[], Any]) -> _Callable:
    if isinstance(func, type):
        for key, member in list(vars(func).items()):
            if isinstance(member, FunctionType):
                setattr(func, key, _decorated(name, member, scope))
            elif isinstance(member, staticmethod | classmethod):
                setattr(func, key, type(member)(_decorated(name, member.__func__, scope)))
            elif isinstance(member, property) and member.fget is not None:
                setattr(func, key, member.getter(_decorated(name, member.fget, scope)))
        return func
    if not callable(func):
        raise _TypeError(f"{name}: expected a function or a class, not {func!r}")

    @functools.wraps(func)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return func(*args, **kwargs)

    return cast(_Callable, wrapper)


def use_np_shape(func: _Callable) -> _Callable:
    """Decorates a function, or every method and property of a class, to run under `np_shape`.

    >>> mx.use_np_shape(mx.is_np_shape)()
    True
    """
    return _decorated("use_np_shape", func, np_shape)


_array_modes: Stack[bool] = Stack()


class _ArrayScope:
    def __init__(self, active: bool) -> None:
        self._active = bool(active)

    def __enter__(self) -> Self:
        _array_modes.entered.append(self._active)
        return self

    def __exit__(self, *exception: object) -> None:
        _array_modes.entered.pop()


def is_np_array() -> bool:
    """Whether the array mode is on: as the innermost `np_array` block says, or else `set_np`.

    >>> npx.is_np_array()
    False
    """
    entered = _array_modes.entered
    return entered[-1] if entered else _dialect.has_asked("set_np")


def np_array(active: bool = True) -> _ArrayScope:
    """A `with` block in which the array mode is on, or off. The dialect of `np` stays as it is.

    >>> with mx.util.np_array():
    ...     npx.is_np_array()
    True
    """
    return _ArrayScope(active)


def use_np_array(func: _Callable) -> _Callable:
    """Decorates a function, or every method and property of a class, to run under `np_array`."""
    return _decorated("use_np_array", func, np_array)


def use_np(func: _Callable) -> _Callable:
    """Both `use_np_shape` and `use_np_array`.

    >>> mx.util.use_np(lambda: (mx.is_np_shape(), npx.is_np_array()))()
    (True, True)
    """
    return _decorated("use_np", _decorated("use_np", func, np_array), np_shape)


def set_np(shape: bool = True, array: bool = True) -> None:
    """With `array`, makes `np` MXNet's dialect in this process. `shape` is for `set_np_shape`.

    >>> npx.set_np()
    >>> mx.np.ones(1).dtype, npx.is_np_array()
    (dtype('float32'), True)
    >>> npx.reset_np()
    """
    if array and not shape:
        raise _ValueError("set_np: NumPy's arrays need NumPy's shapes; leave `shape` on")
    set_np_shape(shape)
    _dialect.use_mxnet_dialect(array, "set_np")


def reset_np() -> None:
    """Undoes `set_np`. Under the name `mxnet`, `np` stays MXNet's dialect.

    >>> npx.reset_np()
    """
    set_np(False, False)


def get_gpu_count() -> int:
    """The number of GPUs."""
    return _core.num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of a GPU's memory."""
    return _core.gpu_memory_info(gpu_dev_id)


def getenv(name: str) -> str | None:
    """An environment variable's value, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Sets an environment variable, or with None removes it."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def makedirs(d: str | os.PathLike[str]) -> None:
    """Makes a folder and its parents, unless they exist."""
    os.makedirs(d, exist_ok=True)
