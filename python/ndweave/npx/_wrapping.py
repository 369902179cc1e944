"""The operators of `nd`, for the arrays of `np`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .. import _core
from ..np import _native


def as_np(results: Any) -> Any:
    """An array, a list of them or a dict of them, as those of `np`."""
    if isinstance(results, dict):
        return {name: array.as_np_ndarray() for name, array in results.items()}
    return [*map(as_np, results)] if isinstance(results, list | tuple) else results.as_np_ndarray()


def wrapped(name: str, operator: _core.Operator) -> Callable[..., Any]:
    """A function that calls the operator with NumPy's shapes on."""

    def function(*args: Any, **kwargs: Any) -> Any:
        before = _core.set_np_shape(True)
        try:
            return as_np(operator(*args, **kwargs))
        finally:
            _core.set_np_shape(before)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = operator.__doc__
    function.__wrapped__ = operator  # type: ignore[attr-defined]
    return function


def checking_indices(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function with 'raise' as its default `mode`, except in MXNet's dialect, which clips."""
    position = list(inspect.signature(function).parameters).index("mode")

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if _native.is_mxnet_dialect() or len(args) > position or "mode" in kwargs:
            return function(*args, **kwargs)
        result = function(*args, **kwargs, mode="raise")
        if result.context.device_type != "gpu":
            result.wait_to_read()  # So that the error comes from this call, as in NumPy.
        return result

    checked.__doc__ = (
        f"{function.__doc__}\n\nHere `mode` is 'raise' unless it is given, or `np` is MXNet's."
    )
    return checked
