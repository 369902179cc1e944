"""Rotates images of (channels, height, width), or batches of them, about their middles."""

import math
from collections.abc import Sequence

import numpy as np

from .. import ndarray
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ._pixels import like


def imrotate(
    src: NDArray, rotation_degrees: float | NDArray, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """A float32 image or batch turned anticlockwise. A batch may have an angle for each image.

    The corners are 0. `zoom_in` enlarges until none shows, and `zoom_out` shrinks until all of the
    image does.

    >>> mx.image.imrotate(nd.array([[[1, 2], [3, 4]]]), 90).round().tolist()
    [[[2.0, 4.0], [1.0, 3.0]]]
    """
    if zoom_in and zoom_out:
        raise _ValueError("imrotate: `zoom_in` and `zoom_out` cannot both be on")
    if src.dtype != np.float32:
        raise _TypeError(f"imrotate: expected float32, not {np.dtype(src.dtype)}; cast it first")
    if src.ndim not in (3, 4):
        raise _ValueError(
            f"imrotate: expected (channels, height, width) or a batch, not {src.shape}"
        )
    if src.ndim == 3 and np.ndim(rotation_degrees):
        raise _TypeError("imrotate: one image takes one angle, as a number")
    batch = src.as_nd_ndarray().reshape(-1, *src.shape[-3:])
    count, _, height, width = batch.shape
    degrees = ndarray.array(rotation_degrees, src.context, "float32").as_nd_ndarray()
    if degrees.size not in (1, count):
        raise _ValueError(f"imrotate: there are {degrees.size} angles for {count} images")
    turn = (degrees * (math.pi / 180)).reshape(-1, 1, 1).broadcast_to((count, 1, 1))
    cos, sin = ndarray.cos(turn), ndarray.sin(turn)
    if zoom_in or zoom_out:
        # How much larger than the image the upright box around the turned one is.
        growth = abs(cos) + abs(sin) * max(height / width, width / height)
        zoom = growth if zoom_out else 1 / growth
        cos, sin = cos * zoom, sin * zoom
    y, x = (ndarray.arange(side, ctx=src.context) - (side - 1) / 2 for side in (height, width))
    y = y.reshape(-1, 1)
    half_high, half_wide = (max(side - 1, 1) / 2 for side in (height, width))
    grid = ndarray.stack((x * cos - y * sin) / half_wide, (x * sin + y * cos) / half_high, axis=1)
    return like(src, ndarray.BilinearSampler(batch, grid).reshape(src.shape))


def random_rotate(
    src: NDArray, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """`imrotate`, by an angle for each image that NumPy draws between the two limits.

    >>> mx.image.random_rotate(nd.ones((3, 4, 6)), (-10, 10)).shape
    (3, 4, 6)
    """
    low, high = angle_limits
    if src.ndim == 3:
        return imrotate(src, np.random.uniform(low, high), zoom_in, zoom_out)
    return imrotate(src, ndarray.array(np.random.uniform(low, high, len(src))), zoom_in, zoom_out)
