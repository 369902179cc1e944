"""Plans the random edits of a batch of pictures, which the extension then makes on the engine.

Each number here is an array with an entry for each picture, so planning costs little.
"""

import dataclasses
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from ..base import _ValueError
from ._passes import parsed

_Numbers = npt.NDArray[Any]
_BILINEAR, _BICUBIC, _AREA, _BY_SIZE, _AT_RANDOM = 1, 2, 3, 9, 10
# The principal components of ImageNet's colours, from 0 to 255, as in the paper on AlexNet.
EIGENVALUES = np.array([55.46, 4.794, 1.148])
EIGENVECTORS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
)


class Plan:
    """The edits so far, and the `height` and `width` that they leave."""

    def __init__(self, sizes: list[list[int]], rng: np.random.Generator, method: int) -> None:
        self.height, self.width = np.array(sizes)
        self.count, self.rng, self._method = len(self.height), rng, method
        self.edits: list[tuple[str, list[float]]] = []

    def uniform(self, low: Any, high: Any) -> _Numbers:
        return np.asarray(low + (high - low) * self.rng.random(self.count))

    def chance(self, probability: float) -> _Numbers:
        return self.rng.random(self.count) < probability

    def add(self, name: str, *columns: Any) -> None:
        """Adds one of the edits that `crates/python/src/datasets.rs` names."""
        table = np.empty((self.count, len(columns)))
        for at, column in enumerate(columns):
            table[:, at] = column
        self.edits.append((name, table.ravel().tolist()))

    def _whole(self, *sides: Any) -> list[_Numbers]:
        return [np.maximum(np.zeros(self.count) + side, 1).astype(np.int64) for side in sides]

    def _method_for(self, height: _Numbers, width: _Numbers) -> Any:
        if self._method == _AT_RANDOM:
            return self.rng.integers(5, size=self.count)
        if self._method != _BY_SIZE:
            return self._method
        grows = (height > self.height) & (width > self.width)
        shrinks = (height < self.height) & (width < self.width)
        return np.select([grows, shrinks], [_BICUBIC, _AREA], _BILINEAR)

    def resize(self, height: Any, width: Any) -> None:
        height, width = self._whole(height, width)
        self.add("resize", height, width, self._method_for(height, width))
        self.height, self.width = height, width

    def resize_short(self, size: int) -> None:
        shorter = np.minimum(self.height, self.width)
        self.resize(size * self.height // shorter, size * self.width // shorter)

    def crop(self, top: Any, left: Any, height: Any, width: Any, fill: int = 0) -> None:
        """What lies outside the picture is `fill`, so this also pads."""
        self.height, self.width = self._whole(height, width)
        self.add("crop", top, left, self.height, self.width, fill)

    def crop_inside(self, height: Any, width: Any, is_random: Any) -> None:
        """Crops at a random place, or else in the middle."""
        rooms = self.height - height, self.width - width
        top, left = (np.where(is_random, self.rng.integers(it + 1), it // 2) for it in rooms)
        self.crop(top, left, height, width)

    def mirror(self, probability: float) -> None:
        self.is_mirrored = self.chance(probability)
        self.add("mirror", self.is_mirrored)

    def warp(self, matrices: _Numbers, height: Any, width: Any, fill: int) -> None:
        """Applies a 2 by 2 matrix to each picture's (x, y), and keeps its middle in the middle."""
        inverse = np.linalg.inv(matrices)
        old, new = np.stack([self.width, self.height], 1), np.stack([width, height], 1)
        shift = (old[..., None] - inverse @ new[..., None]) / 2
        height, width = self._whole(height, width)
        entries = np.concatenate([inverse, shift], 2).reshape(-1, 6).T
        self.add("warp", *entries, height, width, self._method_for(height, width), fill)
        self.height, self.width = height, width


@dataclasses.dataclass
class Options:
    """A group of an iterator's options, under MXNet's names."""

    @classmethod
    def take_from(cls, name: str, options: dict[str, Any]) -> Self:
        """Removes this group's options from the dict."""
        given = {}
        for field in dataclasses.fields(cls):
            if (value := options.pop(field.name, None)) is None:
                continue
            if not isinstance(field.default, str) and isinstance(value := parsed(value), str):
                raise _ValueError(f"{name}: `{field.name}` must be a number, not {value!r}")
            if value is not None:
                given[field.name] = value
        group = cls(**given)
        for is_met, need in group.needs():
            if not is_met:
                raise _ValueError(f"{name}: {need}")
        return group

    def needs(self) -> list[tuple[Any, str]]:
        """Conditions on the options, each with the words for it."""
        return []


@dataclasses.dataclass
class Resizing(Options):
    """The options that classification and detection share."""

    resize: int = -1
    inter_method: int = 1

    def needs(self) -> list[tuple[Any, str]]:
        is_known = self.inter_method in (0, 1, 2, 3, 4, _BY_SIZE, _AT_RANDOM)
        return [(is_known, f"`inter_method` is 0 to 4, 9 or 10, not {self.inter_method}")]

    def start(self, sizes: list[list[int]], rng: np.random.Generator) -> Plan:
        plan = Plan(sizes, rng, self.inter_method)
        if self.resize > 0:
            plan.resize_short(self.resize)
        return plan


@dataclasses.dataclass
class Augmentation(Resizing):
    """The edits of `ImageRecordIter`, in the order that they are made."""

    max_rotate_angle: int = 0
    rotate: int = -1
    rotate_list: Any = ()
    max_shear_ratio: float = 0
    min_random_scale: float = 1
    max_random_scale: float = 1
    min_aspect_ratio: float | None = None
    max_aspect_ratio: float = 0
    min_img_size: float = 0
    max_img_size: float = 1e10
    fill_value: int = 255
    pad: int = 0
    random_resized_crop: bool = False
    min_random_area: float = 1
    max_random_area: float = 1
    min_crop_size: int = -1
    max_crop_size: int = -1
    rand_crop: bool = False
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    random_h: int = 0
    random_s: int = 0
    random_l: int = 0
    pca_noise: float = 0

    @property
    def aspects(self) -> tuple[float, float]:
        if self.min_aspect_ratio is None:
            return 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        return self.min_aspect_ratio, self.max_aspect_ratio

    def needs(self) -> list[tuple[Any, str]]:
        scales = self.min_random_scale, self.max_random_scale
        sizes = self.min_crop_size, self.max_crop_size
        crops_otherwise = self.rand_crop or scales != (1, 1) or sizes != (-1, -1)
        return [
            *super().needs(),
            (min(scales) > 0, f"the random scales must be positive, unlike {scales}"),
            (min(self.aspects) >= 0 < max(self.aspects), f"{self.aspects} are no aspect ratios"),
            (min(self.min_random_area, self.max_random_area) >= 0, "an area cannot be negative"),
            (
                sizes == (-1, -1) or 0 < sizes[0] <= sizes[1],
                f"`min_crop_size` and `max_crop_size` must be a range of sizes, unlike {sizes}",
            ),
            (
                not (self.random_resized_crop and crops_otherwise),
                "`random_resized_crop` excludes `rand_crop`, the random scales and the crop sizes",
            ),
        ]

    def edit(self, plan: Plan, height: int, width: int) -> None:
        """Adds the edits, which leave each picture of this size."""
        self._warp(plan)
        if self.pad > 0:
            padded = plan.height + 2 * self.pad, plan.width + 2 * self.pad
            plan.crop(-self.pad, -self.pad, *padded, self.fill_value)
        self._crop(plan, height, width)
        self._recolour(plan)

    def _warp(self, plan: Plan) -> None:
        angles = np.atleast_1d(self.rotate_list)
        if not angles.size:
            most = int(self.max_rotate_angle)
            angles = np.array([self.rotate]) if self.rotate > 0 else np.arange(-most, most + 1)
        scales = self.min_random_scale, self.max_random_scale
        aspects = (1, 1) if self.random_resized_crop else self.aspects
        limits = self.min_img_size, self.max_img_size
        stretches = {*scales, *aspects} != {1} or limits != (0, 1e10)
        if not (stretches or angles.any() or self.max_shear_ratio > 0):
            return
        turn = np.radians(plan.rng.choice(angles, plan.count))
        shear = plan.uniform(-self.max_shear_ratio, self.max_shear_ratio)
        scale, aspect = plan.uniform(*scales), plan.uniform(*aspects)
        across = 2 * scale / (1 + aspect)
        down = across * aspect
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        stretch = np.array([[across, shear * down], [np.zeros(plan.count), down]])
        height, width = (np.clip(scale * side, *limits) for side in (plan.height, plan.width))
        plan.warp(np.einsum("ijn,jkn->nik", stretch, rotation), height, width, self.fill_value)

    def _crop(self, plan: Plan, height: int, width: int) -> None:
        areas = self.min_random_area, self.max_random_area
        if self.max_crop_size > 0:
            if (shortest := min(plan.height.min(), plan.width.min())) < self.max_crop_size:
                raise _ValueError(
                    f"ImageRecordIter: a picture has a side of {shortest}, which is less than the "
                    f"`max_crop_size` of {self.max_crop_size}; pass `resize`"
                )
            side = plan.rng.integers(self.min_crop_size, self.max_crop_size + 1, plan.count)
            plan.crop_inside(side, side, self.rand_crop)
            plan.resize(height, width)
        elif self.random_resized_crop and {*areas, *self.aspects} != {1}:
            self._crop_at_random(plan, height, width)
        # A picture that is too small is enlarged in proportion.
        if (plan.height < height).any():
            factor = np.maximum(np.float32(height) / plan.height.astype(np.float32), 1)
            plan.resize(np.maximum(plan.height, height), factor * plan.width.astype(np.float32))
        if (plan.width < width).any():
            factor = np.maximum(np.float32(width) / plan.width.astype(np.float32), 1)
            plan.resize(factor * plan.height.astype(np.float32), np.maximum(plan.width, width))
        plan.crop_inside(height, width, self.rand_crop)

    def _crop_at_random(self, plan: Plan, height: int, width: int) -> None:
        """Takes the first of ten draws that fits. A picture that none fits is left as it is."""
        share, aspect, is_turned = plan.rng.random((3, 10, plan.count))
        area = np.interp(share, [0, 1], [self.min_random_area, self.max_random_area])
        aspect = np.interp(aspect, [0, 1], self.aspects) ** np.where(is_turned < 0.5, 1, -1)
        sides = np.sqrt(area * plan.height * plan.width * [1 / aspect, aspect]).round()
        whole = np.array([plan.height, plan.width])
        fits = ((sides >= 1) & (sides <= whole[:, None])).all(0)
        chosen, has_one = sides[:, fits.argmax(0), np.arange(plan.count)], fits.any(0)
        high, wide = np.where(has_one, chosen, whole).astype(np.int64)
        plan.crop_inside(high, wide, is_random=True)
        plan.resize(*np.where(has_one, [[height], [width]], whole))

    def _recolour(self, plan: Plan) -> None:
        spreads = np.array([self.brightness, self.contrast, self.saturation])
        if len(changed := np.flatnonzero(spreads > 0)):
            orders = plan.rng.permuted(np.tile(changed, (plan.count, 1)), axis=1)
            for kind in orders.T:
                plan.add("blend", kind, 1 + plan.uniform(-spreads[kind], spreads[kind]))
        if any(limits := (self.random_h, self.random_l, self.random_s)):
            # MXNet weighs two draws by 1 and 4, which makes the extremes rarer.
            shifts = ((plan.uniform(-it, it) + 4 * plan.uniform(-it, it)) / 5 for it in limits)
            plan.add("hls", *map(np.trunc, shifts))
        if self.pca_noise > 0:
            amounts = plan.rng.normal(0, self.pca_noise, (3, plan.count))
            plan.add("rgb", *(EIGENVECTORS * EIGENVALUES) @ amounts)
