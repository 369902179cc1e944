"""Known answers for descriptors and transfers, and what is refused.

Answers 1 to 13 are Deep Diamond's, and 14 follows oneDNN's conversion.
"""

import copy
import itertools
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from ndweave import tensor as tz


def holding(values, shape, layout=None, dtype=None):
    return tz.transfer(values, tz.tensor(shape, dtype, layout))


def memory(x):
    return tz.storage(x).tolist()


def upto(last):
    return list(range(1, last + 1))


def test_1_strides_of_tags():
    assert tz.layout(tz.tensor((3, 2, 2, 1), layout="nhwc")) == (4, 1, 2, 2)
    assert tz.layout(tz.tensor((2, 3, 4, 5), layout="nchw")) == (60, 20, 5, 1)


def test_2_rows_to_columns():
    y = tz.connector(holding(range(6), (2, 3), "nc"), "cn")()
    assert (tz.layout(y), memory(y)) == ((1, 2), [0, 3, 1, 4, 2, 5])


def test_3_a_transformer_between_views():
    x = holding(itertools.count(0, 10), (2, 3, 4, 5), "nchw")
    y = tz.tensor((2, 3, 4, 5), layout="nhwc")
    tz.transformer(tz.view(x, (1, 3, 4, 5)), tz.view(y, (1, 3, 4, 5)))()
    assert memory(y)[34] == 310
    assert not any(memory(y)[60:])


def test_4_offsets():
    x = holding(range(6), (6, 1, 1, 1))
    three, four = tz.view(x, tz.desc((1, 3, 1, 1), layout=(3, 1, 1, 1))), tz.view(x, 4)
    assert tz.offset(three, 3) is three
    assert (memory(three), memory(tz.offset(four, 1))) == ([3, 4, 5], [1, 2, 3, 4])


def test_5_offsets_are_absolute():
    x = holding(itertools.repeat(100), (1, 3, 3, 1))
    tz.transfer([1, 2], tz.offset(tz.offset(tz.view(x, (1, 2, 1, 1)), 1), 1))
    assert memory(x) == [100, 1, 100, 100, 2, 100, 100, 100, 100]


def columns():
    return tz.tensor((3, 2, 1, 1), layout=(1, 3, 1, 1))


def test_6_a_batcher():
    batch = tz.batcher(holding(upto(14), (7, 2, 1, 1)), columns())
    assert memory(batch(0, 0)) == [1, 3, 5, 2, 4, 6]
    assert memory(batch(1, 0)) == [3, 5, 7, 4, 6, 8]
    for positions in [(8,), (-1,), (0, -1), (5,), (0, 1)]:
        with pytest.raises(IndexError, match="batcher"):
            batch(*positions)
    assert memory(batch.output) == [3, 5, 7, 4, 6, 8]


def test_7_a_smaller_batch():
    batch = tz.batcher(holding(upto(14), (7, 2, 1, 1)), columns(), 2)
    assert memory(batch(1, 1)) == [0, 3, 5, 0, 4, 6]


def test_8_sequences():
    y = tz.transfer(holding(upto(14), (2, 7, 1), "ntc"), tz.tensor((2, 7, 1), layout="tnc"))
    assert memory(y) == [*range(1, 14, 2), *range(2, 15, 2)]


def test_9_a_view_along_the_second_axis():
    v, y = tz.view(holding(upto(14), (2, 7, 1), "tnc"), 3), tz.tensor((2, 3, 1), layout="tnc")
    assert memory(tz.transfer(v, y)) == [1, 2, 3, 8, 9, 10]
    assert memory(tz.transfer(tz.offset(v, 3), y)) == [4, 5, 6, 11, 12, 13]


def test_10_a_shuffler():
    shuffle = tz.shuffler(holding(upto(12), (6, 2, 1, 1)), columns())
    assert memory(shuffle([0, 2, 1])) == [1, 5, 3, 2, 6, 4]
    for indices in [[0, 2, 1, 1], [3, 4, 8], [3, -1], [2**70], [0.5], [[0]], itertools.count(), 1]:
        with pytest.raises(mx.MXNetError, match="shuffler"):
            shuffle(indices)
        assert memory(shuffle.output) == [1, 5, 3, 2, 6, 4]
    assert memory(shuffle([0, 1])) == [1, 3, 3, 2, 4, 4]
    assert memory(shuffle(nd.array([5]))) == memory(shuffle([])) == [11, 3, 3, 12, 4, 4]


def test_11_saturation():
    x = holding(range(-6, 6), (6, 2, 1, 1), dtype="int8")
    y = tz.transfer(tz.transfer(x, tz.tensor(x.shape)), tz.tensor(x.shape, "uint8"))
    assert memory(y) == [0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5]


def test_12_connectors():
    x = holding(range(120), (2, 3, 4, 5), "nchw")
    assert tz.connector(x, "nchw")() is tz.connector(tz.desc(x), x).input is x
    other = tz.connector(x, "nhwc")
    assert other.input is x
    other.output[:] = 7
    assert memory(x) == list(range(120))


def test_13_shapes_and_prefixes():
    with pytest.raises(ValueError, match=r"transfer.*\(2, 1, 2, 1\).*\(2, 1, 1, 1\)"):
        tz.transfer(tz.tensor((2, 1, 2, 1)), tz.tensor((2, 1, 1, 1)))
    assert memory(tz.transfer([1, 10], holding([33] * 4, (2, 1, 2, 1)))) == [1, 10, 33, 33]


def test_14_rounding():
    values = [0.5, 1.5, 2.5, -1.5, 300]
    for source in [values, nd.array(values)]:
        assert memory(holding(source, 5, dtype="int8")) == [0, 2, 2, -2, 127]


TAGS = {
    "x": "x",
    "nc": "nc cn",
    "ncw": "ncw nwc",
    "nchw": "nchw nhwc chwn",
    "ncdhw": "ncdhw ndhwc",
    "oi": "oi io",
    "oihw": "oihw hwio",
    "goihw": "goihw",
    "tn": "tn nt",
    "tnc": "tnc ntc",
    "ldnc": "ldnc",
    "ldigo": "ldigo ldgoi",
    "abcdef": "abcdef fcadeb",
}


@pytest.mark.parametrize("axes", TAGS)
def test_a_tag_gives_the_memory_order(axes):
    shape = (2, 3, 4, 5, 6, 7)[: len(axes)]
    for tag in TAGS[axes].split():
        x = holding(itertools.count(), shape, tag)
        in_memory = np.einsum(f"{axes}->{tag}", x.asnumpy())
        assert in_memory.ravel().tolist() == list(range(x.size))
        assert {tz.batch_size(y) for y in (x, -x, x.copy(), tz.view(x))} == {shape["t" in tag]}


def test_descriptors_are_values():
    d = tz.desc((7, 2, 3), "int8", "ntc")
    assert (d.shape, d.dtype, d.layout, d.batch_index) == ((7, 2, 3), np.int8, "ntc", 1)
    given = {"shape": [7, 2, 3], "dtype": np.int8, "layout": "ntc"}
    twins = [tz.desc(d), tz.desc(given), tz.desc(tz.tensor(d)), copy.deepcopy(d)]
    assert {d, *twins, pickle.loads(pickle.dumps(d))} == {d}
    assert d not in [tz.desc(d, "uint8"), tz.desc(d, layout="tnc"), tz.desc(d.shape, "int8", "bac")]
    assert (tz.desc(3).dtype, tz.desc(3).layout) == (None, None)
    assert tz.default_desc(d) == tz.desc((7, 2, 3), "int8", "tnc")
    assert tz.default_desc((2, 3), "int8").layout == tz.layout((2, 3)) == (3, 1)
    assert tz.desc(np.ones((2, 3)).T) == tz.desc((3, 2), "float64", "cn")


def test_a_tensor_is_made_where_and_as_it_is_asked_for():
    with mx.cpu(1):
        x, y = tz.tensor((2, 3)), tz.tensor((2, 3), ctx=mx.cpu(2), batch_index=-1)
    assert (x.context, x.dtype, y.context, tz.batch_size(y)) == (
        mx.cpu(1),
        np.float32,
        mx.cpu(2),
        3,
    )
    assert tz.connector(y, "cn").output.context == mx.cpu(2)


REFUSED = {
    "has 4 axes, but the shape": lambda x: tz.desc((2, 3), None, "nchw"),
    "not a layout tag": lambda x: tz.desc((2, 3), None, "nn"),
    "one for each axis": lambda x: tz.desc((2, 3), None, (1,)),
    "could overlap": lambda x: tz.tensor((2, 3), None, (2, 1)),
    r"strides \(0, 1\)": lambda x: tz.tensor((2, 3), None, (0, 1)),
    "spread the shape": lambda x: tz.tensor((2, 3), None, (2**62, 1)),
    "a layout is a tag": lambda x: tz.desc((2, 3), None, [0.5, 1]),
    "a dict has a shape": lambda x: tz.desc({"size": 3}),
    "a shape is": lambda x: tz.tensor((1, -1)),
    "axis 2 is out of range": lambda x: tz.tensor((2, 3), batch_index=2),
    "view.*leave its buffer": lambda x: tz.view(x, 3),
    "view.*could overlap": lambda x: tz.view(x, (2, 4)),
    "give a descriptor": lambda x: tz.view(x, (6,)),
    "view.*3 elements": lambda x: tz.view(x, tz.desc(4, "float64")),
    "boundary of float64": lambda x: tz.view(x[1], tz.desc(1, "float64")),
    "offset.*leave its buffer": lambda x: tz.offset(x, 1),
    "position is -1": lambda x: tz.offset(x, -1),
    "not one run": lambda x: tz.storage(tz.view(x, (2, 2))),
    "has no samples": lambda x: tz.batcher(tz.tensor(()), x),
    "transformer.*must be equal": lambda x: tz.transformer(nd.ones(3), x),
    "connector.*must be equal": lambda x: tz.connector(tz.desc((3, 2)), x),
    "neither end": lambda x: tz.connector("nc", tz.desc(x)),
    "samples of shape": lambda x: tz.shuffler(nd.ones((2, 4)), x),
    "batch of 3 samples": lambda x: tz.batcher(nd.ones((5, 3)), x, 3),
    "batch of 0 samples": lambda x: tz.batcher(nd.ones((5, 3)), x, 0),
    "keep in step": lambda x: tz.batcher(x, x).epoch(nd.ones(3)),
    "real numbers": lambda x: tz.transfer([7, 8, "9"], x),
    "rectangular": lambda x: tz.transfer([[7], [8, 9]], x),
    "a sequence or an iterator": lambda x: tz.transfer(7, x),
    "expected an NDArray": lambda x: tz.transfer(x, [0]),
    "map: the shapes": lambda x: tz.map(max, x, nd.ones(6)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_is_clear_and_writes_nothing(message):
    x = holding(range(6), (2, 3))
    with pytest.raises(mx.MXNetError, match=message):
        REFUSED[message](x)
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_view_reads_bytes_in_another_dtype():
    x = nd.ones(4)
    tz.offset(tz.view(x, tz.desc(1, "uint32")), 2)[:] = int(np.float32(-2).view(np.uint32))
    assert x.tolist() == [1, 1, -2, 1]


def test_prepared_transfers_follow_a_moved_view_and_nothing_else_does():
    x, y = nd.arange(20_000), nd.zeros(5000)
    v = tz.view(x, 5000)
    prepared = [tz.transformer(v, y), tz.batcher(v, y), lambda: tz.shuffler(v, y)(range(5000))]
    for position, call in zip([7, 15_000, 7], prepared, strict=True):
        first, twin, pending = v[0].item(), v[:], v + 1
        tz.offset(v, position)
        assert (call()[0].item(), twin[0].item(), pending[0].item()) == (position, first, first + 1)


def test_gradients_pass_through_transfers_and_moved_views():
    x = holding(range(8), (4, 2), "cn")
    x.attach_grad()
    wide, picked = tz.tensor((1, 2), "float64"), tz.tensor((3, 2))
    with autograd.record():
        row = tz.view(x, 1)
        total = sum((n * tz.transfer(tz.offset(row, n), wide)).sum() for n in (1, 3))
        total = total + 10 * tz.shuffler(x, picked)([0, 0, 3]).sum()
    total.backward()
    assert x.grad.tolist() == [[20, 20], [1, 1], [0, 0], [13, 13]]


def test_a_view_cannot_take_a_gradient_outside_its_variable():
    x = nd.arange(6)[:2]
    x.attach_grad()
    with autograd.record(), pytest.raises(ValueError, match="leave the recorded array"):
        tz.offset(tz.view(x), 1)
    assert tz.offset(tz.view(x), 4).tolist() == [4, 5]


def test_a_moved_view_is_bounded_by_the_array_that_it_was_cut_from():
    x = nd.arange(6)
    x.attach_grad()
    with autograd.record():
        narrow, wide = tz.view(x[:4], 2), tz.view(x, 2)
        for _ in range(50):
            tz.view(x[:2], 1)
        with pytest.raises(ValueError, match="leave the recorded array"):
            tz.offset(narrow, 3)
        total = tz.offset(narrow, 2).sum() + 10 * tz.offset(wide, 3).sum()
    total.backward()
    assert x.grad.tolist() == [0, 0, 1, 11, 10, 0]


def test_python_integers_arrive_exactly():
    values = [2**64 - 1, -1, 2**62 + 1, 0.5, 10**400, float("nan")]
    assert holding(values, 6, dtype="uint64").tolist() == [2**64 - 1, 0, 2**62 + 1, 0, 2**64 - 1, 0]
    assert holding([-(10**400), 2**70], 2).tolist() == [-np.inf, 2.0**70]


def test_numpy_arrays_are_ends_too():
    x = holding(np.array([[1.5, -2], [3, 4]]), (2, 2), "cn")
    assert memory(x) == [1.5, 3, -2, 4]
    assert tz.transfer(x, np.ones((2, 2), np.uint8)).tolist() == [[2, 0], [3, 4]]


def test_map_and_fold_go_by_logical_index():
    x, y = holding(upto(6), (2, 3), "cn", "int8"), holding(upto(6), (2, 3))
    mapped = tz.map(lambda a, b: a * b * 10 + 0.6, x, y)
    assert (mapped.tolist(), tz.desc(mapped)) == ([[11, 61, 127], [81, 127, 127]], tz.desc(x))
    assert tz.fold(lambda seen, value: [*seen, value], [], x) == [1, 3, 5, 2, 4, 6]
