# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from .._core import NDArray

def det(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The determinant of each matrix."""

def extractdiag(
    A: NDArray, offset: int = 0, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The diagonal of each square matrix that lies `offset` above the main one."""

def extracttrian(
    A: NDArray,
    offset: int = 0,
    lower: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A triangle of each square matrix as a vector: a lower one row by row, an upper one column by column. It starts at the diagonal `offset` and leads away from the main one; for 0, `lower` gives the side."""

def gelqf(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """`Q` with orthonormal rows and a lower triangular `L`, in that order, such that `A = L Q`."""

def gemm(
    A: NDArray,
    B: NDArray,
    C: NDArray,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    beta: float = 1,
    axis: int = -2,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and `B`, plus `beta` times `C`. The rows lie along `axis` and the columns along the last axis."""

def gemm2(
    A: NDArray,
    B: NDArray,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    axis: int = -2,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and `B`. The rows lie along `axis` and the columns along the last axis."""

def inverse(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse of each matrix. A singular one is an error."""

def makediag(
    A: NDArray, offset: int = 0, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """For each vector, a square matrix of zeros with the vector on the diagonal that lies `offset` above the main one."""

def maketrian(
    A: NDArray,
    offset: int = 0,
    lower: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The reverse of `extracttrian`, with zeros outside the triangle."""

def potrf(
    A: NDArray, lower: bool = True, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The Cholesky factor of each symmetric positive definite matrix: the lower triangular `L` with `A = L Lᵀ`. Only that triangle of `A` is read."""

def potri(
    A: NDArray, lower: bool = True, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The inverse of the matrix whose Cholesky factor is `A`."""

def qr(
    A: NDArray,
    mode: Literal["reduced", "complete"] = "reduced",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`Q` with orthonormal columns and an upper triangular `R`, such that `A = Q R`. With 'complete', `Q` is square."""

def slogdet(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """The sign of each determinant and the logarithm of its magnitude, which do not overflow."""

def solve(A: NDArray, B: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The `X` with `A @ X == B`. Stacks of matrices broadcast, and `B` may be one vector. A singular matrix is an error."""

def sumlogdiag(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sum of the logarithms of each matrix's diagonal."""

def svd(
    A: NDArray,
    full_matrices: bool = False,
    compute_uv: bool = True,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`U`, the descending singular values `S`, and `Vt`, such that `A = U diag(S) Vt`; or `S` alone. With `full_matrices`, `U` and `Vt` are square."""

def syevd(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """The eigenvectors of each symmetric matrix as rows, and its eigenvalues, ascending. The largest element of each vector is positive. Only the lower triangle is read."""

def syrk(
    A: NDArray,
    transpose: bool = False,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and its transpose, which comes first if `transpose`."""

def trmm(
    A: NDArray,
    B: NDArray,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of a triangle of `A` and `B`, with `A` on the left unless `rightside`."""

def trsm(
    A: NDArray,
    B: NDArray,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `trmm`, with the inverse of the triangle. A zero on its diagonal is an error."""
