"""Ranks, pseudoinverses and least squares, which leave out the singular values that are noise."""

import numpy

from ..base import _LinAlgError, _ValueError
from . import _native
from ._arguments import ArrayLike, Result, only_if
from ._conversion import as_operand, as_operands
from ._creation import eye
from ._dtypes import finfo
from ._fallback import are_recorded, call, needs_ndweave
from ._linalg import adjoint, floats, in_float64, matrices, qr, svdvals, symmetric
from ._native import ndarray, select

__all__ = ["lstsq", "matrix_rank", "pinv"]

_CUTOFF = 1e-15
_BLOCK_ROWS = 1024


def _is_significant(values: ndarray, rtol: ArrayLike) -> ndarray:
    if not isinstance(rtol, int | float):
        rtol = as_operands([values, rtol])[1][..., None]
    return as_operand(values > values[..., :1] * rtol)


def _rounding_error(a: ndarray) -> float:
    return max(a.shape[-2:]) * float(finfo(a.dtype).eps)


@only_if(needs_ndweave)
def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> Result:
    """How many singular values exceed `tol`, or `rtol` times the greatest, or its rounding error.

    >>> print(np.linalg.matrix_rank([[1, 2], [2, 4]]))
    1
    """
    a = floats(A)
    if a.ndim < 2:
        return int(a.any())  # type: ignore[return-value]
    values = svdvals(symmetric(_native.constant(a), hermitian))
    counted = (
        _is_significant(values, _rounding_error(a) if rtol is None else rtol)
        if tol is None
        else values > as_operands([a, tol])[1][..., None]
    )
    return counted.sum(-1)


def _pseudo_solve(
    a: ndarray, b: ndarray | None, rtol: ArrayLike
) -> tuple[ndarray, ndarray, ndarray]:
    """The pseudoinverse, times any `b`; the singular values; and which of them count."""
    u, values, vh = _native.svd(_native.constant(a), False)
    counted = _is_significant(values, rtol)
    reciprocals = select(counted, 1 / values, 0)[..., None]
    # Applied to `b` one at a time, the factors keep the digits that their product would lose.
    result = adjoint(vh) @ (reciprocals * (adjoint(u) if b is None else adjoint(u) @ b))
    if not are_recorded([a]):
        return result, values, counted
    # Singular vectors have no gradient where two singular values are equal, but the pseudoinverse
    # does. So the gradient comes from a second formula, whose value is subtracted again. It is
    # exact for any matrix of this rank near `a`, whose rows and columns these two bases span.
    rows, columns = reciprocals * (adjoint(u) @ a), reciprocals * (vh @ adjoint(a))
    unused = eye(values.shape[-1], dtype=a.dtype, device=a.context) * ~counted[..., None]
    inverse = adjoint(rows) @ _native.solve(columns @ a @ adjoint(rows) + unused, columns)
    change = inverse - _native.constant(inverse)
    return result + (change if b is None else change @ b), svdvals(a), counted


@only_if(needs_ndweave)
def pinv(
    a: ArrayLike,
    rcond: ArrayLike = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = _CUTOFF,
) -> ndarray:
    """The pseudoinverse, without the singular values up to `rcond` or `rtol` times the greatest.

    That share is 1e-15 unless one is given. `rtol=None` asks for the matrix's rounding error.

    >>> np.linalg.pinv([[3, 4]]).T
    array([[0.12, 0.16]])
    """
    if rcond is not None and rtol is not _CUTOFF:
        raise _ValueError("pinv: give `rcond` or `rtol`, and not both")
    if rcond is None:
        rcond = _rounding_error(floats(a)) if rtol is None else rtol
    return _pinv(a, hermitian, rcond)


@in_float64
def _pinv(a: ArrayLike, hermitian: bool, rtol: ArrayLike) -> ndarray:
    return _pseudo_solve(matrices("pinv", symmetric(a, hermitian), False), None, rtol)[0]


def _is_tall(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> bool:
    """Whether QR decompositions leave NumPy a much smaller problem with the same answers."""
    if not (type(a) is type(b) is ndarray and a.ndim == 2 and 1 <= b.ndim <= 2 and b.size):
        return False
    is_thin = len(b) == len(a) >= 4 * _BLOCK_ROWS and 0 < 16 * a.shape[1] <= _BLOCK_ROWS
    return is_thin and a.dtype == b.dtype == "float64" and not needs_ndweave(a, b)


def _with_fewer_rows(a: ndarray, b: ndarray) -> tuple[ndarray, ndarray]:
    """Each block of rows gives way to its triangle. The blocks fit the cache, and run at once."""
    blocks, whole = len(a) // _BLOCK_ROWS, len(a) - len(a) % _BLOCK_ROWS
    q, r = qr(a[:whole].reshape(blocks, _BLOCK_ROWS, -1))
    turned = q.mT @ b[:whole].reshape(blocks, _BLOCK_ROWS, -1)
    fewer = (
        _native.concatenate([r.reshape(-1, a.shape[1]), a[whole:]], 0),
        _native.concatenate([turned.reshape(-1, *b.shape[1:]), b[whole:]], 0),
    )
    # NumPy scales values that are near overflow.
    return fewer if all(abs(it).max() < numpy.inf for it in fewer) else (a, b)


@only_if(lambda *args, **options: _is_tall(*args, **options) or needs_ndweave(*args, **options))
@in_float64
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, Result, ndarray]:
    """The least `x` that minimises `a @ x - b`, its squared residuals, rank and singular values.

    It waits for the rank. There are residuals only if that is full and there are more rows.

    >>> np.linalg.lstsq([[1], [1]], [1, 3], rcond=None)[:2]
    (array([2.]), array([2.]))
    """
    a, b = map(floats, as_operands([a, b]))
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise _LinAlgError(
            f"lstsq: expected a matrix and as many rows of targets, not {a.shape} and {b.shape}"
        )
    if rcond is None:
        rcond = _rounding_error(a)
    elif not 0 < rcond < 1:
        rcond = float(finfo(a.dtype).eps) / 2  # as LAPACK has it
    if _is_tall(a, b):
        x, _, rank, values = call(numpy.linalg.lstsq, (*_with_fewer_rows(a, b), rcond))
    else:
        x, values, counted = _pseudo_solve(a, b[:, None] if b.ndim == 1 else b, rcond)
        x, rank = x[:, 0] if b.ndim == 1 else x, counted.sum(dtype="int32")
    residuals = (abs(a @ x - b) ** 2).sum(0).reshape(-1)
    return x, residuals if len(a) > int(rank) == a.shape[1] else residuals[:0], rank, values
