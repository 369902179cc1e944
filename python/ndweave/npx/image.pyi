# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence

from .._core import NDArray
from ..np import ndarray

def adjust_lighting(
    data: NDArray,
    alpha: float | Sequence[float],
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image plus `alpha` times the three principal components of ImageNet's colours, as for AlexNet."""

def crop(
    data: NDArray,
    x: int,
    y: int,
    width: int,
    height: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """The rectangle of an image or a batch whose top left corner is at `x` and `y`."""

def flip_left_right(data: NDArray, out: NDArray | None = None, name: str | None = None) -> ndarray:
    """An image or a batch with left and right exchanged."""

def flip_top_bottom(data: NDArray, out: NDArray | None = None, name: str | None = None) -> ndarray:
    """An image or a batch with top and bottom exchanged."""

def normalize(
    data: NDArray,
    mean: float | Sequence[float] = 0,
    std: float | Sequence[float] = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """`(data - mean) / std` for each channel of (channels, height, width), or of a batch."""

def random_brightness(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image times a random factor."""

def random_color_jitter(
    data: NDArray,
    brightness: float,
    contrast: float,
    saturation: float,
    hue: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image whose brightness, contrast, saturation and hue each change by at most that much, in a random order."""

def random_contrast(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image whose distance from its mean grey is scaled by a random factor."""

def random_flip_left_right(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> ndarray:
    """`flip_left_right`, in one call of two."""

def random_flip_top_bottom(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> ndarray:
    """`flip_top_bottom`, in one call of two."""

def random_hue(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image whose hue is turned by a random share of the full circle."""

def random_lighting(
    data: NDArray, alpha_std: float = 0.05, out: NDArray | None = None, name: str | None = None
) -> ndarray:
    """`adjust_lighting` by normal draws whose standard deviation is `alpha_std`."""

def random_saturation(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image in which each pixel's distance from its own grey is scaled by a random factor."""

def resize(
    data: NDArray,
    size: int | Sequence[int],
    keep_ratio: bool = False,
    interp: int = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> ndarray:
    """An image or a batch in the `size` (width, height). One number is for both, or with `keep_ratio` for the shorter side. `interp` is 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos), as in OpenCV."""

def to_tensor(data: NDArray, out: NDArray | None = None, name: str | None = None) -> ndarray:
    """An image of (height, width, channels) from 0 to 255, or a batch, as float32 of (channels, height, width) from 0 to 1."""
