"""Convolutions over one to three axes, their transposes, and padding."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...base import _AssertionError
from .._dialects import any_dialect
from ..block import HybridBlock
from . import _pooling
from ._pooling import *
from ._pooling import _Pooling as _Pooling
from ._windows import Sizes, checked_layout, filter_shape, per_axis
from .basic_layers import activation_of

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose"]
__all__ += ["ReflectionPad2D"]
__all__ += _pooling.__all__


def window_options(
    kernel_size: Sizes, strides: Sizes, padding: Sizes, dilation: Sizes, layout: str
) -> dict[str, Any]:
    """The sizes, under the names that the operators have for them."""
    return {
        "kernel": per_axis("kernel_size", kernel_size, layout),
        "stride": per_axis("strides", strides, layout),
        "dilate": per_axis("dilation", dilation, layout),
        "pad": per_axis("padding", padding, layout),
    }


def describe(layer: Any, shape: Sequence[int], options: Mapping[str, Any]) -> str:
    parts = [f"{shape[options['layout'].index('C')] or None} -> {shape[0]}"]
    parts += [f"kernel_size={options['kernel']}", f"stride={options['stride']}"]
    unusual = {
        f"padding={options['pad']}": any(options["pad"]),
        f"dilation={options['dilate']}": set(options["dilate"]) != {1},
        f"groups={options['num_group']}": options["num_group"] != 1,
        "bias=False": options["no_bias"],
        repr(layer.act): layer.act is not None,
    }
    parts += [text for text, is_shown in unusual.items() if is_shown]
    return f"{type(layer).__name__}({', '.join(parts)})"


class _Conv(HybridBlock):
    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes,
        padding: Sizes,
        dilation: Sizes,
        groups: int,
        layout: str,
        in_channels: int = 0,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        op_name: str = "Convolution",
        adj: Sizes | None = None,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        if groups < 1 or channels % groups or max(in_channels, 0) % groups:
            raise _AssertionError(
                f"{type(self).__name__}: {groups} groups must divide both channels={channels} and "
                f"in_channels={in_channels}"
            )
        self._channels, self._in_channels, self._op_name = channels, in_channels, op_name
        self._kwargs = window_options(kernel_size, strides, padding, dilation, layout)
        self._kwargs |= {"num_filter": channels, "num_group": groups}
        self._kwargs |= {"no_bias": not use_bias, "layout": layout}
        if adj is not None:
            self.outpad = self._kwargs["adj"] = per_axis("output_padding", adj, layout)
        is_transposed = op_name == "Deconvolution"
        rows, columns = (in_channels, channels) if is_transposed else (channels, in_channels)
        shape = filter_shape(layout, rows, columns // groups, self._kwargs["kernel"])
        get = self.params.get
        self.weight = get("weight", shape=shape, init=weight_initializer, allow_deferred_init=True)
        self.bias = get("bias", shape=channels, init=bias_initializer) if use_bias else None
        self.act = activation_of(self, activation)

    def _alias(self) -> str:
        return "conv"

    def __repr__(self) -> str:
        return describe(self, self.weight.shape, self._kwargs)

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)


class _Convolution(_Conv):
    _AXES: str

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        layout = checked_layout(layout, self._AXES)
        window = (kernel_size, strides, padding, dilation, groups, layout)
        rest = (activation, use_bias, weight_initializer, bias_initializer)
        super().__init__(channels, *window, in_channels, *rest, **kwargs)


class _Transposed(_Conv):
    _AXES: str

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        layout = checked_layout(layout, self._AXES)
        window = (kernel_size, strides, padding, dilation, groups, layout)
        rest = (activation, use_bias, weight_initializer, bias_initializer)
        super().__init__(
            channels, *window, in_channels, *rest, "Deconvolution", output_padding, **kwargs
        )


class Conv1D(_Convolution):
    """As `Conv2D`, over sequences in the layout 'NCW' or 'NWC'."""

    _AXES = "W"


class Conv2D(_Convolution):
    """`channels` learnt filters, slid over images in the layout 'NCHW' or 'NHWC'.

    Each size is one number, or one for each axis. With `groups`, a filter sees only its own part
    of the input's channels. Without `in_channels`, the first batch decides it.

    >>> layer = mx.gluon.nn.Conv2D(8, 3, strides=2, padding=1)
    >>> layer.initialize()
    >>> layer(nd.ones((1, 3, 10, 10))).shape, layer.weight.shape
    ((1, 8, 5, 5), (8, 3, 3, 3))
    """

    _AXES = "HW"


class Conv3D(_Convolution):
    """As `Conv2D`, over volumes in the layout 'NCDHW' or 'NDHWC'."""

    _AXES = "DHW"


class Conv1DTranspose(_Transposed):
    """As `Conv2DTranspose`, over sequences."""

    _AXES = "W"


class Conv2DTranspose(_Transposed):
    """The transpose of `Conv2D`, which enlarges by its strides. `output_padding` adds to the end.

    >>> layer = mx.gluon.nn.Conv2DTranspose(3, 3, strides=2, padding=1, output_padding=1)
    >>> layer.initialize()
    >>> layer(nd.ones((1, 8, 5, 5))).shape
    (1, 3, 10, 10)
    """

    _AXES = "HW"


class Conv3DTranspose(_Transposed):
    """As `Conv2DTranspose`, over volumes."""

    _AXES = "DHW"


class ReflectionPad2D(HybridBlock):
    """Mirrors the edges of 'NCHW' images. `padding` is one width, or two for each of four axes."""

    def __init__(self, padding: Sizes = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = (
            tuple(padding) if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        )
        if len(self._padding) != 8:
            raise _AssertionError(f"ReflectionPad2D: expected one width or eight, not {padding}")

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
