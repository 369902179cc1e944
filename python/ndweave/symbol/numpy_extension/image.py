"""The operators of `npx.image`, for symbols."""

from ..._table import NPX_IMAGE as _OPERATORS
from ..numpy._symbol import functions as _functions

globals().update(_functions(_OPERATORS))
__all__ = list(_OPERATORS)
