"""The contributed operators, against plain references and where MXNet is none.

test_real_mxnet.py compares them with MXNet too.
"""

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd, sym
from support import array, assert_same

contrib = nd.contrib


def close(got, want):
    np.testing.assert_allclose(got.asnumpy(), want, rtol=1e-5, atol=1e-6)


def test_matching_stops_at_topk_pairs():
    scores = nd.array([[1, 0, 0], [0, 9, 0], [0, 0, 5]])
    rows, columns = contrib.bipartite_matching(scores, threshold=0.5, topk=2)
    assert rows.tolist() == columns.tolist() == [-1, 1, 2]


def test_decoding_undoes_encoding(rng):
    starts = rng.uniform(0, 5, (2, 1, 6, 2))
    anchors, boxes = map(
        array, np.concatenate([starts, starts + rng.uniform(1, 4, starts.shape)], 3)
    )
    ones, order = nd.ones((1, 6)), nd.arange(6)[None]
    offsets, _ = contrib.box_encode(ones, order, anchors, boxes, nd.zeros(4), nd.ones(4))
    close(contrib.box_decode(offsets, anchors, format="corner"), boxes.asnumpy())


def test_whole_offsets_make_a_deformable_convolution_a_shifted_one(rng):
    x, weight = array(rng.normal(size=(2, 4, 6, 7))), array(rng.normal(size=(6, 2, 3, 3)))
    window = {"kernel": (3, 3), "num_filter": 6, "num_group": 2, "no_bias": True}
    offsets = nd.tile(nd.array([1, -1]), 9).reshape(1, 18, 1, 1).broadcast_to((2, 18, 4, 5))
    want = nd.Convolution(x, weight, pad=(1, 1), **window)[:, :, 2:, :-2].asnumpy()
    close(contrib.DeformableConvolution(x, offsets, weight, **window), want)
    mask = nd.full((2, 9, 4, 5), 3)
    close(contrib.ModulatedDeformableConvolution(x, offsets, mask, weight, **window), 3 * want)


def test_each_bin_of_a_region_reads_its_own_channel(rng):
    x = rng.normal(size=(2, 4, 4, 6))
    got = contrib.PSROIPooling(array(x), nd.array([[1, 0, 0, 5, 3], [0, 9, 9, 12, 12]]), 1, 1, 2)
    means = x[1].reshape(2, 2, 2, 2, 2, 3).mean((3, 5))
    close(got, [[np.einsum("ijij->ij", means)], np.zeros((1, 2, 2))])


def test_a_quarter_turn_of_a_region_turns_its_bins(rng):
    x = array(rng.normal(size=(1, 2, 9, 9)))
    plain, turned = contrib.RROIAlign(x, nd.array([[0, 4, 4, 6, 6, a] for a in (0, 90)]), 3, 1)
    close(plain, contrib.ROIAlign(x, nd.array([[0, 1, 1, 7, 7]]), 3, 1)[0].asnumpy())
    close(turned, np.rot90(plain.asnumpy(), -1, (1, 2)))


def test_a_count_sketch_is_a_product_with_a_sparse_matrix(rng):
    x, buckets, signs = rng.normal(size=(2, 3, 9)), rng.integers(0, 4, 9), rng.choice([-1.0, 1], 9)
    got = contrib.count_sketch(array(x), array(buckets[None]), array(signs[None]), out_dim=4)
    close(got, x @ (np.eye(4)[buckets] * signs[:, None]))


def test_the_hawkes_likelihood_of_two_events():
    lda, alpha, beta, times, end = 0.5, 0.3, 2.0, np.array([1.0, 1.5]), 4.0
    inputs = [[lda]], [alpha], [beta], [[0]], [[1, 0.5, np.nan]], [[0, 0, 7]], [2], [end]
    likelihood, state = contrib.hawkesll(*map(nd.array, inputs))
    left = np.exp(-beta * (end - times))
    rates = [lda, lda + alpha * beta * np.exp(-beta * 0.5)]
    close(likelihood, [np.log(rates).sum() - lda * end - alpha * (1 - left).sum()])
    close(state, [[left.sum()]])


@pytest.mark.parametrize(
    "call",
    [
        "index_copy(x, nd.array([4]), x[:1])",
        "count_sketch(x[0, 0], nd.array([[0, 1, 2, 4]]), nd.ones((1, 4)), out_dim=4)",
        "RROIAlign(x, nd.array([[4, 1, 1, 2, 2, 0]]), 2, 1)",
        "PSROIPooling(x, nd.array([[4, 0, 0, 2, 2]]), 1, 1, 2)",
        "DeformablePSROIPooling(x, nd.array([[4, 0, 0, 2, 2]]), None, 1, 1, 2, 2, no_trans=True)",
    ],
)
def test_a_position_beyond_the_end_is_an_error_that_names_the_operator(call):
    with pytest.raises(mx.MXNetError, match=call.partition("(")[0]):
        eval(f"nd.contrib.{call}", {"nd": nd, "x": nd.ones((4, 4, 4, 4))}).wait_to_read()


def test_training_on_several_devices_warns_that_statistics_are_not_shared():
    inputs = nd.arange(6).reshape(3, 2), nd.ones(2), nd.zeros(2), nd.zeros(2), nd.ones(2)
    assert_same(contrib.SyncBatchNorm(*inputs, ndev=2, key=""), nd.BatchNorm(*inputs).asnumpy())
    with autograd.train_mode(), pytest.warns(Warning, match="`ndev` is 2"):
        contrib.SyncBatchNorm(*inputs, ndev=2, key="a")


def test_symbols_make_and_size_the_parameters_of_contributed_layers():
    net = sym.contrib.ModulatedDeformableConvolution(
        sym.var("x"), kernel=(3, 3), num_filter=5, name="c"
    )
    net = sym.contrib.SyncBatchNorm(net, key="1e3", name="n")
    arguments, [output], states = sym.load_json(net.tojson()).infer_shape(x=(2, 4, 6, 7))
    assert dict(zip(net.list_arguments()[1:4], arguments[1:4], strict=True)) == {
        "c_offset": (2, 18, 4, 5),
        "c_mask": (2, 9, 4, 5),
        "c_weight": (5, 4, 3, 3),
    }
    assert (output, states, net.attr("key")) == ((2, 5, 4, 5), [(5,), (5,)], "1e3")


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
@pytest.mark.parametrize("call", ["quadratic(x, a=2, b=-1)", "round_ste(x)", "sign_ste(x)"])
def test_functions_that_keep_zeros_keep_sparse_storage(stype, call):
    found = []
    for x in (dense := nd.array([[0, 1.5], [0, 0], [-2.2, 0]])), dense.tostype(stype):
        x.attach_grad(stype="default")
        with autograd.record():
            y = eval(f"contrib.{call}")
        y.backward()
        assert y.stype == x.stype
        found.append((y.asnumpy().tolist(), (x.grad * (dense != 0)).tolist()))
    assert found[0] == found[1]


def test_pooling_ignores_spare_strides_and_pads():
    x = nd.arange(25).reshape(1, 1, 25)
    want = nd.Pooling(x, kernel=3, stride=2, pad=1).asnumpy()
    assert_same(nd.Pooling(x, kernel=(3,), stride=(2, 2), pad=(1, 0)), want)


def test_an_executor_ignores_spare_head_gradients():
    executor = (sym.var("x") * 3).simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True)
    executor.backward([nd.array([1, 2]), nd.ones(7)])
    assert executor.grad_arrays[0].tolist() == [3, 6]
