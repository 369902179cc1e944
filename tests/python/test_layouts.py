"""No operator, gradient or file depends on how its arrays lie in memory."""

import io
import pickle

import ndweave as mx
import numpy as np
import pytest
from layouts import OTHER_LAYOUTS, channels_last, gapped, laid_out, row_major
from ndweave import _core, autograd, nd
from ndweave import tensor as tz
from ndweave._table import OPERATORS
from support import array, assert_same, sample
from test_gradients import CHECKS, check_no_input, check_no_result, draw, outputs_of

TABLES = [table for check, table in CHECKS if check not in (check_no_input, check_no_result)]
CASES = {name: cases for table in TABLES for name, cases in table.items()}


def outcome(rng, call, values, layout, training=True):
    """The results, the gradients, and the inputs afterwards, with every array in that layout."""
    inputs = [laid_out(x, layout(rng, x.shape)) for x in values]
    for x in inputs:
        if x.dtype != np.bool_:
            autograd.mark_variables(x, tz.tensor(x.shape, x.dtype, layout(rng, x.shape)))
    with autograd.record(training):
        results = call(inputs)
    heads = [y for y in results if np.dtype(y.dtype).kind == "f"]
    seeds = [np.cos(np.arange(y.size)).reshape(y.shape).astype(y.dtype) for y in heads]
    if heads:
        autograd.backward(heads, [laid_out(seed, layout(rng, seed.shape)) for seed in seeds])
    return [x.asnumpy() for x in [*results, *inputs, *(x.grad for x in inputs)] if x is not None]


def assert_indifferent(rng, call, values, tolerance=1e-9, training=True):
    want = outcome(rng, call, values, row_major, training)
    for layout in OTHER_LAYOUTS:
        got = outcome(rng, call, values, layout, training)
        for ours, usual in zip(got, want, strict=True):
            bound = max(tolerance, 1e-5 * (usual.dtype == np.float32))
            scale = np.abs(usual[np.isfinite(usual)].astype(float)).max(initial=0)
            np.testing.assert_allclose(ours, usual, bound, bound * scale, err_msg=layout.__name__)
            assert (ours.shape, ours.dtype) == (usual.shape, usual.dtype)


@pytest.mark.parametrize("name", CASES)
def test_every_operator_and_its_gradient(rng, name):
    for case in CASES[name]:
        values = [draw(rng, spec) for spec in case.inputs]

        def call(inputs, case=case):
            return outputs_of(OPERATORS[name], case, inputs)

        assert_indifferent(rng, call, values, training=case.training)


def written(x, index, value):
    y = x * 1
    y[index] = value
    return y


PROGRAMS = {
    "indexing": lambda x, y: [
        x[1],
        x[:, ::-2, 1:],
        x[[2, 0], :, 1],
        x[x.asnumpy() > 0] + y[0, 0, 0, 0],
    ],
    "writes": lambda x, y: [written(x, 1, y[0]), written(x, ([0, 2], ..., 3), y[:2, ..., 1])],
    "reshapes": lambda x, y: [
        (x + 1).reshape(-1, 2) * y.reshape(-1, 2),
        x.T + 1,
        (x * y).flatten(),
    ],
    "a softmax by hand": lambda x, y: [(e := (x * y).exp()) / e.sum(axis=1, keepdims=True)],
    "products": lambda x, y: [(x @ y.swapaxes(2, 3)).relu(), nd.dot(x[0, 0], y[1, 1].T)],
    "orders": lambda x, y: [x.sort(axis=1), (x - y).topk(axis=2, k=2), nd.cumsum(y, axis=0)],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_that_are_large_enough_to_fuse(rng, name):
    values = [sample(rng, (3, 18, 40, 44), "float64") for _ in range(2)]
    assert_indifferent(rng, lambda inputs: PROGRAMS[name](*inputs), values)


WINDOWS = [
    (nd.Convolution, 3, {"kernel": (7, 7), "stride": (2, 2), "pad": (3, 3), "num_filter": 8}),
    (nd.Convolution, 24, {"kernel": (3, 3), "pad": (1, 1), "num_filter": 20}),
    (nd.Convolution, 37, {"kernel": (1, 1), "num_filter": 9}),
    (nd.Convolution, 7, {"kernel": (2, 3), "dilate": (2, 3), "pad": (5, 0), "num_filter": 2}),
    (nd.Convolution, 12, {"kernel": (3, 3), "num_group": 3, "num_filter": 6}),
    (nd.Convolution, 21, {"kernel": (3, 3), "pad": (1, 1), "num_group": 21, "num_filter": 21}),
    (nd.Convolution, 5, {"kernel": (3,), "stride": (3,), "num_filter": 4}),
    (nd.Convolution, 6, {"kernel": (2, 3, 2), "pad": (1, 1, 1), "num_filter": 3}),
    (nd.Deconvolution, 10, {"kernel": (4, 4), "stride": (2, 2), "pad": (1, 1), "num_filter": 5}),
    (nd.Pooling, 19, {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}),
    (nd.Pooling, 3, {"kernel": (2, 3), "pool_type": "avg", "pooling_convention": "full"}),
    (nd.Pooling, 5, {"kernel": (17, 17), "stride": (2, 3)}),
    (nd.Pooling, 40, {"kernel": (4,), "pool_type": "sum"}),
    (nd.Pooling, 8, {"kernel": (1, 1), "global_pool": True}),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("operator", "channels", "options"), WINDOWS)
def test_windows_over_channels_that_lie_last(rng, operator, channels, options, dtype):
    kernel, values = options["kernel"], []
    values.append(sample(rng, (2, channels, *(5, 23, 35)[-len(kernel) :]), dtype))
    if operator is not nd.Pooling:
        leading = options["num_filter"], channels // options.get("num_group", 1)
        leading = leading if operator is nd.Convolution else leading[::-1]
        values.append(sample(rng, (*leading, *kernel), dtype))
        options = options | {"no_bias": True}
    assert_indifferent(rng, lambda inputs: [operator(*inputs, **options)], values)

    # Nothing but the primitive runs, so the image is not reordered first.
    x, others = laid_out(values[0], channels_last(rng, values[0].shape)), map(array, values[1:])
    arguments = [x, *others]
    nd.waitall()
    _core.clear_profile(True)
    _core.set_profiling(True)
    operator(*arguments, **options).wait_to_read()
    nd.waitall()
    _core.set_profiling(False)
    assert not [name for name, *_ in _core.profile_totals() if "copy" in name]
    _core.clear_profile(True)


ELEMENTWISE = [
    lambda x: x + 1,
    lambda x: 2 / x.exp() > x,
    lambda x: nd.ones((3, 1, 1)) * x,
    lambda x: x.clip(0, 1).astype("float16"),
    lambda x: nd.where(nd.ones(x.shape), x, x),
    lambda x: nd.Activation(x, "relu"),
    lambda x: nd.LeakyReLU(x),
    lambda x: nd.Dropout(x, mode="always"),
    lambda x: nd.BatchNorm(x, *[nd.ones(3)] * 4),
]


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (2, 3, 40, 50)])
@pytest.mark.parametrize("function", ELEMENTWISE)
def test_an_elementwise_result_keeps_the_layout(function, shape):
    x = tz.tensor(shape, layout="nhwc")
    with_gaps = tz.tensor(shape, layout=[2 * stride for stride in tz.layout(x)])
    assert tz.layout(function(x)) == tz.layout(function(with_gaps)) == tz.layout(x)


def test_pooling_keeps_the_channels_last():
    pooled = nd.Pooling(tz.tensor((2, 3, 4, 6), layout="nhwc"), kernel=(2, 2), stride=(2, 2))
    assert tz.layout(pooled) == (18, 1, 9, 3)


def test_what_mxnet_programs_can_make_stays_row_major():
    x = nd.arange(6).reshape(2, 3)
    for y in [x.T + 1, nd.transpose(x).exp(), nd.swapaxes(x, 0, 1) * nd.ones(2)]:
        y.reshape(6)[:] = 7
        assert (tz.layout(y), y.min().item()) == ((2, 1), 7)
    assert tz.layout(tz.tensor((3, 2), layout="cn").copy()) == (2, 1)


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_the_same_indices_give_views(rng, layout):
    x = tz.tensor((2, 3, 4), layout=layout(rng, (2, 3, 4)))
    x[1][:] = 1
    x[0, 1:][:] = 2
    x[:, 0][:] = 3  # This is a copy, as in MXNet.
    assert x[:, :, 0].tolist() == [[0, 2, 2], [1, 1, 1]]


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_updates_in_place(rng, layout):
    values = [np.abs(sample(rng, (4, 30, 50), "float32")) for _ in range(4)]

    def update(weight, gradient, mean, variance):
        nd.adam_update(weight, gradient, mean, variance, lr=0.1, out=weight)
        gradient *= weight
        nd.sqrt(variance, out=variance)
        return weight, gradient, mean, variance

    got = update(*(laid_out(x, layout(rng, x.shape)) for x in values))
    for ours, usual in zip(got, update(*map(array, values)), strict=True):
        assert_same(ours, usual.asnumpy())


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_files_pickles_and_images_have_the_logical_values(rng, layout, tmp_path):
    values = sample(rng, (60, 70, 3), "uint8")
    x = laid_out(values, layout(rng, values.shape))
    for name in ["x.params", "x.npz", "x.safetensors"]:
        nd.save(tmp_path / name, {"x": x})
        assert_same(nd.load(tmp_path / name)["x"], values)
    ours, usual = io.BytesIO(), io.BytesIO()
    nd.save(ours, x)
    nd.save(usual, array(values))
    assert ours.getvalue() == usual.getvalue()
    assert_same(pickle.loads(pickle.dumps(x)), values)
    assert_same(mx.image.imresize(x, 9, 8), mx.image.imresize(array(values), 9, 8).asnumpy())


def test_a_large_array_with_gaps_is_saved_in_pieces(rng, tmp_path):
    values = sample(rng, (2, 700, 1600), "float32")
    nd.save(tmp_path / "x.npy", laid_out(values, gapped(rng, values.shape)))
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), values)
