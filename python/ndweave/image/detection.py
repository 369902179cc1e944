"""Augmenters for detection, and `ImageDetIter`, as in `mxnet.image.detection`.

An augmenter takes an image and its objects, and gives both. The objects are a NumPy array with a
row for each: its class, its (x0, y0, x1, y1) from 0 to 1, and any extras.

>>> flip = mx.image.DetHorizontalFlipAug(1)
>>> flip(nd.ones((4, 4, 3)), np.array([[7, 0, 0, 0.25, 1]]))[1].tolist()
[[7.0, 0.75, 0.0, 1.0, 1.0]]
"""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _listing, ndarray
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..io import _boxes
from . import _pixels
from ._augmenters import Augmenter, Described, ForceResizeAug, ResizeAug, colour_augmenters
from ._detection_iterator import ImageDetIter

__all__ = [
    "CreateDetAugmenter",
    "CreateMultiRandCropAugmenter",
    "DetAugmenter",
    "DetBorrowAug",
    "DetHorizontalFlipAug",
    "DetRandomCropAug",
    "DetRandomPadAug",
    "DetRandomSelectAug",
    "ImageDetIter",
]

_Objects = npt.NDArray[Any]
_Labelled = tuple[NDArray, _Objects]
_Range = float | Sequence[float]


class DetAugmenter(Described):
    """The base of these augmenters. A subclass defines `__call__`, and gives this its settings."""

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        raise NotImplementedError


class DetBorrowAug(DetAugmenter):
    """Applies an `Augmenter` that moves no box, such as one of colour or a resize."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise _TypeError(f"DetBorrowAug: expected an Augmenter, not {type(augmenter).__name__}")
        super().__init__(augmenter=augmenter.dumps())
        self.augmenter = augmenter

    def dumps(self) -> Any:
        """The name in lower case, and what the augmenter gives."""
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of the augmenters, or with the probability `skip_prob` none."""

    def __init__(
        self, aug_list: Sequence[DetAugmenter] | DetAugmenter, skip_prob: float = 0
    ) -> None:
        super().__init__(skip_prob=skip_prob)
        self.aug_list = list(aug_list) if isinstance(aug_list, Sequence) else [aug_list]
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        """The name in lower case, and what each augmenter gives."""
        return [type(self).__name__.lower(), [it.dumps() for it in self.aug_list]]

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        if random.random() < self.skip_prob:
            return src, label
        # A shuffle, and not a choice, so that a seed gives MXNet's results.
        random.shuffle(self.aug_list)
        return self.aug_list[0](src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """With the probability `p`, exchanges left and right."""

    p: float

    def __init__(self, p: float) -> None:
        self._keep(p=p)

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        if random.random() < self.p:
            return _pixels.like(src, ndarray.flip(src, 1)), _boxes.mirrored(label)
        return src, label


class _Reframing(DetAugmenter):
    """Tries up to `max_attempts` frames, of an aspect ratio and a share of the area in a range."""

    aspect_ratio_range: Sequence[float]
    area_range: Sequence[float]
    max_attempts: int

    def _keep(self, **settings: Any) -> None:
        for name in "aspect_ratio_range", "area_range":
            low, high = settings[name] if np.ndim(settings[name]) else [settings[name]] * 2
            if not (0 <= low <= high and high > 0):
                raise _ValueError(f"{type(self).__name__}: `{name}` is no range: {settings[name]}")
            settings[name] = low, high
        super()._keep(**settings)

    def _attempts(self, src: NDArray) -> Iterator[tuple[float, int, int]]:
        """A ratio of width to height, and the least and greatest height that the areas allow."""
        pixels = math.prod(src.shape[:2])
        for _ in range(self.max_attempts):
            if (ratio := random.uniform(*self.aspect_ratio_range)) > 0:
                least, most = (round(math.sqrt(it * pixels / ratio)) for it in self.area_range)
                yield ratio, least, most

    @staticmethod
    def _between(least: int, most: int) -> int:
        return random.randint(least, most) if least < most else most

    @staticmethod
    def _frame(src: NDArray, x: int, y: int, w: int, h: int) -> _Objects:
        height, width = src.shape[:2]
        return np.array([x / width, y / height, (x + w) / width, (y + h) / height])


class DetRandomCropAug(_Reframing):
    """A random crop that has more than `min_object_covered` of each object that it touches.

    An object of which it keeps no more than `min_eject_coverage` is dropped. If no attempt keeps
    any, the image stays whole.
    """

    min_object_covered: float
    min_eject_coverage: float

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: _Range = (0.75, 1.33),
        area_range: _Range = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        self._keep(
            min_object_covered=min_object_covered,
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )

    def _rectangles(self, src: NDArray) -> Iterator[tuple[int, int, int, int]]:
        height, width = src.shape[:2]
        low, high = (share * height * width for share in self.area_range)
        for ratio, least, most in self._attempts(src):
            drawn = self._between(least, min(most, height, math.ceil((width + 0.5) / ratio) - 1))
            # Rounding may have left the area just outside its range.
            area = drawn * round(drawn * ratio)
            h = drawn + (area < low) - (area > high)
            w = round(h * ratio)
            if low <= w * h <= high and w <= width and h <= height:
                y, x = random.randint(0, height - h), random.randint(0, width - w)
                yield x, y, w, h

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        areas = _boxes.areas(label[:, 1:5])
        is_visible = areas * math.prod(src.shape[:2]) > 2
        for x, y, w, h in self._rectangles(src):
            frame = self._frame(src, x, y, w, h)
            covered = _boxes.shared_areas(frame, label[:, 1:5]) / np.maximum(areas, 1e-12)
            touched, kept = covered[is_visible & (covered > 0)], covered > self.min_eject_coverage
            if (
                w * h > 1
                and kept.any()
                and len(touched)
                and touched.min() > self.min_object_covered
            ):
                return _pixels.fixed_crop(src, x, y, w, h), _boxes.reframed(label[kept], frame)
        return src, label


class DetRandomPadAug(_Reframing):
    """Puts the image at a random place on a larger canvas of the colour `pad_val`."""

    pad_val: Sequence[float]

    def __init__(
        self,
        aspect_ratio_range: _Range = (0.75, 1.33),
        area_range: _Range = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: _Range = (128, 128, 128),
    ) -> None:
        self._keep(
            aspect_ratio_range=aspect_ratio_range,
            area_range=area_range,
            max_attempts=max_attempts,
            pad_val=tuple(np.resize(pad_val, max(np.size(pad_val), 3)).tolist()),
        )

    def __call__(self, src: NDArray, label: _Objects) -> _Labelled:
        height, width = src.shape[:2]
        for ratio, least, most in self._attempts(src) if self.area_range[1] > 1 else ():
            if round(least * ratio) < width:
                least = math.ceil((width + 0.5) / ratio) - 1
            h = self._between(max(least, height), most)
            w = round(h * ratio)
            if h - height >= 2 and w - width >= 2:
                top, left = random.randint(0, h - height), random.randint(0, w - width)
                widths = top, h - height - top, left, w - width - left
                padded = _pixels.copyMakeBorder(src, *widths, values=self.pad_val)
                return padded, _boxes.reframed(label, self._frame(src, -left, -top, w, h))
        return src, label


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A choice among several `DetRandomCropAug`. A list gives each its own value of a setting.

    >>> len(mx.image.CreateMultiRandCropAugmenter([0.1, 0.5, 0.9]).aug_list)
    3
    """
    given = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    columns = [it if isinstance(it, list) else [it] for it in given]
    count = max(map(len, columns))
    if {len(it) for it in columns} - {1, count}:
        raise _ValueError(f"CreateMultiRandCropAugmenter: the lists differ in length: {given}")
    rows = zip(*(it * (count // len(it)) for it in columns), strict=True)
    return DetRandomSelectAug([DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: _Range = (127, 127, 127),
) -> list[DetAugmenter]:
    """As `CreateAugmenter`, for detection. `rand_crop` and `rand_pad` are probabilities.

    >>> [it.dumps()[0] for it in mx.image.CreateDetAugmenter((3, 8, 8), rand_crop=0.5)]
    ['detrandomselectaug', 'detborrowaug', 'detborrowaug']
    """
    found: list[DetAugmenter] = [DetBorrowAug(ResizeAug(resize, inter_method))] * (resize > 0)
    if rand_crop > 0:
        limits = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage
        found.append(CreateMultiRandCropAugmenter(*limits, max_attempts, 1 - rand_crop))
    if rand_mirror:
        found.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = DetRandomPadAug(
            aspect_ratio_range, (1.0, max(area_range[1], 1)), max_attempts, pad_val
        )
        found.append(DetRandomSelectAug([pad], 1 - rand_pad))
    jitters = brightness, contrast, saturation
    last = [
        ForceResizeAug((data_shape[2], data_shape[1]), inter_method),
        *colour_augmenters(mean, std, jitters, hue, pca_noise, rand_gray),
    ]
    return [*found, *map(DetBorrowAug, last)]


_listing.hide_imports(__name__)
