"""Products of vectors, matrices and tensors."""

from ..base import _AxisError, _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    DTypeLike,
    Out,
    Result,
    axes_of,
    axis_of,
    only_if,
    pair_of,
    write_out,
)
from ._conversion import as_operands, cast
from ._dtypes import can_cast, common_dtype
from ._fallback import needs_ndweave
from ._native import ndarray
from ._reductions import casts_safely
from ._shapes import shape
from ._views import diagonal, moveaxis

__all__ = [
    "cross",
    "dot",
    "matmul",
    "tensordot",
    "trace",
    "vecdot",
]


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, *, dtype: DTypeLike = None) -> Result:
    """The product of matrices, or of stacks, which broadcast. A vector is a row or a column.

    >>> np.matmul([[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    if type(x1) is not ndarray or type(x2) is not ndarray:
        x1, x2 = as_operands([x1, x2])
    if dtype is not None and not all(can_cast(it, dtype, "same_kind") for it in (x1, x2)):
        raise _TypeError(f"matmul: {x1.dtype} and {x2.dtype} are not of the kind of {dtype}")
    return write_out(_native.matmul(cast(x1, dtype), cast(x2, dtype)), out)


def _can_write_out(a: ArrayLike, b: ArrayLike, out: ndarray) -> bool:
    """Whether it is a product of vectors or matrices that has axes."""
    return bool(out.ndim and shape(a) and shape(b))


@only_if(lambda a, b, out=None: out is None or _can_write_out(a, b, out) or needs_ndweave(a, b))
def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> Result:
    """The sum of products over the last axis of `a` and the last but one of `b`, or its only one.

    >>> print(np.dot([1, 2], [3, 4]))
    11
    """
    if type(a) is not ndarray or type(b) is not ndarray:
        a, b = as_operands([a, b])
    if out is not None and out.dtype != common_dtype(a, b):
        raise _ValueError(f"dot: `out` must be of {common_dtype(a, b)}, not {out.dtype}")
    return write_out(_native.dot(a, b), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: ArrayLike = 2) -> ndarray:
    """The sum of products over pairs of axes: two lists, or how many of the last and the first.

    >>> np.tensordot(np.ones((2, 3, 4)), np.ones((4, 3)), ([1, 2], [1, 0]))
    array([12., 12.])
    """
    a, b = as_operands([a, b])
    is_count = not hasattr(axes, "__len__") or getattr(axes, "ndim", None) == 0
    if is_count and axes > min(a.ndim, b.ndim):
        raise _AxisError(f"tensordot: {a.shape} and {b.shape} do not both have {axes} axes")
    pairs = (range(-axes, 0), range(axes)) if is_count else axes
    of_a, of_b = pair_of("tensordot", "axes", pairs)
    return _native.tensordot(
        a, b, axes_of("tensordot", of_a, a.ndim), axes_of("tensordot", of_b, b.ndim)
    )


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Result:
    """The sum of products along one axis, with `x1` conjugated. The others broadcast.

    >>> np.vecdot([[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    a, b = (moveaxis(it, axis_of("vecdot", axis, it.ndim), -1) for it in as_operands([x1, x2]))
    return _native.matmul(a.conj()[..., None, :], b[..., None])[..., 0, 0]


@only_if(
    lambda a, offset=0, axis1=0, axis2=1, dtype=None, out=None: casts_safely(a, None, dtype, out)
)
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
    out: Out = None,
) -> Result:
    """The sum of a `diagonal`.

    >>> print(np.trace([[1, 2], [3, 4]]))
    5
    """
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


@only_if(
    lambda a, b, **options: {shape(it)[options.get("axis", -1) :][:1] for it in (a, b)} == {(3,)}
)
def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> ndarray:
    """The cross product of the vectors of length 3 along an axis.

    >>> np.cross([1, 0, 0], [0, 1, 0])
    array([0, 0, 1])
    """
    a, b = as_operands([a, b])
    if a.dtype.kind == b.dtype.kind == "b":
        raise _TypeError("cross: bools cannot be subtracted; convert one vector with astype(int)")
    return _native.cross(a, b, axis)
