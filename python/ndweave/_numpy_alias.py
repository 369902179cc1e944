"""Makes `import numpy` give `ndweave.np`, in the user's own modules but not in installed ones."""

import builtins
import functools
import glob
import os
import pathlib
import sys
from typing import Any

# NumPy's other submodules are the same under both names.
_OURS = ("numpy", "numpy.linalg", "numpy.random", "numpy.testing")


@functools.cache
def _has_packages(folder: str) -> bool:
    """Whether packages are installed there. A project's own folder has at most an egg-info."""
    return bool(glob.glob("*.dist-info", root_dir=folder))


def _is_users(scope: dict[str, Any]) -> bool:
    """Whether a module is the script, or outside ndweave and the installed packages."""
    name, file = scope.get("__name__", ""), scope.get("__file__")
    if not file or name.partition(".")[0] == "ndweave":
        return False
    if name == "__main__" and scope.get("__spec__") is None:
        return True
    parents = pathlib.Path(os.path.abspath(file)).parents
    roots = {os.path.abspath(it) for it in sys.path}
    root = next((it for it in parents if str(it) in roots), None)
    is_in_site = any(it.name in ("site-packages", "dist-packages") for it in parents)
    return not (is_in_site or (root and _has_packages(str(root))))


def install() -> None:
    """Changes the `import` statement. Installed packages still get NumPy itself."""
    original = builtins.__import__

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = original(name, globals, locals, fromlist, level)
        if level or name.partition(".")[0] != "numpy" or not _is_users(globals or {}):
            return module
        if module.__name__ not in _OURS:
            return module
        ours = module.__name__.replace("numpy", "ndweave.np")
        original(ours)
        return sys.modules[ours]

    builtins.__import__ = import_
