"""Products of symbols."""

import numbers
from typing import Any

from ..symbol import Symbol
from ._manipulation import ravel
from ._symbol import _Symbol, call

__all__ = ["dot", "einsum", "inner", "matmul", "outer", "polyval", "tensordot", "trace", "vdot"]


def dot(a: Symbol, b: Symbol, out: None = None) -> _Symbol:
    """`np.dot`, for symbols."""
    return call("_np_dot", a, b)


def matmul(a: Symbol, b: Symbol, out: None = None) -> _Symbol:
    """`np.matmul`, for symbols."""
    return call("_npi_matmul", a, b)


def tensordot(a: Symbol, b: Symbol, axes: Any = 2) -> _Symbol:
    """`np.tensordot`, for symbols."""
    if isinstance(axes, numbers.Integral):
        return call("_npi_tensordot_int_axes", a, b, axes)
    left, right = axes
    return call("_npi_tensordot", a, b, left, right)


def inner(a: Symbol, b: Symbol) -> _Symbol:
    """`np.inner`, of symbols with at least one axis."""
    return tensordot(a, b, (-1, -1))


def outer(a: Symbol, b: Symbol) -> _Symbol:
    """`np.outer`, for symbols."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Symbol, b: Symbol) -> _Symbol:
    """`np.vdot`, for symbols."""
    return tensordot(ravel(a), ravel(b), 1)


def einsum(
    subscripts: str, *operands: Symbol, out: None = None, optimize: object = False
) -> _Symbol:
    """`np.einsum`, for symbols."""
    return call("_npi_einsum", *operands, subscripts=subscripts, optimize=int(bool(optimize)))


def trace(a: Symbol, offset: int = 0, axis1: int = 0, axis2: int = 1, out: None = None) -> _Symbol:
    """`np.trace`, for symbols."""
    return call("_np_trace", a, offset, axis1, axis2)


def polyval(p: Symbol, x: Symbol) -> _Symbol:
    """`np.polyval`, for symbols."""
    return call("_npi_polyval", p, x)
