"""`mx.metric`, and the callbacks that log it."""

import json
import logging
import re

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from training_cases import CASES, METRICS, answers, assert_alike, plain

ANSWERS = answers("metrics")


@pytest.mark.parametrize("name", CASES["metrics"])
def test_as_in_mxnet(name):
    assert_alike(plain(CASES["metrics"][name](mx)), ANSWERS[name], 1e-5)


def test_every_metric_is_held():
    table = mx.registry.get_registry(mx.metric.EvalMetric)
    ours = {it for it in table.values() if it.__module__.startswith("ndweave")}
    assert ours == {table[name] for name, *_ in METRICS}


@pytest.mark.parametrize(("name", "options", "kind"), METRICS[:-1])
def test_a_config_makes_an_equal_metric_which_takes_any_kind_of_array(name, options, kind, rng):
    first = mx.metric.create(name, **options)
    second = mx.metric.create(json.dumps(first.get_config()))
    assert np.isnan(second.get()[1]).all()
    for _ in range(2):
        pred = rng.random((9, 2)).astype("float32")
        label = (
            rng.random((9, 2)).astype("float32") if kind == "values" else rng.integers(2, size=9)
        )
        first.update([nd.array(label)], [nd.array(pred)])
        second.update(label, mx.np.array(pred))
    assert first.get() == second.get()


def test_pearson_over_batches_is_that_of_all_the_samples(rng):
    x = rng.normal(1e6, 1, 30)
    y, metric = x + rng.normal(size=30), mx.metric.PearsonCorrelation(average="micro")
    for part in (slice(4), slice(4, 4), slice(4, 20), slice(20, 30)):
        metric.reset_local()
        metric.update(x[part], y[part])
    assert metric.get_global()[1] == pytest.approx(np.corrcoef(x, y)[0, 1], rel=1e-9)
    assert metric.get()[1] == pytest.approx(np.corrcoef(x[20:], y[20:])[0, 1], rel=1e-9)


def test_narrow_dtypes_do_not_overflow():
    error, entropy = mx.metric.MAE(), mx.metric.CrossEntropy()
    error.update(nd.array([1], dtype="uint8"), nd.array([3], dtype="uint8"))
    entropy.update(nd.zeros(1), nd.array([[0, 1]], dtype="float16"))
    assert (error.get()[1], entropy.get()[1]) == pytest.approx((2, -np.log(1e-12)))


def test_names_choose_the_arrays():
    metric = mx.metric.MAE(output_names=["b"], label_names=["y"])
    metric.update_dict({"x": nd.ones(1), "y": nd.zeros(1)}, {"a": nd.ones(1), "b": nd.full(1, 4)})
    assert metric.get() == ("mae", 4)
    with pytest.raises(ValueError, match=r"asks for \['y'\]"):
        metric.update_dict({}, {})


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"Accuracy: there are 3 predictions.*\(2,\)"):
        mx.metric.Accuracy().update(nd.ones(2), nd.ones((3, 4)))
    with pytest.raises(ValueError, match="length 1, and the predictions 2"):
        mx.metric.MSE().update([nd.ones(2)], [nd.ones(2)] * 2)
    with pytest.raises(ValueError, match="two classes"):
        mx.metric.F1().update(nd.arange(3), nd.ones((3, 2)))


def test_callbacks_log_in_the_formats_of_mxnet(caplog):
    metric, callback = mx.metric.Loss(), mx.callback
    callbacks = [
        callback.Speedometer(8, 2),
        callback.ProgressBar(4, 4),
        callback.log_train_metric(3),
    ]
    with caplog.at_level(logging.INFO):
        for count in range(4):
            metric.update(None, nd.full(1, count))
            for each in callbacks:
                each(now := mx.model.BatchEndParam(7, count, metric, {}))
        callback.LogValidationMetricsCallback()(now)
    assert [re.sub(r"Speed: \S+", "Speed: N", it) for it in caplog.messages] == [
        *("[----] 0%\r", "Iter[7] Batch[0] Train-loss=0.000000", "[=---] 25%\r"),
        *("Epoch[7] Batch [0-2]\tSpeed: N samples/sec\tloss=1.000000", "[==--] 50%\r"),
        *("[===-] 75%\r", "Iter[7] Batch[3] Train-loss=3.000000"),
        "Epoch[7] Validation-loss=3.000000",
    ]
    assert metric.get_global() == ("loss", 1.5)
