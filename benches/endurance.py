#!/usr/bin/env python3
"""Train with ever-changing shapes and formulas. Exits 1 if what the process holds keeps growing.

The run is cut into ten periods, and each figure is the median over one. Caches may fill in the
first half, and the last period must be no higher than that half, within a margin. It needs Linux.
"""

import argparse
import os
import pickle
import statistics
import sys
import time
from array import array
from pathlib import Path

import ndweave as mx
import numpy as np
from footprint import memory
from ndweave import autograd, nd

PERIODS, STEPS_PER_SAMPLE = 10, 20
CLASSES, WIDTH, WORDS = 4, 32, 2000
ACTIVATIONS = [
    nd.tanh,
    nd.relu,
    nd.sin,
    nd.erf,
    nd.softsign,
    lambda x: x * nd.sigmoid(x),
    lambda x: nd.clip(x, -2, 2),
    lambda x: x - x.mean(axis=-1, keepdims=True),
]
# How much each figure may rise: a share of itself, and an amount.
MARGINS = {
    "heap MB": (0.03, 2),
    "machine code kB": (0.25, 64),
    "mappings": (0.25, 64),
    "Python blocks": (0, 1000),
    "descriptors": (0, 0),
    "threads": (0, 0),
}


def holdings() -> dict[str, float]:
    mappings = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    code = [fields[0].split("-") for fields in mappings if fields[1] == "r-xp" and len(fields) == 5]
    return {
        "heap MB": memory("RssAnon") / 1e6,
        "machine code kB": sum(int(end, 16) - int(start, 16) for start, end in code) / 1e3,
        "mappings": len(mappings),
        "Python blocks": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


class Trainer:
    """A convolution over images, plus a recurrent layer over words with a sparse gradient."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        mx.random.seed(0)
        shapes = [(WIDTH, 3, 3, 3), (WIDTH, WIDTH), (WIDTH, CLASSES), (WORDS, WIDTH)]
        self.weights = [nd.random.normal(0, 0.1, shape) for shape in shapes]
        for weight, stype in zip(self.weights, [None, None, None, "row_sparse"], strict=True):
            weight.attach_grad(stype=stype)
        # Updated at every step and read only once a period, as a metric is.
        self.mean_loss = nd.zeros(1)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def loss(self) -> nd.NDArray:
        filters, recurrence, head, table = self.weights
        batch, length = self.between(1, 48), self.between(1, 24)
        labels = self.rng.integers(CLASSES, size=batch)
        pixels = self.rng.random((batch, 3, self.between(6, 40), self.between(6, 40)), "float32")
        words = self.rng.integers(WORDS // CLASSES, size=(length, batch)) * CLASSES + labels

        images = nd.from_dlpack(pixels) if self.between(0, 1) else nd.array(pixels)
        x = nd.Convolution(images, filters, kernel=(3, 3), num_filter=WIDTH, no_bias=True)
        # There are far more such chains than the cache of kernels has room for.
        for choice in self.rng.integers(len(ACTIVATIONS), size=self.between(1, 6)):
            x = ACTIVATIONS[choice](x)
        x = nd.Pooling(nd.Dropout(x, 0.1), kernel=(2, 2), stride=(2, 2), pool_type="max")

        vectors = nd.Embedding(
            nd.array(words), table, input_dim=WORDS, output_dim=WIDTH, sparse_grad=True
        )
        states = nd.zeros((length + 1, batch, WIDTH))
        for step in range(length):
            states[step + 1] = nd.tanh(nd.dot(states[step].copy(), recurrence) + vectors[step])
        scores = nd.dot(x.mean(axis=(2, 3)) + states[1:].mean(axis=0), head)
        return -nd.pick(nd.log_softmax(scores), nd.array(labels)).mean()

    def step(self) -> None:
        with autograd.record():
            loss = self.loss()
        self.mean_loss += (loss - self.mean_loss) * 0.01
        kind = self.between(0, 9)
        if kind == 0:
            return  # a tape that is dropped unused
        loss.backward(retain_graph=kind == 1)
        for weight in self.weights:
            nd.sgd_update(weight, weight.grad, lr=0.1, wd=1e-4, out=weight)
        if kind == 2:
            assert np.isfinite(np.from_dlpack(loss)).all()
        elif kind == 3:
            pickle.loads(pickle.dumps(self.weights))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    period = parser.parse_args().minutes * 60 / PERIODS
    if period < 1:
        parser.error("give it at least 0.2 minutes")

    trainer, steps, history = Trainer(), 0, {name: [] for name in MARGINS}
    print(f"{'steps':>8}{'loss':>8}{'peak MB':>9}" + "".join(f"{name:>17}" for name in MARGINS))
    for _ in range(PERIODS):
        # Lists of samples would themselves count as Python blocks.
        end, samples = time.monotonic() + period, {name: array("d") for name in MARGINS}
        while time.monotonic() < end:
            for _ in range(STEPS_PER_SAMPLE):
                trainer.step()
            steps += STEPS_PER_SAMPLE
            for name, value in holdings().items():
                samples[name].append(value)
        for name, medians in history.items():
            medians.append(statistics.median(samples[name]))
        loss, peak = trainer.mean_loss.item(), memory("VmHWM") / 1e6
        figures = "".join(f"{medians[-1]:>17.1f}" for medians in history.values())
        print(f"{steps:>8}{loss:>8.3f}{peak:>9.1f}{figures}", flush=True)

    grown = [
        name
        for name, (share, amount) in MARGINS.items()
        if history[name][-1] > max(history[name][: PERIODS // 2]) * (1 + share) + amount
    ]
    print(f"still growing: {', '.join(grown)}" if grown else "everything is flat")
    return int(bool(grown))


if __name__ == "__main__":
    sys.exit(main())
