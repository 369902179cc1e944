"""`ImageDetRecordIter`, whose edits move each picture's boxes along with its pixels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import ndarray
from .._core import ImageRecords, NDArray
from ..base import _ValueError
from ..context import cpu
from . import _boxes
from ._edits import Plan, Resizing
from ._passes import Path, Rows, parsed
from ._records import Labels, PictureIter

_Floats = npt.NDArray[Any]
_RANGES = ["scales", "aspect_ratios", "overlaps", "sample_coverages", "object_coverages"]


@dataclasses.dataclass
class _Augmentation(Resizing):
    """The edits, in the order that they are made. A crop's options list each sampler's."""

    max_random_hue: int = 0
    random_hue_prob: float = 0
    max_random_illumination: int = 0
    random_illumination_prob: float = 0
    max_random_saturation: int = 0
    random_saturation_prob: float = 0
    max_random_contrast: float = 0
    random_contrast_prob: float = 0
    rand_mirror_prob: float = 0
    rand_pad_prob: float = 0
    max_pad_scale: float = 1
    fill_value: int = 127
    rand_crop_prob: float = 0
    num_crop_sampler: int = 1
    min_crop_scales: Any = 0
    max_crop_scales: Any = 1
    min_crop_aspect_ratios: Any = 1
    max_crop_aspect_ratios: Any = 1
    min_crop_overlaps: Any = 0
    max_crop_overlaps: Any = 1
    min_crop_sample_coverages: Any = 0
    max_crop_sample_coverages: Any = 1
    min_crop_object_coverages: Any = 0
    max_crop_object_coverages: Any = 1
    max_crop_trials: Any = 25
    crop_emit_mode: str = "center"
    emit_overlap_thresh: float = 0.3
    resize_mode: str = "force"

    def needs(self) -> list[tuple[Any, str]]:
        lists = [f"{end}_crop_{what}" for what in _RANGES for end in ("min", "max")]
        return [
            *super().needs(),
            (self.crop_emit_mode in ("center", "overlap"), "`crop_emit_mode` is center or overlap"),
            (
                self.resize_mode in ("force", "shrink", "fit"),
                "`resize_mode` is force, shrink or fit",
            ),
            *(
                (
                    np.size(getattr(self, name)) in (1, self.num_crop_sampler),
                    f"`{name}` must have one entry, or one for each of `num_crop_sampler`",
                )
                for name in [*lists, "max_crop_trials"]
            ),
        ]

    def edit(self, plan: Plan, objects: list[_Floats], height: int, width: int) -> None:
        """Adds the edits, and replaces each picture's objects with what becomes of them."""
        self._recolour(plan)
        plan.mirror(self.rand_mirror_prob)
        for at in np.flatnonzero(plan.is_mirrored):
            objects[at] = _boxes.mirrored(objects[at])
        scale = plan.uniform(1, self.max_pad_scale)
        scale[~plan.chance(self.rand_pad_prob) | (scale < 1.05)] = 1
        x, y = plan.uniform(1 - scale, 0), plan.uniform(1 - scale, 0)
        self._reframe(plan, objects, np.stack([x, y, x + scale, y + scale], 1))
        frames = np.tile([0.0, 0, 1, 1], (plan.count, 1))
        for at in np.flatnonzero(plan.chance(self.rand_crop_prob)):
            if found := self._find_crop(plan.rng, objects[at], plan.width[at] / plan.height[at]):
                frames[at], objects[at] = found
        self._reframe(plan, objects, frames)
        if self.resize_mode == "force":
            plan.resize(height, width)
            return
        sides = np.array([plan.height, plan.width], np.float32)
        factor = (np.array([[height], [width]], np.float32) / sides).min(0)
        plan.resize(*sides * (factor if self.resize_mode == "fit" else np.minimum(factor, 1)))

    def _recolour(self, plan: Plan) -> None:
        def shift(what: str) -> _Floats:
            limit, chance = (
                getattr(self, f"max_random_{what}"),
                getattr(self, f"random_{what}_prob"),
            )
            return np.where(plan.chance(chance), plan.uniform(-limit, limit), 0)

        plan.add("hls", *(np.trunc(shift(it)) for it in ("hue", "illumination", "saturation")))
        # What MXNet calls contrast here is a factor, which is to say a blend with black.
        plan.add("blend", 0, 1 + shift("contrast"))

    def _reframe(self, plan: Plan, objects: list[_Floats], frames: _Floats) -> None:
        """Crops or pads to each (x0, y0, x1, y1). The boxes follow the pixels that it takes."""
        changed = np.flatnonzero((frames != [0, 0, 1, 1]).any(1))
        sides = np.stack([plan.width, plan.height] * 2, 1)
        pixels = (frames * sides).round()
        pixels[:, 2:] = np.maximum(pixels[:, 2:], pixels[:, :2] + 1)
        for at in changed:
            objects[at] = _boxes.reframed(objects[at], pixels[at] / sides[at])
        left, top, right, bottom = pixels.T
        plan.crop(top, left, bottom - top, right - left, self.fill_value)

    def _find_crop(
        self, rng: np.random.Generator, objects: _Floats, aspect: float
    ) -> tuple[_Floats, _Floats] | None:
        """The first trial that suits its sampler and keeps any objects, and those objects."""
        for sampler in rng.permutation(self.num_crop_sampler):
            entry = {
                name: np.resize(value, self.num_crop_sampler)[sampler]
                for name, value in vars(self).items()
                if name.startswith(("min_crop_", "max_crop_"))
            }
            ranges = [(entry[f"min_crop_{it}"], entry[f"max_crop_{it}"]) for it in _RANGES]
            frames = _trial_frames(rng, int(entry["max_crop_trials"]), *ranges[:2], aspect=aspect)
            if not len(objects):
                return frames[0], objects
            boxes = objects[:, 1:5]
            shared = _boxes.shared_areas(frames[:, None], boxes)
            own, theirs = _boxes.areas(frames)[:, None], _boxes.areas(boxes) + 1e-12
            measures = shared / (own + theirs - shared), shared / own, shared / theirs
            suits = [
                (low <= it) & (it <= high)
                for it, (low, high) in zip(measures, ranges[2:], strict=True)
            ]
            if self.crop_emit_mode == "center":
                centres = (boxes[:, :2] + boxes[:, 2:]) / 2
                kept = ((frames[:, None, :2] <= centres) & (centres < frames[:, None, 2:])).all(2)
            else:
                kept = measures[2] > self.emit_overlap_thresh
            if len(found := np.flatnonzero(np.all(suits, 0).any(1) & kept.any(1))):
                return frames[found[0]], objects[kept[found[0]]]
        return None


def _trial_frames(
    rng: np.random.Generator,
    count: int,
    scales: tuple[float, float],
    ratios: tuple[float, float],
    *,
    aspect: float,
) -> _Floats:
    """Random (x0, y0, x1, y1) inside a picture whose width over its height is `aspect`."""
    scale = np.interp(rng.random(max(count, 1)), [0, 1], scales) + 1e-12
    low, high = np.maximum(ratios[0] / aspect, scale**2), np.minimum(ratios[1] / aspect, scale**-2)
    stretch = np.sqrt(low + (high - low) * rng.random(len(scale)))
    size = np.minimum(np.stack([scale * stretch, scale / stretch], 1), 1)
    corner = (1 - size) * rng.random(size.shape)
    return np.concatenate([corner, corner + size], 1)


class ImageDetRecordIter(PictureIter):
    """`ImageRecordIter` for detection. docs/data.md has its options and the layout of its labels.

    A row of labels is the picture's channels, height and width, the count of its own labels, and
    then those, padded with `label_pad_value` to `label_pad_width` or else to the longest.

    >>> labels = [2, 5, 7, 0.25, 0.25, 0.5, 0.75]  # an object of class 7, and its corners
    >>> with mx.recordio.MXRecordIO("train.rec", "w") as file:
    ...     file.write(mx.recordio.pack_img((0, labels, 0, 0), np.zeros((40, 50, 3))))
    >>> batches = mx.io.ImageDetRecordIter("train.rec", (3, 8, 8), 1, rand_mirror_prob=1)
    >>> next(batches).label[0].tolist()
    [[3.0, 8.0, 8.0, 7.0, 2.0, 5.0, 7.0, 0.5, 0.25, 0.75, 0.75]]
    """

    _resizing: _Augmentation

    def __init__(
        self,
        path_imgrec: Path,
        data_shape: Sequence[int],
        batch_size: int,
        *,
        label_width: int = -1,
        label_pad_width: int = 0,
        label_pad_value: float = -1,
        shuffle: bool = False,
        seed: int = 0,
        dtype: npt.DTypeLike | None = None,
        **options: Any,
    ) -> None:
        self._resizing = _Augmentation.take_from("ImageDetRecordIter", options)
        self._open(path_imgrec, data_shape, options, dtype)
        self._room = max(parsed(label_pad_width), parsed(label_width))
        if self._room <= 0:
            # Every part must give one shape, so this looks at them all.
            rows = np.arange(len(self._records))
            parts = (self._records.read(rows[at : at + 64])[1] for at in rows[::64])
            self._room = max((len(row) for part in parts for row in part), default=0)
        self._padding = parsed(label_pad_value)
        self._start(self._records.rows, batch_size, **self._schedule(shuffle, seed, options))

    def _edit(self, plan: Plan, records: ImageRecords, labels: Labels) -> npt.NDArray[np.float32]:
        objects = []
        for at, row in enumerate(labels):
            name = records.name(at)
            if len(row) > self._room:
                message = f"has {len(row)} labels, but `label_pad_width` has room for {self._room}"
                raise _ValueError(f"ImageDetRecordIter: {name} {message}")
            objects.append(
                _boxes.objects_in(np.array(row, np.float32), f"ImageDetRecordIter: {name}")
            )
        self._resizing.edit(plan, objects, *self._shape[1:])
        table = np.full((plan.count, 4 + self._room), self._padding, np.float32)
        for at, (row, found) in enumerate(zip(labels, objects, strict=True)):
            own = [*row[: int(row[0])], *found.ravel()]
            size = self._shape[0], plan.height[at], plan.width[at]
            table[at, : 4 + len(own)] = [*size, len(own), *own]
        plan.crop(0, 0, *self._shape[1:])
        return table

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Any]:
        pixels, _, labels, ids = self._decode(rows, pass_number, first)
        return self._normalised(pixels, self._mean), ndarray.array(labels, cpu()), ids
