"""MXNet's contributed operators, for symbols."""

from .._table import CONTRIB as _OPERATORS
from ._control_flow import cond as cond
from ._control_flow import foreach as foreach
from ._control_flow import while_loop as while_loop
from .symbol import _functions

globals().update(_functions(_OPERATORS))
__all__ = [*_OPERATORS, "cond", "foreach", "while_loop"]
