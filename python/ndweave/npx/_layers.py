"""The neural-network operators, under their names in `npx`. The types are in `_layers.pyi`."""

from .._table import NPX
from ._sizes import with_sizes
from ._wrapping import checking_indices, wrapped

_FUNCTIONS = {name: with_sizes(name, wrapped(name, operator)) for name, operator in NPX.items()}
_FUNCTIONS |= {name: checking_indices(_FUNCTIONS[name]) for name in ("embedding", "pick")}

globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
