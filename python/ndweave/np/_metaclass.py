"""The metaclass of those of our classes that replace one of NumPy's, such as `ndarray`."""

from typing import Any

COUNTERPARTS: dict[type, tuple[type, ...]] = {}
"""For each such class, NumPy's, and then any others whose instances count as its own."""


class NumPyClassMeta(type):
    """Makes `isinstance` accept NumPy's instances too, as a program written for NumPy expects."""

    __slots__ = ()

    def __new__(cls, name: str, bases: tuple[type, ...], scope: Any, **options: Any) -> Any:
        """A user's subclass derives from NumPy's class, which has the hooks that it relies on."""
        theirs = tuple(COUNTERPARTS.get(it, (it,))[0] for it in bases)
        if theirs == bases:
            return super().__new__(cls, name, bases, scope, **options)
        return type(name, theirs, scope, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return super().__instancecheck__(instance) or isinstance(instance, COUNTERPARTS[cls])

    def __subclasscheck__(cls, subclass: type) -> bool:
        return super().__subclasscheck__(subclass) or issubclass(subclass, COUNTERPARTS[cls])
