"""Convolution and pooling, with random attributes, against references in NumPy."""

import numpy as np
import pytest
from layer_references import convolution, deconvolution, pooling, widened
from ndweave import autograd, nd
from support import FLOATS, array, assert_close, assert_same, pick, sample

LAST = {1: "NWC", 2: "NHWC", 3: "NDHWC"}


def integers(rng, low, high, count):
    return tuple(rng.integers(low, high, count, endpoint=True).tolist())


def in_layout(rng, operator, inputs, **attributes):
    """Calls an operator with its channels second or last, and gives them back second."""
    if rng.random() < 0.5:
        return operator(*map(array, inputs), **attributes)
    moved = (np.moveaxis(x, 1, -1) if x.ndim > 1 else x for x in inputs)
    y = operator(*map(array, moved), layout=LAST[inputs[0].ndim - 2], **attributes)
    return nd.moveaxis(y, -1, 1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axes", [1, 2, 3])
class TestWindows:
    @pytest.mark.parametrize("transposed", [False, True])
    def test_convolution(self, rng, axes, dtype, transposed):
        for _ in range(12):
            groups, channels, features = (pick(rng, [1, 1, 2, 5]) for _ in range(3))
            attributes = {
                "kernel": pick(rng, [(1,) * axes, (3,) * axes, integers(rng, 1, 3, axes)]),
                "stride": integers(rng, 1, pick(rng, [1, 3]), axes),
                "dilate": integers(rng, 1, pick(rng, [1, 2]), axes),
                "pad": integers(rng, 0, pick(rng, [0, 2]), axes),
                "num_group": groups,
                "num_filter": groups * features,
            }
            operator, reference, leading = (
                nd.Convolution,
                convolution,
                (groups * features, channels),
            )
            if transposed:
                attributes["adj"] = tuple(int(rng.integers(step)) for step in attributes["stride"])
                operator, reference = nd.Deconvolution, deconvolution
                leading = groups * channels, features
            image = (2, groups * channels, *integers(rng, 5, [70, 20, 7][axes - 1], axes))
            shapes = image, (*leading, *attributes["kernel"]), groups * features
            inputs = [sample(rng, shape, dtype, 1) for shape in shapes]
            got = in_layout(rng, operator, inputs, no_bias=False, **attributes)
            want = reference(*widened(inputs), **attributes)
            assert_close(got, want, dtype, scale=4, note=(image, attributes))

    @pytest.mark.parametrize("kind", ["max", "avg", "sum", "lp"])
    def test_pooling(self, rng, axes, dtype, kind):
        for _ in range(8):
            kernel = integers(rng, 1, 4, axes)
            pad = tuple(int(rng.integers((size + 1) // 2)) for size in kernel)
            attributes = {
                "kernel": kernel,
                "pad": pad,
                "stride": tuple(
                    int(rng.integers(1, k - p + 1)) for k, p in zip(kernel, pad, strict=True)
                ),
                "pool_type": kind,
                "pooling_convention": pick(rng, ["valid", "full"]),
                "count_include_pad": pick(rng, [False, True]),
                "p_value": pick(rng, [1, 2, 3]),
            }
            x = sample(rng, (2, 3, *integers(rng, 4, [70, 20, 7][axes - 1], axes)), dtype, 1)
            x = abs(x) if kind == "lp" else x
            got = in_layout(rng, nd.Pooling, [x], **attributes)
            assert_close(got, pooling(x.astype(float), **attributes), dtype, 2, attributes)

            whole = attributes | {"kernel": x.shape[2:], "pad": (0,) * axes}
            got = in_layout(rng, nd.Pooling, [x], global_pool=True, **attributes)
            assert_close(got, pooling(x.astype(float), **whole), dtype, 8, attributes)


@pytest.mark.parametrize("side", [3, 5])
def test_a_wide_float32_convolution_and_its_gradients_agree_with_float64(rng, side):
    """The 3x3 one is wide enough for Winograd's method."""
    shapes = (2, 64, 15, 18), (72, 64, side, side), (72,)
    values, found = [sample(rng, shape, "float32", 1) for shape in shapes], []
    for dtype in ("float32", "float64"):
        inputs = [nd.array(x, dtype=dtype) for x in values]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            y = nd.Convolution(*inputs, kernel=(side, side), pad=(1, 2), num_filter=72)
        y.backward(nd.arange(y.size).reshape(y.shape).sin())
        found.append([y, *(x.grad for x in inputs)])
    for got, want in zip(*found, strict=True):
        assert (got - want).abs().max().item() < 1e-4 * want.abs().max().item()


def convolved(x, w, seed):
    """The response, and the gradients of the image and the filters."""
    inputs = [array(it.astype("float32")) for it in (x, w)]
    for it in inputs:
        it.attach_grad()
    side = w.shape[-1]
    with autograd.record():
        y = nd.Convolution(
            *inputs, kernel=(side, side), pad=(side // 2,) * 2, num_filter=len(w), no_bias=True
        )
    y.backward(array(seed.astype("float32")))
    return [it.asnumpy() for it in (y, inputs[0].grad, inputs[1].grad)]


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("place", [20, 21, 22, 23])
def test_each_result_of_a_convolution_depends_on_its_own_window_alone(rng, side, place):
    x, seed = rng.random((2, 1, 32, 40, 40))
    w = rng.normal(size=(32, 32, side, side))
    is_near = np.zeros((40, 40), bool)
    is_near[(slice(place - side // 2, place + side // 2 + 1),) * 2] = True
    seed[..., is_near] = 0
    marked_x, marked_seed = x.copy(), seed.copy()
    marked_x[..., place, place] = marked_seed[..., place, place] = -1e9
    y, of_x, of_w = convolved(x, w, seed)
    marked_y, _, marked_of_w = convolved(marked_x, w, seed)
    np.testing.assert_array_equal(marked_y[..., ~is_near], y[..., ~is_near])
    np.testing.assert_array_equal(marked_of_w, of_w)
    marked_of_x = convolved(x, w, marked_seed)[1]
    np.testing.assert_array_equal(marked_of_x[..., ~is_near], of_x[..., ~is_near])


@pytest.mark.parametrize("side", [3, 5])
def test_a_convolution_of_whole_numbers_is_whole(rng, side):
    x, seed = rng.integers(-9, 10, (2, 1, 32, 40, 40))
    for result in convolved(x, rng.integers(-9, 10, (32, 32, side, side)), seed):
        np.testing.assert_array_equal(result, result.round())


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_image_gradient_of_a_kernel_as_large_as_the_image(rng, dtype):
    image, filters, head = (
        rng.integers(-3, 4, shape).astype(dtype)
        for shape in [(2, 3, 5, 4), (6, 3, 5, 4), (2, 6, 1, 1)]
    )
    x = array(image)
    x.attach_grad()
    with autograd.record():
        y = nd.Convolution(x, array(filters), kernel=(5, 4), num_filter=6, no_bias=True)
    y.backward(array(head))
    expected = np.einsum("nf,fchw->nchw", head[:, :, 0, 0], filters)
    np.testing.assert_array_equal(x.grad.asnumpy(), expected, strict=True)


def test_target_shape_overrides_pad_and_adj(rng):
    x, w = array(rng.random((1, 2, 4, 4))), array(rng.random((2, 3, 3, 3)))
    common = {"kernel": (3, 3), "stride": (2, 2), "num_filter": 3}
    got = nd.Deconvolution(x, w, target_shape=(8, 5), pad=(9, 9), **common)
    assert_same(got, nd.Deconvolution(x, w, pad=(1, 2), adj=(1, 0), **common).asnumpy())


def test_the_first_greatest_value_of_a_window_gets_its_gradient():
    x = nd.array([[[1, 1, 0, 1]]])
    x.attach_grad()
    with autograd.record():
        y = nd.Pooling(x, kernel=2) + nd.Pooling(x, global_pool=True)
    y.backward()
    assert x.grad.tolist() == [[[4, 1, 0, 1]]]
