"""The elementwise functions of symbols that are not ufuncs."""

import math
from typing import Any

from ..symbol import Symbol
from ._symbol import _Symbol, call

__all__ = ["around", "clip", "nan_to_num", "round", "round_", "where"]


def around(x: Symbol, decimals: int = 0, out: None = None) -> _Symbol:
    """`np.around`, for symbols."""
    return call("_npi_around", x, decimals)


round = round_ = around


def clip(
    a: Symbol, a_min: float | None = None, a_max: float | None = None, out: None = None
) -> _Symbol:
    """`np.clip`, with numbers as its bounds."""
    return call(
        "clip", a, -math.inf if a_min is None else a_min, math.inf if a_max is None else a_max
    )


def nan_to_num(
    x: Symbol,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> _Symbol:
    """`np.nan_to_num`, which here always copies."""
    return call("_npi_nan_to_num", x, True, nan, posinf, neginf)


def where(condition: Any, x: Any, y: Any) -> Any:
    """`np.where`, for symbols."""
    if not isinstance(condition, Symbol):
        return x if condition else y
    if isinstance(x, Symbol):
        return call(
            "_npi_where" if isinstance(y, Symbol) else "_npi_where_rscalar", condition, x, y
        )
    if isinstance(y, Symbol):
        return call("_npi_where_lscalar", condition, y, x)
    return call("_npi_where_scalar2", condition, x, y)
