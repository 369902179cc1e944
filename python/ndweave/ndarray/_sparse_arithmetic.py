"""Arithmetic that keeps sparse storage where Python's operators do."""

from collections.abc import Callable
from typing import Any

from .._core import NDArray
from . import _arithmetic, op

__all__ = ["add", "divide", "multiply", "subtract"]


def _apply(alike: Callable[..., Any], broadcast: Callable[..., Any], lhs: Any, rhs: Any) -> Any:
    is_alike = isinstance(lhs, NDArray) and isinstance(rhs, NDArray) and lhs.shape == rhs.shape
    return (alike if is_alike else broadcast)(lhs, rhs)


def add(lhs: Any, rhs: Any) -> Any:
    """The elementwise sum. Two arrays of one shape and storage type give that type.

    >>> a = nd.eye(2).tostype("csr")
    >>> nd.sparse.add(a, a).stype
    'csr'
    """
    return _apply(op.elemwise_add, _arithmetic.add, lhs, rhs)


def subtract(lhs: Any, rhs: Any) -> Any:
    """The elementwise difference. Two arrays of one shape and storage type give that type.

    >>> a = nd.eye(2).tostype("csr")
    >>> nd.sparse.subtract(a, a).data.size
    0
    """
    return _apply(op.elemwise_sub, _arithmetic.subtract, lhs, rhs)


def multiply(lhs: Any, rhs: Any) -> Any:
    """The elementwise product. It is sparse if either of two arrays of one shape is.

    >>> nd.sparse.multiply(nd.ones((2, 2)), nd.eye(2).tostype("csr")).stype
    'csr'
    """
    return _apply(op.elemwise_mul, _arithmetic.multiply, lhs, rhs)


def divide(lhs: Any, rhs: Any) -> Any:
    """The elementwise quotient. A sparse array that is divided by a number stays sparse.

    >>> nd.sparse.divide(nd.eye(2).tostype("csr"), 4).data.tolist()
    [0.25, 0.25]
    """
    return _apply(op.elemwise_div, _arithmetic.divide, lhs, rhs)
