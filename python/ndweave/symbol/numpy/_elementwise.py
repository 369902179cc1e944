"""Elementwise functions of symbols. An operand may be a number."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy

from ..._table import NPI
from ..symbol import Symbol
from ._symbol import Function, _Symbol, call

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


def around(x: Symbol, decimals: int = 0, out: None = None) -> _Symbol:
    """`np.around`, for symbols."""
    return call("_npi_around", x, decimals)


round = round_ = around


def clip(
    a: Symbol, a_min: float | None = None, a_max: float | None = None, out: None = None
) -> _Symbol:
    """`np.clip`, with numbers as its bounds."""
    return call(
        "clip", a, -math.inf if a_min is None else a_min, math.inf if a_max is None else a_max
    )


def nan_to_num(
    x: Symbol,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> _Symbol:
    """`np.nan_to_num`, which here always copies."""
    return call("_npi_nan_to_num", x, True, nan, posinf, neginf)


def where(condition: Any, x: Any, y: Any) -> Any:
    """`np.where`, for symbols."""
    if not isinstance(condition, Symbol):
        return x if condition else y
    if isinstance(x, Symbol):
        return call(
            "_npi_where" if isinstance(y, Symbol) else "_npi_where_rscalar", condition, x, y
        )
    if isinstance(y, Symbol):
        return call("_npi_where_lscalar", condition, y, x)
    return call("_npi_where_scalar2", condition, x, y)


_FUNCTIONS = _all_functions()
globals().update(_FUNCTIONS)
__all__ = ["around", "clip", "nan_to_num", "round", "round_", "where"]
__all__ += list(_FUNCTIONS)
