"""Lets a layer that is written once, with the operators of `nd` and `sym`, serve `np` too."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .. import _core, ndarray, np, npx, symbol
from .._core import NDArray
from .._scopes import Stack
from ..np._native import is_mxnet_dialect
from ..symbol import Symbol

_Function = TypeVar("_Function", bound=Callable[..., Any])

tensor_types = (Symbol, NDArray)
# The `F` of each layer that is running on values of `np`.
_np_calls: Stack[Any] = Stack()

# `hybrid_forward` reaches NumPy's dialect through its argument `F`.
vars(ndarray).setdefault("np", np)
vars(ndarray).setdefault("npx", npx)


def is_np(value: object) -> bool:
    """Whether this is an array or a symbol of NumPy's dialect, or a list that starts with one."""
    if type(value) is NDArray:
        return False
    if isinstance(value, list | tuple):
        return bool(value) and is_np(value[0])
    return isinstance(value, np.ndarray | Symbol) and type(value) is not Symbol


def in_dialect(value: Any, wants_np: bool) -> Any:
    """An array, a symbol or nested lists of them, in one dialect. `np` has no sparse arrays."""
    if type(value) in (list, tuple):
        return type(value)([in_dialect(item, wants_np) for item in value])
    if not isinstance(value, tensor_types) or is_np(value) == wants_np:
        return value
    if not wants_np:
        return value.as_nd_ndarray()
    return value.as_np_ndarray() if getattr(value, "stype", "default") == "default" else value


def namespace(value: object) -> Any:
    """The `F` that has the operators for an array or a symbol."""
    return symbol if isinstance(value, Symbol) else ndarray


def operating(F: Any, name: str, /, *inputs: Any, **options: Any) -> Any:
    """Calls an operator of `nd` or `sym`, and answers in the dialect of the first input."""
    result = getattr(F, name)(*in_dialect(inputs, False), **options)
    if options.get("num_outputs"):
        result = [result] if isinstance(result, NDArray) else list(result)
    return in_dialect(result, is_np(inputs))


def index_mode() -> dict[str, str]:
    """The keyword with which an operator refuses an index out of range, where NumPy would."""
    is_strict = _np_calls.entered and _np_calls.entered[-1] is ndarray
    return {"mode": "raise"} if is_strict and not is_mxnet_dialect() else {}


def any_dialect(method: _Function) -> _Function:
    """Makes a `hybrid_forward` that is written for `nd` answer in the dialect of its input."""

    @functools.wraps(method)
    def wrapper(self: Any, F: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if type(x) is NDArray or not is_np(x):
            return method(self, F, x, *args, **kwargs)
        keywords = {name: in_dialect(value, False) for name, value in kwargs.items()}
        before = _core.set_np_shape(True)
        _np_calls.entered.append(F)
        try:
            return in_dialect(method(self, F, *in_dialect((x, *args), False), **keywords), True)
        finally:
            _np_calls.entered.pop()
            _core.set_np_shape(before)

    wrapper.takes_any_dialect = True  # type: ignore[attr-defined]
    return cast(_Function, wrapper)
