"""Empty arrays, infinities and narrow dtypes, where `ndweave.np` does as NumPy does."""

import inspect

import numpy
import pytest
from ndweave import autograd, np
from test_np import assert_like, quietly

pytestmark = pytest.mark.skipif(numpy.__version__ < "2.3", reason="the oracle is a recent NumPy")

INFINITE = [[-numpy.inf, 1.0, 2.0], [1.0, 2.0, numpy.inf], [numpy.inf] * 3, [1.0, 2.0, 4.0]]


def evaluate(call, library):
    """`v` makes a variable, so that ndweave cannot leave the call to NumPy."""

    def variable(*args):
        array = library.array(*args)
        if library is np:
            array.attach_grad()
        return array

    with autograd.record():
        return quietly(eval, call, {"np": library, "v": variable, "infinite": INFINITE})


@pytest.mark.parametrize(
    "call",
    [
        "np.corrcoef(v(np.zeros((0, 3), 'float32')), v([1.0, 2, 4]))",
        "np.cov(v(np.zeros((3, 0))), v([1.0, 2, 4]), False, dtype='float32')",
        "np.ix_(v([], 'float32'), [], np.zeros(0, bool))",
        "np.linspace(1, 1, 3, retstep=True)",
        "np.linspace(v(1.0), 2, 3, retstep=True)[0]",
        "np.polyval(np.zeros(0, 'int16'), True)",
        "np.select([np.array([True, False])], [np.ones(2, 'uint32')], -3)",
        "np.select([np.array([True, False])], [np.ones(2, 'int8')], 300)",
        "np.trace(np.array([[np.inf, 0], [0, 1]], 'float16'), out=np.zeros((), 'int8'))",
        "np.linalg.trace(np.array([[0.5, 0], [0, 0.75]]), dtype='int8')",
        "np.histogram(v([0, 0.5, 1]), np.array([False, False, True, True]), density=True)",
        "np.median(v(infinite), 1)",
        "np.percentile(v(infinite), 30, 1)",
        "np.quantile(v(infinite), [0, 1], 1)",
        *(
            f"np.quantile(v(infinite), [0, 0.2, 0.3, 0.5, 0.8, 1], 1, method={it!r})"
            for it in ("linear", "midpoint", "lower", "higher", "nearest")
        ),
    ],
)
def test_results(call):
    assert_like(evaluate(call, np), evaluate(call, numpy))


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_a_dtype_does_not_magnify_the_rounding_of_logspace(dtype):
    call = f"np.logspace(np.float32(1), np.array([5, 8.8776655], 'float32'), dtype={dtype!r})"
    assert evaluate(call, np).tolist() == evaluate(call, numpy).tolist()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("np.average(np.zeros((0, 3)), axis=1)", ZeroDivisionError),
        ("np.copyto(np.zeros(2, 'int8'), True, 'no')", TypeError),
        ("np.digitize(v([1.0]), 1.0)", ValueError),
        ("np.nanmean(np.array(1), axis=-1)", numpy.exceptions.AxisError),
        ("np.roll(np.array(1.0), 7, ())", ValueError),
        ("np.select([True, False], [6, np.array(8, 'uint64')])", TypeError),
    ],
)
@pytest.mark.parametrize("library", [numpy, np])
def test_refusals(call, error, library):
    with pytest.raises(error):
        evaluate(call, library)


@pytest.mark.parametrize("key", ["(1, 0)", "(np.array(1), 0)", "(1, 0, ...)", "([1], 0)"])
@pytest.mark.parametrize("value", ["np.ones(1)", "np.ones((1, 1))"])
def test_writing_an_array_to_one_element(key, value):
    def outcome(library):
        try:
            return evaluate(
                f"[x := np.zeros((2, 2)), x.__setitem__({key}, {value})][0]", library
            ).tolist()
        except ValueError:
            return "refused"

    assert outcome(np) == outcome(numpy)


def test_edges_with_no_axes_are_an_index_error_too():
    with pytest.raises(IndexError):
        evaluate("np.digitize(v([1.0]), 1.0)", np)


@pytest.mark.parametrize("library", [numpy, np])
def test_the_first_power_of_a_matrix_is_itself(library):
    assert evaluate("np.linalg.matrix_power(a := v([[2.0]]), 1) is a", library)


def test_an_entry_of_the_table_gives_a_whole_function():
    assert list(inspect.signature(np.outer).parameters) == ["a", "b", "out"]
    assert np.tril(k=-1, m=np.ones((2, 2), int)).tolist() == [[0, 0], [1, 0]]
    assert type(np.kron(2, 3)) is numpy.int64
    assert np.kron([1j], [1, 2]).tolist() == [1j, 2j]
    assert type(numpy.kron(np.ones(1), [1, 2])) is np.ndarray
    assert np.isin([1, 2], [2], invert=1).tolist() == [True, False]
    assert np.flip(base := np.arange(2)).base is base
    with pytest.raises(TypeError, match="positional"):
        np.inner(a=[1], b=[1])
