"""MXNet's `npx`, for symbols. It is `mx.sym.npx`, and `F.npx` in a block that is being traced.

>>> x = mx.sym.var("x").as_np_ndarray()
>>> mx.sym.npx.fully_connected(x, num_hidden=2, name="fc").infer_shape(x=(0, 3))[:2]
([(0, 3), (2, 3), (2,)], [(0, 2)])
"""

from typing import Any as _Any

from . import image as image
from . import random as random
from ._layers import *


def __getattr__(name: str) -> _Any:
    """These are composed of operators, and take symbols as they take arrays."""
    if name not in ("gelu", "logsumexp", "rms_norm", "silu"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ... import npx

    return getattr(npx, name)
