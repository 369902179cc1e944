"""SqueezeNet, of Iandola and others, 2016."""

from functools import partial
from typing import Any

from ... import nn
from ...block import Block
from ._common import (
    Classifier,
    Contexts,
    Folder,
    chain,
    choose,
    conv,
    register,
    side_by_side,
    trained,
)

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and kernel, and the fire modules that pooling comes before.
_VERSIONS = {"1.0": (96, 7, (0, 3, 7)), "1.1": (64, 3, (0, 2, 4))}
# The channels that each fire module squeezes to. Both of its branches have four times as many.
_SQUEEZED = [16, 16, 32, 32, 48, 48, 64, 64]


def _unit(channels: int, kernel: int) -> list[Block]:
    return [conv(channels, kernel, use_bias=True), nn.Activation("relu")]


class SqueezeNet(Classifier):
    """Eight fire modules, for images of 224 pixels. `version` is '1.0', or the cheaper '1.1'.

    >>> len(mx.gluon.model_zoo.vision.SqueezeNet("1.1").features)
    14
    """

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        channels, kernel, pooled = choose("SqueezeNet: `version`", _VERSIONS, version)
        with self.name_scope():
            self.features = chain(nn.Conv2D(channels, kernel, 2), nn.Activation("relu"))
            for at, narrow in enumerate(_SQUEEZED):
                if at in pooled:
                    self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True))
                squeeze = chain(*_unit(narrow, 1))
                expand = side_by_side(*(chain(*_unit(4 * narrow, it)) for it in (1, 3)))
                self.features.add(chain(squeeze, expand))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(*_unit(classes, 1), nn.AvgPool2D(13), nn.Flatten())


def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Contexts = None, root: Folder = None, **kwargs: Any
) -> SqueezeNet:
    """`SqueezeNet`, with the arguments of `get_model`."""
    return trained(SqueezeNet(version, **kwargs), f"squeezenet{version}", pretrained, ctx, root)


squeezenet1_0, squeezenet1_1 = (
    register(f"squeezenet{it}", partial(get_squeezenet, it)) for it in _VERSIONS
)
