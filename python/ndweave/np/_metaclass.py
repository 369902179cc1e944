"""Classes of ours that stand for one of NumPy's."""

from typing import Any

COUNTERPARTS: dict[type, tuple[type, ...]] = {}
"""For each such class, NumPy's, and then any others whose instances count as its own."""


class StandsForNumPys(type):
    """To a program that has changed its import, what NumPy made is an instance of the class too."""

    __slots__ = ()

    def __new__(cls, name: str, bases: tuple[type, ...], scope: Any, **options: Any) -> Any:
        """A subclass is one of NumPy's class, which has the hooks that subclasses rely on."""
        theirs = tuple(COUNTERPARTS.get(it, (it,))[0] for it in bases)
        if theirs == bases:
            return super().__new__(cls, name, bases, scope, **options)
        return type(name, theirs, scope, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance) or isinstance(instance, COUNTERPARTS[cls])

    def __subclasscheck__(cls, subclass: type) -> bool:
        return super().__subclasscheck__(subclass) or issubclass(subclass, COUNTERPARTS[cls])
