"""The iterators over RecordIO files of pictures, which are decoded ahead on the engine."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core, ndarray
from .._core import ImageRecords, NDArray
from ..base import _ValueError
from ..context import cpu
from ..recordio import MXRecordIO
from ._edits import Augmentation, Options, Plan, Resizing
from ._passes import MXDataIter, Path, Rows, files_in, parsed, part_of, rows_of_part, shape_from

Labels = list[list[float]]


class _Records:
    """The records of some files, by their numbers. `rows` are those of one part."""

    def __init__(
        self, name: str, path: Path, index: Path, image_list: Path, part: tuple[int, int]
    ) -> None:
        self._files = [MXRecordIO(file, "r") for file in files_in(path)]
        if index and len(self._files) > 1:
            raise _ValueError(f"{name}: an index belongs to one file, and {path} has several")
        if index:
            starts = [np.unique([start for _, start in _core.read_index(os.fsdecode(index))])]
            self.rows = rows_of_part(np.ones(len(starts[0]), np.int64), *part)
        else:
            bounds = [np.array(file._reader().scan()) for file in self._files]
            starts = [it[:-1] for it in bounds]
            lengths = np.concatenate([np.diff(it) for it in bounds])
            self.rows = rows_of_part(lengths, *part, alignment=4)
        self._starts = np.concatenate(starts)
        self._owners = np.repeat(np.arange(len(starts)), [len(it) for it in starts])
        self._list, self._listed = image_list, None
        if image_list:
            lines = _core.read_image_list(os.fsdecode(image_list))
            self._listed = {key: labels for _, key, labels, _ in lines}

    def __len__(self) -> int:
        return len(self._starts)

    def read(self, rows: Rows) -> tuple[ImageRecords, Labels]:
        """The records, and their labels, which are the list's if there is one."""
        readers = [file._reader() for file in self._files]
        records = ImageRecords(readers, self._owners[rows].tolist(), self._starts[rows].tolist())
        if self._listed is None:
            return records, records.labels
        for at, key in enumerate(records.ids):
            if key not in self._listed:
                raise _ValueError(f"{records.name(at)} is not in {self._list}")
        return records, [self._listed[key] for key in records.ids]


@dataclasses.dataclass
class Normalisation(Options):
    """What is done to a decoded batch, in one fused step."""

    mean_img: Path = ""
    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    std_a: float = 1
    scale: float = 1

    def means(self, channels: int) -> npt.NDArray[np.float32]:
        means = [self.mean_r, self.mean_g, self.mean_b, self.mean_a]
        return np.array(means[:channels], np.float32).reshape(-1, 1, 1)

    def factors(self, channels: int) -> npt.NDArray[np.float32]:
        """A deviation of 0 stands for none."""
        deviations = [it or 1 for it in (self.std_r, self.std_g, self.std_b, self.std_a)]
        return np.array([[[self.scale / it]] for it in deviations[:channels]], np.float32)


@dataclasses.dataclass
class _Variation(Options):
    """The random changes that come last, after `Augmentation`."""

    mirror: bool = False
    rand_mirror: bool = False
    max_random_contrast: float = 0
    max_random_illumination: float = 0


def _mirrored_where(is_chosen: npt.NDArray[Any], batch: NDArray) -> NDArray:
    if not is_chosen.any():
        return batch
    return ndarray.where(ndarray.array(is_chosen, cpu()), batch.flip(3), batch)


class PictureIter(MXDataIter):
    """Reads records, has a subclass plan their edits, and normalises the result."""

    _resizing: Resizing
    _mean: NDArray

    def _open(
        self, path_imgrec: Path, data_shape: Sequence[int], options: dict[str, Any], dtype: Any
    ) -> None:
        """Takes the options that say what to read, and how to normalise it."""
        name = type(self).__name__
        self._shape = shape_from(name, "data_shape", data_shape)
        if len(self._shape) != 3 or self._shape[0] not in (1, 3, 4):
            message = "`data_shape` is (channels, height, width), with 1, 3 or 4 channels"
            raise _ValueError(f"{name}: {message}, not {self._shape}")
        part = part_of(name, options.pop("num_parts", 1), options.pop("part_index", 0))
        index, listed = (options.pop(key, None) or "" for key in ("path_imgidx", "path_imglist"))
        self._records, self._part = _Records(name, path_imgrec, index, listed, part), part[1]
        self._normalisation = Normalisation.take_from(name, options)
        self._dtype = dtype or "float32"
        self._seed_aug = parsed(options.pop("seed_aug", None))

    def _schedule(self, shuffle: bool, seed: int, options: dict[str, Any]) -> dict[str, Any]:
        """Sets the seed and the mean, and gives the rest of the arguments of `_start`."""
        self._seed_of_edits = parsed(seed) if self._seed_aug is None else self._seed_aug
        path, channels = self._normalisation.mean_img, self._shape[0]
        mean = self._mean_image(os.fsdecode(path)) if path else self._normalisation.means(channels)
        self._mean = ndarray.array(mean, cpu(), "float32")
        return {
            "last_batch": "round" if parsed(options.pop("round_batch", True)) else "repeat",
            "seed": parsed(seed) if parsed(shuffle) else None,
            "ahead": max(parsed(options.get("prefetch_buffer", 4)), 1),
            "options": options,
        }

    def _mean_image(self, path: str) -> NDArray:
        """Loads it, or if there is no such file, computes it and saves it."""
        try:
            saved = ndarray.load(path)
        except FileNotFoundError:
            total, rows = ndarray.zeros(self._shape, cpu(), "float64"), self._records.rows
            for first in range(0, len(rows), 64):
                pixels, plan, *_ = self._decode(rows[first : first + 64], 0, first)
                pixels = _mirrored_where(plan.is_mirrored, pixels)
                total += pixels.astype("float64").sum(axis=0)
                total.wait_to_read()
            saved = {"mean_img": (total / max(len(rows), 1)).astype("float32")}
            if len(rows):
                ndarray.save(path, saved)
        arrays: list[NDArray] = list(saved.values() if isinstance(saved, dict) else saved)
        if [x.shape for x in arrays] != [self._shape]:
            raise _ValueError(
                f"{type(self).__name__}: {path} should hold one mean image of {self._shape}, not "
                f"{[x.shape for x in arrays]}; delete it to have it computed again"
            )
        return arrays[0]

    def _decode(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, Plan, Any, Any]:
        """Queues the pixels, and gives them with their plan, labels and ids."""
        records, labels = self._records.read(rows)
        # Each batch has its own stream, so how far ahead batches are queued changes nothing.
        turn = pass_number if self._seed_aug is None else 0
        rng = np.random.default_rng([self._seed_of_edits % 2**64, self._part, turn, first, 1])
        plan = self._resizing.start(records.sizes(), rng)
        table = self._edit(plan, records, labels)
        return records.decode(self._shape, plan.edits), plan, table, records.ids

    def _edit(self, plan: Plan, records: ImageRecords, labels: Labels) -> npt.NDArray[np.float32]:
        """Adds the edits to the plan, and gives the labels of the edited pictures."""
        raise NotImplementedError

    def _normalised(self, pixels: NDArray, mean: NDArray, gain: Any = 1, lift: Any = 0) -> NDArray:
        """`((pixels - mean) * gain + lift) * scale / std`. Bytes are not scaled."""
        if self._dtype in ("uint8", np.uint8):
            return pixels
        values = pixels.astype("float32")
        if self._dtype in ("int8", np.int8):
            return (values - mean.round()).clip(-128, 127).astype("int8")
        factors = self._normalisation.factors(self._shape[0])
        values = (values - mean) * ndarray.array(gain * factors, cpu())
        if np.any(lift):
            values = values + ndarray.array(lift * factors, cpu())
        return values.astype(self._dtype, copy=False)


class ImageRecordIter(PictureIter):
    """Batches of (batch, channels, height, width) in RGB, from a `.rec` file or a folder of them.

    `prefetch_buffer` batches are decoded and augmented ahead, on the engine's threads. The other
    options are MXNet's, and docs/data.md lists them. Each random choice follows from `seed`.

    >>> with mx.recordio.MXRecordIO("train.rec", "w") as file:
    ...     for key in range(4):
    ...         file.write(mx.recordio.pack_img((0, key, key, 0), np.zeros((40, 50, 3))))
    >>> batch = next(mx.io.ImageRecordIter("train.rec", (3, 32, 32), 2, rand_crop=True))
    >>> batch.data[0].shape, batch.label[0].tolist()
    ((2, 3, 32, 32), [0.0, 1.0])
    """

    _resizing: Augmentation
    _default_dtype = "float32"

    def __init__(
        self,
        path_imgrec: Path,
        data_shape: Sequence[int],
        batch_size: int,
        *,
        label_width: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        dtype: npt.DTypeLike | None = None,
        **options: Any,
    ) -> None:
        name, self._label_width = type(self).__name__, parsed(label_width)
        self._resizing = Augmentation.take_from(name, options)
        self._variation = _Variation.take_from(name, options)
        self._open(path_imgrec, data_shape, options, dtype or self._default_dtype)
        self._start(self._records.rows, batch_size, **self._schedule(shuffle, seed, options))

    def _edit(self, plan: Plan, records: ImageRecords, labels: Labels) -> npt.NDArray[np.float32]:
        for at, row in enumerate(labels):
            if len(row) != self._label_width:
                message = f"has {len(row)} labels, but `label_width` is {self._label_width}"
                raise _ValueError(f"{type(self).__name__}: {records.name(at)} {message}")
        self._resizing.edit(plan, *self._shape[1:])
        chance = 1 if self._variation.mirror else 0.5 if self._variation.rand_mirror else 0
        plan.mirror(chance)
        return np.array(labels, np.float32)

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Any]:
        pixels, plan, labels, ids = self._decode(rows, pass_number, first)
        mean, column = self._mean, (-1, 1, 1, 1)
        if self._normalisation.mean_img:
            # A mean image belongs to the pictures as they were before mirroring.
            mean = _mirrored_where(plan.is_mirrored, mean[None].broadcast_to(pixels.shape))
        spread, shift = self._variation.max_random_contrast, self._variation.max_random_illumination
        gain = 1 + plan.uniform(-spread, spread).reshape(column) if spread else 1
        lift = plan.uniform(-shift, shift).reshape(column) if shift else 0
        return self._normalised(pixels, mean, gain, lift), ndarray.array(labels, cpu()), ids


class ImageRecordUInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with `dtype="uint8"`, which gives the pixels without normalising them."""

    _default_dtype = "uint8"


class ImageRecordInt8Iter(ImageRecordIter):
    """`ImageRecordIter` with `dtype="int8"`, which subtracts the mean and saturates."""

    _default_dtype = "int8"
