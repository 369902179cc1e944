"""The ufuncs, for symbols. An operand may be a number. The types are in `_ufuncs.pyi`."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy

from ..._table import NPI
from ._symbol import Function, _Symbol

_UNARY = """abs absolute arccos arccosh arcsin arcsinh arctan arctanh bitwise_not cbrt ceil cos cosh
    degrees exp expm1 fix floor isfinite isinf isnan isneginf isposinf log log10 log1p log2
    logical_not negative radians reciprocal rint sign sin sinh sqrt square tan tanh trunc"""
_BINARY = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign equal greater greater_equal
    hypot lcm ldexp less less_equal maximum minimum mod multiply not_equal power subtract
    true_divide"""
_SYNONYMS = {
    **{"fabs": "abs", "invert": "bitwise_not", "rad2deg": "degrees", "deg2rad": "radians"},
    **{"divide": "true_divide", "remainder": "mod"},
}
# What each comparison becomes when its operands change places.
_MIRRORS = {"greater": "less", "greater_equal": "less_equal"}
_MIRRORS |= {mirror: name for name, mirror in _MIRRORS.items()}


def _node(name: str, *inputs: Any, **attributes: Any) -> _Symbol:
    return Function(name, NPI[name])(*inputs, **attributes)


def _unary(name: str) -> Callable[..., Any]:
    def function(x: Any, out: None = None) -> Any:
        return getattr(numpy, name)(x) if numpy.isscalar(x) else _node(name, x)

    return function


def _with_number(name: str, array: Any, number: Any) -> _Symbol:
    is_int = isinstance(number, numbers.Integral | numpy.bool_)
    return _node(f"{name}_scalar", array, int(number) if is_int else number, is_int)


def _binary(name: str) -> Callable[..., Any]:
    reversed_name = f"r{name}" if f"r{name}_scalar" in NPI else _MIRRORS.get(name, name)

    def function(x1: Any, x2: Any, out: None = None) -> Any:
        if not numpy.isscalar(x1):
            return _with_number(name, x1, x2) if numpy.isscalar(x2) else _node(name, x1, x2)
        if numpy.isscalar(x2):
            return getattr(numpy, name)(x1, x2)
        return _with_number(reversed_name, x2, x1)

    return function


def _all_functions() -> dict[str, Callable[..., Any]]:
    found = {name: _unary(name) for name in _UNARY.split()}
    found |= {name: _binary(name) for name in _BINARY.split()}
    for name, function in found.items():
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"`np.{name}`, for symbols."
    return found | {synonym: found[name] for synonym, name in _SYNONYMS.items()}


_FUNCTIONS = _all_functions()
globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
