"""MXNet's operators on images. The types are in `image.pyi`."""

from .._table import IMAGE as _IMAGE

globals().update(_IMAGE)
__all__ = list(_IMAGE)
