"""Random numbers in a graph. The parameters are numbers or symbols, as in `nd.random`.

>>> mx.sym.random.uniform(2, 3, shape=4).eval()[0].shape
(4,)
"""

from typing import Any

from .symbol import Symbol, call

__all__ = [
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "multinomial",
    "negative_binomial",
    "normal",
    "poisson",
    "randint",
    "randn",
    "shuffle",
    "uniform",
]

_Parameter = Symbol | float


def _draw(name: str, parameters: list[Any], shape: Any, dtype: Any, others: Any) -> Symbol:
    kind = "sample" if any(isinstance(it, Symbol) for it in parameters) else "random"
    if dtype is not None:
        others["dtype"] = dtype
    return call(f"_{kind}_{name}", *parameters, shape=shape, **others)


def uniform(
    low: _Parameter = 0, high: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.uniform`."""
    return _draw("uniform", [low, high], shape, dtype, kwargs)


def normal(
    loc: _Parameter = 0, scale: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.normal`."""
    return _draw("normal", [loc, scale], shape, dtype, kwargs)


def randn(*shape: int, **kwargs: Any) -> Symbol:
    """See `nd.random.randn`."""
    return normal(shape=shape, **kwargs)


def exponential(
    scale: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.exponential`."""
    return _draw("exponential", [1.0 / scale], shape, dtype, kwargs)


def gamma(
    alpha: _Parameter = 1, beta: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.gamma`."""
    return _draw("gamma", [alpha, beta], shape, dtype, kwargs)


def poisson(lam: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """See `nd.random.poisson`."""
    return _draw("poisson", [lam], shape, dtype, kwargs)


def negative_binomial(
    k: _Parameter = 1, p: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.negative_binomial`."""
    return _draw("negative_binomial", [k, p], shape, dtype, kwargs)


def generalized_negative_binomial(
    mu: _Parameter = 1, alpha: _Parameter = 1, shape: Any = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """See `nd.random.generalized_negative_binomial`."""
    return _draw("generalized_negative_binomial", [mu, alpha], shape, dtype, kwargs)


def randint(low: int, high: int, shape: Any = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """See `nd.random.randint`."""
    return _draw("randint", [low, high], shape, dtype, kwargs)


def multinomial(
    data: Symbol, shape: Any = None, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
) -> Symbol:
    """As `nd.random.multinomial`, but with the log-probabilities by default, as in MXNet."""
    return call("_sample_multinomial", data, shape, get_prob, dtype, **kwargs)


def shuffle(data: Symbol, **kwargs: Any) -> Symbol:
    """See `nd.random.shuffle`."""
    return call("_shuffle", data, **kwargs)
