"""Every layer, cell, loss and initialiser, held to answers that were recorded from MXNet."""

import gluon_cases as cases
import ndweave as mx
import pytest
from training_cases import answers, assert_alike, plain

ANSWERS = answers("gluon")


def as_written(block, inputs):
    return inputs


def hybridized(block, inputs):
    block.hybridize()
    return inputs


def in_np(block, inputs):
    def check(block, args, outputs):
        assert all(type(it) is mx.np.ndarray for it in cases.leaves(outputs))

    block.apply(lambda it: it.register_forward_hook(check) if it is block else None)
    return [it.as_np_ndarray() for it in inputs]


every_way = pytest.mark.parametrize("way", [as_written, hybridized, in_np])


@every_way
@pytest.mark.parametrize("source", cases.LAYERS | cases.LOSSES)
def test_a_layer_or_a_loss(source, way):
    assert_alike(plain(cases.call(mx, source, way)), ANSWERS[source], 1e-3)


@every_way
@pytest.mark.parametrize("source", cases.CELLS)
def test_a_cell(source, way):
    assert_alike(plain(cases.unroll(mx, source, way)), ANSWERS[source], 1e-3)


@every_way
@pytest.mark.parametrize("key", cases.FITS)
def test_training(key, way):
    optimizer, devices, on_store = cases.FITS[key]
    found = cases.fit(mx, optimizer, devices, way, update_on_kvstore=on_store)
    assert_alike(plain(found), ANSWERS[key])


@pytest.mark.parametrize("source", cases.INITIALISERS)
def test_an_initialiser(source):
    assert_alike(plain(cases.fill(mx, source)), ANSWERS[source], 0.02)


def test_the_names_of_parameters_and_nodes_and_the_summary():
    assert_alike(plain(cases.names(mx)), ANSWERS["names"])


@pytest.mark.parametrize("way", [as_written, hybridized, in_np])
@pytest.mark.parametrize("source", cases.LAYERS)
def test_an_exported_layer_computes_the_same(source, way, tmp_path):
    block = cases.build(mx, source)
    cases.initialise(mx, block)
    inputs = way(block, cases.arrays(mx, cases.LAYERS[source]))
    expected = cases.leaves(block(*inputs))
    graph, weights = block.export(tmp_path / "net")
    names = [name for name in mx.sym.load(graph).list_inputs() if name.startswith("data")]
    if len(names) > len(inputs):
        inputs += block.begin_state(len(inputs[0]))
    found = cases.leaves(mx.gluon.SymbolBlock.imports(graph, sorted(names), weights)(*inputs))
    assert type(found[0]) is type(expected[0])
    assert_alike(plain(found[: len(expected)]), plain(expected))
