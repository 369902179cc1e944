"""Lets a `Module` read its batches from one of Gluon's loaders."""

from typing import Any

import numpy.typing as npt

from .. import _listing, ndarray
from .._core import NDArray
from ..base import _ValueError
from ..io import DataBatch, DataDesc
from ..io._wrappers import HoldingIter

__all__ = ["DataLoaderIter"]


class DataLoaderIter(HoldingIter):
    """A loader of (data, label) as an iterator, in `dtype`. Zeros fill a short batch up.

    >>> pairs = mx.gluon.data.ArrayDataset([1, 2, 3], [0, 1, 0])
    >>> batches = mx.contrib.io.DataLoaderIter(mx.gluon.data.DataLoader(pairs, 2))
    >>> [(batch.data[0].tolist(), batch.pad) for batch in batches]
    [([1.0, 2.0], 0), ([3.0, 0.0], 1)]
    """

    def __init__(
        self,
        loader: Any,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: npt.DTypeLike = "float32",
    ) -> None:
        if (first := next(iter(loader), None)) is None:
            raise _ValueError("DataLoaderIter: the loader has no batch")
        data, label = first
        super().__init__(len(data))
        self._loader, self.dtype = loader, dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self.reset()

    def reset(self) -> None:
        """Starts the next pass."""
        self._iter = iter(self._loader)

    def _filled(self, part: NDArray) -> list[NDArray]:
        whole = ndarray.zeros((self.batch_size, *part.shape[1:]), part.context, self.dtype)
        whole[: len(part)] = part.astype(self.dtype, copy=False)
        return [whole]

    def iter_next(self) -> bool:
        """Moves to the next batch, and says whether there is one."""
        if (pair := next(self._iter, None)) is None:
            return False
        data, label = pair
        pad = self.batch_size - len(data)
        self.current_batch = DataBatch(self._filled(data), self._filled(label), pad)
        return True


_listing.hide_imports(__name__)
