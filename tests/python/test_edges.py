"""Values at the limits of their dtypes."""

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_a_product_overflows_only_if_its_running_value_does(dtype, shape):
    values = nd.array([2.0**100, 2.0**-100] * 3000, dtype=dtype).reshape(shape)
    assert values.prod(axis=0).tolist() == [1]


def test_integers_compare_exactly_with_a_number_beyond_their_range():
    top = nd.array([2**63 - 1], dtype="int64")
    assert [(top == 2**63).item(), (top < 2**63).item()] == [0, 1]
    assert (nd.zeros(1, dtype="uint64") > -1).item() == 1


def test_nan_is_no_index():
    with pytest.raises(IndexError):
        nd.ones(3)[nd.array([np.nan])].wait_to_read()


def test_pow_refuses_a_modulus():
    with pytest.raises(TypeError):
        pow(nd.ones(3), 2, 3)


def test_an_endless_file_is_refused_by_its_first_bytes():
    with pytest.raises(mx.MXNetError, match="not a file of arrays"):
        nd.load("/dev/zero")
