"""The names and submodules of NumPy that `ndweave.np` leaves to it."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import Any

from .._importer import AliasImporter

# These submodules are ours, and are imported at their first use.
_LAZY = ("fft", "linalg", "random", "testing")
_FORWARDED_DUNDERS = ("__version__", "__config__")


def forward_missing_names(theirs: str, module: str) -> None:
    """Makes one of our modules answer for any public name of NumPy's module that it lacks."""
    scope = vars(sys.modules[module])

    def names() -> list[str]:
        offered = {*dir(importlib.import_module(theirs)), *scope.get("_OWN", scope)}
        return sorted(name for name in offered if not name.startswith("_"))

    def look_up(name: str) -> Any:
        if name == "__all__":
            # `from numpy import *` has a list of its own, which leaves out what is deprecated.
            return [*getattr(importlib.import_module(theirs), "__all__", names())]
        if theirs == "numpy" and name in _LAZY:
            return importlib.import_module(f"ndweave.np.{name}")
        if name.startswith("__") and name not in _FORWARDED_DUNDERS:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(sys.modules.get(theirs) or importlib.import_module(theirs), name)

    scope.update(__getattr__=look_up, __dir__=names)


class _Submodules(AliasImporter):
    """Makes `import ndweave.np.ma` give NumPy's module, unless there is one of ours."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        parent, _, child = name.rpartition(".")
        is_ours = parent == "ndweave.np" and (child in _LAZY or child.startswith("_"))
        return None if is_ours else super().find_spec(name)


# It comes first, since the usual finder would load a second copy of a NumPy package's submodules.
sys.meta_path.insert(0, _Submodules("ndweave.np", "numpy"))
