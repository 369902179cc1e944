"""The operators behind `mx.sym.np`, with their own arguments."""

from ..._table import NPI as _OPERATORS
from ._symbol import functions as _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
