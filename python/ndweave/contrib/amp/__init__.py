"""Automatic mixed precision: products in 16 bits, and what needs the range or precision in 32."""

from ..._lazy import import_submodules as _import_submodules

_import_submodules(__name__, "_policy _conversion loss_scaler amp")

from .amp import *
