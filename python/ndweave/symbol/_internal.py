"""The operators that MXNet keeps to itself, for symbols."""

from .._table import INTERNAL as _OPERATORS
from .symbol import _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
