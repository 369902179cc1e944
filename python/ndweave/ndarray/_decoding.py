"""Decoding an image to (channels, height, width)."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import NDArray
from ..base import _IndexError, _TypeError, _ValueError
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


def _clipped(image: NDArray, rectangle: Sequence[int]) -> NDArray:
    try:
        x0, y0, x1, y1 = map(operator.index, rectangle)
    except (TypeError, ValueError):
        raise _TypeError(
            f"imdecode: `clip_rect` must be four integers (x0, y0, x1, y1), not {rectangle!r}"
        ) from None
    if x0 == y0 == x1 == y1 == 0:
        return image
    height, width, _ = image.shape
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise _ValueError(
            f"imdecode: `clip_rect` {(x0, y0, x1, y1)} is empty, or leaves an image "
            f"{width} wide and {height} high"
        )
    return image[y0:y1, x0:x1]


def _slot(out: NDArray, index: int, shape: tuple[int, ...]) -> NDArray:
    if not isinstance(out, NDArray):
        raise _TypeError(f"imdecode: `out` must be an NDArray, not {type(out).__name__}")
    if shape not in (out.shape, out.shape[1:]):
        raise _ValueError(
            f"imdecode: the image has the shape {shape}, but `out` has {out.shape}, "
            "which is neither that nor a batch of it"
        )
    slots = len(out) if out.ndim == 4 else 1
    if not 0 <= index < slots:
        raise _IndexError(f"imdecode: `index` is {index}, but `out` has room for {slots}")
    return out[index] if out.ndim == 4 else out


def _aligned(mean: Any, image: NDArray) -> NDArray:
    values = mean if isinstance(mean, NDArray) else array(np.atleast_1d(mean))
    if values.ndim == 1:
        values = values.reshape(-1, 1, 1)
    pairs = zip(values.shape[::-1], image.shape[::-1], strict=False)
    if values.ndim > 3 or any(given not in (1, needed) for given, needed in pairs):
        raise _ValueError(
            f"imdecode: `mean` has the shape {np.shape(mean)}; give one number for each channel, "
            f"or a shape that broadcasts to {image.shape}"
        )
    return values.as_in_context(image.context)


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
    decoded = _core.decode_image(_contents("imdecode", str_img), int(channels), True, False)
    image = _clipped(decoded, clip_rect).transpose((2, 0, 1))
    target = None if out is None else _slot(out, index, image.shape)
    image = image.astype("float64" if out is not None and out.dtype == np.float64 else "float32")
    if mean is not None:
        if out is not None and np.dtype(out.dtype).kind in "biu":
            raise _ValueError(
                f"imdecode: with `mean`, `out` must hold floats, not {np.dtype(out.dtype)}"
            )
        image -= _aligned(mean, image)
    if out is None or target is None:
        return image
    target[:] = image
    return out
