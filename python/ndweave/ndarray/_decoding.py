"""The arguments of `nd.imdecode`, and the check of anything that is given as a file's contents."""

import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from .. import _core
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ._creation import array

__all__ = ["imdecode"]

_Bytes = bytes | bytearray | memoryview | np.ndarray[Any, Any] | NDArray


def _contents(function: str, buffer: object) -> bytes:
    if isinstance(buffer, NDArray):
        buffer = buffer.asnumpy()
    if isinstance(buffer, np.ndarray):
        if buffer.itemsize != 1:
            raise _ValueError(f"{function}: a file's contents must be uint8, not {buffer.dtype}")
        return buffer.tobytes()
    if not isinstance(buffer, bytes | bytearray | memoryview):
        raise _ValueError(
            f"{function}: expected bytes, not {type(buffer).__name__}; open files with 'rb'"
        )
    return bytes(buffer)


def _saturated(value: int) -> int:
    """An integer that fits the extension's int64, and that is out of range if `value` is."""
    return max(-(2**63), min(operator.index(value), 2**63 - 1))


def imdecode(
    str_img: _Bytes,
    clip_rect: Sequence[int] = (0, 0, 0, 0),
    out: NDArray | None = None,
    index: int = 0,
    channels: int = 3,
    mean: NDArray | Sequence[float] | float | None = None,
) -> NDArray:
    """Decodes an image to float32 of (channels, height, width): RGB, or grey for one channel.

    It is clipped to (x0, y0, x1, y1) unless those are all 0. `mean` is then subtracted: a number,
    one for each channel, or an array that broadcasts. The result goes to `out`, or to `out[index]`
    if that has four axes, and `out` is returned.

    >>> record = mx.recordio.pack_img((0, 0, 0, 0), np.uint8([[1, 2, 3]]), img_fmt=".png")
    >>> _, png = mx.recordio.unpack(record)
    >>> nd.imdecode(png, clip_rect=(1, 0, 3, 1), channels=1, mean=0.5).tolist()
    [[[1.5, 2.5]]]
    """
    if channels not in (1, 3):
        raise _ValueError(f"imdecode: `channels` must be 1 or 3, not {channels!r}")
    try:
        x0, y0, x1, y1 = map(_saturated, clip_rect)
    except (TypeError, ValueError):
        raise _TypeError(
            f"imdecode: `clip_rect` must be four integers (x0, y0, x1, y1), not {clip_rect!r}"
        ) from None
    if not isinstance(out, NDArray | None):
        raise _TypeError(f"imdecode: `out` must be an NDArray, not {type(out).__name__}")
    if not isinstance(mean, NDArray | None):
        mean = array(np.atleast_1d(mean))
    contents, slot = _contents("imdecode", str_img), 0 if out is None else _saturated(index)
    image = _core.decode_planes(contents, int(channels), (x0, y0, x1, y1), mean, out, slot)
    return cast(NDArray, image if out is None else out)
