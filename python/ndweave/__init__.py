"""Mutable n-dimensional arrays whose plain, eager code runs at compiled speed.

`import ndweave as mx` runs programs written for MXNet's NDArray.

>>> import ndweave as mx
>>> a = mx.nd.arange(4)
>>> (a * a + 1).tolist()
[1.0, 2.0, 5.0, 10.0]
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _at_exit as _at_exit
from . import _lazy, _listing, _missing, autograd, base, context, ndarray, operator, util
from . import ndarray as nd
from ._core import __version__
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

# `ndarray` gives `NDArray` its methods, so it is imported before anything can make an array.
# `_missing` imports the rest at their first use. Importing `distributed` joins an MPI job.
if _TYPE_CHECKING:
    from . import (
        array_api,
        attribute,
        callback,
        contrib,
        distributed,
        engine,
        executor,
        executor_manager,
        gluon,
        image,
        initializer,
        io,
        kvstore,
        lr_scheduler,
        metric,
        model,
        module,
        monitor,
        name,
        np,
        npx,
        onnx,
        optimizer,
        profiler,
        random,
        recordio,
        registry,
        rnn,
        runtime,
        symbol,
        tensor,
        test_utils,
        visualization,
    )
    from . import image as img
    from . import initializer as init
    from . import kvstore as kv
    from . import module as mod
    from . import monitor as mon
    from . import symbol as sym
    from . import visualization as viz
    from ._alias import install_as_mxnet
    from .attribute import AttrScope
    from .model import Predictor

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
    "callback",
    "context",
    "contrib",
    "cpu",
    "cpu_pinned",
    "current_context",
    "distributed",
    "engine",
    "executor",
    "executor_manager",
    "gluon",
    "gpu",
    "image",
    "img",
    "init",
    "initializer",
    "install_as_mxnet",
    "io",
    "is_np_array",
    "is_np_shape",
    "kv",
    "kvstore",
    "lr_scheduler",
    "metric",
    "mod",
    "model",
    "module",
    "mon",
    "monitor",
    "name",
    "nd",
    "ndarray",
    "np",
    "np_array",
    "np_shape",
    "npx",
    "onnx",
    "operator",
    "optimizer",
    "profiler",
    "random",
    "recordio",
    "registry",
    "rnn",
    "runtime",
    "set_np_shape",
    "sym",
    "symbol",
    "tensor",
    "test_utils",
    "use_np",
    "use_np_array",
    "use_np_shape",
    "util",
    "visualization",
    "viz",
]


def __dir__() -> list[str]:
    return list({*globals(), *_lazy.MODULES, *_lazy.ALIASES, *_lazy.MEMBERS})


_listing.hide_all_imports(__name__)
_missing.explain(__name__, base.__name__, ndarray.contrib.__name__, operator.__name__)
