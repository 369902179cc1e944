"""Elementwise operators against NumPy."""

import math
import operator
import statistics

import numpy as np
import pytest
from ndweave import nd
from support import (
    FLOATS,
    FUSED,
    INTEGERS,
    NUMBERS,
    NUMPY_DTYPES,
    SHAPES,
    SMALL,
    SPLIT,
    array,
    assert_close,
    assert_same,
    pick,
    random_shape,
    sample,
)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def each(function):
    return np.vectorize(function, otypes=[float])


def same_name(names):
    return {name: getattr(np, name) for name in names.split()}


def erfinv(x):
    if abs(x) < 0.01:
        y = x * math.sqrt(math.pi) / 2
        return y + y**3 / 3 + 7 * y**5 / 30 + 127 * y**7 / 630
    if abs(x) >= 1:
        return x * math.inf if abs(x) == 1 else math.nan
    return math.copysign(statistics.NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2), x)


def is_pole(x):
    return x <= 0 and x == int(x)


EXACT = same_name("abs negative sign square isnan isinf isfinite logical_not") | {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, np.zeros_like(x)),
    "zeros_like": np.zeros_like,
    "ones_like": np.ones_like,
}
ROUNDING = same_name("floor ceil trunc") | {
    "fix": np.trunc,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "rint": lambda x: np.ceil(x - 0.5),
}
REAL = same_name(
    "reciprocal sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan "
    "sinh cosh tanh arcsinh arccosh arctanh degrees radians"
) | {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "erf": each(math.erf),
    "erfinv": each(erfinv),
    "gamma": each(lambda x: math.nan if is_pole(x) else math.gamma(x)),
}


def truncating_divide(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


# The function in `nd`, its `broadcast_` operator, its Python operator and its meaning.
BINARY = [
    ("add", "add", operator.add, np.add),
    ("add", "plus", operator.add, np.add),
    ("subtract", "sub", operator.sub, np.subtract),
    ("subtract", "minus", operator.sub, np.subtract),
    ("multiply", "mul", operator.mul, np.multiply),
    ("divide", "div", operator.truediv, truncating_divide),
    ("floor_divide", None, operator.floordiv, np.floor_divide),
    ("modulo", "mod", operator.mod, np.mod),
    ("maximum", "maximum", None, np.maximum),
    ("minimum", "minimum", None, np.minimum),
    ("equal", "equal", operator.eq, np.equal),
    ("not_equal", "not_equal", operator.ne, np.not_equal),
    ("greater", "greater", operator.gt, np.greater),
    ("greater_equal", "greater_equal", operator.ge, np.greater_equal),
    ("lesser", "lesser", operator.lt, np.less),
    ("lesser_equal", "lesser_equal", operator.le, np.less_equal),
    ("logical_and", "logical_and", None, np.logical_and),
    ("logical_or", "logical_or", None, np.logical_or),
    ("logical_xor", "logical_xor", None, np.logical_xor),
]
every_binary = pytest.mark.parametrize(
    ("name", "broadcast", "symbol", "meaning"), BINARY, ids=[row[1] or row[0] for row in BINARY]
)


def operands(rng, dtype):
    """Pairs that broadcast together. Narrow integers make ties and zeros common."""
    shapes = [(shape, shape) for shape in SHAPES] + [((), (FUSED,)), ((0, 1), (1, 4))]
    for _ in range(3):
        shape = random_shape(rng)
        left, right = (tuple(n if rng.random() < 0.7 else 1 for n in shape) for _ in range(2))
        shapes.append((left, right[rng.integers(len(right)) :]))
    for left, right in shapes:
        bound = pick(rng, [None, 3])
        yield sample(rng, left, dtype, bound), sample(rng, right, dtype, bound)


def meant(meaning, a, b):
    """Half-precision arithmetic is done in float32 and rounded once."""
    wide = np.float32 if a.dtype == np.float16 else a.dtype
    return np.asarray(meaning(a.astype(wide), b.astype(wide))).astype(a.dtype)


@pytest.mark.parametrize("name", EXACT)
def test_exact_functions(rng, name):
    for dtype in NUMBERS:
        for shape in SHAPES:
            x = sample(rng, shape, dtype)
            if dtype in FLOATS and x.size > 4:
                x.flat[:4] = [np.nan, np.inf, -np.inf, 0]
            assert_same(getattr(nd, name)(array(x)), np.asarray(EXACT[name](x)).astype(dtype))


@pytest.mark.parametrize("name", ROUNDING)
def test_rounding(rng, name):
    for size in (SMALL, FUSED):
        for dtype in FLOATS:
            x = (rng.integers(-40, 40, size) / 4).astype(dtype)
            x[:4] = [np.nan, np.inf, -np.inf, 60000]
            assert_same(getattr(array(x), name)(), ROUNDING[name](x.astype(float)).astype(dtype))
        for dtype in INTEGERS:
            x = sample(rng, size, dtype)
            assert_same(getattr(array(x), name)(), x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_round_is_right_beside_a_half(dtype):
    below_half = np.nextafter(np.array(0.5, dtype), np.array(0, dtype))
    odd = 2.0 ** np.finfo(dtype).nmant + 1
    x = np.array([below_half, -below_half, odd, -odd], dtype)
    assert nd.round(array(x)).tolist() == [0, 0, odd, -odd]


@pytest.mark.parametrize("name", REAL)
def test_real_functions(rng, name):
    for dtype in FLOATS:
        for shape in SHAPES:
            x = sample(rng, shape, dtype, pick(rng, [1, 4]))
            if name == "gamma":
                x = np.where(x == np.floor(x), np.array(1, dtype), x)
            assert_close(getattr(nd, name)(array(x)), REAL[name](x.astype(float)), dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("size", [SMALL, FUSED])
def test_functions_with_parameters(rng, dtype, size):
    x = sample(rng, size, dtype)
    a, wide = array(x), x.astype(float)
    assert_same(a.clip(-1, 2), np.clip(x, -1, 2))
    assert_same(nd.clip(a, None, 0.5), np.minimum(x, 0.5))
    assert_close(nd.hard_sigmoid(a, 0.25, 0.5), np.clip(wide / 4 + 0.5, 0, 1), dtype, scale=1)
    smooth = np.where(abs(wide) > 1 / 4, abs(wide) - 1 / 8, 2 * wide**2)
    assert_close(nd.smooth_l1(a, scalar=2), smooth, dtype)
    assert_close(nd.gammaln(abs(a) + 4), each(math.lgamma)(abs(x) + 4), dtype)


@every_binary
def test_binary_operators(rng, name, broadcast, symbol, meaning):
    spellings = [getattr(nd, name), symbol, broadcast and getattr(nd, "broadcast_" + broadcast)]
    for dtype in NUMBERS:
        for a, b in operands(rng, dtype):
            if name == "modulo" and dtype in FLOATS:
                b = np.where(b == 0, np.array(1, dtype), b)
            for spelling in filter(None, spellings):
                assert_same(spelling(array(a), array(b)), meant(meaning, a, b), spelling)


@every_binary
def test_scalar_operands(rng, name, broadcast, symbol, meaning):
    for dtype in NUMBERS:
        for size in (SMALL, FUSED):
            x = sample(rng, size, dtype, 9)
            number = pick(rng, [0.5, -1.25, 3] if dtype in FLOATS else [0, 1, 2, 7])
            if name == "modulo":
                x[x == 0] = 1
            for spelling in filter(None, [getattr(nd, name), symbol]):
                assert_same(spelling(array(x), number), meant(meaning, x, np.array(number, dtype)))
                assert_same(spelling(number, array(x)), meant(meaning, np.array(number, dtype), x))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_same_shape_operators(rng, name):
    meaning = next(row[3] for row in BINARY if row[1] == name)
    for shape in SHAPES:
        a, b = sample(rng, shape, "float32"), sample(rng, shape, "float32")
        assert_same(getattr(nd, "elemwise_" + name)(array(a), array(b)), meaning(a, b))


@pytest.mark.parametrize("dtype", FLOATS)
def test_power_and_hypot(rng, dtype):
    for a, b in operands(rng, dtype):
        x, y, wide_a, wide_b = array(a), array(b), a.astype(float), b.astype(float)
        assert_close(x**y, wide_a**wide_b, dtype)
        assert_close(nd.broadcast_power(abs(x), y), abs(wide_a) ** wide_b, dtype)
        assert_close(nd.broadcast_hypot(x, y), np.hypot(wide_a, wide_b), dtype)
        assert_close(2**x, 2**wide_a, dtype)
        for exponent in (0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 2.5):
            assert_close(x**exponent, np.power(wide_a, exponent), dtype, note=exponent)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap(rng, dtype):
    for size in (SMALL, FUSED):
        a, b = sample(rng, size, dtype, 11), rng.integers(0, 40, size).astype(dtype)
        assert_same(array(a) ** array(b), a**b)
        assert_same(array(a) ** 3, a**3)


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_bitwise_operators(rng, dtype):
    for a, b in operands(rng, dtype):
        assert_same(~array(a), ~a)
        for symbol in (operator.and_, operator.or_, operator.xor):
            assert_same(symbol(array(a), array(b)), symbol(a, b))


@pytest.mark.parametrize("left", NUMPY_DTYPES)
def test_mixed_dtypes_promote_as_in_numpy(rng, left):
    for right in NUMPY_DTYPES:
        for size in (SMALL, FUSED):
            a, b = sample(rng, size, left), sample(rng, size, right)
            assert_same(array(a) + array(b), a + b, right)
            assert_same(array(a) * array(b), a * b, right)
            assert_same(array(a) < array(b), (a < b).astype((a + b).dtype), right)


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod"])
def test_in_place_operators_write_through_views(rng, name):
    update = getattr(operator, name)
    for columns in (SMALL, FUSED):
        x, row = sample(rng, (4, columns), "float32"), sample(rng, columns, "float32")
        a = array(x)
        view = a[1:3]
        assert update(update(view, array(row)), 1.5) is view
        update(update(x[1:3], row), 1.5)
        assert_same(a, x)


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_add_n_adds_every_term_in_the_common_dtype(stype):
    narrow, wide = (nd.full((1, 1), 200, dtype=it).tostype(stype) for it in ("uint8", "float32"))
    total = nd.add_n(narrow, narrow, wide)
    assert (total.asnumpy().item(), total.dtype, total.stype) == (600, np.float32, stype)


@pytest.mark.parametrize("size", [SMALL, FUSED])
def test_out_may_be_an_operand(rng, size):
    x, y = sample(rng, size, "float32"), sample(rng, size, "float32")
    a, b = array(x), array(y)
    assert nd.broadcast_sub(a, b, out=b) is b
    assert nd.square(b, out=a) is a
    assert nd.add_n(a, b, a, out=b) is b
    assert_same(a, (x - y) ** 2)
    assert_same(b, (x - y) ** 2 + (x - y) + (x - y) ** 2)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_where(rng, dtype):
    for shape in SHAPES:
        x, y = sample(rng, shape, dtype), sample(rng, shape, dtype)
        condition = sample(rng, shape, pick(rng, ["bool", "int32", "uint8"]), 1)
        assert_same(nd.where(array(condition), array(x), array(y)), np.where(condition, x, y))
    rows = np.array([1, 0, 2], "float32")
    assert_same(nd.where(array(rows), array(x), array(y)), np.where(rows[:, None, None], x, y))


@pytest.mark.parametrize("dtype", [*FLOATS, "int16", "int64"])
@pytest.mark.parametrize("size", [SMALL, FUSED, SPLIT])
def test_a_random_chain_rounds_after_every_step(rng, dtype, size):
    steps = [operator.add, operator.sub, operator.mul, lambda a, b: abs(a) - b, lambda a, b: -a]
    values = [sample(rng, size, dtype, 2) for _ in range(3)]
    pairs = [(array(x), x) for x in values]
    for _ in range(80 if size < SPLIT else 12):
        step, (a, x), (b, y) = pick(rng, steps), pick(rng, pairs[3:] or pairs), pick(rng, pairs[:3])
        pairs = [*pairs[:3], *pairs[3:][-2:], (step(a, b), step(x, y))]
    for a, x in pairs:
        assert_same(a, x)
