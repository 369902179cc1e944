"""`np.fft` beside NumPy's, and MXNet's `contrib.fft`."""

import numpy
import pytest
from ndweave import nd, np
from numpy.testing import assert_allclose
from support import run

ALONG = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
OVER = ["fftn", "ifftn", "rfftn", "irfftn"]


def signal(rng, shape, name, dtype):
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    is_real = name.startswith(("rfft", "ihfft")) or numpy.dtype(dtype).kind == "f"
    return (
        values.astype(dtype if not is_real else numpy.promote_types(dtype, "F")).real
        if is_real
        else values.astype(dtype)
    )


def check(name, values, ours, *args):
    got = getattr(np.fft, name)(ours, *args)
    want = getattr(numpy.fft, name)(values.astype(numpy.promote_types(values.dtype, float)), *args)
    assert type(got) is np.ndarray and (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind)
    assert numpy.finfo(got.dtype).dtype == numpy.finfo(values.dtype).dtype
    assert_allclose(got, want, 0, 20 * numpy.finfo(values.dtype).eps * abs(want).max(initial=0))


@pytest.mark.parametrize("dtype", ["complex64", "complex128", "float64"])
@pytest.mark.parametrize("name", ALONG)
def test_any_length_cut_or_padded(rng, name, dtype):
    for extent in (1, 2, 3, 16, 17, 60, 1009):
        values = signal(rng, (3, extent), name, dtype)
        for n, norm in [(extent, None), (1, "ortho"), (extent + 5, "forward"), (7, "backward")]:
            check(name, values, np.array(values), n, -1, norm)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", ALONG)
@pytest.mark.parametrize("shape", [(2**17,), (2, 3**11), (70_001,)])
def test_long_lines(rng, name, shape, dtype):
    values = signal(rng, shape, name, dtype)
    check(name, values, np.array(values))
    check(name, values.T[::-1], np.array(values).T[::-1], None, 0, "ortho")


@pytest.mark.parametrize("name", ALONG)
def test_any_axis_and_strides(rng, name):
    values = signal(rng, (19, 6, 37), name, "complex128")
    views = ["a", "a.T", "a[::-2, :, 1::3]", "np.broadcast_to(a[:1, :, :1], a.shape)"]
    for view in views:
        theirs, ours = (eval(view, {"np": it, "a": it.array(values)}) for it in (numpy, np))
        for axis in range(3):
            check(name, theirs, ours, None, axis)


@pytest.mark.parametrize("name", OVER)
def test_several_axes(rng, name):
    values = signal(rng, (5, 8, 7), name, "complex128")
    for s, axes in [(None, None), (None, (2, 0)), ((4, 9), (0, 1)), ((3,), (1,)), ((3, 6), (1, 1))]:
        check(name, values, np.array(values), s, axes, "ortho")


def test_no_points_and_no_lines():
    assert np.fft.fft(np.zeros((0, 4))).shape == (0, 4)
    assert np.fft.irfft(np.zeros((2, 0), complex), 3).tolist() == [[0, 0, 0]] * 2
    for call in (
        "fft(np.zeros(0))",
        "fft(np.ones(3), 0)",
        "irfft(np.ones(1))",
        "fft2(np.ones((0, 2)))",
    ):
        with pytest.raises(ValueError, match="at least 1 point"):
            eval(f"np.fft.{call}")
    with pytest.raises((MemoryError, ValueError)):
        np.fft.fft(np.ones(2), 2**50).wait_to_read()


def test_the_result_does_not_depend_on_the_threads():
    source = """
        import zlib
        x = mx.np.sin(mx.np.arange(2.0**18)) * 1j
        results = mx.np.fft.fft(x), mx.np.fft.fft2(x.reshape(512, -1))
        print([zlib.crc32(it.tobytes()) for it in results])
    """
    assert len({run(source, NDWEAVE_NUM_THREADS=it).stdout for it in "15"}) == 1


def test_mxnets_transforms_interleave_their_parts(rng):
    x = rng.normal(size=(2, 3, 4, 5)).astype("float32")
    spectrum = nd.contrib.fft(nd.array(x))
    assert_allclose(spectrum.asnumpy().view("complex64"), numpy.fft.fft(x), atol=1e-5)
    assert_allclose(nd.contrib.ifft(spectrum, compute_size=64).asnumpy(), 5 * x, atol=1e-5)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_negative_real_result_has_the_angle_pi(name, dtype):
    result = getattr(np.fft, name)(np.array([-2, -1, 0, -1, 0, -1, 0, -1], dtype)[::2])
    assert set(np.angle(result).tolist()) == {numpy.dtype(dtype).type(numpy.pi).item()}
