"""Mutable n-dimensional arrays whose plain, eager code runs at compiled speed.

`import ndweave as mx` runs programs written for MXNet's NDArray.

>>> import ndweave as mx
>>> a = mx.nd.arange(4)
>>> (a * a + 1).tolist()
[1.0, 2.0, 5.0, 10.0]
"""

from . import autograd, base, context, image, ndarray, profiler, random, recordio, util
from . import image as img
from . import ndarray as nd
from ._core import __version__
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import is_np_shape, np_shape, set_np_shape, use_np_shape

__all__ = [
    "Context",
    "MXNetError",
    "__version__",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "gpu",
    "image",
    "img",
    "is_np_shape",
    "nd",
    "ndarray",
    "np_shape",
    "profiler",
    "random",
    "recordio",
    "set_np_shape",
    "use_np_shape",
    "util",
]
