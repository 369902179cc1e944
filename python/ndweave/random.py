"""The seed of the random numbers, and everything in `nd.random`."""

import numbers

from . import _core, _listing
from .base import _ValueError
from .context import Context
from .ndarray import random as _distributions
from .ndarray.random import *

__all__ = ["seed"]
__all__ += _distributions.__all__


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restarts the generator. The same calls then give the same numbers, on any number of threads.

    There is one generator for all threads and contexts, so `ctx` makes no difference. Without a
    seed, each run has other numbers.

    >>> mx.random.seed(7)
    >>> first = nd.random.normal(shape=3).tolist()
    >>> mx.random.seed(7)
    >>> nd.random.normal(shape=3).tolist() == first
    True
    """
    if not isinstance(seed_state, numbers.Integral):
        raise _ValueError(f"seed: the seed must be an integer, not {seed_state!r}")
    _core.seed(int(seed_state) % 2**64)


_listing.hide_imports(__name__)
