"""Augmenters: objects that take an image of (height, width, channels) and give another.

They draw from Python's `random`, and the lighting from NumPy's, so a seed gives MXNet's results.
"""

import json
import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import ndarray
from .._core import NDArray
from ..base import _ValueError
from ..io._edits import EIGENVALUES, EIGENVECTORS
from . import _pixels
from ._pixels import as_floats, like

_Size = Sequence[int]
# From RGB to brightness and two axes of colour, and back, as NTSC defines them.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])
IMAGENET_MEAN, IMAGENET_STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, NDArray | np.ndarray | np.generic) else value


def _beside(src: NDArray, values: Any) -> NDArray:
    return ndarray.array(values, src.context, src.dtype)


def _mixed(src: NDArray, matrix: npt.ArrayLike) -> NDArray:
    """Each pixel's channels, as a column, multiplied by the matrix."""
    src = as_floats(src)
    return like(src, ndarray.dot(src, _beside(src, np.transpose(matrix))))


def _factor(spread: float) -> float:
    return 1 + random.uniform(-spread, spread)


class Described:
    """Keeps its settings as attributes, and describes them."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {name: _plain(value) for name, value in kwargs.items()}

    def _keep(self, **settings: Any) -> None:
        Described.__init__(self, **settings)
        vars(self).update(settings)

    def dumps(self) -> Any:
        """The name in lower case and the settings, as JSON. One that holds others gives a list."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])


class Augmenter(Described):
    """The base of augmenters. A subclass defines `__call__`, and gives this its settings.

    >>> mx.image.ResizeAug(32).dumps()
    '["resizeaug", {"size": 32, "interp": 2}]'
    """

    def __call__(self, src: NDArray) -> NDArray:
        raise NotImplementedError


class SequentialAug(Augmenter):
    """Applies each of the augmenters `ts` in turn."""

    def __init__(self, ts: Sequence[Augmenter]) -> None:
        super().__init__()
        self.ts = list(ts)

    def dumps(self) -> Any:
        """The name in lower case, and what each augmenter gives."""
        return [type(self).__name__.lower(), [it.dumps() for it in self.ts]]

    def __call__(self, src: NDArray) -> NDArray:
        for augmenter in self.ts:
            src = augmenter(src)
        return src


class RandomOrderAug(SequentialAug):
    """Applies each of the augmenters `ts`, in a new order each time."""

    def __call__(self, src: NDArray) -> NDArray:
        random.shuffle(self.ts)
        return super().__call__(src)


class _Sized(Augmenter):
    size: Any
    interp: int

    def __init__(self, size: int | _Size, interp: int = 2) -> None:
        self._keep(size=size, interp=interp)


class ResizeAug(_Sized):
    """`resize_short`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """Resizes to `size`, a (width, height), whatever the proportions."""

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.imresize(src, self.size[0], self.size[1], self.interp)


class RandomCropAug(_Sized):
    """`random_crop`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """`center_crop`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(_Sized):
    """`random_size_crop`."""

    area: Any
    ratio: Sequence[float]

    def __init__(
        self,
        size: _Size,
        area: float | Sequence[float],
        ratio: Sequence[float],
        interp: int = 2,
        *,
        min_area: float | None = None,
    ) -> None:
        self._keep(size=size, area=min_area or area, ratio=ratio, interp=interp)

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class BrightnessJitterAug(Augmenter):
    """Multiplies by a factor within `brightness` of 1."""

    brightness: float

    def __init__(self, brightness: float) -> None:
        self._keep(brightness=brightness)

    def __call__(self, src: NDArray) -> NDArray:
        return as_floats(src) * _factor(self.brightness)


class ContrastJitterAug(Augmenter):
    """Scales the distance from the image's mean grey by a factor within `contrast` of 1."""

    contrast: float

    def __init__(self, contrast: float) -> None:
        self._keep(contrast=contrast)

    def __call__(self, src: NDArray) -> NDArray:
        src, factor = as_floats(src), _factor(self.contrast)
        grey = ndarray.mean(src * _beside(src, 3 * _TO_YIQ[0]))
        return src * factor + grey * (1 - factor)


class SaturationJitterAug(Augmenter):
    """Scales each pixel's distance from its own grey by a factor within `saturation` of 1."""

    saturation: float

    def __init__(self, saturation: float) -> None:
        self._keep(saturation=saturation)

    def __call__(self, src: NDArray) -> NDArray:
        factor = _factor(self.saturation)
        return _mixed(src, factor * np.eye(3) + (1 - factor) * _TO_YIQ[0])


class HueJitterAug(Augmenter):
    """Turns the hue by up to `hue` half circles either way."""

    hue: float

    def __init__(self, hue: float) -> None:
        self._keep(hue=hue)

    def __call__(self, src: NDArray) -> NDArray:
        angle = math.pi * random.uniform(-self.hue, self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        return _mixed(src, _FROM_YIQ @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]] @ _TO_YIQ)


class ColorJitterAug(RandomOrderAug):
    """The jitters of brightness, contrast and saturation, in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug
        pairs = zip(kinds, (brightness, contrast, saturation), strict=True)
        super().__init__([kind(spread) for kind, spread in pairs if spread > 0])


class LightingAug(Augmenter):
    """Adds the columns of `eigvec`, times `eigval` and normal draws of deviation `alphastd`."""

    alphastd: float
    eigval: Any
    eigvec: Any

    def __init__(self, alphastd: float, eigval: npt.ArrayLike, eigvec: npt.ArrayLike) -> None:
        self._keep(alphastd=alphastd, eigval=eigval, eigvec=eigvec)

    def __call__(self, src: NDArray) -> NDArray:
        src, amounts = as_floats(src), np.random.normal(0, self.alphastd, 3)
        return src + _beside(src, np.dot(self.eigvec, amounts * self.eigval))


class ColorNormalizeAug(Augmenter):
    """`color_normalize`, of a copy."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (None if it is None else ndarray.array(it) for it in (mean, std))

    def __call__(self, src: NDArray) -> NDArray:
        return _pixels.color_normalize(src.copy(), self.mean, self.std)


class _ByChance(Augmenter):
    p: float

    def __init__(self, p: float) -> None:
        self._keep(p=p)


class RandomGrayAug(_ByChance):
    """With the probability `p`, gives all three channels the pixel's grey."""

    def __call__(self, src: NDArray) -> NDArray:
        return _mixed(src, [[0.21, 0.72, 0.07]] * 3) if random.random() < self.p else src


class HorizontalFlipAug(_ByChance):
    """With the probability `p`, exchanges left and right."""

    def __call__(self, src: NDArray) -> NDArray:
        return like(src, ndarray.flip(src, 1)) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts to the dtype `typ`."""

    def __init__(self, typ: npt.DTypeLike = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return src.astype(self.typ)


def colour_augmenters(
    mean: Any, std: Any, jitters: Sequence[float], hue: float, pca_noise: float, rand_gray: float
) -> list[Augmenter]:
    """The cast, and what follows it in the lists for classification and for detection."""
    mean, std = IMAGENET_MEAN if mean is True else mean, IMAGENET_STD if std is True else std
    for name, values in [("mean", mean), ("std", std)]:
        if values is not None and np.shape(values)[-1:] not in [(1,), (3,)]:
            raise _ValueError(f"`{name}` is True, or a number for each channel, not {values!r}")
    wanted = [
        (True, CastAug()),
        (any(jitters), ColorJitterAug(*jitters)),
        (hue, HueJitterAug(hue)),
        (pca_noise > 0, LightingAug(pca_noise, EIGENVALUES, EIGENVECTORS)),
        (rand_gray > 0, RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, ColorNormalizeAug(mean, std)),
    ]
    return [augmenter for is_wanted, augmenter in wanted if is_wanted]


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The usual augmenters, which end in float32 of the height and width in `data_shape`.

    `mean=True` and `std=True` stand for ImageNet's.

    >>> [type(it).__name__ for it in mx.image.CreateAugmenter((3, 8, 8), rand_mirror=True)]
    ['CenterCropAug', 'HorizontalFlipAug', 'CastAug']
    """
    size = data_shape[2], data_shape[1]
    crop: Augmenter = (RandomCropAug if rand_crop else CenterCropAug)(size, inter_method)
    if rand_resize:
        crop = RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method)
    return [
        *([ResizeAug(resize, inter_method)] if resize > 0 else []),
        crop,
        *([HorizontalFlipAug(0.5)] if rand_mirror else []),
        *colour_augmenters(
            mean, std, (brightness, contrast, saturation), hue, pca_noise, rand_gray
        ),
    ]
