"""Counting values in bins."""

from collections.abc import Sequence

import numpy as np

from .._core import NDArray
from . import _internal
from ._creation import array

__all__ = ["histogram"]


def histogram(
    a: NDArray, bins: int | NDArray | Sequence[float] = 10, range: Sequence[float] | None = None
) -> Sequence[NDArray]:
    """The count in each bin, as int64, and the edges. The last bin includes its far edge.

    `bins` is the ascending edges, or a number of even bins over `range`. Without a `range`, the
    call waits for the least and the greatest element, and both results are float32, as in MXNet.

    >>> [y.tolist() for y in nd.histogram(nd.array([0, 1, 2, 2, 9]), 2, (0, 2))]
    [[1, 3], [0.0, 1.0, 2.0]]
    """
    results: list[NDArray]
    if not isinstance(bins, int | np.integer):
        edges = bins if isinstance(bins, NDArray) else array(bins, a.context, "float64")
        results = _internal._histogram(a, edges)
    elif range is not None:
        results = _internal._histogram(a, bin_cnt=bins, range=range)
    else:
        limits = (a.min().item(), a.max().item()) if a.size else (0, 1)
        results = [y.astype("float32") for y in histogram(a, bins, limits)]
    return results
