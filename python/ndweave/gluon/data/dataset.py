"""Data sets: anything with a length whose samples are read by number."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ... import recordio
from ..._core import NDArray
from ...base import _TypeError, _ValueError
from .sampler import FilterSampler

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]

_Function = Callable[..., Any]


class Dataset:
    """The base of data sets. A subclass defines `__getitem__` and `__len__`.

    >>> numbers = mx.gluon.data.SimpleDataset(range(10))
    >>> list(numbers.filter(lambda x: x % 2).transform(lambda x: x * 10).take(3))
    [10, 30, 50]
    """

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        # Python would go on until an IndexError, which a data set that computes never raises.
        return (self[at] for at in range(len(self)))

    def filter(self, fn: Callable[[Any], object]) -> "Dataset":
        """The samples for which `fn` is true."""
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """One of `num_shards` consecutive parts. The first ones have any samples left over."""
        if not 0 <= index < num_shards:
            raise _ValueError(f"shard: `index` is {index}, but there are {num_shards} shards")
        size, rest = divmod(len(self), num_shards)
        start, stop = (size * at + min(at, rest) for at in (index, index + 1))
        return self.sample(range(start, stop))

    def take(self, count: int | None) -> "Dataset":
        """The first `count` samples, or all of them for None."""
        return self.sample(range(len(self))[:count])

    def sample(self, sampler: Iterable[int]) -> "Dataset":
        """The samples whose numbers one pass of the sampler gives."""
        return _SampledDataset(self, sampler)

    def transform(self, fn: _Function, lazy: bool = True) -> "Dataset":
        """What `fn` makes of each sample, at each read or else now. A tuple is its arguments."""
        transformed = _LazyTransformDataset(self, fn)
        return transformed if lazy else SimpleDataset(list(transformed))

    def transform_first(self, fn: _Function, lazy: bool = True) -> "Dataset":
        """As `transform`, of each sample's first part only, which leaves its label alone."""
        return self.transform(_TransformFirstClosure(fn), lazy)


class SimpleDataset(Dataset):
    """A list, or anything else with a length and indexing, as a data set."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _LazyTransformDataset(SimpleDataset):
    def __init__(self, data: Any, fn: _Function) -> None:
        self._data, self._fn = data, fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)


class _TransformFirstClosure:
    """A class, so that it can be pickled for a worker."""

    def __init__(self, fn: _Function) -> None:
        self._fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self._fn(first), *rest) if rest else self._fn(first)


class _SampledDataset(Dataset):
    def __init__(self, dataset: Any, sampler: Iterable[int]) -> None:
        self._dataset, self._indices = dataset, list(iter(sampler))

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._indices[idx]]


class ArrayDataset(Dataset):
    """Arrays, lists or data sets of one length. A sample is a tuple with an item of each.

    >>> mx.gluon.data.ArrayDataset([1, 2], "ab")[1]
    (2, 'b')
    """

    def __init__(self, *args: Any) -> None:
        if not args:
            raise _TypeError("ArrayDataset: there must be at least one array")
        if len(set(lengths := [len(it) for it in args])) > 1:
            raise _ValueError(f"ArrayDataset: the arrays must have one length, not {lengths}")
        self._length = lengths[0]
        # An item of a vector is then a number, and not an array of the shape (1,).
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, idx: Any) -> Any:
        return self._data[0][idx] if len(self._data) == 1 else tuple([x[idx] for x in self._data])


class RecordFileDataset(Dataset):
    """The records of a `.rec` file as bytes, in the order of the `.idx` file beside it."""

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self.filename, self.idx_file = filename, os.path.splitext(filename)[0] + ".idx"
        self._record = recordio.MXIndexedRecordIO(self.idx_file, filename, "r")

    def __len__(self) -> int:
        return len(self._record.keys)

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])


class _DownloadedDataset(Dataset):
    """Pairs from `_data` and `_label`, which a subclass's `_get_data` reads from `_root`."""

    _data: Any = None
    _label: Any = None

    def __init__(self, root: str | os.PathLike[str], transform: _Function | None) -> None:
        self._root, self._transform = os.path.expanduser(root), transform
        os.makedirs(self._root, exist_ok=True)
        self._get_data()

    def _get_data(self) -> None:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        pair = self._data[idx], self._label[idx]
        return pair if self._transform is None else self._transform(*pair)
