"""The normalising layers on values whose squares, sums or differences overflow."""

import numpy as np
import pytest
from ndweave import autograd, nd
from support import array


def affine(layer, length, **attributes):
    def call(x):
        ones = nd.ones(length, dtype=x.dtype)
        states = [0 * ones, 1 * ones] if layer is nd.BatchNorm else []
        return layer(x, ones, 0 * ones, *states, eps=1e-30, **attributes)

    return call


LAYERS = {
    "LayerNorm": affine(nd.LayerNorm, 50),
    "BatchNorm": affine(nd.BatchNorm, 4),
    "InstanceNorm": affine(nd.InstanceNorm, 4),
    "GroupNorm": affine(nd.GroupNorm, 2, num_groups=2),
    "L2Normalization": lambda x: nd.L2Normalization(x, eps=1e-30),
    "L2Normalization of channels": lambda x: nd.L2Normalization(x, eps=1e-30, mode="channel"),
    "LRN": lambda x: nd.LRN(x, alpha=3, beta=0.5, knorm=0, nsize=3),
}


def with_gradient(layer, values, seed):
    x = array(values)
    x.attach_grad()
    with autograd.record():
        y = layer(x)
    y.backward(array(seed))
    return y.asnumpy(), x.grad.asnumpy().astype(float)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("batch", [2, 400])
@pytest.mark.parametrize(
    ("dtype", "power"), [("float32", 80), ("float32", 127), ("float64", 600), ("float64", 1023)]
)
def test_the_scale_of_the_input_does_not_matter(rng, name, batch, dtype, power):
    # Mostly positive, so that the sum overflows, and so does a negative value less the mean.
    shape = batch, 4, 50
    values = (rng.uniform(1, 1.99, shape) * rng.choice([1, 1, 1, -1], shape)).astype(dtype)
    seed = rng.uniform(-1, 1, shape).astype(dtype)
    want, slope = with_gradient(LAYERS[name], values, seed)
    got, huge_slope = with_gradient(LAYERS[name], np.ldexp(values, power), seed)
    np.testing.assert_allclose(got, want, atol=1e-4)
    np.testing.assert_allclose(np.ldexp(huge_slope, power), slope, atol=1e-4)


def test_a_huge_row_or_an_infinity_leaves_the_other_rows_alone():
    rows = nd.array([[3e24, -3e24], [1, 3], [np.inf, 1], [2.0**100, 2.0**100]])
    got, _, deviation = nd.LayerNorm(rows, nd.ones(2), nd.zeros(2), output_mean_var=True)
    want = [[1, -1], [-1, 1], [np.nan, np.nan], [0, 0]]
    np.testing.assert_allclose(got.asnumpy(), want, atol=1e-5)
    np.testing.assert_allclose(deviation[:2, 0].asnumpy(), [3e24, 1], rtol=1e-5)
    np.testing.assert_array_equal(nd.L2Normalization(rows[2:3]).asnumpy(), [[np.nan, 0]])


def test_an_infinity_comes_through_moving_statistics():
    x, ones = nd.array([[np.inf, 3e38], [-np.inf, 0]]), nd.ones(2)
    got = nd.BatchNorm(x, ones, 0 * ones, nd.array([0, -3e38]), 16 * ones, eps=0)
    np.testing.assert_allclose(got.asnumpy(), [[np.inf, 1.5e38], [-np.inf, 7.5e37]], rtol=1e-6)


def test_lrn_damps_a_huge_value_and_not_the_channels_beyond_its_window():
    values = np.array([[1e30, 2, 3, 4]], "float32")
    got = nd.LRN(array(values), alpha=1, nsize=3).asnumpy()
    energy = np.convolve(values[0].astype(float) ** 2, np.ones(3) / 3, "same")
    np.testing.assert_allclose(got[0], values[0] * (2 + energy) ** -0.75, rtol=1e-4, atol=1e-40)
