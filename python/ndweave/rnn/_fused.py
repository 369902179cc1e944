"""Layers of cells as one `RNN` operator, whose weights are all in one vector."""

import math
from collections.abc import Iterator
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._core import NDArray
from ..base import _ValueError
from ..initializer import FusedRNN
from ._base import BaseRNNCell, RNNParams, Weights, _normalize_sequence
from ._composed import BidirectionalCell, DropoutCell, SequentialRNNCell
from ._gated import GRUCell, LSTMCell, RNNCell


class FusedRNNCell(BaseRNNCell):
    """Layers that run as one operator. `mode` is 'lstm', 'gru', 'rnn_tanh' or 'rnn_relu'.

    It can only be unrolled, and gives its last states only with `get_next_state`.

    >>> cell = mx.rnn.FusedRNNCell(1, mode="rnn_tanh", prefix="")
    >>> list(cell.unpack_weights({"parameters": nd.zeros(4)}))
    ['l0_i2h_weight', 'l0_h2h_weight', 'l0_i2h_bias', 'l0_h2h_bias']
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._directions = bidirectional, "lr" if bidirectional else "l"
        self._dropout, self._get_next_state, self._forget_bias = (
            dropout,
            get_next_state,
            forget_bias,
        )
        self._packing = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=self._packing)

    @property
    def state_info(self) -> list[Any]:
        shape = (len(self._directions) * self._num_layers, 0, self._num_hidden)
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(1 + (self._mode == "lstm"))]

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return tuple(FusedRNN._GATES[self._mode])

    def _layout(self, input_size: int) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The name and the shape of each piece of the vector, in order."""
        return (
            (self._prefix + it, shape) for it, shape in self._packing._parts(input_size).items()
        )

    def _slice_weights(self, arr: NDArray, li: int, lh: int | None = None) -> Weights:
        """Views of the pieces, for inputs of the size `li`."""
        views, start = {}, 0
        for name, shape in self._layout(li):
            views[name] = arr[start : (start := start + math.prod(shape))].reshape(shape)
        return views

    def unpack_weights(self, args: Weights) -> Weights:
        args = dict(args)
        vector = args.pop(str(self._parameter.name))
        none, one = (sum(math.prod(shape) for _, shape in self._layout(it)) for it in (0, 1))
        input_size, spare = divmod(vector.size - none, one - none)
        if spare or input_size < 1:
            raise _ValueError(f"unpack_weights: {vector.size} numbers do not fit these layers")
        return args | {
            name: it.copy() for name, it in self._slice_weights(vector, input_size).items()
        }

    def pack_weights(self, args: Weights) -> Weights:
        args = dict(args)
        pieces = [args.pop(name).reshape(-1) for name, _ in self._layout(0)]
        return args | {str(self._parameter.name): nd.concat(*pieces, dim=0)}

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, list[Any]]:
        self.reset()
        steps = _normalize_sequence(length, inputs, "TNC", True, layout)[0]
        first = self.begin_state() if begin_state is None else begin_state
        outputs, *states = sym.RNN(
            steps,
            self._parameter,
            *first,
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            mode=self._mode,
            p=self._dropout,
            state_outputs=self._get_next_state,
            name=f"{self._prefix}rnn",
        )
        for state in states:
            state._set_attr(__layout__="LNC")
        return _normalize_sequence(length, outputs, layout, merge_outputs, "TNC")[0], states

    def unfuse(self) -> SequentialRNNCell:
        """The same layers as plain cells, which can make single steps."""

        def layer(name: str) -> BaseRNNCell:
            size, prefix = self._num_hidden, f"{self._prefix}{name}_"
            if self._mode == "lstm":
                return LSTMCell(size, prefix, forget_bias=self._forget_bias)
            return (
                GRUCell(size, prefix)
                if self._mode == "gru"
                else RNNCell(size, self._mode[4:], prefix)
            )

        stack = SequentialRNNCell()
        for at in range(self._num_layers):
            if at and self._dropout > 0:
                stack.add(DropoutCell(self._dropout, f"{self._prefix}_dropout{at - 1}_"))
            cell = layer(f"l{at}")
            if self._bidirectional:
                cell = BidirectionalCell(cell, layer(f"r{at}"), None, f"{self._prefix}bi_l{at}_")
            stack.add(cell)
        return stack
