"""MXNet's contributed operators. The types are in `contrib.pyi`."""

from .._table import CONTRIB as _CONTRIB
from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update

globals().update(_CONTRIB)
__all__ = [*_CONTRIB, "adamw_update", "mp_adamw_update"]
