"""Functions that make sparse arrays."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError, integer_types
from ..context import Context, current_context
from . import _creation
from ._sparse_classes import CSRNDArray, RowSparseNDArray

__all__ = ["array", "csr_matrix", "empty", "row_sparse_array", "zeros"]

_DType = npt.DTypeLike | None


def _values(source: Any, ctx: Context | None, dtype: _DType) -> NDArray:
    """Unlike `nd.array`, this keeps the dtype of a NumPy array, as MXNet does here."""
    if dtype is None and isinstance(source, np.ndarray):
        dtype = source.dtype
    return _creation.array(source, ctx, dtype)


def _indices(source: Any, ctx: Context | None) -> NDArray:
    return source if isinstance(source, NDArray) else _creation.array(source, ctx, np.int64)


def _extent(function: str, indices: NDArray) -> int:
    if not indices.size:
        raise _ValueError(f"{function}: there are no indices to tell the shape from; give `shape`")
    return max(int(indices.astype(np.int64).max()) + 1, 0)


def _is_shape(source: tuple[Any, ...]) -> bool:
    return all(isinstance(extent, (*integer_types, np.integer)) for extent in source)


def _checked(function: str, made: NDArray, shape: Sequence[int] | None) -> NDArray:
    if shape is not None and tuple(shape) != made.shape:
        raise _ValueError(f"{function}: `shape` is {tuple(shape)}, but the source has {made.shape}")
    return made


def _from_scipy(source: Any, ctx: Context | None, dtype: _DType) -> NDArray:
    if source.ndim != 2:
        raise _ValueError(f"csr_matrix: the source must be a matrix, not of shape {source.shape}")
    # SciPy's own conversions do not check indices, so the other formats go through ours.
    if source.format == "csr":
        used = slice(source.indptr[-1])
        parts = source.data[used], source.indices[used], source.indptr
        matrix = csr_matrix(parts, source.shape, ctx, dtype)
        try:
            matrix.check_format()
            return matrix
        except ValueError:
            lengths = np.diff(source.indptr)
            if source.indptr[0] != 0 or (lengths < 0).any() or lengths.sum() != len(parts[1]):
                raise
        data, rows, columns = parts[0], np.repeat(np.arange(len(lengths)), lengths), parts[1]
    else:
        entries = source.tocoo()
        data, rows, columns = entries.data, entries.row, entries.col
    # Repeats add up in the source's dtype, as they do for SciPy.
    summed = csr_matrix((data, (rows, columns)), source.shape, ctx)
    return summed if dtype is None else summed.astype(dtype, copy=False)


def _converted(source: Any, stype: str, ctx: Context | None, dtype: _DType) -> NDArray:
    made = (
        _from_scipy(source, ctx, dtype)
        if _creation._is_scipy(source)
        else _values(source, ctx, dtype)
    )
    return made if made.stype == stype else made.tostype(stype)


def csr_matrix(
    arg1: Any, shape: Sequence[int] | None = None, ctx: Context | None = None, dtype: _DType = None
) -> CSRNDArray:
    """A csr matrix, from any of these:

    - a dense or sparse matrix, of ndweave, NumPy or SciPy, or nested lists;
    - `(rows, columns)`, a shape to fill with zeros;
    - `(data, indices, indptr)`, which are kept as they are given;
    - `(data, (row, col))`, coordinates in any order. Values in one place are added up.

    The dtype is that of the values. Lists give float32, or with coordinates what NumPy gives.

    >>> nd.sparse.csr_matrix(([1, 2], [2, 0], [0, 1, 2])).tolist()
    [[0.0, 0.0, 1.0], [2.0, 0.0, 0.0]]
    >>> nd.sparse.csr_matrix(([1, 2], ([0, 0], [1, 1])), shape=(2, 2)).tolist()
    [[0, 3], [0, 0]]
    """
    name = "csr_matrix"
    if not isinstance(arg1, tuple):
        made = _converted(arg1, "csr", ctx, dtype)
    elif _is_shape(arg1):
        made = zeros("csr", arg1, ctx, dtype)
    elif len(arg1) == 3:
        indices, indptr = _indices(arg1[1], ctx), _indices(arg1[2], ctx)
        shape = (max(indptr.size - 1, 0), _extent(name, indices)) if shape is None else shape
        made = _core.csr([_values(arg1[0], ctx, dtype), indices, indptr], shape, False)
    elif len(arg1) == 2 and hasattr(arg1[1], "__len__") and len(arg1[1]) == 2:
        rows, columns = (_indices(part, ctx) for part in arg1[1])
        shape = (_extent(name, rows), _extent(name, columns)) if shape is None else shape
        data = arg1[0] if isinstance(arg1[0], NDArray) or dtype else np.asarray(arg1[0])
        made = _core.csr([_values(data, ctx, dtype), rows, columns], shape, True)
    else:
        raise _ValueError(
            f"{name}: a tuple must be (rows, columns), (data, indices, indptr) or "
            f"(data, (row, col)), and this one of {len(arg1)} items is none of them"
        )
    return cast(CSRNDArray, _checked(name, made, shape))


def row_sparse_array(
    arg1: Any, shape: Sequence[int] | None = None, ctx: Context | None = None, dtype: _DType = None
) -> RowSparseNDArray:
    """A row-sparse array, from any of these:

    - a dense or sparse array, of ndweave, NumPy or SciPy, or nested lists;
    - a shape to fill with zeros;
    - `(data, indices)`, some rows and their numbers, which are kept as they are given.

    The dtype is that of the values if they have one, and otherwise float32.

    >>> nd.sparse.row_sparse_array(([[1, 2]], [1])).tolist()
    [[0.0, 0.0], [1.0, 2.0]]
    """
    name = "row_sparse_array"
    if not isinstance(arg1, tuple):
        made = _converted(arg1, "row_sparse", ctx, dtype)
    elif _is_shape(arg1):
        made = zeros("row_sparse", arg1, ctx, dtype)
    elif len(arg1) == 2:
        rows, indices = _values(arg1[0], ctx, dtype), _indices(arg1[1], ctx)
        shape = (_extent(name, indices), *rows.shape[1:]) if shape is None else shape
        made = _core.row_sparse(rows, indices, shape)
    else:
        raise _ValueError(
            f"{name}: a tuple must be a shape or (data, indices), and this one of {len(arg1)} "
            "items is neither"
        )
    return cast(RowSparseNDArray, _checked(name, made, shape))


def array(source_array: Any, ctx: Context | None = None, dtype: _DType = None) -> NDArray:
    """A copy of a sparse array. One of SciPy's, in any format, becomes a csr matrix in order.

    >>> nd.sparse.array(nd.eye(2).tostype("csr"), dtype="int32").data.tolist()
    [1, 1]
    """
    if _creation._is_scipy(source_array):
        return _from_scipy(source_array, ctx, dtype)
    if isinstance(source_array, NDArray) and source_array.stype != "default":
        return _creation.array(source_array, ctx or current_context(), dtype)
    raise _ValueError(
        f"sparse.array: the source must be sparse, and this {type(source_array).__name__} is not; "
        "use `csr_matrix`, `row_sparse_array` or `tostype`"
    )


def zeros(
    stype: str,
    shape: int | Sequence[int],
    ctx: Context | None = None,
    dtype: _DType = None,
    *,
    name: str | None = None,
) -> NDArray:
    """Zeros in a storage type. Sparse ones take no memory for their values.

    >>> nd.sparse.zeros("row_sparse", (10**9, 64)).data.shape
    (0, 64)
    """
    if not isinstance(stype, str):
        raise _TypeError(f"zeros: `stype` comes first, and must be a string, not {stype!r}")
    return _core.zeros_in(stype, shape, ctx, dtype)


def empty(
    stype: str, shape: int | Sequence[int], ctx: Context | None = None, dtype: _DType = None
) -> NDArray:
    """The same as `zeros`.

    >>> nd.sparse.empty("csr", (2, 3)).indptr.tolist()
    [0, 0, 0]
    """
    return zeros(stype, shape, ctx, dtype)
