"""The older place of `mx.onnx`."""

from .. import _missing
from ..onnx import export_model

__all__ = ["export_model"]

_missing.explain(__name__)
