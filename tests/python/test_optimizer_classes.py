"""`mx.optimizer`, `mx.lr_scheduler` and `mx.registry`. `test_optimisers.py` has the operators."""

import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import ROOT
from training_cases import CASES, OPTIMISERS, answers, assert_alike, plain

ANSWERS = answers("optimizers")
ALL = [*OPTIMISERS, "adamw", "sgld"]


@pytest.mark.parametrize("name", CASES["optimizers"])
def test_as_in_mxnet(name):
    tolerance = 2e-3 if "float16" in name else 1e-4
    assert_alike(plain(CASES["optimizers"][name](mx)), ANSWERS[name], tolerance)


def test_every_optimiser_is_held():
    table = mx.optimizer.Optimizer.opt_registry
    ours = {name for name, it in table.items() if it.__module__.startswith("ndweave")}
    assert ours == {*ALL, "groupadagrad"}


def test_adamw_follows_the_paper(rng):
    w, m, v = rng.normal(size=5), 0, 0
    weight = nd.array(w, dtype="float64")
    update = mx.optimizer.Updater(mx.optimizer.AdamW(0.1, 0.8, 0.9, 0.01, wd=0.3, rescale_grad=2))
    for t in range(1, 5):
        g = rng.normal(size=5)
        update(0, nd.array(g / 2, dtype="float64"), weight)
        m, v = 0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g * g
        w = w - 0.1 * (m / (1 - 0.8**t) / (np.sqrt(v / (1 - 0.9**t)) + 0.01) + 0.3 * w)
    np.testing.assert_allclose(weight.asnumpy(), w, 1e-12)


def test_sgld_adds_noise_whose_variance_is_the_rate():
    mx.random.seed(1)
    weight = nd.zeros(20_000)
    mx.optimizer.SGLD(learning_rate=0.25).update(0, weight, nd.full(20_000, 8), None)
    values = weight.asnumpy()
    assert (values.mean(), values.std()) == pytest.approx((-1, 0.5), abs=0.02)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_variable_of_np_is_updated_in_place_and_off_the_tape(name, dtype, shape):
    weight, grad = (nd.full(shape, it, dtype=dtype).as_np_ndarray() for it in (1, 2))
    weight.attach_grad()
    optimizer = mx.optimizer.create(name, learning_rate=0.5, multi_precision=True, rescale_grad=3)
    if name in ("lars", "adadelta"):
        optimizer.eta = optimizer.epsilon = 1
    with mx.autograd.record():
        mx.optimizer.Updater(optimizer)(0, grad, weight)
        doubled = weight * 2
    doubled.backward()
    assert (weight.asnumpy() != 1).all() and np.isfinite(weight.asnumpy()).all()
    assert (weight.grad.asnumpy() == 2).all() and (grad.asnumpy() == 2).all()


def test_adamax_leaves_a_weight_that_has_no_gradient():
    weight = nd.ones(2)
    mx.optimizer.Updater(mx.optimizer.Adamax(0.5))(0, nd.array([0, 3]), weight)
    assert weight.tolist() == pytest.approx([1, 0.5])


def test_lars_corrects_the_momentum_of_every_weight():
    optimizer = mx.optimizer.LARS(momentum=0.9, eta=1, learning_rate=1)
    update, weights = mx.optimizer.Updater(optimizer), [nd.full(2, 3) for _ in range(6)]
    for rate in (0.5, 0.1):
        optimizer.set_learning_rate(rate)
        update(list(range(6)), [nd.ones(2)] * 6, weights)
    assert [it.tolist() for it in weights] == [pytest.approx([1.08, 1.08])] * 6


def test_an_optimiser_that_asks_for_groups_gets_lists():
    class Grouped(mx.optimizer.Optimizer):
        def update_multi_precision(self, indices, weights, grads, states):
            for weight, grad in zip(weights, grads, strict=True):
                weight -= grad * len(indices)

    optimizer, weight = Grouped(), nd.ones(2)
    optimizer.aggregate_num = 1
    mx.optimizer.Updater(optimizer)(0, nd.ones(2), weight)
    assert weight.tolist() == [0, 0]


def test_each_device_counts_its_own_updates():
    optimizer = mx.optimizer.Adam(0.1)
    weights = [nd.ones(1, mx.cpu(i)) for i in range(2)]
    updaters = [mx.optimizer.Updater(optimizer) for _ in weights]
    for grad in (1, -3):
        for update, weight in zip(updaters, weights, strict=True):
            update(0, nd.full(1, grad, weight.context), weight)
    assert weights[0].tolist() == weights[1].tolist() and optimizer.num_update == 2


# It trains from the saved states if there are any, and then saves its own.
RESUME = f"""
import os
for name in {list(OPTIMISERS)}:
    rate = mx.lr_scheduler.FactorScheduler(2, 0.5)
    more = dict(momentum=0.9) if name in ("sgd", "lars", "lbsgd", "nag") else dict()
    update = mx.optimizer.get_updater(mx.optimizer.create(name, lr_scheduler=rate, **more))
    path, stype = os.path.join(folder, name), "row_sparse" if name == "adam" else "default"
    if os.path.exists(path):
        with open(path, "rb") as file:
            update.set_states(file.read())
    weight = nd.array([[1, 2]]).tostype(stype)
    for step in range(2):
        update(0, nd.array([[step + 1, -3]]).tostype(stype), weight)
    with open(path, "wb") as file:
        file.write(update.get_states(True))
    print(*weight.asnumpy().ravel(), update.optimizer.num_update)
"""


def resume(folder, capsys):
    folder.mkdir(exist_ok=True)
    exec(RESUME, {"mx": mx, "nd": nd, "folder": folder})
    return np.array(capsys.readouterr().out.split(), float)


@pytest.mark.parametrize("theirs", [(1,), (0, 2)])
def test_states_pass_to_and_from_mxnet(theirs, real_mxnet, tmp_path, capsys):
    def resume_in_mxnet():
        lines = real_mxnet("folder = sys.argv[1]\n" + RESUME, tmp_path).splitlines()
        return np.array([it.split() for it in lines if "learning rate" not in it], float).ravel()

    alone = [resume(tmp_path / "alone", capsys) for _ in range(3)]
    turns = [resume_in_mxnet() if at in theirs else resume(tmp_path, capsys) for at in range(3)]
    np.testing.assert_allclose(turns, alone, 1e-4, 1e-6)


@pytest.mark.parametrize("name", ["adam.states", "adam-mxnet.states"])
def test_old_states_open(name):
    update = mx.optimizer.Updater(mx.optimizer.SGD())
    update.set_states((ROOT / "tests" / "frozen" / "training" / name).read_bytes())
    assert plain(update.states) == {"0": [[1, -2], [1, 4]]}
    assert (type(update.optimizer), update.optimizer.num_update) == (mx.optimizer.Adam, 1)
    update(0, nd.array([1, -2]), weight := nd.zeros(2))
    # The schedule halves the rate, and the bias correction is that of the second step.
    assert weight.tolist() == pytest.approx([-0.25 * 0.4375**0.5 / 0.75, 0.25 * 0.4375**0.5 / 0.75])


def test_saved_states_resume_and_bad_ones_change_nothing():
    def train(update, weight):
        update("w", nd.array([1, -2]), weight)
        return weight

    first, second = (mx.optimizer.Updater(mx.optimizer.AdamW(it)) for it in (0.1, 0.5))
    weight = train(first, nd.ones(2))
    saved = first.get_states(True)
    second.set_states(saved)
    for bad in (saved[:-20], b"", b"text", pickle.dumps([1])):
        with pytest.raises(ValueError, match="set_states"):
            second.set_states(bad)
    assert train(second, weight.copy()).tolist() == train(first, weight).tolist()
    second.set_states(saved)
    train(second, weight.copyto(mx.cpu(1)))
    assert second.states["w"][0].context == mx.cpu(1)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"no optimiser 'adm'.*adam"):
        mx.optimizer.create("adm")
    with pytest.raises(UserWarning, match="lr_scheduler"):
        mx.optimizer.SGD(lr_scheduler=lambda update: 1).set_learning_rate(2)
    with pytest.raises(ValueError, match="MultiFactorScheduler: `step` must be a rising"):
        mx.lr_scheduler.MultiFactorScheduler([3, 3])


def test_a_registry_makes_instances_from_names_and_descriptions():
    class Base:
        def __init__(self, size=0):
            self.size = size

    create = mx.registry.get_create_func(Base, "thing")
    first = mx.registry.get_alias_func(Base, "thing")("a", "B")(type("First", (Base,), {}))
    assert mx.registry.get_registry(Base) == {"a": first, "b": first}
    forms = ['["A", {"size": 2}]', '{"thing": "b", "size": 2}', {"thing": "a", "size": 2}, first(2)]
    assert [create(it).size for it in forms] + [create(thing="a", size=2).size] == [2] * 5
    with pytest.warns(UserWarning, match="the thing 'a' was"):
        mx.registry.get_register_func(Base, "thing")(type("A", (Base,), {}))
    with pytest.raises(ValueError, match="no thing 'c'; there are a, b"):
        create("c")
