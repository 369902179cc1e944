"""The names that nodes get if they are given none."""

from collections import Counter
from typing import Self

from . import _listing
from ._scopes import Stack

__all__ = ["NameManager", "Prefix"]


class NameManager:
    """Numbers the nodes of each operator from 0. In a `with` block, it names this thread's nodes.

    >>> with mx.name.NameManager():
    ...     [mx.sym.relu(mx.sym.var("x")).name for _ in range(2)]
    ['relu0', 'relu1']
    """

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        """`name`, or else `hint` with the next number."""
        if name:
            return name
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    def __enter__(self) -> Self:
        _current()
        _managers.entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _managers.entered.pop()


class Prefix(NameManager):
    """Puts a prefix before every name.

    >>> with mx.name.Prefix("encoder_"):
    ...     mx.sym.relu(mx.sym.var("x")).name
    'encoder_relu0'
    """

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


_managers: Stack[NameManager] = Stack()


def _current() -> NameManager:
    if not _managers.entered:
        _managers.entered.append(NameManager())
    return _managers.entered[-1]


_listing.hide_imports(__name__)
