"""The module in which MXNet keeps the class, and where some programs look for it."""

from .._core import NDArray
from . import _methods as _methods

__all__ = ["NDArray"]
