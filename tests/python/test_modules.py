"""`mx.mod` and `mx.rnn`, with the monitor, the summaries and the checkpoints that go with them."""

import json
import logging

import ndweave as mx
import numpy as np
import pytest
import training_cases
from ndweave import nd
from support import ROOT
from training_cases import (
    CASES,
    CELLS,
    answers,
    assert_alike,
    classifier,
    language_model,
    plain,
    samples,
    seeded,
    summary,
)

ANSWERS = answers("modules")


@pytest.mark.parametrize("name", CASES["modules"])
def test_as_in_mxnet(name):
    assert_alike(plain(CASES["modules"][name](mx)), ANSWERS[name], 5e-4)


def test_the_recorded_answers_are_those_of_mxnet(real_mxnet, tmp_path):
    code = "import runpy\nrunpy.run_path(sys.argv[1])['record'](mx, sys.argv[2])"
    real_mxnet(code, training_cases.__file__, tmp_path)
    for group in CASES:
        assert_alike(json.loads((tmp_path / f"{group}.json").read_text()), answers(group), 2e-3)


def ready(devices=1, **options):
    module = mx.mod.Module(classifier(mx), context=[mx.cpu(it) for it in range(devices)])
    module.bind(samples(mx).provide_data, samples(mx).provide_label)
    module.init_params(seeded(mx))
    module.init_optimizer(optimizer_params={"learning_rate": 0.1, "momentum": 0.9}, **options)
    return module


def train(module, batches=None):
    for batch in batches or samples(mx):
        module.forward_backward(batch)
        module.update()
    return plain(summary(module))


@pytest.mark.parametrize("devices", [1, 2])
def test_a_checkpoint_resumes(devices, tmp_path):
    train(first := ready(devices))
    mx.callback.module_checkpoint(first, tmp_path / "net", save_optimizer_states=True)(0)
    first.set_params(*first.get_params())
    second = mx.mod.Module.load(tmp_path / "net", 1, True, context=first._context)
    second.bind(first.data_shapes, first.label_shapes)
    second.init_optimizer(optimizer_params={"learning_rate": 0.1, "momentum": 0.9})
    assert train(second) == train(first)


def test_a_symbol_has_the_text_that_mxnet_saves_so_that_scripts_can_compare_them():
    net = mx.sym.BatchNorm(mx.sym.var("data"), eps=2e-5) * 1e-7
    assert net.attr("scalar") == "1e-07" and '"eps":"2e-05"' in net.tojson()


def test_each_device_may_update_its_own_copy(monkeypatch):
    on_the_store = train(ready(2))
    monkeypatch.setenv("MXNET_UPDATE_ON_KVSTORE", "0")
    module = ready(2)
    assert not module._update_on_kvstore
    assert_alike(train(module), on_the_store)


def test_a_batch_may_come_divided_among_the_devices():
    halves = [
        [
            mx.io.DataBatch([it.data[0][rows]], [it.label[0][rows]])
            for rows in (slice(4), slice(4, 8))
        ]
        for it in samples(mx)
    ]
    assert train(ready(2), halves) == train(ready(2))


def test_new_parameters_reach_a_store_that_runs_the_optimiser():
    module = ready(2)
    module.set_params({"b_bias": nd.full(3, 100)}, {}, allow_missing=True)
    train(module)
    assert module.get_params()[0]["b_bias"].asnumpy().min() > 99


def test_labels_are_read_again_after_a_batch_that_had_none():
    module = ready()
    module.predict(nd.ones((3, 5)))
    module.predict(nd.ones((8, 5)))
    assert train(module) == train(ready())


def test_a_checkpoint_predicts_any_batch_size_without_its_labels(tmp_path):
    (trained := ready()).save_checkpoint(tmp_path / "net", 0)
    module = mx.mod.Module.load(tmp_path / "net", 0, label_names=None)
    module.bind([("data", (1, 5))], for_training=False)
    x = nd.arange(15).reshape(3, 5)
    assert module.predict(x).tolist() == trained.predict(x).tolist()


def test_a_score_covers_every_batch_whatever_the_callbacks_reset():
    module, callback = ready(), mx.callback.Speedometer(8, 1)
    assert module.score(samples(mx), "ce", None, callback) == module.score(samples(mx), "ce")


def test_a_refused_call_changes_nothing():
    module = ready()
    arguments, states = (
        {name: it + 1 for name, it in kind.items()} for kind in module.get_params()
    )
    with pytest.raises(ValueError, match=r"'b_bias' has the shape \(3,\), not \(4,\)"):
        module.set_params(arguments | {"b_bias": nd.ones(4)}, states)
    with pytest.raises(mx.MXNetError, match=r"no values for \['norm_moving_mean'.*allow_missing"):
        module.set_params(arguments, {})
    with pytest.raises(ValueError, match=r"'a_weight' is float32 \(4, 5\).*\(4, 6\)"):
        module.predict(nd.ones((8, 6)))
    assert train(module) == train(ready())


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"`data_names` has \['x'\].*'data'"):
        mx.mod.Module(classifier(mx), ["x"])
    module = mx.mod.Module(classifier(mx), context=[mx.cpu(0), mx.cpu(1)])
    with pytest.raises(mx.MXNetError, match="forward: call `bind` first"):
        module.forward(next(samples(mx)))
    with pytest.raises(ValueError, match="a batch of 1 leaves one of 2 devices"):
        module.bind([("data", (1, 5))])
    with pytest.raises(ValueError, match="num_epoch"):
        module.fit(samples(mx))


def test_a_parameter_keeps_its_own_momentum_in_buckets_that_lack_others():
    def generate(names):
        total = mx.sym.add_n(*(mx.sym.var(it, shape=(1,)) * ord(it) for it in names))
        return mx.sym.make_loss(total * mx.sym.var("data")), ["data"], []

    module = mx.mod.BucketingModule(generate, "ab")
    module.bind([("data", (1,))])
    module.init_params(mx.init.Mixed([".*"], [lambda name, array: None]))
    module.init_optimizer(optimizer_params={"learning_rate": 1, "momentum": 1})
    batch = {"data": [nd.ones(1)], "provide_data": module.data_shapes}
    train(module, [mx.io.DataBatch(bucket_key=it, **batch) for it in ("a", "b", "b")])
    assert plain(module.get_params()[0]) == {"a": [-ord("a")], "b": [-3 * ord("b")]}
    with pytest.raises(ValueError, match=r"default bucket, lacks \['c'\]"):
        module.forward(mx.io.DataBatch(bucket_key="c", **batch))


def test_buckets_are_saved_and_loaded(tmp_path):
    generate, batches = language_model(mx, CELLS["stack"](mx))
    first = mx.mod.BucketingModule(generate, 4)
    first.fit(batches, initializer=seeded(mx), num_epoch=1)
    first.save_checkpoint(tmp_path / "net", 1)
    second = mx.mod.BucketingModule.load(tmp_path / "net", 1, generate, 4)
    second.bind(batches.provide_data, batches.provide_label)
    scores = [it.score(batches, "ce")[0][1] for it in (first, second)]
    assert scores[0] == pytest.approx(scores[1])


def test_an_old_checkpoint_of_buckets_opens():
    def unused(key):
        return mx.sym.var("data"), ["data"], []

    module = mx.mod.BucketingModule.load(ROOT / "tests/frozen/training/power", 1, unused, 1)
    module.bind([("data", (1,))])
    module.forward(mx.io.DataBatch([nd.ones(1)], bucket_key=3, provide_data=module.data_shapes))
    assert module.get_outputs()[0].tolist() == [8]


@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_relu"])
def test_plain_cells_load_the_checkpoint_of_a_fused_one(mode, tmp_path):
    fused = mx.rnn.FusedRNNCell(2, 2, mode, bidirectional=True, dropout=0.5)
    x, outputs = nd.arange(18).reshape(2, 3, 3) / 9, []
    for cell in (fused, fused.unfuse(), fused):
        net = cell.unroll(3, mx.sym.var("data"), merge_outputs=True)[0]
        module = mx.mod.Module(net, label_names=None)
        module.bind([("data", x.shape)])
        saved = mx.rnn.load_rnn_checkpoint(cell, tmp_path / "net", 1)[1:] if outputs else ()
        module.init_params(seeded(mx), *saved)
        mx.rnn.do_rnn_checkpoint(cell, tmp_path / "net")(0, net, *module.get_params())
        outputs.append(module.predict(x).asnumpy())
    assert outputs[0].any()
    np.testing.assert_allclose(outputs[1:], outputs[:2], atol=1e-6)


def test_zoneout_keeps_some_of_the_last_state_in_training_only():
    cell = mx.rnn.ZoneoutCell(mx.rnn.RNNCell(1000), zoneout_states=0.25)
    state = cell.unroll(1, mx.sym.var("data"))[1][0]
    executor = state.simple_bind(mx.cpu(), data=(1, 1, 1))
    executor.arg_dict["rnn_i2h_bias"][:] = 100
    mx.random.seed(1)
    assert executor.forward(is_train=True)[0].mean().item() == pytest.approx(0.75, abs=0.05)
    assert executor.forward()[0].mean().item() == 1


def test_unknown_words_share_one_number_that_no_other_has():
    encoded, vocabulary = mx.rnn.encode_sentences(["axby"], {"a": 0, "b": 1}, unknown_token="?")
    assert (encoded, vocabulary) == ([[0, 2, 1, 2]], {"a": 0, "b": 1, "?": 2})


def test_a_monitor_follows_the_module_to_new_shapes(caplog):
    module, monitor = ready(), mx.mon.Monitor(2, lambda x: len(x), "a_.*", sort=True)
    module.install_monitor(monitor)
    with caplog.at_level(logging.INFO):
        for size in (8, 5, 3):
            monitor.tic()
            module.predict(nd.ones((size, 5)))
            monitor.toc_print()
    lines = ["1 a_output 8", "1 a_weight 4", "3 a_output 3", "3 a_weight 4"]
    assert [" ".join(it.split()[1:]) for it in caplog.messages] == lines


def test_a_summary_counts_each_parameter_once(capsys):
    weight = mx.sym.var("weight")
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=2, name="c")
    a, b = (
        mx.sym.FullyConnected(mx.sym.BatchNorm(net, name=f"n{it}"), weight, num_hidden=3, name=it)
        for it in "ab"
    )
    mx.viz.print_summary(
        mx.sym.SoftmaxOutput(mx.sym.elemwise_add(a, b, name="s"), name="o"), {"data": (9, 1, 4, 4)}
    )
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line[0] not in "_="]
    assert ["a(FullyConnected)", "3", "27", "na"] in rows and ["b"] in rows
    assert rows[-1] == ["Total", "params:", str(20 + 2 * 4 + 24 + 2 * 3)]


def test_a_drawing_has_the_layers_and_their_shapes():
    pytest.importorskip("graphviz")
    source = mx.viz.plot_network(classifier(mx), shape={"data": (8, 5)}).source
    assert "a -> data [label=5 " in source and "FullyConnected\n4" in source
    assert "weight" not in source
