#!/usr/bin/env python3
"""Classify a photo with ResNet-18, written in `nd`.

It prints the five likeliest of ImageNet's 1,000 classes: by number, or by name with --labels.

Needs: pip install huggingface_hub pillow scikit-learn
"""

import argparse
from importlib import resources
from pathlib import Path

import numpy as np
from ndweave import nd

MODEL = "timm/resnet18.a1_in1k"
Weights = dict[str, nd.NDArray]


def resnet18(weights: Weights, images: nd.NDArray) -> nd.NDArray:
    """The logits of a batch of images, shaped (batch, 3, height, width)."""

    def convolve(x: nd.NDArray, name: str, stride: int = 1) -> nd.NDArray:
        weight = weights[f"{name}.weight"]
        filters, _, side, _ = weight.shape
        return nd.Convolution(
            x,
            weight,
            no_bias=True,
            num_filter=filters,
            kernel=(side, side),
            stride=(stride, stride),
            pad=(side // 2, side // 2),
        )

    def normalise(x: nd.NDArray, name: str) -> nd.NDArray:
        parts = ("weight", "bias", "running_mean", "running_var")
        gamma, beta, mean, variance = (weights[f"{name}.{part}"] for part in parts)
        return nd.BatchNorm(x, gamma, beta, mean, variance, eps=1e-5, fix_gamma=False)

    def block(x: nd.NDArray, name: str, stride: int) -> nd.NDArray:
        y = nd.relu(normalise(convolve(x, f"{name}.conv1", stride), f"{name}.bn1"))
        y = normalise(convolve(y, f"{name}.conv2"), f"{name}.bn2")
        if stride > 1:
            x = normalise(convolve(x, f"{name}.downsample.0", stride), f"{name}.downsample.1")
        return nd.relu(x + y)

    x = nd.relu(normalise(convolve(images, "conv1", stride=2), "bn1"))
    x = nd.Pooling(x, pool_type="max", kernel=(3, 3), stride=(2, 2), pad=(1, 1))
    for layer, stride in (("layer1", 1), ("layer2", 2), ("layer3", 2), ("layer4", 2)):
        x = block(x, f"{layer}.0", stride)
        x = block(x, f"{layer}.1", 1)
    x = nd.Pooling(x, pool_type="avg", global_pool=True)
    weight, bias = weights["fc.weight"], weights["fc.bias"]
    return nd.FullyConnected(x, weight, bias, num_hidden=len(weight))


# These two import what they need, so that `resnet18` can be imported with ndweave alone.


def load_weights(path: Path | None = None) -> Weights:
    """The arrays of a safetensors file, by default that of `MODEL` on the Hugging Face hub."""
    from huggingface_hub import hf_hub_download

    return dict(nd.load(path or hf_hub_download(MODEL, "model.safetensors")))


def load_image(path: Path | None = None) -> nd.NDArray:
    """A batch of one: the middle of a photo, 224 pixels square, scaled as in training."""
    from PIL import Image, ImageOps

    sample = resources.files("sklearn.datasets.images") / "china.jpg"
    with Image.open(path or str(sample)) as photo:
        square = ImageOps.fit(photo.convert("RGB"), (224, 224), bleed=0.025)
    pixels = nd.array(np.asarray(square)) / 255
    pixels = (pixels - nd.array([0.485, 0.456, 0.406])) / nd.array([0.229, 0.224, 0.225])
    return pixels.transpose((2, 0, 1)).expand_dims(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: a photo from scikit-learn")
    parser.add_argument("--weights", type=Path, help=f"a safetensors file (default: {MODEL})")
    parser.add_argument("--labels", type=Path, help="a text file of class names, one a line")
    args = parser.parse_args()

    logits = resnet18(load_weights(args.weights), load_image(args.image))[0]
    probabilities = nd.softmax(logits)
    names = args.labels.read_text(encoding="utf-8").splitlines() if args.labels else None
    for index in nd.topk(logits, k=5, dtype="int32").tolist():
        name = names[index] if names else f"class {index}"
        print(f"{name}: {float(probabilities[index]):.1%}")


if __name__ == "__main__":
    main()
