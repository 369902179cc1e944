"""Functions that make arrays: of float32 and on the current context, unless told otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context, current_context
from . import _internal, op

__all__ = ["arange", "array", "empty", "eye", "full", "linspace", "onehot_encode", "ones", "zeros"]

_Shape = int | Sequence[int]
_DType = npt.DTypeLike | None


def array(source_array: Any, ctx: Context | None = None, dtype: _DType = None) -> NDArray:
    """A copy of nested lists, a number or any array.

    The dtype is float32 unless it is given or the source is an NDArray or one of SciPy's sparse
    matrices. A sparse source gives a sparse copy.

    >>> nd.array([[1, 2], [3, 4]], dtype="int32").tolist()
    [[1, 2], [3, 4]]
    """
    if isinstance(source_array, NDArray):
        converted = source_array.astype(source_array.dtype if dtype is None else dtype)
        return converted.as_in_context(ctx or current_context())
    if _is_scipy(source_array):
        from ._sparse_creation import csr_matrix

        return csr_matrix(source_array, None, ctx, dtype)
    name = _core.dtype_name(dtype)
    try:
        values = _as_numpy(source_array, name)
    except (TypeError, ValueError, OverflowError) as error:
        kind = _TypeError if isinstance(error, TypeError) else _ValueError
        raise kind(f"array: the source is not a rectangular array of numbers: {error}") from None
    return _core.from_numpy(values, ctx).astype(name, copy=False)


def _is_scipy(source: object) -> bool:
    """Whether it is one of SciPy's sparse matrices or arrays, without importing SciPy to ask."""
    return hasattr(source, "tocoo") and type(source).__module__.startswith("scipy.sparse")


def _as_numpy(source: Any, dtype: str) -> npt.NDArray[Any]:
    """The values, in `dtype` if they have none of their own that ndweave can convert."""
    if source is None:
        raise TypeError("it is None")
    values = np.asarray(source)
    if "bfloat16" in (values.dtype.name, *(values.dtype.names or ())):
        return values
    if values.dtype.kind == "c":
        raise TypeError("it is complex")
    if dtype == "bfloat16":
        return values.astype(np.float64)
    if values is not source and values.dtype.kind == "f" and dtype == "uint64":
        # NumPy takes Python integers on both sides of 2**63 for floats.
        return np.asarray(source, dtype=object).astype(dtype)
    with np.errstate(all="ignore"):
        return values.astype(dtype, order="C", copy=False)


def empty(
    shape: _Shape, ctx: Context | None = None, dtype: _DType = None, stype: str | None = None
) -> NDArray:
    """An array with unspecified values, which takes no memory until it is used.

    >>> nd.empty((2, 3)).shape
    (2, 3)
    """
    if stype not in (None, "default"):
        return zeros(shape, ctx, dtype, stype)
    return _core.empty(shape, ctx, dtype)


def zeros(
    shape: _Shape,
    ctx: Context | None = None,
    dtype: _DType = None,
    stype: str | None = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of zeros, in the storage type `stype` if that is given.

    >>> nd.zeros(2).tolist()
    [0.0, 0.0]
    """
    if out is None and stype is not None and stype != "default":
        return _core.zeros_in(stype, shape, ctx, dtype)
    return _internal._zeros(shape, ctx, dtype, out)


def ones(
    shape: _Shape,
    ctx: Context | None = None,
    dtype: _DType = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of ones.

    >>> nd.ones(2, dtype="uint8").tolist()
    [1, 1]
    """
    return _internal._ones(shape, ctx, dtype, out)


def full(
    shape: _Shape,
    val: Any,
    ctx: Context | None = None,
    dtype: _DType = None,
    out: NDArray | None = None,
) -> NDArray:
    """An array filled with a number, or with anything else that broadcasts to `shape`.

    >>> nd.full(2, 7).tolist()
    [7.0, 7.0]
    """
    out = empty(shape, ctx, dtype) if out is None else out
    out[...] = val
    return out


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: _DType = None,
) -> NDArray:
    """The values from `start` up to `stop`, or from 0 up to `start`, each `repeat` times.

    `infer_range` has no effect on arrays.

    >>> nd.arange(1, 3, repeat=2).tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    return _internal._arange(start, stop, step, repeat, False, ctx, dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: _DType = None,
) -> NDArray:
    """`num` evenly spaced values from `start`, with `stop` as the last if `endpoint`.

    >>> nd.linspace(0, 1, 3).tolist()
    [0.0, 0.5, 1.0]
    """
    return _internal._linspace(start, stop, num, endpoint, ctx, dtype)


def eye(
    N: int,
    M: int = 0,
    k: int = 0,
    ctx: Context | None = None,
    dtype: _DType = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An `N` by `M` matrix with ones on diagonal `k`. An `M` of 0 means `N`.

    >>> nd.eye(2, 3, 1).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    return _internal._eye(N, M, k, ctx, dtype, out)


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Sets each row of the matrix `out` to zeros with a one at its index, and returns it.

    >>> nd.onehot_encode(nd.array([1]), nd.empty((1, 3))).tolist()
    [[0.0, 1.0, 0.0]]
    """
    if out.ndim != 2:
        raise _ValueError(f"onehot_encode: `out` must be a matrix, not of shape {out.shape}")
    return op.one_hot(indices, out.shape[1], dtype=out.dtype, out=out)
