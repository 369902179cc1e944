#!/usr/bin/env python3
"""Train a small convnet to read handwritten digits, and plot its loss.

Needs: pip install matplotlib scikit-learn
"""

import argparse
import math
from pathlib import Path

import ndweave as mx
from matplotlib.figure import Figure
from ndweave import autograd, nd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

EPOCHS, BATCH, LEARNING_RATE = 15, 32, 0.03


def new_layer(outputs: int, *inputs: int) -> list[nd.NDArray]:
    """A weight and a bias, scaled so that activations keep their size through a ReLU."""
    weight = nd.random.normal(0, math.sqrt(2 / math.prod(inputs)), shape=(outputs, *inputs))
    return [weight, nd.zeros(outputs)]


def network(parameters: list[nd.NDArray], images: nd.NDArray) -> nd.NDArray:
    """Ten logits for each 8 by 8 image."""
    w1, b1, w2, b2, w3, b3 = parameters
    x = nd.relu(nd.Convolution(images, w1, b1, num_filter=16, kernel=(3, 3), pad=(1, 1)))
    x = nd.relu(nd.Convolution(x, w2, b2, num_filter=32, kernel=(3, 3), pad=(1, 1)))
    x = nd.Pooling(x, pool_type="max", kernel=(2, 2), stride=(2, 2))
    x = nd.Dropout(x, p=0.25)  # only while recording
    return nd.FullyConnected(x, w3, b3, num_hidden=10)


def train(parameters: list[nd.NDArray], images: nd.NDArray, labels: nd.NDArray) -> list[float]:
    """Updates the parameters in place, and returns the mean loss of each epoch."""
    for parameter in parameters:
        parameter.attach_grad()
    momenta = [nd.zeros_like(parameter) for parameter in parameters]
    losses = []
    for epoch in range(EPOCHS):
        rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        order = nd.random.shuffle(nd.arange(len(images), dtype="int32"))
        total = nd.zeros(1)
        for start in range(0, len(images), BATCH):
            batch = order[start : start + BATCH]
            with autograd.record():
                loss = nd.softmax_cross_entropy(network(parameters, images[batch]), labels[batch])
            loss.backward()
            for p, momentum in zip(parameters, momenta, strict=True):
                assert p.grad is not None
                nd.sgd_mom_update(p, p.grad / BATCH, momentum, lr=rate, momentum=0.9, out=p)
            total += loss
        losses.append(float(total) / len(images))
        print(f"epoch {epoch + 1:2} of {EPOCHS}: loss {losses[-1]:.4f}", flush=True)
    return losses


def plot(losses: list[float], path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="epoch", ylabel="training loss", yscale="log")
    axes.plot(range(1, len(losses) + 1), losses, marker="o")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default="loss.png", help="default: %(default)s")
    args = parser.parse_args()
    mx.random.seed(args.seed)

    digits = load_digits()
    parts = train_test_split(digits.images[:, None] / 16, digits.target, random_state=args.seed)
    images, test_images, labels, test_labels = map(nd.array, parts)

    parameters = new_layer(16, 1, 3, 3) + new_layer(32, 16, 3, 3) + new_layer(10, 32 * 4 * 4)
    plot(train(parameters, images, labels), args.plot)
    print(f"the loss is plotted in {args.plot}")

    correct = network(parameters, test_images).argmax(axis=1) == test_labels
    print(f"accuracy on {len(correct)} held-out images: {float(correct.mean()):.1%}")


if __name__ == "__main__":
    main()
