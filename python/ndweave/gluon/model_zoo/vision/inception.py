"""Inception v3, of Szegedy and others, 2015."""

import re
from typing import Any

from ... import nn
from ...block import Block
from ...contrib.nn import HybridConcurrent
from ._common import Classifier, Contexts, Folder, chain, register, side_by_side, trained

__all__ = ["Inception3", "inception_v3"]

# A layer is "avg", "max", or CHANNELS:ROWSxCOLUMNS for a convolution. That is padded to keep its
# size, unless a slash and a stride follow.
_STEM = "32:3x3/2 32:3x3/1 64:3x3 max 80:1x1 192:3x3/1 max"
# The branches of each kind of module. One that ends in "fork" goes on in two halves.
_BRANCHES = {
    "A": ["64:1x1", "48:1x1 64:5x5", "64:1x1 96:3x3 96:3x3", "avg {0}:1x1"],
    "B": ["384:3x3/2", "64:1x1 96:3x3 96:3x3/2", "max"],
    "C": [
        "192:1x1",
        "{0}:1x1 {0}:1x7 192:7x1",
        "{0}:1x1 {0}:7x1 {0}:1x7 {0}:7x1 192:1x7",
        "avg 192:1x1",
    ],
    "D": ["192:1x1 320:3x3/2", "192:1x1 192:1x7 192:7x1 192:3x3/2", "max"],
    "E": ["320:1x1", "384:1x1 fork", "448:1x1 384:3x3 fork", "avg 192:1x1"],
}
# The modules in order, with the channels that their kind leaves open.
_MODULES = {"A1": 32, "A2": 64, "A3": 64, "B": 0, "C1": 128, "C2": 160, "C3": 160, "C4": 192}
_MODULES |= {"D": 0, "E1": 0, "E2": 0}


def _layer(text: str) -> Block:
    if text in ("avg", "max"):
        return nn.AvgPool2D(3, 1, 1) if text == "avg" else nn.MaxPool2D(3, 2)
    channels, rows, columns, *stride = map(int, re.split("[:x/]", text))
    padding = (0, 0) if stride else (rows // 2, columns // 2)
    convolution = nn.Conv2D(
        channels, (rows, columns), max(stride, default=1), padding, use_bias=False
    )
    return chain(convolution, nn.BatchNorm(epsilon=0.001), nn.Activation("relu"))


def _branch(text: str) -> nn.HybridSequential:
    trunk = chain(*map(_layer, text.removesuffix(" fork").split()))
    if not text.endswith("fork"):
        return trunk
    return chain(trunk, side_by_side(_branch("384:1x3"), _branch("384:3x1")))


class Inception3(Classifier):
    """Eleven modules of parallel branches, for images of 299 pixels.

    >>> len(mx.gluon.model_zoo.vision.Inception3().features)
    20
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = _branch(_STEM)
            for name, channels in _MODULES.items():
                module = HybridConcurrent(axis=1, prefix=f"{name}_")
                with module.name_scope():
                    module.add(*(_branch(it.format(channels)) for it in _BRANCHES[name[0]]))
                self.features.add(module)
            self.features.add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def _get(pretrained: bool, ctx: Contexts, root: Folder, **kwargs: Any) -> Inception3:
    return trained(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)


inception_v3 = register("inceptionv3", _get, "inception_v3")
