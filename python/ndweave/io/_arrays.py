"""The iterator over arrays in memory, on the epochs of `ndweave.tensor`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core, _values, tensor
from .._core import NDArray
from ..base import MXNetError, _TypeError, _ValueError
from ..ndarray import array
from ._base import DataBatch, DataDesc, DataIter

_Named = list[tuple[str, NDArray]]


def _named(given: Any, name: str) -> _Named:
    if given is None:
        return []
    if hasattr(given, "shape"):
        given = [given]
    if isinstance(given, list):
        names = [name] if len(given) == 1 else [f"_{nth}_{name}" for nth in range(len(given))]
        given = dict(zip(names, given, strict=True))
    if not isinstance(given, Mapping):
        kind = type(given).__name__
        raise _TypeError(f"NDArrayIter: expected an array, or a list or dict of them, not {kind}")
    arrays = {key: x if isinstance(x, NDArray) else array(x) for key, x in given.items()}
    return [(key, arrays[key]) for key in sorted(arrays)]


class NDArrayIter(DataIter):
    """Batches of `data` and `label`, each of which is an array, or a list or a dict of them.

    A short last batch is filled from the start ('pad'), left out ('discard'), or put before the
    next pass ('roll_over'). `reset` starts that pass. The batch axis is the N of `layout`.

    As in MXNet, `shuffle` draws from NumPy's global generator, and batches are float32 unless they
    come unshuffled from an NDArray. The next batches are prepared while the caller works.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(_values.count("NDArrayIter", "`batch_size`", batch_size, _ValueError))
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        for is_met, need in [
            (self.data, "`data` must have an array"),
            (self.batch_size, "`batch_size` must be at least 1"),
            ("N" in layout, f"`layout` must have an N, unlike {layout!r}"),
            (
                last_batch_handle in ("pad", "discard", "roll_over"),
                f"`last_batch_handle` is pad, discard or roll_over, not {last_batch_handle!r}",
            ),
        ]:
            if not is_met:
                raise _ValueError(f"NDArrayIter: {need}")
        self.data_list = [x for _, x in self.data + self.label]
        self.num_source = len(self.data_list)
        if any(x.stype != "default" for x in self.data_list) and self.layout[0] != "N":
            raise _ValueError("NDArrayIter: the samples of a sparse array are its rows")
        self._sources = [self._with_batch_axis(x) for x in self.data_list]
        self.num_data = tensor.batch_size(self._sources[0])
        for (name, _), x in zip(self.data + self.label, self._sources, strict=True):
            if (has := tensor.batch_size(x)) < self.num_data:
                message = f"{name!r} has {has} samples, and the data have {self.num_data}"
                raise _ValueError(f"NDArrayIter: {message}")
        self.idx = np.arange(self.num_data)
        self._order = np.arange(self.num_data, dtype=np.int64)
        self.hard_reset()

    def _with_batch_axis(self, x: NDArray) -> NDArray:
        if x.stype != "default":
            return x
        # A label for each sample has no other axis.
        axis = self.layout.find("N") if x.ndim > 1 else 0
        return tensor.view(x.detach(), tensor.Desc(x, batch_index=axis))

    def _dtype(self, x: NDArray) -> npt.DTypeLike:
        return np.float32 if self.shuffle and x.stype == "default" else x.dtype

    def _describe(self, named: _Named, sources: list[NDArray]) -> list[DataDesc]:
        described = []
        for (name, _), x in zip(named, sources, strict=True):
            shape = list(x.shape)
            shape[tensor.desc(x).batch_index] = self.batch_size
            described.append(DataDesc(name, tuple(shape), self._dtype(x), self.layout))
        return described

    @property
    def provide_data(self) -> list[DataDesc]:
        """A description of each array in a batch's `data`."""
        return self._describe(self.data, self._sources[: len(self.data)])

    @property
    def provide_label(self) -> list[DataDesc]:
        """A description of each array in a batch's `label`."""
        return self._describe(self.label, self._sources[len(self.data) :])

    def hard_reset(self) -> None:
        """Starts the next pass, without any samples that would roll over."""
        self._start(self._order[:0])

    def reset(self) -> None:
        """Starts the next pass."""
        is_short = self.num_data - self.batch_size < self.cursor < self.num_data
        rolls = is_short and self.last_batch_handle == "roll_over"
        self._start(self._rest() if rolls else self._order[:0])

    def _start(self, carried: npt.NDArray[np.int64]) -> None:
        if self.shuffle:
            # MXNet moves its data by `idx`, which it also keeps shuffling. A seed gives its order.
            np.random.shuffle(self.idx)
            self._order = self._order[self.idx]
        self._carried = carried
        # The position of the current batch, which is negative within what was carried over.
        self.cursor = -len(carried) - self.batch_size
        self._epoch: Iterator[list[NDArray]] = iter(())
        self._batch: tuple[int, Sequence[NDArray]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts an epoch of its own, from the same position.
        return {**vars(self), "_epoch": iter(()), "_batch": None}

    def _rest(self) -> npt.NDArray[np.int64]:
        """The samples from the current batch on."""
        return np.concatenate([self._carried, self._order])[len(self._carried) + self.cursor :]

    def iter_next(self) -> bool:
        """Moves to the next batch, and says whether there is one, even a short one."""
        self.cursor += self.batch_size
        return self.cursor < self.num_data

    def next(self) -> DataBatch:
        """The next full batch. At the end it raises `StopIteration`."""
        if not self.iter_next() or (self._missing() and self.last_batch_handle != "pad"):
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad())

    def _missing(self) -> int:
        return max(self.cursor + self.batch_size - self.num_data, 0)

    def _current(self) -> Sequence[NDArray]:
        if not -len(self._carried) <= self.cursor < self.num_data:
            raise MXNetError("NDArrayIter: there is no current batch; call `reset` and `iter_next`")
        position, arrays = self._batch or (None, ())
        if position == self.cursor:
            return arrays
        # An interrupted step leaves no position, so the next one starts a new epoch.
        self._batch = None
        if position != self.cursor - self.batch_size:
            order = self._rest()
            if self.last_batch_handle == "pad":
                padding = np.resize(self._order, -len(order) % self.batch_size)
                order = np.concatenate([order, padding])
            self._epoch = self._batches(order)
        self._batch = self.cursor, next(self._epoch)
        return self._batch[1]

    def _batches(self, order: npt.NDArray[np.int64]) -> Iterator[list[NDArray]]:
        dense = [x for x in self._sources if x.stype == "default"]
        epoch = _core.Epoch.over(dense, [self._dtype(x) for x in dense], order, self.batch_size)
        for first, batch in zip(range(0, len(order), self.batch_size), epoch, strict=True):
            ready = iter(batch if isinstance(batch, tuple) else [batch])
            rows = order[first : first + self.batch_size]
            yield [
                next(ready) if x.stype == "default" else x.take(array(rows, x.context, np.int64))
                for x in self._sources
            ]

    def getdata(self) -> list[NDArray]:
        """The data of the current batch."""
        return list(self._current()[: len(self.data)])

    def getlabel(self) -> list[NDArray]:
        """The labels of the current batch."""
        return list(self._current()[len(self.data) :])

    def getpad(self) -> int:
        """How many samples of the current batch are padding, or have rolled over."""
        if self.last_batch_handle == "pad":
            return self._missing()
        return -self.cursor if -self.batch_size < self.cursor < 0 else 0
