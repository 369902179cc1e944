"""Stands in for MXNet's calibration, so that a script that imports it but never calls it runs."""

from collections.abc import Callable
from typing import Any, NoReturn

from .._missing import NO_CALIBRATION
from ..base import _NotImplementedError

__all__ = ["calib_graph", "quantize_graph", "quantize_model", "quantize_model_mkldnn"]
__all__ += ["quantize_net", "quantize_net_v2"]


def _refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Raises, since ndweave runs quantised models but does not make them."""
        raise _NotImplementedError(
            f"ndweave has no mxnet.contrib.quantization.{name}. {NO_CALIBRATION}"
        )

    return refuse


calib_graph = _refusing("calib_graph")
quantize_graph = _refusing("quantize_graph")
quantize_model = _refusing("quantize_model")
quantize_model_mkldnn = _refusing("quantize_model_mkldnn")
quantize_net = _refusing("quantize_net")
quantize_net_v2 = _refusing("quantize_net_v2")
