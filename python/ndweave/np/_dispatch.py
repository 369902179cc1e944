"""NumPy's own functions on ndweave's arrays, through `__array_ufunc__` and `__array_function__`.

A call goes to the function of that name in `ndweave.np`, and stays lazy. What that lacks or
refuses, NumPy computes on the host.
"""

from collections.abc import Collection
from typing import Any

import numpy

from .._core import NDArray
from ..base import _TypeError
from . import _native
from ._host import are_recorded, arrays_in, mapped, on_host
from ._native import ndarray

# With a NumPy array on the left, these operators arrive as functions. MXNet's dtypes still hold.
_REFLECTED = {
    "add": "radd",
    "subtract": "rsub",
    "multiply": "rmul",
    "divide": "rtruediv",
    "floor_divide": "rfloordiv",
    "remainder": "rmod",
    "power": "rpow",
    "matmul": "rmatmul",
    "bitwise_and": "rand",
    "bitwise_or": "ror",
    "bitwise_xor": "rxor",
    "equal": "eq",
    "not_equal": "ne",
    "less": "gt",
    "less_equal": "ge",
    "greater": "lt",
    "greater_equal": "le",
}


def _ours(module: str | None, name: str) -> Any:
    from .. import np

    namespace = {"numpy": np, "numpy.linalg": np.linalg}.get(module or "")
    return getattr(namespace, name, None)


def _call(ours: Any, theirs: Any, args: Any, kwargs: Any) -> Any:
    arrays = arrays_in((args, kwargs))
    as_np = not arrays or any(type(it) is ndarray for it in arrays)
    if ours is not None:
        try:
            if all(type(it) is ndarray for it in arrays):
                return ours(*args, **kwargs)
            given = mapped(
                lambda it: _native.as_np(it) if isinstance(it, NDArray) else it, (args, kwargs)
            )
            result = ours(*given[0], **given[1])
            return result if as_np else mapped(_as_nd, result)
        except (TypeError, ValueError, NotImplementedError):
            if not arrays or are_recorded(arrays):
                raise
    return on_host(theirs, args, kwargs, as_np)


def _as_nd(value: Any) -> Any:
    return value.as_nd_ndarray() if isinstance(value, ndarray) else value


def __array_ufunc__(self: NDArray, function: Any, method: str, *args: Any, **kwargs: Any) -> Any:
    kinds = map(type, (*args, *kwargs.get("out", ())))
    if any(
        hasattr(it, "__array_ufunc__") and not issubclass(it, NDArray | numpy.ndarray)
        for it in kinds
    ):
        return NotImplemented
    name, is_call = function.__name__, method == "__call__"
    if (
        is_call
        and not kwargs
        and type(self) is not ndarray
        and args[0] is not self
        and name in _REFLECTED
    ):
        result = getattr(self, f"__{_REFLECTED[name]}__")(args[0])
        if result is not NotImplemented:
            return result
    ours = _ours("numpy", name) if getattr(numpy, name, None) is function else None
    if is_call:
        return _call(ours, function, args, _with_one_out(kwargs))
    return _call(
        getattr(ours, method, None), getattr(function, method), args, _with_one_out(kwargs)
    )


def _with_one_out(kwargs: dict[str, Any]) -> dict[str, Any]:
    return kwargs | {"out": kwargs["out"][0]} if len(kwargs.get("out", ())) == 1 else kwargs


def __array_function__(
    self: NDArray, function: Any, types: Collection[type], args: Any, kwargs: Any
) -> Any:
    if not all(issubclass(kind, NDArray | numpy.ndarray) for kind in types):
        return NotImplemented
    if function is numpy.empty_like and isinstance(kwargs.get("dtype"), list):
        # Dask asks this, and on a refusal keeps the fields as arrays of ours.
        raise _TypeError("empty_like: ndweave has no record dtypes; use `numpy.empty`")
    return _call(_ours(function.__module__, function.__name__), function, args, kwargs)


for _method in (__array_ufunc__, __array_function__):
    setattr(NDArray, _method.__name__, _method)
