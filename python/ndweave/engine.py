"""MXNet's setting for running operators in bulk. ndweave always fuses them, so it has no effect."""

import contextlib
from collections.abc import Iterator

from . import _listing
from ._scopes import Stack

__all__ = ["bulk", "set_bulk_size"]

_sizes: Stack[int] = Stack()


def set_bulk_size(size: int) -> int:
    """Notes this thread's size, and returns the one before, which is 0 at first."""
    before = _sizes.entered.pop() if _sizes.entered else 0
    _sizes.entered.append(size)
    return before


@contextlib.contextmanager
def bulk(size: int) -> Iterator[None]:
    """A `with` block that has this size.

    >>> with mx.engine.bulk(10):
    ...     (nd.ones(1) + 1).tolist()
    [2.0]
    """
    before = set_bulk_size(size)
    try:
        yield
    finally:
        set_bulk_size(before)


_listing.hide_imports(__name__)
