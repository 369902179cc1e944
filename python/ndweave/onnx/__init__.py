"""Exports a model to ONNX. It needs the extra: `pip install 'ndweave[onnx]'`."""

from .. import _lazy, _missing

_lazy.import_submodules(__name__, "mx2onnx")

from . import mx2onnx as mx2onnx
from .mx2onnx import export_model, get_operator_support

__all__ = ["export_model", "get_operator_support", "mx2onnx"]

_missing.explain(__name__)
