"""Cells whose inputs and states are sequences, images or volumes, mapped by convolutions."""

from collections.abc import Sequence
from typing import Any

from ....base import _AssertionError
from ...nn._windows import Sizes, checked_layout, filter_shape
from ...nn.conv_layers import window_options
from ...rnn._gated import _LSTM, GRUCell, _Elman, _WeightedCell

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
]


class _ConvCell(_WeightedCell):
    """`input_shape` has no batch. The state's convolution is padded to keep its size."""

    # A letter for each spatial axis.
    _AXES: str

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = 0,
        i2h_dilate: Sizes = 1,
        h2h_dilate: Sizes = 1,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        self._conv_layout = layout = checked_layout(conv_layout, self._AXES)
        self._channel_axis = layout.index("C")
        i2h = window_options(i2h_kernel, 1, i2h_pad, i2h_dilate, layout)
        h2h = window_options(h2h_kernel, 1, 0, h2h_dilate, layout)
        if any(size % 2 == 0 for size in h2h["kernel"]):
            raise _AssertionError(f"`h2h_kernel` must be odd, to keep the size, not {h2h_kernel}")
        h2h["pad"] = tuple(reach // 2 for reach in _reaches(h2h))
        self._windows = {"i2h": i2h, "h2h": h2h}
        extents = list(input_shape)
        in_channels = extents.pop(self._channel_axis - 1)
        axes = zip(extents, i2h["pad"], _reaches(i2h), strict=True)
        state = [extent + 2 * pad - reach for extent, pad, reach in axes]
        self._state_shape = filter_shape(layout, 0, hidden_channels, state)[1:]
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        super().__init__(hidden_channels, *weights, *biases, in_channels, prefix, params)
        self._activation = activation

    def _alias(self) -> str:
        return f"conv_{super()._alias()}"

    def __repr__(self) -> str:
        mapping = f"{self._input_size or None} -> {self._GATES * self._hidden_size}"
        return f"{type(self).__name__}({mapping}, {self._activation}, {self._conv_layout})"

    def _shapes(self) -> dict[str, Sequence[int]]:
        shapes = super()._shapes()
        for source, window in self._windows.items():
            rows, channels = shapes[name := f"{source}_weight"]
            shapes[name] = filter_shape(self._conv_layout, rows, channels, window["kernel"])
        return shapes

    def state_info(self, batch_size: int = 0) -> list[Any]:
        shape = (batch_size, *self._state_shape)
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in range(self._STATES)]

    def _map(self, F: Any, source: str, x: Any, weight: Any, bias: Any) -> Any:
        options = {"num_filter": self._GATES * self._hidden_size, "layout": self._conv_layout}
        options |= self._windows[source]
        return F.Convolution(x, weight, bias, name=self._node(source), **options)


def _reaches(window: dict[str, Any]) -> list[int]:
    """The distance from a window's first point to its last, along each axis."""
    pairs = zip(window["kernel"], window["dilate"], strict=True)
    return [(size - 1) * step for size, step in pairs]


class Conv1DRNNCell(_ConvCell, _Elman):
    """Elman's cell over sequences, by default in the layout 'NCW'."""

    _AXES = "W"


class Conv2DRNNCell(_ConvCell, _Elman):
    """Elman's cell over images, by default in the layout 'NCHW'."""

    _AXES = "HW"


class Conv3DRNNCell(_ConvCell, _Elman):
    """Elman's cell over volumes, by default in the layout 'NCDHW'."""

    _AXES = "DHW"


class Conv1DLSTMCell(_ConvCell, _LSTM):
    """An LSTM cell over sequences, by default in the layout 'NCW'."""

    _AXES = "W"


class Conv2DLSTMCell(_ConvCell, _LSTM):
    """An LSTM cell over images, by default in the layout 'NCHW'."""

    _AXES = "HW"


class Conv3DLSTMCell(_ConvCell, _LSTM):
    """An LSTM cell over volumes, by default in the layout 'NCDHW'."""

    _AXES = "DHW"


class Conv1DGRUCell(_ConvCell, GRUCell):
    """A GRU cell over sequences, by default in the layout 'NCW'."""

    _AXES = "W"


class Conv2DGRUCell(_ConvCell, GRUCell):
    """A GRU cell over images, by default in the layout 'NCHW'."""

    _AXES = "HW"


class Conv3DGRUCell(_ConvCell, GRUCell):
    """A GRU cell over volumes, by default in the layout 'NCDHW'."""

    _AXES = "DHW"
