"""The header that MXNet's data sets put before each record's contents. See `recordio`."""

import numbers
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._core import NDArray
from .base import _ValueError
from .context import cpu
from .ndarray._decoding import _Bytes, _contents

_HEADER = struct.Struct("<IfQQ")
_LABEL = np.dtype("<f4")
# OpenCV's flags, and the channels that they ask for.
_CHANNELS = {-1: None, 0: 1, 1: 3, 128: 1, 129: 3}


class IRHeader(NamedTuple):
    """What a record says of itself. `flag` counts the labels if they are an array, or is 0."""

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: Sequence[Any], s: _Bytes) -> bytes:
    """A record of an `IRHeader`, whose label is a number or an array, and some bytes.

    >>> record = mx.recordio.pack(mx.recordio.IRHeader(0, [1, 2], 7, 0), b"data")
    >>> mx.recordio.unpack(record)
    (IRHeader(flag=2, label=array([1., 2.], dtype=float32), id=7, id2=0), b'data')
    """
    contents = _contents("pack", s)
    try:
        _, label, *ids = header
        if isinstance(label, numbers.Number):
            return _HEADER.pack(0, label, *ids) + contents
        labels = np.asarray(label.asnumpy() if isinstance(label, NDArray) else label, _LABEL)
        return _HEADER.pack(labels.size, 0, *ids) + labels.tobytes() + contents
    except (struct.error, OverflowError, TypeError, ValueError) as error:
        raise _ValueError(
            "pack: a header is (flag, label, id, id2), with a label of float32 numbers and ids "
            f"from 0 to 2**64 - 1, not {header!r}"
        ) from error


def unpack(s: _Bytes) -> tuple[IRHeader, bytes]:
    """The header and the bytes that `pack` was given."""
    record = _contents("unpack", s)
    flag, label, *ids = _HEADER.unpack_from(record.ljust(_HEADER.size, b"\0"))
    start = _HEADER.size + flag * _LABEL.itemsize
    if len(record) < start:
        raise _ValueError(
            f"unpack: the record ends at byte {len(record)}, but a header with {flag} labels needs "
            f"{start}; it is cut short, or was not made by `pack`"
        )
    if flag:
        label = np.frombuffer(record, _LABEL, flag, _HEADER.size).astype(np.float32)
    return IRHeader(flag, label, *ids), record[start:]


def _red_and_blue_swapped(pixels: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    channels = pixels.shape[2]
    return pixels.take([2, 1, 0, 3][:channels], axis=2) if channels in (3, 4) else pixels


def pack_img(
    header: Sequence[Any], img: ArrayLike | NDArray, quality: int = 95, img_fmt: str = ".jpg"
) -> bytes:
    """`pack`, of an image that is grey, or BGR or BGRA as in OpenCV, as ".jpg" or ".png".

    `quality` is from 1 to 100 for JPEG, and the compression from 0 to 9 for PNG. Values are rounded
    and held to 0 to 255, except that a PNG keeps uint16.

    >>> record = mx.recordio.pack_img((0, 3, 7, 0), np.uint8([[1, 2]]), img_fmt=".png")
    >>> mx.recordio.unpack_img(record)
    (IRHeader(flag=0, label=3.0, id=7, id2=0), array([[1, 2]], dtype=uint8))
    """
    extension = str(img_fmt).lower()
    if extension not in (".jpg", ".jpeg", ".png"):
        raise _ValueError(f"pack_img: `img_fmt` must be '.jpg' or '.png', not {img_fmt!r}")
    is_png = extension == ".png"
    pixels = img.asnumpy() if isinstance(img, NDArray) else np.asarray(img)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "biuf":
        raise _ValueError(
            "pack_img: expected numbers of (height, width) or (height, width, channels), "
            f"not {pixels.dtype} of {pixels.shape}"
        )
    if pixels.dtype != np.uint8 and not (is_png and pixels.dtype == np.uint16):
        pixels = np.nan_to_num(pixels.astype(float)).round().clip(0, 255).astype(np.uint8)
    image = _core.from_numpy(_red_and_blue_swapped(np.atleast_3d(pixels)), cpu())
    return pack(header, _core.encode_image(image, is_png, min(max(int(quality), 0), 100)))


def unpack_img(s: _Bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray[Any, Any]]:
    """The header and the image that `pack_img` was given, as a NumPy array.

    `iscolor` is OpenCV's flag. -1 keeps the file's channels and depth. 0 gives grey of
    (height, width) and 1 BGR, both with the EXIF orientation applied unless 128 is added.
    """
    if iscolor not in _CHANNELS:
        raise _ValueError(f"unpack_img: `iscolor` must be -1, 0, 1, 128 or 129, not {iscolor!r}")
    header, contents = unpack(s)
    pixels = _core.decode_image(contents, _CHANNELS[iscolor], False, iscolor in (0, 1)).asnumpy()
    if pixels.shape[2] == 1:
        return header, pixels[:, :, 0]
    return header, _red_and_blue_swapped(pixels) if iscolor == -1 else pixels
