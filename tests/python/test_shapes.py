"""The operators that make and rearrange arrays, against NumPy."""

import numpy as np
import pytest
from ndweave import nd
from support import NUMPY_DTYPES, array, assert_same, pick, random_shape, sample


def arrays(rng, rank=None):
    """One array of each dtype, with an axis of it."""
    for dtype in NUMPY_DTYPES:
        x = sample(rng, random_shape(rng, rank), dtype)
        yield array(x), x, int(rng.integers(-x.ndim, x.ndim))


def test_permuting_axes(rng):
    for a, x, axis in arrays(rng):
        axes = rng.permutation(x.ndim).tolist()
        assert_same(a.T, x.T)
        assert_same(a.transpose(axes), x.transpose(axes))
        assert_same(a.swapaxes(axis, axes[0]), x.swapaxes(axis, axes[0]))
        assert_same(nd.moveaxis(a, axis, axes[0]), np.moveaxis(x, axis, axes[0]))
        assert_same(a.flip(axis), np.flip(x, axis))
        assert_same(nd.reverse(a, axes[:2]), np.flip(x, axes[:2]))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(513, 511), (512, 512), (3, 70_001), (70_001, 2), (5, 129, 257)])
def test_large_transposes(rng, shape, dtype):
    x = sample(rng, shape, dtype)
    assert_same(array(x).T, x.T)
    assert_same(array(x).swapaxes(-1, -2) * 2, x.swapaxes(-1, -2) * 2)


def test_adding_and_removing_axes(rng):
    for a, x, axis in arrays(rng):
        assert_same(a.expand_dims(axis), np.expand_dims(x, axis))
        assert_same(a.expand_dims(axis).squeeze(axis), x)
        assert_same(a.flatten(), x.reshape(len(x), -1))
        assert_same(nd.reshape_like(a.reshape(-1), a), x)
        assert (a.shape_array().tolist(), a.size_array().tolist()) == (list(x.shape), [x.size])


def test_joining(rng):
    for a, x, axis in arrays(rng):
        y = x.take(range(rng.integers(x.shape[axis] + 1)), axis)
        assert_same(nd.concat(a, array(y), a, dim=axis), np.concatenate([x, y, x], axis))
        assert_same(nd.concatenate([array(y), a], axis), np.concatenate([y, x], axis))
        assert_same(nd.stack(a, a.flip(0), axis=axis), np.stack([x, x[::-1]], axis))


def test_joining_more_arrays_than_the_window_holds(rng):
    x = sample(rng, (150, 4099), "float32")
    assert_same(nd.stack(*(array(row) + 1 for row in x), axis=1), x.T + 1)


def test_splitting(rng):
    for a, x, axis in arrays(rng):
        cuts = sorted({int(cut) for cut in rng.integers(x.shape[axis] + 1, size=3)})
        for got, want in zip(nd.split_v2(a, cuts, axis), np.split(x, cuts, axis), strict=True):
            assert_same(got, want)
        y = x.repeat(3, axis)
        for got, want in zip(nd.split(array(y), 3, axis), np.split(y, 3, axis), strict=True):
            assert_same(got, want)


def test_slicing(rng):
    for a, x, axis in arrays(rng):
        begin = [int(rng.integers(n)) for n in x.shape]
        step = [pick(rng, [1, 2, -1]) for _ in x.shape]
        end = [None] * x.ndim
        want = x[tuple(map(slice, begin, end, step))]
        assert_same(a.slice(begin, end, step), want)
        assert_same(a.slice_like(array(want)), x[tuple(map(slice, want.shape))])
        rest = range(begin[axis], x.shape[axis])
        assert_same(a.slice_axis(axis, begin[axis], None), x.take(rest, axis))


def test_repeating(rng):
    for a, x, axis in arrays(rng):
        reps = rng.integers(1, 3, rng.integers(1, 6)).tolist()
        assert_same(a.tile(reps), np.tile(x, reps))
        assert_same(a.repeat(3, axis), x.repeat(3, axis))
        assert_same(a.repeat(2), x.repeat(2))
        thin = x.take([0], axis)
        want = np.broadcast_to(thin, x.shape)
        assert_same(array(thin).broadcast_to(x.shape), want)
        assert_same(array(thin).broadcast_like(a), want)
        assert_same(nd.broadcast_axis(array(thin), axis, x.shape[axis]), want)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
@pytest.mark.parametrize("rank", [4, 5])
def test_pad(rng, mode, rank):
    for a, x, _ in arrays(rng, rank):
        widths = [(0, 0)] * 2 + [rng.integers(n, size=2).tolist() for n in x.shape[2:]]
        value = {"constant_values": 1} if mode == "constant" else {}
        flat = [width for pair in widths for width in pair]
        assert_same(nd.pad(a, mode, flat, 1), np.pad(x, widths, mode, **value))


def test_pad_reflects_only_once_as_mxnet_does():
    with pytest.raises(ValueError, match="at most 2 elements, not 3"):
        nd.pad(nd.ones(3), "reflect", (0, 3))


def test_diag(rng):
    for a, x, _ in arrays(rng, 3):
        first, second, _ = rng.permutation(3).tolist()
        k = int(rng.integers(-2, 3))
        assert_same(nd.diag(a, k, first, second), x.diagonal(k, first, second))
        assert_same(nd.diag(a.reshape(-1)[:80], k), np.diag(x.ravel()[:80], k))


@pytest.mark.parametrize(("block", "height", "width"), [(1, 2, 3), (2, 3, 5), (3, 17, 19)])
def test_depth_and_space(rng, block, height, width):
    x = sample(rng, (2, 3 * block**2, height, width), "float32")
    blocks = x.reshape(2, block, block, 3, height, width).transpose(0, 3, 4, 1, 5, 2)
    want = blocks.reshape(2, 3, height * block, width * block)
    assert_same(nd.depth_to_space(array(x), block), want)
    assert_same(nd.space_to_depth(array(want), block), x)


def test_empty_arrays():
    x = np.zeros((2, 0, 3), "float32")
    a = array(x)
    assert_same(a.T, x.T)
    assert_same(a.flip(1), x)
    assert_same(a.tile((2, 2, 2)), np.tile(x, (2, 2, 2)))
    assert_same(a.repeat(2, 0), x.repeat(2, 0))
    assert_same(nd.stack(a, a), np.stack([x, x]))
    assert_same(a.flatten(), x.reshape(2, 0))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_constant_arrays(dtype):
    for shape in [(), (0, 2), (3, 5), (71, 73)]:
        assert_same(nd.zeros(shape, dtype=dtype), np.zeros(shape, dtype))
        assert_same(nd.ones(shape, dtype=dtype), np.ones(shape, dtype))
        assert_same(nd.full(shape, 7, dtype=dtype), np.full(shape, 7, dtype))
    for rows, columns, k in [(3, 3, 0), (3, 5, 1), (90, 70, -4), (2, 2, 5)]:
        assert_same(nd.eye(rows, columns, k, dtype=dtype), np.eye(rows, columns, k, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("count", [1, 37, 5003, 300_007])
def test_ranges(dtype, count):
    assert_same(nd.arange(count, dtype=dtype), np.arange(count, dtype=dtype))
    falling = np.arange(count, -count, -3, dtype=dtype)
    assert_same(nd.arange(count, -count, -3, repeat=2, dtype=dtype), falling.repeat(2))
    for endpoint in (True, False):
        want = np.linspace(0, 2 * (count - endpoint), count, endpoint, dtype=dtype)
        assert_same(nd.linspace(0, 2 * (count - endpoint), count, endpoint, dtype=dtype), want)
