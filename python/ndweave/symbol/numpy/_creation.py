"""Symbols that are made from numbers or read from files. `ctx` has no effect on a graph."""

import os
from typing import Any

from .. import _creation
from ..symbol import Symbol
from ._symbol import Ints, _Symbol, call

__all__ = [
    "arange",
    "blackman",
    "diag_indices_from",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "hamming",
    "hanning",
    "identity",
    "indices",
    "linspace",
    "load",
    "load_json",
    "logspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def zeros(shape: Ints, dtype: Any = None, order: str = "C", ctx: Any = None) -> _Symbol:
    """`np.zeros`. An extent of -1 is inferred from the rest of the graph."""
    return call("_npi_zeros", shape, dtype=dtype)


def ones(shape: Ints, dtype: Any = None, order: str = "C", ctx: Any = None) -> _Symbol:
    """`np.ones`. An extent of -1 is inferred from the rest of the graph."""
    return call("_npi_ones", shape, dtype=dtype)


def full(
    shape: Ints,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.full`, of a number or a symbol."""
    if isinstance(fill_value, Symbol):
        result = call("_npi_broadcast_to", fill_value, shape)
        return result if dtype is None else result.astype(dtype)
    if isinstance(fill_value, bool):
        fill_value, dtype = int(fill_value), dtype or "bool"
    return call("_full", shape, dtype=dtype, value=fill_value)


def full_like(
    a: Symbol,
    fill_value: float,
    dtype: Any = None,
    order: str = "C",
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.full_like`, for symbols."""
    return call("_npi_full_like", a, fill_value + 0, dtype=dtype)


def zeros_like(
    a: Symbol, dtype: Any = None, order: str = "C", ctx: Any = None, out: None = None
) -> _Symbol:
    """`np.zeros_like`, for symbols."""
    return full_like(a, 0, dtype)


def ones_like(
    a: Symbol, dtype: Any = None, order: str = "C", ctx: Any = None, out: None = None
) -> _Symbol:
    """`np.ones_like`, for symbols."""
    return full_like(a, 1, dtype)


def empty_like(
    prototype: Symbol, dtype: Any = None, order: str = "C", subok: bool = False, shape: None = None
) -> _Symbol:
    """`np.empty_like`. Nothing can write to a symbol, so it is zeros."""
    return full_like(prototype, 0, dtype)


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.eye`, for symbols."""
    return call("_npi_eye", N, M, k, dtype=dtype)


def identity(n: int, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.identity`, for symbols."""
    return call("_npi_identity", (n, n), dtype=dtype)


def arange(
    start: float,
    stop: float | None = None,
    step: float | None = 1,
    dtype: Any = None,
    ctx: Any = None,
) -> _Symbol:
    """`np.arange`, for symbols."""
    return call("_npi_arange", *((0, start) if stop is None else (start, stop)), step, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> Any:
    """`np.linspace`, between two numbers."""
    values, steps = call("_linspace", start, stop, num, endpoint, dtype=dtype), num - endpoint
    return (values, (stop - start) / steps if steps > 0 else float("nan")) if retstep else values


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Any = None,
) -> _Symbol:
    """`np.logspace`, between two numbers."""
    return call("_npi_logspace", start, stop, num, endpoint, base, dtype=dtype)


def indices(dimensions: Ints, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.indices`, which here are int32 by default."""
    return call("_npi_indices", dimensions, dtype)


def diag_indices_from(arr: Symbol) -> _Symbol:
    """`np.diag_indices_from`, as one array with a row for each axis."""
    return call("_npi_diag_indices_from", arr)


def hanning(M: int, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.hanning`, for symbols."""
    return call("_npi_hanning", M, dtype=dtype)


def hamming(M: int, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.hamming`, for symbols."""
    return call("_npi_hamming", M, dtype=dtype)


def blackman(M: int, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.blackman`, for symbols."""
    return call("_npi_blackman", M, dtype=dtype)


def load(fname: str | os.PathLike[str]) -> _Symbol:
    """`mx.sym.load`, as one of NumPy's symbols."""
    return _creation.load(fname).as_np_ndarray()


def load_json(json_str: str) -> _Symbol:
    """`mx.sym.load_json`, as one of NumPy's symbols."""
    return _creation.load_json(json_str).as_np_ndarray()
