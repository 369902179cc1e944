"""Tables of classes by name, from which initialisers and metrics are made.

>>> class Shape:
...     def __init__(self, side=1):
...         self.side = side
>>> register = mx.registry.get_register_func(Shape, "shape")
>>> create = mx.registry.get_create_func(Shape, "shape")
>>> @register
... class Square(Shape):
...     pass
>>> create("square", 2).side, create('["square", {"side": 3}]').side
(2, 3)
"""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from . import _listing
from .base import _TypeError, _ValueError

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]

_T = TypeVar("_T")
_Class = TypeVar("_Class", bound=type)
_REGISTRY: defaultdict[type, dict[str, Any]] = defaultdict(dict)


class _Register(Protocol):
    def __call__(self, klass: _Class, name: str | None = None) -> _Class: ...


class _Alias(Protocol):
    def __call__(self, *aliases: str) -> Callable[[_Class], _Class]: ...


def get_registry(base_class: type[_T]) -> dict[str, type[_T]]:
    """A copy of the table of this class's subclasses, by their names in lower case."""
    return dict(_REGISTRY[base_class])


def get_register_func(base_class: type, nickname: str) -> _Register:
    """A decorator that adds a subclass to the table. Messages call such a class a `nickname`."""
    table = _REGISTRY[base_class]

    def register(klass: _Class, name: str | None = None) -> _Class:
        """Makes the class known to `create`, by `name` or else by its own, in any case."""
        if not (isinstance(klass, type) and issubclass(klass, base_class)):
            raise _TypeError(f"register: {klass!r} is not a subclass of {base_class.__name__}")
        name = (name or klass.__name__).lower()
        if table.get(name, klass) is not klass:
            message = f"the {nickname} {name!r} was {table[name]!r}, and is now {klass!r}"
            warnings.warn(message, stacklevel=2)
        table[name] = klass
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> _Alias:
    """A function that takes names, and gives a decorator that registers a class under each."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[_Class], _Class]:
        """A decorator that makes the class known to `create` by each of these names."""

        def register_all(klass: _Class) -> _Class:
            for name in aliases:
                register(klass, name)
            return klass

        return register_all

    return alias


def get_create_func(base_class: type[_T], nickname: str) -> Callable[..., _T]:
    """A function that makes an instance of a registered class."""
    table = _REGISTRY[base_class]

    def create(*args: Any, **kwargs: Any) -> _T:
        """An instance, from a name and arguments, or from a dict or JSON text that holds both.

        An instance is returned as it is.
        """
        wanted, *rest = args or [kwargs.pop(nickname, None)]
        is_json = isinstance(wanted, str) and wanted.startswith(("[", "{"))
        if isinstance(wanted, str) and not is_json:
            if wanted.lower() not in table:
                known = ", ".join(sorted(table))
                raise _ValueError(f"create: there is no {nickname} {wanted!r}; there are {known}")
            made: _T = table[wanted.lower()](*rest, **kwargs)
            return made
        if not (is_json or isinstance(wanted, base_class | dict)):
            expected = f"a name or an instance of {base_class.__name__}"
            raise _TypeError(f"create: the {nickname} must be {expected}, not {wanted!r}")
        if rest or kwargs:
            raise _TypeError(f"create: the {nickname} {wanted!r} takes no further arguments")
        if isinstance(wanted, base_class):
            return wanted
        described = json.loads(wanted) if is_json else wanted
        if isinstance(described, dict):
            return create(**described)
        return create(described[0], **described[1])

    return create


_listing.hide_imports(__name__)
