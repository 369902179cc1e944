"""`DataLoader`, which makes batches of a data set's samples, on workers if it is asked to."""

import functools
import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from multiprocessing.reduction import ForkingPickler as ForkingPickler
from typing import Any, Self

import numpy as np

from ... import _core, _values, ndarray, util
from ..._core import NDArray
from ...base import _TypeError, _ValueError
from ...context import Context, cpu, cpu_pinned
from ._workers import WorkerPool, fetch
from .sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader", "default_batchify_fn", "default_mp_batchify_fn"]

_Function = Callable[..., Any]


def _has_np(sample: Any) -> bool:
    if isinstance(sample, tuple | Mapping):
        return any(map(_has_np, sample.values() if isinstance(sample, Mapping) else sample))
    return isinstance(sample, _core.np.ndarray)


def _stacked(samples: Sequence[Any], as_np: bool) -> Any:
    first = samples[0]
    if isinstance(first, tuple):
        return [_stacked(parts, as_np) for parts in zip(*samples, strict=True)]
    if isinstance(first, Mapping):
        return {key: _stacked([it[key] for it in samples], as_np) for key in first}
    try:
        batch = ndarray.stack(*samples) if isinstance(first, NDArray) else np.asarray(samples)
    except ValueError as error:
        if len(shapes := {getattr(it, "shape", None) or np.shape(it) for it in samples}) == 1:
            raise
        raise _ValueError(
            f"DataLoader: the samples of a batch must have one shape, not {sorted(shapes)[:4]}; "
            "resize or pad them with a transform, or pass a `batchify_fn`"
        ) from error
    if isinstance(batch, np.ndarray):
        if batch.dtype.kind in "OSU":
            kind = type(first).__name__
            raise _TypeError(
                f"DataLoader: a {kind} makes no array of numbers; pass a `batchify_fn`"
            )
        batch = ndarray.array(batch, dtype=batch.dtype)
    return batch.as_np_ndarray() if as_np else batch


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stacks samples in their own dtype. Tuples give a list of batches, and dicts a dict of them.

    The arrays are those of `np` if a sample has one, or under `npx.set_np`.

    >>> x, y = mx.gluon.data.dataloader.default_batchify_fn([([1, 2], 0.5), ([3, 4], 1.5)])
    >>> x.tolist(), y.tolist()
    ([[1, 2], [3, 4]], [0.5, 1.5])
    """
    return _stacked(data, util.is_np_array() or _has_np(data[0]))


# Any array can go from a worker to its parent, so none has to be made in shared memory.
default_mp_batchify_fn = default_batchify_fn


def _as_in_context(data: Any, ctx: Context) -> Any:
    if isinstance(data, list | tuple):
        return [_as_in_context(it, ctx) for it in data]
    if isinstance(data, dict):
        return {key: _as_in_context(it, ctx) for key, it in data.items()}
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


def _fetch_on_thread(modes: tuple[bool, bool], *arguments: Any) -> Any:
    with util.np_shape(modes[0]), util.np_array(modes[1]):
        return fetch(*arguments)


class _MultiWorkerIter:
    """A pass over a pool of `multiprocessing`, with `prefetch` batches under way.

    GluonCV's loaders derive from it, so its arguments and attributes are MXNet's. Without a
    `dataset`, `worker_fn` gives pickles.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: _Function,
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: _Function = fetch,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float | None = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._batchify_fn = worker_pool, worker_fn, batchify_fn
        self._pin_memory, self._pin_device_id, self._timeout = pin_memory, pin_device_id, timeout
        self._dataset, self._data_loader = dataset, data_loader
        self._batch_sampler, self._iter = batch_sampler, iter(batch_sampler)
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Self:
        return self

    def _submit(self, indices: Sequence[Any]) -> Any:
        arguments = indices, self._batchify_fn, self._dataset
        return self._worker_pool.apply_async(self._worker_fn, arguments)

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            self._data_buffer[self._sent_idx] = self._submit(indices)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if self._rcvd_idx == self._sent_idx:
            raise StopIteration
        self._rcvd_idx += 1
        batch = self._data_buffer.pop(self._rcvd_idx - 1).get(self._timeout)
        if self._dataset is None:
            batch = pickle.loads(batch)
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    def next(self) -> Any:
        return self.__next__()


class _SeededPass(_MultiWorkerIter):
    """A pass over a `WorkerPool`. A batch's seed is its position, and one draw for the pass."""

    @functools.cached_property
    def _seed(self) -> int:
        return int(ndarray.random.randint(0, 2**62, dtype="int64", ctx=cpu()).asscalar())

    def _submit(self, indices: Sequence[Any]) -> Any:
        return self._worker_pool.submit(indices, (self._seed, self._sent_idx))


class _Threads:
    """A pool of threads that ends when the loader and its passes have all let go of it."""

    is_running = True

    def __init__(self, count: int) -> None:
        pool = ThreadPool(count)
        self.apply_async = pool.apply_async
        weakref.finalize(self, pool.terminate)


class DataLoader:
    """Batches of a data set, in a new pass each time that it is iterated over.

    The order comes from `shuffle` or a `sampler`, cut up by `batch_size` and `last_batch` as in
    `BatchSampler`, or else from a `batch_sampler`. `batchify_fn` joins a list of samples.

    With `num_workers`, that many processes keep `prefetch` batches under way, by default two each.
    Every batch has random numbers of its own, in `random`, NumPy and ndweave, which follow from
    `mx.random.seed` whatever the number of workers. A worker's exception is raised by the loop, as
    is its death or a wait of more than `timeout` seconds. `thread_pool` uses threads, which share
    the caller's generators. `auto_reload` starts each pass before it is asked for.

    >>> loader = mx.gluon.data.DataLoader(range(5), batch_size=2, last_batch="discard")
    >>> [batch.tolist() for batch in loader]
    [[0, 1], [2, 3]]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Iterable[Any] | None = None,
        last_batch: str | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        batchify_fn: _Function | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float | None = 120,
        auto_reload: bool = False,
    ) -> None:
        self._worker_pool: Any = None
        if batch_sampler is not None:
            if shuffle or any(it is not None for it in (batch_size, sampler, last_batch)):
                raise _ValueError(
                    "DataLoader: a `batch_sampler` excludes `batch_size`, `shuffle`, `sampler` and "
                    "`last_batch`"
                )
        elif batch_size is None:
            raise _ValueError("DataLoader: pass a `batch_size`, or a `batch_sampler`")
        elif sampler is not None and shuffle:
            raise _ValueError("DataLoader: a `sampler` excludes `shuffle`")
        else:
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        if timeout is not None and timeout <= 0:
            raise _ValueError(f"DataLoader: `timeout` must be positive or None, not {timeout}")
        self._dataset, self._batchify_fn = dataset, batchify_fn or default_batchify_fn
        self._batch_sampler: Any = batch_sampler
        self._num_workers = _values.count("DataLoader", "`num_workers`", max(num_workers, 0))
        self._prefetch = 2 * self._num_workers if prefetch is None else max(prefetch, 0)
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._thread_pool, self._timeout, self.auto_reload = thread_pool, timeout, auto_reload
        self._iter: Iterator[Any] | None = None
        self._start_workers()
        if auto_reload:
            self.refresh()

    def _start_workers(self) -> None:
        if not self._num_workers or (self._worker_pool and self._worker_pool.is_running):
            return
        self._iter = None
        if self._thread_pool:
            self._worker_pool = _Threads(self._num_workers)
        else:
            self._worker_pool = WorkerPool(self._num_workers, self._batchify_fn, self._dataset)

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts workers of its own.
        return vars(self) | {"_worker_pool": None, "_iter": None}

    def _pass_without_workers(self) -> Iterator[Any]:
        for indices in self._batch_sampler:
            batch = fetch(indices, self._batchify_fn, self._dataset)
            yield (
                _as_in_context(batch, cpu_pinned(self._pin_device_id))
                if self._pin_memory
                else batch
            )

    def _new_pass(self) -> Iterator[Any]:
        if not self._num_workers:
            return self._pass_without_workers()
        return (_MultiWorkerIter if self._thread_pool else _SeededPass)(
            self._worker_pool,
            self._batchify_fn,
            self._batch_sampler,
            self._pin_memory,
            self._pin_device_id,
            functools.partial(_fetch_on_thread, (util.is_np_shape(), util.is_np_array())),
            self._prefetch,
            self._dataset,
            timeout=self._timeout,
        )

    def refresh(self) -> None:
        """Starts the next pass now, in place of any that was started early."""
        self._start_workers()
        self._iter = self._new_pass()

    def clean(self) -> None:
        """Drops a pass that was started early."""
        self._iter = None

    def __iter__(self) -> Iterator[Any]:
        self._start_workers()
        current = self._new_pass() if self._iter is None else self._iter
        self._iter = self._new_pass() if self.auto_reload else None
        return current

    def __len__(self) -> int:
        return len(self._batch_sampler)
