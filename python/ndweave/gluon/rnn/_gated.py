"""The cells with weights: Elman's, the LSTM and the GRU."""

from collections.abc import Sequence
from typing import Any

from .._dialects import any_dialect
from ._base import HybridRecurrentCell


class _WeightedCell(HybridRecurrentCell):
    """Maps the input ('i2h') and the first state ('h2h') to `_GATES` blocks of channels."""

    _GATES, _STATES = 1, 1
    _channel_axis = -1
    _activation: Any = "tanh"

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        inits = [i2h_weight_initializer, h2h_weight_initializer]
        inits += [i2h_bias_initializer, h2h_bias_initializer]
        for (name, shape), init in zip(self._shapes().items(), inits, strict=True):
            self._add_parameter(name, shape, init)

    def _shapes(self) -> dict[str, Sequence[int]]:
        rows = self._GATES * self._hidden_size
        weights = {"i2h_weight": (rows, self._input_size), "h2h_weight": (rows, self._hidden_size)}
        return {**weights, "i2h_bias": (rows,), "h2h_bias": (rows,)}

    def _add_parameter(self, name: str, shape: Sequence[int], init: Any) -> None:
        setattr(self, name, self.params.get(name, shape=shape, init=init, allow_deferred_init=True))

    def state_info(self, batch_size: int = 0) -> list[Any]:
        shape = (batch_size, self._hidden_size)
        return [{"shape": shape, "__layout__": "NC"} for _ in range(self._STATES)]

    def _mapping(self) -> str:
        rows, inputs = self._reg_params["i2h_weight"].shape
        return f"{inputs or None} -> {rows}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._mapping()})"

    def _node(self, name: str) -> str:
        return f"t{self._counter}_{name}"

    def _map(self, F: Any, source: str, x: Any, weight: Any, bias: Any) -> Any:
        rows = self._GATES * self._hidden_size
        return F.FullyConnected(x, weight, bias, num_hidden=rows, name=self._node(source))

    def _gates(self, F: Any, x: Any, name: str) -> Any:
        return F.split(x, num_outputs=self._GATES, axis=self._channel_axis, name=self._node(name))

    def _step(self, F: Any, i2h: Any, h2h: Any, states: Any) -> list[Any]:
        """The new states, of which the first is also the output."""
        raise NotImplementedError

    @any_dialect
    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Any:
        i2h = self._map(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._map(F, "h2h", states[0], h2h_weight, h2h_bias)
        states = self._step(F, i2h, h2h, states)
        return states[0], states


class _Elman(_WeightedCell):
    def _alias(self) -> str:
        return "rnn"

    def _step(self, F: Any, i2h: Any, h2h: Any, states: Any) -> list[Any]:
        return [self._get_activation(F, i2h + h2h, self._activation, name=self._node("out"))]


class RNNCell(_Elman):
    """Elman's cell: the activation of a dense layer on the input plus one on the state."""

    def __init__(
        self, hidden_size: int, activation: Any = "tanh", *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(hidden_size, *args, **kwargs)
        self._activation = activation

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._mapping()}, {self._activation})"


class _LSTM(_WeightedCell):
    _GATES, _STATES = 4, 2
    _recurrent_activation: Any = "sigmoid"

    def _alias(self) -> str:
        return "lstm"

    def _step(self, F: Any, i2h: Any, h2h: Any, states: Any, name: str = "out") -> list[Any]:
        gate, squash = self._recurrent_activation, self._activation
        kinds = zip("ifco", (gate, gate, squash, gate), strict=True)
        write, forget, candidate, read = (
            self._get_activation(F, part, activation, name=self._node(letter))
            for part, (letter, activation) in zip(
                self._gates(F, i2h + h2h, "slice"), kinds, strict=True
            )
        )
        cell = F.elemwise_add(forget * states[1], write * candidate, name=self._node("state"))
        squashed = self._get_activation(F, cell, squash, name=self._node("activation0"))
        return [F.elemwise_mul(read, squashed, name=self._node(name)), cell]


class LSTMCell(_LSTM):
    """Long short-term memory. The states are the output and the memory.

    The weights have rows for the input gate, the forget gate, the candidate and the output gate.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        super().__init__(hidden_size, *weights, *biases, input_size, prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation


class GRUCell(_WeightedCell):
    """The gated recurrent unit, in cuDNN's form, which resets after the state's product.

    The weights have rows for the reset gate, the update gate and the candidate.
    """

    _GATES = 3

    def _alias(self) -> str:
        return "gru"

    def _step(self, F: Any, i2h: Any, h2h: Any, states: Any) -> list[Any]:
        new, old = self._gates(F, i2h, "i2h_slice"), self._gates(F, h2h, "h2h_slice")
        reset = F.sigmoid(new[0] + old[0], name=self._node("r_act"))
        update = F.sigmoid(new[1] + old[1], name=self._node("z_act"))
        candidate = self._get_activation(
            F, new[2] + reset * old[2], self._activation, name=self._node("h_act")
        )
        return [
            F.elemwise_add((1 - update) * candidate, update * states[0], name=self._node("out"))
        ]
