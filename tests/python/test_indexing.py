"""Reading and writing through indices, and the gathering operators, against NumPy."""

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import NUMPY_DTYPES, array, assert_same, pick, random_shape, sample

seeds = pytest.mark.parametrize("batch", range(8))


def random_slice(rng, length):
    def end():
        return None if rng.random() < 0.6 else int(rng.integers(-length - 2, length + 3))

    return slice(end(), end(), pick(rng, [None, None, 1, 2, 3, -1, -2]))


def basic_key(rng, shape):
    key = [int(rng.integers(-n, n)) if rng.random() < 0.25 else random_slice(rng, n) for n in shape]
    start, stop = sorted(rng.integers(len(key) + 1, size=2))
    if rng.random() < 0.3:
        key[start:stop] = [...]
    elif rng.random() < 0.3:
        del key[stop:]
    if rng.random() < 0.3:
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def advanced_key(rng, shape):
    """Index arrays that broadcast together, or a mask, among slices, integers and new axes."""
    key = [int(rng.integers(-n, n)) if rng.random() < 0.2 else random_slice(rng, n) for n in shape]
    if rng.random() < 0.3:
        start = rng.integers(len(shape))
        stop = rng.integers(start, len(shape)) + 1
        key[start:stop] = [rng.random(shape[start:stop]) < rng.random()]
    else:
        common = pick(rng, [(0,), (1,), (5,), (3, 4), (40,)])
        for axis in rng.permutation(len(shape))[: rng.integers(len(shape)) + 1]:
            own = tuple(n if rng.random() < 0.8 else 1 for n in common)
            key[axis] = rng.integers(-shape[axis], shape[axis], own)
    if rng.random() < 0.2:
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def respelled(rng, key):
    """The same key, with each array as a NumPy array, a list or an NDArray."""

    def respell(part):
        if not isinstance(part, np.ndarray):
            return part
        dtype = "bool" if part.dtype == bool else pick(rng, ["int32", "int64", "float32"])
        return pick(rng, [part, part.tolist() if part.size else part, nd.array(part, dtype=dtype)])

    return tuple(map(respell, key))


def cases(rng, make_key):
    for _ in range(60):
        x = sample(rng, random_shape(rng), pick(rng, NUMPY_DTYPES))
        yield x, make_key(rng, x.shape)


@seeds
@pytest.mark.parametrize("make_key", [basic_key, advanced_key])
def test_reading(rng, make_key, batch):
    for x, key in cases(rng, make_key):
        assert_same(array(x)[respelled(rng, key)], np.atleast_1d(x[key]), (x.shape, key))
        with mx.np_shape():
            assert_same(array(x)[respelled(rng, key)], x[key], (x.shape, key))


@seeds
@pytest.mark.parametrize("make_key", [basic_key, advanced_key])
def test_writing(rng, make_key, batch):
    for x, key in cases(rng, make_key):
        a, shape = array(x), x[key].shape
        shape = tuple(n if rng.random() < 0.8 else 1 for n in shape[rng.integers(len(shape) + 1) :])
        value = sample(rng, shape, x.dtype)
        a[respelled(rng, key)] = pick(rng, [value, array(value)]) if shape else value.item()
        x[key] = value
        assert_same(a, x, (x.shape, key, shape))


@seeds
@pytest.mark.parametrize("side", [8, 100])
def test_overlapping_writes_read_their_source_first(rng, side, batch):
    x = sample(rng, (side, side), "int32")
    a = array(x)

    def window(height, width):
        top, left = (int(rng.integers(side - n + 1)) for n in (height, width))
        return slice(top, top + height), slice(left, left + width)

    for _ in range(40):
        size = side - int(rng.integers(3)), side - int(rng.integers(2))
        to, source, step = window(*size), window(*size), pick(rng, [1, 1, -1])
        if rng.integers(2):
            a[to] += a[source][::step]
            x[to] += x[source][::step].copy()
        else:
            a[to] = a[source][::step] * 3 + 1
            x[to] = x[source][::step] * 3 + 1
    assert_same(a, x)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (2, 0), (0, 0, 4)])
def test_an_empty_axis_of_a_mask_fits_any_axis(rng, shape):
    x, mask = sample(rng, (2, 3, 4), "float32"), np.zeros(shape, bool)
    a = array(x)
    assert_same(a[mask], x[mask])
    a[mask] = 7
    assert_same(a, x)
    with pytest.raises(IndexError, match="mask of shape"):
        a[np.zeros((0, 5), bool)]


def test_large_masks_and_index_arrays(rng):
    x = sample(rng, 300_007, "float32")
    a, positions = array(x), rng.integers(-1000, 1000, 200_003)
    assert_same(a[(a > 0).astype("bool")], x[x > 0])
    assert_same(a[positions], x[positions])
    a[positions] = a[: len(positions)]
    x[positions] = x[: len(positions)].copy()
    assert_same(a, x)


@seeds
@pytest.mark.parametrize("mode", ["clip", "wrap"])
def test_take_and_pick(rng, mode, batch):
    x = sample(rng, random_shape(rng), pick(rng, NUMPY_DTYPES))
    axis = int(rng.integers(-x.ndim, x.ndim))
    n = x.shape[axis]
    indices = rng.integers(-2 * n, 2 * n, (3, 5))
    assert_same(nd.take(array(x), nd.array(indices), axis, mode), x.take(indices, axis, mode=mode))

    indices = rng.integers(-2 * n, 2 * n, x.take([0], axis).shape)
    want = np.take_along_axis(x, indices % n if mode == "wrap" else indices.clip(0, n - 1), axis)
    assert_same(nd.pick(array(x), nd.array(indices), axis, True, mode), want)


@seeds
def test_gather_nd_and_scatter_nd(rng, batch):
    x = sample(rng, random_shape(rng), pick(rng, NUMPY_DTYPES))
    leading = x.shape[: rng.integers(x.ndim) + 1]
    flat = rng.permutation(np.prod(leading))[:5000]
    indices = np.array(np.unravel_index(flat, leading))
    assert_same(nd.unravel_index(array(flat), shape=leading), indices.astype(flat.dtype))
    assert_same(nd.ravel_multi_index(array(indices), shape=leading), flat.astype(indices.dtype))

    gathered = nd.gather_nd(array(x), array(indices))
    assert_same(gathered, x[tuple(indices)])
    want = np.zeros_like(x)
    want[tuple(indices)] = x[tuple(indices)]
    assert_same(nd.scatter_nd(gathered, array(indices), x.shape), want)


@pytest.mark.parametrize("rows", [5, 5003])
def test_batch_take_and_one_hot(rng, rows):
    x, indices = sample(rng, (rows, 7), "float32"), rng.integers(0, 7, rows).astype("int32")
    hot = np.eye(7, dtype="float32")[indices]
    assert_same(nd.batch_take(array(x), array(indices)), x[np.arange(rows), indices])
    assert_same(nd.one_hot(array(indices), 7, 5, -1), hot * 6 - 1)
    assert_same(nd.onehot_encode(nd.array(indices), array(x)), hot)


def test_reversed_gives_the_rows_from_the_last():
    assert [row.tolist() for row in reversed(nd.eye(2))] == [[0, 1], [1, 0]]


def test_take_refuses_an_index_out_of_range_even_of_empty_slices():
    empty = nd.zeros((3, 1)).as_np_ndarray()[:, :0].as_nd_ndarray()
    assert nd.take(empty, nd.array([2, -3]), mode="raise").shape == (2, 0)
    with pytest.raises(IndexError, match="index 7"):
        nd.take(empty, nd.array([2, 7]), mode="raise").wait_to_read()
