"""The functions of `np.linalg`."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError

from ..base import _LinAlgError, _ValueError
from . import _native, _products
from ._arguments import Axes, DTypeLike, Like, Out, axes_of, check_choice
from ._conversion import cast, converted, together
from ._creation import eye, tri
from ._dtypes import finfo, float_for
from ._einsum import einsum
from ._native import ndarray, select
from ._products import cross, matmul, tensordot, vecdot
from ._views import broadcast_to, expand_dims, matrix_transpose, moveaxis

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def _floats(a: Like) -> ndarray:
    a = converted(a)
    return cast(a, float_for(a.dtype))


def _matrices(name: str, given: Like, square: bool = True) -> ndarray:
    """As floats. NumPy raises `LinAlgError` for a shape that does not fit."""
    a = _floats(given)
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise _LinAlgError(f"{name}: expected {kind}, not the shape {a.shape}")
    return a


def _checked(result: ndarray) -> ndarray:
    result.wait_to_read()
    return result


def cholesky(a: Like, /, *, upper: bool = False) -> ndarray:
    """The lower triangular `l` with `l @ l.mT == a`, or its transpose. Only that half is read.

    >>> np.linalg.cholesky([[4, 2], [2, 2]]).tolist()
    [[2.0, 0.0], [1.0, 1.0]]
    """
    a = _matrices("cholesky", a)
    return _checked(_native.cholesky(a.mT).mT if upper else _native.cholesky(a))


def solve(a: Like, b: Like) -> ndarray:
    """The `x` with `a @ x == b`, where `b` is a stack of matrices or one vector.

    >>> np.linalg.solve([[2, 0], [0, 4]], [2, 2])
    array([1. , 0.5])
    """
    a, b = together([a, b])
    return _checked(_native.solve(_matrices("solve", a), _floats(b)))


def inv(a: Like) -> ndarray:
    """The inverse. `solve` is quicker and more accurate than multiplying by it.

    >>> np.linalg.inv([[4]])
    array([[0.25]])
    """
    return _checked(_native.inverse(_matrices("inv", a)))


def det(a: Like) -> ndarray:
    """The determinant.

    >>> np.linalg.det([[2, 1], [0, 4]])
    array(8.)
    """
    return _native.det(_matrices("det", a))


def slogdet(a: Like) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its magnitude, which do not overflow.

    >>> np.linalg.slogdet([[-1]])
    SlogdetResult(sign=array(-1.), logabsdet=array(0.))
    """
    return SlogdetResult(*_native.slogdet(_matrices("slogdet", a)))


def qr(a: Like, mode: str = "reduced") -> Any:
    """Orthonormal columns and an upper triangle. `mode` is 'reduced', 'complete', or 'r' alone.

    >>> np.linalg.qr([[3], [4]]).R
    array([[-5.]])
    """
    check_choice("qr", "mode", mode, ("reduced", "complete", "r"))
    result = QRResult(*_native.qr(_matrices("qr", a, False), mode == "complete"))
    return result.R if mode == "r" else result


def _lower(name: str, a: Like, half: str) -> ndarray:
    check_choice(name, "UPLO", half, ("L", "U", "l", "u"))
    return _matrices(name, a).mT if half in "Uu" else _matrices(name, a)


def eigh(a: Like, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns.

    >>> np.linalg.eigh([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    return EighResult(*_native.eigh(_lower("eigh", a, UPLO)))


def eigvalsh(a: Like, UPLO: str = "L") -> ndarray:
    """The eigenvalues of `eigh`, which are quicker to find alone.

    >>> np.linalg.eigvalsh([[2, 1], [1, 2]])
    array([1., 3.])
    """
    return _native.eigvalsh(_lower("eigvalsh", a, UPLO))


def _symmetric(given: Like, hermitian: bool) -> ndarray:
    """With `hermitian`, only the lower half is read."""
    a = _floats(given)
    if not hermitian:
        return a
    return select(tri(_matrices("svd", a).shape[-1], dtype=bool, device=a.context), a, a.mT)


def svd(
    a: Like, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`U`, the descending singular values `S`, and `Vh`, or else `S` alone.

    >>> np.linalg.svd([[3, 4]]).S
    array([5.])
    """
    a = _matrices("svd", _symmetric(a, hermitian), False)
    return SVDResult(*_native.svd(a, bool(full_matrices))) if compute_uv else svdvals(a)


def svdvals(x: Like, /) -> ndarray:
    """The singular values, descending.

    >>> np.linalg.svdvals([[0, 2], [3, 0]])
    array([3., 2.])
    """
    return _native.svdvals(_matrices("svdvals", x, False))


def _is_significant(a: ndarray, values: ndarray, rtol: Like) -> ndarray:
    if rtol is None:
        rtol = max(a.shape[-2:]) * finfo(values.dtype).eps
    elif not isinstance(rtol, int | float):
        rtol = together([a, rtol])[1][..., None]
    return converted(values > values[..., :1] * rtol)


def matrix_rank(
    A: Like, tol: Like = None, hermitian: bool = False, *, rtol: Like = None
) -> ndarray:
    """How many singular values exceed `tol`, or `rtol` times the greatest, or its rounding error.

    >>> np.linalg.matrix_rank([[1, 2], [2, 4]])
    array(1)
    """
    a = _floats(A)
    if a.ndim < 2:
        return cast(a.any(), "int64")
    values = svdvals(_symmetric(a.detach(), hermitian))
    counted = (
        _is_significant(a, values, rtol)
        if tol is None
        else values > together([a, tol])[1][..., None]
    )
    return counted.sum(-1)


def _pseudoinverse(a: ndarray, rtol: Like) -> tuple[ndarray, ndarray, ndarray]:
    """With the singular values, and which of them count."""
    u, values, vh = _native.svd(a, False)
    counted = _is_significant(a, values, rtol)
    reciprocals = select(counted, 1 / select(counted, values, 1), 0)
    return vh.mT @ (reciprocals[..., None] * u.mT), values, counted


def pinv(a: Like, rcond: Like = None, hermitian: bool = False, *, rtol: Like = None) -> ndarray:
    """The pseudoinverse, without the singular values that `matrix_rank` does not count.

    >>> np.linalg.pinv([[3, 4]]).T
    array([[0.12, 0.16]])
    """
    a = _matrices("pinv", _symmetric(a, hermitian), False)
    return _pseudoinverse(a, rtol if rcond is None else rcond)[0]


def lstsq(a: Like, b: Like, rcond: float | None = None) -> tuple[ndarray, ndarray, int, ndarray]:
    """The least `x` that minimises `a @ x - b`, its squared residuals, rank and singular values.

    It waits for the rank. There are residuals only if that is full and there are more rows.

    >>> np.linalg.lstsq([[1], [1]], [1, 3])[:2]
    (array([2.]), array([2.]))
    """
    a, b = map(_floats, together([a, b]))
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise _LinAlgError(
            f"lstsq: expected a matrix and as many rows of targets, not {a.shape} and {b.shape}"
        )
    inverse, values, counted = _pseudoinverse(a, finfo(a.dtype).eps if rcond == -1 else rcond)
    x, rank = inverse @ b, int(counted.sum())
    residuals = ((a @ x - b) ** 2).sum(0).reshape(-1)
    return x, residuals if len(a) > rank == a.shape[1] else residuals[:0], rank, values


def matrix_power(a: Like, n: int) -> ndarray:
    """A square matrix to an integer power.

    >>> np.linalg.matrix_power([[1, 1], [0, 1]], 5).tolist()
    [[1, 5], [0, 1]]
    """
    a, n = converted(a), operator.index(n)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise _LinAlgError(f"matrix_power: the matrices must be square, but the shape is {a.shape}")
    if n == 0:
        return broadcast_to(eye(a.shape[-1], dtype=a.dtype, device=a.context), a.shape).copy()
    result = base = inv(a) if n < 0 else a.copy()
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return converted(result)


def vector_norm(
    x: Like, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> ndarray:
    """The norm of the values over some axes, or all. `ord` is any number or an infinity.

    >>> np.linalg.vector_norm([3, -4]), np.linalg.vector_norm([3, -4], ord=1)
    (array(5.), array(7.))
    """
    x = _floats(x)
    if isinstance(ord, str):
        raise _ValueError(f"norm: {ord!r} is for matrices; a vector's order is a number")
    if ord == 2:
        return _native.reduce("norm", x, axis, bool(keepdims))
    if ord == math.inf:
        return converted(abs(x).max(axis, keepdims=keepdims, initial=None if x.size else 0))
    if ord == -math.inf:
        return converted(abs(x).min(axis, keepdims=keepdims))
    if ord in (0, 1):
        return (abs(x) if ord else cast(x != 0, x.dtype)).sum(axis, keepdims=keepdims)
    return converted((abs(x) ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord)))


def matrix_norm(x: Like, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """The norm of each matrix. `ord` is 'fro', 'nuc', or plus or minus 1, 2 or infinity.

    >>> np.linalg.matrix_norm([[1, -2], [3, 4]], ord=1)
    array(6.)
    """
    check_choice("matrix_norm", "ord", ord, ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    x = _floats(x).mT
    # Beside an extent of 0, the other can be too long to go through.
    if ord == "fro" or (ord in (1, math.inf) and not x.size):
        result = vector_norm(x, axis=(-2, -1))
    else:
        sizes = svdvals(x) if ord in ("nuc", 2, -2) else abs(x).sum(-1 if ord in (1, -1) else -2)
        result = vector_norm(sizes, axis=-1, ord=1 if ord == "nuc" else ord * math.inf)
    return result[..., None, None] if keepdims else result


def norm(x: Like, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """`matrix_norm` over two axes, or else `vector_norm`. The default is the root of the squares.

    >>> np.linalg.norm([[3, 4], [0, 1]], axis=1)
    array([5., 1.])
    """
    x = _floats(x)
    axes = axes_of("norm", axis, x.ndim)
    if ord is None or len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise _ValueError(
            f"norm: the order {ord!r} needs one axis or two, not {axes}; use vector_norm"
        )
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axes) if keepdims else result


def cond(x: Like, p: Any = None) -> ndarray:
    """The norm of each matrix times that of its inverse. The default `p` is 2.

    >>> np.linalg.cond([[4, 0], [0, 2]])
    array(2.)
    """
    if p in (None, 2, -2):
        values = svdvals(x)
        most, least = values[..., 0], values[..., -1]
        return least / most if p == -2 else select(most == 0, math.inf, most / least)
    x = _matrices("cond", x)
    is_singular = slogdet(x.detach()).sign == 0
    regular = select(
        is_singular[..., None, None], eye(x.shape[-1], dtype=bool, device=x.context), x
    )
    return select(is_singular, math.inf, matrix_norm(x, ord=p) * matrix_norm(inv(regular), ord=p))


def multi_dot(arrays: Sequence[Like], *, out: Out = None) -> ndarray:
    """The product of matrices, of which the ends may be vectors, in the order that `einsum` picks.

    >>> np.linalg.multi_dot([[1, 1], [[1, 2], [3, 4]], [1, 0]])
    array(4)
    """
    if len(arrays) < 2:
        raise _ValueError(f"multi_dot: give at least two arrays, not {len(arrays)}")
    factors, axes = together(arrays), [[at, at + 1] for at in range(len(arrays))]
    if factors[0].ndim == 1:
        del axes[0][0]
    if factors[-1].ndim == 1:
        del axes[-1][-1]
    return einsum(*itertools.chain(*zip(factors, axes, strict=True)), out=out)


def diagonal(x: Like, /, *, offset: int = 0) -> ndarray:
    """A view of a diagonal of each matrix.

    >>> np.linalg.diagonal([[1, 2], [3, 4]], offset=1)
    array([2])
    """
    return _native.diagonal(x, offset, -2, -1)


def trace(x: Like, /, *, offset: int = 0, dtype: DTypeLike = None) -> ndarray:
    """The sum of a diagonal of each matrix.

    >>> np.linalg.trace([[1, 2], [3, 4]])
    array(5)
    """
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: Like, x2: Like, /) -> ndarray:
    """The outer product of two vectors.

    >>> np.linalg.outer([1, 2], [3]).tolist()
    [[3], [6]]
    """
    a, b = together([x1, x2])
    if (a.ndim, b.ndim) != (1, 1):
        raise _ValueError(f"outer: expected two vectors, not the shapes {a.shape} and {b.shape}")
    return _products.outer(a, b)
