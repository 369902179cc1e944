"""Elementwise operators. Each function is defined once, under NumPy's name, for every dialect."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import along, computing_dtype, where
from .._builder import Operand, Value, constant, op
from .._nodes import SymbolNode
from .._translate import TRANSLATORS, translates

_Function = Callable[..., Value]


def _node(kind: str, dtype: DTypeLike | None = None, **attributes: Any) -> _Function:
    return lambda *inputs: op(kind, *inputs, dtype=dtype, **attributes)


def _of_floats(function: _Function) -> _Function:
    """Integers are whole already."""
    return lambda x: function(x) if x.dtype.kind == "f" else x


exp, log, sqrt, sigmoid = map(_node, ["Exp", "Log", "Sqrt", "Sigmoid"])
maximum, minimum, _sign, _floor = map(_node, ["Max", "Min", "Sign", "Floor"])


def _is_nan(x: Value) -> Value:
    return ~x.equals(x)


def _is_infinite(x: Value) -> Value:
    return abs(x.cast(np.float64)).equals(math.inf)


def _is_signed(x: Value) -> Value:
    # The reciprocal tells -0 from 0.
    return (x < 0) | (1 / x < 0)


def _copy_sign(a: Value, b: Value) -> Value:
    return where(_is_signed(b), -abs(a), abs(a))


def _trunc(x: Value) -> Value:
    return _sign(x) * _floor(abs(x))


def _round_away(x: Value) -> Value:
    whole = _trunc(x)
    return where(abs(x - whole) >= 0.5, whole + _sign(x), whole)


def _round_down(x: Value) -> Value:
    whole = _floor(x)
    return where(x - whole > 0.5, whole + 1, whole)


def _log1p(x: Value) -> Value:
    # The rounding of `1 + x` cancels in the quotient, which keeps the digits of a small `x`.
    total = 1 + x
    return where(total.equals(1) | total.equals(math.inf), x, log(total) * (x / (total - 1)))


def _expm1(x: Value) -> Value:
    half = op("Tanh", x / 2)
    return where(abs(x) < 0.5, 2 * half / (1 - half), exp(x) - 1)


def _cbrt(x: Value) -> Value:
    return _sign(x) * op("Pow", abs(x), 1 / 3)


def _remainder(a: Value, b: Value) -> Value:
    if a.dtype.kind != "f":
        return op("Mod", a, where(b.equals(0), 1, b))
    rest = op("Mod", a, b, fmod=1)
    return where(~rest.equals(0) & ((rest < 0) ^ (b < 0)), rest + b, rest)


def _divide(a: Value, b: Value) -> Value:
    if a.dtype.kind == "f":
        return a / b
    # An integer divided by zero is 0 here, and an error in a runtime.
    return where(b.equals(0), 0, a / where(b.equals(0), 1, b))


def _floor_divide(a: Value, b: Value) -> Value:
    quotient = _divide(a - _remainder(a, b), b)
    return where(b.equals(0), a / b, op("Round", quotient)) if a.dtype.kind == "f" else quotient


def _arctan2(y: Value, x: Value) -> Value:
    slope = where(abs(y).equals(abs(x)), y.cast(bool).cast(y.dtype), abs(y) / abs(x))
    angle = op("Atan", slope)
    return _copy_sign(where(_is_signed(x), math.pi - angle, angle), y)


def _logaddexp(a: Value, b: Value) -> Value:
    return maximum(a, b) + _log1p(exp(-abs(where(a.equals(b), 0, a - b))))


def _smooth_l1(x: Value, sigma: Value) -> Value:
    steepness = sigma * sigma
    return where(abs(x) > 1 / steepness, abs(x) - 0.5 / steepness, 0.5 * x * x * steepness)


def gelu(x: Value) -> Value:
    # Runtimes recognise this order of nodes and fuse it.
    return x * (op("Erf", x / math.sqrt(2)) + 1) * 0.5


def _bitwise(kind: str) -> _Function:
    def function(*inputs: Value) -> Value:
        if inputs[0].dtype.kind in "iu":
            return op(f"Bitwise{kind}", *inputs)
        # On floats, `nd` makes these logical.
        return op(kind, *(it.cast(bool) for it in inputs))

    return function


# These compute in a float, whatever the dtype of their result.
_REAL: dict[str, _Function] = {
    **{it.lower(): _node(it) for it in ["Exp", "Log", "Sqrt", "Reciprocal", "Erf", "Sigmoid"]},
    **{it.lower(): _node(it) for it in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh"]},
    **{f"arc{it}": _node(f"A{it}") for it in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "softsign": lambda x: x / (1 + abs(x)),
    "softplus": _node("Softplus"),
    "rsqrt": lambda x: 1 / sqrt(x),
    "cbrt": _cbrt,
    "rcbrt": lambda x: 1 / _cbrt(x),
    "exp2": lambda x: exp(x * math.log(2)),
    "expm1": _expm1,
    "log1p": _log1p,
    "log2": lambda x: log(x) / math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "gelu": gelu,
    "silu": lambda x: x * sigmoid(x),
    "hypot": lambda a, b: sqrt(a * a + b * b),
    "arctan2": _arctan2,
    "copysign": _copy_sign,
    "ldexp": lambda a, b: a * op("Pow", 2, b),
    "logaddexp": _logaddexp,
    "smooth_l1": _smooth_l1,
    "leaky_relu": lambda x, slope: where(x > 0, x, x * slope),
    "elu": lambda x, slope, depth: where(x > 0, x * slope, _expm1(x) * depth),
    "hard_sigmoid": lambda x, alpha, beta: op("Clip", x * alpha + beta, 0, 1),
    "true_divide": _node("Div"),
}
# These compute in the dtype of their result.
_ARITHMETIC: dict[str, _Function] = {
    "copy": lambda x: x,
    "negative": _node("Neg"),
    "absolute": _node("Abs"),
    "sign": _sign,
    "square": lambda x: x * x,
    "cube": lambda x: x * x * x,
    "relu": lambda x: op("Relu", x) if x.dtype.kind == "f" else maximum(x, 0),
    "floor": _of_floats(_floor),
    "ceil": _of_floats(_node("Ceil")),
    "trunc": _of_floats(_trunc),
    "round_even": _of_floats(_node("Round")),
    "round_away": _of_floats(_round_away),
    "round_down": _of_floats(_round_down),
    "add": _node("Add"),
    "subtract": _node("Sub"),
    "multiply": _node("Mul"),
    "divide": _divide,
    "floor_divide": _floor_divide,
    "mod": _remainder,
    "power": _node("Pow"),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": lambda a, b: where((a >= b) | _is_nan(b), a, b),
    "fmin": lambda a, b: where((a <= b) | _is_nan(b), a, b),
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
}
_BITWISE = {f"bitwise_{it.lower()}": _bitwise(it) for it in ["And", "Or", "Xor", "Not"]}
# These compute in the dtype that their operands promote to.
_PREDICATES: dict[str, _Function] = {
    "equal": _node("Equal", bool),
    "not_equal": lambda a, b: ~a.equals(b),
    "less": _node("Less", bool),
    "less_equal": _node("LessOrEqual", bool),
    "greater": _node("Greater", bool),
    "greater_equal": _node("GreaterOrEqual", bool),
    "logical_and": lambda a, b: a.cast(bool) & b.cast(bool),
    "logical_or": lambda a, b: a.cast(bool) | b.cast(bool),
    "logical_xor": lambda a, b: a.cast(bool) ^ b.cast(bool),
    "logical_not": lambda x: ~x.cast(bool),
    "isnan": _is_nan,
    "isinf": _is_infinite,
    "isfinite": lambda x: ~(_is_nan(x) | _is_infinite(x)),
    "isposinf": lambda x: _is_infinite(x) & (x > 0),
    "isneginf": lambda x: _is_infinite(x) & (x < 0),
}
FUNCTIONS = _REAL | _ARITHMETIC | _BITWISE | _PREDICATES


def apply(name: str, operands: Sequence[Operand], dtype: DTypeLike) -> Value:
    """One of `FUNCTIONS`. `dtype` is the result's, or for a predicate that of the operands."""
    wide = np.dtype(dtype) if name in _BITWISE else computing_dtype(dtype)
    if name in _REAL and wide.kind != "f":
        wide = np.dtype(np.float32 if wide.itemsize < 8 else np.float64)
    values = [it.cast(wide) if isinstance(it, Value) else constant(it, wide) for it in operands]
    return FUNCTIONS[name](*values)


def _call(
    name: str, side: str, *inputs: Value, out: Value, node: SymbolNode, scalar: float | None
) -> Value:
    """`side` says where a number joins the inputs, if one does."""
    operands: list[Operand] = list(inputs)
    dtype = out.dtype
    if side:
        scalar = 1 if scalar is None else scalar
        operands.insert(0 if side == "left" else 1, scalar)
    if name in _PREDICATES:
        dtype = np.result_type(*(it.dtype for it in inputs))
        # In `nd` a number takes the array's dtype, and in `np` it keeps its fraction.
        if node.operator.startswith("_npi") and dtype.kind != "f" and (scalar or 0) % 1:
            dtype = np.dtype(np.float64)
    return apply(name, operands, dtype)


def _register(name: str, spellings: str, side: str = "") -> None:
    TRANSLATORS.update(dict.fromkeys(spellings.split(), functools.partial(_call, name, side)))


_UNARY = """exp log sqrt reciprocal erf sigmoid sin cos tan sinh cosh tanh arcsin arccos arctan
    arcsinh arccosh arctanh softsign rsqrt cbrt rcbrt expm1 log1p log2 log10 degrees radians
    negative absolute sign square relu floor ceil trunc bitwise_not logical_not isnan isinf isfinite
    isposinf isneginf"""
_BINARY = """add subtract multiply divide true_divide floor_divide mod power maximum minimum hypot
    arctan2 copysign ldexp bitwise_and bitwise_or bitwise_xor equal not_equal less less_equal
    greater greater_equal logical_and logical_or logical_xor"""
# What `nd` calls the binary functions, with arrays and with a number.
_IN_ND = {
    "add": ("add", "plus"),
    "subtract": ("sub", "minus"),
    "multiply": ("mul", "mul"),
    "divide": ("div", "div"),
    "less": ("lesser", "lesser"),
    "less_equal": ("lesser_equal", "lesser_equal"),
}

for _name in _UNARY.split():
    _register(_name, f"{_name} _npi_{_name}")
for _name in _BINARY.split():
    _arrays, _number = _IN_ND.get(_name, (_name, _name))
    _register(_name, f"broadcast_{_arrays} _{_arrays} _npi_{_name}")
    _register(_name, f"_{_number}_scalar _npi_{_name}_scalar", "right")
    _register(_name, f"_r{_number}_scalar _npi_r{_name}_scalar", "left")
_register("absolute", "abs _npi_abs")
_register("trunc", "fix _npi_fix")
_register("round_away", "round _contrib_round_ste")
_register("round_down", "rint _npi_rint")
_register("sign", "_contrib_sign_ste")
_register("bitwise_not", "invert")
_register("smooth_l1", "smooth_l1", "right")


@translates("_copy BlockGrad make_loss MakeLoss _np_copy _npi_copyto _identity_with_attr_like_rhs")
@translates("Cast amp_cast cast_storage IdentityAttachKLSparseReg _contrib_gradientmultiplier")
@translates("LinearRegressionOutput MAERegressionOutput SVMOutput")
def _identity(x: Value, *_: Value) -> Value:
    return x


@translates("LogisticRegressionOutput")
def _logistic(x: Value) -> Value:
    return sigmoid(x)


@translates("amp_multicast")
def _multicast(*inputs: Value) -> Sequence[Value]:
    return inputs


@translates("add_n")
def _add_n(*inputs: Value, out: Value) -> Value:
    return functools.reduce(lambda a, b: apply("add", [a, b], out.dtype), inputs)


@translates("clip")
def _clip(x: Value, *, a_min: float | None, a_max: float | None, out: Value) -> Value:
    x = x.cast(computing_dtype(out.dtype))
    if x.dtype.kind != "f":
        a_min, a_max = (None if it is None or math.isinf(it) else it for it in (a_min, a_max))
    return op("Clip", x, a_min, a_max)


@translates("hard_sigmoid")
def _hard_sigmoid(x: Value, *, alpha: float, beta: float) -> Value:
    return op("HardSigmoid", x, alpha=float(alpha), beta=float(beta))


@translates("_contrib_quadratic")
def _quadratic(x: Value, *, a: float = 0, b: float = 0, c: float = 0) -> Value:
    return x * (x * a + b) + c


@translates("_npi_around")
def _around(x: Value, *, decimals: int = 0) -> Value:
    real = x if x.dtype.kind == "f" else x.cast(np.float64)
    return op("Round", real * 10.0**decimals) / 10.0**decimals


@translates("_npi_nan_to_num")
def _nan_to_num(x: Value, *, nan: float = 0, posinf: float | None, neginf: float | None) -> Value:
    if x.dtype.kind != "f":
        return x
    most = float(np.finfo(x.dtype).max)
    x = where(x.equals(math.inf), most if posinf is None else posinf, where(_is_nan(x), nan, x))
    return where(x.equals(-math.inf), -most if neginf is None else neginf, x)


@translates("where")
def _where(condition: Value, x: Value, y: Value, *, out: Value) -> Value:
    # A vector as long as the first axis chooses whole rows.
    rows, lengths = ((it.trials[0] if it.trials else it.shape) or () for it in (condition, out))
    if len(rows) == 1 and rows == lengths[:1]:
        condition = along(condition, 0, out.rank)
    return where(condition, x, y, out.dtype)


@translates("_npi_where _npi_where_lscalar _npi_where_rscalar _npi_where_scalar2")
def _np_where(
    condition: Value,
    *arrays: Value,
    scalar: float = 0,
    x: float = 0,
    y: float = 0,
    node: SymbolNode,
    out: Value,
) -> Value:
    choices: list[Operand] = [*arrays] or [x, y]
    if len(choices) == 1:
        choices.insert(0 if node.operator.endswith("lscalar") else 1, scalar)
    return where(condition, choices[0], choices[1], out.dtype)
