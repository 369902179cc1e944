"""Conversions between every pair of dtypes."""

import numpy as np
import pytest
from ndweave import nd
from support import ALL_DTYPES, FUSED, SMALL, array, assert_same, dtype_name, sample


def to_bfloat16(values):
    """The nearest bfloat16, with ties to even, as the float32 that `asnumpy` gives for it."""
    fraction, exponent = np.frexp(values.astype(float))
    return np.ldexp(np.rint(fraction * 256), exponent - 8).astype(np.float32)


def convert(values, dtype):
    with np.errstate(all="ignore"):
        return to_bfloat16(values) if dtype == "bfloat16" else values.astype(dtype)


@pytest.mark.parametrize("target", ALL_DTYPES)
@pytest.mark.parametrize("source", ALL_DTYPES)
def test_every_pair(rng, source, target):
    for shape in [(), (0, 3), (SMALL,), (FUSED,)]:
        if "float" in source:
            # NumPy leaves a float outside the range of the integer undefined.
            x = convert(
                np.asarray(rng.uniform(0 if "uint" in target else -120, 120, shape)), source
            )
        else:
            x = sample(rng, shape, source)
        a = nd.array(x, dtype=source)
        for result in (
            a.astype(target),
            nd.cast(a, target),
            a.copyto(nd.empty(shape, None, target)),
        ):
            assert (dtype_name(result), result.shape) == (target, shape)
            np.testing.assert_array_equal(result.asnumpy(), convert(np.asarray(x), target))


def test_every_float16_widens_exactly_and_comes_back():
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for wide in ("float32", "float64"):
        assert_same(array(x).astype(wide), convert(x, wide))
        assert_same(array(x).astype(wide).astype("float16"), x)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("target", ["float16", "bfloat16"])
def test_narrowing_rounds_once_to_even(source, target):
    step = 2.0**-10 if target == "float16" else 2.0**-7
    ties = (1 + step * (np.arange(100) + 0.5)).astype(source)
    x = np.concatenate([ties, np.nextafter(ties, ties + 1), np.nextafter(ties, ties - 1)])
    for values in (x, np.tile(-x, 20)):
        np.testing.assert_array_equal(
            array(values).astype(target).asnumpy(), convert(values, target)
        )


@pytest.mark.parametrize("size", [SMALL, FUSED])
def test_a_cast_inside_a_chain_still_loses_precision(rng, size):
    x = sample(rng, size, "float64", 100)
    for narrow in ("float32", "float16", "bfloat16", "int8", "bool"):
        got = (array(x) * 1).astype(narrow).astype("float64") + 1
        assert_same(got, convert(x, narrow).astype("float64") + 1, narrow)


def test_only_zero_is_false():
    x = np.array([0.0, -0.0, 1e-45, 0.5, np.nan, np.inf], "float32")
    assert_same(array(x).astype("bool"), x != 0)


def test_astype_copies_unless_told_not_to():
    a = nd.ones(3)
    assert a.astype("float32", copy=False) is a
    a.astype("float32")[:] = 0
    assert a.tolist() == [1, 1, 1]


@pytest.mark.parametrize("dtype", ["float32", ">f4", ">i8"])
def test_numpy_sources_of_any_layout(rng, dtype):
    x = (sample(rng, (90, 70), "float64") * 100).astype(dtype)
    native = x.dtype.newbyteorder("=")
    for view in (x, x.T, x[::-2, 1::3], np.broadcast_to(x[0], (80, 70))):
        assert_same(nd.array(view, dtype=native), view.astype(native))
