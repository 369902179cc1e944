"""MXNet's `np.random`, for symbols. A parameter may be a number or a symbol."""

from typing import Any

from ..symbol import Symbol
from ._manipulation import expand_dims, take
from ._products import matmul
from ._symbol import Ints, _Symbol, call
from .linalg import cholesky

__all__ = [
    "beta",
    "chisquare",
    "choice",
    "exponential",
    "gamma",
    "gumbel",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "normal",
    "pareto",
    "power",
    "rand",
    "randint",
    "rayleigh",
    "uniform",
    "weibull",
]

Parameter = Symbol | float
Size = Ints | None


def _draw(operator: str, size: Size, parameters: dict[str, Any], **options: Any) -> _Symbol:
    """Each parameter that is a symbol is an input, and its attribute is None."""
    arrays = [it for it in parameters.values() if isinstance(it, Symbol)]
    numbers = {key: None if isinstance(it, Symbol) else it for key, it in parameters.items()}
    return call(
        f"_npi_{operator}", *arrays, size=None if size == () else size, **numbers, **options
    )


def uniform(
    low: Parameter = 0.0,
    high: Parameter = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.uniform`, for symbols."""
    return _draw("uniform", size, {"low": low, "high": high}, dtype=dtype)


def rand(*size: int, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.random.rand`, for symbols."""
    return uniform(size=size, dtype=dtype)


def randint(
    low: int,
    high: int | None = None,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.randint`, between two numbers."""
    bounds = (0, low) if high is None else (low, high)
    return call("random_randint", *bounds, () if size is None else size, dtype=dtype or "int64")


def normal(
    loc: Parameter = 0.0,
    scale: Parameter = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.normal`, for symbols."""
    return _draw("normal", size, {"loc": loc, "scale": scale}, dtype=dtype)


def lognormal(
    mean: Parameter = 0.0,
    sigma: Parameter = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.lognormal`, for symbols."""
    return call("_npi_exp", normal(mean, sigma, size, dtype))


def multivariate_normal(mean: Symbol, cov: Symbol, size: Size = None) -> _Symbol:
    """`np.random.multivariate_normal`, with `size` before the shape that the parameters share."""
    factor = cholesky(cov)
    zeros = call("_npi_full_like", call("_npi_add", mean, factor[..., 0]), 0)
    noise = _draw("normal_n", size, {"loc": zeros, "scale": 1.0})
    return call("_npi_add", mean, matmul(factor, expand_dims(noise, -1))[..., 0])


def logistic(
    loc: Parameter = 0.0,
    scale: Parameter = 1.0,
    size: Size = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.logistic`, for symbols."""
    return _draw("logistic", size, {"loc": loc, "scale": scale})


def gumbel(
    loc: Parameter = 0.0,
    scale: Parameter = 1.0,
    size: Size = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.gumbel`, for symbols."""
    return _draw("gumbel", size, {"loc": loc, "scale": scale})


def gamma(
    shape: Parameter,
    scale: Parameter = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.gamma`, for symbols."""
    return _draw("gamma", size, {"shape": shape, "scale": scale}, dtype=dtype)


def beta(
    a: Parameter, b: Parameter, size: Size = None, dtype: Any = None, ctx: Any = None
) -> _Symbol:
    """`np.random.beta`, for symbols."""
    # Both draws need the shape to which the two parameters broadcast.
    first, second = (gamma(own + 0 * other, 1, size, "float64") for own, other in [(a, b), (b, a)])
    return (first / (first + second)).astype(dtype or "float32")


def chisquare(df: Parameter, size: Size = None, dtype: Any = None, ctx: Any = None) -> _Symbol:
    """`np.random.chisquare`, for symbols."""
    return gamma(df / 2, 2, size, dtype)


def exponential(
    scale: Parameter = 1.0, size: Size = None, ctx: Any = None, out: None = None
) -> _Symbol:
    """`np.random.exponential`, for symbols."""
    return _draw("exponential", size, {"scale": scale})


def rayleigh(
    scale: Parameter = 1.0, size: Size = None, ctx: Any = None, out: None = None
) -> _Symbol:
    """`np.random.rayleigh`, for symbols."""
    return _draw("rayleigh", size, {"scale": scale})


def weibull(a: Parameter, size: Size = None, ctx: Any = None, out: None = None) -> _Symbol:
    """`np.random.weibull`, for symbols."""
    return _draw("weibull", size, {"a": a})


def pareto(a: Parameter, size: Size = None, ctx: Any = None, out: None = None) -> _Symbol:
    """`np.random.pareto`, for symbols."""
    return _draw("pareto", size, {"a": a})


def power(a: Parameter, size: Size = None) -> _Symbol:
    """`np.random.power`, for symbols."""
    return _draw("powerd", size, {"a": a})


def choice(
    a: Symbol | int,
    size: Size = None,
    replace: bool = True,
    p: Symbol | None = None,
    ctx: Any = None,
    out: None = None,
) -> _Symbol:
    """`np.random.choice`, for symbols."""
    arrays = [it for it in (a, p) if isinstance(it, Symbol)]
    count = None if isinstance(a, Symbol) else a
    positions = call(
        "_npi_choice", *arrays, a=count, size=size, replace=replace, weighted=p is not None
    )
    return take(a, positions, 0) if isinstance(a, Symbol) else positions


def multinomial(n: int, pvals: Any, size: Size = None) -> _Symbol:
    """`np.random.multinomial`, for symbols."""
    return _draw("multinomial", size, {"pvals": pvals}, n=n)
