"""The plain, LSTM and GRU cells, over dense layers or over convolutions."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import symbol as sym
from ..base import _ValueError
from ..initializer import LSTMBias
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams

_LEAKY = functools.partial(sym.LeakyReLU, act_type="leaky", slope=0.2)


class _Gated(BaseRNNCell):
    """A cell that projects its input and its first state onto its gates."""

    _num_hidden: int
    _activation: Any = "tanh"
    _state_count, _channel_axis = 1, 1

    def _make_weights(self, **initializers: Any) -> None:
        names = "i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias"
        variables = (self.params.get(name, init=initializers.get(name)) for name in names)
        self._iW, self._iB, self._hW, self._hB = variables

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    @property
    def state_info(self) -> list[Any]:
        return [
            {"shape": (0, self._num_hidden), "__layout__": "NC"} for _ in range(self._state_count)
        ]

    def _project(self, inputs: Symbol, states: list[Any], name: str) -> tuple[Symbol, Symbol]:
        size = self._num_hidden * self._num_gates
        return (
            sym.FullyConnected(inputs, self._iW, self._iB, num_hidden=size, name=f"{name}i2h"),
            sym.FullyConnected(states[0], self._hW, self._hB, num_hidden=size, name=f"{name}h2h"),
        )

    def _gates(self, projected: Symbol, name: str) -> list[Symbol]:
        return list(
            sym.split(projected, num_outputs=self._num_gates, axis=self._channel_axis, name=name)
        )

    def _next_states(self, i2h: Symbol, h2h: Symbol, states: list[Any], name: str) -> list[Any]:
        raise NotImplementedError

    def __call__(self, inputs: Symbol, states: list[Any]) -> tuple[Symbol, list[Any]]:
        self._counter += 1
        name = f"{self._prefix}t{self._counter}_"
        states = self._next_states(*self._project(inputs, states, name), states, name)
        return states[0], states


class _Elman(_Gated):
    @property
    def _gate_names(self) -> tuple[str, ...]:
        return ("",)

    def _next_states(self, i2h: Symbol, h2h: Symbol, states: list[Any], name: str) -> list[Any]:
        return [self._get_activation(i2h + h2h, self._activation, name=f"{name}out")]


class _LongShortTerm(_Gated):
    _state_count = 2

    @property
    def _gate_names(self) -> tuple[str, ...]:
        return "_i", "_f", "_c", "_o"

    def _next_states(self, i2h: Symbol, h2h: Symbol, states: list[Any], name: str) -> list[Any]:
        kinds = "sigmoid", "sigmoid", self._activation, "sigmoid"
        gates = zip(self._gates(i2h + h2h, f"{name}slice"), kinds, "ifco", strict=True)
        write, keep, new, read = (self._get_activation(x, f, name=name + it) for x, f, it in gates)
        memory = sym.elemwise_add(keep * states[1], write * new, name=f"{name}state")
        squashed = self._get_activation(memory, self._activation)
        return [sym.elemwise_mul(read, squashed, name=f"{name}out"), memory]


class _GatedUnit(_Gated):
    @property
    def _gate_names(self) -> tuple[str, ...]:
        return "_r", "_z", "_o"

    def _next_states(self, i2h: Symbol, h2h: Symbol, states: list[Any], name: str) -> list[Any]:
        x, h = self._gates(i2h, f"{name}i2h_slice"), self._gates(h2h, f"{name}h2h_slice")
        reset = self._get_activation(x[0] + h[0], "sigmoid", name=f"{name}r_act")
        keep = self._get_activation(x[1] + h[1], "sigmoid", name=f"{name}z_act")
        new = self._get_activation(x[2] + reset * h[2], self._activation, name=f"{name}h_act")
        return [sym.elemwise_add((1.0 - keep) * new, keep * states[0], name=f"{name}out")]


class RNNCell(_Elman):
    """`activation(W x + U h + biases)`. The activation is a name, or a function of a symbol."""

    def __init__(
        self,
        num_hidden: int,
        activation: Any = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden, self._activation = num_hidden, activation
        self._make_weights()


class LSTMCell(_LongShortTerm):
    """A long short-term memory. The bias of its forget gate starts as `forget_bias`."""

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._make_weights(i2h_bias=LSTMBias(forget_bias=forget_bias))


class GRUCell(_GatedUnit):
    """A gated recurrent unit, whose reset gate applies after the state's projection."""

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._make_weights()


class BaseConvRNNCell(_Gated):
    """A cell whose input and state are images. `input_shape` is that of one step's batch.

    The options of the input's convolution start with `i2h`, and those of the state's with `h2h`.
    """

    _default_prefix = ""

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(self._default_prefix if prefix is None else prefix, params)
        if not all(extent % 2 for extent in h2h_kernel):
            raise _ValueError(f"{type(self).__name__}: `h2h_kernel` must be odd, not {h2h_kernel}")
        self._num_hidden, self._activation, self._conv_layout = num_hidden, activation, conv_layout
        self._channel_axis = conv_layout.find("C")
        # This padding keeps the state's shape.
        pad = tuple(gap * (it - 1) // 2 for it, gap in zip(h2h_kernel, h2h_dilate, strict=True))
        self._h2h: dict[str, Any] = {"kernel": h2h_kernel, "dilate": h2h_dilate, "pad": pad}
        self._i2h: dict[str, Any] = {"kernel": i2h_kernel, "dilate": i2h_dilate, "pad": i2h_pad}
        self._i2h["stride"] = i2h_stride
        probe = sym.Convolution(
            sym.var("x"), num_filter=num_hidden, layout=conv_layout, **self._i2h
        )
        self._state_shape = (0, *probe.infer_shape(x=input_shape)[1][0][1:])
        self._make_weights(
            i2h_weight=i2h_weight_initializer,
            h2h_weight=h2h_weight_initializer,
            i2h_bias=i2h_bias_initializer,
            h2h_bias=h2h_bias_initializer,
        )

    @property
    def state_info(self) -> list[Any]:
        info = {"shape": self._state_shape, "__layout__": self._conv_layout}
        return [dict(info) for _ in range(self._state_count)]

    def _conv_forward(self, inputs: Symbol, states: list[Any], name: str) -> tuple[Symbol, Symbol]:
        both: dict[str, Any] = {"num_filter": self._num_hidden * self._num_gates}
        both["layout"] = self._conv_layout
        return (
            sym.Convolution(inputs, self._iW, self._iB, name=f"{name}i2h", **both, **self._i2h),
            sym.Convolution(states[0], self._hW, self._hB, name=f"{name}h2h", **both, **self._h2h),
        )

    _project = _conv_forward


class ConvRNNCell(BaseConvRNNCell, _Elman):
    """`RNNCell` over convolutions. See `BaseConvRNNCell`."""

    _default_prefix = "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell, _LongShortTerm):
    """`LSTMCell` over convolutions. See `BaseConvRNNCell`."""

    _default_prefix = "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell, _GatedUnit):
    """`GRUCell` over convolutions. See `BaseConvRNNCell`."""

    _default_prefix = "ConvGRU_"
