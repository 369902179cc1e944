"""Every cell, under the module name that MXNet gives them."""

from ._base import BaseRNNCell, RNNParams
from ._base import _normalize_sequence as _normalize_sequence
from ._composed import (
    BidirectionalCell,
    DropoutCell,
    ModifierCell,
    ResidualCell,
    SequentialRNNCell,
    ZoneoutCell,
)
from ._fused import FusedRNNCell
from ._gated import (
    BaseConvRNNCell,
    ConvGRUCell,
    ConvLSTMCell,
    ConvRNNCell,
    GRUCell,
    LSTMCell,
    RNNCell,
)

__all__ = ["BaseConvRNNCell", "BaseRNNCell", "BidirectionalCell", "ConvGRUCell", "ConvLSTMCell"]
__all__ += ["ConvRNNCell", "DropoutCell", "FusedRNNCell", "GRUCell", "LSTMCell", "ModifierCell"]
__all__ += ["RNNCell", "RNNParams", "ResidualCell", "SequentialRNNCell", "ZoneoutCell"]
