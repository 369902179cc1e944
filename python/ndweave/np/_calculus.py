"""Derivatives, integrals and convolutions of sampled values, and polynomials."""

import operator
from typing import Any

from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import Axes, Like, axes_of, check_choice
from ._conversion import cast, converted, together
from ._creation import ones_like, zeros_like
from ._dtypes import float_for, result_type
from ._native import ndarray
from ._running import diff
from ._views import atleast_1d, moveaxis

__all__ = ["convolve", "correlate", "gradient", "polyval", "trapezoid", "vander"]


def _slopes(f: ndarray, spacing: ndarray, edge_order: int) -> ndarray:
    """Along the last axis."""
    length = f.shape[-1]
    if length <= edge_order:
        raise _ValueError(f"gradient: {length} values are too few for `edge_order={edge_order}`")
    if spacing.shape not in ((), (length,)):
        raise _ValueError(
            f"gradient: give a spacing or {length} coordinates, not the shape {spacing.shape}"
        )
    steps = diff(cast(spacing, float_for(spacing.dtype))) if spacing.ndim else spacing
    steps = _native.broadcast_to(cast(steps, f.dtype), length - 1)
    chords, spans = diff(f) / steps, steps[:-1] + steps[1:]
    if spacing.ndim:
        inner = (chords[..., :-1] * steps[1:] + chords[..., 1:] * steps[:-1]) / spans
    else:
        inner = (f[..., 2:] - f[..., :-2]) / spans
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first = first - diff(chords[..., :2]) * steps[:1] / spans[:1]
        last = last + diff(chords[..., -2:]) * steps[-1:] / spans[-1:]
    return _native.concatenate([first, inner, last], -1)


def gradient(f: Like, *varargs: Like, axis: Axes = None, edge_order: int = 1) -> Any:
    """The central differences along each axis, given its spacing or coordinates.

    >>> np.gradient([1, 4, 9], 0.5)
    array([ 6.,  8., 10.])
    """
    check_choice("gradient", "edge_order", edge_order, (1, 2))
    f, *spacings = together([f, *(varargs or [1])])
    f, axes = cast(f, float_for(f.dtype)), axes_of("gradient", axis, f.ndim)
    if len(spacings) == 1 and not spacings[0].ndim:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise _TypeError(f"gradient: there are {len(spacings)} spacings for {len(axes)} axes")
    results = tuple(
        moveaxis(_slopes(moveaxis(f, at, -1), spacing, edge_order), -1, at)
        for at, spacing in zip(axes, spacings, strict=True)
    )
    return results[0] if len(results) == 1 else results


def trapezoid(y: Like, x: Like = None, dx: Like = 1.0, axis: int = -1) -> ndarray:
    """The integral along an axis by the trapezoidal rule, given the coordinates or their spacing.

    >>> np.trapezoid([0, 2, 2], dx=0.5)
    array(1.5)
    """
    if x is not None:
        y, x = together([y, x])
        dx = diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    y = moveaxis(y, axis, -1)
    return converted((y[..., 1:] + y[..., :-1]) * dx / 2.0).sum(-1)


def _convolved(name: str, a: ndarray, v: ndarray, mode: str) -> ndarray:
    check_choice(name, "mode", mode, ("full", "same", "valid"))
    if (a.ndim, v.ndim) != (1, 1) or not (a.size and v.size):
        raise _ValueError(f"{name}: expected two vectors with values, not {a.shape} and {v.shape}")
    a, v = (a, v) if a.size >= v.size else (v, a)
    n, m, dtype = a.size, v.size, result_type(a, v)
    parts = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    start, count = parts[mode]
    if count < m:
        return _native.stack([a[at : at + m] @ v[::-1] for at in range(count)], 0)
    result = zeros_like(a, dtype, shape=n + m - 1)
    for at in range(m):
        part = result[at : at + n]
        part += a * v[at, ...]
    return result[start : start + count]


def convolve(a: Like, v: Like, mode: str = "full") -> ndarray:
    """The convolution of two vectors: all of it, as long as the longer, or where they overlap.

    `mode` is 'full', 'same' or 'valid'. It makes a pass for each value of the shorter vector.

    >>> np.convolve([1, 2, 3], [1, 1])
    array([1, 3, 5, 3])
    """
    a, v = atleast_1d(a, v)
    return _convolved("convolve", a, v, mode)


def correlate(a: Like, v: Like, mode: str = "valid") -> ndarray:
    """The sum of products at each shift of one vector along another. `mode` is as for `convolve`.

    >>> np.correlate([1, 2, 3], [1, 10])
    array([21, 32])
    """
    a, v = atleast_1d(a, v)
    if a.size < v.size:
        # NumPy centres 'same' on the other side then.
        return _convolved("correlate", v, a[::-1], mode)[::-1]
    return _convolved("correlate", a, v[::-1], mode)


def polyval(p: Like, x: Like) -> ndarray:
    """The values of a polynomial, whose highest power is first.

    >>> np.polyval([1, 0, 5], [2, 3])
    array([ 9, 14])
    """
    p, x = together([p, x])
    result = zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


def vander(x: Like, N: int | None = None, increasing: bool = False) -> ndarray:
    """The matrix with `N` powers of each value as a row, the highest first by default.

    >>> np.vander([2, 3], 3).tolist()
    [[4, 2, 1], [9, 3, 1]]
    """
    x = converted(x)
    if x.ndim != 1:
        raise _ValueError(f"vander: expected a vector, not the shape {x.shape}")
    shape = (x.size, x.size if N is None else operator.index(N))
    factors = ones_like(x, result_type(x, "int64"), shape=shape)
    factors[:, 1:] = x[:, None]
    return factors.cumprod(1)[:, :: 1 if increasing else -1]
