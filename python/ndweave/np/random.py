"""Random arrays. The functions draw on the process's generator, which `nd.random` uses too.

`Generator` describes their arguments.

>>> np.random.seed(7)
>>> np.random.normal(5, 0.001, size=2).round()
array([5., 5.])
"""

import contextlib
from typing import Any

from ..random import seed
from ._generator import Generator
from ._native import ndarray

__all__ = [
    "Generator",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "exponential",
    "gamma",
    "gumbel",
    "laplace",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "normal",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "seed",
    "shuffle",
    "standard_normal",
    "uniform",
]

# Pickles then name the public module.
Generator.__module__ = __name__


class _Shared(Generator):
    def _turn(self) -> Any:
        return contextlib.nullcontext()


_shared = _Shared(0)
beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
choice = _shared.choice
exponential = _shared.exponential
gamma = _shared.gamma
gumbel = _shared.gumbel
laplace = _shared.laplace
lognormal = _shared.lognormal
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
normal = _shared.normal
permutation = _shared.permutation
poisson = _shared.poisson
randint = _shared.integers
random = _shared.random
shuffle = _shared.shuffle
standard_normal = _shared.standard_normal
uniform = _shared.uniform


def default_rng(seed: Any = None) -> Generator:
    """A generator with a stream of its own, or the one that is given.

    >>> first, second = np.random.default_rng(7), np.random.default_rng(7)
    >>> np.array_equal(first.random(3), second.random(3))
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)


def rand(*extents: int, **options: Any) -> ndarray:
    """`random`, with the shape as separate arguments.

    >>> np.random.rand(2, 3).shape
    (2, 3)
    """
    return random(extents, **options)


def randn(*extents: int, **options: Any) -> ndarray:
    """`standard_normal`, with the shape as separate arguments.

    >>> np.random.randn(2, 3).shape
    (2, 3)
    """
    return standard_normal(extents, **options)
