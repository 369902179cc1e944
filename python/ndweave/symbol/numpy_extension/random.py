"""The distributions of `npx.random`, for symbols."""

from typing import Any

from ...base import _ValueError
from ..numpy._symbol import _Symbol
from ..numpy.random import Parameter, Size, _draw

__all__ = ["bernoulli", "normal_n", "uniform_n"]


def bernoulli(
    prob: Parameter | None = None,
    logit: Parameter | None = None,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """See `npx.random.bernoulli`."""
    if (prob is None) == (logit is None):
        raise _ValueError("bernoulli: give either `prob` or `logit`")
    return _draw(
        "bernoulli", size, {"prob": prob, "logit": logit}, is_logit=prob is None, dtype=dtype
    )


def uniform_n(
    low: Parameter = 0.0,
    high: Parameter = 1.0,
    batch_shape: Size = None,
    dtype: Any = None,
    ctx: Any = None,
) -> _Symbol:
    """See `npx.random.uniform_n`."""
    return _draw("uniform_n", batch_shape, {"low": low, "high": high}, dtype=dtype)


def normal_n(
    loc: Parameter = 0.0,
    scale: Parameter = 1.0,
    batch_shape: Size = None,
    dtype: Any = None,
    ctx: Any = None,
) -> _Symbol:
    """See `npx.random.normal_n`."""
    return _draw("normal_n", batch_shape, {"loc": loc, "scale": scale}, dtype=dtype)
