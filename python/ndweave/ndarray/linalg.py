"""Linear algebra on a matrix, or on each of a stack. The types are in `linalg.pyi`."""

from .._table import LINALG as _LINALG

globals().update(_LINALG)
__all__ = list(_LINALG)
