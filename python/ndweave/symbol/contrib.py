"""MXNet's contributed operators, for symbols."""

from .._table import CONTRIB as _OPERATORS
from .symbol import _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
