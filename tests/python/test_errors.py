"""An error is an MXNetError, is the built-in type that fits, and names the operator and values."""

import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import failure

# `a` has the shape (20, 30).
MISTAKES = [
    ("a + nd.ones(7)", ValueError, ["add:", "(20, 30)", "(7,)"]),
    ("nd.elemwise_add(a, a[0])", ValueError, ["elemwise_add:", "(30,)", "broadcast_add"]),
    ("nd.dot(a, a)", ValueError, ["dot:", "(20, 30)"]),
    ("a @ a", ValueError, ["matmul:", "(20, 30)"]),
    ("nd.batch_dot(a, a)", ValueError, ["batch_dot:", "(20, 30)"]),
    ("a.reshape(7, 7)", ValueError, ["reshape:", "(20, 30)", "(7, 7)"]),
    ("a.sum(axis=5)", ValueError, ["sum:", "axis 5"]),
    ("a.sum(axis=(1, 1))", ValueError, ["sum:", "(1, 1)"]),
    ("a[:0].max(axis=0)", ValueError, ["max:", "(0, 30)"]),
    ("a.transpose((0, 0))", ValueError, ["transpose:", "(0, 0)"]),
    ("a.broadcast_to((3, 3))", ValueError, ["broadcast_to:", "(20, 30)", "(3, 3)"]),
    ("nd.concat(a, a.T, dim=0)", ValueError, ["concat:", "(20, 30)", "(30, 20)"]),
    ("nd.split(a, 7)", ValueError, ["split:", "30", "7"]),
    ("nd.moveaxis(a, 4, 0)", ValueError, ["moveaxis:", "4", "(20, 30)"]),
    ("nd.topk(a, k=99)", ValueError, ["topk:", "99", "30"]),
    ("nd.topk(a, ret_typ='all')", ValueError, ["topk:", "'all'", "'indices'"]),
    ("nd.exp(a, out=nd.ones(3))", ValueError, ["exp:", "(20, 30)", "(3,)"]),
    ("nd.zeros(-3)", ValueError, ["zeros:", "-3"]),
    ("nd.arange(0, 5, 0)", ValueError, ["arange:", "steps of 0"]),
    ("nd.array([[1], [2, 3]])", ValueError, ["array:", "rectangular"]),
    ("a.astype('complex64')", ValueError, ["complex64", "ndweave.np"]),
    ("a.asscalar()", ValueError, ["(20, 30)"]),
    ("bool(a)", ValueError, ["600", "any()"]),
    ("a.__setitem__(0, nd.ones(7))", ValueError, ["assign:", "(7,)", "(30,)"]),
    ("a[::0]", ValueError, ["index:", "step"]),
    ("a[50]", IndexError, ["index 50", "axis 0", "20"]),
    ("a[0, -31]", IndexError, ["index -31", "axis 1", "30"]),
    ("a[[50]]", IndexError, ["index 50", "20"]),
    ("a[nd.array([50])]", IndexError, ["index 50", "20"]),
    ("a[0, 0, 0]", IndexError, ["3 indices", "(20, 30)"]),
    ("a[np.ones(7, bool)]", IndexError, ["mask", "(7,)", "(20,)"]),
    ("a[1.5]", IndexError, ["index:", "float"]),
    ("nd.take(a, nd.array([99]), mode='raise')", IndexError, ["take:", "99", "20"]),
    ("nd.gather_nd(a, nd.array([[0], [99]]))", IndexError, ["gather_nd:", "99", "30"]),
    ("nd.sum(a, axes=1)", TypeError, ["sum:", "`axes`", "axis"]),
    ("nd.take(a)", TypeError, ["take:", "indices"]),
    ("nd.exp('x')", TypeError, ["exp:", "str"]),
    ("nd.array([1j])", TypeError, ["array:", "complex"]),
    ("nd.load(3)", TypeError, ["load:", "3"]),
]


@pytest.mark.parametrize(("code", "kind", "words"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistakes(code, kind, words):
    a = nd.ones((20, 30))
    error = failure(lambda: eval(code, {"a": a, "nd": nd, "np": np}))
    assert isinstance(error, kind)
    assert [word for word in words if word not in str(error)] == [], error
    assert a.sum().item() == 600


def test_a_shape_error_is_raised_at_the_call_even_when_work_would_wait():
    with pytest.raises(mx.MXNetError, match="broadcast"):
        nd.ones(10_000) + nd.ones(10_001)


def test_an_unknown_operand_gets_its_turn():
    class Other:
        def __radd__(self, other):
            return "reflected"

    assert nd.ones(1) + Other() == "reflected"
    with pytest.raises(TypeError, match="unsupported operand"):
        nd.ones(1) + "text"


def test_errors_can_cross_processes():
    error = failure(lambda: nd.ones(2)[5])
    clone = pickle.loads(pickle.dumps(error))
    assert (type(clone), str(clone)) == (type(error), str(error))
    assert isinstance(clone, mx.base.MXNetError)
