"""The functions of two operands, each of which may be an array or a number."""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol, overload

import numpy.typing as npt

from .. import _core
from .._core import NDArray
from . import contrib

__all__ = [
    "add",
    "allclose",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "divide",
    "equal",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "multiply",
    "not_equal",
    "power",
    "subtract",
    "true_divide",
]

_Array = NDArray | npt.NDArray[Any]


class _Binary(Protocol):
    @overload
    def __call__(self, lhs: _Array, rhs: _Array | float, out: NDArray | None = None) -> NDArray: ...
    @overload
    def __call__(self, lhs: float, rhs: _Array, out: NDArray | None = None) -> NDArray: ...
    @overload
    def __call__(self, lhs: float, rhs: float) -> float: ...


def _binary(name: str, on_numbers: Callable[[Any, Any], Any]) -> _Binary:
    arithmetic = _core.arithmetic(name)
    apply = arithmetic.apply

    def function(lhs: Any, rhs: Any, out: NDArray | None = None) -> Any:
        result = apply(lhs, rhs, out)
        return on_numbers(lhs, rhs) if result is None else result

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{arithmetic.summary}\n\nArrays broadcast, and two numbers give a number."
    return function


def _test(name: str, test: Callable[[Any, Any], Any]) -> _Binary:
    return _binary(name, lambda lhs, rhs: 1 if test(lhs, rhs) else 0)


add = _binary("add", operator.add)
subtract = _binary("subtract", operator.sub)
multiply = _binary("multiply", operator.mul)
divide = true_divide = _binary("divide", operator.truediv)
floor_divide = _binary("floor_divide", operator.floordiv)
modulo = _binary("modulo", operator.mod)
maximum = _binary("maximum", max)
minimum = _binary("minimum", min)
hypot = _binary("hypot", math.hypot)
bitwise_and = _binary("bitwise_and", operator.and_)
bitwise_or = _binary("bitwise_or", operator.or_)
bitwise_xor = _binary("bitwise_xor", operator.xor)
equal = _test("equal", operator.eq)
not_equal = _test("not_equal", operator.ne)
greater = _test("greater", operator.gt)
greater_equal = _test("greater_equal", operator.ge)
lesser = _test("lesser", operator.lt)
lesser_equal = _test("lesser_equal", operator.le)
logical_and = _test("logical_and", lambda lhs, rhs: lhs and rhs)
logical_or = _test("logical_or", lambda lhs, rhs: lhs or rhs)
logical_xor = _test("logical_xor", lambda lhs, rhs: bool(lhs) != bool(rhs))
_power: Any = _binary("power", operator.pow)


def power(base: _Array | float, exp: _Array | float, out: NDArray | None = None) -> Any:
    """The elementwise power. Arrays broadcast, and two numbers give a number.

    >>> nd.power(2, nd.arange(3)).tolist()
    [1.0, 2.0, 4.0]
    """
    return _power(base, exp, out)


def allclose(
    a: _Array | float,
    b: _Array | float,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Waits, and says whether `|a - b| <= atol + rtol * |b|` everywhere.

    >>> nd.allclose(nd.ones(3) / 3 * 3, 1)
    True
    """
    x, y = (v if isinstance(v, NDArray) else _core.from_numpy(v, None) for v in (a, b))
    return bool(contrib.allclose(x, y, rtol, atol, equal_nan))
