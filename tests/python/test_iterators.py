"""`mx.io`, by answers recorded from MXNet 1.9.1 and, under `scripts/test --services`, by MXNet."""

import copy
import json
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import array


def passes(batches, count=3):
    seen = []
    for _ in range(count):
        seen.append([(batch.data[0].tolist(), batch.pad) for batch in batches])
        batches.reset()
    return seen


FULL = [([0, 1, 2], 0)]
RECORDED = {
    "pad": [[*FULL, ([3, 4, 0], 1)]] * 3,
    "discard": [FULL] * 3,
    "roll_over": [FULL, [([3, 4, 0], 2), ([1, 2, 3], 0)], [([4, 0, 1], 1), ([2, 3, 4], 0)]],
}


@pytest.mark.parametrize("handle", RECORDED)
def test_the_last_batch(handle):
    assert passes(mx.io.NDArrayIter(np.arange(5), None, 3, False, handle)) == RECORDED[handle]


def test_padding_repeats_a_short_data_set():
    assert passes(mx.io.NDArrayIter(np.arange(2), batch_size=7), 1) == [[([0, 1] * 3 + [0], 5)]]


def test_names_dtypes_and_descriptions():
    data = {"b": np.ones((4, 3), "int32"), "a": nd.ones((9, 2), dtype="uint8")[:4]}
    batches = mx.io.NDArrayIter(data, [np.ones(4), np.ones(6)], 2)
    assert batches.provide_data == [("a", (2, 2)), ("b", (2, 3))]
    assert [name for name, _ in batches.provide_label] == ["_0_softmax_label", "_1_softmax_label"]
    assert [x.dtype for x in next(batches).data] == [np.uint8, np.float32]
    first = pickle.loads(pickle.dumps(batches.provide_data[0]))
    assert repr(first) == "DataDesc[a,(2, 2),<class 'numpy.uint8'>,NCHW]"


def test_shuffled_sequences_keep_their_labels():
    values = np.arange(21).reshape(3, 7)
    batches = mx.io.NDArrayIter(values, values[0], 2, shuffle=True, layout="TN")
    assert batches.provide_data == [("data", (3, 2))]
    data, labels = zip(*((b.data[0].asnumpy(), b.label[0].asnumpy()) for b in batches), strict=True)
    order = np.concatenate(labels).astype(int)
    assert sorted(order[:7]) == list(range(7))
    np.testing.assert_array_equal(np.concatenate(data, axis=1), values[:, order])


@pytest.mark.parametrize("has_labels", [False, True])
def test_sparse_rows_stay_sparse(has_labels):
    values = np.diag(np.arange(1.0, 8, dtype="float32"))
    labels = values.sum(axis=1) if has_labels else None
    batches = list(mx.io.NDArrayIter(array(values).tostype("csr"), labels, 3, True, "discard"))
    assert [batch.data[0].stype for batch in batches] == ["csr"] * 2
    sums = [batch.data[0].asnumpy().sum(axis=1).tolist() for batch in batches]
    assert len({*sums[0], *sums[1]}) == 6
    assert not has_labels or sums == [batch.label[0].tolist() for batch in batches]


def test_stepping_by_hand():
    batches = mx.io.NDArrayIter(np.arange(7), batch_size=2, last_batch_handle="roll_over")
    assert batches.iter_next() and batches.iter_next()
    assert batches.getdata()[0].tolist() == batches.getdata()[0].tolist() == [2, 3]
    assert batches.iter_next() and batches.iter_next()
    assert (batches.getdata()[0].tolist(), batches.getlabel()) == ([6], [])
    batches.hard_reset()
    with pytest.raises(mx.MXNetError, match="no current batch"):
        batches.getdata()
    assert next(batches).data[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"data": None},
        {"data": "file.csv"},
        {"label": np.ones(3)},
        {"batch_size": 0},
        {"last_batch_handle": "keep"},
        {"layout": "CHW"},
    ],
)
def test_refusals(options):
    with pytest.raises(mx.MXNetError, match="NDArrayIter"):
        mx.io.NDArrayIter(**{"data": np.ones((4, 2))} | options)


PROGRAM = """
import itertools, json
log = []
for count, size, shuffle, handle in itertools.product(
    [4, 6, 7], [1, 3, 4, 5], [False, True], ["pad", "discard", "roll_over"]
):
    np.random.seed(count)
    data = nd.arange(2 * count, dtype="int32").reshape(count, 2)
    batches = mx.io.NDArrayIter([data, np.arange(count)], np.arange(count), size, shuffle, handle)
    log.append(repr([batches.provide_data, batches.provide_label]))
    for reset in [batches.reset] * 3 + [batches.hard_reset, batches.reset]:
        for batch in batches:
            arrays = [[x.asnumpy().tolist(), x.dtype.__name__] for x in batch.data + batch.label]
            log.append([str(batch), arrays, batch.pad, batch.index, batches.cursor])
        reset()
"""


def test_every_batch_is_that_of_mxnet(real_mxnet):
    scope = {"mx": mx, "nd": nd, "np": np}
    exec(PROGRAM, scope)
    assert scope["log"] == json.loads(real_mxnet(PROGRAM + "print(json.dumps(log))"))


def test_a_copy_of_an_iterator_goes_on_from_the_same_batch():
    batches = mx.io.NDArrayIter(nd.arange(6), batch_size=2)
    batches.next()
    assert [it.data[0].tolist() for it in copy.deepcopy(batches)] == [[2, 3], [4, 5]]
    assert batches.next().data[0].tolist() == [2, 3]
