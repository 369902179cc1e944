"""Checkpoints with an array for each gate, which fused and plain cells can both load."""

from collections.abc import Callable
from typing import Any

from .. import callback, model
from ..base import _as_list
from ..symbol import Symbol
from ._base import Weights

__all__ = ["do_rnn_checkpoint", "load_rnn_checkpoint", "save_rnn_checkpoint"]


def save_rnn_checkpoint(
    cells: Any,
    prefix: model._Prefix,
    epoch: int,
    symbol: Symbol,
    arg_params: Weights,
    aux_params: Weights,
) -> None:
    """`save_checkpoint`, after `unpack_weights` of a cell or of each in a list."""
    for cell in _as_list(cells):
        arg_params = cell.unpack_weights(arg_params)
    model.save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(
    cells: Any, prefix: model._Prefix, epoch: int
) -> tuple[Symbol, Weights, Weights]:
    """`load_checkpoint`, and then `pack_weights` of a cell or of each in a list."""
    symbol, arguments, states = model.load_checkpoint(prefix, epoch)
    for cell in _as_list(cells):
        arguments = cell.pack_weights(arguments)
    return symbol, arguments, states


def do_rnn_checkpoint(cells: Any, prefix: model._Prefix, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `save_rnn_checkpoint` every `period` epochs."""
    return callback._every(period, lambda *saved: save_rnn_checkpoint(cells, prefix, *saved))
