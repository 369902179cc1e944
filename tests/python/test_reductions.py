"""Reductions and normalisations against NumPy."""

import numpy as np
import pytest
from ndweave import nd
from support import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SPLIT,
    array,
    assert_close,
    assert_same,
    random_shape,
    sample,
)

LARGE = [(SPLIT,), (3, 100_003), (100_003, 3), (71, 63, 67)]


def reductions(rng, large=False):
    """Shapes, each with the arguments of a reduction as `nd` and as NumPy spell them."""
    for shape in [random_shape(rng) for _ in range(12)] + (LARGE * 2 if large else []):
        rank, keepdims = len(shape), bool(rng.integers(2))
        axes = [int(axis) for axis in rng.permutation(rank)[: rng.integers(rank + 1)]]
        exclude = bool(axes) and rng.random() < 0.3
        given = tuple(axis - rank * int(rng.integers(2)) for axis in axes) or None
        meant = tuple(set(range(rank)) - set(axes) if exclude else axes or range(rank))
        ours = {"axis": given, "keepdims": keepdims} | ({"exclude": True} if exclude else {})
        yield shape, ours, {"axis": meant, "keepdims": keepdims}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sum", "mean", "nansum"])
def test_float_totals(rng, name, dtype):
    for shape, ours, theirs in reductions(rng, large=dtype == "float32"):
        x = sample(rng, shape, dtype)
        if name == "nansum":
            x[rng.random(shape) < 0.1] = np.nan
        want = np.atleast_1d(getattr(np, name)(x.astype(np.longdouble), **theirs))
        scale = getattr(np, name)(abs(x.astype(float)), **theirs).max() if dtype != "float16" else 1
        assert_close(getattr(array(x), name)(**ours), want, dtype, scale, (shape, ours))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_totals_wrap_and_means_truncate(rng, dtype):
    for shape, ours, theirs in reductions(rng, large=dtype == "int32"):
        x = sample(rng, shape, dtype)
        assert_same(array(x).sum(**ours), np.atleast_1d(x.sum(dtype=dtype, **theirs)))
        assert_same(array(x | 1).prod(**ours), np.atleast_1d((x | 1).prod(dtype=dtype, **theirs)))
        x = sample(rng, shape, dtype, 2**31)
        assert_same(array(x).mean(**ours), np.atleast_1d(x.mean(**theirs)).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["prod", "nanprod"])
def test_float_products(rng, name, dtype):
    for shape, ours, theirs in reductions(rng):
        x = rng.choice([-1.0, 1.0], shape).astype(dtype)
        x.flat[rng.integers(x.size, size=12)] = [2, 0.5, 3] * 3 + [5, 7, np.nan]
        assert_same(getattr(array(x), name)(**ours), np.atleast_1d(getattr(np, name)(x, **theirs)))


@pytest.mark.parametrize("dtype", [*NUMBERS, "bool"])
@pytest.mark.parametrize("name", ["max", "min", "any", "all"])
def test_extremes_and_tests(rng, name, dtype):
    for shape, ours, theirs in reductions(rng, large=dtype == "float32"):
        x = sample(rng, shape, dtype)
        x.flat[rng.integers(x.size)] = np.nan if dtype in FLOATS and rng.integers(2) else 0
        if name == "any":
            x[rng.random(shape) < 0.99] = 0
        assert_same(getattr(array(x), name)(**ours), np.atleast_1d(getattr(np, name)(x, **theirs)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_norms_and_spreads(rng, dtype):
    for shape, ours, theirs in reductions(rng):
        if "exclude" in ours:
            continue
        x = sample(rng, shape, dtype, 1)
        a, wide = array(x), x.astype(np.longdouble)
        mean, variance = nd.moments(a, axes=ours["axis"], keepdims=ours["keepdims"])
        for got, want in [
            (a.norm(1, **ours), abs(wide).sum(**theirs)),
            (a.norm(**ours), np.sqrt((wide**2).sum(**theirs))),
            (a.var(**ours), wide.var(**theirs)),
            (a.std(**ours), wide.std(**theirs)),
            (mean, wide.mean(**theirs)),
            (variance, wide.var(**theirs)),
        ]:
            assert_close(got, np.atleast_1d(want), dtype, 1, (shape, ours))


def test_variance_survives_a_large_mean(rng):
    x = (1e4 + rng.standard_normal(10_000)).astype("float32")
    assert array(x).var(ddof=1).item() == pytest.approx(x.astype(float).var(ddof=1), rel=1e-4)


@pytest.mark.parametrize("shape", [(2**22,), (2**21, 2), (2, 2**21)])
def test_long_float32_sums_do_not_drift(shape):
    total = nd.full(shape, 0.1).sum(axis=int(np.argmax(shape)))
    np.testing.assert_allclose(total.asnumpy(), max(shape) * float(np.float32(0.1)), rtol=2e-6)


def test_a_reduction_ends_a_chain_over_views(rng):
    for shape, ours, theirs in reductions(rng, large=True):
        x, y = sample(rng, shape[::-1], "int32"), sample(rng, shape[-1], "int32")
        got = (array(x).T * array(y)[::-1] + 3).sum(**ours)
        assert_same(got, np.atleast_1d((x.T * y[::-1] + 3).sum(dtype="int32", **theirs)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax(rng, dtype):
    for _ in range(12):
        x = (sample(rng, random_shape(rng), dtype) + 1000).astype(dtype)
        axis = int(rng.integers(-x.ndim, x.ndim))

        def logs(scores, axis=axis):
            shifted = scores.astype(np.longdouble) - scores.max(axis, keepdims=True)
            return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))

        a = array(x)
        assert_close(a.softmax(axis=axis), np.exp(logs(x)), dtype)
        assert_close(a.softmin(axis=axis), np.exp(logs(-x)), dtype)
        assert_close(a.softmax(axis=axis, temperature=2), np.exp(logs(x / 2)), dtype)
        assert_close(a.log_softmax(axis=axis), logs(x), dtype, 1)


@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (0, 5000)])
@pytest.mark.parametrize("name", ["sum", "prod", "any", "all"])
def test_empty_arrays(name, shape):
    x = np.zeros(shape, "float32")
    for axis in (0, 1, None):
        assert_same(getattr(array(x), name)(axis), np.atleast_1d(getattr(x, name)(axis)))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "max", "min", "norm"])
def test_zero_dim_arrays(name):
    assert getattr(nd.full((), 3), name)().tolist() == [3]
