"""What is asked of the model zoo in MXNet and in ndweave alike.

Under real MXNet, `python zoo_cases.py FOLDER` writes the answers that `mxnet_answers` holds.
"""

import hashlib
import json
import sys
import zlib
from pathlib import Path

import numpy as np

# A model of each family, and a size of image that it takes.
FAMILIES = {
    "alexnet": 63,
    "vgg11_bn": 32,
    "squeezenet1.0": 224,
    "squeezenet1.1": 224,
    "densenet121": 224,
    "inceptionv3": 299,
    "mobilenet0.25": 48,
    "mobilenetv2_0.25": 48,
    "resnet18_v1": 48,
    "resnet18_v2": 48,
    "resnet50_v1": 48,
    "resnet50_v2": 48,
}


def digest(items):
    return hashlib.sha1(json.dumps(items).encode()).hexdigest()[:12]


def structure(mx, name):
    """Digests of the parameters' two kinds of name, of the traced graph, and of the shapes."""
    with mx.name.NameManager():
        net = mx.gluon.model_zoo.vision.get_model(name)
        graph = net(mx.sym.var("data"))
    by_path = net._collect_params_with_prefix().items()
    side = 299 if "inception" in name else 224
    shapes = graph.infer_shape(data=(1, 3, side, side))[0]
    return {
        "prefix": net.prefix,
        "parameters": digest([(path, it.name, it.shape, it.grad_req) for path, it in by_path]),
        "nodes": digest([(it["op"], it["name"]) for it in json.loads(graph.tojson())["nodes"]]),
        "shapes": digest(shapes),
        "size": int(sum(np.prod(it) for it in shapes[1:])),
    }


def images(name, batch=1):
    side = FAMILIES[name]
    return np.random.RandomState(batch).randn(batch, 3, side, side).astype("float32")


def with_weights(mx, name):
    """The model, with weights that depend only on their paths and keep its values near 1."""
    net = mx.gluon.model_zoo.vision.get_model(name, classes=6)
    net.infer_shape(mx.nd.array(images(name)))
    for path, parameter in net._collect_params_with_prefix().items():
        shape = parameter.shape
        values = np.random.RandomState(zlib.crc32(path.encode())).randn(4099).astype("float32")
        values *= (1.5 / np.prod(shape[1:])) ** 0.5 if len(shape) > 1 else 0.1
        values += path.endswith(("gamma", "var"))
        parameter.initialize(init=mx.init.Zero())
        parameter.set_data(mx.nd.array(np.resize(values, shape)))
    return net


if __name__ == "__main__":
    import mxnet as mx

    names = sorted(mx.gluon.model_zoo.model_store._model_sha1)
    found = {name: structure(mx, name) for name in names}
    for name in FAMILIES:
        scores = with_weights(mx, name)(mx.nd.array(images(name))).asnumpy()[0]
        found[name]["scores"] = [float(f"{it:.7g}") for it in scores]
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(it)}" for name, it in found.items())
    Path(sys.argv[1], "zoo.json").write_text(f"{{\n{lines}\n}}\n")
