"""Results with no axes: NumPy's scalars, lazy scalars, and the standard's arrays."""

import copy
import operator
import pickle

import numpy
import pytest
from ndweave import autograd, np
from support import FUSED, run


def kernels(program):
    """The trace of a program over the ready vectors `a` and `b`."""
    code = f"""
        np = mx.np
        a, b = np.arange({FUSED}.0), np.ones({FUSED})
        nd.waitall()
        print("start", file=sys.stderr, flush=True)
        exec({program!r})
        nd.waitall()
    """
    lines = run(code, NDWEAVE_TRACE="1").stderr.partition("start\n")[2].splitlines()
    return [line.removeprefix("ndweave: ") for line in lines]


@pytest.mark.parametrize("program", ["(a * b).sum()", "np.sum(a * b)", "np.sum(a * b, axis=0)"])
def test_a_reduction_to_a_scalar_stores_no_temporary(program):
    assert kernels(program) == [f"mul + sum over ({FUSED},), 2 read and 1 written [read]"]


def test_the_trace_shows_what_numpy_computes():
    assert kernels("np.nanmedian(a)")[-1:] == ["numpy.nanmedian [NumPy]"]


@pytest.mark.parametrize("write", ["a += 1", "c += 1", "a[::2] = c[::2]", "c[0] = 5", "del a"])
@pytest.mark.parametrize("read", ["c.sum()", "c.max(), c.min()", "c[1:].mean()", "c @ c", "c[7]"])
def test_an_operand_that_is_kept_still_has_its_values(read, write):
    def results(module):
        names = {"np": module}
        exec(f"a = np.arange({FUSED}.0); c = a * 2 + 1; r = {read}; {write}; s = {read}", names)
        return names["r"], names["s"], names["c"].tolist()

    assert results(np) == results(numpy)


@pytest.fixture
def recorded():
    """A variable, and a scalar that is recorded, 5.0, while the recording goes on."""
    x = np.array([1.0, 2])
    x.attach_grad()
    with autograd.record():
        yield x, (x * x).sum()


def test_a_recorded_scalar_is_a_value(recorded):
    x, total = recorded
    before = total
    total += 1
    total *= x
    total.backward()
    assert (before.item(), total.tolist(), x.grad.tolist()) == (5, [6, 12], [12, 18])


def test_a_recorded_scalar_acts_as_a_number(recorded):
    _, loss = recorded
    assert ({5: "five"}[loss], f"{loss:.1f}", round(loss), float(loss)) == ("five", "5.0", 5, 5)
    assert np.isscalar(loss)
    assert copy.copy(loss) is loss
    assert type(pickle.loads(pickle.dumps(loss))) is numpy.float64
    for misuse in (iter, len, lambda it: operator.setitem(it, (), 1)):
        with pytest.raises(TypeError):
            misuse(loss)


def test_a_lazy_scalar_stays_one_in_another_dtype(recorded):
    _, loss = recorded
    assert np.isscalar(loss.astype("float32"))
    assert [0] * loss.astype(int) == loss.astype(int) * [0] == [0] * 5


def test_the_standards_results_are_lazy_arrays():
    xp = np.ones(1).__array_namespace__()
    total = xp.sum(xp.ones(3))
    alias = total
    total += 1
    assert all(isinstance(it, np.ndarray) for it in (total, total / 2, xp.sqrt(total)))
    assert (alias.shape, float(alias)) == ((), 4)


def test_the_standard_floors_infinities_in_its_own_way():
    a, b = np.array([np.inf, 1]), np.array([2, -np.inf])
    assert repr(a.__array_namespace__().floor_divide(a, b).tolist()) == "[inf, -0.0]"
    assert repr(np.floor_divide(a, b).tolist()) == "[nan, -1.0]"


def test_operators_follow_the_namespace_that_made_the_array():
    numpys = np.array([np.inf, 1])
    xp = numpys.__array_namespace__()
    assert xp.asarray(numpys) is numpys
    assert repr((numpys // 2).tolist()) == "[nan, 0.0]"
    assert type(numpys[1]) is np.float64

    made = xp.asarray([np.inf, 1.0])
    for standards in (made, made * 1, +made, made[:], made.T, xp.abs(numpys)):
        assert (standards // 2).tolist() == [np.inf, 0]
        assert type(standards[1]) is np.ndarray
    made //= 2
    assert made.tolist() == [np.inf, 0]
