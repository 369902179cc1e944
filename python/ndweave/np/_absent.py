"""Errors for the names that NumPy has and `ndweave.np` lacks."""

import importlib
from collections.abc import Callable
from typing import NoReturn


def explain(theirs: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of our module for one of NumPy's."""

    def look_up(name: str) -> NoReturn:
        text = f"module {theirs.replace('numpy', 'ndweave.np')!r} has no attribute {name!r}"
        if name[:1] != "_" and name in dir(importlib.import_module(theirs)):
            text += f"; there is `{theirs}.{name}`, and NumPy's functions take ndweave's arrays"
        raise AttributeError(text)

    return look_up
