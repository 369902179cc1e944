"""Running a function of NumPy's on the host, with ndweave's arrays as its arguments."""

from collections.abc import Callable
from typing import Any

import numpy

from .. import _core
from .._core import NDArray
from ..base import _TypeError
from . import _native


def mapped(convert: Callable[[Any], Any], value: Any) -> Any:
    """With `convert` applied to everything inside lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: mapped(convert, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return convert(value)
    items = [mapped(convert, item) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def arrays_in(value: Any) -> list[NDArray]:
    leaves: list[Any] = []
    mapped(leaves.append, value)
    return [it for it in leaves if isinstance(it, NDArray)]


def are_recorded(arrays: list[NDArray]) -> bool:
    return any(map(_native.is_watched, arrays))


def on_host(function: Any, args: Any, kwargs: Any, as_np: bool = True) -> Any:
    """The result, with its real arrays as those of `np` on the first operand's device."""
    arrays = arrays_in((args, kwargs))
    if are_recorded(arrays):
        raise _TypeError(
            f"{getattr(function, '__name__', 'vectorize')}: only NumPy takes this call, and no "
            "gradient passes through NumPy; use differentiable functions, or `detach` the arrays"
        )
    seen = {id(it): numpy.asarray(it) for it in arrays}
    originals = {id(seen[id(it)]): it for it in arrays}
    foreign = {id(it) for it in (*args, *kwargs.values())}

    def back(result: Any) -> Any:
        if id(result) in originals:
            return originals[id(result)]
        is_real = type(result) is numpy.ndarray or isinstance(result, numpy.generic)
        if not (as_np and is_real and result.dtype.kind in "biuf") or id(result) in foreign:
            return result
        return _native.as_np(_core.from_numpy(result, arrays[0].context if arrays else None))

    args, kwargs = mapped(lambda it: seen.get(id(it), it), (args, kwargs))
    return mapped(back, function(*args, **kwargs))
