"""Random arrays. The functions draw on the process's generator, which `nd.random` uses too.

`Generator` describes their arguments.

>>> np.random.seed(7)
>>> np.random.normal(5, 0.001, size=2).round()
array([5., 5.])
"""

import contextlib
import operator
from typing import Any

import numpy

from .. import random as _random
from . import _absent
from ._generator import Generator
from ._native import ndarray

__all__ = [
    "Generator",
    "RandomState",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "rayleigh",
    "seed",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
    "weibull",
]

# Pickles then name the public module.
Generator.__module__ = __name__


class RandomState(Generator):
    """A `Generator` that also has the names of NumPy's older interface.

    >>> np.random.RandomState(7).randn(2, 3).shape
    (2, 3)
    """

    randint = Generator.integers
    random_sample = Generator.random

    def seed(self, seed: Any = None) -> None:
        """Restarts the stream."""
        self._state = Generator(seed)._state

    def rand(self, *extents: int, **options: Any) -> ndarray:
        """`random`, with the shape as separate arguments."""
        return self.random(extents, **options)

    def randn(self, *extents: int, **options: Any) -> ndarray:
        """`standard_normal`, with the shape as separate arguments."""
        return self.standard_normal(extents, **options)


class _Shared(RandomState):
    """Draws on the process's stream, and so has none of its own."""

    def __init__(self) -> None:
        self._state = None

    def _turn(self) -> Any:
        return contextlib.nullcontext()


_shared = _Shared()
beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
uniform = _shared.uniform
weibull = _shared.weibull


def default_rng(seed: Any = None) -> Generator:
    """A generator with a stream of its own, or the one that is given.

    >>> first, second = np.random.default_rng(7), np.random.default_rng(7)
    >>> np.array_equal(first.random(3), second.random(3))
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)


def seed(seed: Any = None) -> None:
    """Restarts the process's generator: from an integer, several, or else unpredictably.

    >>> np.random.seed(7)
    """
    is_one = seed is not None and numpy.ndim(seed) == 0
    _random.seed(operator.index(seed) if is_one else int(Generator(seed).integers(2**62)))


vars()["__getattr__"] = _absent.explain("numpy.random")
