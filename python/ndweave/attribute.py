"""Attributes for all the nodes that are made in a block."""

from collections import defaultdict
from collections.abc import Mapping
from typing import ClassVar, Self

from . import _listing
from ._scopes import Stack
from .base import _ValueError

__all__ = ["AttrScope"]

_scopes: Stack[dict[str, str]] = Stack()


def _checked(attributes: Mapping[str, object] | None) -> dict[str, str]:
    for key, value in (attributes or {}).items():
        if not isinstance(value, str):
            raise _ValueError(f"the attribute {key!r} must be a string, not {value!r}")
    return {key: str(value) for key, value in (attributes or {}).items()}


def _in_scope(attributes: Mapping[str, object] | None) -> dict[str, str]:
    return (_scopes.entered[-1] if _scopes.entered else {}) | _checked(attributes)


class AttrScope:
    """In a `with` block, gives its attributes to each node that this thread makes.

    >>> with mx.AttrScope(lr_mult="0.1"):
    ...     mx.sym.var("w").attr("lr_mult")
    '0.1'
    """

    # How many loop bodies and branches have had each name.
    _subgraph_names: ClassVar[dict[str, int]] = defaultdict(int)

    def __init__(self, **kwargs: str) -> None:
        self._attributes = _checked(kwargs)

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, with those of `attr` on top."""
        return self._attributes | _checked(attr)

    def __enter__(self) -> Self:
        _scopes.entered.append(_in_scope(self._attributes))
        return self

    def __exit__(self, *exception: object) -> None:
        _scopes.entered.pop()


_listing.hide_imports(__name__)
