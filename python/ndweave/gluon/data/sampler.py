"""Samplers, which give the numbers of a data set's samples in the order to read them.

>>> data = mx.gluon.data
>>> list(data.BatchSampler(data.SequentialSampler(5), 2))
[[0, 1], [2, 3], [4]]
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import _values
from ...base import _ValueError

__all__ = ["BatchSampler", "FilterSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """The base of samplers. A subclass defines `__iter__` and `__len__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError


class SequentialSampler(Sampler):
    """`length` numbers in a row, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._length, self._start = length, start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """The numbers below `length`, which NumPy's global generator shuffles for each pass."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        order: list[int] = np.random.permutation(self._length).tolist()
        return iter(order)

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """The numbers of the samples for which `fn` is true. It reads them all at the start."""

    def __init__(self, fn: Callable[[Any], object], dataset: Any) -> None:
        self._indices = [at for at in range(len(dataset)) if fn(dataset[at])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class BatchSampler(Sampler):
    """Lists of `batch_size` numbers from another sampler.

    A short last one is given ('keep'), left out ('discard'), or starts the next pass ('rollover').
    """

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        if last_batch not in ("keep", "discard", "rollover"):
            message = f"`last_batch` is keep, discard or rollover, not {last_batch!r}"
            raise _ValueError(f"BatchSampler: {message}")
        if not _values.count("BatchSampler", "`batch_size`", batch_size, _ValueError):
            raise _ValueError("BatchSampler: `batch_size` must be at least 1")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._prev: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        batch, self._prev = self._prev, []
        for index in self._sampler:
            batch.append(index)
            if len(batch) == self._batch_size:
                yield batch
                batch = []
        if self._last_batch == "rollover":
            self._prev = batch
        elif batch and self._last_batch == "keep":
            yield batch

    def __len__(self) -> int:
        extra = self._batch_size - 1 if self._last_batch == "keep" else len(self._prev)
        return (len(self._sampler) + extra) // self._batch_size
