"""Variational dropout, an LSTM cell with a projection, and unrolling as a loop in the graph."""

from collections.abc import Sequence
from typing import Any

from ..._dialects import any_dialect, operating
from ...rnn._base import Unrolled
from ...rnn._gated import _LSTM
from ...rnn._sequences import _format_sequence, _mask_sequence_variable_length
from ...rnn.rnn_cell import _Remembering

__all__ = ["LSTMPCell", "VariationalDropoutCell", "dynamic_unroll"]


class VariationalDropoutCell(_Remembering):
    """Dropout on a cell's input, first state and output, with one mask for all the steps.

    When stepping by hand, call `reset` between sequences for new masks.
    """

    def __init__(
        self,
        base_cell: Any,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states = drop_inputs, drop_states
        self.drop_outputs = drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self.drop_inputs_mask = self.drop_states_mask = self.drop_outputs_mask = None

    def _masked(self, F: Any, what: str, x: Any) -> Any:
        if not (rate := getattr(self, f"drop_{what}")):
            return x
        if (mask := getattr(self, f"drop_{what}_mask")) is None:
            mask = operating(F, "Dropout", operating(F, "ones_like", x), p=rate)
            setattr(self, f"drop_{what}_mask", mask)
        return x * mask

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        states = [*(self._masked(F, "states", state) for state in states[:1]), *states[1:]]
        output, states = self.base_cell(self._masked(F, "inputs", inputs), states)
        return self._masked(F, "outputs", output), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Unrolled:
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        # The whole sequence can be masked at once, so the base cell may be a bidirectional one.
        self.reset()
        inputs, axis, F, _ = _format_sequence(length, inputs, layout, True)

        def dropped(x: Any, rate: float) -> Any:
            return operating(F, "Dropout", x, p=rate, axes=(axis,)) if rate else x

        inputs = dropped(inputs, self.drop_inputs)
        outputs, states = self.base_cell.unroll(
            length, inputs, begin_state, layout, True, valid_length
        )
        outputs = dropped(outputs, self.drop_outputs)
        return _format_sequence(length, outputs, layout, merge_outputs)[0], states


class LSTMPCell(_LSTM):
    """An `LSTMCell` whose output, and so its first state, is projected to `projection_size`."""

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        self._projection_size = projection_size
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        super().__init__(hidden_size, *weights, *biases, input_size, prefix, params)
        self._add_parameter("h2r_weight", (projection_size, hidden_size), h2r_weight_initializer)

    def _alias(self) -> str:
        return "lstmp"

    def _shapes(self) -> dict[str, Sequence[int]]:
        return super()._shapes() | {"h2h_weight": (4 * self._hidden_size, self._projection_size)}

    def _mapping(self) -> str:
        return f"{super()._mapping()} -> {self._projection_size}"

    def state_info(self, batch_size: int = 0) -> list[Any]:
        sizes = (self._projection_size, self._hidden_size)
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in sizes]

    @any_dialect
    def hybrid_forward(  # type: ignore[override]
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        h2r_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Any:
        i2h = self._map(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._map(F, "h2h", states[0], h2h_weight, h2h_bias)
        hidden, cell = self._step(F, i2h, h2h, states, "hidden")
        options = {"num_hidden": self._projection_size, "no_bias": True, "name": self._node("out")}
        output = F.FullyConnected(hidden, h2r_weight, **options)
        return output, [output, cell]


def dynamic_unroll(
    cell: Any,
    inputs: Any,
    begin_state: Sequence[Any],
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> Unrolled:
    """As a cell's `unroll`, through `contrib.foreach`, so that one graph takes any length.

    Dropout on the inputs or the outputs has one mask for all the steps.
    """
    inputs, _, F, _ = _format_sequence(None, inputs, "TNC", True, layout)

    def dropped(x: Any, rate: float) -> Any:
        return F.Dropout(x, p=rate, axes=(0,)) if rate else x

    def step(x: Any, states: list[Any]) -> Unrolled:
        # The last state counts the steps that each sample has left.
        *old, left = states
        output, new = cell(x, old)
        pairs = zip(new, old, strict=True)
        return output, [*(F.where(left > 0, *pair) for pair in pairs), left - 1]

    inputs, states = dropped(inputs, drop_inputs), list(begin_state)
    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, inputs, states)
    else:
        outputs, (*states, _) = F.contrib.foreach(step, inputs, [*states, valid_length])
        outputs = _mask_sequence_variable_length(F, outputs, None, valid_length, 0, True)
    return _format_sequence(None, dropped(outputs, drop_outputs), layout, True, "TNC")[0], states
