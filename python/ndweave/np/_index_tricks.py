"""The objects that make arrays when they are indexed."""

from typing import Any

import numpy
from numpy import s_

from ..base import _NotImplementedError
from . import _fallback, _native
from ._conversion import as_operands, cast
from ._dtypes import common_dtype
from ._joining import column_stack, concatenate
from ._ranges import arange, linspace, meshgrid
from ._views import atleast_1d

__all__ = ["c_", "mgrid", "ogrid", "r_", "s_"]


def _line(part: slice) -> Any:
    start = 0 if part.start is None else part.start
    if isinstance(part.step, complex):
        return linspace(start, part.stop, int(abs(part.step)))
    return arange(start, part.stop, part.step)


class _Joiner:
    """`r_` joins arrays, numbers and ranges along the first axis, and `c_` as columns.

    A step such as `5j` asks for that many values, with the stop among them.

    >>> np.r_[0:2, 7, [8, 9]], np.c_[0:1:2j, [5, 6]].tolist()
    (array([0, 1, 7, 8, 9]), [[0.0, 5.0], [1.0, 6.0]])
    """

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Any:
        given = key if isinstance(key, tuple) else (key,)
        if not _fallback.needs_ndweave(key):
            return _fallback.call((numpy.c_ if self._as_columns else numpy.r_).__getitem__, (key,))
        if any(isinstance(it, str) for it in given):
            raise _NotImplementedError("r_: a directive needs NumPy's arrays; use concatenate")
        parts = [_line(it) if isinstance(it, slice) else it for it in given]
        arrays = as_operands(parts)
        pairs = zip(parts, arrays, strict=True)
        dtype = common_dtype(*(it if type(it) in (int, float) else array for it, array in pairs))
        if self._as_columns:
            columns = [column_stack([it]) for it in arrays]
            return concatenate(columns, -1, dtype=dtype)
        return concatenate(map(atleast_1d, arrays), dtype=dtype)


class _Grid:
    """`mgrid` stacks the coordinates of a grid, and `ogrid` gives a line of them for each axis.

    The ranges are as for `r_`.

    >>> np.mgrid[:1, :2].tolist(), [*np.ogrid[:1, :2]]
    ([[[0, 0]], [[0, 1]]], [array([[0]]), array([[0, 1]])])
    """

    def __init__(self, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not _fallback.needs_ndweave():
            return _fallback.call(
                (numpy.ogrid if self._is_sparse else numpy.mgrid).__getitem__, (key,)
            )
        if isinstance(key, slice):
            return _line(key)
        lines = list(map(_line, key))
        lines = [cast(it, common_dtype(*lines)) for it in lines]
        grids = meshgrid(*lines, copy=False, sparse=self._is_sparse, indexing="ij")
        return grids if self._is_sparse else _native.stack(grids, 0)


r_, c_ = _Joiner(False), _Joiner(True)
mgrid, ogrid = _Grid(False), _Grid(True)
