"""Linear algebra, for symbols."""

from .._table import LINALG as _OPERATORS
from .symbol import _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
