"""Statistical checks of a generator, which is a function from a count to that many samples."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._comparing import values_of

__all__ = ["chi_square_check", "gen_buckets_probs_with_ppf", "mean_check", "var_check"]
__all__ += ["verify_generator"]

_Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Intervals that are equally likely under a quantile function, and their probabilities."""
    edges = [ppf(at / nbuckets) for at in range(nbuckets + 1)]
    return list(itertools.pairwise(edges)), [1 / nbuckets] * nbuckets


def mean_check(generator: _Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the mean of the samples is within three standard errors of `mu`."""
    mean = values_of(generator(nsamples)).mean(dtype=float)
    return bool(abs(mean - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: _Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the variance of normal samples is within three standard errors of `sigma ** 2`."""
    variance = values_of(generator(nsamples)).var(dtype=float, ddof=1)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: _Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, Any, Any]:
    """Pearson's p-value, and the counts observed and expected. It needs SciPy.

    A bucket is a value, or a pair of bounds that includes the lower one.
    """
    from scipy.stats import chi2

    samples = values_of(generator(nsamples)).astype(float)
    hits = (
        (it[0] <= samples) & (samples < it[1]) if isinstance(it, list | tuple) else samples == it
        for it in buckets
    )
    observed, expected = np.array([it.sum() for it in hits]), np.array(probs) * nsamples
    statistic = ((observed - expected) ** 2 / expected).sum()
    return float(chi2.sf(statistic, len(buckets) - 1)), observed, expected


def verify_generator(
    generator: _Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of repeated `chi_square_check`s. Fails if too few of them exceed `alpha`."""
    values = [chi_square_check(generator, buckets, probs, nsamples)[0] for _ in range(nrepeat)]
    if sum(it > alpha for it in values) < nrepeat * success_rate:
        raise AssertionError(f"the samples do not fit the distribution: the p-values are {values}")
    return values
