"""What `npx` adds for new users, against SciPy and finite differences, and `value_and_grad`."""

import collections
import inspect

import ndweave as mx
import numpy
import pytest
from ndweave import autograd, nd, np, npx
from numpy.testing import assert_allclose
from scipy import special

CLASSES = numpy.array([[0, 3, 1], [2, 2, 0]])
GAMMA = numpy.array([0.5, 1.0, 2.0, -1.0])
ONE_HOT = numpy.eye(4)[CLASSES]
SHARES = special.softmax(numpy.arange(24.0).reshape(2, 3, 4) % 5, -1)


def losses(x, shares=ONE_HOT):
    return -(special.log_softmax(x, -1) * shares).sum(-1)


def unit(x, axis, eps=1e-5):
    return x / numpy.sqrt((x * x).mean(axis, keepdims=True) + eps)


def tanh_gelu(x):
    return x / 2 * (1 + numpy.tanh((2 / numpy.pi) ** 0.5 * (x + 0.044715 * x**3)))


REFERENCES = {
    "gelu(x)": lambda x: x * special.ndtr(x),
    "gelu(x, 'tanh')": tanh_gelu,
    "silu(x)": lambda x: x * special.expit(x),
    "rms_norm(x, GAMMA, eps=0.5)": lambda x: unit(x, -1, 0.5) * GAMMA,
    "rms_norm(x, GAMMA[:3], axis=1)": lambda x: unit(x, 1) * GAMMA[:3, None],
    "logsumexp(x)": special.logsumexp,
    "logsumexp(x, (0, -1))": lambda x: special.logsumexp(x, (0, -1)),
    "logsumexp(x, 1, keepdims=True)": lambda x: special.logsumexp(x, 1, keepdims=True),
    "cross_entropy(x, CLASSES)": lambda x: losses(x).mean(),
    "cross_entropy(x, 1.0 * CLASSES, reduction='none')": losses,
    "cross_entropy(x.swapaxes(1, 2), CLASSES, 1, 'sum')": lambda x: losses(x).sum(),
    "cross_entropy(x, CLASSES, ignore_index=2)": lambda x: losses(x)[CLASSES != 2].mean(),
    "cross_entropy(x, SHARES)": lambda x: losses(x, SHARES).mean(),
    "cross_entropy(x, CLASSES, ignore_index=0, label_smoothing=0.2)": lambda x: losses(
        x, 0.8 * ONE_HOT + 0.05
    )[CLASSES != 0].mean(),
}


def evaluated(call, x):
    return eval(f"npx.{call}")


@pytest.mark.parametrize("call", REFERENCES)
@pytest.mark.parametrize(("dtype", "error"), [("f2", 4e-3), ("f4", 1e-5), ("f8", 1e-12)])
def test_values_and_dtypes(call, dtype, error, rng):
    x = rng.normal(0, 2, (2, 3, 4)).astype(dtype)
    got, want = evaluated(call, np.array(x)), REFERENCES[call](x.astype(float))
    assert (got.dtype, got.shape) == (x.dtype, want.shape)
    assert_allclose(numpy.asarray(got, float), want, error, error)


@pytest.mark.parametrize("call", REFERENCES)
def test_gradients(call, rng):
    x, direction = rng.normal(0, 2, (2, 2, 3, 4))
    weights = rng.normal(size=REFERENCES[call](x).shape)
    _, gradient = autograd.value_and_grad(lambda x: (evaluated(call, x) * weights).sum())(x)
    after, before = ((REFERENCES[call](x + it * direction) * weights).sum() for it in (1e-6, -1e-6))
    assert_allclose(float((gradient * direction).sum()), (after - before) / 2e-6, 1e-6)


@pytest.mark.parametrize("call", [it for it in REFERENCES if "cross" not in it])
def test_symbols_give_what_arrays_give(call, rng):
    x, gamma = mx.sym.var("x").as_np_ndarray(), mx.sym.var("gamma").as_np_ndarray()
    text = call.replace("GAMMA[:3]", "gamma").replace("GAMMA", "gamma")
    symbol = eval(f"mx.sym.npx.{text}", {"mx": mx, "x": x, "gamma": gamma})
    arrays = {
        "x": np.array(rng.normal(size=(2, 3, 4))),
        "gamma": np.array(GAMMA[: 3 + ("[" not in call)]),
    }
    [got] = symbol.eval(**{name: arrays[name] for name in symbol.list_inputs()})
    assert_allclose(got.asnumpy(), numpy.asarray(evaluated(call, arrays["x"])), 1e-12)


def test_extreme_and_empty_inputs():
    assert_allclose(npx.rms_norm(np.array([3e30, 3e30], "f4")), [1, 1], 1e-6)
    assert npx.rms_norm(np.zeros((2, 3))).tolist() == [[0] * 3] * 2
    assert npx.rms_norm(np.zeros((2, 0))).shape == (2, 0)
    rows = np.array([[-np.inf, -np.inf], [np.inf, 0], [np.nan, 0], [1e308, 1e308]])
    assert_allclose(npx.logsumexp(rows, 1), [-np.inf, np.inf, np.nan, 1e308])
    assert npx.logsumexp(np.zeros((2, 0)), 1).tolist() == [-np.inf] * 2
    assert type(npx.logsumexp([1, 2])) is numpy.float64 and npx.logsumexp(3.0) == 3
    masked = np.array([0.0, -np.inf])
    assert npx.cross_entropy(masked, 0) == npx.cross_entropy(masked, [1.0, 0.0]) == 0
    assert npx.cross_entropy(np.ones((2, 3)), [7, 7], ignore_index=7) == 0
    assert npx.cross_entropy(np.ones((0, 3)), np.zeros(0, int)) == 0


def test_they_work_in_mxnets_dialect():
    npx.set_np()
    try:
        for call, reference in REFERENCES.items():
            got = evaluated(call, np.array(SHARES, "float32"))
            assert type(got) is np.ndarray and got.dtype == "float32", call
            assert_allclose(got.asnumpy(), reference(SHARES), 1e-4, 1e-6, err_msg=call)
    finally:
        npx.reset_np()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("cross_entropy(x, [0, 3])", "has 3, but the classes are 0 to 2"),
        ("cross_entropy(x, [0, -1])", "has -1.*ignore_index"),
        ("cross_entropy(x, [0, 0.5])", "has 0.5"),
        ("cross_entropy(x, [0, 1, 2])", r"classes in the shape \(2,\)"),
        ("cross_entropy(x, [0, 1], axis=2)", "axis 2"),
        ("cross_entropy(x, [0, 1], reduction='max')", "'max'"),
        ("rms_norm(x, np.ones(2))", r"\(2,\) and \(2, 3\)"),
        ("gelu(x, 'fast')", "'fast'"),
        ("silu('text')", "silu: expected real numbers"),
        ("fully_connected(x, np.ones((4, 5)))", "FullyConnected"),
        ("fully_connected(x, np.ones((4, 3)), num_hidden=5)", "FullyConnected"),
        ("convolution(x, np.ones(3))", "Convolution"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        evaluated(call, np.ones((2, 3)))


@pytest.mark.parametrize(
    ("name", "shapes", "given", "sizes"),
    [
        ("fully_connected", [(2, 3), (4, 3), (4,)], {}, {"num_hidden": 4}),
        ("fully_connected", [(2, 3, 2), (4, 6)], {}, {"num_hidden": 4, "no_bias": True}),
        ("fully_connected", [(2, 1, 3), (4, 3), (4,)], {}, {"num_hidden": 4, "flatten": False}),
        (
            "convolution",
            [(1, 4, 5, 5), (6, 2, 3, 2), (6,)],
            {"num_group": 2},
            {"kernel": (3, 2), "num_filter": 6},
        ),
        (
            "convolution",
            [(1, 5, 4), (6, 3, 4)],
            {"layout": "NWC"},
            {"kernel": (3,), "num_filter": 6, "no_bias": True},
        ),
        (
            "deconvolution",
            [(1, 4, 5), (4, 3, 2), (6,)],
            {"num_group": 2},
            {"kernel": (2,), "num_filter": 6, "no_bias": False},
        ),
        ("embedding", [(2, 3), (5, 4)], {}, {"input_dim": 5, "output_dim": 4}),
        (
            "rnn",
            [(3, 2, 1), (60,), (2, 2, 2)],
            {"mode": "gru", "bidirectional": True},
            {"state_size": 2, "num_layers": 1},
        ),
    ],
)
def test_layers_take_their_sizes_from_their_weights(name, shapes, given, sizes, rng):
    arrays = [np.array(rng.uniform(0, 3, it)) for it in shapes]
    want = mx._table.NPX[name](*arrays, **given, **sizes).tolist()
    assert getattr(npx, name)(*arrays, **given).tolist() == want
    inspect.signature(getattr(npx, name)).bind(*arrays, **given)


def test_a_given_num_hidden_flattens_as_in_mxnet():
    assert npx.fully_connected(np.ones((2, 1, 3)), np.ones((4, 3)), num_hidden=4).shape == (2, 4)


def test_value_and_grad_keeps_the_form_of_its_arguments_and_leaves_them_alone():
    Pair = collections.namedtuple("Pair", "a b")
    shared, unused = np.array([1.0, 2.0]), np.ones(3)
    shared.attach_grad()

    def function(tree, scale, factor, power=1):
        total = (tree["pair"].a * tree["pair"].b ** power).sum() * factor * scale
        return total, {"square": tree["pair"].a ** 2, "training": autograd.is_training()}

    tree = {"pair": Pair(shared, shared), "rest": [unused, None]}
    differentiated = autograd.value_and_grad(function, argnums=(0, -1), has_aux=True)
    (value, extra), (of_tree, of_factor) = differentiated(tree, 10, 2.0, power=2)
    assert (float(value), float(of_factor), extra["training"]) == (180, 90, True)
    assert [it.tolist() for it in of_tree["pair"]] == [[20, 80], [40, 160]]
    assert type(of_tree["pair"]) is Pair and of_tree["rest"][1] is None
    assert of_tree["rest"][0].tolist() == [0, 0, 0] and shared.grad.tolist() == [0, 0]
    # The results are off the tape, so any library takes them.
    assert numpy.asarray(extra["square"]).tolist() == [1, 4] and not autograd.is_recording()


@pytest.mark.parametrize("make", [nd.array, np.array])
def test_value_and_grad_can_be_differentiated_again(make):
    def slope(x):
        return autograd.value_and_grad(lambda x: (x**3).sum())(x)[1].sum()

    x = make([2.0, 3.0])
    value, curvature = autograd.value_and_grad(slope)(x)
    assert (value.item(), curvature.tolist(), type(curvature)) == (39, [12, 18], type(x))
    x.attach_grad()
    with autograd.record():
        # The inner derivative is that of its argument alone, though the function reads `x` too.
        inner = autograd.value_and_grad(lambda y: (x * y * y).sum())(x)[1]
    inner.backward()
    assert (inner.tolist(), x.grad.tolist()) == ([8, 18], [8, 12])


@pytest.mark.parametrize(
    ("function", "options", "argument", "message"),
    [
        (lambda x: x, {}, np.ones(2), r"one number.*the shape \(2,\)"),
        (lambda x: x.sum().item(), {}, np.ones(2), "do not read its value"),
        (np.sum, {}, np.arange(2), "not an array of int64"),
        (np.sum, {}, {"name": "text"}, "not str"),
        (np.sum, {"argnums": 1}, np.ones(2), "`argnums` is 1"),
        (np.sum, {"has_aux": True}, np.ones(2), "must return a pair"),
    ],
)
def test_what_value_and_grad_refuses(function, options, argument, message):
    with pytest.raises(mx.MXNetError, match=message):
        autograd.value_and_grad(function, **options)(argument)
    assert not autograd.is_recording()
