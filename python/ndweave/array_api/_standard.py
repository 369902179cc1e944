"""Making the standard's functions from those of `np`."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy

from .. import np
from ..np._arguments import ArrayLike, Out
from ..np._native import function, ndarray, ufunc
from ..np._public import public

_DUNDERS = ("__array_api_version__", "__array_namespace_info__")


def _giving_arrays(theirs: Any) -> Any:
    """NumPy's function, with an array in place of a scalar."""
    if theirs is None:
        return None

    def call(*args: Any, **options: Any) -> Any:
        result = theirs(*args, **options)
        return numpy.asarray(result) if isinstance(result, numpy.generic) else result

    call.__name__ = theirs.__name__
    return call


def _elementwise(original: ufunc) -> function:
    def unary(x: ArrayLike, /, *, out: Out = None) -> ndarray:
        return original(x, out=out)

    def binary(x1: ArrayLike, x2: ArrayLike, /, *, out: Out = None) -> ndarray:
        return original(x1, x2, out=out)

    ours: Any = unary if original.nin == 1 else binary
    ours.__name__, ours.__doc__ = original._numpy.__name__, original.__doc__
    ours.takes_complex = original._takes_complex
    result = public(ours, _giving_arrays(original._numpy), is_array_api=True)
    vars(result).update(
        {it: getattr(original, it) for it in ("reduce", "accumulate", "outer", "at")}
    )
    return result


def _standard(member: Any) -> Any:
    if type(member) is ufunc:
        return _elementwise(member)
    if type(member) is function:
        return public(member.__wrapped__, _giving_arrays(member._numpy), is_array_api=True)
    return member


def fill(module: str, original: ModuleType) -> None:
    """Gives a module the standard's form of each public name of one of `np`'s."""
    scope = vars(sys.modules[module])
    # Another thread may add a submodule to it meanwhile.
    for name, member in vars(original).copy().items():
        if name not in scope and (not name.startswith("_") or name in _DUNDERS):
            scope[name] = _standard(member)
            if scope[name] is not member:
                scope[name].__module__ = module

    def look_up(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(original, name)

    scope["__getattr__"] = look_up


# Beside an infinity, the standard wants the plain quotient, where NumPy gives NaN or rounds down.
_divide_down = ufunc("standard_floor_divide", numpy.floor_divide)
_divide_down.__name__ = "floor_divide"
_divide_down.__doc__ = "The quotient, rounded down. Beside an infinity, the plain quotient."
floor_divide = _elementwise(_divide_down)


def finfo(type: Any, /) -> SimpleNamespace:
    """The limits of a floating-point dtype, or of an array's, as Python's numbers.

    >>> mx.array_api.finfo("float16").max
    65504.0
    """
    info = np.finfo(getattr(type, "dtype", type) if isinstance(type, ndarray) else type)
    limits = ("eps", "max", "min", "smallest_normal", "smallest_subnormal", "tiny")
    return SimpleNamespace(
        bits=info.bits, dtype=info.dtype, **{it: float(getattr(info, it)) for it in limits}
    )
