"""`UpSampling`, `BilinearResize2D` and `AdaptiveAvgPooling2D`."""

import numpy as np
import pytest
from ndweave import autograd, nd
from support import FLOATS, array, assert_close, assert_same, failure, sample

resize, adaptive = nd.contrib.BilinearResize2D, nd.contrib.AdaptiveAvgPooling2D
SIZES = [((1, 1), (3, 2)), ((5, 7), (5, 7)), ((5, 7), (2, 16)), ((60, 45), (97, 9))]


def interpolation(old, new, align_corners):
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    sources = np.linspace(0, old - 1, new) if align_corners else centres
    return np.stack([np.interp(sources, np.arange(old), pixel) for pixel in np.eye(old)], 1)


def averaging(old, new):
    matrix = np.zeros((new, old))
    for at in range(new):
        matrix[at, at * old // new : -(-(at + 1) * old // new)] = 1
    return matrix / matrix.sum(1, keepdims=True)


def check_separable(rng, operator, dtype, rows, columns):
    """The operator is `rows @ x @ columns.T`, and its gradient is the transpose of that."""
    data = sample(rng, (2, 9, rows.shape[1], columns.shape[1]), dtype)
    x = array(data)
    x.attach_grad()
    with autograd.record():
        y = operator(x)
    seed = sample(rng, y.shape, dtype)
    y.backward(array(seed))
    assert_close(y, rows @ data @ columns.T, dtype, scale=40)
    assert_close(x.grad, rows.T @ seed @ columns, dtype, scale=200)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("old", "new"), SIZES)
@pytest.mark.parametrize("corners", [True, False])
def test_bilinear_resize(rng, dtype, old, new, corners):
    matrices = (interpolation(*sizes, corners) for sizes in zip(old, new, strict=True))
    check_separable(rng, lambda x: resize(x, None, *new, align_corners=corners), dtype, *matrices)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("old", "new"), [*SIZES, ((6, 4), (1, 1))])
def test_adaptive_pooling(rng, dtype, old, new):
    check_separable(rng, lambda x: adaptive(x, new), dtype, *map(averaging, old, new))


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_nearest(rng, scale):
    matrices = (np.eye(size).repeat(scale, 0) for size in (13, 20))
    options = {"scale": scale, "sample_type": "nearest"}
    check_separable(rng, lambda x: nd.UpSampling(x, **options), "float32", *matrices)


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_bilinear_upsampling_spreads_each_pixel_by_the_filter(rng, scale):
    taps = rng.random(2 * scale - scale % 2)
    weight = array(np.tile(np.outer(taps, taps), (9, 1, 1, 1)))

    def spreading(size):
        spikes = np.eye(size * scale)[::scale]
        return np.stack(
            [np.convolve(spike, taps)[scale // 2 :][: size * scale] for spike in spikes], 1
        )

    options = {"scale": scale, "sample_type": "bilinear", "num_filter": 9}
    matrices = spreading(4), spreading(7)
    check_separable(rng, lambda x: nd.UpSampling(x, weight, **options), "float64", *matrices)


def test_further_inputs_grow_to_the_size_of_the_first(rng):
    a, b = sample(rng, (2, 3, 4, 6), "int32", 99), sample(rng, (2, 3, 2, 2), "int32", 99)
    enlarged = a.repeat(2, 2).repeat(2, 3), b.repeat(4, 2).repeat(6, 3)
    for mode, want in [("concat", np.concatenate(enlarged, 1)), ("sum", np.add(*enlarged))]:
        got = nd.UpSampling(
            array(a), array(b), scale=2, sample_type="nearest", multi_input_mode=mode
        )
        assert_same(got, want)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"scale_height": 0.7, "scale_width": 2}, (7, 10)),
        ({"height": 40_000, "scale_width": 0.5}, (40_000, 2)),
        ({"scale_height": 2, "scale_width": 2, "mode": "odd_scale"}, (20, 9)),
        ({"like": nd.ones((3, 3, 2, 8)), "mode": "like"}, (2, 8)),
        ({"mode": "to_even_down"}, (10, 4)),
        ({"mode": "to_even_up"}, (10, 6)),
        ({"mode": "to_odd_down"}, (9, 5)),
        ({"mode": "to_odd_up"}, (11, 5)),
    ],
)
def test_modes_choose_the_size(options, size):
    assert resize(nd.ones((1, 2, 10, 5)), **options).shape == (1, 2, *size)


def test_infinity_stays_near_its_pixel():
    x = nd.array([[[[1, 3, np.inf]]]])
    assert resize(x, width=5).tolist() == [[[[1, 2, 3, np.inf, np.inf]]]]
    assert adaptive(x, (1, 2)).tolist() == [[[[2, np.inf]]]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: resize(x[0]), "(batch, channels, height, width)"),
        (lambda x: resize(x, scale_width=0.1), "width of 4 would become 0"),
        (lambda x: resize(x, mode="odd_scale"), "needs `scale_height`"),
        (lambda x: resize(x, mode="like"), "give both or neither"),
        (lambda x: adaptive(x, (2, 0)), "not (2, 0)"),
        (lambda x: adaptive(x[:, :, :0]), "no pixels"),
        (lambda x: nd.UpSampling(x, scale=0, sample_type="nearest"), "at least 1"),
        (lambda x: nd.UpSampling(x, x[:, :, :2], scale=1, sample_type="nearest"), "must divide"),
        (lambda x: nd.UpSampling(x, scale=2, sample_type="bilinear"), "(data, weight)"),
        (lambda x: nd.UpSampling(x, x, scale=2, sample_type="bilinear"), "shape (2, 1, 4, 4)"),
    ],
)
def test_errors(call, words):
    assert words in str(failure(lambda: call(nd.ones((1, 2, 3, 4)))))
