"""Derivatives, integrals and convolutions of sampled values, and polynomials."""

import operator
from typing import Any, Literal

from ..base import _TypeError, _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Axes,
    Result,
    axes_of,
    only_if,
    takes_complex,
    takes_complex_if,
)
from ._conversion import as_operand, as_operands, cast
from ._creation import ones_like, zeros_like
from ._cumulative import diff
from ._dtypes import common_dtype, float_for, is_float
from ._fallback import needs_ndweave
from ._native import ndarray
from ._shapes import ndim, size
from ._views import atleast_1d, moveaxis

__all__ = ["convolve", "correlate", "gradient", "polyval", "trapezoid", "vander"]

_LONGEST_FILTER = 32
# The kernel for floats takes up to so many results at a time.
_LEAST_RESULTS = 128
_Mode = Literal["full", "same", "valid"]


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
        before, after = steps[:-1], steps[1:]
        inner = (
            -after / (before * spans) * f[..., :-2]
            + (after - before) / (before * after) * f[..., 1:-1]
            + before / (after * spans) * f[..., 2:]
        )
    else:
        inner = (f[..., 2:] - f[..., :-2]) / spans
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first = first - diff(chords[..., :2]) * steps[:1] / spans[:1]
        last = last + diff(chords[..., -2:]) * steps[-1:] / spans[-1:]
    return _native.concatenate([first, inner, last], -1)


def _has_even_steps(f: ArrayLike, *spacings: ArrayLike, **options: Any) -> bool:
    """NumPy rounds uneven steps in its own way, and refuses `bool` and some steps of 0."""
    is_odd = any(ndim(it) or (isinstance(it, int | float) and it == 0) for it in spacings)
    may_be_bool = getattr(f, "dtype", "bool") == "bool"
    return not (is_odd or may_be_bool) or needs_ndweave(f, *spacings)


@takes_complex
@only_if(_has_even_steps)
def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: Literal[1, 2] = 1
) -> Any:
    """The central differences along each axis, given its spacing or coordinates.

    >>> np.gradient([1, 4, 9], 0.5)
    array([ 6.,  8., 10.])
    """
    f, *spacings = as_operands([f, *(varargs or [1])])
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


@takes_complex
def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Result:
    """The integral along an axis by the trapezoidal rule, given the coordinates or their spacing.

    >>> print(np.trapezoid([0, 2, 2], dx=0.5))
    1.5
    """
    if x is not None:
        y, x = as_operands([y, x])
        dx = diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    y = moveaxis(y, axis, -1)
    return as_operand((y[..., 1:] + y[..., :-1]) * dx / 2.0).sum(-1)


def _has_kernel(a: ArrayLike, v: ArrayLike, mode: str) -> bool:
    if not (type(a) is type(v) is ndarray and a.ndim == v.ndim == 1 and a.size and v.size):
        return False
    count = abs(a.size - v.size) + 1 if mode == "valid" else max(a.size, v.size)
    return count >= _LEAST_RESULTS and common_dtype(a, v) in ("float32", "float64")


def _convolved(name: str, a: ndarray, v: ndarray, mode: str) -> ndarray:
    if (a.ndim, v.ndim) != (1, 1) or not (a.size and v.size):
        raise _ValueError(f"{name}: expected two vectors with values, not {a.shape} and {v.shape}")
    a, v = (a, v) if a.size >= v.size else (v, a)
    n, m, dtype = a.size, v.size, common_dtype(a, v)
    parts = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    start, count = parts[mode]
    if _has_kernel(a, v, mode) and not needs_ndweave(a, v):
        return _native.correlate(a, v[::-1], m - 1 - start, count)
    if count < m:
        return _native.stack([a[at : at + m] @ v[::-1] for at in range(count)], 0)
    # A total of 16-bit floats would stop growing long before it is complete.
    wide = "float32" if is_float(dtype) and dtype.itemsize == 2 else dtype
    result = zeros_like(a, wide, shape=n + m - 1)
    for at in range(m):
        part = result[at : at + n]
        part += cast(a, wide) * v[at, ...]
    return cast(result[start : start + count], dtype)


def _is_quicker(a: ArrayLike, v: ArrayLike, mode: str) -> bool:
    """Without the kernel, there is a pass for each value of the shorter vector."""
    is_short = min(size(a), size(v)) <= _LONGEST_FILTER and ndim(a) == ndim(v) == 1
    return is_short or _has_kernel(a, v, mode) or needs_ndweave(a, v)


@takes_complex_if(needs_ndweave)
@only_if(lambda a, v, mode="full": _is_quicker(a, v, mode))
def convolve(a: ArrayLike, v: ArrayLike, mode: _Mode = "full") -> ndarray:
    """The convolution of two vectors: all of it, as long as the longer, or where they overlap.

    `mode` is 'full', 'same' or 'valid'.

    >>> np.convolve([1, 2, 3], [1, 1])
    array([1, 3, 5, 3])
    """
    a, v = atleast_1d(a, v)
    return _convolved("convolve", a, v, mode)


@takes_complex_if(needs_ndweave)
@only_if(lambda a, v, mode="valid": _is_quicker(a, v, mode))
def correlate(a: ArrayLike, v: ArrayLike, mode: _Mode = "valid") -> ndarray:
    """The sum of products at each shift of one vector along another. `mode` is as for `convolve`.

    >>> np.correlate([1, 2, 3], [1, 10])
    array([21, 32])
    """
    a, v = atleast_1d(a, v)
    v = v.conj()
    if a.size < v.size:
        # NumPy centres 'same' on the other side then.
        return _convolved("correlate", v, a[::-1], mode)[::-1]
    return _convolved("correlate", a, v[::-1], mode)


@takes_complex
@only_if(lambda p, x: (ndim(p) == 1 and len(p)) or needs_ndweave(p, x))
def polyval(p: ArrayLike, x: ArrayLike) -> Result:
    """The values of a polynomial, whose highest power is first.

    >>> np.polyval([1, 0, 5], [2, 3])
    array([ 9, 14])
    """
    p, x = as_operands([p, x])
    result = zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


@only_if(needs_ndweave)
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """The matrix with `N` powers of each value as a row, the highest first by default.

    >>> np.vander([2, 3], 3).tolist()
    [[4, 2, 1], [9, 3, 1]]
    """
    x = as_operand(x)
    if x.ndim != 1:
        raise _ValueError(f"vander: expected a vector, not the shape {x.shape}")
    shape = (x.size, x.size if N is None else operator.index(N))
    factors = ones_like(x, common_dtype(x, "int64"), shape=shape)
    factors[:, 1:] = x[:, None]
    return factors.cumprod(1)[:, :: 1 if increasing else -1]
