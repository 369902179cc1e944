"""`mx.contrib.amp`. Its `init` lasts for a process, so those tests start their own."""

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from ndweave.contrib import amp
from support import dtype_name, run
from training_cases import CELLS, classifier, language_model, samples, seeded


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_each_front_end_casts(dtype):
    run(
        """
        from ndweave.contrib import amp
        name = lambda x: mx._core.dtype_name(x.dtype)
        amp.init(low := sys.argv[1])
        x, w = nd.full((1, 2), 200), nd.ones((400, 2))
        y = nd.FullyConnected(x, weight=w, num_hidden=400, no_bias=True)
        assert (name(y), name(nd.relu(y)), name(nd.softmax(y))) == (low, low, "float32")
        assert nd.sum(y).item() == y.sum().item() == 160_000
        assert [name(nd.Activation(y, it)) for it in ("tanh", "softrelu")] == [low, "float32"]
        assert name(nd.arange(3, dtype="int32").sum()) == "int32"
        x, w = x.as_np_ndarray(), w.as_np_ndarray()
        assert name(mx.npx.fully_connected(x, w, num_hidden=400, no_bias=True)) == low

        y = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="fc")
        executor = mx.sym.Group([y, y.sum()]).simple_bind(mx.cpu(), data=(1, 2))
        assert [*map(name, executor.outputs)] == [low, "float32"]
        assert {key: name(it) for key, it in executor.arg_dict.items()} == dict.fromkeys(
            ["data", "fc_weight", "fc_bias"], "float32"
        )
        """,
        dtype,
    )


def test_a_trainer_skips_the_steps_that_overflow():
    run("""
        from ndweave import autograd, gluon
        from ndweave.contrib.amp import amp
        amp.init()
        for is_hybrid in (False, True):
            net = gluon.nn.Dense(1, use_bias=False)
            net.initialize("ones")
            net.hybridize(is_hybrid)
            trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.125})
            amp.init_trainer(trainer)
            seen = []
            for step in range(4):
                with autograd.record(), amp.scale_loss(net(nd.full((1, 1), 2)), trainer) as loss:
                    loss.backward()
                if step == 3:
                    amp.unscale(trainer)
                    assert net.weight.grad().item() == 2
                trainer.step(1)
                seen.append((net.weight.data().item(), trainer._amp_loss_scaler.loss_scale))
            assert seen == [(1, 2**15), (1, 2**14), (0.75, 2**14), (0.5, 2**14)], seen
    """)


@pytest.mark.parametrize("stores_low", [False, True])
def test_a_converted_model_gives_nearly_the_same_answers(stores_low):
    module = mx.mod.Module(classifier(mx))
    module.fit(samples(mx), initializer=seeded(mx), num_epoch=1)
    net, arguments, states = amp.convert_model(
        module.symbol,
        *module.get_params(),
        excluded_sym_names=["b"],
        cast_optional_params=stores_low,
    )
    low = [name for name, it in arguments.items() if dtype_name(it) == "float16"]
    assert low == ["a_weight"] * stores_low
    inner = net.get_internals()
    executor = inner.simple_bind(mx.cpu(), data=(8, 5))
    executor.copy_params_from(arguments, states)
    executor.forward(data=(x := next(samples(mx)).data[0]))
    dtypes = [dtype_name(executor.output_dict[f"{it}_output"]) for it in ("a", "norm", "b")]
    assert dtypes == ["float16", "float16", "float32"]
    np.testing.assert_allclose(executor.outputs[-1], module.predict(x), atol=2e-3)


def test_a_block_is_converted():
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(4, "relu"), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(2))
    net.initialize(seeded(mx))
    net.hybridize()
    wanted = net(x := nd.arange(6).reshape(2, 3))
    for stores_low in (False, True):
        got = amp.convert_hybrid_block(net, cast_optional_params=stores_low)(x)
        assert dtype_name(got) == "float16"
        np.testing.assert_allclose(got, wanted, atol=5e-3)


def test_buckets_are_converted():
    generate, batches = language_model(mx, CELLS["stack"](mx))
    module = mx.mod.BucketingModule(generate, 4)
    module.bind(batches.provide_data, batches.provide_label)
    module.init_params(seeded(mx))
    low = amp.convert_bucketing_module(module)
    low.bind(batches.provide_data, batches.provide_label)
    scores = [it.score(batches, "ce")[0][1] for it in (module, low)]
    assert scores[0] == pytest.approx(scores[1], 1e-3)
    assert all("amp_cast" in it.symbol.tojson(False) for it in low._buckets.values())
