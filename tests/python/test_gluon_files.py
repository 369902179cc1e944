"""The files of Gluon: those that MXNet wrote, ours in MXNet, and files that do not fit."""

from pathlib import Path

import gluon_cases as cases
import ndweave as mx
import pytest
from ndweave import gluon, nd
from ndweave.gluon import nn
from training_cases import assert_alike, plain

HERE = Path(__file__).parent


def check(found):
    """Every kind of file gives the output that the writer had, and the same next step."""
    for kind in ("parameters", "names", "export", "model"):
        assert_alike(found[kind], found["output"])
    assert_alike(found["resumed"], found["next"])
    assert found["next"] != found["output"]


@pytest.mark.parametrize("writer", ["mxnet", "ndweave"])
def test_frozen_files_load(writer):
    check(plain(cases.read_files(mx, str(HERE.parent / "frozen" / "gluon" / writer))))


def test_our_files_load_here(tmp_path):
    cases.write_files(mx, prefix := str(tmp_path / "net"))
    check(plain(cases.read_files(mx, prefix)))


def test_our_files_load_in_mxnet(real_mxnet, tmp_path):
    cases.write_files(mx, prefix := str(tmp_path / "net"))
    code = "sys.path.append(sys.argv[1]); import gluon_cases as it\n"
    code += "print(it.plain(it.read_files(mx, sys.argv[2])))"
    check(eval(real_mxnet(code, HERE, prefix).splitlines()[-1]))


@pytest.mark.parametrize(
    ("change", "message", "remedy"),
    [
        ({"1.bias": None}, "'1.bias' is missing", {"allow_missing": True}),
        ({"2.bias": nd.ones(1)}, "'2.bias' in .* is not in the model", {"ignore_extra": True}),
        ({"1.bias": nd.ones(1, dtype="float64")}, "saved as float64", {"cast_dtype": True}),
        ({"1.bias": nd.ones(2)}, r"\(1,\), not \(2,\)", None),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(change, message, remedy, tmp_path):
    net = cases.added(nn.Sequential(), nn.Dense(1, in_units=1), nn.Dense(1, in_units=1))
    net.initialize("zeros")
    arrays = {k: nd.ones(it.shape) for k, it in net._collect_params_with_prefix().items()} | change
    nd.save(tmp_path / "net", {name: it for name, it in arrays.items() if it is not None})
    with pytest.raises(AssertionError, match=message):
        net.load_parameters(tmp_path / "net")
    assert net(nd.ones((1, 1))).item() == 0
    if remedy:
        net.load_parameters(tmp_path / "net", **remedy)
        assert net[0](nd.ones((1, 1))).item() == 2


@pytest.mark.parametrize("name", ["net.params", "net.safetensors"])
def test_a_shared_parameter_is_saved_once_on_request(name, tmp_path):
    def model():
        first = nn.Dense(2, use_bias=False)
        return cases.added(nn.Sequential(), first, nn.Dense(2, None, False, params=first.params))

    net, other = model(), model()
    net.initialize()
    expected = net(nd.eye(2)).tolist()
    net.save_parameters(tmp_path / name, deduplicate=True)
    other.load_parameters(tmp_path / name)
    assert (list(nd.load(tmp_path / name)), other(nd.eye(2)).tolist()) == (["1.weight"], expected)


def test_an_imported_model_keeps_its_dtype_and_trains(tmp_path):
    layer, x = nn.Dense(1, dtype="float64"), nd.ones((1, 2), dtype="float64")
    layer.initialize("ones")
    layer(x)
    graph, weights = layer.export(tmp_path / "net", 7)
    net = gluon.SymbolBlock.imports(graph, "data", weights)
    with mx.autograd.record():
        y = net(x)
    y.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(1)
    assert (net(x).item(), net(x).dtype, weights[-11:]) == (-1, x.dtype, "0007.params")


def test_a_whole_model_loads_although_its_children_have_new_keys(tmp_path):
    def model():
        net = nn.HybridSequential()
        net.register_child(layer := nn.Dense(1), layer.name)
        return net

    net, other = model(), model()
    net.initialize()
    expected = net(nd.ones((1, 2))).item()
    net.save(tmp_path / "net")
    other.load(tmp_path / "net")
    assert other(nd.ones((1, 2))).item() == expected
    with pytest.raises(ValueError, match="has no dense0"):
        nn.Dense(1).load(tmp_path / "net")
