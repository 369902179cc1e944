"""The Sequence operators, `boolean_mask` and `arange_like`."""

import numpy as np
import pytest
from ndweave import autograd, nd
from support import NUMBERS, array, assert_same, failure, sample


def references(data, lengths):
    """Masked with 7, the last steps, and reversed, for steps along axis 0."""
    masked, last, mirrored = data.copy(), data[0].copy(), data.copy()
    for at, length in enumerate(lengths):
        masked[length:, at] = 7
        last[at] = data[max(length - 1, 0), at]
        mirrored[:length, at] = data[:length, at][::-1]
    return masked, last, mirrored


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (4, 6, 2, 3), (30, 20, 17)])
@pytest.mark.parametrize("axis", [0, 1])
def test_sequences_of_different_lengths(rng, dtype, shape, axis):
    data, lengths = sample(rng, shape, dtype), rng.integers(0, shape[0] + 1, shape[1])
    masked, last, mirrored = references(data, lengths)
    given = array(data.swapaxes(0, axis)), nd.array(lengths), True
    assert_same(nd.SequenceMask(*given, value=7, axis=axis), masked.swapaxes(0, axis))
    assert_same(nd.SequenceLast(*given, axis=axis), last)
    assert_same(nd.SequenceReverse(*given, axis=axis), mirrored.swapaxes(0, axis))


def test_sequences_without_lengths_are_whole(rng):
    data = sample(rng, (4, 3, 2), "float32")
    assert_same(nd.SequenceMask(array(data)), data)
    assert_same(nd.SequenceLast(array(data), axis=1), data[:, -1])
    assert_same(nd.SequenceReverse(array(data)), data[::-1])


def test_lengths_are_truncated_and_clipped(rng):
    data, lengths = sample(rng, (3, 6), "float32"), [-2, np.nan, -np.inf, 2.9, 1e30, np.inf]
    masked, last, mirrored = references(data, [0, 0, 0, 2, 3, 3])
    given = array(data), nd.array(lengths), True
    assert_same(nd.SequenceMask(*given, value=7), masked)
    assert_same(nd.SequenceLast(*given), last)
    assert_same(nd.SequenceReverse(*given), mirrored)


def test_gradients_reach_only_the_steps_that_count():
    x, lengths = nd.array([[1, 2], [3, np.nan]]), nd.array([2, 1])
    x.attach_grad()
    with autograd.record():
        y = nd.SequenceMask(x, lengths, True).sum() + 10 * nd.SequenceLast(x, lengths, True).sum()
    y.backward()
    assert (y.item(), x.grad.tolist()) == (56, [[1, 11], [11, 0]])


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_boolean_mask(rng, axis, share):
    data = sample(rng, (6, 5, 4), "int32")
    mask = rng.random(data.shape[axis]) < share
    for index in array(mask), nd.array(mask * -0.5):
        assert_same(nd.contrib.boolean_mask(array(data), index, axis), data.compress(mask, axis))


def test_arange_like():
    like = nd.zeros((2, 3))
    assert_same(nd.contrib.arange_like(like, 1, 0.5, 2), np.float32([[1, 1, 1.5], [1.5, 2, 2]]))
    assert_same(nd.contrib.arange_like(like, step=-1, axis=-1), np.float32([0, -1, -2]))
    large = nd.contrib.arange_like(like.astype("int64"), 2**60, axis=0)
    assert_same(large, np.int64([2**60, 2**60 + 1]))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: nd.SequenceMask(x, use_sequence_length=True), "give both or neither"),
        (lambda x: nd.SequenceMask(x, nd.ones(2)), "give both or neither"),
        (lambda x: nd.SequenceReverse(x, nd.ones(3), True), "must have the shape (2,)"),
        (lambda x: nd.SequenceLast(x, axis=2), "0 or 1, not 2"),
        (lambda x: nd.SequenceLast(x[0]), "not the shape (2,)"),
        (lambda x: nd.SequenceLast(x[:0]), "no last step"),
        (lambda x: nd.contrib.boolean_mask(x, nd.ones(2)), "must have the shape (3,)"),
        (lambda x: nd.contrib.arange_like(x, repeat=0), "at least 1"),
    ],
)
def test_errors(call, words):
    assert words in str(failure(lambda: call(nd.ones((3, 2)))))
