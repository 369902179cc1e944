"""The layers of neural networks against references in NumPy."""

import math

import ndweave as mx
import numpy as np
import pytest
from layer_references import LAYERS, X, softmax, standard, widened
from ndweave import autograd, nd
from support import FLOATS, array, assert_close, assert_same, dtype_name, failure, sample

every_layer = pytest.mark.parametrize(
    ("call", "shapes", "reference"), LAYERS, ids=[call.partition("(")[0] for call, *_ in LAYERS]
)


def train(call, inputs):
    """The result and each input's gradient."""
    for x in inputs:
        x.attach_grad()
    with autograd.record():
        y = eval(f"nd.{call}", {"nd": nd, **dict(zip("xab", inputs, strict=False))})
    y.backward((nd.arange(y.size) % 7 / 4 - 0.75).reshape_like(y))
    return y, [x.grad for x in inputs]


@every_layer
@pytest.mark.parametrize(
    ("dtype", "of_parameters"), [*zip(FLOATS, FLOATS, strict=True), ("float16", "float32")]
)
def test_a_layer_in_each_dtype(rng, call, shapes, reference, dtype, of_parameters):
    values = [sample(rng, X, dtype, 2), *(sample(rng, shape, of_parameters, 1) for shape in shapes)]
    y, gradients = train(call, [array(x) for x in values])
    is_product = call.startswith(("FullyConnected", "Convolution", "Deconvolution"))
    want = reference(*widened(values))
    assert_close(y, want, of_parameters if is_product else dtype, scale=8 if is_product else 1)

    _, exact = train(call, [array(x) for x in widened(values)])
    for got, want, value in zip(gradients, exact, values, strict=True):
        scale = 4 * abs(want.asnumpy()).max() + 1
        assert got.dtype == value.dtype
        assert_close(got.astype(dtype), want.asnumpy(), dtype, scale=scale)


@every_layer
def test_a_layer_on_an_empty_batch(rng, call, shapes, reference):
    inputs = [array(sample(rng, shape, "float32")) for shape in [(0, *X[1:]), *shapes]]
    y, gradients = train(call, inputs)
    assert y.shape == (0, *reference(np.ones(X), *map(np.ones, shapes)).shape[1:])
    for x, gradient in zip(inputs, gradients, strict=True):
        assert_same(gradient, np.zeros(x.shape, "float32"))


@every_layer
def test_a_layer_in_bfloat16(rng, call, shapes, reference):
    inputs = [array(sample(rng, shape, "float32", 1)).astype("bfloat16") for shape in [X, *shapes]]
    y, gradients = train(call, inputs)
    assert {dtype_name(x) for x in (y, *gradients)} == {"bfloat16"}
    want = reference(*(x.astype("float64").asnumpy() for x in inputs)).astype(float)
    np.testing.assert_allclose(y.astype("float64").asnumpy(), want, rtol=0.01, atol=0.03)


def test_no_input_features_leave_the_bias():
    bias = nd.array([1, 2])
    dense = nd.FullyConnected(nd.ones((1, 0)), nd.ones((2, 0)), bias, num_hidden=2)
    slid = nd.Convolution(nd.ones((1, 0, 2)), nd.ones((2, 0, 1)), bias, kernel=1, num_filter=2)
    assert (dense.tolist(), slid.tolist()) == ([[1, 2]], [[[1, 1], [2, 2]]])


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_embedding_clips_its_indices_and_adds_up_their_gradients(dtype):
    weight = nd.arange(6, dtype="float16").reshape(3, 2)
    weight.attach_grad()
    with autograd.record():
        y = nd.Embedding(nd.array([[0, 200] * 5000], dtype=dtype), weight, 3, 2)
    y.backward()
    assert_same(y[0, :2], np.array([[0, 1], [4, 5]], "float16"))
    assert weight.grad.tolist() == [[5000, 5000], [0, 0], [5000, 5000]]


def test_a_few_rows_of_a_float16_table_have_exact_derivatives():
    weight = nd.ones((100_000, 1), dtype="float16")
    weight.attach_grad()
    with autograd.record():
        y = nd.Embedding(nd.array([7] * 5000 + [9]), weight, 100_000, 1) ** 2 / 2
        [slope] = autograd.grad(y.sum() + 2 * weight[9], weight, create_graph=True)
    slope.backward()
    assert slope[6:10, 0].tolist() == [0, 5000, 0, 3]
    assert weight.grad[6:10, 0].tolist() == [0, 5000, 0, 1]


def test_softmax_cross_entropy(rng):
    x, label = rng.normal(size=(50, 7)), rng.integers(7, size=50)
    want = -np.log(softmax(x, 1)[np.arange(50), label]).sum(keepdims=True)
    assert_close(nd.softmax_cross_entropy(array(x), array(label)), want, "float64")


def test_softmax_output_uses_the_arriving_gradient_only_if_told_to():
    for out_grad, want in [(False, [[-0.5, 0.5]]), (True, [[-1, 2]])]:
        x = nd.zeros((1, 2))
        x.attach_grad()
        with autograd.record():
            y = nd.SoftmaxOutput(x, nd.zeros(1), out_grad=out_grad)
        y.backward(nd.array([[2, 4]]))
        assert x.grad.tolist() == want


def test_normalising_far_from_zero_loses_no_digits(rng):
    x = (1000 + rng.normal(size=(4, 5000))).astype("float32")
    y, mean, deviation = nd.LayerNorm(array(x), nd.ones(5000), nd.zeros(5000), output_mean_var=True)
    x = x.astype(float)
    np.testing.assert_allclose(y.asnumpy(), standard(x, 1, 1e-5), atol=3e-4)
    assert_close(mean, x.mean(1, keepdims=True), "float32")
    assert_close(deviation, np.sqrt(x.var(1, keepdims=True) + 1e-5), "float32")


class TestMovingStatistics:
    @pytest.fixture
    def inputs(self):
        x = nd.array([[0, 10], [4, 10]])
        x.attach_grad()
        return x, nd.ones(2), nd.zeros(2), nd.array([4, 2]), nd.array([8, 4])

    def test_the_backward_pass_moves_them(self, inputs):
        with autograd.record():
            y, mean, scale = nd.BatchNorm(*inputs, eps=5, momentum=0.75, output_mean_var=True)
        assert [x.tolist() for x in inputs[3:]] == [[4, 2], [8, 4]]
        assert (mean.tolist(), scale.tolist()) == ([2, 10], pytest.approx([1 / 3, 5**-0.5]))
        mean[:] = 0
        y.backward()
        assert [x.tolist() for x in inputs[3:]] == [[3.5, 4], [7, 3]]

    def test_a_layer_that_is_used_twice_moves_them_twice(self, inputs):
        with autograd.record():
            y = nd.BatchNorm(*inputs, momentum=0.5) + nd.BatchNorm(*inputs, momentum=0.5)
        y.backward()
        assert inputs[3].tolist() == [2.5, 8]

    @pytest.mark.parametrize(("training", "frozen"), [(False, False), (True, True)])
    def test_they_are_used_and_stay_in_inference_or_when_frozen(self, inputs, training, frozen):
        with autograd.record(training):
            y = nd.BatchNorm(*inputs, eps=0, use_global_stats=frozen)
        y.backward()
        assert y[1].tolist() == [0, 4]
        assert [x.tolist() for x in inputs[3:]] == [[4, 2], [8, 4]]

    def test_an_empty_batch_leaves_them(self, inputs):
        inputs[2].attach_grad()
        with autograd.record():
            y = nd.BatchNorm(nd.zeros((0, 2)), *inputs[1:]).sum() + inputs[2]
        y.backward()
        assert [x.tolist() for x in inputs[3:]] == [[4, 2], [8, 4]]


class TestRandomLayers:
    @pytest.mark.parametrize("dtype", FLOATS)
    @pytest.mark.parametrize("p", [0.01, 0.5, 0.9])
    def test_dropout_drops_independently_and_keeps_the_mean(self, p, dtype):
        mx.random.seed(3)
        count = 100_000
        with autograd.train_mode():
            first, second = (nd.Dropout(nd.ones(count, dtype=dtype), p).asnumpy() for _ in "12")
        assert np.unique(first).tolist() == [0, np.array(1 / (1 - p), dtype)]
        first, second = first == 0, second == 0
        for event, chance in [(first, p), (first & second, p**2), (first[1:] & first[:-1], p**2)]:
            assert abs(event.mean() - chance) < 5 * math.sqrt(chance / count)

    def test_dropout_makes_one_choice_along_axes(self):
        y = nd.Dropout(nd.ones((3, 200, 4)), mode="always", axes=(0, -1)).asnumpy()
        assert (y == y[:1, :, :1]).all()
        assert np.unique(y).tolist() == [0, 2]

    def test_dropout_is_a_copy_in_inference(self):
        x = nd.ones(3)
        y = nd.Dropout(x)
        x += 1
        assert y.tolist() == [1, 1, 1]

    def test_a_seed_repeats_dropout(self):
        def draw():
            mx.random.seed(5)
            return nd.Dropout(nd.ones(100), mode="always").tolist()

        assert draw() == draw()

    def test_random_slopes_are_their_mean_in_inference(self):
        mx.random.seed(3)
        x, bounds = -nd.ones(10_000), {"act_type": "rrelu", "lower_bound": 1, "upper_bound": 3}
        assert set(nd.LeakyReLU(x, **bounds).tolist()) == {-2}
        with autograd.train_mode():
            slopes = -nd.LeakyReLU(x, **bounds).asnumpy()
        assert np.quantile(slopes, [0, 0.25, 1]) == pytest.approx([1, 1.5, 3], abs=0.05)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            "FullyConnected(x, w, v, num_hidden=4)",
            "`weight` must have the shape (4, 100), not (4, 4, 3, 3)",
        ),
        ("FullyConnected(x, w, num_hidden=4)", "`bias` is missing; give it, or pass no_bias=True"),
        ("Convolution(x, w, v, kernel=(2, 2), num_filter=4)", "(4, 4, 2, 2), not (4, 4, 3, 3)"),
        (
            "Convolution(x, w, v[:3], kernel=(3, 3), num_filter=4)",
            "`bias` must have the shape (4,)",
        ),
        ("Convolution(x[0], w, v, kernel=(3, 3), num_filter=4)", "`data` must have 4 axes"),
        ("Convolution(x, w, v, kernel=(3, 3), num_filter=4, num_group=3)", "3 equal groups"),
        (
            "Convolution(x, w, v, kernel=(3, 3), num_filter=4, stride=(0, 1))",
            "`stride` must have 2 values",
        ),
        ("Convolution(x, w, v, kernel=(3, 3), num_filter=4, dilate=(3, 3))", "spans 7"),
        ("Convolution(x, w, v, kernel=(3, 3), num_filter=4, layout='NCW')", "`layout` has 1"),
        ("Deconvolution(x, w, kernel=(3, 3), num_filter=4, target_shape=(9, 9))", "reaches only 7"),
        ("Deconvolution(x, w, kernel=(3, 3), num_filter=4, pad=(4, 4))", "`pad` cuts 4"),
        ("Pooling(x)", "`kernel` must have 1 to 3 extents"),
        ("Pooling(x, kernel=(6, 6))", "smaller `kernel` or more `pad`"),
        ("Pooling(x, kernel=(2, 2), pool_type='lp')", "`p_value`"),
        ("BatchNorm(x, v, v, v, v[:3])", "`moving_var` must have the shape (4,), not (3,)"),
        ("BatchNorm(x.astype('int32'), v, v, v, v)", "must hold floats, not int32"),
        ("LayerNorm(x, v, v)", "`gamma` must have the shape (5,), not (4,)"),
        ("GroupNorm(x, v, v, num_groups=3)", "4 channels cannot be cut into 3"),
        ("LRN(x, nsize=2)", "must be odd"),
        ("LeakyReLU(x, act_type='prelu')", "`gamma` is needed"),
        ("LeakyReLU(x, v[:3], act_type='prelu')", "one for each channel"),
        ("Activation(x, 'swish')", "softrelu"),
        ("Dropout(x, p=1.5)", "from 0 to 1, not 1.5"),
        ("Embedding(v, w, input_dim=4, output_dim=4)", "`weight` must have the shape (4, 4)"),
        ("SoftmaxOutput(x, v)", "needs 2 labels"),
    ],
)
def test_an_error_names_the_layer_and_what_is_wrong(call, words):
    names = {"nd": nd, "x": nd.ones((2, 4, 5, 5)), "w": nd.ones((4, 4, 3, 3)), "v": nd.ones(4)}
    message = str(failure(lambda: eval(f"nd.{call}", names)))
    assert message.startswith(call.partition("(")[0] + ": ")
    assert words in message


def test_hard_sigmoid_has_exact_corners_in_float16():
    x = nd.array([-2.5, 2.5], dtype="float16")
    x.attach_grad()
    with autograd.record():
        y = nd.hard_sigmoid(x)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 1], [0, 0])
