"""Recurrent layers, which give a whole sequence to the `RNN` operator."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from ... import ndarray
from ...base import _AssertionError, _ValueError
from .._dialects import any_dialect, namespace, tensor_types
from ..block import HybridBlock
from ..parameter import Parameter
from . import rnn_cell
from ._sequences import new_state

__all__ = ["GRU", "LSTM", "RNN"]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


class _RNNLayer(HybridBlock):
    def __init__(
        self,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        i2h_weight_initializer: Any,
        h2h_weight_initializer: Any,
        i2h_bias_initializer: Any,
        h2h_bias_initializer: Any,
        mode: str,
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        lstm_state_clip_min: float | None = None,
        lstm_state_clip_max: float | None = None,
        lstm_state_clip_nan: bool = False,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC") or mode not in _GATES:
            raise _AssertionError(
                f"{type(self).__name__}: the layouts are 'TNC' and 'NTC', and the modes "
                f"{list(_GATES)}, not {layout!r} and {mode!r}"
            )
        self._hidden_size, self._num_layers, self._input_size = hidden_size, num_layers, input_size
        self._mode, self._gates, self._layout, self._dropout = mode, _GATES[mode], layout, dropout
        self._dir, self._projection_size = 2 if bidirectional else 1, projection_size or None
        self._dtype, self._use_sequence_length = dtype, use_sequence_length
        self._clipping = {
            "lstm_state_clip_min": lstm_state_clip_min,
            "lstm_state_clip_max": lstm_state_clip_max,
            "lstm_state_clip_nan": lstm_state_clip_nan,
        }
        rows, outputs = self._gates * hidden_size, projection_size or hidden_size
        for layer, side in self._cells():
            parts = {
                "i2h_weight": (
                    (rows, outputs * self._dir if layer else input_size),
                    i2h_weight_initializer,
                ),
                "h2h_weight": ((rows, outputs), h2h_weight_initializer),
                "i2h_bias": ((rows,), i2h_bias_initializer),
                "h2h_bias": ((rows,), h2h_bias_initializer),
            }
            if projection_size:
                parts["h2r_weight"] = ((projection_size, hidden_size), h2r_weight_initializer)
            for part, (shape, init) in parts.items():
                name = f"{side}{layer}_{part}"
                options = {"shape": shape, "init": init, "dtype": dtype}
                setattr(self, name, self.params.get(name, allow_deferred_init=True, **options))
        # The operator takes every weight and then every bias, in one vector.
        self._packing = sorted(self._reg_params, key=lambda name: name.endswith("bias"))

    def _cells(self) -> Iterator[tuple[int, str]]:
        """The layer and the side of each cell: 'l' runs forwards, and 'r' backwards."""
        return ((layer, side) for layer in range(self._num_layers) for side in "lr"[: self._dir])

    def __repr__(self) -> str:
        inputs = self._reg_params["l0_i2h_weight"].shape[1]
        parts = [f"{inputs or None} -> {self._hidden_size}", self._layout]
        parts += [f"num_layers={self._num_layers}"] * (self._num_layers != 1)
        parts += [f"dropout={self._dropout}"] * (self._dropout != 0)
        parts += ["bidirectional"] * (self._dir == 2)
        return f"{type(self).__name__}({', '.join(parts)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Files name the parameters as those of a stack of cells, as MXNet once kept them."""
        found = {}
        for name, parameter in self._reg_params.items():
            cell, _, part = name.partition("_")
            side = [f"{cell[0]}_cell"] if self._dir == 2 else []
            path = [*filter(None, [prefix]), "_unfused", cell[1:], *side, part]
            found[".".join(path)] = parameter
        return found

    def _unfuse(self) -> rnn_cell.HybridSequentialRNNCell:
        """A stack of cells that shares the layer's parameters, and computes the same."""
        if self._projection_size or any(self._clipping.values()):
            raise _AssertionError("a layer that projects or clips its states has no such cells")
        kinds: dict[str, Any] = {"lstm": rnn_cell.LSTMCell, "gru": rnn_cell.GRUCell}
        kind = kinds.get(self._mode) or functools.partial(
            rnn_cell.RNNCell, activation=self._mode[4:]
        )
        make = functools.partial(
            kind, self._hidden_size, i2h_bias_initializer=None, h2h_bias_initializer=None
        )
        stack = rnn_cell.HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(rnn_cell.DropoutCell(self._dropout))
                cells: Any = [make(prefix=f"{side}{layer}_") for side in "lr"[: self._dir]]
                stack.add(rnn_cell.BidirectionalCell(*cells) if self._dir == 2 else cells[0])
        return stack

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> list[Any]:
        """The shape, the layout and the dtype of each state."""
        sizes = [self._projection_size or self._hidden_size]
        sizes += [self._hidden_size] * (self._mode == "lstm")
        shapes = [(self._num_layers * self._dir, batch_size, size) for size in sizes]
        return [{"shape": shape, "__layout__": "LNC", "dtype": self._dtype} for shape in shapes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> list[Any]:
        """The states that start a sequence. `func` makes each from its shape and the keywords."""
        infos = enumerate(self.state_info(batch_size))
        return [new_state(func, f"{self.prefix}h0_{at}", info | kwargs) for at, info in infos]

    def infer_shape(self, *args: Any) -> None:
        for side in "lr"[: self._dir]:
            self._reg_params[f"{side}0_i2h_weight"].shape = (0, args[0].shape[-1])

    @any_dialect
    def _zeros(self, F: Any, inputs: Any) -> list[Any]:
        """The first states. They are made from the input, so that a graph takes any batch."""
        ends = tuple(None if axis == "N" else 1 for axis in self._layout)
        samples = F.reshape(F.zeros_like(F.slice(inputs, (0, 0, 0), ends)), shape=(1, -1, 1))
        shapes = (info["shape"] for info in self.state_info())
        return [F.broadcast_axis(samples, axis=(0, 2), size=shape[::2]) for shape in shapes]

    def forward(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        """The outputs alone, or with `states` the outputs and the last states."""
        if self._use_sequence_length and sequence_length is None:
            raise _ValueError(f"{self.name} has use_sequence_length, so give a sequence_length")
        F, given = namespace(self._first_tensor((inputs,))), states
        if F is ndarray and inputs.ndim != 3:
            raise _ValueError(f"{self.name}: the input is {self._layout}, not {inputs.shape}")
        states = self._zeros(F, inputs) if states is None else states
        states = [states] if isinstance(states, tensor_types) else list(states)
        if F is ndarray:
            infos = self.state_info(inputs.shape[self._layout.index("N")])
            expected = [info["shape"] for info in infos]
            if (shapes := [state.shape for state in states]) != expected:
                raise _ValueError(f"{self.name}: the states must be {expected}, not {shapes}")
        lengths = [sequence_length] if self._use_sequence_length else []
        outputs, states = super().forward(inputs, states, *lengths)
        return outputs if given is None else (outputs, states)

    @any_dialect
    def hybrid_forward(  # type: ignore[override]
        self, F: Any, inputs: Any, states: Any, sequence_length: Any = None, **weights: Any
    ) -> Any:
        def swapped(data: Any) -> Any:
            return data if self._layout == "TNC" else F.swapaxes(data, dim1=0, dim2=1)

        vectors = [weights[name].reshape(shape=(-1,)) for name in self._packing]
        outputs, *states = F.RNN(
            swapped(inputs),
            F._internal._rnn_param_concat(*vectors, dim=0),
            *states,
            sequence_length=sequence_length,
            use_sequence_length=self._use_sequence_length,
            state_size=self._hidden_size,
            projection_size=self._projection_size,
            num_layers=self._num_layers,
            bidirectional=self._dir == 2,
            p=self._dropout,
            state_outputs=True,
            mode=self._mode,
            **self._clipping,
        )
        return swapped(outputs), states


class RNN(_RNNLayer):
    """Layers of Elman's cells, with 'relu' or 'tanh'. See `LSTM` for the rest."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        form = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        super().__init__(*form, *weights, *biases, f"rnn_{activation}", dtype=dtype, **kwargs)


class LSTM(_RNNLayer):
    """Layers of `LSTMCell`, over a sequence in the layout 'TNC' or 'NTC'.

    `layer(x)` gives the outputs, and `layer(x, states)` the last states too. `dropout` comes
    between the layers. `projection_size` narrows each output, and the `state_clip` options bound
    the memory. With `use_sequence_length=True`, a call takes each sample's `sequence_length`.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        form = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        projection = (projection_size, h2r_weight_initializer)
        clipping: tuple[Any, Any, Any] = (state_clip_min, state_clip_max, state_clip_nan)
        super().__init__(*form, *weights, *biases, "lstm", *projection, *clipping, dtype, **kwargs)


class GRU(_RNNLayer):
    """Layers of `GRUCell`. See `LSTM` for the rest."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        form = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        super().__init__(*form, *weights, *biases, "gru", dtype=dtype, **kwargs)
