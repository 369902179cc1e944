"""MXNet's contributed operators. The types are in `contrib.pyi`."""

from .._table import CONTRIB as _CONTRIB

globals().update(_CONTRIB)
__all__ = list(_CONTRIB)
