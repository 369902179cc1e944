"""Decoding, resizing and cropping images of (height, width, channels), as in `mxnet.image`.

Calls return at once and the work runs on the engine, so a plain loop over files uses all cores.

>>> pixels = np.zeros((30, 40, 3), "uint8")
>>> _, jpeg = mx.recordio.unpack(mx.recordio.pack_img((0, 0, 0, 0), pixels))
>>> mx.image.resize_short(mx.image.imdecode(jpeg), 15).shape
(15, 20, 3)
"""

import os
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _listing, _missing
from ._core import NDArray
from .base import _TypeError, _ValueError
from .ndarray._decoding import _Bytes, _contents
from .ndarray._internal import _cvimresize

__all__ = [
    "center_crop",
    "color_normalize",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "random_crop",
    "resize_short",
]

_Rectangle = tuple[int, int, int, int]
_BILINEAR, _BICUBIC, _AREA, _LANCZOS, _BY_SIZE, _AT_RANDOM = 1, 2, 3, 4, 9, 10


def _channels(function: str, flag: int) -> int:
    if flag not in (0, 1):
        raise _ValueError(f"{function}: `flag` must be 0 for grey or 1 for colour, not {flag!r}")
    return 3 if flag else 1


def _delivered(function: str, image: NDArray, out: NDArray | None) -> NDArray:
    if out is None:
        return image
    if not isinstance(out, NDArray) or out.shape != image.shape:
        given = out.shape if isinstance(out, NDArray) else type(out).__name__
        raise _ValueError(f"{function}: `out` must be an NDArray of {image.shape}, not {given}")
    out[:] = image
    return out


def _size_of(function: str, src: NDArray) -> tuple[int, int]:
    """The width and the height."""
    if not isinstance(src, NDArray):
        raise _TypeError(f"{function}: expected an NDArray, not {type(src).__name__}")
    if src.ndim != 3 or 0 in src.shape:
        raise _ValueError(
            f"{function}: expected an image of (height, width, channels), not {src.shape}"
        )
    return src.shape[1], src.shape[0]


def _width_and_height(function: str, size: Any) -> tuple[int, int]:
    if not hasattr(size, "__len__") or len(size) != 2 or min(size) < 1:
        raise _ValueError(f"{function}: `size` must be (width, height) of at least 1, not {size!r}")
    return size[0], size[1]


def imdecode(
    buf: _Bytes,
    flag: int = 1,
    to_rgb: bool | int = True,
    out: NDArray | None = None,
    *,
    upright: bool = False,
) -> NDArray:
    """Decodes the contents of a JPEG, PNG, BMP or WebP file to uint8.

    `flag=0` gives one grey channel, and `to_rgb=False` OpenCV's order, BGR. Alpha is dropped.
    `upright=True` applies the EXIF orientation. The header is checked at once; damage among the
    pixels is raised when they are read. See the module for an example.
    """
    contents, channels = _contents("imdecode", buf), _channels("imdecode", flag)
    image = _core.decode_image(contents, channels, bool(to_rgb), bool(upright))
    return _delivered("imdecode", image, out)


def imread(
    filename: str | bytes | os.PathLike[str],
    flag: int = 1,
    to_rgb: bool | int = True,
    out: NDArray | None = None,
    *,
    upright: bool = False,
) -> NDArray:
    """As `imdecode`, from a path or a `file://`, `s3://` or `hdfs://` URL."""
    if not isinstance(filename, str | bytes | os.PathLike):
        raise _TypeError(f"imread: expected a path or a URL, not {type(filename).__name__}")
    path, channels = os.fsdecode(filename), _channels("imread", flag)
    return _delivered("imread", _core.read_image(path, channels, bool(to_rgb), bool(upright)), out)


def imresize(src: NDArray, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> NDArray:
    """The image `w` wide and `h` high, in the same dtype.

    `interp` is OpenCV's 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos). 9 takes
    bicubic to enlarge, area to shrink and bilinear otherwise, and 10 any of the five at random.

    >>> mx.image.imresize(nd.array([[[0], [100]]], dtype="uint8"), 4, 1).tolist()
    [[[0], [25], [75], [100]]]
    """
    if interp == _AT_RANDOM:
        interp = random.randint(0, _LANCZOS)
    elif interp == _BY_SIZE:
        width, height = _size_of("imresize", src)
        grows, shrinks = w > width and h > height, w < width and h < height
        interp = _BICUBIC if grows else _AREA if shrinks else _BILINEAR
    return _cvimresize(src, w, h, interp, out=out)


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """The image in the same proportions, with a shorter side of `size`. See `imresize`."""
    width, height = _size_of("resize_short", src)
    shorter = min(width, height)
    return imresize(src, size * width // shorter, size * height // shorter, interp)


def fixed_crop(
    src: NDArray,
    x0: int,
    y0: int,
    w: int,
    h: int,
    size: Sequence[int] | None = None,
    interp: int = 2,
) -> NDArray:
    """The rectangle whose top left corner is (x0, y0), resized to `size`, a (width, height).

    As a slice does, it ends at the image's edges.

    >>> mx.image.fixed_crop(nd.arange(6).reshape(2, 3, 1), 1, 1, 2, 1).tolist()
    [[[4.0], [5.0]]]
    """
    width, height = _size_of("fixed_crop", src)
    if not (0 <= x0 < width and 0 <= y0 < height and w > 0 and h > 0):
        raise _ValueError(
            f"fixed_crop: a crop {w} wide and {h} high at ({x0}, {y0}) is empty, or starts outside "
            f"an image {width} wide and {height} high"
        )
    crop = src[y0 : y0 + h, x0 : x0 + w]
    if size is None:
        return crop
    size = _width_and_height("fixed_crop", size)
    return crop if size == _size_of("fixed_crop", crop) else imresize(crop, *size, interp)


def _crop(
    function: str, src: NDArray, size: Sequence[int], interp: int, place: Callable[[int], int]
) -> tuple[NDArray, _Rectangle]:
    """`place` says where the crop starts along an axis, given the room to spare."""
    width, height = _size_of(function, src)
    wide: float
    high: float
    wide, high = _width_and_height(function, size)
    if high > height:
        wide, high = wide * height / high, height
    if wide > width:
        wide, high = width, high * width / wide
    w, h = max(int(wide), 1), max(int(high), 1)
    rectangle = place(width - w), place(height - h), w, h
    return fixed_crop(src, *rectangle, size, interp), rectangle


def center_crop(src: NDArray, size: Sequence[int], interp: int = 2) -> tuple[NDArray, _Rectangle]:
    """The middle of the image in `size`, a (width, height), and its (x0, y0, w, h).

    If the image is too small, the largest crop in those proportions is enlarged.

    >>> mx.image.center_crop(nd.ones((10, 20, 3)), (4, 6))[1]
    (8, 2, 4, 6)
    """
    return _crop("center_crop", src, size, interp, lambda room: room // 2)


def random_crop(src: NDArray, size: Sequence[int], interp: int = 2) -> tuple[NDArray, _Rectangle]:
    """As `center_crop`, at a place that Python's `random` draws."""
    return _crop("random_crop", src, size, interp, lambda room: random.randint(0, room))


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """Subtracts `mean` and divides by `std`, either of which may be None.

    An image of floats is changed in place, as in MXNet. Any other gives a new one of float32.

    >>> mx.image.color_normalize(nd.ones((1, 1, 3)), nd.array([0, 1, 2]), 2).tolist()
    [[[0.5, 0.0, -0.5]]]
    """
    if np.dtype(src.dtype).kind in "biu":
        src = src.astype("float32")
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


_listing.hide_imports(__name__)
_missing.explain(__name__)
