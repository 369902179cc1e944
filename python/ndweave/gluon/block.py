"""Blocks, from which models are built."""

from ._block import Block
from ._hybrid_block import HybridBlock
from ._naming import _BlockScope as _BlockScope
from ._nesting import _flatten as _flatten
from ._nesting import _regroup as _regroup
from ._parameter_dict import _indent as _indent
from ._symbol_block import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
