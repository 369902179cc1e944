"""`ndweave.np` gives what NumPy 2 gives, and differentiates it."""

import math
import operator
import warnings

import ndweave as mx
import np_calls
import numpy
import pytest
from ndweave import autograd, np
from support import FUSED, NUMPY_DTYPES, sample

pytestmark = pytest.mark.skipif(numpy.__version__ < "2.3", reason="the oracle is a recent NumPy")

UFUNCS = sorted({it.__name__ for it in vars(np).values() if isinstance(it, np.ufunc)})
SPECIAL = [0.0, -0.0, 1, -1, 0.5, 2.5, -3, 70, numpy.inf, -numpy.inf, numpy.nan]


def quietly(function, *args):
    with warnings.catch_warnings(action="ignore"):
        return function(*args)


def assert_like(got, want, roundings=64):
    if isinstance(want, list | tuple):
        assert len(got) == len(want)
        for pair in zip(got, want, strict=True):
            assert_like(*pair, roundings)
    elif not isinstance(want, numpy.ndarray | numpy.generic):
        assert got == want
    else:
        assert type(got) is (np.ndarray if type(want) is numpy.ndarray else type(want))
        got, want = numpy.asarray(got), numpy.asarray(want)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.dtype.kind != "f":
            return numpy.testing.assert_array_equal(got, want)
        error = roundings * float(numpy.finfo(want.dtype).eps)
        scale = float(abs(want[numpy.isfinite(want)]).max(initial=0)) if roundings > 8 else 0
        numpy.testing.assert_allclose(got, want, error, error * scale + 1e-300)


def evaluate(call, library, operands):
    arrays = {name: library.array(it) for name, it in operands.items()}
    return eval(call, {"np": library, "math": math} | arrays)


CASES = [
    *((it, dtype) for it in np_calls.ANY_DTYPE for dtype in ("bool", "uint8", "int32", "float32")),
    *((it, dtype) for it in np_calls.NUMBERS for dtype in ("int64", "float64")),
    *((it, dtype) for it in np_calls.FLOATS for dtype in ("float32", "float64")),
    *((it, "float64") for it in np_calls.CONSTANTS + np_calls.ON_HOST),
]


@pytest.mark.parametrize(("call", "dtype"), CASES)
def test_calls(rng, small_calls, call, dtype):
    operands = np_calls.operands(rng, dtype)
    want = quietly(evaluate, call, numpy, operands)
    assert_like(evaluate(call, np, operands), want, 4096 if "linalg" in call else 64)


def floats_in(result):
    if isinstance(result, list | tuple):
        return [array for item in result for array in floats_in(item)]
    return (
        [result]
        if isinstance(result, np.ndarray | np.generic) and result.dtype == "float64"
        else []
    )


# These have no gradient, round too much for differences, or give NaN.
ROUGH = ("nextafter", "histogram(t", "histogram(v, 2,", "float32", "nan), 0", "unique(np")
CALLS = np_calls.ANY_DTYPE + np_calls.NUMBERS + np_calls.FLOATS


@pytest.mark.parametrize("call", [it for it in CALLS if not any(word in it for word in ROUGH)])
def test_gradients_match_finite_differences(rng, call):
    operands = np_calls.operands(rng, "float64")

    def loss(arrays):
        results = floats_in(eval(call, {"np": np} | arrays))
        weighted = (it * np.cos(np.arange(it.size)).reshape(it.shape) for it in results)
        return sum((it.sum() for it in weighted), arrays["s"] * 0)

    arrays = {name: np.array(it) for name, it in operands.items()}
    directions = {name: rng.normal(size=shape) for name, shape in np_calls.SHAPES.items()}
    for name in directions:
        arrays[name].attach_grad()
    with autograd.record():
        value = loss(arrays)
    value.backward()
    slope = sum(float((arrays[name].grad * it).sum()) for name, it in directions.items())
    before, after = (
        float(loss(arrays | {name: arrays[name] + step * it for name, it in directions.items()}))
        for step in (-1e-6, 1e-6)
    )
    assert slope == pytest.approx((after - before) / 2e-6, rel=1e-4, abs=1e-5)


def outcome(function, *args):
    try:
        return quietly(function, *args)
    except (TypeError, OverflowError, ValueError) as error:
        return next(it for it in (TypeError, OverflowError, ValueError) if isinstance(error, it))


def assert_same_outcome(ours, theirs, args, note):
    got = outcome(ours, *(np.array(it) if isinstance(it, numpy.ndarray) else it for it in args))
    want = outcome(theirs, *args)
    if isinstance(got, type) or isinstance(want, type):
        assert got is want, note
    else:
        assert_like(got, want, 8)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_elementwise_functions(rng, name, dtype):
    ours, theirs = getattr(np, name), getattr(numpy, name)
    a, b = sample(rng, FUSED, dtype, 70), sample(rng, FUSED, dtype, 70)
    if a.dtype.kind == "f":
        a[:121], b[:121] = numpy.repeat(SPECIAL, 11), numpy.tile(SPECIAL, 11)
    elif name == "reciprocal":
        a[a == 0] = 1
    elif name == "power":
        b = abs(b)
    elif name == "arctan2":
        b[b == 0] = 1
    if name == "logaddexp":
        a, b = abs(a), abs(b)
    assert_same_outcome(ours, theirs, (a, b)[: ours.nin], dtype)


@pytest.mark.parametrize(
    "name", ["add", "sub", "truediv", "mod", "pow", "and_", "lshift", "lt", "iadd", "itruediv"]
)
def test_operators_promote_and_refuse(rng, name):
    function = getattr(operator, name)
    others = [True, 4, -1, 300, 0.5, numpy.float32(2), numpy.int8(2), [1, 2]]
    for dtype in NUMPY_DTYPES:
        for other in others + [numpy.ones(2, it) for it in NUMPY_DTYPES]:
            assert_same_outcome(
                function, function, (numpy.full(2, 3).astype(dtype), other), (dtype, other)
            )
            if name[0] != "i" and name != "pow":
                assert_same_outcome(
                    function, function, (other, numpy.full(2, 3).astype(dtype)), (other, dtype)
                )


@pytest.mark.parametrize(
    "statements",
    [
        "v[0], v[1] = v[1], v[0]",
        "x = v[0]; x += 1",
        "m.T[::2] += 1; m.reshape(-1)[3] = 0; np.flip(t)[0] = m; np.split(v, [2])[1][:] = 7",
        "v[1:] = v[:-1]; w[::-1] += w; m **= 2; q @= q",
        "m[m > 0] = 0; t[:, i[:2]] = v; w[b] = v[b]; q[1] = [1, 2, 3, 4]; v[i] += 1",
        "np.add(v, w, v); np.sin(v, out=w, where=b); np.multiply(m, 2, out=(m,)); t.sum(0, out=m)",
        "np.add(v, 0.5, out=i, casting='unsafe'); np.matmul(q, m, out=m); np.clip(w, 0, 1, w)",
        "np.add.at(v, i, w); np.subtract.at(m, (i[:2], i[2:4]), 2)",
        "np.add.at(t, (0, slice(2), i), 1)",
        "np.put_along_axis(m, i[None, :2], -1, 1); np.put_along_axis(t, i, 0, None)",
        "np.copyto(m, v, where=b); np.copyto(i, 2); np.fill_diagonal(q, [1, 2])",
        "v.fill(3); t.sort(1)",
        "k = v.argmax() % 2; m[k][k] += 1; t[0, k][...] = 2; t[:, k].fill(3); x = v[k]; x += 1",
        "m.flat[::6] += 1; t.T.flat[3] = 1; q.flat = [1, 2, 3]; w.partition(range(5))",
        "np.put(v, [1, -1], [5, 6]); m.T.put(i * 9, w[:2], 'clip'); np.putmask(q, q > 0, w)",
        "np.maximum.at(v, i, w); np.negative.at(m.T, i); np.multiply.at(q, (0, i[:3]), 2)",
    ],
)
def test_writes(rng, statements):
    operands = np_calls.operands(rng, "float64")
    scopes = [
        {"np": it} | {name: it.array(x) for name, x in operands.items()} for it in (np, numpy)
    ]
    for scope in scopes:
        exec(statements, scope)
    for name in operands:
        assert_like(scopes[0][name], scopes[1][name])


@pytest.mark.parametrize(
    "call",
    """
    t.sum(3); np.expand_dims(v, 2); t.sum((0, 0)); np.moveaxis(t, 5, 0); e.max(1); v.argmax(1)
    m + v[:2]; m @ m; v[5]; v[0, 0]; v[1.0]; v[w]; v[b[:2]]; v[[0.5]]; t.reshape(7)
    t.T.reshape(-1, copy=False); v.squeeze(0); np.split(v, 2); np.concatenate([]); np.stack([v, m])
    np.zeros(-1); np.array([[1], [2, 3]]); np.array(300, "uint8"); np.full(2, -1, "uint8")
    i.__setitem__(0, 2**63); np.asarray([1], copy=False); bool(v); len(s); iter(s); hash(v); [1][s]
    np.add(v, w, out=i); np.add(v); np.take(v, w); np.repeat(v, -1); np.pad(v, -1)
    np.quantile(v, 2); np.bincount(-i); np.bincount(v); np.histogram(v, 0); np.einsum("ij", v)
    np.einsum("i,i", v, i[:2]); np.einsum("i->j", v); np.einsum("...i->i", m); np.tensordot(m, m, 1)
    np.nonzero(s); np.where(b, v); v.mT; np.linalg.inv(q * 0); np.linalg.cholesky(-q @ q.T)
    np.linalg.solve(q * 0, m); np.linalg.norm(t, 2); np.linalg.matrix_power(m, 2)
    np.unravel_index(i, (2, 2)); np.split(v, 2**40); np.array_split(v, 2**55); np.rot90(t, 1, [0])
    np.histogram(v, 3, (0, 1, 2)); np.tensordot(m, m, [0]); np.tensordot(v, v, 5)
    np.linalg.inv(m); np.linalg.det(v); np.linalg.eigh(m); np.linalg.svd(v); np.linalg.qr(v)
    np.linalg.solve(m, v); np.linalg.lstsq(m, v); np.partition(v, 5); format(v, ".2f"); m.item(20)
    np.insert(v, 9, 0); np.block([v, [w]]); np.gradient(v[:1]); np.gradient(m, 1, 2, 3)
    q[[0, 1], [0, 1, 2]]; i.astype("uint8").__setitem__(..., [300])
    np.convolve(v, []); np.geomspace(0, 1); np.pad(v, 1, "none"); np.quantile(v, 1, method="none")
    """.replace("\n", ";")
    .strip("; ")
    .split(";"),
)
def test_refusals_are_of_the_kind_of_numpys(rng, small_calls, call):
    operands = np_calls.operands(rng, "float64")
    with pytest.raises(Exception) as theirs:
        evaluate(call.strip(), numpy, operands)
    kind = next(
        it for it in type(theirs.value).__mro__ if not it.__name__.startswith(("_", "UFunc"))
    )
    with pytest.raises(kind):
        evaluate(call.strip(), np, operands)


def test_a_running_product_has_two_derivatives_at_a_zero():
    x = np.array([2.0, 0.0, 3.0])
    x.attach_grad()
    with autograd.record():
        [first] = autograd.grad(x.cumprod(), [x], create_graph=True)
    first.backward()
    assert (first.tolist(), x.grad.tolist()) == ([1, 8, 0], [4, 6, 2])
    assert type(first) is mx.np.ndarray


def test_a_recorded_histogram_refuses_a_range_whose_width_overflows():
    x = np.array([-1e308, 1e308])
    x.attach_grad()
    with autograd.record(), pytest.raises(ValueError, match="finite `range`"):
        np.histogram(x)


@pytest.mark.parametrize("make", [np.array, numpy.array, list])
def test_counting_the_greatest_integer_is_an_error(make):
    with pytest.raises((ValueError, MemoryError, OverflowError)):
        np.bincount(make([1, 2**63 - 1]))
