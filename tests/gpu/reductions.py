"""Reductions in each arrangement of threads, and kernels that go row by row."""

import numpy as np
from elementwise import random_view
from harness import DTYPES, GPU, agree, assert_alike, check, count, draw, pick, whole
from ndweave import nd

SHAPES = [(1,), (31,), (5000,), (300_007,), (7, 5), (700, 3), (3, 40_000), (40_000, 3), (257, 260)]
SHAPES += [(2000, 64), (9000, 33), (6, 5, 1028), (17, 300, 9), (4, 3, 50, 8), (70_000, 2)]


@check(range(70), share=0.15)
def any_axes_and_layout(rng, _):
    shape, dtype = pick(rng, SHAPES), pick(rng, ["float32"] * 6 + DTYPES)
    axes = tuple(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
    outer, key, order = random_view(rng, shape)

    def program(x):
        x = x[key].transpose(order)
        signs = (x > 0).astype("int32") * 2 - 1
        return [x.sum(axes) + 0, x.max(axes), x.min(axes), signs.prod(axes), signs]

    agree(program, whole(rng, outer, dtype), note=(shape, dtype, axes, key, order))


@check([0, 1, None], share=0.4)
def extremes_pass_nan_on(rng, axis):
    x = draw(rng, (300, 2000))
    x[rng.integers(300), rng.integers(2000)] = np.nan
    agree(lambda x: [x.max(axis), x.min(axis), x.argmax(axis), x.argmin(axis)], x)


@check([0, 1, None], share=0.4)
def long_sums_are_accurate_and_never_vary(rng, axis):
    values = rng.uniform(0.5, 1.5, (3, 200_000) if axis else (200_000, 3)).astype("float32")
    x = nd.array(values, GPU)
    first = x.sum(axis)
    assert_alike(first, nd.array(np.atleast_1d(values.sum(axis, "float64"))), ulps=2)
    assert_alike(x.sum(axis), first)


@check(share=0.3)
def thirty_totals_in_one_kernel(rng):
    agree(lambda x: [(x + nth).sum(0) for nth in range(30)], whole(rng, (300, 40)))


def softmax(x, *_):
    grown = nd.exp(x - x.max(-1, keepdims=True))
    return grown / grown.sum(-1, keepdims=True)


def layer_norm(x, gain):
    centred = x - x.mean(-1, keepdims=True)
    return centred / nd.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain


def rotation(x, gain):
    half = x.shape[-1] // 2
    return x * gain + nd.concat(-x[..., half:], x[..., :half], dim=-1)


def in_place(x, gain):
    x -= x.max(-1, keepdims=True)
    x *= (x * gain).min(-1, keepdims=True)
    return x


def nested(x, _):
    parts = x.reshape((-1, 2, x.shape[-1]))
    gaps = parts - parts.max(1, keepdims=True)
    return gaps - gaps.min((1, 2), keepdims=True)


ROWS = [(23_000, 3), (7000, 10), (2100, 32), (4, 90, 197), (130, 1024), (130, 4100), (18, 20_000)]


@check(
    [(f.__name__, s) for f in (softmax, layer_norm, rotation, in_place, nested) for s in ROWS],
    share=0.2,
)
def row_by_row(rng, name, shape):
    dtype = pick(rng, ["float32", "float32", "float64", "float16"])
    agree(
        globals()[name],
        draw(rng, shape, dtype),
        draw(rng, shape[-1], dtype),
        ulps=8,
        of_largest=True,
    )


@check(["softmax", "layer_norm"])
def rows_are_one_kernel(rng, name):
    x, gain = draw(rng, (130, 1024)).copyto(GPU), draw(rng, 1024).copyto(GPU)
    nd.waitall()
    before = count("run")
    globals()[name](x, gain).wait_to_read()
    assert count("run") == before + 1
