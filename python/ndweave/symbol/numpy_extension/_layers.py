"""The operators of `npx`, for symbols. The types are in `_layers.pyi`."""

from ..._table import SYMBOLIC_NPX as _OPERATORS
from ..numpy._symbol import functions as _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
