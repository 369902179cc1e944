"""Sharing a batch among devices, clipping gradients, and downloading files."""

import itertools
import math
import os
import warnings
from collections.abc import Sequence
from typing import Any

from .. import ndarray, np, util
from .._core import NDArray
from ..base import _AssertionError, _ValueError
from ..context import Context
from ._dialects import in_dialect, is_np
from ._download import _get_repo_file_url as _get_repo_file_url
from ._download import _get_repo_url as _get_repo_url
from ._download import check_sha1, download
from ._hooks import HookHandle
from ._parameter import shape_is_known
from ._parameter_dict import _brief_print_list as _brief_print_list
from ._parameter_dict import _indent as _indent

__all__ = [
    "HookHandle",
    "check_sha1",
    "clip_global_norm",
    "download",
    "replace_file",
    "shape_is_known",
    "split_and_load",
    "split_data",
]

replace_file = os.replace


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[Any]:
    """Copies of `num_slice` parts along an axis. Without `even_split`, the first may be longer.

    >>> [part.tolist() for part in mx.gluon.utils.split_data(nd.arange(3), 2, even_split=False)]
    [[0.0, 1.0], [2.0]]
    """
    if num_slice < 1:
        raise _ValueError(f"split_data: `num_slice` must be at least 1, not {num_slice}")
    size, extra = divmod(data.shape[batch_axis], num_slice)
    if even_split and extra:
        raise _ValueError(
            f"split_data: axis {batch_axis} of {data.shape} does not split into {num_slice} equal "
            f"parts; use a multiple of {num_slice} as the batch size, or even_split=False"
        )
    edges = [at * size + min(at, extra) for at in range(num_slice + 1)]
    before = (None,) * (batch_axis % data.ndim)
    parts = [
        ndarray.slice(data, (*before, start), (*before, end))
        for start, end in itertools.pairwise(edges)
    ]
    return in_dialect(parts, is_np(data))  # type: ignore[no-any-return]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[Any]:
    """A part of the batch on each context.

    >>> [it.context for it in mx.gluon.utils.split_and_load(nd.ones(4), [mx.cpu(0), mx.cpu(1)])]
    [cpu(0), cpu(1)]
    """
    if not isinstance(data, NDArray):
        data = (np.array if util.is_np_array() else ndarray.array)(data, ctx=ctx_list[0])
    parts = (
        [data] if len(ctx_list) == 1 else split_data(data, len(ctx_list), batch_axis, even_split)
    )
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scales arrays in place to a joint norm of at most `max_norm`, and gives the norm before.

    With `check_isfinite` that is a number, which is waited for, and a warning says if it is not
    finite. Otherwise it is an array.

    >>> gradients = [nd.array([3]), nd.array([4])]
    >>> float(mx.gluon.utils.clip_global_norm(gradients, 2.5)), [it.item() for it in gradients]
    (5.0, [1.5, 2.0])
    """
    if not arrays:
        raise _AssertionError("clip_global_norm: there are no arrays")
    ctx = arrays[0].context
    # Squares of 16-bit values soon overflow.
    wide = [it if it.dtype == np.float64 else it.astype("float32", copy=False) for it in arrays]
    squares = [ndarray.square(ndarray.norm(it)).as_in_context(ctx) for it in wide]
    norm = ndarray.sqrt(ndarray.add_n(*squares))
    if check_isfinite and not math.isfinite(norm.item()):
        warnings.warn("the norm is nan or inf, so the clipped arrays mean nothing", stacklevel=2)
    scale = ndarray.minimum(max_norm / (norm + 1e-8), 1.0)
    for array in arrays:
        own = scale.as_in_context(array.context)
        if array.stype == "default":
            array *= own.reshape((1,) * array.ndim) if array.ndim else own.as_np_ndarray()[0]
        else:
            array *= own.item()
    return norm.asscalar() if check_isfinite else in_dialect(norm, is_np(arrays[0]))
