"""Transfers, batches and epochs over random layouts and dtypes, against NumPy."""

import ndweave as mx
import numpy as np
import pytest
from layouts import any_layout, converted, gapped, laid_out, strides_in
from ndweave import _core, nd
from ndweave import tensor as tz
from support import NUMPY_DTYPES, array, assert_same, pick, random_shape, sample

EDGES = [0.5, -0.5, 1.5, 2.5, np.nan, np.inf, -np.inf]
EDGES += [
    sign * (2.0**bits - less)
    for sign in (1, -1)
    for bits in (7, 8, 15, 16, 31, 32, 63, 64)
    for less in (0, 0.5)
]


def awkward(rng, shape, dtype):
    values = sample(rng, shape, dtype, pick(rng, [None, 300]))
    if values.dtype.kind == "f":
        edges = converted(rng.choice(EDGES, shape), dtype)
        return np.where(rng.random(shape) < 0.5, values, edges)
    return values


@pytest.mark.parametrize("target", NUMPY_DTYPES)
@pytest.mark.parametrize("source", NUMPY_DTYPES)
def test_a_transformer_gives_what_numpy_does(rng, source, target):
    for shape in [random_shape(rng), random_shape(rng), pick(rng, [(), (3, 0), (1, 1)])]:
        x = tz.tensor(shape, source, any_layout(rng, shape))
        move = tz.transformer(x, tz.tensor(shape, target, any_layout(rng, shape)))
        for _ in range(2):
            values = awkward(rng, shape, source)
            tz.transfer(values, x)
            assert_same(move(), converted(values, target), (tz.desc(x), move))
        there = move.output.asnumpy()
        x[...] = 1
        # NumPy also calls the cast from 64-bit integers to float64 safe.
        is_exact = np.can_cast(source, target) and ("int64" not in source or source == target)
        assert_same(move.revert()(), values if is_exact else converted(there, source))


def test_bfloat16_converts_as_float32_does():
    x = tz.transfer([2.5, -200, 1e30, np.nan], tz.tensor(4, "bfloat16"))
    assert tz.transfer(x, tz.tensor(4, "int8")).tolist() == [2, -128, 127, 0]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((9, 3, 448, 448), "float32"), ((11, 5, 301, 331), "float32"), ((3, 80, 96, 128), "float64")],
)
def test_copies_that_are_too_large_for_the_caches(rng, shape, dtype):
    values = rng.random(shape, dtype)
    there = tz.connector(array(values), "nhwc")
    assert_same(tz.storage(there()), values.transpose(0, 2, 3, 1).ravel())
    there.input[:] = 0
    assert_same(there.revert()(), values)


def test_a_transfer_leaves_the_gaps_alone_and_fills_a_prefix_in_logical_order(rng):
    for _ in range(30):
        shape = tuple(rng.integers(2, 5, rng.integers(1, 5)))
        strides, whole = gapped(rng, shape), nd.full(4000, -1)
        count = int(rng.integers(np.prod(shape) + 3))
        tz.transfer(range(count), tz.offset(tz.view(whole, tz.desc(shape, None, strides)), 5))
        positions = (5 + np.tensordot(strides, np.indices(shape), 1)).ravel()[:count]
        want = np.full(4000, -1, np.float32)
        want[positions] = range(len(positions))
        assert_same(whole, want)


def test_overlapping_ends_are_read_first():
    x = nd.arange(6)
    assert tz.shuffler(x, x)([5, 0, 1, 2]).tolist() == [5, 0, 1, 2, 4, 5]
    assert tz.batcher(x, x, 4)(0, 1).tolist() == [5, 5, 0, 1, 2, 5]


def random_ends(rng):
    """A source, its values with the samples first, and a target with a batch axis of its own."""
    each = pick(rng, [(), (0,), (5,), (3, 4, 5), (700,), (3, 110, 101)])
    ends, dtype = [], pick(rng, NUMPY_DTYPES)
    for count in rng.integers(1, 6 if len(each) == 3 else 40, 2):
        axis = pick(rng, [0, int(rng.integers(len(each) + 1))])
        shape = (*each[:axis], int(count), *each[axis:])
        values = sample(rng, shape, pick(rng, [dtype, "float32"]), 100)
        ends.append(laid_out(values, any_layout(rng, shape), batch_index=axis))
    return ends[0], converted(samples(ends[0]), ends[1].dtype), ends[1]


def samples(x):
    return np.moveaxis(x.asnumpy(), tz.desc(x).batch_index, 0)


@pytest.mark.parametrize("case", range(40))
def test_batchers_and_shufflers_move_just_their_samples(rng, case):
    x, values, y = random_ends(rng)
    want = samples(y)
    size = int(rng.integers(1, min(len(values), len(want)) + 1))
    src, dst = (int(rng.integers(len(end) - size + 1)) for end in (values, want))
    want[dst : dst + size] = values[src : src + size]
    np.testing.assert_array_equal(samples(tz.batcher(x, y, size)(src, dst)), want)

    shuffle = tz.shuffler(x, y)
    for count in [len(want), size]:
        indices = rng.integers(len(values), size=count)
        want[:count] = values[indices]
        np.testing.assert_array_equal(samples(shuffle(indices)), want)


@pytest.mark.parametrize("prepare", [tz.batcher, tz.shuffler])
@pytest.mark.parametrize("case", range(30))
def test_an_epoch_visits_each_sample_once_with_its_label(rng, prepare, case):
    x, values, y = random_ends(rng)
    before, count, size = y.asnumpy(), len(values), tz.batch_size(y)
    batches = list(prepare(x, y).epoch(nd.arange(count, dtype="int32")))
    order = np.concatenate([labels.asnumpy() for _, labels in batches])
    assert (sorted(order) if prepare is tz.shuffler else list(order)) == list(range(count))
    np.testing.assert_array_equal(np.concatenate([samples(b) for b, _ in batches]), values[order])
    assert [len(b) for _, b in batches] == [min(size, count - at) for at in range(0, count, size)]
    assert {batch.dtype for batch, _ in batches} == {y.dtype}
    assert_same(y, before)


def test_batches_have_the_layout_of_the_target():
    pick_three = tz.shuffler(tz.tensor((5, 3, 2, 4)), tz.tensor((3, 3, 2, 4), "int8", "chwn"))
    layouts = [tz.layout(batch) for batch in pick_three.epoch()]
    assert layouts == [strides_in((n, 3, 2, 4), (1, 2, 3, 0)) for n in (3, 2)]
    assert list(tz.shuffler(nd.zeros((0, 2)), nd.zeros((3, 2))).epoch()) == []


def test_shuffles_follow_the_seed_and_favour_no_order():
    shuffle = tz.shuffler(nd.arange(4), nd.zeros(2))

    def draws(count):
        mx.random.seed(3)
        pairs = [tuple(shuffle().tolist()) for _ in range(count)]
        return pairs, [tuple(np.concatenate(list(shuffle.epoch()))) for _ in range(count)]

    assert draws(5) == draws(5)
    for drawn, kinds in zip(draws(1200), [12, 24], strict=True):
        _, counts = np.unique(drawn, axis=0, return_counts=True)
        assert len(counts) == kinds
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 2.5 * kinds


@pytest.mark.parametrize("each", [(3, 2, 2), (3, 40, 40), (3, 128, 128)])
@pytest.mark.parametrize("source", [("float32", "nchw"), ("uint8", "nhwc"), ("float64", "chwn")])
def test_a_prepared_transfer_allocates_nothing(each, source):
    x, y = tz.tensor((8, *each), *source), tz.tensor((4, *each))
    whole, batch = tz.transformer(tz.view(x, 4), y), tz.batcher(x, y, 3)
    shuffle, back = tz.shuffler(x, y), whole.revert()
    nd.waitall()
    before = _core.allocations()
    for call in [whole, back, lambda: batch(5, 1), shuffle, lambda: shuffle([7, 0])]:
        call().wait_to_read()
    assert _core.allocations() == before
    (x + 1).wait_to_read()
    assert _core.allocations() > before


def test_a_tensor_keeps_its_batch_axis_on_another_device():
    x = mx.tensor.transfer(range(4), mx.tensor.tensor((2, 2), layout="tn"))
    y = mx.tensor.tensor((2, 2), layout="tn")
    assert mx.tensor.shuffler(x.as_in_context(mx.cpu(1)), y)([1, 0]).tolist() == [[1, 0], [3, 2]]


def test_a_sequence_fills_a_numpy_array_in_memory_order():
    target = np.zeros((2, 3), order="F")
    assert mx.tensor.transfer(range(6), target).tolist() == [[0, 2, 4], [1, 3, 5]]
