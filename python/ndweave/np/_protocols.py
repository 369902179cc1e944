"""NumPy's own functions on ndweave's arrays, through `__array_ufunc__` and `__array_function__`.

A call goes to the function of that name in `ndweave.np`, which stays lazy if it takes the
arguments. NumPy computes any other.
"""

import importlib
from collections.abc import Collection
from typing import Any

import numpy

from .._core import NDArray
from ..base import _TypeError
from . import _fallback, _native
from ._native import function, ndarray, ufunc

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def _ours(module: str | None, name: str, arrays: list[NDArray]) -> Any:
    """Our version of a NumPy function. `nd` has no scalars, so it gets the Array API's version."""
    namespace: Any = importlib.import_module(
        "ndweave.np" if _has_np(arrays) else "ndweave.array_api"
    )
    if module in ("numpy.fft", "numpy.linalg"):
        return vars(getattr(namespace, module.removeprefix("numpy."))).get(name)
    return vars(namespace).get(name) if module == "numpy" else None


def _has_np(arrays: list[NDArray]) -> bool:
    return not arrays or any(type(it) in (ndarray, _native.scalar) for it in arrays)


def _as_nd(value: Any) -> Any:
    return value.as_nd_ndarray() if isinstance(value, NDArray) else value


def _call(ours: Any, theirs: Any, args: Any, options: Any, arrays: list[NDArray]) -> Any:
    if ours is None or any(it.stype != "default" for it in arrays):
        return _fallback.call(theirs, args, options, wraps_results=_has_np(arrays))
    if all(type(it) is not NDArray for it in arrays):
        return ours(*args, **options)
    args, options = _fallback.tree_map(lambda it: it.as_np_ndarray(), (args, options))
    result = ours(*args, **options)
    return result if _has_np(arrays) else _fallback.tree_map(_as_nd, result)


def call_ufunc(self: NDArray, theirs: Any, method: str, args: Any, options: Any) -> Any:
    options, name = dict(options or {}), theirs.__name__
    if len(options.get("out", ())) == 1:
        [options["out"]] = options["out"]
    arrays = _fallback.arrays_in((args, options))
    is_plain_call = method == "__call__" and not options
    if (
        is_plain_call
        and not _has_np(arrays)
        and args[0] is not self
        and name in _fallback.OPERATORS
    ):
        # An operator with a NumPy array on the left arrives here. MXNet's dtypes still hold.
        short = _fallback.OPERATORS[name]
        reflected = getattr(self, f"__{_MIRRORED.get(short, 'r' + short)}__", None)
        if reflected and (result := reflected(args[0])) is not NotImplemented:
            return result
    ours = _ours("numpy", name, arrays) if getattr(numpy, name, None) is theirs else None
    if method == "__call__":
        return _call(ours, theirs, args, options, arrays)
    is_ours = type(ours) is ufunc or (type(ours) is function and method in vars(ours))
    return _call(
        getattr(ours, method) if is_ours else None, getattr(theirs, method), args, options, arrays
    )


def __array_ufunc__(self: NDArray, theirs: Any, method: str, *args: Any, **options: Any) -> Any:
    return call_ufunc(self, theirs, method, args, options)


def __array_function__(
    self: NDArray, theirs: Any, types: Collection[type], args: Any, options: Any
) -> Any:
    if not all(issubclass(kind, NDArray | numpy.ndarray) for kind in types):
        return NotImplemented
    if theirs is numpy.empty_like and isinstance(options.get("dtype"), list):
        # Dask tries this for record dtypes. If it raises, Dask keeps each field as our array.
        raise _TypeError("empty_like: ndweave has no record dtypes; use `numpy.empty`")
    arrays = _fallback.arrays_in((args, options))
    if not arrays and hasattr(theirs, "_implementation"):
        # Our arrays are inside a container such as a deque, where they cannot be converted. NumPy's
        # public function would dispatch back here, so its implementation is called directly.
        return _fallback.call(theirs._implementation, args, options)
    ours = _ours(theirs.__module__, theirs.__name__, arrays)
    is_ours = isinstance(ours, function) or getattr(ours, "__module__", "").startswith("ndweave")
    return _call(ours if is_ours else None, theirs, args, options, arrays)


def attach() -> None:
    """Replaces the methods that wait for `np` to be imported, so it is the last step of that."""
    for method in (__array_ufunc__, __array_function__):
        setattr(NDArray, method.__name__, method)
