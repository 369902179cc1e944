"""What the iterators over files share: passes, fetching ahead, parts, and MXNet's loose options."""

import ast
import os
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _core, _values
from .._core import NDArray
from ..base import MXNetError, _ValueError
from ._base import DataBatch, DataDesc
from ._wrappers import HoldingIter

Path = str | os.PathLike[str]
Rows = npt.NDArray[np.int64]

# These tuned MXNet's own threads, buffers and messages, and change no result here.
_WITHOUT_EFFECT = {
    *("aug_seq", "ctx", "device_id", "prefetch_buffer", "preprocess_threads", "silent"),
    *("shuffle_chunk_seed", "shuffle_chunk_size", "verbose"),
}


def parsed(value: Any) -> Any:
    """MXNet sent each option as text, so programs pass "(3, 28, 28)" and "False" too."""
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(value.title() if value in ("true", "false") else value)
    except (SyntaxError, ValueError):
        return value


def shape_from(name: str, what: str, given: Any) -> tuple[int, ...]:
    extents = np.atleast_1d(parsed(given))
    if extents.ndim != 1 or extents.dtype.kind not in "iu" or not (extents > 0).all():
        raise _ValueError(f"{name}: `{what}` must be positive integers, not {given!r}")
    return tuple(extents.tolist())


def files_in(path: Path) -> list[str]:
    """A path or a URL, or several with ';' between them. A folder stands for the files in it."""
    given = os.fsdecode(path)
    found = []
    for part in [given] if os.path.exists(given) else given.split(";"):
        if os.path.isdir(part):
            entries = [it for it in os.scandir(part) if it.is_file() and it.name[0] != "."]
            found += sorted(it.path for it in entries)
        else:
            found.append(part)
    if not found:
        raise _ValueError(f"{given}: the folder has no files")
    return found


def part_of(name: str, num_parts: Any, part_index: Any) -> tuple[int, int]:
    count, index = parsed(num_parts), parsed(part_index)
    if not 0 <= index < count:
        raise _ValueError(f"{name}: `part_index` is {index}, but `num_parts` is {count}")
    return count, index


def rows_of_part(lengths: Rows, count: int, index: int, alignment: int = 1) -> Rows:
    """The samples that start in one of `count` equal stretches, given the length of each."""
    stretch = -(-int(lengths.sum()) // (count * alignment)) * alignment
    starts = np.cumsum(lengths) - lengths
    return np.arange(*np.searchsorted(starts, [index * stretch, (index + 1) * stretch]))


class MXDataIter(HoldingIter):
    """The base of the iterators over files. A batch has one array of data and one of labels.

    With `round_batch`, the last batch of a pass is filled from the start of the next pass, which
    then goes on after those samples. Without it, the filling repeats the batch before. Either way
    `pad` counts it.

    >>> issubclass(mx.io.CSVIter, mx.io.MXDataIter)
    True
    """

    def _start(
        self,
        rows: Rows,
        batch_size: int,
        last_batch: Literal["round", "repeat", "discard"],
        options: Mapping[str, Any],
        seed: int | None = None,
        ahead: int = 0,
    ) -> None:
        """With a `seed`, each pass shuffles the `rows`. `ahead` batches are queued early."""
        name, options = type(self).__name__, dict(options)
        self.batch_size = _values.count(name, "`batch_size`", parsed(batch_size), _ValueError)
        names = options.pop("data_name", "data"), options.pop("label_name", "softmax_label")
        if unknown := sorted(set(options) - _WITHOUT_EFFECT):
            warnings.warn(f"{name} ignores {', '.join(unknown)}: no such option", stacklevel=3)
        if not self.batch_size or len(rows) < (self.batch_size if last_batch == "discard" else 1):
            message = f"{len(rows)} samples make no batch of {self.batch_size}"
            raise _ValueError(f"{name}: {message}; check the file, `batch_size` and `num_parts`")
        self._rows, self._last_batch, self._seed, self._ahead = rows, last_batch, seed, ahead
        self._begin_pass(0, 0)
        self._queue_up_to(1)
        if isinstance(first := self._queued[0], MXNetError):
            raise first
        arrays = *(first.data or ()), *(first.label or ())
        self.provide_data, self.provide_label = (
            [DataDesc(name, x.shape, x.dtype)] for name, x in zip(names, arrays, strict=True)
        )

    def _load(self, rows: Rows, pass_number: int, first: int) -> tuple[NDArray, NDArray, Any]:
        """The data, labels and ids of the batch that starts at sample `first` of a pass."""
        raise NotImplementedError

    def _order(self, pass_number: int) -> Rows:
        if self._seed is None:
            return self._rows
        return np.random.default_rng([self._seed % 2**64, pass_number]).permutation(self._rows)

    def _begin_pass(self, number: int, skipped: int) -> None:
        self._pass, self._skipped, self.current_batch = number, skipped, None
        self._remaining, self._has_begun = self._order(number)[skipped:], False
        short = self.batch_size - 1 if self._last_batch == "discard" else 0
        self._firsts: Iterator[int] = iter(range(0, len(self._remaining) - short, self.batch_size))
        self._queued: deque[DataBatch | MXNetError] = deque()
        self._queue_up_to(self._ahead)

    def _batch_at(self, first: int) -> DataBatch:
        rows = self._remaining[first : first + self.batch_size]
        if pad := self.batch_size - len(rows):
            if self._last_batch == "round":
                filling = self._order(self._pass + 1)
            else:
                filling = self._remaining[max(first - pad, 0) :]
            rows = np.concatenate([rows, np.resize(filling, pad)])
        data, label, ids = self._load(rows, self._pass, first)
        if label.stype == "default" and label.shape[1:] == (1,):
            label = label.reshape(-1)
        return DataBatch([data], [label], pad, np.asarray(ids, np.uint64))

    def _queue_up_to(self, count: int) -> None:
        while len(self._queued) < count and (first := next(self._firsts, None)) is not None:
            try:
                self._queued.append(self._batch_at(first))
            except MXNetError as error:
                # It is raised when this batch is asked for, after the sound ones before it.
                self._queued.append(error)
            if self._ahead:
                _core.flush()

    def reset(self) -> None:
        """Starts the next pass."""
        # A pass that nothing was taken from is as good as a new one, and is already under way.
        if self._has_begun or self._skipped:
            last = self.current_batch if self._last_batch == "round" else None
            borrowed = (last and last.pad) or 0
            self._begin_pass(self._pass + 1, borrowed % len(self._rows))

    def iter_next(self) -> bool:
        """Moves to the next batch, and says whether there is one."""
        self._queue_up_to(self._ahead + 1)
        if not self._queued:
            return False
        batch, self._has_begun = self._queued.popleft(), True
        if isinstance(batch, MXNetError):
            raise batch
        self.current_batch = batch
        return True

    def getdata(self) -> Any:
        """The data of the current batch: one array, and not a list."""
        return super().getdata()[0]

    def getlabel(self) -> Any:
        """The labels of the current batch: one array, and not a list."""
        return super().getlabel()[0]
