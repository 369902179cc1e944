"""MobileNet, of Howard and others, 2017, and its second version, of Sandler and others, 2018."""

from functools import partial
from typing import Any

from ... import nn
from ..._dialects import any_dialect
from ...block import Block, HybridBlock
from ._common import (
    Builder,
    Classifier,
    Contexts,
    Folder,
    chain,
    conv,
    rectified,
    register,
    trained,
)

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet0_5",
    "mobilenet0_25",
    "mobilenet0_75",
    "mobilenet1_0",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_25",
    "mobilenet_v2_0_75",
    "mobilenet_v2_1_0",
]

# A stage's channels, its blocks, and the stride of the first of those.
_STAGES = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_STAGES_V2 = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
_MULTIPLIERS = (0.25, 0.5, 0.75, 1.0)


def _blocks(stages: list[tuple[int, int, int]], multiplier: float) -> list[tuple[int, int, int]]:
    """The channels before and after each block, and its stride."""
    blocks, before = [], int(32 * multiplier)
    for channels, count, stride in stages:
        for at in range(count):
            blocks.append((before, before := int(channels * multiplier), 1 if at else stride))
    return blocks


class RELU6(HybridBlock):
    """Clips to between 0 and 6."""

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _clipped(channels: int, kernel: int, stride: int = 1, groups: int = 1) -> list[Block]:
    return [conv(channels, kernel, stride, groups=groups), nn.BatchNorm(), RELU6()]


class LinearBottleneck(HybridBlock):
    """Widens its input `t` times, filters each channel, and narrows it with no activation."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut, wide = stride == 1 and in_channels == channels, in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_clipped(wide, 1), *_clipped(wide, 3, stride, groups=wide))
            self.out.add(conv(channels, 1), nn.BatchNorm())

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """Thirteen separable convolutions, whose channels `multiplier` scales.

    >>> mx.gluon.model_zoo.vision.MobileNet(0.5).features[0].weight.shape[0]
    16
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(conv(int(32 * multiplier), 3, 2), *rectified())
            for before, after, stride in _blocks(_STAGES, multiplier):
                self.features.add(conv(before, 3, stride, groups=before), *rectified())
                self.features.add(conv(after, 1), *rectified())
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """Seventeen inverted residual blocks, whose channels `multiplier` scales.

    >>> mx.gluon.model_zoo.vision.MobileNetV2(0.5).features[0].weight.shape[0]
    16
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            with self.features.name_scope():
                self.features.add(*_clipped(int(32 * multiplier), 3, 2))
                for at, (before, after, stride) in enumerate(_blocks(_STAGES_V2, multiplier)):
                    self.features.add(LinearBottleneck(before, after, 6 if at else 1, stride))
                last = int(1280 * max(multiplier, 1))
                self.features.add(*_clipped(last, 1), nn.GlobalAvgPool2D())
            self.output = output = nn.HybridSequential(prefix="output_")
            with output.name_scope():
                output.add(conv(classes, 1, prefix="pred_"), nn.Flatten())


def get_mobilenet(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: Folder = None,
    **kwargs: Any,
) -> MobileNet:
    """`MobileNet`, with the arguments of `get_model`. 0.25, 0.5, 0.75 and 1 have been trained.

    >>> len(mx.gluon.model_zoo.vision.get_mobilenet(0.5).features)
    83
    """
    name = f"mobilenet{float(multiplier)}"
    return trained(MobileNet(multiplier, **kwargs), name, pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: Folder = None,
    **kwargs: Any,
) -> MobileNetV2:
    """As `get_mobilenet`, for `MobileNetV2`.

    >>> len(mx.gluon.model_zoo.vision.get_mobilenet_v2(0.5).features)
    24
    """
    name = f"mobilenetv2_{float(multiplier)}"
    return trained(MobileNetV2(multiplier, **kwargs), name, pretrained, ctx, root)


def _second(multiplier: float) -> Builder[MobileNetV2]:
    get = partial(get_mobilenet_v2, multiplier)
    return register(f"mobilenetv2_{multiplier}", get, f"mobilenet_v2_{multiplier}")


mobilenet0_25, mobilenet0_5, mobilenet0_75, mobilenet1_0 = (
    register(f"mobilenet{it}", partial(get_mobilenet, it)) for it in _MULTIPLIERS
)
mobilenet_v2_0_25, mobilenet_v2_0_5, mobilenet_v2_0_75, mobilenet_v2_1_0 = map(
    _second, _MULTIPLIERS
)
