"""The functions of `np.fft`."""

from typing import Any, Literal, TypeAlias

from ..base import _ValueError
from . import _native
from ._arguments import (
    ArrayLike,
    Axes,
    Device,
    DTypeLike,
    Out,
    axis_of,
    integers,
    only_if,
    takes_complex,
    write_out,
)
from ._conversion import as_operand, cast
from ._dtypes import as_dtype
from ._fallback import needs_ndweave
from ._native import ndarray
from ._shapes import ndim

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

_Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _along(name: str, a: ArrayLike, n: int | None, axis: int, norm: _Norm, out: Out) -> ndarray:
    if n is not None and n < 1:
        raise _ValueError(f"{name}: a transform needs at least 1 point, not {n}")
    return write_out(_native.transform(name, a, n, axis, norm), out)


def _over(name: str, a: ArrayLike, s: Axes, axes: Axes, norm: _Norm, out: Out) -> ndarray:
    a, lengths = as_operand(a), None if s is None else [*integers(s)]
    listed = range(-len(lengths or ()), 0) if axes is None else integers(axes)
    for nth, (length, axis) in enumerate(zip(lengths or (), listed, strict=False)):
        if lengths and length == -1:
            lengths[nth] = a.shape[axis_of(name, axis, a.ndim)]
    return write_out(_native.transform_axes(name, a, lengths, axes, norm), out)


def _is_usual(a: ArrayLike, *args: Any, out: Out = None, **options: Any) -> bool:
    """NumPy's transforms differ in whether they use `out`, and in what they make of float16 and of
    no axes."""
    has_out = out is not None or len(args) > 3
    has_no_axes = any(isinstance(it, tuple | list) and not it for it in (*args, *options.values()))
    is_odd = has_out or has_no_axes or getattr(a, "dtype", None) == "float16"
    return not is_odd or needs_ndweave(a, out)


@takes_complex
@only_if(_is_usual)
def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The discrete Fourier transform. Each line is first cut or padded with zeros to `n` points.

    >>> np.fft.fft([2, 1, 0, 1])
    array([4.+0.j, 2.+0.j, 0.+0.j, 2.+0.j])
    """
    return _along("fft", a, n, axis, norm, out)


@takes_complex
@only_if(_is_usual)
def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `fft`. `norm` says which of the two divides by `n`. 'ortho' shares that.

    >>> np.fft.ifft([4, 0])
    array([2.+0.j, 2.+0.j])
    """
    return _along("ifft", a, n, axis, norm, out)


@only_if(_is_usual)
def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The first `n // 2 + 1` points of `fft` of real values. The others are their conjugates.

    >>> np.fft.rfft([3, 1])
    array([4.+0.j, 2.+0.j])
    """
    return _along("rfft", a, n, axis, norm, out)


@takes_complex
@only_if(_is_usual)
def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `rfft`. Without `n`, it gives an even number of points.

    >>> np.fft.irfft([4, 2, 0])
    array([2., 1., 0., 1.])
    """
    return _along("irfft", a, n, axis, norm, out)


@takes_complex
@only_if(_is_usual)
def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The real `fft` of a Hermitian line, from its first half. Without `n`, its length is even.

    >>> np.fft.hfft([2, 1, 0])
    array([4., 2., 0., 2.])
    """
    return _along("hfft", a, n, axis, norm, out)


@only_if(_is_usual)
def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `hfft`.

    >>> np.fft.ihfft([4, 2, 0, 2]).real
    array([2., 1., 0.])
    """
    return _along("ihfft", a, n, axis, norm, out)


@takes_complex
@only_if(_is_usual)
def fft2(
    a: ArrayLike, s: Axes = None, axes: Axes = (-2, -1), norm: _Norm = None, out: Out = None
) -> ndarray:
    """`fft` along two axes, with the lengths `s`.

    >>> np.fft.fft2([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _over("fftn", a, s, axes, norm, out)


@takes_complex
@only_if(_is_usual)
def fftn(
    a: ArrayLike, s: Axes = None, axes: Axes = None, norm: _Norm = None, out: Out = None
) -> ndarray:
    """`fft` along several axes, or all, with the lengths `s`.

    >>> np.fft.fftn([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _over("fftn", a, s, axes, norm, out)


@takes_complex
@only_if(_is_usual)
def ifft2(
    a: ArrayLike, s: Axes = None, axes: Axes = (-2, -1), norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `fft2`.

    >>> np.fft.ifft2([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _over("ifftn", a, s, axes, norm, out)


@takes_complex
@only_if(_is_usual)
def ifftn(
    a: ArrayLike, s: Axes = None, axes: Axes = None, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `fftn`.

    >>> np.fft.ifftn([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _over("ifftn", a, s, axes, norm, out)


@only_if(_is_usual)
def rfft2(
    a: ArrayLike, s: Axes = None, axes: Axes = (-2, -1), norm: _Norm = None, out: Out = None
) -> ndarray:
    """`rfft` along the last of two axes, and then `fft` along the rest.

    >>> np.fft.rfft2([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _over("rfftn", a, s, axes, norm, out)


@only_if(_is_usual)
def rfftn(
    a: ArrayLike, s: Axes = None, axes: Axes = None, norm: _Norm = None, out: Out = None
) -> ndarray:
    """`rfft` along the last of several axes, or all, and then `fft` along the rest.

    >>> np.fft.rfftn([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _over("rfftn", a, s, axes, norm, out)


@takes_complex
@only_if(_is_usual)
def irfft2(
    a: ArrayLike, s: Axes = None, axes: Axes = (-2, -1), norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `rfft2`.

    >>> np.fft.irfft2([[10, -2], [-4, 0]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _over("irfftn", a, s, axes, norm, out)


@takes_complex
@only_if(_is_usual)
def irfftn(
    a: ArrayLike, s: Axes = None, axes: Axes = None, norm: _Norm = None, out: Out = None
) -> ndarray:
    """The inverse of `rfftn`.

    >>> np.fft.irfftn([[10, -2], [-4, 0]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _over("irfftn", a, s, axes, norm, out)


def _has_period(n: int, d: float = 1.0, *args: Any, **options: Any) -> bool:
    return n > 0 and d != 0


@only_if(_has_period)
def fftfreq(n: int, d: float = 1.0, device: Device = None, *, dtype: DTypeLike = None) -> ndarray:
    """The frequency of each point of `fft` of `n` samples, which lie `d` apart.

    >>> np.fft.fftfreq(4, 0.25)
    array([ 0.,  1., -2., -1.])
    """
    return cast(_native.fftfreq(n, d, False, device), as_dtype(dtype))


@only_if(_has_period)
def rfftfreq(n: int, d: float = 1.0, device: Device = None, *, dtype: DTypeLike = None) -> ndarray:
    """As `fftfreq`, for `rfft`.

    >>> np.fft.rfftfreq(4, 0.25)
    array([0., 1., 2.])
    """
    return cast(_native.fftfreq(n, d, True, device), as_dtype(dtype))


@takes_complex
@only_if(lambda x, axes=None: ndim(x))
def fftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """A copy with frequency 0 in the middle of some axes, or of all.

    >>> np.fft.fftshift([0, 1, 2, -2, -1])
    array([-2, -1,  0,  1,  2])
    """
    return _native.fftshift(x, axes, False)


@takes_complex
@only_if(lambda x, axes=None: ndim(x))
def ifftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """The inverse of `fftshift`, from which it differs at odd lengths.

    >>> np.fft.ifftshift([-2, -1, 0, 1, 2])
    array([ 0,  1,  2, -2, -1])
    """
    return _native.fftshift(x, axes, True)
