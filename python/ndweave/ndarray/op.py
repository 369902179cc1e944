"""MXNet's operators. The types are in `op.pyi`."""

from .._table import PUBLIC as _PUBLIC

globals().update(_PUBLIC)
__all__ = list(_PUBLIC)
