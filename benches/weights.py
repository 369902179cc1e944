"""Seeded random weights for the networks, scaled so that activations stay of order 1."""

import math

import numpy as np

Weights = dict[str, np.ndarray]
CONVNET_WIDTHS = (32, 64, 128)
CONVNET_SGD = {"lr": 0.01, "momentum": 0.9}


def linear(rng: np.random.Generator, name: str, *shape: int) -> Weights:
    """A convolution's or a dense layer's weight, which keeps the mean square of its input."""
    weight = rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[1:]))
    return {f"{name}.weight": weight}


def batch_norm(rng: np.random.Generator, name: str, width: int) -> Weights:
    centres = {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}
    return {
        f"{name}.{part}": rng.uniform(centre - 0.1, centre + 0.1, width).astype(np.float32)
        for part, centre in centres.items()
    }


def classifier(rng: np.random.Generator, classes: int, features: int) -> Weights:
    bias = rng.uniform(-0.1, 0.1, classes).astype(np.float32)
    return linear(rng, "fc", classes, features) | {"fc.bias": bias}


def resnet18() -> Weights:
    """Named as timm and torchvision name them."""
    rng = np.random.default_rng(0)
    weights, inputs = linear(rng, "conv1", 64, 3, 7, 7) | batch_norm(rng, "bn1", 64), 64
    for layer, width in enumerate((64, 128, 256, 512), 1):
        for block in (f"layer{layer}.0", f"layer{layer}.1"):
            weights |= linear(rng, f"{block}.conv1", width, inputs, 3, 3)
            weights |= batch_norm(rng, f"{block}.bn1", width)
            weights |= linear(rng, f"{block}.conv2", width, width, 3, 3)
            weights |= batch_norm(rng, f"{block}.bn2", width)
            if inputs != width:
                weights |= linear(rng, f"{block}.downsample.0", width, inputs, 1, 1)
                weights |= batch_norm(rng, f"{block}.downsample.1", width)
            inputs = width
    return weights | classifier(rng, 1000, inputs)


def convnet() -> Weights:
    """Three stages, each of which halves a 32 by 32 image, and then ten classes."""
    rng = np.random.default_rng(0)
    weights, inputs = {}, 3
    for stage, width in enumerate(CONVNET_WIDTHS):
        weights |= linear(rng, f"conv{stage}", width, inputs, 3, 3)
        weights |= batch_norm(rng, f"bn{stage}", width)
        inputs = width
    return weights | classifier(rng, 10, inputs * 4 * 4)
