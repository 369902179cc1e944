"""Checkpoints, `Predictor`, and the commands that take a model."""

import json
from concurrent.futures import ThreadPoolExecutor

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd, sym
from PIL import Image
from support import ROOT, run


def network():
    """Three BatchNorms cannot fold: n0 has no layer, n3 shares its input, and n4 has other axes."""
    x = sym.BatchNorm(sym.var("data"), name="n0")
    x = sym.Convolution(x, kernel=(3, 3), num_filter=4, no_bias=True, name="c1")
    x = sym.BatchNorm(sym.BatchNorm(sym.Dropout(x), fix_gamma=False, name="n1"), name="n2")
    x = sym.Convolution(x, kernel=(1, 1), num_filter=4, num_group=2, name="c2")
    x = sym.relu(x + sym.BatchNorm(x, name="n3"))
    x = sym.Convolution(
        x, sym.var("w", shape=(4, 4, 1, 1)) * 2, kernel=(1, 1), num_filter=4, name="c3"
    )
    x = sym.Pooling(sym.BatchNorm(x, axis=2, name="n4"), global_pool=True, pool_type="avg")
    x = sym.BatchNorm(sym.FullyConnected(x, num_hidden=5, name="f"), eps=0.1, name="n5")
    return sym.SoftmaxOutput(x, sym.var("label").reshape(-1), name="softmax")


@pytest.fixture
def checkpoint(rng, tmp_path):
    """The prefix, and an executor with the same parameters."""
    executor = network().simple_bind(mx.cpu(), "null", data=(3, 3, 8, 8), label=(3, 1))
    for name, it in (executor.arg_dict | executor.aux_dict).items():
        it[:] = rng.uniform(*((0.5, 2) if name.endswith("var") else (-0.7, 0.7)), it.shape)
    weights = {name: it for name, it in executor.arg_dict.items() if name[0] in "cfnw"}
    mx.model.save_checkpoint(tmp_path / "net", 0, network(), weights, executor.aux_dict)
    return tmp_path / "net", executor


def test_a_predictor_gives_the_executors_results_for_any_batch_on_any_thread(checkpoint):
    prefix, executor = checkpoint
    data, want = executor.arg_dict["data"].asnumpy(), executor.forward()[0].asnumpy()
    model = mx.Predictor(prefix)
    assert (model.inputs, model.outputs) == (["data"], ["softmax_output"])
    batches = [[0], [2, 1, 0], [1, 1], []] * 8
    with ThreadPoolExecutor(4) as pool, mx.autograd.record():
        results = [*pool.map(lambda rows: model(data[rows].astype(float)), batches), model(data)]
    for rows, got in zip([*batches, [0, 1, 2]], results, strict=True):
        assert got.dtype == np.float32
        np.testing.assert_allclose(got.asnumpy(), want[rows], atol=1e-6)


def test_batch_norms_are_folded_where_that_is_right(checkpoint):
    code = """
        model = mx.Predictor(sys.argv[1])
        nd.waitall()
        print("loaded", file=sys.stderr, flush=True)
        model(nd.ones((1, 3, 8, 8))).wait_to_read()
    """
    trace = run(code, checkpoint[0], NDWEAVE_TRACE="1", NDWEAVE_ENGINE="serial").stderr
    assert trace.partition("loaded")[2].count("batch_norm") == len(["n0", "n3", "n4"])


def test_a_predictor_keeps_its_own_parameters():
    weight = nd.ones((1, 2))
    net = sym.FullyConnected(sym.var("x"), num_hidden=1, no_bias=True, name="f") + sym.var("z")
    model = mx.Predictor.from_symbol(net, {"arg:f_weight": weight})
    weight[:] = 0
    assert model([[1, 2]], z=[[10]]).item() == 13
    with pytest.raises(TypeError, match=r"inputs \['x', 'z'\], and was given 1 in order and 'y'"):
        model([[1, 2]], y=[[10]])


@pytest.mark.parametrize(
    ("key", "shape", "message"),
    [
        ("arg:c2_weight", (4, 3, 1, 1), r'node "c2": `weight` must have the shape \(4, 2, 1, 1\)'),
        ("arg:w", (4, 4), r'node "_mulscalar\d+": `w` must have the shape \(4, 4, 1, 1\)'),
        ("arg:n1_gamma", (5,), r'node "n1": `gamma` must have the shape \(4,\)'),
        ("arg:f_bias", None, "the parameters lack f_bias"),
        ("arg:n0_beta", (2,), r'not fit the input data \(1, 3, 8, 8\): BatchNorm: in node "n0"'),
        ("aux:n1_moving_var", None, "the parameters lack n1_moving_var"),
    ],
)
def test_wrong_parameters_are_refused_by_node(checkpoint, key, shape, message):
    saved = nd.load(path := f"{checkpoint[0]}-0000.params")
    del saved[key]
    nd.save(path, saved | ({key: nd.ones(shape)} if shape else {}))
    with pytest.raises(mx.MXNetError, match=message):
        mx.Predictor(checkpoint[0])(nd.ones((1, 3, 8, 8)))


def test_checkpoints_are_kept_on_any_store(checkpoint, remote):
    symbol, arguments, states = mx.model.load_checkpoint(checkpoint[0], 0)
    mx.model.save_checkpoint(f"{remote}/net", 12, symbol, arguments, states)
    assert mx.model.load_checkpoint(f"{remote}/net", 12)[0].tojson() == symbol.tojson()
    data = nd.ones((1, 3, 8, 8))
    assert (
        mx.Predictor(f"{remote}/net", 12)(data).tolist()
        == mx.Predictor(checkpoint[0])(data).tolist()
    )


def test_inspect_prints_layers_shapes_and_counts(ndweave, checkpoint):
    status, text = ndweave("inspect", "net", "--shape", "data=2,3,8,8")
    rows = [line.split() for line in text.splitlines()]
    assert ["c1", "Convolution", "(2,", "4,", "6,", "6)", "108"] in rows
    total = sum(it.size for it in nd.load("net-0000.params").values())
    assert (status, rows[-1]) == (0, ["17", "layers,", str(total), "parameters"])
    layers = json.loads(ndweave("inspect", "--json", "net-symbol.json")[1])["layers"]
    assert (layers[0]["operator"], layers[-1]["shapes"]) == ("input", [None])
    assert "absent" in ndweave("inspect", "absent")[1]


def test_predict_takes_arrays_or_an_image(ndweave, checkpoint, tmp_path):
    _, executor = checkpoint
    nd.save("batch.npy", executor.arg_dict["data"])
    assert ndweave("predict", "net", "batch.npy", "-o", "out.npy") == (0, "")
    np.testing.assert_allclose(np.load("out.npy"), executor.forward()[0].asnumpy(), atol=1e-6)

    Image.new("RGB", (30, 20), (250, 130, 10)).save("orange.png")
    (tmp_path / "labels").write_bytes(b"\xef\xbb\xbfa\r\nb\r\nc\r\nd\r\ne\r\n")
    options = [
        "--size",
        "8",
        "--mean",
        "130",
        "--std",
        "120,1,60",
        "--top",
        "1",
        "--labels",
        "labels",
    ]
    want = mx.Predictor("net")(np.ones((1, 3, 8, 8)) * [[[1]], [[0]], [[-2]]]).asnumpy()[0]
    *_, number, label, value = ndweave("predict", "net", "orange.png", *options)[1].split()
    assert (int(number), label) == (want.argmax(), "abcde"[want.argmax()])
    assert float(value) == pytest.approx(want.max(), 1e-5)
    assert "neither arrays" in ndweave("predict", "net", "labels")[1]


def test_labels_have_any_line_ends_and_must_fit_an_output(ndweave, tmp_path):
    x = sym.var("x")
    mx.model.save_checkpoint("net", 0, sym.Group([x * 1, sym.tile(x, (1, 2))]), {}, {})
    nd.save("x.npy", nd.array([[0, 1]]))

    def predict(labels):
        (tmp_path / "labels").write_bytes(labels)
        return ndweave("predict", "net", "x.npy", "--top", "1", "--labels", "labels")

    status, text = predict(b"cat\ndog\n")
    assert (status, text.count("1 dog")) == (0, 1)
    for labels in (b"cat\rdog\r", b"cat \r\ndog\r\n\r\n", "cat\ndog".encode("utf-16"), b"\ndog"):
        assert predict(labels) == (0, text)
    for labels in (b"background\ncat\ndog\n", b"cat\n", b""):
        status, text = predict(labels)
        assert (status, "the model gives 2 and 4 values" in text) == (2, True)


@pytest.mark.parametrize("name", ["lstm", "squeezenet1.1", "mobilenetv2_1.0"])
def test_models_from_gluon_give_mxnets_outputs(real_mxnet, tmp_path, name):
    code = "import runpy; sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
    real_mxnet(code, ROOT / "benches/export_models.py", tmp_path, name)
    with np.load(tmp_path / f"{name}.npz") as recorded:
        data, want = recorded["data"], recorded["output"]
    symbol, arguments, states = mx.model.load_checkpoint(tmp_path / name, 0)
    executor = symbol.simple_bind(mx.cpu(), "null", data=data.shape)
    executor.copy_params_from(arguments, states)
    assert 0.5 < np.abs(want).max() < 20
    for got in (executor.forward(data=data)[0], mx.Predictor(tmp_path / name)(data)):
        np.testing.assert_allclose(got.asnumpy(), want, 0, 1e-4 * np.abs(want).max())


def test_mxnet_runs_our_checkpoints(real_mxnet, checkpoint, monkeypatch):
    monkeypatch.setenv("MXNET_SUBGRAPH_BACKEND", "NONE")  # Its fusion fails on computed weights.
    prefix, _ = checkpoint
    symbol, arguments, states = mx.model.load_checkpoint(prefix, 0)
    symbol = sym.concat(symbol, sym.zeros((0, 1)) + 1e-7, sym.slice(symbol, (None, 1), (None, 3)))
    mx.model.save_checkpoint(prefix, 0, symbol, arguments, states)
    code = """
        symbol, arguments, states = mx.model.load_checkpoint(sys.argv[1], 0)
        executor = symbol.simple_bind(mx.cpu(), "null", data=(1, 3, 8, 8), label=(1, 1))
        executor.copy_params_from(arguments, states)
        print(executor.forward(data=nd.ones((1, 3, 8, 8)))[0].asnumpy().tolist())
    """
    want = mx.Predictor(prefix)(nd.ones((1, 3, 8, 8))).asnumpy()
    np.testing.assert_allclose(json.loads(real_mxnet(code, prefix)), want, 1e-4)
