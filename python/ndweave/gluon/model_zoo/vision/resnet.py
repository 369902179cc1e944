"""ResNet, of He and others: version 1 of 2015, and version 2 of 2016, which activates first."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ....base import _AssertionError
from ... import nn
from ..._dialects import any_dialect
from ...block import Block, HybridBlock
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
    stem,
    trained,
)

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
    "resnet18_v1",
    "resnet18_v2",
    "resnet34_v1",
    "resnet34_v2",
    "resnet50_v1",
    "resnet50_v2",
    "resnet101_v1",
    "resnet101_v2",
    "resnet152_v1",
    "resnet152_v2",
]

_NARROW, _WIDE = [64, 64, 128, 256, 512], [64, 256, 512, 1024, 2048]
# By depth: the kind of block, the blocks of each stage, and the channels of the stem and of each.
resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], _NARROW),
    34: ("basic_block", [3, 4, 6, 3], _NARROW),
    50: ("bottle_neck", [3, 4, 6, 3], _WIDE),
    101: ("bottle_neck", [3, 4, 23, 3], _WIDE),
    152: ("bottle_neck", [3, 8, 36, 3], _WIDE),
}


class _Residual(HybridBlock):
    """With `downsample`, the shortcut is a convolution that gives it the result's shape."""

    downsample: Block | None = None

    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._build(self._convolutions(channels, stride, in_channels))
        if downsample:
            self.downsample = self._shortcut(conv(channels, 1, stride, in_channels=in_channels))

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Block]:
        return [
            conv(channels, 3, stride, in_channels=in_channels),
            conv(channels, 3, in_channels=channels),
        ]

    def _build(self, convolutions: list[Block]) -> None:
        raise NotImplementedError

    def _shortcut(self, convolution: Block) -> Block:
        return convolution


class BasicBlockV1(_Residual):
    """Two 3x3 convolutions beside a shortcut, with the last activation after their sum.

    >>> len(mx.gluon.model_zoo.vision.BasicBlockV1(8, stride=1).body)
    5
    """

    def _build(self, convolutions: list[Block]) -> None:
        *earlier, last = convolutions
        self.body = chain(*(layer for it in earlier for layer in (it, *rectified())))
        self.body.add(last, nn.BatchNorm())

    def _shortcut(self, convolution: Block) -> Block:
        return chain(convolution, nn.BatchNorm())

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        result = self.body(x)
        shortcut = x if self.downsample is None else self.downsample(x)
        return F.Activation(self._sum(result, shortcut), act_type="relu")

    # The order of the terms decides that of the parameters in an exported symbol.
    def _sum(self, result: Any, shortcut: Any) -> Any:
        return shortcut + result


class BottleneckV1(BasicBlockV1):
    """As `BasicBlockV1`, with a 3x3 convolution of a quarter of the channels between two 1x1.

    >>> len(mx.gluon.model_zoo.vision.BottleneckV1(8, stride=1).body)
    8
    """

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Block]:
        narrow = channels // 4
        first = conv(narrow, 1, stride, use_bias=True)
        return [first, conv(narrow, 3, in_channels=narrow), conv(channels, 1, use_bias=True)]

    def _sum(self, result: Any, shortcut: Any) -> Any:
        return result + shortcut


class BasicBlockV2(_Residual):
    """Two 3x3 convolutions beside a shortcut, each after its normalisation and activation.

    >>> mx.gluon.model_zoo.vision.BasicBlockV2(8, stride=1).conv2.weight.shape
    (8, 8, 3, 3)
    """

    def _build(self, convolutions: list[Block]) -> None:
        self._depth = len(convolutions)
        for number, convolution in enumerate(convolutions, start=1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", convolution)

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for number in range(1, self._depth + 1):
            x = F.Activation(getattr(self, f"bn{number}")(x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{number}")(x)
        return x + shortcut


class BottleneckV2(BasicBlockV2):
    """As `BasicBlockV2`, with a 3x3 convolution of a quarter of the channels between two 1x1.

    >>> mx.gluon.model_zoo.vision.BottleneckV2(8, stride=1).conv2.weight.shape
    (2, 2, 3, 3)
    """

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[Block]:
        narrow = channels // 4
        return [conv(narrow, 1), conv(narrow, 3, stride, in_channels=narrow), conv(channels, 1)]


def _trunk(
    block: Callable[..., Block], layers: Sequence[int], channels: Sequence[int], thumbnail: bool
) -> Iterator[Block]:
    """The stem and the stages. Each stage but the first halves the height and the width."""
    if len(channels) != len(layers) + 1:
        raise _AssertionError(
            f"ResNet: `channels` {channels} needs an entry for the stem and for each of {layers}"
        )
    yield from [conv(channels[0], 3)] if thumbnail else stem(channels[0])
    for at, (before, after) in enumerate(itertools.pairwise(channels)):
        stage = nn.HybridSequential(prefix=f"stage{at + 1}_")
        with stage.name_scope():
            stage.add(block(after, 2 if at else 1, after != before, in_channels=before, prefix=""))
            for _ in range(layers[at] - 1):
                stage.add(block(after, 1, False, in_channels=after, prefix=""))
        yield stage


class _ResNet(Classifier):
    def __init__(
        self,
        block: Callable[..., Block],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = self._features(_trunk(block, layers, channels, thumbnail))
            self.output = nn.Dense(classes, in_units=channels[-1])

    def _features(self, trunk: Iterator[Block]) -> nn.HybridSequential:
        raise NotImplementedError


class ResNetV1(_ResNet):
    """Stages of `layers[i]` blocks, with `channels[i + 1]` channels after a stem of `channels[0]`.

    With `thumbnail`, the stem does not shrink the image, which suits those of 32 pixels.

    >>> vision = mx.gluon.model_zoo.vision
    >>> vision.ResNetV1(vision.BasicBlockV1, [1, 1], [4, 4, 8], classes=10).output.weight.shape
    (10, 8)
    """

    def _features(self, trunk: Iterator[Block]) -> nn.HybridSequential:
        return chain(*trunk, nn.GlobalAvgPool2D())


class ResNetV2(_ResNet):
    """As `ResNetV1`, for the blocks of version 2. It standardises its input itself.

    >>> vision = mx.gluon.model_zoo.vision
    >>> len(vision.ResNetV2(vision.BasicBlockV2, [1], [4, 4], thumbnail=True).features)
    7
    """

    def _features(self, trunk: Iterator[Block]) -> nn.HybridSequential:
        first = nn.BatchNorm(scale=False, center=False)
        return chain(first, *trunk, *rectified(), nn.GlobalAvgPool2D(), nn.Flatten())


resnet_net_versions: list[type[_ResNet]] = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, type[_Residual]]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: Folder = None,
    **kwargs: Any,
) -> _ResNet:
    """Version 1 or 2, with 18, 34, 50, 101 or 152 layers. See `get_model` for the other arguments.

    >>> mx.gluon.model_zoo.vision.get_resnet(2, 18).output.weight.shape
    (1000, 512)
    """
    kind, layers, channels = choose("get_resnet: `num_layers`", resnet_spec, num_layers)
    at = choose("get_resnet: `version`", {1: 0, 2: 1}, version)
    net = resnet_net_versions[at](resnet_block_versions[at][kind], layers, channels, **kwargs)
    return trained(net, f"resnet{num_layers}_v{version}", pretrained, ctx, root)


def _models(version: int) -> list[Builder[_ResNet]]:
    return [
        register(f"resnet{it}_v{version}", partial(get_resnet, version, it)) for it in resnet_spec
    ]


resnet18_v1, resnet34_v1, resnet50_v1, resnet101_v1, resnet152_v1 = _models(1)
resnet18_v2, resnet34_v2, resnet50_v2, resnet101_v2, resnet152_v2 = _models(2)
