"""Deformable convolutions, in which a second convolution moves each point of each window."""

import math
from typing import Any

from ..._dialects import any_dialect
from ...block import HybridBlock
from ...nn._windows import Sizes, filter_shape
from ...nn.basic_layers import activation_of
from ...nn.conv_layers import describe, window_options

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class DeformableConvolution(HybridBlock):
    """A `Conv2D` with learnt offsets, for each of `num_deformable_group` sets of channels."""

    # What the first convolution gives for each point: two offsets, and perhaps a weight.
    _VALUES = 2

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = 1,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str | None = None,
        adj: None = None,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._channels, self._in_channels = channels, in_channels
        window = window_options(kernel_size, strides, padding, dilation, layout)
        window |= {"num_group": groups, "layout": layout}
        self._points = math.prod(window["kernel"]) * num_deformable_group
        offsets = self._VALUES * self._points
        self._kwargs_offset = window | {"num_filter": offsets, "no_bias": not offset_use_bias}
        self._kwargs_deformable_conv = window | {"num_filter": channels, "no_bias": not use_bias}
        self._kwargs_deformable_conv["num_deformable_group"] = num_deformable_group
        for name, rows, has_bias, of_weight, of_bias in [
            (
                "offset",
                offsets,
                offset_use_bias,
                offset_weight_initializer,
                offset_bias_initializer,
            ),
            ("deformable_conv", channels, use_bias, weight_initializer, bias_initializer),
        ]:
            shape = filter_shape(layout, rows, in_channels // groups, window["kernel"])
            get = self.params.get
            weight = get(f"{name}_weight", shape=shape, init=of_weight, allow_deferred_init=True)
            setattr(self, f"{name}_weight", weight)
            bias = get(f"{name}_bias", shape=rows, init=of_bias) if has_bias else None
            setattr(self, f"{name}_bias", bias)
        self.act = activation_of(self, activation)

    def _alias(self) -> str:
        return "deformable_conv"

    def __repr__(self) -> str:
        shape = self._reg_params["deformable_conv_weight"].shape
        return describe(self, shape, self._kwargs_deformable_conv)

    def _convolve(self, F: Any, x: Any, offsets: Any, *weights: Any, **options: Any) -> Any:
        return F.contrib.DeformableConvolution(x, offsets, *weights, **options)

    @any_dialect
    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        offsets = F.Convolution(x, offset_weight, offset_bias, **self._kwargs_offset)
        weights = (deformable_conv_weight, deformable_conv_bias)
        y = self._convolve(F, x, offsets, *weights, name="fwd", **self._kwargs_deformable_conv)
        return y if self.act is None else self.act(y)


class ModulatedDeformableConvolution(DeformableConvolution):
    """A `DeformableConvolution` that also learns a weight from 0 to 2 for each point."""

    _VALUES = 3

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _convolve(self, F: Any, x: Any, offsets: Any, *weights: Any, **options: Any) -> Any:
        moves = F.slice_axis(offsets, axis=1, begin=0, end=2 * self._points)
        mask = F.sigmoid(F.slice_axis(offsets, axis=1, begin=2 * self._points, end=None)) * 2
        return F.contrib.ModulatedDeformableConvolution(x, moves, mask, *weights, **options)
