"""Decoding, resizing, cropping and padding images of (height, width, channels)."""

import math
import os
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, ndarray, util
from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..ndarray._decoding import _Bytes, _contents
from ..ndarray._internal import _cvimresize

_Rectangle = tuple[int, int, int, int]
_BILINEAR, _BICUBIC, _AREA, _LANCZOS, _BY_SIZE, _AT_RANDOM = 1, 2, 3, 4, 9, 10
# NumPy's names for OpenCV's kinds of border, after the constant one.
_BORDERS: dict[int, Any] = {1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}


def like(source: NDArray | None, result: NDArray) -> NDArray:
    """The result as an array of `np`, if its source is one or `npx.set_np` is in force."""
    is_np = util.is_np_array() or isinstance(source, _core.np.ndarray)
    return result.as_np_ndarray() if is_np else result


def _channels(function: str, flag: int) -> int:
    if flag not in (0, 1):
        raise _ValueError(f"{function}: `flag` must be 0 for grey or 1 for colour, not {flag!r}")
    return 3 if flag else 1


def _delivered(function: str, image: NDArray, out: NDArray | None) -> NDArray:
    if out is None:
        return like(None, image)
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


def _get_interp_method(interp: int, sizes: Sequence[int] = ()) -> int:
    """Makes the choice that 9 or 10 asks for. `sizes` has two old sides, and then the new ones."""
    if interp == _AT_RANDOM:
        return random.randint(0, _LANCZOS)
    if interp != _BY_SIZE:
        return interp
    if not sizes:
        return _BICUBIC
    changes = {np.sign(new - old) for old, new in zip(sizes[:2], sizes[2:], strict=True)}
    return _BICUBIC if changes == {1} else _AREA if changes == {-1} else _BILINEAR


def imresize(src: NDArray, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> NDArray:
    """The image `w` wide and `h` high, in the same dtype.

    `interp` is OpenCV's 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos). 9 takes
    bicubic to enlarge, area to shrink and bilinear otherwise, and 10 any of the five at random.

    >>> mx.image.imresize(nd.array([[[0], [100]]], dtype="uint8"), 4, 1).tolist()
    [[[0], [25], [75], [100]]]
    """
    sizes = (*_size_of("imresize", src), w, h) if interp == _BY_SIZE else ()
    resized = _cvimresize(src, w, h, _get_interp_method(interp, sizes), out=out)
    return like(src, resized) if out is None else out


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


def scale_down(src_size: Sequence[int], size: Sequence[int]) -> tuple[int, int]:
    """`size`, shrunk in proportion if it does not fit in `src_size`. Both are (width, height).

    >>> mx.image.scale_down((640, 480), (720, 120))
    (640, 106)
    """
    width, height = src_size
    wide: float
    high: float
    wide, high = size
    if high > height:
        wide, high = wide * height / high, height
    if wide > width:
        wide, high = width, high * width / wide
    return int(wide), int(high)


def _crop(
    function: str, src: NDArray, size: Sequence[int], interp: int, place: Callable[[int], int]
) -> tuple[NDArray, _Rectangle]:
    """`place` says where the crop starts along an axis, given the room to spare."""
    width, height = _size_of(function, src)
    fitting = scale_down((width, height), _width_and_height(function, size))
    w, h = (max(side, 1) for side in fitting)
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


def random_size_crop(
    src: NDArray,
    size: Sequence[int],
    area: float | Sequence[float],
    ratio: Sequence[float],
    interp: int = 2,
    *,
    min_area: float | None = None,
) -> tuple[NDArray, _Rectangle]:
    """A crop of a random area and shape, resized to `size`, and its (x0, y0, w, h).

    `area` is the range of its share of the image, or only the least share, as is `min_area`.
    `ratio` is the range of its width over its height. If ten draws do not fit, it is `center_crop`.

    >>> mx.image.random_size_crop(nd.ones((10, 20, 3)), (4, 6), 0.1, (0.5, 2))[0].shape
    (6, 4, 3)
    """
    width, height = _size_of("random_size_crop", src)
    area = area if min_area is None else min_area
    least, most = (area, 1) if np.ndim(area) == 0 else area  # type: ignore[misc]
    for _ in range(10):
        pixels = random.uniform(least, most) * width * height  # type: ignore[arg-type]
        aspect = math.exp(random.uniform(*map(math.log, ratio)))
        w, h = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < w <= width and 0 < h <= height:
            rectangle = random.randint(0, width - w), random.randint(0, height - h), w, h
            return fixed_crop(src, *rectangle, size, interp), rectangle
    return center_crop(src, size, interp)


def copyMakeBorder(
    src: NDArray,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0,
    values: Sequence[float] = (),
    out: NDArray | None = None,
) -> NDArray:
    """The image with a border of these widths.

    `type` is OpenCV's: 0 fills with `value`, or with `values` for each channel; 1 repeats the edge;
    2 reflects; 3 wraps round; and 4 reflects without repeating the edge.

    >>> mx.image.copyMakeBorder(nd.array([[[1], [2]]]), 0, 0, 2, 0, type=2).tolist()
    [[[2.0], [1.0], [1.0], [2.0]]]
    """
    width, height = _size_of("copyMakeBorder", src)
    if min(top, bot, left, right) < 0 or type not in (0, *_BORDERS):
        raise _ValueError(
            "copyMakeBorder: the widths must not be negative, and `type` must be from 0 to 4; "
            f"they are {top, bot, left, right} and {type!r}"
        )
    framed, channels = src, src.shape[2]
    if type:
        for axis, widths in enumerate([(top, bot), (left, right)]):
            positions = np.pad(np.arange(src.shape[axis]), widths, _BORDERS[type])
            framed = ndarray.take(framed, ndarray.array(positions, src.context, "int64"), axis)
    else:
        shape = top + height + bot, left + width + right, channels
        colour = [*values, *[0] * channels][:channels] if len(values) else [value]
        framed = ndarray.empty(shape, src.context, src.dtype)
        framed[:] = ndarray.array(colour, src.context, src.dtype)
        framed[top : top + height, left : left + width] = src
    return _delivered("copyMakeBorder", like(src, framed), out)


def as_floats(src: NDArray) -> NDArray:
    """The image itself if it holds floats, or else a copy in float32."""
    return src.astype("float32") if np.dtype(src.dtype).kind in "biu" else src


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """Subtracts `mean` and divides by `std`, either of which may be None.

    An image of floats is changed in place, as in MXNet. Any other gives a new one of float32.

    >>> mx.image.color_normalize(nd.ones((1, 1, 3)), nd.array([0, 1, 2]), 2).tolist()
    [[[0.5, 0.0, -0.5]]]
    """
    src = as_floats(src)
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src
