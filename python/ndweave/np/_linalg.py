"""The decompositions and products of `np.linalg`.

Complex vectors are unique only up to their angles, and eigenvalues up to their order. So NumPy
computes those wherever it can, and a program gets the ones that it is used to.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from numpy.linalg import LinAlgError

from ..base import _LinAlgError, _ValueError
from . import _functions, _native, _products, _views
from ._arguments import ArrayLike, DTypeLike, Out, Result, Viewed, only_if, takes_complex_if
from ._conversion import as_operand, as_operands, cast
from ._creation import eye, tri
from ._dtypes import common_dtype, float_for
from ._einsum import einsum
from ._fallback import needs_ndweave, tree_map
from ._native import ndarray, select
from ._products import matmul, tensordot, vecdot
from ._reductions import casts_safely
from ._ufuncs import isfinite
from ._views import broadcast_to, matrix_transpose

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
]


_Function = TypeVar("_Function", bound=Callable[..., Any])


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: Result
    logabsdet: Result


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def floats(a: ArrayLike) -> ndarray:
    a = as_operand(a)
    return cast(a, float_for(a.dtype))


def adjoint(a: ndarray) -> ndarray:
    """Each matrix transposed and conjugated."""
    return a.conj().mT


def matrices(name: str, given: ArrayLike, square: bool = True) -> ndarray:
    """As floats. NumPy raises `LinAlgError` for a shape that does not fit."""
    a = floats(given)
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise _LinAlgError(f"{name}: expected {kind}, not the shape {a.shape}")
    return a


def in_float64(function: _Function) -> _Function:
    """Makes a decomposition of float32 compute in float64, and round its results, as NumPy's do."""
    count = 2 if function.__name__ in ("solve", "lstsq") else 1

    @functools.wraps(function)
    def widened(*args: Any, **options: Any) -> Any:
        given = [floats(it) for it in as_operands(args[:count])]
        if len(given) < count or common_dtype(*given) != "float32" or _native.is_mxnet_dialect():
            return function(*args, **options)
        results = function(*(cast(it, "float64") for it in given), *args[count:], **options)
        return tree_map(lambda it: cast(it, "float32" if it.dtype.kind == "f" else None), results)

    return widened  # type: ignore[return-value]


def _checked(result: ndarray) -> ndarray:
    result.wait_to_read()
    return result


@in_float64
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangular `l` with `l @ l.conj().mT == a`, or its adjoint, from that half.

    >>> np.linalg.cholesky([[4, 2], [2, 2]]).tolist()
    [[2.0, 0.0], [1.0, 1.0]]
    """
    a = matrices("cholesky", a)
    return _checked(_native.cholesky(a.mT).mT if upper else _native.cholesky(a))


@in_float64
def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The `x` with `a @ x == b`, where `b` is a stack of matrices or one vector.

    >>> np.linalg.solve([[2, 0], [0, 4]], [2, 2])
    array([1. , 0.5])
    """
    a, b = as_operands([a, b])
    return _checked(_native.solve(matrices("solve", a), floats(b)))


@in_float64
def inv(a: ArrayLike) -> ndarray:
    """The inverse. `solve` is quicker and more accurate than multiplying by it.

    >>> np.linalg.inv([[4]])
    array([[0.25]])
    """
    return _checked(_native.inverse(matrices("inv", a)))


@in_float64
def det(a: ArrayLike) -> Result:
    """The determinant.

    >>> print(np.linalg.det([[2, 1], [0, 4]]))
    8.0
    """
    return _native.det(matrices("det", a))


@in_float64
def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its magnitude, which do not overflow.

    >>> print(*np.linalg.slogdet([[-1]]))
    -1.0 0.0
    """
    return SlogdetResult(*_native.slogdet(matrices("slogdet", a)))


@takes_complex_if(needs_ndweave)
@in_float64
def qr(a: ArrayLike, mode: Literal["reduced", "complete", "r"] = "reduced") -> Any:
    """Orthonormal columns and an upper triangle. `mode` is 'reduced', 'complete', or 'r' alone.

    >>> np.linalg.qr([[3], [4]]).R
    array([[-5.]])
    """
    result = QRResult(*_native.qr(matrices("qr", a, False), mode == "complete"))
    return result.R if mode == "r" else result


def _lower(name: str, a: ArrayLike, half: str) -> ndarray:
    return adjoint(matrices(name, a)) if half in "Uu" else matrices(name, a)


@takes_complex_if(needs_ndweave)
@in_float64
def eigh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> EighResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    >>> np.linalg.eigh([[2, 1], [1, 2]]).eigenvalues
    array([1., 3.])
    """
    return EighResult(*_native.eigh(_lower("eigh", a, UPLO)))


@takes_complex_if(needs_ndweave)
@in_float64
def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> ndarray:
    """The eigenvalues of `eigh`, which are quicker to find alone.

    >>> np.linalg.eigvalsh([[2, 1], [1, 2]])
    array([1., 3.])
    """
    return _native.eigvalsh(_lower("eigvalsh", a, UPLO))


def _finite(name: str, given: ArrayLike) -> ndarray:
    a = matrices(name, given)
    if not isfinite(a).all():
        raise _LinAlgError(f"{name}: the matrix must have no infinity and no NaN")
    return a


def _are_real(a: ndarray, eigenvalues: ndarray) -> bool:
    return a.dtype.kind != "c" and not eigenvalues.imag.any()


@only_if(needs_ndweave)
def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues of any square matrix, in no set order, and its eigenvectors as columns.

    Both are real if the matrix and all its eigenvalues are. It waits to find that out.

    >>> np.sort(np.linalg.eig(np.array([[0, -1], [1, 0]])).eigenvalues)
    array([0.-1.j, 0.+1.j])
    """
    a = _finite("eig", a)
    values, vectors = _native.eig(a)
    return (
        EigResult(values.real, vectors.real) if _are_real(a, values) else EigResult(values, vectors)
    )


@only_if(needs_ndweave)
def eigvals(a: ArrayLike) -> ndarray:
    """The eigenvalues of `eig`, which are quicker to find alone.

    >>> np.sort(np.linalg.eigvals(np.array([[1, 2], [0, 3j]])))
    array([0.+3.j, 1.+0.j])
    """
    a = _finite("eigvals", a)
    values = _native.eigvals(a)
    return values.real if _are_real(a, values) else values


def symmetric(given: ArrayLike, hermitian: bool) -> ndarray:
    """With `hermitian`, only the lower half is read."""
    a = floats(given)
    if not hermitian:
        return a
    return select(tri(matrices("svd", a).shape[-1], dtype=bool, device=a.context), a, adjoint(a))


@takes_complex_if(needs_ndweave)
@in_float64
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`U`, the descending singular values `S`, and `Vh`, or else `S` alone.

    >>> np.linalg.svd([[3, 4]]).S
    array([5.])
    """
    a = matrices("svd", symmetric(a, hermitian), False)
    return SVDResult(*_native.svd(a, bool(full_matrices))) if compute_uv else svdvals(a)


@takes_complex_if(needs_ndweave)
@in_float64
def svdvals(x: ArrayLike, /) -> ndarray:
    """The singular values, descending.

    >>> np.linalg.svdvals([[0, 2], [3, 0]])
    array([3., 2.])
    """
    return _native.svdvals(matrices("svdvals", x, False))


@only_if(lambda a, n: n != 1 or needs_ndweave(a))
def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """A square matrix to an integer power.

    >>> np.linalg.matrix_power([[1, 1], [0, 1]], 5).tolist()
    [[1, 5], [0, 1]]
    """
    a, n = as_operand(a), operator.index(n)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise _LinAlgError(f"matrix_power: the matrices must be square, but the shape is {a.shape}")
    if n == 0:
        return broadcast_to(eye(a.shape[-1], dtype=a.dtype, device=a.context), a.shape).copy()
    if n == 1:
        # NumPy gives the array itself, and MXNet a copy.
        return as_operand(a.copy() if _native.is_mxnet_dialect() else a)
    result = base = inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return as_operand(result)


@only_if(needs_ndweave)
def multi_dot(arrays: ArrayLike, *, out: Out = None) -> Result:
    """The product of matrices, of which the ends may be vectors, in the order that `einsum` picks.

    >>> print(np.linalg.multi_dot([[1, 1], [[1, 2], [3, 4]], [1, 0]]))
    4
    """
    if len(arrays) < 2:
        raise _ValueError(f"multi_dot: give at least two arrays, not {len(arrays)}")
    if len(arrays) == 2:
        return _products.dot(arrays[0], arrays[1], out)
    factors, axes = as_operands(arrays), [[at, at + 1] for at in range(len(arrays))]
    if factors[0].ndim == 1:
        del axes[0][0]
    if factors[-1].ndim == 1:
        del axes[-1][-1]
    return einsum(*itertools.chain(*zip(factors, axes, strict=True)), out=out)


def diagonal(x: Viewed, /, *, offset: int = 0) -> ndarray:
    """A read-only view of a diagonal of each matrix.

    >>> np.linalg.diagonal([[1, 2], [3, 4]], offset=1)
    array([2])
    """
    return _views.diagonal(x, offset, -2, -1)


@only_if(lambda x, offset=0, dtype=None: casts_safely(x, None, dtype))
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Result:
    """The sum of a diagonal of each matrix.

    >>> print(np.linalg.trace([[1, 2], [3, 4]]))
    5
    """
    return _products.trace(x, offset, -2, -1, dtype)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross product of the vectors of length 3 along an axis.

    >>> np.linalg.cross([1, 0, 0], [0, 1, 0])
    array([0, 0, 1])
    """
    return _products.cross(x1, x2, axis=axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The outer product of two vectors.

    >>> np.linalg.outer([1, 2], [3]).tolist()
    [[3], [6]]
    """
    a, b = as_operands([x1, x2])
    if (a.ndim, b.ndim) != (1, 1):
        raise _ValueError(f"outer: expected two vectors, not the shapes {a.shape} and {b.shape}")
    return _functions.outer(a, b)
