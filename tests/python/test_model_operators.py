"""Operators of detectors, transformers and speech models, against plain references.

test_real_mxnet.py compares them with MXNet too.
"""

import itertools

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from recording import variable
from support import array, assert_close, assert_same, failure


@pytest.mark.parametrize("label", [[], [2], [1, 1], [1, 2, 1], [2, 2, 2]])
def test_ctc_sums_the_chances_of_every_path(rng, label):
    scores = rng.normal(size=(5, 3))
    chances = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    total = sum(
        chances[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if [symbol for symbol, _ in itertools.groupby(path) if symbol] == label
    )
    loss = nd.CTCLoss(array(scores[:, None]), nd.array([[*label, 0]]))
    assert_close(loss, [-np.log(total)], "float64", 10)


def test_ctc_passes_over_impossible_symbols_padding_and_short_sequences():
    scores = np.zeros((3, 2, 3))
    scores[:, 0, 2], scores[2] = -np.inf, np.nan
    x = variable(scores)
    with autograd.record():
        loss = nd.CTCLoss(x, nd.array([[1, 0], [1, 1]]), nd.array([2, 2]), use_data_lengths=True)
    loss.backward()
    assert_close(loss, [-np.log(0.75), 0], "float32")
    want = np.zeros((3, 2, 3))
    want[:2, 0] = [1 / 6, -1 / 6, 0]
    assert_close(x.grad, want, "float32", 1)


def test_roi_pooling_takes_the_greatest_in_each_bin(rng):
    images = rng.normal(size=(2, 70, 12, 12)).astype("float32")
    rois = [[1, 2, 4, 9, 11]] * 9 + [[2, 0, 0, 5, 5], [-1, 0, 0, 5, 5], [0, 20, 20, 1e30, np.inf]]
    want = np.zeros((12, 70, 4, 2), "float32")
    want[:9] = images[1, :, 4:, 2:10].reshape(70, 4, 2, 2, 4).max((2, 4))
    assert_same(nd.ROIPooling(array(images), nd.array(rois), (4, 2), 1), want)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_a_convolution_is_a_product_with_im2col_and_col2im_is_its_adjoint(rng, axes):
    window = {"kernel": (3, 2, 2), "stride": (2, 1, 3), "dilate": (1, 3, 1), "pad": (2, 1, 0)}
    window, size = {name: values[:axes] for name, values in window.items()}, (9, 8, 6)[:axes]
    x, filters = (array(rng.normal(size=s)) for s in [(2, 3, *size), (4, 3, *window["kernel"])])
    columns = nd.im2col(x, **window)
    want = nd.Convolution(x, filters, num_filter=4, no_bias=True, **window).reshape(2, 4, -1)
    assert_close(filters.reshape(4, -1) @ columns, want.asnumpy(), "float64", 10)
    y = array(rng.normal(size=columns.shape))
    folded = nd.col2im(y, size, **window)
    assert (folded * x).sum().item() == pytest.approx((columns * y).sum().item())


def test_sampling_outside_an_image_reads_nothing_of_it():
    images = nd.array([[[[np.nan, 1, 2], [3, 4, 5], [6, 7, 8]]]])
    grid = nd.array([[[[1, 1.5, 1e30, -9]], [[1, 1, 0, -9]]]])
    assert nd.BilinearSampler(images, grid).tolist() == [[[[8, 4, 0, 0]]]]


def test_objects_that_want_one_anchor_get_the_next_best():
    anchors = nd.array([[[0, 0, 1, 0.5], [0, 0, 1, 0.25], [2, 2, 3, 3], [4, 4, 5, 5]]])
    labels = nd.array([[[4, 0, 0, 1, 0.75], [6, 0, 0, 1, 0.5], [8, 7, 7, 8, 8]]])
    scores = nd.array([[[0, 0, 1, 0], [0, 0, 0, 0]]])
    options = {"negative_mining_ratio": 0.1, "minimum_negative_samples": 1}
    assert nd.contrib.MultiBoxTarget(anchors, labels, scores, **options)[2].tolist() == [
        [7, 5, -1, 0]
    ]


def test_an_overlap_of_just_the_threshold_suppresses_a_detection():
    anchors, scores = nd.array([[[0, 0, 1, 1], [0, 0, 1, 0.5]]]), nd.array([[[0, 0], [0.25, 0.5]]])
    rows = nd.contrib.MultiBoxDetection(scores, nd.zeros((1, 8)), anchors)
    assert rows.tolist() == [[[0, 0.5, 0, 0, 1, 0.5], [-1, 0.25, 0, 0, 1, 1]]]


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_histograms_are_those_of_numpy(rng, dtype):
    values = (rng.integers(-20, 120, 20_000) / 10).astype(dtype)
    for bins, limits in (100, (0, 10)), (3, (2, 2)), (np.array([-1, 0.3, 0.3, 4, 9]), None):
        counts, edges = nd.histogram(array(values), bins, limits)
        assert_same(counts, np.histogram(values, edges.asnumpy())[0])
        assert_close(edges, np.histogram(values, bins, limits)[1], "float64")
    assert nd.histogram(nd.array([np.nan, 1, np.inf]), 2, (0, 1))[0].tolist() == [0, 1]
    assert nd.histogram(nd.zeros(0), 2)[0].tolist() == [0, 0]


def test_unique_zipfian_classes_differ_and_favour_the_first():
    mx.random.seed(3)
    classes, tries = nd._internal._sample_unique_zipfian(20, (3, 20))
    assert (np.sort(classes.asnumpy()) == np.arange(20)).all()
    assert (tries.asnumpy() > 20).all()
    classes, tries = nd._internal._sample_unique_zipfian(1000, (4000, 1))
    assert (classes.asnumpy() < 30).mean() == pytest.approx(np.log(30.5) / np.log(1000), abs=0.03)
    assert set(tries.tolist()) == {1}


def test_the_sparseness_penalty_follows_the_moving_mean():
    x, mean = variable([[0.25, 0.5], [0.25, 1]]), nd.array([0.25, 0.25])
    with autograd.record():
        y = nd.IdentityAttachKLSparseReg(x, mean, sparseness_target=0.25, penalty=2, momentum=0.5)
    y.backward()
    assert (y.tolist(), mean.tolist(), x.grad.tolist()) == (x.tolist(), [0.25, 0.5], [[1, 3]] * 2)


def test_mixed_precision_lamb_updates_the_float32_weights():
    master, one = nd.array([1, 2]), nd.ones(1)
    weight = master.astype("float16")
    nd.mp_lamb_update_phase2(weight, nd.ones(2), one, one, master, lr=2**-14, out=weight)
    assert (weight.tolist(), master.tolist()) == ([1, 2], [1 - 2**-14, 2 - 2**-14])


IMAGES = 2, 1, 4, 4


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "words"),
    [
        ("BilinearSampler", [IMAGES, IMAGES], {}, "`grid` must have the shape (2, 2, 4, 4)"),
        ("GridGenerator", [(2, 6)], {"transform_type": "affine"}, "`target_shape` must be"),
        ("Crop", [IMAGES], {"h_w": (2, 2), "offset": (0, 3)}, "do not fit a width of 4"),
        ("Correlation", [IMAGES] * 2, {"max_displacement": 2}, "raise `pad_size`"),
        ("col2im", [(1, 2, 2)], {"output_size": 4, "kernel": 2}, "the shape (1, 2, 3)"),
        ("CTCLoss", [(3, 2, 4), (2, 1), (2,)], {}, "goes with use_data_lengths=True"),
        ("random_pdf_poisson", [(2, 3), (3,)], {}, "first axes of the samples (2, 3)"),
        ("preloaded_multi_sgd_update", [(3,)] * 4, {}, "`lrs` must have 1 values, not 3"),
        ("amp_multicast", [(3,)], {"num_outputs": 2}, "there are 1 arrays"),
    ],
)
def test_bad_calls(name, shapes, attributes, words):
    assert words in str(failure(lambda: getattr(nd, name)(*map(nd.ones, shapes), **attributes)))
