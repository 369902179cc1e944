"""The elementwise functions that are composed of others. They fuse all the same."""

import math
from typing import Any

import numpy

from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import current_context
from . import _native
from . import _ufuncs as u
from ._arguments import (
    ArrayLike,
    Out,
    Result,
    Viewed,
    only_if,
    takes_complex,
    write_out,
)
from ._conversion import array, as_operand, as_operands, cast, device_of
from ._creation import zeros_like
from ._dtypes import common_dtype, finfo, float_for, iinfo, is_float, is_inexact
from ._fallback import needs_ndweave
from ._native import ndarray

__all__ = [
    "allclose",
    "angle",
    "around",
    "array_equal",
    "clip",
    "divmod",
    "float_power",
    "imag",
    "isclose",
    "isneginf",
    "isposinf",
    "modf",
    "nan_to_num",
    "nextafter",
    "real",
    "round",
    "select",
    "sinc",
    "where",
]
_WEAK = (bool, int, float, complex)


def _keeping_weak_scalars(*operands: ArrayLike) -> list[Any]:
    """As `as_operands`, but Python's numbers stay as they are, and so have no dtype."""
    arrays = iter(as_operands(it for it in operands if type(it) not in _WEAK))
    return [it if type(it) in _WEAK else next(arrays) for it in operands]


def _least_float(*operands: ArrayLike) -> Any:
    """The dtype in which a ufunc of floats computes."""
    empties = [
        zeros_like(it, shape=0) if type(it) is ndarray else it
        for it in _keeping_weak_scalars(*operands)
    ]
    return u.hypot(empties[0], empties[-1]).dtype


def _promoted(*operands: ArrayLike) -> list[ndarray]:
    """As `as_operands`, but Python's floats are made in the dtype that arithmetic gives them."""
    given = _keeping_weak_scalars(*operands)
    dtype = common_dtype(*given)
    with device_of(given) or current_context():
        return [
            array(it, dtype) if type(it) in (float, complex) else as_operand(it) for it in given
        ]


@takes_complex
@only_if(lambda condition, *choices: not any(it is None for it in choices))
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Any:
    """`x` where the condition is not zero, and otherwise `y`. Without those, `nonzero`.

    >>> np.where([True, False], 1, [5, 6])
    array([1, 6])
    """
    if x is None and y is None:
        return as_operand(condition).nonzero()
    if x is None or y is None:
        raise _ValueError("where: give both `x` and `y`, or neither")
    if type(condition) is ndarray and {type(x), type(y)} <= {ndarray, int, float}:
        return _native.select(condition, x, y)
    return _native.select(*_keeping_weak_scalars(condition, x, y))


def _keeps_signs(condlist: ArrayLike, choicelist: ArrayLike, default: ArrayLike = 0) -> bool:
    """NumPy takes a Python integer among the choices for int64, and refuses to make it unsigned."""
    if not isinstance(choicelist, list | tuple) or int not in map(type, choicelist):
        return True
    dtypes = [it.dtype for it in (*choicelist, default) if hasattr(it, "dtype")]
    return all(it.kind != "u" for it in dtypes) or needs_ndweave(condlist, choicelist, default)


@takes_complex
@only_if(_keeps_signs)
def select(condlist: ArrayLike, choicelist: ArrayLike, default: ArrayLike = 0) -> ndarray:
    """At each place, the choice of the first condition that holds there.

    >>> x = np.arange(3)
    >>> np.select([x < 1, x < 2], [10, 20], -1)
    array([10, 20, -1])
    """
    if len(condlist) != len(choicelist) or not len(condlist):
        counts = f"{len(condlist)} conditions and {len(choicelist)} choices"
        raise _ValueError(f"select: there are {counts}; give equally many, and at least one")
    if any(as_operand(it).dtype.kind != "b" for it in condlist):
        raise _TypeError("select: each condition must be of bool; compare it with 0 first")
    *choices, default = _keeping_weak_scalars(*choicelist, default)
    dtype = common_dtype(*choices, default)
    device = device_of([*condlist, *choices])
    if type(default) is int and dtype.kind in "iu":
        # As an array, a default that does not fit wraps around, as NumPy's does.
        default = numpy.array(default).astype(dtype)
    result = array(default, dtype, copy=None, device=device)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = where(condition, choice, result)
    return result


def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Out = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> Result:
    """The values limited to a range, either end of which may be None. NaN stays NaN.

    >>> np.clip([-5, 1, 9], 0, 2)
    array([0, 1, 2])
    """
    if (min is not None or max is not None) and (a_min is not None and a_max is not None):
        raise _ValueError("clip: give `min` and `max`, or `a_min` and `a_max`, but not both")
    a, low, high = as_operand(a), min if a_min is None else a_min, max if a_max is None else a_max
    if a.dtype.kind in "iu":
        limits = iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None:
        return u.positive(a, out=out) if high is None else u.minimum(a, high, out=out)
    if high is None:
        return u.maximum(a, low, out=out)
    if a.dtype.kind in "iu":
        # These refuse a limit that the dtype cannot hold.
        return u.minimum(u.maximum(a, low), high, out=out)
    return write_out(_native.clip(*_keeping_weak_scalars(a, low, high)), out)


def _rounds_plainly(a: ArrayLike, decimals: int = 0, out: Out = None) -> bool:
    if needs_ndweave(a):
        return True
    return out is None and type(a) is ndarray and a.dtype.kind != "b" and abs(decimals) < 23


@takes_complex
@only_if(_rounds_plainly)
def round(a: ArrayLike, decimals: int = 0, out: Out = None) -> Result:
    """The nearest value with that many decimals. Halves go to the even one.

    >>> print(np.round([0.5, 1.5]), np.round(1234, -2))
    [0. 2.] 1200
    """
    a = as_operand(a)
    if a.dtype.kind == "c":
        return write_out(_native.from_parts(round(a.real, decimals), round(a.imag, decimals)), out)
    if not is_float(a.dtype) and decimals >= 0:
        return write_out(a.copy("K"), out)
    if decimals == 0:
        return u.rint(a, out=out)
    wide, scale = a if is_float(a.dtype) else cast(a, "float64"), 10.0 ** min(abs(decimals), 308)
    rounded = u.rint(wide * scale) / scale if decimals > 0 else u.rint(wide / scale) * scale
    return write_out(cast(rounded, a.dtype), out)


around = round


@takes_complex
@only_if(lambda val: isinstance(val, NDArray))
def real(val: Viewed) -> ndarray:
    """A view of the real parts. For a real array, that is the array itself.

    >>> np.real(np.array([1 + 2j]))
    array([1.])
    """
    return as_operand(val).real


@takes_complex
@only_if(lambda val: isinstance(val, NDArray))
def imag(val: Viewed) -> ndarray:
    """A view of the imaginary parts. For a real array, it is read-only zeros.

    >>> np.imag(np.array([1 + 2j]))
    array([2.])
    """
    return as_operand(val).imag


@takes_complex
@only_if(lambda z, deg=False: isinstance(z, NDArray) and is_inexact(z.dtype))
def angle(z: ArrayLike, deg: bool = False) -> Result:
    """The angle from the positive real axis, in radians or in degrees.

    >>> np.angle(np.array([1j, -1]), deg=True)
    array([ 90., 180.])
    """
    z = as_operand(z)
    radians = u.arctan2(z.imag, z.real)
    return as_operand(radians * (180 / math.pi)) if deg else radians


def nextafter(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """The float next to the first, in the direction of the second. It has no gradient.

    >>> print(np.nextafter(1.0, 2.0) - 1)
    2.22044604...e-16
    """
    dtype = _least_float(x1, x2)
    start, goal = (cast(it, dtype).detach() for it in _promoted(x1, x2))
    # The magnitudes of floats are in the order of their bits.
    bits = _native.copy(start).view(f"int{8 * dtype.itemsize}")
    stepped = _native.copy(where((start < goal) == (start > 0), bits + 1, bits - 1)).view(dtype)
    stepped = where(start == 0, u.copysign(float(finfo(dtype).smallest_subnormal), goal), stepped)
    unmoved = where(u.isnan(start), start, goal)
    return write_out(where((start < goal) | (start > goal), stepped, unmoved), out)


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Result, Result]:
    """`floor_divide` and `remainder`.

    >>> print(*np.divmod(7, -2))
    -4 -1
    """
    return u.floor_divide(x1, x2), u.remainder(x1, x2)


def modf(x: ArrayLike, /) -> tuple[Result, Result]:
    """The fractional and the whole part, each with the value's sign.

    >>> print(*np.modf(-2.5))
    -0.5 -2.0
    """
    x = cast(as_operand(x), _least_float(x))
    return u.copysign(where(u.isinf(x), 0, x - u.trunc(x)), x), u.trunc(x)


def float_power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None) -> Result:
    """The power, in `float64`.

    >>> print(np.float_power(2, -1))
    0.5
    """
    return u.power(x1, x2, out=out, dtype="float64")


def sinc(x: ArrayLike) -> Result:
    """`sin(pi * x) / (pi * x)`, and 1 at 0.

    >>> np.sinc([0, 0.5])
    array([1.        , 0.63661977])
    """
    x = as_operand(x)
    angle = where(x == 0, 1, x * math.pi)
    return as_operand(where(x == 0, 1, u.sin(angle) / angle))


def isposinf(x: ArrayLike, out: Out = None) -> Result:
    """Whether the value is positive infinity.

    >>> np.isposinf([np.inf, -np.inf])
    array([ True, False])
    """
    return u.equal(x, math.inf, out=out)


def isneginf(x: ArrayLike, out: Out = None) -> Result:
    """Whether the value is negative infinity.

    >>> np.isneginf([np.inf, -np.inf])
    array([False,  True])
    """
    return u.equal(x, -math.inf, out=out)


@only_if(lambda x, copy=True, *args, **options: copy or type(x) is ndarray)
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Result:
    """The values with numbers in place of NaN and the infinities, which default to the limits.

    >>> np.nan_to_num([np.nan, np.inf], posinf=9)
    array([0., 9.])
    """
    x = as_operand(x)
    if not is_float(x.dtype):
        return array(x, copy=copy or None)
    most = float(finfo(x.dtype).max)
    result = where(x == math.inf, most if posinf is None else float(posinf), x)
    result = where(x == -math.inf, -most if neginf is None else float(neginf), result)
    return write_out(where(u.isnan(x), float(nan), result), None if copy else x)


@takes_complex
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Result:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`.

    >>> np.isclose([1, 1.1], 1.000001)
    array([ True, False])
    """
    a, b = _promoted(a, float(b) if type(b) is int else b)
    if isinstance(rtol, int | float) and isinstance(atol, int | float):
        close = _native.is_close(a, b, rtol, atol)
    else:
        b = cast(b, float_for(b.dtype))
        close = (abs(a - b) <= abs(b) * rtol + atol) & u.isfinite(b) | (a == b)
    return close | (u.isnan(a) & u.isnan(b)) if equal_nan else close


@takes_complex
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere. It waits for the answer.

    >>> np.allclose([1, 2], [1, 2.000001])
    True
    """
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


@takes_complex
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the values are equal. It waits for the answer.

    >>> np.array_equal([1, 2], [1.0, 2.0])
    True
    """
    a, b = as_operands([a1, a2])
    if a.shape != b.shape:
        return False
    return bool(((a == b) | (u.isnan(a) & u.isnan(b)) if equal_nan else a == b).all())
