"""Running totals and differences along an axis."""

from collections.abc import Callable

from ..base import _ValueError
from . import _native
from ._arguments import ArrayLike, DTypeLike, Out, axis_of, only_if, write_out
from ._conversion import as_operand, as_operands, cast
from ._creation import full_like
from ._native import ndarray
from ._reductions import accumulator, casts_safely
from ._ufuncs import isnan

__all__ = [
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "nancumprod",
    "nancumsum",
]

_Scan = Callable[[ndarray, int], ndarray]


def _scan(scan: _Scan, a: ArrayLike, axis: int | None, dtype: DTypeLike, out: Out) -> ndarray:
    dtype = accumulator(a := as_operand(a), dtype, out)
    a = cast(a, dtype)
    return cast(scan(a.reshape(-1) if axis is None or not a.ndim else a, axis or 0), dtype)


@only_if(casts_safely)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """The running sums along an axis, or in row-major order.

    >>> np.cumsum([[1, 2], [3, 4]])
    array([ 1,  3,  6, 10])
    """
    return write_out(_scan(_native.cumsum, a, axis, dtype, out), out, "unsafe")


@only_if(casts_safely)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """The running products along an axis, or in row-major order.

    >>> np.cumprod([[1, 2], [3, 4]])
    array([ 1,  2,  6, 24])
    """
    return write_out(_scan(_native.cumprod, a, axis, dtype, out), out, "unsafe")


@only_if(casts_safely)
def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """`cumsum`, with the NaNs as 0.

    >>> np.nancumsum([1, np.nan, 2])
    array([1., 1., 3.])
    """
    return cumsum(_native.select(isnan(a), False, a), axis, dtype, out)


@only_if(casts_safely)
def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Out = None
) -> ndarray:
    """`cumprod`, with the NaNs as 1.

    >>> np.nancumprod([3, np.nan, 2])
    array([3., 3., 6.])
    """
    return cumprod(_native.select(isnan(a), True, a), axis, dtype, out)


def _with_initial(
    name: str,
    scan: _Scan,
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike,
    out: Out,
    initial: int | None,
) -> ndarray:
    if axis is None and as_operand(x).ndim > 1:
        raise _ValueError(f"{name}: an array of the shape {as_operand(x).shape} needs an `axis`")
    totals = _scan(scan, x, axis, dtype, out)
    if initial is None:
        return totals
    axis, shape = axis_of(name, axis or 0, totals.ndim), list(totals.shape)
    shape[axis] = 1
    return _native.concatenate([full_like(totals, initial, shape=shape), totals], axis)


@only_if(casts_safely)
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Out = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sums along an axis, which only a vector may leave out.

    >>> np.cumulative_sum([1, 2], include_initial=True)
    array([0, 1, 3])
    """
    initial = 0 if include_initial else None
    return write_out(
        _with_initial("cumulative_sum", _native.cumsum, x, axis, dtype, out, initial), out, "unsafe"
    )


@only_if(casts_safely)
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Out = None,
    include_initial: bool = False,
) -> ndarray:
    """The running products along an axis, which only a vector may leave out.

    >>> np.cumulative_prod([2, 3], include_initial=True)
    array([1, 2, 6])
    """
    initial = 1 if include_initial else None
    return write_out(
        _with_initial("cumulative_prod", _native.cumprod, x, axis, dtype, out, initial),
        out,
        "unsafe",
    )


@only_if(lambda a, n=1, *args, **options: n or type(a) is ndarray)
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> ndarray:
    """The differences of neighbours along an axis, taken `n` times.

    >>> np.diff([1, 4, 9], prepend=0)
    array([1, 3, 5])
    """
    a = as_operand(a)
    if n == 0:
        return as_operand(a)
    axis = axis_of("diff", axis, a.ndim)
    if n < 0:
        raise _ValueError(f"diff: `n` is {n}; it must not be negative")
    if prepend is not None or append is not None:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = as_operands(it for it in (prepend, a, append) if it is not None)
        a = _native.concatenate(
            [it if it.ndim else _native.broadcast_to(it, edge) for it in parts], axis
        )
    return _native.diff(a, n, axis)
