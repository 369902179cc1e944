"""VGG, of Simonyan and Zisserman, 2014."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ....base import _AssertionError
from ....initializer import Xavier
from ... import nn
from ._common import (
    Builder,
    Classifier,
    Contexts,
    Folder,
    chain,
    choose,
    conv,
    rectified,
    register,
    trained,
)

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]

_FILTERS = [64, 128, 256, 512, 512]
# By depth: the convolutions of each stage, and their channels.
vgg_spec = {
    11: ([1, 1, 2, 2, 2], _FILTERS),
    13: ([2, 2, 2, 2, 2], _FILTERS),
    16: ([2, 2, 3, 3, 3], _FILTERS),
    19: ([2, 2, 4, 4, 4], _FILTERS),
}


class VGG(Classifier):
    """A stage of `layers[i]` convolutions with `filters[i]` channels, then three dense layers.

    >>> len(mx.gluon.model_zoo.vision.VGG([1, 2], [8, 16]).features)
    12
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(layers) != len(filters):
            raise _AssertionError(
                f"VGG: `layers` {layers} and `filters` {filters} differ in length"
            )
        with self.name_scope():
            self.features = chain()
            for count, channels in zip(layers, filters, strict=True):
                for _ in range(count):
                    start = Xavier("gaussian", "out", 2)
                    self.features.add(conv(channels, 3, use_bias=True, weight_initializer=start))
                    self.features.add(*rectified() if batch_norm else [nn.Activation("relu")])
                self.features.add(nn.MaxPool2D(2))
            for _ in range(2):
                dense = nn.Dense(4096, "relu", weight_initializer="normal")
                self.features.add(dense, nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def get_vgg(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: Folder = None,
    **kwargs: Any,
) -> VGG:
    """The VGG with 11, 13, 16 or 19 layers. See `get_model` for the other arguments.

    >>> len(mx.gluon.model_zoo.vision.get_vgg(11, batch_norm=True).features)
    33
    """
    net = VGG(*choose("get_vgg: `num_layers`", vgg_spec, num_layers), **kwargs)
    name = f"vgg{num_layers}{'_bn' if kwargs.get('batch_norm') else ''}"
    return trained(net, name, pretrained, ctx, root)


def _model(depth: int, suffix: str = "") -> Builder[VGG]:
    options: dict[str, Any] = {"batch_norm": True} if suffix else {}
    return register(f"vgg{depth}{suffix}", partial(get_vgg, depth, **options))


vgg11, vgg13, vgg16, vgg19 = map(_model, vgg_spec)
vgg11_bn, vgg13_bn, vgg16_bn, vgg19_bn = (_model(it, "_bn") for it in vgg_spec)
