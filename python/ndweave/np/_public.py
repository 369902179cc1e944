"""Making the functions that users call from the implementations in this package.

An implementation takes real arrays, and its results are always arrays. The public function gives a
call to NumPy if its arguments are other than the annotations allow, and gives scalars where NumPy
does. The implementations call one another directly, and so stay lazy throughout.
"""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

# The extension uses these at a first call, and an import then could be cut in half by a fork.
from . import _errstate, _signatures  # noqa: F401
from ._native import function

# The functions of these modules take any argument, and see to NumPy themselves.
_SELF_CONTAINED = ("_applying", "_borrowed", "_dtypes", "_files", "_shapes")


def public(ours: Callable[..., Any], theirs: Any, *, follows_standard: bool = False) -> function:
    """The function that users call: `ours` for the arguments that it takes, and else `theirs`."""
    result = function(ours, theirs, follows_standard)
    result.__name__ = result.__qualname__ = ours.__name__
    result.__doc__ = ours.__doc__
    return result


def publish(module: str, theirs: str) -> None:
    """Replaces the implementations that a module has imported with public functions."""
    scope, made = vars(sys.modules[module]), {}
    for name, ours in list(scope.items()):
        origin = ours.__module__ if isinstance(ours, FunctionType) else ""
        if origin.startswith("ndweave.") and not origin.endswith(_SELF_CONTAINED):
            if ours not in made:
                made[ours] = public(ours, vars(sys.modules[theirs]).get(ours.__name__))
                made[ours].__module__ = module
            scope[name] = made[ours]


def numpys_attribute(self: Any, name: str) -> Any:
    """Some of our functions are ufuncs in NumPy, with their attributes and methods."""
    if name.startswith("_"):
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
    return getattr(self._numpy, name)


def __repr__(self: function) -> str:
    return f"<function {self.__name__}>"


function.__getattr__ = numpys_attribute  # type: ignore[attr-defined]
function.__repr__ = __repr__  # type: ignore[assignment, method-assign]
