"""Iterators that wrap others: to change the length of a pass, and to fetch ahead on threads."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from .. import util
from ..base import MXNetError, _ValueError
from ._base import DataBatch, DataDesc, DataIter

_Renamings = Sequence[Mapping[str, str]] | None


class HoldingIter(DataIter):
    """An iterator whose `iter_next` leaves a whole batch in `current_batch`."""

    current_batch: DataBatch | None = None

    def _current(self) -> DataBatch:
        if self.current_batch is None:
            raise MXNetError(f"{type(self).__name__}: there is no current batch; call `iter_next`")
        return self.current_batch

    def next(self) -> DataBatch:
        """The next batch. At the end it raises `StopIteration`."""
        if not self.iter_next():
            raise StopIteration
        return self._current()

    def getdata(self) -> Any:
        """The data of the current batch."""
        return self._current().data

    def getlabel(self) -> Any:
        """The labels of the current batch."""
        return self._current().label

    def getindex(self) -> Any:
        """The numbers of the current batch's samples, or None."""
        return self._current().index

    def getpad(self) -> int | None:
        """How many samples of the current batch are padding."""
        return self._current().pad


def _next_or_none(source: DataIter) -> DataBatch | None:
    try:
        return source.next()
    except StopIteration:
        return None


class ResizeIter(HoldingIter):
    """Passes of exactly `size` batches, from an iterator that is reset whenever it runs out.

    Without `reset_internal`, a pass goes on where the last one stopped.

    >>> batches = mx.io.ResizeIter(mx.io.NDArrayIter(np.arange(2)), 3)
    >>> [batch.data[0].item() for batch in batches]
    [0.0, 1.0, 0.0]
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self.cur = 0

    def reset(self) -> None:
        """Starts the next pass."""
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        """Moves to the next batch, and says whether there is one."""
        if self.cur >= self.size:
            return False
        self.current_batch = _next_or_none(self.data_iter)
        if self.current_batch is None:
            self.data_iter.reset()
            self.current_batch = _next_or_none(self.data_iter)
        self.cur += 1
        return self.current_batch is not None


class PrefetchingIter(HoldingIter):
    """Joins the batches of one or more iterators, each of which runs a batch ahead on a thread.

    `rename_data` and `rename_label` have a dict of new names for each iterator. An iterator's
    exception is raised by the `next` that needs its batch.

    >>> both = [mx.io.NDArrayIter(np.ones((4, n)), batch_size=2) for n in (3, 5)]
    >>> batches = mx.io.PrefetchingIter(both, [{"data": "a"}, {"data": "b"}])
    >>> [tuple(it) for it in batches.provide_data], len(list(batches))
    ([('a', (2, 3)), ('b', (2, 5))], 2)
    """

    def __init__(
        self, iters: Any, rename_data: _Renamings = None, rename_label: _Renamings = None
    ) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        if not self.iters:
            raise _ValueError("PrefetchingIter: there must be an iterator")
        self.n_iter, self.rename_data, self.rename_label = (
            len(self.iters),
            rename_data,
            rename_label,
        )
        super().__init__(self.provide_data[0][1][0])
        self._threads = ThreadPoolExecutor(
            self.n_iter, "ndweave-prefetch", util.set_np_shape, (util.is_np_shape(),)
        )
        self._fetch()

    def _fetch(self) -> None:
        self._coming: list[Future[Any]] = [
            self._threads.submit(_next_or_none, source) for source in self.iters
        ]

    def _described(self, attribute: str, renamings: _Renamings) -> list[Any]:
        provided = [getattr(source, attribute) or [] for source in self.iters]
        if renamings is None:
            return [it for descriptions in provided for it in descriptions]
        return [
            DataDesc(names.get(it[0], it[0]), it[1], **getattr(it, "__dict__", {}))
            for names, descriptions in zip(renamings, provided, strict=True)
            for it in descriptions
        ]

    @property
    def provide_data(self) -> list[Any]:
        """A description of each array in a batch's `data`."""
        return self._described("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        """A description of each array in a batch's `label`."""
        return self._described("provide_label", self.rename_label)

    def reset(self) -> None:
        """Starts the next pass of each iterator."""
        wait(self._coming)
        for source in self.iters:
            source.reset()
        self._fetch()

    def iter_next(self) -> bool:
        """Moves to the next batch, and says whether there is one."""
        batches = [coming.result() for coming in self._coming]
        if all(batch is None for batch in batches):
            return False
        if any(batch is None or batch.pad != batches[0].pad for batch in batches):
            raise _ValueError("PrefetchingIter: the iterators have different numbers of samples")
        self.current_batch = DataBatch(
            [x for batch in batches for x in batch.data],
            [x for batch in batches for x in batch.label or []],
            batches[0].pad,
            batches[0].index,
            getattr(batches[0], "bucket_key", None),
            self.provide_data,
            self.provide_label,
        )
        self._fetch()
        return True
