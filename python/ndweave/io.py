"""MXNet's iterator over arrays in memory, on the epochs of `ndweave.tensor`.

>>> batches = mx.io.NDArrayIter(np.arange(5), np.arange(5) % 2, batch_size=2)
>>> [(batch.data[0].tolist(), batch.pad) for batch in batches]
[([0.0, 1.0], 0), ([2.0, 3.0], 0), ([4.0, 0.0], 1)]
"""

from collections import namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from . import _core, _listing, _missing, _values, tensor
from ._core import NDArray
from .base import MXNetError, _TypeError, _ValueError
from .ndarray import array

__all__ = ["DataBatch", "DataDesc", "DataIter", "NDArrayIter"]

_Named = list[tuple[str, NDArray]]


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """The name and shape of an input, as a pair that also has a `dtype` and a `layout`.

    Unlike a tag in `ndweave.tensor`, the layout names the axes of the shape as it stands.

    >>> name, shape = mx.io.DataDesc("data", (7, 32), layout="TN")
    >>> shape[mx.io.DataDesc.get_batch_axis("TN")]
    32
    """

    dtype: npt.DTypeLike
    layout: str | None

    def __new__(
        cls,
        name: str,
        shape: Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        layout: str | None = "NCHW",
    ) -> Self:
        self = super().__new__(cls, name, shape)
        self.dtype, self.layout = dtype, layout
        return self

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The position of N in `layout`: -1 if it has none, and 0 for no layout."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(
        shapes: Iterable[tuple[str, Sequence[int]]],
        types: Iterable[tuple[str, npt.DTypeLike]] | None,
    ) -> "list[DataDesc]":
        """One for each pair of a name and a shape, with the dtype that `types` has for the name."""
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


class DataBatch:
    """A list of arrays for the `data`, and one for the `label`. The last `pad` samples are repeats.

    >>> print(mx.io.DataBatch([nd.ones((2, 3))]))
    DataBatch: data shapes: [(2, 3)] label shapes: None
    """

    def __init__(
        self,
        data: Sequence[NDArray] | None,
        label: Sequence[NDArray] | None = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Sequence[DataDesc] | None = None,
        provide_label: Sequence[DataDesc] | None = None,
    ) -> None:
        for name, arrays in [("data", data), ("label", label)]:
            if not isinstance(arrays, list | tuple | None):
                raise _TypeError(f"DataBatch: `{name}` must be a list of arrays, even for one")
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key = bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data, label = ([x.shape for x in arrays or []] for arrays in (self.data, self.label))
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label or None}"


class DataIter:
    """The base of iterators. A subclass overrides `next`, or `iter_next` and the getters.

    >>> list(mx.io.DataIter(batch_size=32))
    []
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. At the end it raises `StopIteration`."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Goes back to the start."""

    def iter_next(self) -> bool | None:
        """Moves to the next batch, and says whether there is one."""

    def getdata(self) -> list[NDArray] | None:
        """The data of the current batch."""

    def getlabel(self) -> list[NDArray] | None:
        """The labels of the current batch."""

    def getindex(self) -> Any:
        """The numbers of the current batch's samples, or None."""

    def getpad(self) -> int | None:
        """How many samples of the current batch are padding."""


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


_listing.hide_imports(__name__)
_missing.explain(__name__)
