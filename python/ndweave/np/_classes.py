"""`ndarray` and `ufunc` as classes: making, testing for, annotating and subclassing them."""

from types import GenericAlias
from typing import Any

import numpy

from . import _creation, _fallback, _native, _ufunc_methods  # noqa: F401
from ._metaclass import COUNTERPARTS, NumPyClassMeta
from ._native import ndarray, ufunc
from ._public import public

_empty = public(_creation.empty, numpy.empty)


def _new(cls: type, *args: Any, **options: Any) -> Any:
    if cls is not ndarray:
        return _fallback.call(numpy.ndarray.__new__, (cls, *args), options)
    if len(args) == 1 and args[0] is None:
        return _native.unpickling_placeholder()  # for a pickle
    if len(args) <= 2 and options.keys() <= {"shape", "dtype", "order"}:
        return _empty(*args, **options)
    return _fallback.call(numpy.ndarray, args, options)


ndarray.__new__ = staticmethod(_new)  # type: ignore[method-assign]
ndarray.__class_getitem__ = classmethod(GenericAlias)  # type: ignore[attr-defined]
for _ours, _theirs in ((ndarray, numpy.ndarray), (ufunc, numpy.ufunc)):
    COUNTERPARTS[_ours] = (_theirs,)
    _native.set_metaclass(_ours, NumPyClassMeta)
