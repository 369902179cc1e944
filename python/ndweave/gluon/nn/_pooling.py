"""Layers that take the greatest or the mean value of each window, or of each whole channel."""

from typing import Any

from .._dialects import any_dialect
from ..block import HybridBlock
from ._windows import Sizes, checked_layout, per_axis

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
]


class _Pooling(HybridBlock):
    # A letter for each spatial axis.
    _AXES = ""

    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes | None,
        padding: Sizes,
        ceil_mode: bool,
        global_pool: bool,
        pool_type: str,
        layout: Any,
        count_include_pad: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        layout = checked_layout(layout, self._AXES) if self._AXES else layout
        self._kwargs = {
            "kernel": per_axis("pool_size", pool_size, layout),
            "stride": per_axis("strides", pool_size if strides is None else strides, layout),
            "pad": per_axis("padding", padding, layout),
            "global_pool": global_pool,
            "pool_type": pool_type,
            "layout": layout,
            "pooling_convention": "full" if ceil_mode else "valid",
        }
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def _alias(self) -> str:
        return "pool"

    def __repr__(self) -> str:
        return type(self).__name__ + (
            "(size={kernel}, stride={stride}, padding={pad}, ceil_mode={0}, "
            "global_pool={global_pool}, pool_type={pool_type}, layout={layout})"
        ).format(self._kwargs["pooling_convention"] == "full", **self._kwargs)

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)


# MXNet's layers differ in whether `layout` or `ceil_mode` comes first, so there are four forms.
class _MaxPool(_Pooling):
    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, ceil_mode, False, "max", layout, **kwargs)


class _AvgPool(_Pooling):
    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (pool_size, strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class _GlobalPool(_Pooling):
    _KIND: str

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, None, 0, True, True, self._KIND, layout, **kwargs)


class MaxPool1D(_MaxPool):
    """As `MaxPool2D`, over sequences in the layout 'NCW' or 'NWC'."""

    _AXES = "W"


class MaxPool2D(_MaxPool):
    """The greatest value of each window of images in the layout 'NCHW' or 'NHWC'.

    By default the windows do not overlap. `ceil_mode` keeps a last one that sticks out.

    >>> mx.gluon.nn.MaxPool2D()(nd.arange(8).reshape(1, 1, 2, 4)).tolist()
    [[[[5.0, 7.0]]]]
    """

    _AXES = "HW"


class MaxPool3D(_MaxPool):
    """As `MaxPool2D`, over volumes in the layout 'NCDHW' or 'NDHWC'."""

    _AXES = "DHW"

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)


class AvgPool1D(_AvgPool):
    """As `AvgPool2D`, over sequences."""

    _AXES = "W"

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: Sizes = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (pool_size, strides, padding, ceil_mode)
        super().__init__(*window, layout, count_include_pad, **kwargs)


class AvgPool2D(_AvgPool):
    """As `MaxPool2D`, with means. With `count_include_pad`, the padding counts as zeros."""

    _AXES = "HW"


class AvgPool3D(_AvgPool):
    """As `AvgPool2D`, over volumes."""

    _AXES = "DHW"


class GlobalMaxPool1D(_GlobalPool):
    """The greatest value of each channel of a sequence."""

    _AXES, _KIND = "W", "max"


class GlobalMaxPool2D(_GlobalPool):
    """The greatest value of each channel of an image."""

    _AXES, _KIND = "HW", "max"


class GlobalMaxPool3D(_GlobalPool):
    """The greatest value of each channel of a volume."""

    _AXES, _KIND = "DHW", "max"


class GlobalAvgPool1D(_GlobalPool):
    """The mean of each channel of a sequence."""

    _AXES, _KIND = "W", "avg"


class GlobalAvgPool2D(_GlobalPool):
    """The mean of each channel of an image.

    >>> mx.gluon.nn.GlobalAvgPool2D()(nd.ones((2, 3, 5, 5))).shape
    (2, 3, 1, 1)
    """

    _AXES, _KIND = "HW", "avg"


class GlobalAvgPool3D(_GlobalPool):
    """The mean of each channel of a volume."""

    _AXES, _KIND = "DHW", "avg"
