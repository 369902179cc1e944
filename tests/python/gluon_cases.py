"""Gluon programs that run alike on MXNet and on ndweave. Each takes the package.

Under real MXNet, `python gluon_cases.py FOLDER` writes the answers that `mxnet_answers` holds.
"""

import contextlib
import io
import json
import sys
import zlib
from pathlib import Path

import numpy as np
from training_cases import plain

IMAGE, SEQUENCE, VOLUME, BATCH = (2, 4, 6, 5), (2, 4, 7), (2, 4, 4, 5, 3), (3, 4)

# Each block, as its source, with the shapes of its inputs. Tuples of numbers are shapes, and lists
# are values.
LAYERS = {
    "nn.Dense(3)": [IMAGE],
    "nn.Dense(3, 'tanh', False, False)": [SEQUENCE],
    "nn.Dropout(0)": [BATCH],
    "nn.Embedding(5, 3)": [[[0, 4], [2, 2]]],
    "nn.Embedding(5, 3, sparse_grad=True)": [[[0, 4], [2, 2]]],
    "nn.Flatten()": [IMAGE],
    "nn.HybridLambda('tanh')": [BATCH],
    "nn.BatchNorm()": [IMAGE],
    "nn.BatchNorm(2, 0.5, 0.1, False, False)": [SEQUENCE],
    "nn.BatchNorm(use_global_stats=True)": [BATCH],
    "nn.InstanceNorm()": [IMAGE],
    "nn.InstanceNorm(2, 0.1, scale=True)": [SEQUENCE],
    "nn.LayerNorm()": [SEQUENCE],
    "nn.LayerNorm(1, 0.1, False)": [SEQUENCE],
    "nn.GroupNorm(2)": [IMAGE],
    **{f"nn.Activation({it!r})": [BATCH] for it in "relu sigmoid tanh softrelu softsign".split()},
    **{f"nn.{it}": [BATCH] for it in "LeakyReLU(0.1) ELU(2) GELU() Swish(2) PReLU()".split()},
    "nn.SELU()": [[[0.5, 2.0]]],  # MXNet's gradient is wrong below 0.
    "nn.PReLU(in_channels=4)": [IMAGE],
    "nn.Conv1D(6, 3, 2, 1, 2, 2, 'NCW', 'relu', False)": [SEQUENCE],
    "nn.Conv2D(3, (3, 2), padding=(1, 0))": [IMAGE],
    "nn.Conv3D(2, 2, groups=2, in_channels=4)": [VOLUME],
    "nn.Conv1DTranspose(3, 3, 2, 1, 1)": [SEQUENCE],
    "nn.Conv2DTranspose(6, 3, 2, 1, 1, groups=2, in_channels=4)": [IMAGE],
    "nn.Conv3DTranspose(2, 2, use_bias=False)": [VOLUME],
    "nn.MaxPool1D(2, 2, 0, 'NCW', True)": [SEQUENCE],
    "nn.MaxPool2D(3, 2, 1, 'NHWC')": [IMAGE],
    "nn.MaxPool3D(2, None, 0, True)": [VOLUME],
    "nn.AvgPool1D(3, 1, 1, 'NCW', False, False)": [SEQUENCE],
    "nn.AvgPool2D(3, 2, 1, True)": [IMAGE],
    "nn.AvgPool3D()": [VOLUME],
    **{
        f"nn.Global{kind}Pool{axes}D()": [shape]
        for kind in ("Max", "Avg")
        for axes, shape in enumerate([SEQUENCE, IMAGE, VOLUME], 1)
    },
    "nn.ReflectionPad2D(2)": [IMAGE],
    "nn.BatchNormReLU()": [IMAGE],
    "contrib.nn.SyncBatchNorm(num_devices=1)": [IMAGE],
    "contrib.nn.PixelShuffle1D(2)": [SEQUENCE],
    "contrib.nn.PixelShuffle2D((2, 3))": [(2, 12, 2, 3)],
    "contrib.nn.PixelShuffle3D((2, 3, 2))": [(1, 24, 2, 3, 2)],
    "added(contrib.nn.HybridConcurrent(1), nn.Dense(2), contrib.nn.Identity())": [BATCH],
    "added(nn.HybridSequential(), nn.Conv2D(2, 3), nn.BatchNorm(), nn.Dense(2))": [IMAGE],
    "contrib.cnn.DeformableConvolution(2, 3, padding=1, activation='tanh')": [IMAGE],
    "contrib.cnn.ModulatedDeformableConvolution(2, 3, num_deformable_group=2)": [IMAGE],
    "rnn.RNN(3, 2, 'tanh', 'NTC')": [SEQUENCE],
    "rnn.GRU(3, bidirectional=True)": [SEQUENCE, (2, 4, 3)],
    "rnn.LSTM(3, 2, 'NTC', bidirectional=True)": [SEQUENCE],
}

CELLS = {
    "rnn.RNNCell(3, 'softrelu')": SEQUENCE,
    "rnn.LSTMCell(3)": SEQUENCE,
    "rnn.GRUCell(3)": SEQUENCE,
    "rnn.ResidualCell(rnn.GRUCell(7))": SEQUENCE,
    "rnn.ZoneoutCell(rnn.LSTMCell(3))": SEQUENCE,
    "rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))": SEQUENCE,
    "added(rnn.HybridSequentialRNNCell(), rnn.GRUCell(3), rnn.DropoutCell(0), rnn.RNNCell(2))": (
        SEQUENCE
    ),
    "contrib.rnn.LSTMPCell(3, 2)": SEQUENCE,
    "contrib.rnn.VariationalDropoutCell(rnn.GRUCell(3))": SEQUENCE,
    **{
        f"contrib.rnn.Conv{axes}D{kind}Cell({shape}, 2, 2, 3, 1)": (2, 4, *shape)
        for kind in ("RNN", "LSTM", "GRU")
        for axes, shape in enumerate([(2, 5), (2, 3, 4), (1, 2, 3, 2)], 1)
    },
}

SIGNS = [[1, -1, 1, 1], [-1, -1, 1, -1], [1, 1, -1, 1]]
BITS = [[1, 0, 1, 1], [0, 0, 1, 0], [1, 0.25, 0, 1]]
SHARES = [[0.1, 0.2, 0.3, 0.4], [0.7, 0.1, 0.1, 0.1], [0.5, 0.25, 0.2, 0.05]]
WEIGHTS = [[0.5], [1], [2]]
LOSSES = {
    "loss.L2Loss()": [BATCH, (12,)],
    "loss.L2Loss(3, 1)": [BATCH, BATCH, WEIGHTS],
    "loss.L1Loss(2)": [BATCH, BATCH, WEIGHTS],
    "loss.HuberLoss(0.5)": [BATCH, BATCH],
    "loss.HingeLoss(0.5)": [BATCH, SIGNS],
    "loss.SquaredHingeLoss(2, 3)": [BATCH, SIGNS, WEIGHTS],
    "loss.LogisticLoss()": [BATCH, SIGNS],
    "loss.LogisticLoss(label_format='binary')": [BATCH, BITS],
    "loss.SigmoidBCELoss()": [BATCH, BITS],
    "loss.SigmoidBCELoss(weight=2)": [BATCH, BITS, WEIGHTS, [[1, 2, 3, 4]]],
    "loss.SigmoidBCELoss(True)": [SHARES, BITS, WEIGHTS, [[1, 2, 3, 4]]],
    "loss.SoftmaxCELoss()": [BATCH, [3, 0, 1], WEIGHTS],
    "loss.SoftmaxCELoss(1)": [(2, 3, 2), [[0, 2], [1, 1]]],
    "loss.SoftmaxCELoss(sparse_label=False, from_logits=True)": [BATCH, SHARES],
    "loss.KLDivLoss()": [(2, 3, 4), [BITS, SHARES]],
    "loss.KLDivLoss(False, weight=2)": [BATCH, SHARES, WEIGHTS],
    "loss.CTCLoss()": [(2, 6, 4), [[1, 0, -1], [2, 1, 1]]],
    "loss.CTCLoss('TNC', 'TN', 2)": [(6, 2, 4), [[1, 2], [0, 1], [2, 1]], [5, 6], [2, 3]],
    "loss.TripletLoss(5)": [BATCH, BATCH, BATCH],
    "loss.PoissonNLLLoss()": [BATCH, BITS],
    "loss.PoissonNLLLoss(2, False, compute_full=True)": [SHARES, [[1, 2, 5, 3]] * 3, WEIGHTS],
    "loss.CosineEmbeddingLoss(margin=-0.9)": [BATCH, BATCH, [1, -1, -1], WEIGHTS],
    "loss.SDMLLoss(0.2, 2)": [BATCH, BATCH],
}


def added(container, *blocks):
    for block in blocks:
        container.add(block)
    return container


def build(mx, source):
    names = {it: getattr(mx.gluon, it) for it in ("nn", "rnn", "loss", "contrib")}
    with mx.name.NameManager():
        return eval(source, {**names, "added": added})


def noise(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)


def initialise(mx, block, **options):
    """Gives each parameter values that follow from its name alone."""

    class ByName(mx.init.Initializer):
        def __call__(self, name, array):
            values = noise(name, array.shape)
            array[:] = mx.nd.array(values + 2 if name.endswith("_var") else values / 2)

    block.initialize(ByName(), **options)


def leaves(value):
    is_nested = isinstance(value, list | tuple)
    return [leaf for item in value for leaf in leaves(item)] if is_nested else [value]


def digest(array):
    """The shape, and two sums in which every element counts by its place."""
    values = array.asnumpy().astype("float64")
    sums = [(values * (2 + noise(key, values.shape))).sum() for key in "ab"]
    return [str(values.shape), float(np.abs(values).sum() + sums[0] / 4), float(sums[1])]


def arrays(mx, given):
    return [
        mx.nd.array(noise(f"input{at}", it) if isinstance(it, tuple) else it)
        for at, it in enumerate(given)
    ]


def train(mx, block, inputs, call=None):
    """One pass there and back, with all that it gives and changes."""
    initialise(mx, block)
    variables = [] if isinstance(block, mx.gluon.nn.Embedding) else inputs[:1]
    for variable in variables:
        variable.attach_grad()
    with mx.autograd.record():
        outputs = leaves((call or block)(*inputs))
    mx.autograd.backward(outputs, arrays(mx, [it.shape for it in outputs]))
    parameters = {
        path: [it.name, it.grad_req, it.grad_req != "null" and digest(it.grad())]
        + ([digest(it.data())] if "running" in path else [])
        for path, it in block._collect_params_with_prefix().items()
    }
    results = [digest(it) for it in (*outputs, *(it.grad for it in variables))]
    return {"text": repr(block), "results": results, "parameters": parameters}


def call(mx, source, prepare=lambda block, inputs: inputs):
    block = build(mx, source)
    inputs = prepare(block, arrays(mx, (LAYERS | LOSSES)[source]))
    if "Modulated" in source or "compute_full" in source:  # MXNet cannot differentiate these.
        initialise(mx, block)
        return digest(block(*inputs)), sorted(block.collect_params())
    return train(mx, block, inputs)


def unroll(mx, source, prepare=lambda block, inputs: inputs):
    cell = build(mx, source)

    def twice(x, lengths):
        whole, states = cell.unroll(4, x, merge_outputs=True)
        return whole, cell.unroll(4, x, states, merge_outputs=True, valid_length=lengths)

    return train(mx, cell, prepare(cell, arrays(mx, [CELLS[source], [2, 4]])), twice)


def names(mx):
    """The names that scopes, prefixes and sharing give, and those of a graph's nodes."""
    nn = mx.gluon.nn
    with mx.name.NameManager():
        outer, first = nn.HybridSequential(), nn.Dense(4, prefix="first_")
        with outer.name_scope():
            inner, bare = nn.HybridSequential(prefix="inner_"), nn.HybridSequential(prefix="")
            with inner.name_scope():
                inner.add(nn.Conv2D(4, 1, activation="relu"), nn.BatchNorm(), nn.MaxPool2D())
            with bare.name_scope():
                bare.add(nn.Dense(4), nn.Dense(4, prefix="own_"), nn.Dropout(0.5))
            outer.add(inner, bare, nn.Dense(4), nn.Dense(4, params=first.params), first)
        twin = nn.HybridSequential(prefix="twin_", params=outer.collect_params())
        with twin.name_scope():
            twin.add(nn.Dense(4), mx.gluon.rnn.LSTM(2, 2, dropout=0.5, projection_size=1))
        graph = outer(mx.sym.var("data")).get_internals().list_outputs()
    outer.initialize()
    outer(mx.nd.ones(IMAGE))
    with contextlib.redirect_stdout(io.StringIO()) as summary:
        outer.summary(mx.nd.ones(IMAGE))
    features = mx.gluon.SymbolBlock(inner(mx.sym.var("x")), mx.sym.var("x"))
    found = [
        {k: it.name for k, it in net._collect_params_with_prefix().items()}
        for net in (outer, twin, features)
    ]
    return found, list(outer.collect_params(".*bias")), graph, summary.getvalue()


# The arguments, and the shape of a weight. Those that draw are held to their spread.
INITIALISERS = {
    "Zero()": (2, 2),
    "One()": (2, 2),
    "Constant(2.5)": (2, 2),
    "Bilinear()": (1, 2, 3, 5),
    "Bilinear( )": (1, 1, 4, 4),
    "LSTMBias(2)": (8,),
    "FusedRNN(mx.init.Constant(3), 1, 2, 'lstm', True, 5)": (2 * (8 + 4 + 8 + 4 + 16),),
    "Uniform()": (300, 400),
    "Normal(2)": (300, 400),
    "Orthogonal()": (40, 10, 10),
    "Orthogonal(2, 'normal')": (100, 40),
    "Xavier()": (100, 300, 2, 2),
    "Xavier('gaussian', 'in', 2)": (100, 300, 2, 2),
    "Xavier('uniform', 'out', 5)": (100, 1200),
    "MSRAPrelu('in', 0.5)": (100, 1200),
}


def fill(mx, source):
    mx.random.seed(1)
    init = eval(f"mx.init.{source}")
    init(mx.init.InitDesc("a_weight"), weight := mx.nd.empty(INITIALISERS[source]))
    others = [mx.nd.full(1, 9) for _ in range(6)]
    for name, array in zip("bias gamma beta min max moving_var".split(), others, strict=True):
        init(f"a_{name}", array)
    values = weight.asnumpy()
    if values.size > 1000:
        values = [values.std(), np.abs(values).mean(), 1 + values.mean()]
    return init.dumps(), values, others


def fit(mx, optimizer, devices=1, prepare=lambda block, inputs: inputs, **options):
    """Three steps of a small model, with its losses and its final parameters."""
    source = "added(nn.HybridSequential(), nn.Embedding(5, 3, sparse_grad=True), nn.Dense(2))"
    net = build(mx, source if optimizer == "adagrad" else source.replace("True", "False"))
    initialise(mx, net, ctx=(contexts := [mx.cpu(at) for at in range(devices)]))
    net[1].bias.lr_mult, net[1].weight.wd_mult = 2, 0
    rates = {"learning_rate": 0.1, "wd": 0 if optimizer == "adagrad" else 0.1}
    optimizer = mx.optimizer.create(optimizer, rescale_grad=2, **rates)
    trainer = mx.gluon.Trainer(net.collect_params(), optimizer, **options)
    data = prepare(net, arrays(mx, [[[0, 1], [1, 3], [3, 3], [0, 0]], [0, 1, 1, 0]]))
    parts = [mx.gluon.utils.split_and_load(it, contexts) for it in data]
    history = []
    for _ in range(3):
        with mx.autograd.record():
            losses = [mx.gluon.loss.SoftmaxCELoss()(net(x), y) for x, y in zip(*parts, strict=True)]
        mx.autograd.backward(losses)
        trainer.step(4)
        history += losses
    return history, [digest(it.data(contexts[-1])) for it in net.collect_params().values()]


FITS = {
    f"{optimizer} {devices} {on_store}": (optimizer, devices, on_store)
    for optimizer in ("sgd", "adam", "adagrad")
    for devices, on_store in [(1, None), (2, None), (2, False)]
}


def saved_model(mx):
    """Its names start at 0 only when it is written, so a reader has others."""
    nn = mx.gluon.nn
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(nn.Conv1D(2, 2), nn.BatchNorm(), mx.gluon.rnn.GRU(1, layout="NTC"), nn.Dense(2))
    return net, arrays(mx, [(2, 2, 3)])[0]


def step(mx, net, trainer, x):
    with mx.autograd.record():
        loss = net(x) ** 2
    loss.backward()
    trainer.step(2)
    return net(x)


def write_files(mx, prefix):
    with mx.name.NameManager():
        net, x = saved_model(mx)
    initialise(mx, net)
    net.hybridize()
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.9})
    output = step(mx, net, trainer, x)
    net.collect_params().save(f"{prefix}-names.params", net.prefix)
    net.export(prefix)
    net.save(prefix)
    trainer.save_states(f"{prefix}.states")
    mx.nd.save(f"{prefix}-outputs.params", {"output": output, "next": step(mx, net, trainer, x)})


def read_files(mx, prefix):
    found = mx.nd.load(f"{prefix}-outputs.params")
    for kind, load in {
        "model": lambda net: net.load(prefix),
        "names": lambda net: net.load_parameters(f"{prefix}-names.params"),
        "parameters": lambda net: net.load_parameters(f"{prefix}-model.params"),
    }.items():
        net, x = saved_model(mx)
        load(net)
        found[kind] = net(x)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd")
    trainer.load_states(f"{prefix}.states")
    exported = mx.gluon.SymbolBlock.imports(
        f"{prefix}-symbol.json", "data", f"{prefix}-0000.params"
    )
    return found | {"export": exported(x), "resumed": step(mx, net, trainer, x)}


def record(mx):
    return {
        **{source: call(mx, source) for source in LAYERS | LOSSES},
        **{source: unroll(mx, source) for source in CELLS},
        **{source: fill(mx, source) for source in INITIALISERS},
        **{key: fit(mx, *it[:2], update_on_kvstore=it[2]) for key, it in FITS.items()},
        "names": names(mx),
    }


if __name__ == "__main__":
    import mxnet

    lines = [f"{json.dumps(key)}: {json.dumps(plain(it))}" for key, it in record(mxnet).items()]
    (Path(sys.argv[1]) / "gluon.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
