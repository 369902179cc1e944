"""Fused kernels without reductions: every operation, dtype and layout, and random programs."""

import operator

import ndweave as mx
import numpy as np
from harness import DTYPES, FLOATS, GPU, INTEGERS, agree, assert_alike, check, draw, pick, whole
from ndweave import nd

SPECIAL = [0.0, -0.0, 1, -1, 0.5, 1.5, 2.5, -2.5, 3, -7, 255, 256, 65504, 65520, 2**31, -(2**31)]
SPECIAL += [
    2**63,
    2**64,
    1e-8,
    1e-40,
    1e-310,
    1e30,
    -1e300,
    1 + 2**-11 + 2**-40,
    np.inf,
    -np.inf,
    np.nan,
]


def edges(rng, dtype, size=1100):
    """The awkward values of a dtype, and then ordinary ones."""
    awkward = nd.array(SPECIAL, dtype="float64").astype(dtype)
    if dtype in INTEGERS:
        limits = nd.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype=dtype)
        awkward = nd.concat(awkward, limits, dim=0)
    return nd.concat(awkward, draw(rng, size - awkward.size, dtype), dim=0)


def pairs(rng, dtype):
    """Each awkward value beside each other one."""
    values = edges(rng, dtype, 40)
    return values.repeat(40), values.tile(40)


@check(DTYPES, share=0.3)
def casts(rng, dtype):
    agree(lambda x: [x.astype(to) for to in DTYPES], edges(rng, dtype))


@check(DTYPES, share=0.3)
def exact_operations(rng, dtype):
    def operations(a, b):
        results = [a + b, a * b, a / b, nd.maximum(a, b), nd.minimum(a, b), nd.where(a < b, a, b)]
        results += [a == b, a != b, a <= b, nd.abs(a), nd.sign(a), a * 3, nd.logical_not(a)]
        if dtype != "bool":
            results += [a - b, -a, a % b, a // b, nd.floor(a), nd.ceil(a), nd.trunc(a), nd.rint(a)]
        if dtype in INTEGERS:
            results += [a & b, a | b, a ^ b, ~a, a**b]
        return [*results, nd.sqrt(a)]

    agree(operations, *pairs(rng, dtype))


@check(FLOATS, share=0.5)
def recipes_give_the_bits_of_the_cpu(rng, dtype):
    functions = [nd.exp, nd.log, nd.tanh, nd.erf, nd.sigmoid]
    agree(lambda x: [function(x) for function in functions], edges(rng, dtype))
    x, y = draw(rng, 3000, dtype), draw(rng, 3000, dtype)
    agree(lambda x, y: [nd.sin(x * 99), nd.cos(x * 99), abs(x) ** y], x, y)


@check(FLOATS, share=0.3)
def library_functions(rng, dtype):
    names = "cbrt expm1 log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh arcsinh"
    names = f"{names} arccosh arctanh erfinv gamma".split()
    agree(lambda x: [getattr(nd, name)(x) for name in names], edges(rng, dtype), ulps=16)
    agree(lambda x: nd.gammaln(abs(x) + 3), edges(rng, dtype), ulps=16)
    agree(lambda a, b: [a**b, nd.broadcast_hypot(a, b)], *pairs(rng, dtype), ulps=8)


@check(["float16", "float32", "float64"], share=0.4)
def fusing_changes_no_bits(rng, dtype):
    def chain(a, b, after_each):
        product = after_each(a * b)
        return after_each(nd.log1p(after_each(abs(after_each(product + a)))) * b) - product

    a, b = (draw(rng, 5000, dtype).copyto(GPU) for _ in "ab")
    assert_alike(chain(a, b, lambda x: x), chain(a, b, lambda x: x.wait_to_read() or x))


def random_view(rng, shape):
    """The shape of an array, and a function that takes `shape` out of it in some order."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    outer, key = [], []
    for extent in np.array(shape)[order].tolist():
        start, step = pick(rng, [(0, 1)] * 4 + [(1, 1), (4, 1), (0, 2), (0, -1)])
        outer.append(start + extent * abs(step) + (step > 0) * pick(rng, [0, 0, 3, 4]))
        key.append(slice(start, start + extent * step, step) if step > 0 else slice(None, None, -1))
    return tuple(outer), tuple(key), tuple(np.argsort(order).tolist())


SHAPES = [(5,), (4099,), (270_001,), (37, 41), (64, 96), (301, 3), (3, 1001), (600, 512)]
SHAPES += [(5, 33, 70), (2, 3, 4, 64), (3, 2, 5, 2, 7, 3)]


@check(range(60), share=0.15)
def layouts(rng, _):
    shape, dtype = pick(rng, SHAPES), pick(rng, ["float32", "float32", *DTYPES[:-1]])
    (first, *a), (second, *b), (third, key, _) = (random_view(rng, shape) for _ in range(3))
    spread = tuple(pick(rng, [extent, 1]) for extent in shape)

    def program(x, y, z, target):
        result = x[a[0]].transpose(a[1]) * y[b[0]].transpose(b[1]) + z
        target[key] = result.reshape(target[key].shape)
        return result, target

    inputs = [draw(rng, it, dtype) for it in (first, second, spread, third)]
    agree(program, *inputs, note=(shape, dtype, a, b, key))


@check([(64, 64), (33, 1000), (5, 47, 17)], share=0.4)
def more_transposed_inputs_than_squares(rng, *shape):
    agree(
        lambda *xs: nd.add_n(*(x.T for x in xs)), *(draw(rng, shape, "float64") for _ in range(6))
    )


@check(share=0.5)
def offsets_beyond_32_bits(rng):
    step = 2**24 + 1
    huge = nd.empty((129 * step,), GPU, "uint8")
    huge[::step] = nd.arange(129, ctx=GPU, dtype="uint8")
    rows = huge.reshape((129, step))
    assert rows[:, 0].tolist() == list(range(129))
    assert rows[:, :1].astype("int32").sum().asscalar() == 128 * 129 // 2
    assert rows[nd.array([128, 5], GPU), 0].tolist() == [128, 5]
    del huge, rows
    GPU.empty_cache()


@check(["uniform", "normal", "exponential"], share=0.4)
def random_numbers_have_the_bits_of_the_cpu(rng, name):
    def numbers(x):
        sample = getattr(nd.random, name)
        drawn = [sample(shape=(7, 300), ctx=x.context, dtype=it) for it in ("float32", "float64")]
        return [*drawn, nd.random.randint(-5, 2**40, (33,), "int64", x.context), nd.shuffle(x)]

    agree(numbers, draw(rng, 50))


@check(["gamma", "poisson"], share=0.5)
def rejection_draws_what_the_cpu_does(rng, name):
    parameters = nd.array([0, 0.3, 1, 4.5, 30, 1e4, 1e11], dtype="float64")
    others = [parameters * 0 + 2] * (name == "gamma")
    sample = getattr(nd.random, name)
    agree(
        lambda *given: sample(*given, shape=50, dtype="float64"),
        parameters + 0.01,
        *others,
        ulps=1e4,
    )


UNARY = [operator.neg, abs, nd.tanh, nd.sqrt, nd.floor, nd.sigmoid, nd.NDArray.copy]
BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, nd.maximum, operator.lt]


def step(registers, opcode, target, a, b, p):
    """One instruction of a random program. Sums are of whole numbers, so any order is right."""
    a, b, ctx = registers[a], registers[b], registers[a].context
    rounded = lambda x: nd.where(x == x, x, nd.zeros_like(x)).clip(-9, 9).astype("int32")  # noqa: E731
    match opcode:
        case 0:
            return UNARY[p % len(UNARY)](a)
        case 1 | 2 | 3:
            return BINARY[p % len(BINARY)](a, b)
        case 4:
            return a.astype(["float16", "float32", "float64"][p % 3]) * 0.5
        case 5:
            a[1:] = b[:-1]
        case 6:
            a[:, ::-1] = a + 1
        case 7:
            a[:] = a - rounded(b).max(axis=p % 2, keepdims=True)
        case 8:
            return a / (rounded(a * b).sum(axis=p % 2, keepdims=True) + 0.5)
        case 9:
            return a.T.reshape(a.shape)
        case 10:
            a[nd.array([0, p % 3, 0], ctx)] = b[:3]
        case 11:
            return a.copyto(mx.cpu()).copyto(ctx)
        case 12:
            (mx.nd.ones(a.shape, dtype=a.dtype) * p).copyto(a)
        case 13:
            a.wait_to_read() if p % 2 else nd.flush()
        case 14:
            return nd.dot(rounded(a).astype("float32"), nd.eye(a.shape[1], k=1, ctx=ctx)) + b
    return registers[target]


@check(range(80), share=0.12)
def random_programs(rng, _):
    shape = pick(rng, [(3, 3), (5, 4), (37, 41), (64, 32), (257, 260), (20, 4100)])
    program = rng.integers(0, [15, 4, 4, 4, 60], (rng.integers(3, 30), 5)).tolist()

    def interpret(*registers):
        registers = list(registers)
        for instruction in program:
            registers[instruction[1]] = step(registers, *instruction)
        # Which of two zeros is the greater is left open.
        return [x + 0 for x in registers]

    agree(interpret, *(whole(rng, shape) / 4 for _ in range(4)), note=program)
