"""Each operator that can be exported gives ndweave's results in ONNX Runtime."""

import json
import re

import mxnet_calls
import ndweave as mx
import np_symbol_calls
import numpy as np
import pytest
from contrib_gradient_cases import CONTRIB, CONTRIB_WITH_ZERO_GRADIENT, SURROGATES
from gradient_cases import DIFFERENTIABLE, HEADS, ROUNDED, ZERO_GRADIENT
from model_gradient_cases import MODELS, MODELS_WITH_ZERO_GRADIENT
from ndweave import autograd, sym
from ndweave.onnx import _verify
from ndweave.onnx._model import Model
from ndweave.symbol.symbol import call
from onnx_support import assert_agrees, declared, export, random_parameters
from support import array, sample
from test_gradients import draw

SUPPORTED = {"null", *mx.onnx.get_operator_support()}
CASES = DIFFERENTIABLE | HEADS | ROUNDED | ZERO_GRADIENT | MODELS | MODELS_WITH_ZERO_GRADIENT
CASES |= CONTRIB | CONTRIB_WITH_ZERO_GRADIENT | SURROGATES
# The inputs that are parameters of a model, by position.
PARAMETERS = {"RNN": [1], "BatchNorm": [1, 2, 3, 4], "_nd ": [1], "bilinear'": [1]}


def check(folder, symbol, values, fixed=(), note="", tolerance=1e-4, opens_all=True):
    """With the batch open and with every axis open, at the given shapes and at longer ones."""
    inputs = {f"x{at}": it for at, it in enumerate(values) if at not in fixed}
    model = Model(symbol, {f"x{at}": array(values[at]) for at in fixed})
    shapes = {name: inputs[name].shape for name in model.input_names}
    dtypes = {name: inputs[name].dtype for name in model.input_names}
    every_axis = [(name, axis) for name, it in shapes.items() for axis in range(len(it))]
    for axes in [None, every_axis] if opens_all else [None]:
        decided = model.inputs(shapes, dtypes, axes)
        model.write(decided, path := folder / "model.onnx")
        for trial in [shapes, decided.trials[-1]] if axes else [shapes]:
            given = {name: np.resize(inputs[name], shape) for name, shape in trial.items()}
            assert_agrees(path, model.predictor, given, tolerance, (note, trial, axes))


def variables(count):
    return [sym.var(f"x{at}") for at in range(count)]


def is_comparable(name, attributes):
    is_random = "random" in name or attributes.get("mode") == "always"
    # `squeeze` keeps an open axis of length 1, and these statistics are for training.
    is_other = attributes.get("output_mean_var") or (name == "squeeze" and not attributes)
    return not (is_random or is_other)


@pytest.mark.parametrize("name", sorted(SUPPORTED & CASES.keys()))
def test_the_cases_of_the_gradient_table(name, rng, tmp_path):
    for case in CASES[name]:
        described = f"{name} {case.attributes}"
        fixed = next((it for key, it in PARAMETERS.items() if key in described), ())
        if is_comparable(name, case.attributes) and not case.before:
            values = [np.asarray(draw(rng, it)) for it in case.inputs]
            values = [it.astype("float32") if it.dtype == float else it for it in values]
            symbol = call(name, *variables(len(values)), **case.attributes)
            check(tmp_path, symbol, values, fixed, case.attributes)


def calls_compared_with_mxnet():
    for text, *values in mxnet_calls.DIFFERENTIATED + mxnet_calls.CONSTANT:
        name = re.match(r"(\w+\.)?(\w+)", text)[2]
        if "*x" in text and {name, f"_contrib_{name}", f"_image_{name}"} & SUPPORTED:
            yield pytest.param(text, values, id=text[:60])


@pytest.mark.parametrize(("text", "values"), list(calls_compared_with_mxnet()))
def test_the_calls_that_are_compared_with_mxnet(text, values, tmp_path):
    symbol = eval(f"sym.{text}", {"sym": sym, "nd": sym, "x": variables(len(values))})
    check(tmp_path, symbol, values, note=text, opens_all=False)


def calls_in_np():
    lists = ["DIFFERENTIATED", "CONSTANT", "ONLY_MXNET", "ONLY_NUMPY"]
    # A runtime may skip the rounding to float16, and the others are refused.
    others = r"float16|symmetric|'m..imum'|'F'|norm\((c, -?2, \(|c, 'nuc'|m, 2)"
    for text in (it for name in lists for it in getattr(np_symbol_calls, name)):
        if not re.search(others, text):
            with mx.np_shape():
                symbol = np_symbol_calls.build(mx, text)
            used = {node["op"] for node in json.loads(symbol.tojson())["nodes"]}
            if "null" in used and used <= SUPPORTED:
                yield pytest.param(symbol, id=text)


@pytest.mark.parametrize("symbol", list(calls_in_np()))
def test_the_operators_of_np(symbol, tmp_path):
    names = symbol.list_inputs()
    renamed = symbol(**dict(zip(names, variables(len(names)), strict=True)))
    values = [np.asarray(np_symbol_calls.ARRAYS[it]) for it in names]
    # Inference does not check the weights of an average, so longer ones would pass for a trial.
    check(tmp_path, renamed, values, opens_all="_npi_average" not in symbol.tojson())


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "int8", "float16", "float64"])
@pytest.mark.parametrize(
    "text",
    [
        *("a + b", "a * b - 3", "a / b", "a % b", "7 % a", "a > b", "a <= 2.5", "a * 2.5"),
        *("sym.maximum(a, 1)", "sym.clip(a, 1, 3)", "sym.relu(a)", "sym.where(a, a, b)"),
        *("sym.sum(a, axis=1)", "sym.max(a, axis=0)", "sym.argmax(a, axis=1)", "sym.sort(a)"),
        *("sym.dot(a, b.transpose())", "sym.round(a / 2)", "sym.rint(a / 2)", "sym.sign(a)"),
    ],
)
def test_other_dtypes(text, dtype, rng, tmp_path):
    symbol = eval(text, {"sym": sym} | dict(zip("ab", variables(2), strict=True)))
    values = [sample(rng, (3, 4), "int8", 5).astype(dtype) for _ in "ab"]
    if "%" in text or "/ b" in text:
        values = [np.where(it == 0, it.dtype.type("float" in dtype), it) for it in values]
    check(tmp_path, symbol, values, note=text, tolerance=2e-3 if dtype == "float16" else 1e-4)


@pytest.mark.parametrize("kind", ["max", "avg", "sum"])
@pytest.mark.parametrize("convention", ["valid", "full", "same"])
def test_pooling_windows_that_overhang(kind, convention, rng, tmp_path):
    windows = [
        (3, 2, 0, True),
        (3, 2, 1, True),
        (3, 2, 1, False),
        (2, 3, 1, False),
        (1, 2, 0, True),
    ]
    pools = [
        sym.Pooling(
            sym.var("x0"),
            kernel=(kernel, 2),
            stride=(stride, 2),
            pad=(pad, 0),
            count_include_pad=counts,
            pool_type=kind,
            pooling_convention=convention,
        )
        for kernel, stride, pad, counts in windows
    ]
    check(tmp_path, sym.Group(pools), [sample(rng, (2, 2, 8, 7), "float32") - 4])


@pytest.mark.parametrize("kind", ["lstm", "projected", "gru", "rnn_tanh", "rnn_relu"])
def test_recurrent_layers_with_lengths_in_both_directions(kind, rng, tmp_path):
    mode = kind.replace("projected", "lstm")
    states = {it: sym.zeros((4, 0, 5)) for it in ("state", "state_cell")[: 1 + (mode == "lstm")]}
    if kind == "projected":
        states |= {"state": sym.zeros((4, 0, 3)), "projection_size": 3}
        states |= {"lstm_state_clip_min": -0.2, "lstm_state_clip_max": 0.3}
    options = {"state_outputs": True, "bidirectional": True, "use_sequence_length": True}
    data, lengths = variables(2)
    net = sym.RNN(
        data, sequence_length=lengths, state_size=5, num_layers=2, mode=mode, **states, **options
    )
    params = {k: it * 4 for k, it in random_parameters(rng, net, x0=(6, 3, 4), x1=(3,)).items()}
    inputs = {"x0": sample(rng, (6, 3, 4), "float32"), "x1": np.float32([6, 1, 4])}
    path, predictor = export(tmp_path, net, inputs, params)
    assert declared(path)["x0"] == ("x0_0", "batch", 4)
    assert_agrees(path, predictor, inputs)
    assert_agrees(path, predictor, {"x0": inputs["x0"][:4, 1:], "x1": inputs["x1"][1:]})


def test_suppression_with_ties_classes_and_an_image_without_boxes(rng, tmp_path):
    boxes = np.concatenate(
        [
            rng.integers(-1, 3, (3, 40, 1)),
            rng.integers(0, 6, (3, 40, 1)) / 5,
            mxnet_calls.corners(3, 40),
        ],
        axis=2,
        dtype="float32",
    )
    boxes[1, :, 1], boxes[2, :5, 4] = 0, -1
    options = [{}, {"id_index": 0}, {"id_index": 0, "topk": 9, "background_id": 1}]
    results = [sym.contrib.box_nms(sym.var("x0"), overlap_thresh=0.3, **it) for it in options]
    check(tmp_path, sym.Group(results), [boxes])
    check(tmp_path, sym.Group(results), [boxes[1:2]])


@pytest.mark.parametrize("options", [{}, {"iou_loss": True}, {"rpn_pre_nms_top_n": 7}])
def test_region_proposals(options, rng, tmp_path):
    scores, offsets = rng.random((2, 12, 5, 6), "float32"), sample(rng, (2, 24, 5, 6), "float32", 1)
    sizes = {"scales": (1, 2), "rpn_post_nms_top_n": 20, "rpn_min_size": 9, "threshold": 0.4}
    net = sym.contrib.MultiProposal(*variables(3), output_score=True, **sizes, **options)
    check(tmp_path, net, [scores, offsets, np.float32([[80, 96, 1], [60, 70, 1.5]])])


def loop_over_time(x, w):
    def step(row, state):
        state = sym.tanh(row + sym.dot(state, w))
        return state * 2, state

    return sym.Group(sym.contrib.foreach(step, x, sym.zeros_like(x.sum(axis=0))))


def loop_until_large(x, w):
    outputs, (_, last) = sym.contrib.while_loop(
        lambda count, y: count < abs(w).sum() / 10,
        lambda count, y: (y + 1, [count + 1, sym.tanh(sym.dot(y, w))]),
        [sym.zeros(1), x],
        max_iterations=7,
    )
    return sym.Group([outputs, last])


def branches(x, w):
    def choose(condition):
        return sym.contrib.cond(condition, lambda: sym.dot(x, w), lambda: x * 2)

    return sym.Group([choose(x.sum() > 0), choose(x.sum() <= 0)])


@pytest.mark.parametrize("build", [loop_over_time, loop_until_large, branches])
@pytest.mark.parametrize("fixed", [(), (1,)])
def test_control_flow(build, fixed, rng, tmp_path):
    values = [sample(rng, shape, "float32") for shape in [(5, 2, 4), (4, 4)]]
    check(tmp_path, build(*variables(2)), values, fixed)


RECORDED = """
    np.tanh(x @ w).mean(axis=-1)
    x[:, 1:, ::2].transpose(0, 2, 1).reshape(2, -1) ** 3
    np.exp(x[::-1, 2, None, 1:]) + x.T[1:, 0, ::-1].T[:, None]
    np.where(np.tril(np.ones((3, 4))) > 0, x, -np.inf)
    w[i] + np.arange(4) + w[-1 - i]
    x.var(axis=1) + x.std(axis=1) + x.max(axis=1) + x.prod(axis=1) + np.linalg.norm(x, axis=1)
    np.take_along_axis(x, i[..., None], 2) + x[:, [0, 2, 1], [1, 1, -1]][..., None]
    np.einsum("bij,bkj->bik", x, x) + np.eye(3)
    np.clip(x * np.array([1, 2, 3, 4.0]), 0, 1) ** 2
    np.concatenate([np.stack([x, x]), np.pad(x, 1)[None, 2:, 1:4, :4]])
    x.argmax(1) * x.sum(1) + np.argsort(x, 1)[:, 0] + np.sort(x, 1)[:, 1] + x.cumsum(1)[:, 1]
    npx.softmax(x).sum() + np.diagonal(x, 1, 1, 2)
    np.logaddexp(x, 1) + x // 0.7 + x % 0.7 + np.round(x) + np.arctan2(x, w[0]) + np.sign(x)
    ((x > 0) & ~(x > 2) | np.isnan(x)) * x + (x > 0).all(0) + (x > 0).any(0) + np.nansum(x, 0)
    np.broadcast_to(x[:, :1], (5, 2, 3, 4)) + np.roll(x, 1, 2) + x.reshape(-1)[1:24:7]
    written(x, (slice(None), 1), w[0]) + written(x, (i[0], i[1]), 7.0)
"""


def written(x, key, values):
    copy = x * 1
    copy[key] = values
    return copy


@pytest.mark.parametrize("text", [it.strip() for it in RECORDED.strip().splitlines()])
def test_symbols_that_were_recorded_from_np(text, rng, tmp_path):
    x, w = (mx.np.array(sample(rng, it, "float32")) for it in [(2, 3, 4), (4, 4)])
    i = mx.np.array([[0, 1, 1], [1, 0, 2]])
    x.attach_grad()
    w.attach_grad()
    with autograd.record():
        y = eval(text, {"np": mx.np, "npx": mx.npx, "x": x, "w": w, "i": i, "written": written})
    symbol = autograd.get_symbol(y)
    assert "_ndweave_" in symbol.tojson()
    inputs = {}
    for node in json.loads(symbol.tojson())["nodes"]:
        if node["op"] == "null":
            shape = eval(node["attrs"]["__recorded_shape__"])
            is_index = node["attrs"]["__dtype__"] == "6"
            inputs[node["name"]] = i.asnumpy() if is_index else sample(rng, shape, "float32")
    path = tmp_path / "model.onnx"
    mx.onnx.export_model(symbol, {}, onnx_file_path=path)
    assert_agrees(path, mx.Predictor.from_symbol(symbol, {}), inputs)


def test_random_operators_have_their_distributions(tmp_path):
    x = sym.var("x")
    draws = [sym._internal._random_normal_like(x, 3, 2), x + sym.random.uniform(1, 2, (0, 1000))]
    net = sym.Group([*draws, sym.Dropout(x + 1, p=0.25, mode="always")])
    path, _ = export(tmp_path, net, {"x": np.zeros((1, 1000), "float32")})
    normal, uniform, kept = _verify.run(path.read_bytes(), {"x": np.zeros((100, 1000), "float32")})
    found = [normal.mean(), normal.std(), uniform.min(), uniform.max(), kept.mean(), kept.max()]
    np.testing.assert_allclose(found, [3, 2, 1, 2, 1, 4 / 3], atol=0.05)


def test_any_operator_is_exported_if_it_reads_parameters_alone(rng, tmp_path):
    x, w = variables(2)
    net = sym.broadcast_add(sym.dot(x, sym.linalg.inverse(w)), sym.linspace(0, 1, 3))
    check(tmp_path, net, [sample(rng, (2, 3), "float32"), np.float32(np.eye(3) + 1)], fixed=[1])
