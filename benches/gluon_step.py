#!/usr/bin/env python3
"""A Gluon training step of an MLP, an LSTM and a ResNet-18, beside MXNet 1.9.1.

Both run the same code from the same weights, each measurement in a process of its own. Each library
counts with its best way to run: as written, hybridized, or hybridized with static memory.
"""

import argparse
import json
import math
import subprocess
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import best_time

WAYS = {"plain": None, "hybridized": {}, "static": {"static_alloc": True, "static_shape": True}}


def mlp(mx: Any, random: Any) -> tuple[Any, Any, Any]:
    """784, 256, 128 and 10 units, on a batch of 64."""
    nn = mx.gluon.nn
    net = nn.HybridSequential()
    net.add(nn.Dense(256, "relu"), nn.Dense(128, "relu"), nn.Dense(10))
    return net, random.randn(64, 784), random.randint(10, size=64)


def lstm(mx: Any, random: Any) -> tuple[Any, Any, Any]:
    """A language model of 1,000 words with two layers of 200 units, on 32 sequences of 35."""
    nn = mx.gluon.nn
    net = nn.HybridSequential()
    net.add(nn.Embedding(1000, 200), mx.gluon.rnn.LSTM(200, 2), nn.Dense(1000, flatten=False))
    return net, random.randint(1000, size=(35, 32)), random.randint(1000, size=(35, 32))


def resnet18(mx: Any, random: Any) -> tuple[Any, Any, Any]:
    """The zoo's ResNet-18 v1, on 16 pictures of 112 pixels a side."""
    net = mx.gluon.model_zoo.vision.resnet18_v1(classes=10)
    return net, random.randn(16, 3, 112, 112), random.randint(10, size=16)


MODELS = {model.__name__: model for model in (mlp, lstm, resnet18)}


def prepare(library: str, model: str, way: str) -> Callable[[], float]:
    """A function that takes one step of SGD with momentum, waits for it, and gives the loss."""
    mx = __import__(library)

    class ByName(mx.init.Initializer):
        def _init_weight(self, name: str, array: Any) -> None:
            noise = np.random.RandomState(zlib.crc32(name.encode())).randn(*array.shape)
            array[:] = mx.nd.array(noise / math.sqrt(array[0].size))

    net, *batch = MODELS[model](mx, np.random.RandomState(0))
    data, label = map(mx.nd.array, batch)
    loss_of = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    net.initialize(ByName())
    if (options := WAYS[way]) is not None:
        net.hybridize(**options)
        loss_of.hybridize(**options)
    # The rate is small, so that a long run does not fit the batch and time vanishing gradients.
    rates = {"learning_rate": 1e-5, "momentum": 0.9}
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", rates)

    def step() -> float:
        with mx.autograd.record():
            loss = loss_of(net(data), label)
        loss.backward()
        trainer.step(len(data))
        mx.nd.waitall()
        return float(loss.asnumpy().mean())

    return step


def measure(library: str, model: str, way: str, seconds: str) -> dict[str, float]:
    step = prepare(library, model, way)
    losses = [step() for _ in range(3)]
    return {"loss": losses[-1], "time": best_time(step, float(seconds))}


def in_process(python: str, *arguments: str) -> dict[str, float]:
    command = [python, __file__, "--measure", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        return print(json.dumps(measure(*sys.argv[2:])))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has MXNet")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--seconds", default="3", help="how long to time each way")
    args = parser.parse_args()
    print(f"{'ms':20}", *(f"{way:>10}" for way in WAYS))
    for name in args.names or MODELS:
        best, losses = {}, []
        for library, python in {"ndweave": sys.executable, "mxnet": args.python}.items():
            runs = [in_process(python, library, name, way, args.seconds) for way in WAYS]
            best[library] = min(run["time"] for run in runs)
            losses += [run["loss"] for run in runs]
            print(f"{name:10}{library:10}", *(f"{run['time'] * 1e3:10.3f}" for run in runs))
        assert np.allclose(losses, losses[0], rtol=1e-3), f"the losses differ: {losses}"
        print(f"{name:10}{best['mxnet'] / best['ndweave']:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
