"""Small models for MXNet itself to fuse and quantise. Only MXNet's interpreter imports this.

`write` saves each as a checkpoint, with MXNet's value for every node in `NAME-values.npz`. That
file also has the output of the float model, as `float`.
"""

import mxnet as mx
import numpy as np
from mxnet import nd, sym
from mxnet.contrib import quantization

rng = np.random.RandomState(0)


def layer(x, name, side=3, filters=8, **window):
    x = sym.Convolution(
        x, kernel=(side, side), pad=(side // 2,) * 2, num_filter=filters, name=name, **window
    )
    return sym.BatchNorm(x, fix_gamma=False, name=f"{name}_norm")


def relu(x):
    return sym.Activation(x, "relu")


def classifier():
    """The blocks of ResNet, of its second version, of MobileNet and of SqueezeNet."""
    x = sym.Pooling(relu(layer(sym.var("data"), "stem", no_bias=True)), (2, 2), stride=(2, 2))
    x = relu(layer(relu(layer(x, "a")), "b") + x)
    x = relu(layer(x, "c") + layer(x, "shortcut", 1))
    x = layer(sym.clip(layer(x, "depthwise", num_group=8), 0, 6), "linear", 1)
    x = relu(sym.BatchNorm(x, fix_gamma=False, name="alone"))
    x = sym.concat(relu(layer(x, "left", 1)), layer(x, "right"))
    x = sym.flatten(sym.Pooling(x, (2, 2), "avg", stride=(2, 2)))
    x = relu(sym.FullyConnected(x, num_hidden=12, name="hidden"))
    return sym.FullyConnected(x, num_hidden=6, name="scores"), rng.uniform(0, 1, (2, 4, 8, 8))


def transformer():
    x = sym.Embedding(sym.var("data"), input_dim=10, output_dim=8, name="words")
    parts = sym.FullyConnected(x, num_hidden=24, flatten=False, name="parts")
    scores = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(parts, heads=2))
    x = sym.contrib.interleaved_matmul_selfatt_valatt(parts, scores, heads=2)
    x = sym.FullyConnected(x, num_hidden=8, flatten=False, name="out")
    y = sym.LeakyReLU(
        sym.FullyConnected(x, num_hidden=8, flatten=False, name="wide"), act_type="gelu"
    )
    return x + y, rng.randint(0, 10, (5, 2))


def recurrent():
    lstm = sym.RNN(sym.var("data"), state_size=6, num_layers=2, mode="lstm", name="lstm")
    return lstm, rng.uniform(-1, 1, (5, 2, 4))


MODELS = {
    "fused": (classifier, None),
    "calibrated": (classifier, {"quantize_mode": "full"}),
    "by_channel": (classifier, {"quantize_mode": "full", "quantize_granularity": "channel-wise"}),
    "uncalibrated": (classifier, {"calib_mode": "none", "excluded_op_names": ["BatchNorm"]}),
    "attention": (transformer, {"quantize_mode": "full"}),
    "lstm": (recurrent, {"quantize_mode": "full"}),
}


def draw(name, shape):
    if name.endswith(("gamma", "var")):
        return rng.uniform(0.8, 1.2, shape)
    if not name.endswith("weight"):
        return rng.uniform(-0.3, 0.3, shape)
    weight = rng.uniform(-1, 1, shape) * (9 / np.prod(shape[1:])) ** 0.5
    # Without VNNI, oneDNN adds pairs of neighbouring products in 16 bits, which two can overflow.
    weight[:, 1::2] = 0
    return weight


def run(net, arguments, states):
    results = net.bind(mx.cpu(), arguments, aux_states=states, grad_req="null").forward()
    return {name: it.asnumpy() for name, it in zip(net.list_outputs(), results, strict=True)}


def write(folder, name):
    build, options = MODELS[name]
    net, data = build()
    given, (shapes, _, state_shapes) = {"data": nd.array(data)}, net.infer_shape(data=data.shape)
    arguments, states = (
        {key: nd.array(draw(key, it)) for key, it in zip(*pairs, strict=True) if key != "data"}
        for pairs in [(net.list_arguments(), shapes), (net.list_auxiliary_states(), state_shapes)]
    )
    [exact] = run(net, arguments | given, states).values()
    if options is None:
        net = net.get_backend_symbol("MKLDNN")
    else:
        batches = mx.io.NDArrayIter(given, batch_size=len(data))
        options = {"calib_mode": "naive", "quantized_dtype": "auto", "label_names": None} | options
        net, arguments, states = quantization.quantize_model_mkldnn(
            net, arguments, states, calib_data=batches, **options
        )
    mx.model.save_checkpoint(f"{folder}/{name}", 0, net, arguments, states)
    values = run(net.get_internals(), arguments | given, states)
    made = {key: it for key, it in values.items() if key not in arguments and key not in states}
    np.savez_compressed(f"{folder}/{name}-values.npz", float=exact, **made)
