"""DenseNet, of Huang and others, 2016."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ... import nn
from ...block import Block
from ...contrib.nn import Identity
from ._common import (
    Classifier,
    Contexts,
    Folder,
    chain,
    choose,
    conv,
    rectified,
    register,
    side_by_side,
    stem,
    trained,
)

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]

# By depth: the first channels, the growth rate, and the layers of each stage.
densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def _layer(growth: int, narrowed: int, dropout: float) -> Block:
    new = chain(*rectified(), conv(narrowed, 1), *rectified(), conv(growth, 3))
    if dropout:
        new.add(nn.Dropout(dropout))
    return side_by_side(Identity(), new)


class DenseNet(Classifier):
    """Stages whose layers each add `growth_rate` channels to all before, for 224 pixels.

    A layer first narrows its input to `bn_size` times that many.

    >>> len(mx.gluon.model_zoo.vision.DenseNet(8, 4, [2, 3]).features[6])
    3
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features, channels = chain(*stem(num_init_features)), num_init_features
            for number, count in enumerate(block_config, start=1):
                if number > 1:
                    channels //= 2
                    self.features.add(chain(*rectified(), conv(channels, 1), nn.AvgPool2D(2)))
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    for _ in range(count):
                        stage.add(_layer(growth_rate, bn_size * growth_rate, dropout))
                self.features.add(stage)
                channels += count * growth_rate
            self.features.add(*rectified(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def get_densenet(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: Folder = None,
    **kwargs: Any,
) -> DenseNet:
    """The DenseNet with 121, 161, 169 or 201 layers. See `get_model` for the other arguments."""
    net = DenseNet(*choose("get_densenet: `num_layers`", densenet_spec, num_layers), **kwargs)
    return trained(net, f"densenet{num_layers}", pretrained, ctx, root)


densenet121, densenet161, densenet169, densenet201 = (
    register(f"densenet{it}", partial(get_densenet, it)) for it in densenet_spec
)
