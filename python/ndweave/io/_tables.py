"""The iterators over CSV, LibSVM and MNIST files, which are read into memory at the start."""

import gzip
import math
import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core
from .._core import NDArray
from ..base import _ValueError
from ..context import cpu
from ..ndarray import array, sparse
from ._passes import MXDataIter, Path, Rows, files_in, parsed, part_of, rows_of_part, shape_from

_Table = npt.NDArray[Any]


def _is_given(path: Path | None) -> bool:
    return path is not None and path != "NULL"


def _check_counts(name: str, samples: int, labels: int, label_file: Path | None) -> None:
    if labels < samples:
        raise _ValueError(f"{name}: {label_file} has {labels} labels, for {samples} samples")


def _on_cpu(values: _Table) -> NDArray:
    return _core.from_numpy(values, cpu())


def _read_csv(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> _Table:
    is_whole = dtype.kind in "iu"
    parts = [_core.read_csv(file, math.prod(shape), is_whole).asnumpy() for file in files_in(path)]
    table = np.concatenate(parts).reshape(-1, *shape)
    converted = table.astype(dtype, copy=False)
    if is_whole and len(wrong := np.argwhere(converted != table)):
        where = f"{path}: sample {wrong[0][0] + 1}"
        raise _ValueError(f"CSVIter: {where} has {table[*wrong[0]]}, which {dtype} cannot hold")
    return converted


class CSVIter(MXDataIter):
    """Batches from a file with the numbers of one sample on each line, or from a folder of them.

    Without `label_csv` the labels are 0. `MXDataIter` describes `round_batch`.

    >>> with open("data.csv", "w") as file:
    ...     print("1,2", "3,4", "5,6", sep="\\n", file=file)
    >>> [batch.data[0].tolist() for batch in mx.io.CSVIter("data.csv", (2,), batch_size=2)]
    [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [1.0, 2.0]]]
    """

    def __init__(
        self,
        data_csv: Path,
        data_shape: Sequence[int],
        label_csv: Path | None = None,
        label_shape: Sequence[int] = (1,),
        *,
        batch_size: int,
        round_batch: bool = True,
        dtype: npt.DTypeLike | None = None,
        **options: Any,
    ) -> None:
        kind = np.dtype(dtype or "float32")
        self._data = _read_csv(data_csv, shape_from("CSVIter", "data_shape", data_shape), kind)
        self._label = np.zeros(len(self._data), kind)
        if label_csv is not None and _is_given(label_csv):
            shape = shape_from("CSVIter", "label_shape", label_shape)
            self._label = _read_csv(label_csv, shape, kind)
        _check_counts("CSVIter", len(self._data), len(self._label), label_csv)
        last_batch: Any = "round" if parsed(round_batch) else "repeat"
        self._start(np.arange(len(self._data)), batch_size, last_batch, options)

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Rows]:
        return _on_cpu(self._data[rows]), _on_cpu(self._label[rows]), rows


class _LibSvm:
    """The lines of some LibSVM files, as the parts of a CSR matrix."""

    def __init__(self, path: Path, what: str, shape: Sequence[int]) -> None:
        self.width, *others = shape_from("LibSVMIter", what, shape)
        if others:
            raise _ValueError(f"LibSVMIter: `{what}` must have one axis, unlike {shape}")
        files = [[x.asnumpy() for x in _core.read_libsvm(it, self.width)] for it in files_in(path)]
        labels, values, columns, starts, line_lengths = zip(*files, strict=True)
        self.labels, self.values, self.columns, self.line_lengths = (
            np.concatenate(parts) for parts in (labels, values, columns, line_lengths)
        )
        self.counts = np.concatenate([np.diff(it) for it in starts])
        self.starts = np.cumsum(self.counts) - self.counts

    def matrix(self, rows: Rows, dtype: npt.DTypeLike) -> NDArray:
        counts = self.counts[rows]
        starts = np.concatenate([[0], np.cumsum(counts)])
        chosen = np.repeat(self.starts[rows] - starts[:-1], counts) + np.arange(starts[-1])
        parts = self.values[chosen], self.columns[chosen], starts
        return sparse.csr_matrix(parts, (len(rows), self.width), cpu(), dtype)


class LibSVMIter(MXDataIter):
    """Batches of CSR matrices from a LibSVM file, or a folder of them. Columns start at 0.

    The labels are the first number of each line, or else the CSR rows of `label_libsvm`. With
    `num_parts` it reads the lines that start in one of that many equal stretches of the file.

    >>> with open("data.svm", "w") as file:
    ...     print("1 0:0.5 2:2", "-1 1:3", sep="\\n", file=file)
    >>> batch = next(mx.io.LibSVMIter("data.svm", (3,), batch_size=2))
    >>> batch.data[0].asnumpy().tolist(), batch.label[0].tolist()
    ([[0.5, 0.0, 2.0], [0.0, 3.0, 0.0]], [1.0, -1.0])
    """

    def __init__(
        self,
        data_libsvm: Path,
        data_shape: Sequence[int],
        label_libsvm: Path | None = None,
        label_shape: Sequence[int] = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        *,
        batch_size: int,
        round_batch: bool = True,
        dtype: npt.DTypeLike | None = None,
        **options: Any,
    ) -> None:
        part = part_of("LibSVMIter", num_parts, part_index)
        self._data, self._dtype = _LibSvm(data_libsvm, "data_shape", data_shape), dtype or "float32"
        self._label = None
        if label_libsvm is not None and _is_given(label_libsvm):
            self._label = _LibSvm(label_libsvm, "label_shape", label_shape)
            counts = len(self._data.labels), len(self._label.labels)
            _check_counts("LibSVMIter", *counts, label_libsvm)
        elif shape_from("LibSVMIter", "label_shape", label_shape) != (1,):
            raise _ValueError(f"LibSVMIter: a `label_shape` of {label_shape} needs `label_libsvm`")
        # MXNet gives a line that starts exactly where a stretch ends to that stretch.
        lengths = self._data.line_lengths.copy()
        lengths[:1] -= 1
        lengths[-1:] += 1
        last_batch: Any = "round" if parsed(round_batch) else "repeat"
        self._start(rows_of_part(lengths, *part), batch_size, last_batch, options)

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Rows]:
        data = self._data.matrix(rows, self._dtype)
        if self._label is None:
            return data, array(self._data.labels[rows], cpu(), self._dtype), rows
        return data, self._label.matrix(rows, self._dtype), rows


def read_idx(path: Path, ndim: int) -> npt.NDArray[np.uint8]:
    """The bytes in one of MNIST's files, which may be compressed with gzip."""
    contents = _core.read_bytes(os.fsdecode(path))
    if contents.startswith(b"\x1f\x8b"):
        try:
            contents = gzip.decompress(contents)
        except (EOFError, OSError, zlib.error) as error:
            raise _ValueError(f"{path}: the file is damaged or cut short: {error}") from error
    start = 4 + 4 * ndim
    if len(contents) < start or contents[:4] != bytes([0, 0, 8, ndim]):
        what = "labels" if ndim == 1 else "images"
        raise _ValueError(f"{path}: this is not a file of {what} in MNIST's format")
    shape = tuple(np.frombuffer(contents, ">u4", ndim, 4).tolist())
    if len(contents) - start < math.prod(shape):
        raise _ValueError(f"{path}: the file is cut short: it is too small for the shape {shape}")
    return np.frombuffer(contents, np.uint8, math.prod(shape), start).reshape(shape)


class MNISTIter(MXDataIter):
    """Batches of (batch, 1, height, width), or `flat` ones, from MNIST's files, divided by 256.

    It shuffles once, by `seed`, and leaves out a short last batch.

        mx.io.MNISTIter("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz", flat=True)
    """

    def __init__(
        self,
        image: Path = "./train-images-idx3-ubyte",
        label: Path = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        *,
        num_parts: int = 1,
        part_index: int = 0,
        dtype: npt.DTypeLike | None = None,
        **options: Any,
    ) -> None:
        count, index = part_of("MNISTIter", num_parts, part_index)
        images, self._label, self._dtype = (
            read_idx(image, 3),
            read_idx(label, 1),
            dtype or "float32",
        )
        _check_counts("MNISTIter", len(images), len(self._label), label)
        self._data = images.reshape(-1, images[:1].size) if parsed(flat) else images[:, None]
        rows = np.arange(len(images) * index // count, len(images) * (index + 1) // count)
        if parsed(shuffle):
            np.random.default_rng(parsed(seed) % 2**64).shuffle(rows)
        # MXNet's own examples pass these, though the file has the shape.
        options = {
            key: it for key, it in options.items() if key not in ("data_shape", "input_shape")
        }
        self._start(rows, batch_size, "discard", options)

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Rows]:
        data = _on_cpu(self._data[rows]).astype("float32") / 256
        labels = array(self._label[rows], cpu(), self._dtype)
        return data.astype(self._dtype, copy=False), labels, rows
