"""What every iterator is made of: batches, their descriptions, and the base class."""

from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .._core import NDArray
from ..base import _TypeError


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

    def getdata(self) -> Any:
        """The data of the current batch."""

    def getlabel(self) -> Any:
        """The labels of the current batch."""

    def getindex(self) -> Any:
        """The numbers of the current batch's samples, or None."""

    def getpad(self) -> int | None:
        """How many samples of the current batch are padding."""
