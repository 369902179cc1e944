"""`mx.image`'s geometry, and `nd.image`."""

import colorsys
import random

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from pictures import assert_near, picture
from support import array

LUMA = np.array([0.299, 0.587, 0.114])


def lanczos(old, new):
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    places = np.floor(centres)[:, None] + np.arange(-3, 5)
    weights = np.sinc(places - centres[:, None]) * np.sinc((places - centres[:, None]) / 4)
    taps = np.eye(old)[places.clip(0, old - 1).astype(int)]
    return np.einsum("nt,nto->no", weights / weights.sum(1, keepdims=True), taps)


def area(old, new):
    return np.eye(old).repeat(new, 0).reshape(new, old, old).mean(1)


def weights(interp, old, new):
    """The matrix that resizes one axis."""
    if interp == 0:
        return np.eye(old)[np.floor(np.arange(new) * (1 / (new / old))).astype(int)]
    if interp in (3, 4):
        return (area if interp == 3 else lanczos)(old, new)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    places = np.floor(centres)[:, None] + np.arange(-1, 3)
    x = np.abs(places - centres[:, None])
    cubic = np.where(x <= 1, 1.25 * x**3 - 2.25 * x**2 + 1, -0.75 * (x**3 - 5 * x**2 + 8 * x - 4))
    taps = np.eye(old)[places.clip(0, old - 1).astype(int)]
    return np.einsum("nt,nto->no", np.maximum(0, 1 - x) if interp == 1 else cubic, taps)


@pytest.mark.parametrize("interp", range(5))
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float32", "float64"])
def test_resizing(rng, interp, dtype):
    for channels, (w, h) in enumerate([(5, 7), (40, 31), (1, 1), (19, 13), (17, 4)], 1):
        x = rng.integers(0, 256, (13, 17, channels)).astype(dtype)
        down, along = weights(interp, 13, h), weights(interp, 17, w)
        want = np.einsum("ia,jb,abc->ijc", down, along, x.astype(float), optimize=True)
        got = mx.image.imresize(array(x), w, h, interp).asnumpy()
        assert (got.shape, got.dtype) == (want.shape, x.dtype)
        tolerance = {"uint8": 1, "float16": 0.13}.get(dtype, 0.501 if "int" in dtype else 1e-3)
        assert np.abs(got - (want.clip(0, 255) if dtype == "uint8" else want)).max() <= tolerance


def test_bytes_are_rounded_as_in_opencv():
    x = nd.array([[3, 250, 17], [101, 0, 66]], dtype="uint8").expand_dims(2)
    assert mx.image.imresize(x, 5, 3)[:, :, 0].tolist() == [
        [3, 102, 250, 110, 17],
        [52, 81, 125, 75, 42],
        [101, 61, 0, 40, 66],
    ]
    # Where one axis grows, the area method takes two taps along the other too.
    assert mx.image.imresize(x, 2, 3, 3)[:, :, 0].tolist() == [[85, 95], [76, 69], [67, 44]]


def test_a_batch_of_large_views_is_resized_as_its_images_are(rng):
    batch = array(rng.integers(0, 256, (2, 50, 60, 3), "uint8"))[:, ::-1, 5:]
    for interp in (1, 2):
        got = nd.image.resize(batch, (400, 500), interp=interp).asnumpy()
        want = np.stack(
            [
                nd.image.resize(x.astype("float64"), (400, 500), interp=interp).asnumpy()
                for x in batch
            ]
        )
        assert np.abs(got - want.clip(0, 255)).max() <= 1


def test_choosing_a_size_and_a_method():
    x = array(picture())
    assert nd.image.resize(x, 10).shape == (10, 10, 3)
    assert nd.image.resize(x, 10, keep_ratio=True).shape == (10, 14, 3)
    assert_near(mx.image.resize_short(x, 10), mx.image.imresize(x, 14, 10, 2).asnumpy())
    for size, method in [((60, 60), 2), ((9, 9), 3), ((9, 60), 1)]:
        assert_near(mx.image.imresize(x, *size, 9), mx.image.imresize(x, *size, method).asnumpy())
    random.seed(0)
    assert len({mx.image.imresize(x, 9, 9, 10).asnumpy().tobytes() for _ in range(60)}) == 5


def test_crops():
    values = picture()
    x = array(values)
    assert_near(nd.image.crop(x, 2, 3, 4, 5), values[3:8, 2:6])
    assert_near(mx.image.fixed_crop(x, 2, 3, 4, 5), values[3:8, 2:6])
    crop, rectangle = mx.image.center_crop(x, (100, 50))
    assert rectangle == (0, 5, 53, 26)
    assert_near(crop, mx.image.imresize(x[5:31], 100, 50, 2).asnumpy())
    random.seed(0)
    corners = set()
    for _ in range(40):
        crop, (x0, y0, w, h) = mx.image.random_crop(x, (52, 36))
        assert_near(crop, values[y0 : y0 + h, x0 : x0 + w])
        corners.add((x0, y0))
    assert len(corners) == 4


def test_tensors_and_normalising():
    values = np.stack([picture(), picture()[::-1]])
    tensor = values.transpose(0, 3, 1, 2) / np.float32(255)
    assert_near(nd.image.to_tensor(array(values)), tensor)
    mean, std = np.float32([0.5, 0.25, 0.1]), np.float32([2, 3, 4])
    want = (tensor - mean[:, None, None]) / std[:, None, None]
    assert_near(nd.image.normalize(array(tensor), tuple(mean), tuple(std)), want)
    got = mx.image.color_normalize(array(values[0]), array(mean), array(std))
    assert_near(got, (values[0] - mean) / std)


@pytest.mark.parametrize(("name", "axis"), [("flip_left_right", 1), ("flip_top_bottom", 0)])
def test_flips(name, axis):
    values = picture(3, 5)
    assert_near(getattr(nd.image, name)(array(values)), np.flip(values, axis))
    mx.random.seed(0)
    draws = [getattr(nd.image, f"random_{name}")(array(values)).tolist() for _ in range(100)]
    assert 35 < draws.count(values.tolist()) < 65
    assert draws.count(values.tolist()) + draws.count(np.flip(values, axis).tolist()) == 100


def turned(x, turns):
    def turn(pixel):
        hue, lightness, saturation = colorsys.rgb_to_hls(*pixel / 255)
        return 255 * np.array(colorsys.hls_to_rgb(hue + turns, lightness, saturation))

    return np.apply_along_axis(turn, 2, x)


COLOURS = {
    "brightness": lambda x, a: x * a,
    "contrast": lambda x, a: x * a + (1 - a) * (x @ LUMA).mean(),
    "saturation": lambda x, a: x * a + (1 - a) * (x @ LUMA)[..., None],
    "hue": turned,
}


@pytest.mark.parametrize("name", COLOURS)
@pytest.mark.parametrize("amount", [-0.2, 0.3, 1.7])
def test_colours(rng, name, amount):
    values = rng.integers(0, 256, (6, 7, 3), "uint8")
    values[0, :3] = [(0, 0, 0), (9, 9, 9), (200, 200, 3)]
    want, change = COLOURS[name](values.astype(float), amount), getattr(nd.image, f"random_{name}")
    assert_near(change(array(values).astype("float64"), amount, amount), want, 1e-9)
    assert_near(change(array(values), amount, amount), want.clip(0, 255).astype("uint8"), 1)


def test_jitter_spans_its_range_and_follows_the_seed():
    x = nd.ones((1, 1, 3))
    mx.random.seed(0)
    factors = [nd.image.random_color_jitter(x, 0.5, 0, 0, 0).max().item() for _ in range(100)]
    assert 0.5 <= min(factors) < 0.6
    assert 1.4 < max(factors) <= 1.5
    mx.random.seed(0)
    assert nd.image.random_color_jitter(x, 0.5, 0, 0, 0).max().item() == factors[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: mx.image.imresize(x, 4, 4, 7), "`interp` must be .* not 7"),
        (lambda x: mx.image.imresize(x, 0, 4), "no pixels"),
        (lambda x: mx.image.imresize(x, 10**5, 10**5), "too large"),
        (lambda x: mx.image.resize_short(x[0], 4), r"not \(53, 3\)"),
        (lambda x: mx.image.center_crop(x, 4), r"\(width, height\)"),
        (lambda x: mx.image.fixed_crop(x, -1, 0, 2, 2), "starts outside"),
        (lambda x: nd.image.crop(x, 50, 0, 4, 4), "leaves an image 53 wide"),
        (lambda x: nd.image.normalize(x, (1, 2, 3)), "37 channels, not 3"),
        (lambda x: nd.image.random_hue(x, 1, 0), "in order"),
        (lambda x: nd.image.random_hue(x[:, :, :2], 0, 1), "1 or 3 channels"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(array(picture()))
