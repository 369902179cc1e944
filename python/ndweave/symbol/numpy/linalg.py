"""MXNet's `np.linalg`, for symbols."""

import math

import numpy

from ..symbol import Symbol
from ._symbol import Ints, _Symbol, call

__all__ = [
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "norm",
    "pinv",
    "slogdet",
    "solve",
    "svd",
    "tensorinv",
    "tensorsolve",
]

# How `_npi_norm` is told of an order that is no number.
_FLAGS = {None: 1, "fro": 1, "f": 1, "nuc": 2}


def norm(
    x: Symbol, ord: float | str | None = None, axis: Ints | None = None, keepdims: bool = False
) -> _Symbol:
    """`np.linalg.norm`. `ord` may also be 'inf' or '-inf'."""
    if ord is None or (isinstance(ord, str) and ord in _FLAGS):
        flag = -2 if ord is None and axis is None else _FLAGS[ord]
        return call("_npi_norm", x, 2, axis, keepdims, flag)
    if axis is not None and math.isinf(float(ord)):
        # MXNet's operator lacks this order, so a file that it can load needs these steps.
        axes = numpy.atleast_1d(numpy.array(axis)).tolist()
        sums = call("_npi_absolute", x).sum(axes[1:], keepdims=True)
        return call("_np_max" if float(ord) > 0 else "_np_min", sums, axes, keepdims)
    return call("_npi_norm", x, ord, axis, keepdims, -1)


def svd(a: Symbol) -> _Symbol:
    """`np.linalg.svd`, without `full_matrices`."""
    return call("_npi_svd", a)


def cholesky(a: Symbol) -> _Symbol:
    """`np.linalg.cholesky`, for symbols."""
    return call("_npi_cholesky", a)


def inv(a: Symbol) -> _Symbol:
    """`np.linalg.inv`, for symbols."""
    return call("linalg_inverse", a)


def pinv(a: Symbol, rcond: Symbol | float = 1e-15, hermitian: bool = False) -> _Symbol:
    """`np.linalg.pinv`, for symbols."""
    return call("_npi_pinv" if isinstance(rcond, Symbol) else "_npi_pinv_scalar_rcond", a, rcond)


def det(a: Symbol) -> _Symbol:
    """`np.linalg.det`, for symbols."""
    return call("linalg_det", a)


def slogdet(a: Symbol) -> _Symbol:
    """`np.linalg.slogdet`, for symbols."""
    return call("linalg_slogdet", a)


def solve(a: Symbol, b: Symbol) -> _Symbol:
    """`np.linalg.solve`. A `b` with one axis fewer than `a` is a stack of vectors."""
    return call("_npi_solve", a, b)


def tensorinv(a: Symbol, ind: int = 2) -> _Symbol:
    """`np.linalg.tensorinv`, for symbols."""
    return call("_npi_tensorinv", a, ind)


def tensorsolve(a: Symbol, b: Symbol, axes: Ints | None = None) -> _Symbol:
    """`np.linalg.tensorsolve`, for symbols."""
    return call("_npi_tensorsolve", a, b, axes)


def eig(a: Symbol) -> _Symbol:
    """`np.linalg.eig`, for symbols. They are real, so what is not real is NaN."""
    return call("_npi_eig", a)


def eigvals(a: Symbol) -> _Symbol:
    """`np.linalg.eigvals`, for symbols. See `eig`."""
    return call("_npi_eigvals", a)


def eigh(a: Symbol, UPLO: str = "L") -> _Symbol:
    """`np.linalg.eigh`, for symbols."""
    return call("_npi_eigh", a, UPLO)


def eigvalsh(a: Symbol, UPLO: str = "L") -> _Symbol:
    """`np.linalg.eigvalsh`, for symbols."""
    return call("_npi_eigvalsh", a, UPLO)
