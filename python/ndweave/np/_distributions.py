"""Distributions that are computed from the few that the engine samples directly."""

from collections.abc import Callable
from typing import Any

from ..base import _ValueError
from ._conversion import as_operand, cast
from ._native import ndarray, select
from ._ufuncs import exp, expm1, hypot, log, sqrt

Draw = Callable[..., ndarray]
"""Takes the name of a distribution and its parameters."""


def plain(name: str) -> Draw:
    return lambda draw, *parameters: draw(name, *parameters)


def log_gamma(draw: Draw, shape: Any) -> ndarray:
    """The logarithm of a gamma value, which for a small shape would itself round to 0."""
    return as_operand(log(draw("gamma", shape + 1, 1)) - draw("exponential", 1 / as_operand(shape)))


def beta(draw: Draw, a: Any, b: Any) -> ndarray:
    return 1 / (1 + exp(log_gamma(draw, b) - log_gamma(draw, a)))


def laplace(draw: Draw, loc: Any, scale: Any) -> ndarray:
    return as_operand(loc + draw("exponential", scale) - draw("exponential", scale))


def _not_negative(draw: Draw, parameter: Any) -> ndarray:
    """The parameter, which like those of the engine's distributions raises when it is read."""
    return as_operand(parameter + 0 * draw("exponential", parameter))


def gumbel(draw: Draw, loc: Any, scale: Any) -> ndarray:
    return as_operand(loc - _not_negative(draw, scale) * log(draw("exponential", 1)))


def binomial(draw: Draw, n: Any, p: Any) -> ndarray:
    left, p = cast(as_operand(n), "float64"), cast(as_operand(p), "float64")
    if not ((left >= 0) & (left % 1 == 0) & (p >= 0) & (p <= 1)).all():
        raise _ValueError(f"binomial: `n` must be whole and `p` from 0 to 1, not {n} and {p}")
    # A trial succeeds if a uniform value is below `p`. The middle one of those values is a beta
    # value, and settles the half on one side of it.
    successes = draw("uniform", 0, 0)
    for remaining in range(int(left.max(initial=0)).bit_length(), 0, -1):
        rank = left // 2 + 1
        middle = (
            draw("uniform", 0, 1) if remaining == 1 else beta(draw, rank, (left + 1 - rank).clip(1))
        )
        is_below = (middle < p) & (left > 0)
        successes += select(is_below, rank, 0)
        left = select(is_below, left - rank, rank - 1)
        p = select(is_below, (p - middle) / (1 - middle), p / middle)
    return successes


def logistic(draw: Draw, loc: Any, scale: Any) -> ndarray:
    odds = draw("exponential", 1) / draw("exponential", 1)
    return as_operand(loc + _not_negative(draw, scale) * log(odds))


def student(draw: Draw, df: Any) -> ndarray:
    return draw("normal", 0, 1) / sqrt(draw("gamma", df / 2, 2) / df)


def fisher(draw: Draw, above: Any, below: Any) -> ndarray:
    return as_operand(draw("gamma", above / 2, 1) / draw("gamma", below / 2, 1) * below / above)


def rayleigh(draw: Draw, scale: Any) -> ndarray:
    return hypot(draw("normal", 0, scale), draw("normal", 0, scale))


def weibull(draw: Draw, a: Any) -> ndarray:
    return draw("exponential", 1) ** (1 / _not_negative(draw, a))


def pareto(draw: Draw, a: Any) -> ndarray:
    return expm1(draw("exponential", 1 / as_operand(a)))
