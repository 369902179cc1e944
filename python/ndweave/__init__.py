"""Mutable n-dimensional arrays whose plain, eager code runs at compiled speed.

`import ndweave as mx` runs programs written for MXNet's NDArray.

>>> import ndweave as mx
>>> a = mx.nd.arange(4)
>>> (a * a + 1).tolist()
[1.0, 2.0, 5.0, 10.0]
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import (
    _listing,
    _missing,
    attribute,
    autograd,
    base,
    context,
    executor,
    image,
    io,
    kvstore,
    model,
    name,
    ndarray,
    np,
    npx,
    operator,
    profiler,
    random,
    recordio,
    symbol,
    tensor,
    util,
)
from . import image as img
from . import kvstore as kv
from . import ndarray as nd
from . import symbol as sym
from ._alias import install_as_mxnet
from ._core import __version__
from .attribute import AttrScope
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .model import Predictor
from .util import is_np_shape, np_shape, set_np_shape, use_np_shape

if _TYPE_CHECKING:
    # `_missing` imports these at their first use. Importing `distributed` joins an MPI job.
    from . import array_api, distributed

__all__ = [
    "AttrScope",
    "Context",
    "MXNetError",
    "Predictor",
    "__version__",
    "array_api",
    "attribute",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "distributed",
    "executor",
    "gpu",
    "image",
    "img",
    "install_as_mxnet",
    "io",
    "is_np_shape",
    "kv",
    "kvstore",
    "model",
    "name",
    "nd",
    "ndarray",
    "np",
    "np_shape",
    "npx",
    "operator",
    "profiler",
    "random",
    "recordio",
    "set_np_shape",
    "sym",
    "symbol",
    "tensor",
    "use_np_shape",
    "util",
]

_listing.hide_all_imports()
_missing.explain()
