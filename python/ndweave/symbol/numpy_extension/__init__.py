"""MXNet's `npx`, for symbols. It is `mx.sym.npx`, and `F.npx` in a block that is being traced.

>>> x = mx.sym.var("x").as_np_ndarray()
>>> mx.sym.npx.fully_connected(x, num_hidden=2, name="fc").infer_shape(x=(0, 3))[:2]
([(0, 3), (2, 3), (2,)], [(0, 2)])
"""

from typing import Any as _Any

from ..._table import SYMBOLIC_NPX as _OPERATORS
from ..numpy._symbol import functions as _functions
from . import image as image
from . import random as random

globals().update(_functions(_OPERATORS))
__all__ = [*_OPERATORS, "image", "random"]


def __getattr__(name: str) -> _Any:
    """These are composed of operators, and take symbols as they take arrays."""
    if name not in ("gelu", "logsumexp", "rms_norm", "silu"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ... import npx

    return getattr(npx, name)
