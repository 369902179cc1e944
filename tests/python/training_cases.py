"""Programs that use optimisers, metrics and modules, and that run alike on MXNet and on ndweave.

Each takes the package and returns numbers and text. Under real MXNet, `python training_cases.py
FOLDER` writes the answers that `mxnet_answers` holds.
"""

import json
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from random import seed

import numpy as np

CASES = defaultdict(dict)


def plain(value):
    """The value as JSON holds it, with floats cut to seven digits."""
    if hasattr(value, "asnumpy"):
        value = value.asnumpy()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value


def assert_alike(got, want, tolerance=1e-4, place=""):
    if isinstance(want, dict):
        assert sorted(got) == sorted(want), place
        for key in want:
            assert_alike(got[key], want[key], tolerance, f"{place}[{key!r}]")
    elif isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), (place, got, want)
        for at, pair in enumerate(zip(got, want, strict=True)):
            assert_alike(*pair, tolerance, f"{place}[{at}]")
    elif isinstance(want, float):
        assert np.isclose(got, want, tolerance, tolerance / 50, equal_nan=True), (place, got, want)
    else:
        assert got == want, place


def answers(group):
    return json.loads((Path(__file__).parent / "mxnet_answers" / f"{group}.json").read_text())


def optimise(name, options, mx, dtype="float32", stypes=("default", "default")):
    """Five steps of a matrix and a bias, with the final weights and the matrix's state."""
    random = np.random.RandomState(1)
    schedule = mx.lr_scheduler.FactorScheduler(3, 0.5)
    names = {0: "a_weight", 1: "a_bias"}
    rates = {"learning_rate": 0.1, "lr_scheduler": schedule} if "wd" in options else {}
    optimizer = mx.optimizer.create(name, param_idx2name=names, **rates, **options)
    optimizer.set_lr_mult({"a_bias": 2})
    update = mx.optimizer.get_updater(optimizer)
    weights = [mx.nd.array(random.randn(3, n), dtype=dtype).tostype(stypes[0]) for n in (2, 1)]
    for step in range(5):
        grads = [random.randn(*it.shape) for it in weights]
        if stypes[1] != "default":
            grads[0][step % 3] = 0
        update([0, 1], [mx.nd.array(it, dtype=dtype).tostype(stypes[1]) for it in grads], weights)
    return weights, update.states[0], optimizer.num_update


OPTIMISERS = {
    "sgd": [{"momentum": 0.9}],
    "ccsgd": [],
    "nag": [{"momentum": 0.9}],
    "signum": [{"wd_lh": 0.1}, {"momentum": 0}],
    "dcasgd": [{"lamda": 0.5}],  # MXNet fails with a momentum.
    "test": [],
    "adam": [{"beta1": 0.5, "beta2": 0.8, "epsilon": 0.01, "begin_num_update": 2}],
    "adamax": [{"beta1": 0.5, "beta2": 0.8}],
    "nadam": [{"beta1": 0.5, "beta2": 0.8, "schedule_decay": 0.5}],
    "adagrad": [{"eps": 0.1}],
    "adadelta": [{"rho": 0.5, "epsilon": 0.01}],
    "rmsprop": [{"gamma1": 0.5, "clip_weights": 1}, {"centered": True, "gamma2": 0.5}],
    "ftrl": [{"lamda1": 0.3, "beta": 2}],
    "ftml": [{"beta1": 0.5, "beta2": 0.8}],
    "lamb": [{"bias_correction": False}, {"lower_bound": 1.0, "upper_bound": 1.5}],
    "lars": [{"momentum": 0.9, "eta": 0.5}, {"momentum": 0.9, "momentum_correction": False}],
    "lbsgd": [
        {"momentum": 0.9, "batch_scale": 2, "updates_per_epoch": 2, "warmup_strategy": it}
        for it in ("linear", "power2", "sqrt", "lars")
    ],
}
CONDITIONED = {"wd": 0.1, "rescale_grad": 0.5, "clip_gradient": 0.4}
for _name, _variants in OPTIMISERS.items():
    CASES["optimizers"][_name] = partial(optimise, _name, {})
    for _at, _options in enumerate(_variants or [{}]):
        CASES["optimizers"][f"{_name} {_at}"] = partial(optimise, _name, CONDITIONED | _options)
for _name in "sgd nag adam lamb rmsprop".split():
    _options = CONDITIONED | OPTIMISERS[_name][0] | {"multi_precision": True}
    CASES["optimizers"][f"{_name} float16"] = partial(optimise, _name, _options, dtype="float16")
for _name, _options in {
    "sgd": {"momentum": 0.9, "wd": 0.1},
    "adam": {"wd": 0.1},
    "adagrad": {},
    "ftrl": {},
    "groupadagrad": {},
}.items():
    for _stype in ("default", "row_sparse"):
        _case = partial(optimise, _name, _options, stypes=(_stype, "row_sparse"))
        CASES["optimizers"][f"{_name} sparse gradient, {_stype}"] = _case


def schedule(name, arguments, mx):
    rate = getattr(mx.lr_scheduler, name)(base_lr=0.5, warmup_begin_lr=0.1, **arguments)
    return [float(rate(update)) for update in (*range(12), 40)]


for _name, _arguments in {
    "FactorScheduler": {"step": 2, "factor": 0.5, "stop_factor_lr": 0.01},
    "MultiFactorScheduler": {"step": [2, 5, 20, 30], "factor": 0.5},
    "PolyScheduler": {"max_update": 10, "pwr": 3, "final_lr": 0.05},
    "CosineScheduler": {"max_update": 10, "final_lr": 0.05},
}.items():
    for _steps, _mode in [(0, "linear"), (4, "linear"), (3, "constant")]:
        _case = partial(
            schedule, _name, _arguments | {"warmup_steps": _steps, "warmup_mode": _mode}
        )
        CASES["optimizers"][f"{_name} {_steps} {_mode}"] = _case


def measure(name, options, kind, mx):
    """Three batches of two outputs, with a local reset before the last."""
    random, metric, seen = np.random.RandomState(2), mx.metric.create(name, **options), []
    for step in range(3):
        if kind == "values":
            labels, preds = [[random.randn(*shape) for shape in ((6,), (6, 2))] for _ in range(2)]
        else:
            labels = [random.randint(kind, size=12) for _ in range(2)]
            preds = [random.dirichlet(np.ones(kind), 12) for _ in range(2)]
        if step == 2:
            metric.reset_local()
        metric.update(*([mx.nd.array(it) for it in arrays] for arrays in (labels, preds)))
        seen.append(metric.get())
    return seen, metric.get_global_name_value()


METRICS = [
    *[(name, {}, 4) for name in "acc ce nll_loss pcc loss torch caffe".split()],
    *[(name, {}, "values") for name in "mae mse rmse pearsonr".split()],
    *[(name, {"average": it}, 2) for name in ("f1", "mcc") for it in ("macro", "micro")],
    ("top_k_accuracy", {"top_k": 2}, 4),
    ("perplexity", {"ignore_label": None}, 4),
    ("perplexity", {"ignore_label": 1}, 4),
    ("composite", {"metrics": ["acc", "f1"]}, 2),
    ("custommetric", {"feval": lambda label, pred: (abs(label - pred).sum(), 5)}, "values"),
]
for _at, (_name, _options, _kind) in enumerate(METRICS):
    CASES["metrics"][f"{_name} {_at}"] = partial(measure, _name, _options, _kind)


def seeded(mx):
    """An initialiser whose numbers depend only on the parameter's name."""

    class Seeded(mx.init.Initializer):
        def _init_weight(self, name, array):
            random = np.random.RandomState(sum(name.encode()))
            mx.nd.array(random.uniform(-0.5, 0.5, array.shape)).tostype(array.stype).copyto(array)

        _init_default = _init_weight

    return Seeded()


def summary(module):
    """The shape and two sums of each parameter."""
    arrays = {name: it.asnumpy() for kind in module.get_params() for name, it in kind.items()}
    return {name: [it.shape, it.sum(), np.abs(it).sum()] for name, it in arrays.items()}


def classifier(mx):
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, no_bias=True, name="a", lr_mult=2)
    net = mx.sym.tanh(mx.sym.BatchNorm(net, fix_gamma=False, name="norm"))
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=3, name="b"), name="softmax")


def samples(mx):
    random = np.random.RandomState(3)
    return mx.io.NDArrayIter(random.randn(22, 5), random.randint(3, size=22), batch_size=8)


def fit(mx, devices=1, kvstore="local", optimizer="sgd", **options):
    context = [mx.cpu(at) for at in range(devices)]
    module, seen = mx.mod.Module(classifier(mx), context=context, **options), []
    module.fit(
        samples(mx),
        eval_metric="ce",
        batch_end_callback=lambda it: seen.append([it.epoch, it.nbatch, it.eval_metric.get()]),
        kvstore=kvstore,
        optimizer=optimizer,
        optimizer_params={"learning_rate": 0.1, "wd": 0.1},
        initializer=seeded(mx),
        num_epoch=2,
    )
    predicted = module.predict(samples(mx))
    return seen, summary(module), module.score(samples(mx), "ce"), predicted[-2:], predicted.shape


CASES["modules"] |= {
    "one device": fit,
    "adam": partial(fit, optimizer="adam"),
    "fixed": partial(fit, fixed_param_names=["a_weight"]),
    "two devices": partial(fit, devices=2, optimizer="adam", work_load_list=[3, 5]),
    "two devices without a store": partial(fit, devices=2, kvstore=None),
}


def chain(mx):
    def gradient(scores, labels):
        return mx.nd.softmax(scores) - mx.nd.one_hot(labels, 3)

    module = mx.mod.SequentialModule()
    for name in "ab":
        net = mx.sym.FullyConnected(mx.sym.tanh(mx.sym.var("data")), num_hidden=3, name=name)
        module.add(mx.mod.Module(net, label_names=None), auto_wiring=True)
    module.add(mx.mod.PythonLossModule(grad_func=gradient), take_labels=True, auto_wiring=True)
    module.bind(samples(mx).provide_data, samples(mx).provide_label)
    module.init_params(seeded(mx))
    module.init_optimizer(optimizer_params={"learning_rate": 0.5})
    for batch in samples(mx):
        module.forward_backward(batch)
        module.update()
    return summary(module), module.output_shapes


def feed_forward(mx):
    options = {"num_epoch": 2, "epoch_size": 4, "learning_rate": 0.1, "momentum": 0.9}
    model = mx.model.FeedForward(classifier(mx), initializer=seeded(mx), **options)
    model.fit(samples(mx))
    return model.predict(samples(mx))[-2:], model.score(samples(mx), "ce")


def sparse(has_store, mx):
    """A linear model of sparse features, whose weights a store may lend out by rows."""

    def rows(batch):
        return {"weight": batch.data[0].tostype("csr").indices}

    random = np.random.RandomState(4)
    x = mx.nd.array(random.rand(12, 20) * (random.rand(12, 20) < 0.1)).tostype("csr")
    batches = mx.io.NDArrayIter(x, {"y": random.rand(12, 1)}, 4, last_batch_handle="discard")
    weight = mx.sym.var("weight", shape=(20, 1), stype="row_sparse")
    scores = mx.sym.sparse.dot(mx.sym.var("data", stype="csr"), weight)
    module = mx.mod.Module(
        mx.sym.LinearRegressionOutput(scores, mx.sym.var("y")), label_names=["y"]
    )
    module.fit(
        batches,
        eval_metric="mse",
        kvstore=mx.kv.create() if has_store else None,
        optimizer="adam",
        optimizer_params={"learning_rate": 0.1},
        initializer=seeded(mx),
        num_epoch=2,
        sparse_row_id_fn=rows if has_store else None,
    )
    return summary(module), module.score(batches, "mse")


def numpy_loss(mx):
    class Softmax(mx.operator.NumpyOp):
        def list_arguments(self):
            return ["data", "label"]

        def infer_shape(self, shapes):
            return [shapes[0], shapes[0][:1]], shapes[:1]

        def forward(self, in_data, out_data):
            out_data[0][:] = np.exp(in_data[0]) / np.exp(in_data[0]).sum(1, keepdims=True)

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = out_data[0] - np.eye(3)[in_data[1].astype(int)]

    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="a")
    loss = Softmax(need_top_grad=False)
    module = mx.mod.Module(loss(data=scores, name="softmax"))
    module.fit(samples(mx), initializer=seeded(mx), num_epoch=1)
    return summary(module)


def stack(mx, *cells):
    stacked = mx.rnn.SequentialRNNCell()
    for cell in cells:
        stacked.add(cell)
    return stacked


CELLS = {
    "rnn": lambda mx: mx.rnn.RNNCell(3, "relu"),
    "stack": lambda mx: stack(mx, mx.rnn.LSTMCell(3), mx.rnn.ResidualCell(mx.rnn.GRUCell(3))),
    "zoneout": lambda mx: stack(mx, mx.rnn.DropoutCell(0), mx.rnn.ZoneoutCell(mx.rnn.GRUCell(3))),
    "both ways": lambda mx: mx.rnn.BidirectionalCell(mx.rnn.LSTMCell(2), mx.rnn.GRUCell(2)),
    "fused gru": lambda mx: mx.rnn.FusedRNNCell(2, 2, "gru", bidirectional=True),
    "fused lstm": lambda mx: mx.rnn.FusedRNNCell(2, 2, forget_bias=2.0),
    "unfused": lambda mx: mx.rnn.FusedRNNCell(2, 2, "rnn_tanh", bidirectional=True).unfuse(),
}


def language_model(mx, cell, layout="NT"):
    def generate(length):
        words = mx.sym.Embedding(mx.sym.var("data"), input_dim=6, output_dim=3)
        cell.reset()
        states, _ = cell.unroll(length, words, layout=layout + "C", merge_outputs=True)
        scores = mx.sym.FullyConnected(mx.sym.reshape(states, (-3, 0)), num_hidden=6, name="out")
        labels = mx.sym.reshape(mx.sym.var("softmax_label"), (-1,))
        return mx.sym.SoftmaxOutput(scores, labels, name="softmax"), ["data"], ["softmax_label"]

    seed(5)
    np.random.seed(5)
    sentences = [list(np.random.randint(1, 6, 1 + at % 4)) for at in range(12)]
    batches = mx.rnn.BucketSentenceIter(sentences, 3, [2, 4], invalid_label=0, layout=layout)
    return generate, batches


def bucketing(name, mx):
    cell = CELLS[name](mx)
    generate, batches = language_model(mx, cell, "TN" if name == "fused gru" else "NT")
    module, seen = mx.mod.BucketingModule(generate, batches.default_bucket_key), []
    module.fit(
        batches,
        eval_metric=mx.metric.Perplexity(0),
        batch_end_callback=lambda it: seen.append(it.eval_metric.get()[1]),
        optimizer_params={"learning_rate": 0.2, "momentum": 0.9},
        initializer=seeded(mx),
        num_epoch=2,
    )
    unpacked = cell.unpack_weights(module.get_params()[0])
    return seen, summary(module), {name: it.sum() for name, it in unpacked.items()}


def convolutional(name, mx):
    cell = getattr(mx.rnn, name)((2, 1, 5, 4), 2, h2h_dilate=(2, 1), i2h_stride=(2, 1))
    outputs, states = cell.unroll(2, mx.sym.var("data"), merge_outputs=False)
    module = mx.mod.Module(mx.sym.Group([outputs[-1], states[-1]]), label_names=None)
    module.bind([("data", (2, 2, 1, 5, 4))])
    module.init_params(seeded(mx))
    module.forward(mx.io.DataBatch([mx.nd.arange(80).reshape((2, 2, 1, 5, 4)) / 40]))
    return summary(module), module.output_shapes, [it.norm() for it in module.get_outputs()]


CASES["modules"] |= {"chain": chain, "FeedForward": feed_forward, "NumpyOp": numpy_loss}
CASES["modules"] |= {f"sparse, store {it}": partial(sparse, it) for it in (False, True)}
CASES["modules"] |= {f"buckets of {name}": partial(bucketing, name) for name in CELLS}
for _name in ("ConvRNNCell", "ConvLSTMCell", "ConvGRUCell"):
    CASES["modules"][_name] = partial(convolutional, _name)


def record(mx, folder):
    for group, cases in CASES.items():
        lines = [
            f"{json.dumps(name)}: {json.dumps(plain(case(mx)), separators=(',', ':'))}"
            for name, case in cases.items()
        ]
        (Path(folder) / f"{group}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    import mxnet

    record(mxnet, sys.argv[1])
