"""Random arrays. `mx.random.seed` makes them repeatable.

Parameters are numbers, and the result has the given `shape`; or they are arrays, and there are
`shape` draws for each of their elements. A bad parameter raises when the result is read.
"""

import math
from typing import Any, cast

from .._core import NDArray
from .._table import OPERATORS
from ..context import Context
from . import _internal, op
from ._creation import _DType, _Shape

__all__ = [
    "exponential",
    "exponential_like",
    "gamma",
    "gamma_like",
    "generalized_negative_binomial",
    "generalized_negative_binomial_like",
    "multinomial",
    "negative_binomial",
    "negative_binomial_like",
    "normal",
    "normal_like",
    "poisson",
    "poisson_like",
    "randint",
    "randn",
    "shuffle",
    "uniform",
    "uniform_like",
]

_Parameter = NDArray | float

shuffle = _internal._shuffle
uniform_like = _internal._random_uniform_like
normal_like = _internal._random_normal_like
exponential_like = _internal._random_exponential_like
gamma_like = _internal._random_gamma_like
poisson_like = _internal._random_poisson_like
negative_binomial_like = _internal._random_negative_binomial_like
generalized_negative_binomial_like = _internal._random_generalized_negative_binomial_like


def _draw(
    name: str,
    parameters: tuple[_Parameter, ...],
    shape: _Shape | None,
    dtype: _DType,
    ctx: Context | None,
    out: NDArray | None,
) -> NDArray:
    like = next((value for value in parameters if isinstance(value, NDArray)), None)
    if like is None:
        return cast(NDArray, OPERATORS[f"_random_{name}"](*parameters, shape, ctx, dtype, out))
    zeros = op.zeros_like(like, dtype="float64")
    arrays = (value if isinstance(value, NDArray) else zeros + value for value in parameters)
    return cast(NDArray, OPERATORS[f"_sample_{name}"](*arrays, shape, dtype, out))


def uniform(
    low: _Parameter = 0,
    high: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Uniform values from `low` up to `high`, which is left out.

    >>> round(nd.random.uniform(2, 4, shape=100_000).mean().item())
    3
    """
    return _draw("uniform", (low, high), shape, dtype, ctx, out)


def normal(
    loc: _Parameter = 0,
    scale: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Normal values with the mean `loc` and the standard deviation `scale`.

    >>> round(nd.random.normal(2, 4, shape=100_000).mean().item())
    2
    """
    return _draw("normal", (loc, scale), shape, dtype, ctx, out)


def exponential(
    scale: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Exponential values with the mean `scale`.

    >>> round(nd.random.exponential(2, shape=100_000).mean().item())
    2
    """
    rate = (
        1 / scale.astype("float64")
        if isinstance(scale, NDArray)
        else 1 / scale
        if scale
        else math.inf
    )
    return _draw("exponential", (rate,), shape, dtype, ctx, out)


def gamma(
    alpha: _Parameter = 1,
    beta: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Gamma values with the shape `alpha` and the scale `beta`.

    >>> round(nd.random.gamma(2, 3, shape=100_000).mean().item())
    6
    """
    return _draw("gamma", (alpha, beta), shape, dtype, ctx, out)


def poisson(
    lam: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Poisson counts with the mean `lam`.

    >>> round(nd.random.poisson(4, shape=100_000).mean().item())
    4
    """
    return _draw("poisson", (lam,), shape, dtype, ctx, out)


def negative_binomial(
    k: _Parameter = 1,
    p: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The failures before `k` successes, each of probability `p`.

    >>> round(nd.random.negative_binomial(3, 0.5, shape=100_000).mean().item())
    3
    """
    return _draw("negative_binomial", (k, p), shape, dtype, ctx, out)


def generalized_negative_binomial(
    mu: _Parameter = 1,
    alpha: _Parameter = 1,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Counts with the mean `mu` and the variance `mu + alpha * mu**2`.

    >>> round(nd.random.generalized_negative_binomial(4, 0.5, shape=100_000).mean().item())
    4
    """
    return _draw("generalized_negative_binomial", (mu, alpha), shape, dtype, ctx, out)


def randn(
    *shape: int,
    loc: float = 0,
    scale: float = 1,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`normal`, with the extents as separate arguments.

    >>> nd.random.randn(2, 3).shape
    (2, 3)
    """
    return normal(loc, scale, shape or None, dtype, ctx, out)


def randint(
    low: int,
    high: int,
    shape: _Shape | None = None,
    dtype: _DType = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Integers from `low` up to `high`, which is left out. The dtype is int32 unless given.

    >>> sorted(set(nd.random.randint(1, 4, shape=1000).tolist()))
    [1, 2, 3]
    """
    return _draw("randint", (low, high), shape, dtype, ctx, out)


def multinomial(
    data: NDArray,
    shape: _Shape | None = None,
    get_prob: bool = False,
    out: NDArray | list[NDArray] | None = None,
    dtype: _DType = "int32",
    name: str | None = None,
) -> Any:
    """`shape` positions on the last axis of `data`, drawn with its values as weights.

    With `get_prob`, a list of those and the logarithms of their weights.

    >>> nd.random.multinomial(nd.array([[0, 1], [1, 0]])).tolist()
    [1, 0]
    """
    return OPERATORS["_sample_multinomial"](data, shape, get_prob, dtype, out)
