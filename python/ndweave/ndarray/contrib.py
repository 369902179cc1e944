"""MXNet's contributed operators. The types are in `contrib.pyi`."""

from .._table import CONTRIB as _CONTRIB
from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update
from ._control_flow import cond as cond
from ._control_flow import foreach as foreach
from ._control_flow import while_loop as while_loop
from ._multi_updates import multi_adamw_update as multi_adamw_update
from ._multi_updates import multi_lamb_update as multi_lamb_update
from ._multi_updates import multi_mp_adamw_update as multi_mp_adamw_update
from ._multi_updates import multi_mp_lamb_update as multi_mp_lamb_update

globals().update(_CONTRIB)
__all__ = [*_CONTRIB, "adamw_update", "mp_adamw_update", "cond", "foreach", "while_loop"]
__all__ += [
    "multi_adamw_update",
    "multi_lamb_update",
    "multi_mp_adamw_update",
    "multi_mp_lamb_update",
]
