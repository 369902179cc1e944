"""Keeps what a module imports for its own use out of `dir`, and so out of completion."""

import functools
import sys
from typing import Any


def _listed(scope: dict[str, Any]) -> list[str]:
    return [name for name in scope if name.startswith("_") or name in scope["__all__"]]


def hide_imports(module: str) -> None:
    """Makes `dir` show only the public names that are in the module's `__all__`."""
    scope = vars(sys.modules[module])
    scope["__dir__"] = functools.partial(_listed, scope)


def hide_all_imports(package: str) -> None:
    """For each loaded public module of the package. A package imports only what it offers."""
    for name, module in list(sys.modules.items()):
        is_public = name.startswith(f"{package}.") and "._" not in name
        if is_public and "__all__" in vars(module) and "__path__" not in vars(module):
            hide_imports(name)
