"""A less common sampler."""

from collections.abc import Iterator

from ... import _listing, _missing
from ...base import _ValueError
from ..data import Sampler

__all__ = ["IntervalSampler"]


class IntervalSampler(Sampler):
    """Every `interval`th number below `length`. With `rollover`, the same from 1, from 2 and so on.

    >>> list(mx.gluon.contrib.data.IntervalSampler(7, 3))
    [0, 3, 6, 1, 4, 2, 5]
    """

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        if not 0 < interval <= length:
            raise _ValueError(
                f"IntervalSampler: `interval` is {interval}, for a length of {length}"
            )
        self._runs = [
            range(first, length, interval) for first in range(interval if rollover else 1)
        ]

    def __iter__(self) -> Iterator[int]:
        return (index for run in self._runs for index in run)

    def __len__(self) -> int:
        return sum(map(len, self._runs))


_listing.hide_imports(__name__)
_missing.explain(__name__)
