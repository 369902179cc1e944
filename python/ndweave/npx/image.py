"""The operators of `nd.image`, for the arrays of `np`. The types are in `image.pyi`."""

from .._table import NPX_IMAGE as _NPX_IMAGE
from ._wrapping import wrapped as _wrapped

globals().update({name: _wrapped(name, operator) for name, operator in _NPX_IMAGE.items()})
__all__ = list(_NPX_IMAGE)
