"""The operators of `nd.sparse`, for symbols."""

from .._table import SPARSE as _OPERATORS
from .symbol import _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
