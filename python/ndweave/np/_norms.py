"""The norms of `np.linalg`."""

import math
from typing import Any

from ..base import _ValueError
from . import _native
from ._arguments import ArrayLike, Axes, Result, axes_of, check_choice, only_if
from ._conversion import as_operand, cast
from ._creation import eye
from ._fallback import needs_ndweave
from ._linalg import floats, inv, matrices, slogdet, svdvals
from ._native import select
from ._views import expand_dims, moveaxis

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Result:
    """The norm of the values over some axes, or all. `ord` is any number or an infinity.

    >>> print(np.linalg.vector_norm([3, -4]), np.linalg.vector_norm([3, -4], ord=1))
    5.0 7.0
    """
    x = floats(x)
    if isinstance(ord, str):
        raise _ValueError(f"norm: {ord!r} is for matrices; a vector's order is a number")
    if ord == 2:
        return _native.reduce("norm", x, axis, bool(keepdims))
    if ord == math.inf:
        return as_operand(abs(x).max(axis, keepdims=keepdims, initial=None if x.size else 0))
    if ord == -math.inf:
        return as_operand(abs(x).min(axis, keepdims=keepdims))
    if ord in (0, 1):
        return (abs(x) if ord else cast(x != 0, x.real.dtype)).sum(axis, keepdims=keepdims)
    total = (abs(x) ** float(ord)).sum(axis, keepdims=keepdims)
    # The root has no finite slope at 0, where the gradient of a norm is taken to be 0.
    root = select(total == 0, 1, total) ** (1 / float(ord))
    return select(total == 0, 0 if ord > 0 else math.inf, root)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Result:
    """The norm of each matrix. `ord` is 'fro', 'nuc', or plus or minus 1, 2 or infinity.

    >>> print(np.linalg.matrix_norm([[1, -2], [3, 4]], ord=1))
    6.0
    """
    check_choice("matrix_norm", "ord", ord, ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    x = floats(x).mT
    # An empty matrix may have a huge other extent, which would take too long to reduce over.
    if ord == "fro" or (ord in (1, math.inf) and not x.size):
        result = vector_norm(x, axis=(-2, -1))
    else:
        sizes = svdvals(x) if ord in ("nuc", 2, -2) else abs(x).sum(-1 if ord in (1, -1) else -2)
        result = vector_norm(sizes, axis=-1, ord=1 if isinstance(ord, str) else ord * math.inf)
    return result[..., None, None] if keepdims else result


def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Result:
    """`matrix_norm` over two axes, or else `vector_norm`. The default is the root of the squares.

    >>> np.linalg.norm([[3, 4], [0, 1]], axis=1)
    array([5., 1.])
    """
    x = floats(x)
    order: Any = ord
    axes = axes_of("norm", axis, x.ndim)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else order)
    if len(axes) != 2:
        raise _ValueError(f"norm: expected one axis or two, not {axes}; use vector_norm")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=order)
    return expand_dims(result, axes) if keepdims else result


@only_if(needs_ndweave)
def cond(x: ArrayLike, p: Any = None) -> Result:
    """The norm of each matrix times that of its inverse. The default `p` is 2.

    >>> print(np.linalg.cond([[4, 0], [0, 2]]))
    2.0
    """
    if p in (None, 2, -2):
        values = svdvals(x)
        most, least = values[..., 0], values[..., -1]
        return least / most if p == -2 else select(most == 0, math.inf, most / least)
    x = matrices("cond", x)
    is_singular = slogdet(_native.constant(x)).sign == 0
    regular = select(
        is_singular[..., None, None], eye(x.shape[-1], dtype=bool, device=x.context), x
    )
    return select(is_singular, math.inf, matrix_norm(x, ord=p) * matrix_norm(inv(regular), ord=p))
