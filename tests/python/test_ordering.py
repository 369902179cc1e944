"""Sorting, extremes and running sums against NumPy."""

import numpy as np
import pytest
from ndweave import nd
from support import FLOATS, NUMBERS, SPLIT, array, assert_close, assert_same, random_shape, sample

every_dtype = pytest.mark.parametrize("dtype", NUMBERS)


def cases(rng, dtype):
    """Arrays with an axis of each. Some have many ties, and some NaN and infinities."""
    large = [(SPLIT,), (301, 499)] if dtype == "float32" else []
    for shape in [(1,), *(random_shape(rng) for _ in range(10)), *large]:
        x = sample(rng, shape, dtype)
        if rng.integers(2):
            x = sample(rng, shape, "uint8", 5).astype(dtype)
        if dtype in FLOATS and rng.integers(2):
            x.flat[rng.integers(x.size, size=5)] = [np.nan, -np.nan, np.inf, -np.inf, -0.0]
        yield x, int(rng.integers(-x.ndim, x.ndim))


def order(x, axis, ascending):
    """Positions in order, with NaN as the greatest and ties in their original order."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    return np.argsort(ranks if ascending else -ranks, axis, kind="stable")


@every_dtype
@pytest.mark.parametrize("ascending", [True, False])
def test_sort_and_argsort(rng, dtype, ascending):
    for x, axis in cases(rng, dtype):
        positions = order(x, axis, ascending)
        assert_same(array(x).argsort(axis, ascending), positions.astype("float32"))
        assert_same(array(x).sort(axis, ascending), np.take_along_axis(x, positions, axis))


@every_dtype
@pytest.mark.parametrize("ascending", [True, False])
def test_topk(rng, dtype, ascending):
    for x, axis in cases(rng, dtype):
        k = min(x.shape[axis], int(rng.choice([1, 2, 7, 100, 10_000])))
        positions = order(x, axis, ascending).take(range(k), axis)
        values, indices = nd.topk(array(x), axis, k, "both", ascending, "int64")
        assert_same(indices, positions.astype("int64"))
        assert_same(values, np.take_along_axis(x, positions, axis))
        mask = np.zeros_like(x)
        np.put_along_axis(mask, positions, 1, axis)
        assert_same(nd.topk(array(x), axis, k, "mask", ascending), mask)


@every_dtype
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_extreme(rng, dtype, name):
    for x, axis in cases(rng, dtype):
        for along, keepdims in [(axis, False), (axis, True), (None, False)]:
            want = np.atleast_1d(getattr(x, name)(along, keepdims=keepdims))
            assert getattr(array(x), name)(along, keepdims).tolist() == want.tolist()


@every_dtype
def test_cumsum(rng, dtype):
    for x, axis in cases(rng, dtype):
        if dtype in FLOATS:
            x = sample(rng, x.shape, "int8", 2).astype(dtype)
        exact = float if dtype in FLOATS else dtype
        assert_close(nd.cumsum(array(x), axis), x.cumsum(axis, exact), dtype)
        assert_close(nd.cumsum(array(x)), x.cumsum(dtype=exact), dtype)


def test_no_axis_means_the_flattened_array(rng):
    x = sample(rng, (70, 90), "float64")
    assert_same(array(x).sort(axis=None), np.sort(x, None))
    assert_same(array(x).argsort(axis=None, dtype="int32"), x.argsort(None).astype("int32"))


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_empty_arrays(shape):
    for function in (nd.sort, nd.argsort, nd.cumsum):
        assert_same(function(nd.zeros(shape), axis=-1), np.zeros(shape, "float32"))
