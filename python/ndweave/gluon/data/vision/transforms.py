"""Blocks that prepare a picture of `nd` or `np` for a network.

They take (height, width, channels), except for `Normalize` and the rotations, which come after
`ToTensor`. A `size` is (width, height), or one number for both. `interpolation` is as in
`mx.image.imresize`.

>>> T = mx.gluon.data.vision.transforms
>>> prepare = T.Compose([T.Resize(8), T.CenterCrop((4, 6)), T.ToTensor(), T.Normalize(0.5, 0.5)])
>>> prepare(nd.zeros((30, 40, 3), dtype="uint8")).shape
(3, 6, 4)
"""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .... import image
from ....base import _ValueError
from ..._dialects import any_dialect
from ...block import Block, HybridBlock
from ...nn import Sequential

__all__ = [
    *("Cast", "CenterCrop", "Compose", "CropResize", "Normalize", "RandomApply"),
    *("RandomBrightness", "RandomColorJitter", "RandomContrast", "RandomFlipLeftRight"),
    *("RandomFlipTopBottom", "RandomHue", "RandomLighting", "RandomResizedCrop"),
    *("RandomRotation", "RandomSaturation", "Resize", "Rotate", "ToTensor"),
]

_Size = int | Sequence[int]


def _pair(size: Any) -> Any:
    return (size, size) if np.ndim(size) == 0 else size


class Compose(Sequential):
    """Applies each of the transforms in turn."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)


class RandomApply(Sequential):
    """Applies a transform, or a list of them, with the probability `p`."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        self.transforms = (
            Compose(transforms) if isinstance(transforms, list | tuple) else transforms
        )
        self.p = p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if random.random() < self.p else x


class Cast(HybridBlock):
    """Converts to a dtype."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, self._dtype)


class _Operator(HybridBlock):
    """Calls one operator of `nd.image`, with the same settings each time."""

    def __init__(self, operator: str, **settings: Any) -> None:
        super().__init__()
        self._operator, self._settings = operator, settings

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return getattr(F.image, self._operator)(x, **self._settings)


class ToTensor(_Operator):
    """From 0 to 255 with the channels last, to float32 from 0 to 1 with them first."""

    def __init__(self) -> None:
        super().__init__("to_tensor")


class Normalize(_Operator):
    """`(x - mean) / std`, with a number or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        self._mean, self._std = (np.asarray(it, float).tolist() for it in (mean, std))
        super().__init__("normalize", mean=self._mean, std=self._std)


class Resize(_Operator):
    """Resizes to `size`, or with `keep_ratio` until the shorter side is that one number."""

    def __init__(self, size: _Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__("resize", size=size, keep_ratio=keep_ratio, interp=interpolation)


class CropResize(_Operator):
    """Takes the rectangle whose top left corner is at `x` and `y`, and resizes it to any `size`."""

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: _Size | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__("crop", x=x, y=y, width=width, height=height)
        self._size, self._interpolation = size, 1 if interpolation is None else interpolation

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        crop = super().hybrid_forward(F, x)
        return F.image.resize(crop, self._size, interp=self._interpolation) if self._size else crop


class CenterCrop(Block):
    """`mx.image.center_crop`."""

    def __init__(self, size: _Size, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """`mx.image.random_size_crop`, with `scale` as the range of its share of the area."""

    def __init__(
        self,
        size: _Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, *self._args)[0]


class Rotate(Block):
    """`mx.image.imrotate`."""

    def __init__(
        self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """`mx.image.random_rotate`, with the probability `rotate_with_proba`."""

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if not (angle_limits[0] < angle_limits[1] and 0 <= rotate_with_proba <= 1):
            raise _ValueError(
                "RandomRotation: the limits must be in order, and the probability from 0 to 1; "
                f"they are {angle_limits} and {rotate_with_proba}"
            )
        self._args, self._probability = (angle_limits, zoom_in, zoom_out), rotate_with_proba

    def forward(self, x: Any) -> Any:
        return image.random_rotate(x, *self._args) if np.random.random() < self._probability else x


class RandomFlipLeftRight(_Operator):
    """Exchanges left and right, in one call of two."""

    def __init__(self) -> None:
        super().__init__("random_flip_left_right")


class RandomFlipTopBottom(_Operator):
    """Exchanges top and bottom, in one call of two."""

    def __init__(self) -> None:
        super().__init__("random_flip_top_bottom")


def _around_one(spread: float) -> dict[str, float]:
    return {"min_factor": max(0, 1 - spread), "max_factor": 1 + spread}


class RandomBrightness(_Operator):
    """Multiplies by a factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__("random_brightness", **_around_one(brightness))


class RandomContrast(_Operator):
    """Scales the distance from the mean grey by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__("random_contrast", **_around_one(contrast))


class RandomSaturation(_Operator):
    """Scales each pixel's distance from its own grey by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__("random_saturation", **_around_one(saturation))


class RandomHue(_Operator):
    """Turns the hue by up to this share of the circle, either way."""

    def __init__(self, hue: float) -> None:
        super().__init__("random_hue", **_around_one(hue))


class RandomColorJitter(_Operator):
    """Changes the brightness, contrast, saturation and hue, in a random order."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        spreads = {"brightness": brightness, "contrast": contrast, "saturation": saturation}
        super().__init__("random_color_jitter", **spreads, hue=hue)


class RandomLighting(_Operator):
    """Adds ImageNet's principal colours, times normal draws whose deviation is `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__("random_lighting", alpha_std=alpha)
