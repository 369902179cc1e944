"""`ImageIter`, which reads pictures from records or files, and augments them in Python."""

import os
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core, ndarray, recordio
from .._core import NDArray
from ..base import MXNetError, _ValueError
from ..io._base import DataBatch, DataIter
from ..io._passes import Path, part_of
from . import _pixels
from ._augmenters import CreateAugmenter

Sample = tuple[NDArray, Any]


class ImageIter(DataIter):
    """Batches of (batch, channels, height, width) from a `.rec` file, or from pictures in a list.

    The list is a `.lst` file or `imglist`, whose entries are `[label, path]`, and its paths start
    at `path_root`. Beside a `.rec` file, it replaces the labels. `shuffle` and `num_parts` need a
    list or `path_imgidx`. Without `aug_list`, other keywords go to `CreateAugmenter`.

    A short last batch is filled from the start ('pad'), left out ('discard'), or completed by the
    next pass ('roll_over').

    >>> with mx.recordio.MXRecordIO("train.rec", "w") as file:
    ...     file.write(mx.recordio.pack_img((0, 7, 0, 0), np.zeros((40, 50, 3))))
    >>> batch = next(mx.image.ImageIter(2, (3, 32, 32), path_imgrec="train.rec", rand_crop=True))
    >>> batch.data[0].shape, batch.label[0].tolist(), batch.pad
    ((2, 3, 32, 32), [7.0, 7.0], 1)
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: Path | None = None,
        path_imglist: Path | None = None,
        path_root: Path | None = None,
        path_imgidx: Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: npt.DTypeLike = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width = tuple(data_shape), label_width
        self.path_root, self.shuffle, self.last_batch_handle = path_root, shuffle, last_batch_handle
        self.imglist = _listed(path_imglist, imglist, dtype)
        self.imgrec: Any = None
        self.imgidx: list[Any] | None = None
        self.seq: list[Any] | None = None
        if path_imgrec and path_imgidx:
            self.imgrec = recordio.MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self.seq, self.imgidx = list(self.imgrec.keys), list(self.imgrec.keys)
        elif path_imgrec:
            self.imgrec = recordio.MXRecordIO(path_imgrec, "r")
        elif self.imglist is not None:
            self.seq = list(self.imglist)
        name = type(self).__name__
        for is_met, need in [
            (batch_size > 0, "`batch_size` must be at least 1"),
            (
                path_imgrec or self.seq is not None,
                "pass `path_imgrec`, `path_imglist` or `imglist`",
            ),
            (
                self.seq is not None or not (shuffle or num_parts > 1),
                "`shuffle` and `num_parts` need `path_imgidx`",
            ),
            (
                last_batch_handle in ("pad", "discard", "roll_over"),
                f"`last_batch_handle` is pad, discard or roll_over, not {last_batch_handle!r}",
            ),
        ]:
            if not is_met:
                raise _ValueError(f"{name}: {need}")
        if self.seq is not None:
            count, index = part_of(name, num_parts, part_index)
            share = len(self.seq) // count
            if not share:
                raise _ValueError(f"{name}: there are {len(self.seq)} pictures, for {count} parts")
            self.seq = self.seq[index * share : (index + 1) * share]
        self.num_image = None if self.seq is None else len(self.seq)
        self.auglist: Sequence[Any] = (
            CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        )
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        self.provide_label: list[tuple[str, tuple[int, ...]]] = [(label_name, label_shape)]
        self.hard_reset()

    def reset(self) -> None:
        """Starts the next pass."""
        if self.shuffle and self.seq is not None:
            random.shuffle(self.seq)
        self._rewind()
        self._has_ended = False

    def hard_reset(self) -> None:
        """Starts the next pass, without any samples that would roll over."""
        self._carried: list[Sample] = []
        self.reset()

    def _rewind(self) -> None:
        self.cur = 0
        if self.imgrec is not None and self.seq is None:
            self.imgrec.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The label and the file's contents of the next picture, or `StopIteration` at the end."""
        if self.seq is None:
            record = self.imgrec.read()
        elif self.cur < len(self.seq):
            key = self.seq[self.cur]
            self.cur += 1
            if self.imgrec is None and self.imglist is not None:
                label, path = self.imglist[key]
                self._source = path
                return label, self.read_image(path)
            record = self.imgrec.read_idx(key)
        else:
            record = None
        if record is None:
            if self.last_batch_handle != "discard":
                self._rewind()
            raise StopIteration
        header, contents = recordio.unpack(record)
        self._source = f"{self.imgrec.uri}: the record with the id {header.id}"
        if self.imglist is None:
            return header.label, contents
        key = header.id if self.seq is None else key
        if key not in self.imglist:
            raise _ValueError(f"{type(self).__name__}: {self._source} is not in the list")
        return self.imglist[key][0], contents

    # What errors call the picture that was read last.
    _source: Path = "a picture"

    def read_image(self, fname: Path) -> bytes:
        """The contents of a file of the list."""
        return _core.read_bytes(os.path.join(self.path_root or "", fname))

    def imdecode(self, s: bytes) -> NDArray:
        """Decodes a file's contents. An error names the picture."""
        try:
            return _pixels.imdecode(s, flag=int(self.data_shape[0] == 3))
        except MXNetError as error:
            raise _ValueError(f"{type(self).__name__}: {self._source}: {error}") from error

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        """Raises unless this is (channels, height, width), with one or three channels."""
        if len(data_shape) != 3 or data_shape[0] not in (1, 3):
            message = "`data_shape` is (channels, height, width), with 1 or 3 channels"
            raise _ValueError(f"{type(self).__name__}: {message}, not {data_shape}")

    def check_valid_image(self, data: NDArray) -> None:
        """A subclass raises `RuntimeError` here to have a decoded picture left out."""

    def augmentation_transform(self, data: NDArray) -> NDArray:
        """Applies each augmenter in turn."""
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """Puts an augmented picture's channels first."""
        return datum.transpose((2, 0, 1))

    def _augmented(self, image: NDArray, label: Any) -> Sample:
        if np.size(label) != self.label_width:
            message = f"has {np.size(label)} labels, but `label_width` is {self.label_width}"
            raise _ValueError(f"{type(self).__name__}: {self._source} {message}")
        return self.augmentation_transform(image), np.reshape(label, self.provide_label[0][1][1:])

    def _fill(self, samples: list[Sample]) -> bool:
        """Adds samples until they make a batch or the pass ends, and says whether it added any."""
        before = len(samples)
        while len(samples) < self.batch_size:
            try:
                label, contents = self.next_sample()
            except StopIteration:
                break
            image = self.imdecode(contents)
            try:
                self.check_valid_image(image)
            except RuntimeError:
                continue
            image, label = self._augmented(image, np.asarray(label))
            image = self.postprocess_data(image)
            if image.shape != self.data_shape:
                message = f"has the shape {image.shape} after augmenting, not {self.data_shape}"
                raise _ValueError(f"{type(self).__name__}: {self._source} {message}")
            samples.append((image, label))
        return len(samples) > before

    def next(self) -> DataBatch:
        """The next batch. At the end it raises `StopIteration`."""
        if self._has_ended:
            raise StopIteration
        samples, self._carried = self._carried, []
        # As in MXNet, `pad` counts what completes a batch that has rolled over, too.
        pad = -len(samples) % self.batch_size
        self._fill(samples)
        if len(samples) < self.batch_size:
            if self.last_batch_handle == "roll_over":
                self._carried = samples
            if not samples or self.last_batch_handle != "pad":
                raise StopIteration
            pad, self._has_ended = self.batch_size - len(samples), True
            while len(samples) < self.batch_size:
                if not self._fill(samples):
                    raise StopIteration
        images, labels = zip(*samples, strict=True)
        arrays = (
            ndarray.stack(*images).astype("float32", copy=False),
            ndarray.array(np.stack(labels)),
        )
        data, label = (_pixels.like(None, x) for x in arrays)
        _core.flush()
        return DataBatch([data], [label], pad)


def _listed(
    path: Path | None, entries: Sequence[Sequence[Any]] | None, dtype: npt.DTypeLike
) -> dict[Any, tuple[npt.NDArray[Any], Path]] | None:
    """The labels and the path under each key."""
    if path:
        lines = _core.read_image_list(os.fsdecode(path))
        return {key: (np.array(labels).astype(dtype), file) for _, key, labels, file in lines}
    if entries is None:
        return None
    return {
        str(key): (np.array(labels, dtype).ravel(), file)
        for key, (*labels, file) in enumerate(entries, 1)
    }
