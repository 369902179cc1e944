# Generated from the operator table by scripts/stubs.py.

from .._core import NDArray
from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update

def allclose(
    a: NDArray,
    b: NDArray,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 if `|a - b| <= atol + rtol * |b|` everywhere, and otherwise 0."""

def isfinite(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is neither infinite nor NaN, and 0 elsewhere."""

def isinf(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is infinite, and 0 elsewhere."""

def isnan(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is NaN, and 0 elsewhere."""
