"""The quick ways of small calls give what the general ones give."""

import contextlib
import functools
import importlib
import itertools
import pickle
import weakref

import ndweave as mx
import numpy
import pytest
from ndweave import autograd, nd, np
from ndweave.np import _native
from support import FLOATS, FUSED, NUMPY_DTYPES, run, sample
from test_np import assert_like, quietly

pytestmark = pytest.mark.skipif(numpy.__version__ < "2.3", reason="the oracle is a recent NumPy")

FORMS = """
    a; a, b; a, 0; a, -1; a, 1, 0; a, 7; a, None; a, axis=-1; a, axis=0, keepdims=True; a, ddof=1
    a, 'int16'; a, dtype=bool; a, 0.5; 0.5, a, b; a, b, a; a, 1, 2.5; a, b, 'right'; a > 0, a, b
    [a, b]; (a, b), -1; [a, b], axis=1; a, (-1,); 4; -1; 1, 9, 2; (2, 0); (2, 3), 'uint8'; [1, 2.5]
"""
FORMS = [form.strip() for line in FORMS.splitlines() for form in line.split(";") if form.strip()]
SHAPES = [(), (0,), (3,), (3, 3), (2, 1, 3)]


def outcome(function, *args, **options):
    with contextlib.suppress(Exception):
        return quietly(lambda: [function(*args, **options), nd.waitall()])[0]
    with contextlib.suppress(mx.MXNetError):
        nd.waitall()
    return "refused"


def as_numpy(value):
    return numpy.array(value) if type(value) is np.ndarray else value


def wrapped(name, has_shortcut):
    """The public function anew, and a list that counts the calls which reach its Python code."""
    module, _, name = name.partition(".")
    scope = vars(importlib.import_module(f"ndweave.np.{module}"))
    ours, reached = getattr(scope[name], "__wrapped__", scope[name]), []

    @functools.wraps(ours)
    def counted(*args, **options):
        reached.append(1)
        return ours(*args, **options)

    # A shortcut is found by the name.
    counted.__name__ = name if has_shortcut else name.upper()
    theirs = None if has_shortcut else getattr(numpy, name, None)
    return _native.function(counted, theirs, False), reached


@pytest.mark.parametrize("name", _native.shortcut_names())
def test_a_shortcut_gives_what_its_function_does(rng, small_calls, name):
    (quick, reached), (general, _) = wrapped(name, True), wrapped(name, False)
    taken = 0
    for shape, dtype in itertools.product(SHAPES, ["bool", "int8", *FLOATS]):
        a, b = (numpy.sort(sample(rng, shape, dtype, 9), None).reshape(shape) for _ in "ab")
        for form, view in itertools.product(FORMS, [np.array, lambda it: np.array(it).T]):
            scope = {"a": view(a), "b": view(b), "given": lambda *args, **options: (args, options)}
            args, options = eval(f"given({form})", scope)
            reached.clear()
            got = outcome(quick, *args, **options)
            if reached or isinstance(got, str):
                continue
            taken += 1
            want = outcome(general, *args, **options)
            assert type(got) is type(want), (form, shape, dtype)
            if "empty" in name:
                got, want = np.zeros_like(got), np.zeros_like(want)
            assert_like(got, as_numpy(want))
            if type(got) is np.ndarray and got.size:
                shares = [np.shares_memory(it, scope["a"]) for it in (got, want)]
                assert shares[0] == shares[1], (form, shape, dtype)
    assert taken


def random_part(rng, extent):
    bound = lambda: None if rng.random() < 0.3 else int(rng.integers(-6, 7))  # noqa: E731
    choices = [
        int(rng.integers(-extent - 1, extent + 1)),
        numpy.int32(rng.integers(-extent, extent)),
        slice(bound(), bound(), [None, 1, 2, -1, -3][rng.integers(5)]),
        None,
        ...,
        rng.integers(-extent, extent, rng.integers(0, 3, rng.integers(1, 3))),
        rng.integers(extent, size=2).tolist(),
        rng.random(extent) < 0.5,
        bool(rng.integers(2)),
    ]
    return choices[rng.integers(len(choices))]


def random_indices(rng, count):
    """A strided array of NumPy's, one of ours like it, and an index for each."""
    for _ in range(count):
        shape = rng.integers(1, 5, rng.integers(1, 4))
        whole = sample(rng, 2 * shape, NUMPY_DTYPES[rng.integers(len(NUMPY_DTYPES))], 50)
        part = tuple([slice(n), slice(None, None, -2)][rng.integers(2)] for n in shape)
        key = tuple(random_part(rng, n) for n in shape[: rng.integers(1, 4)])
        ours = tuple(np.array(it) if type(it) is numpy.ndarray else it for it in key)
        if len(key) == 1 and rng.integers(2):
            [key], [ours] = key, ours
        yield whole[part], np.array(whole)[part], key, ours


def test_any_index_reads_and_writes_as_in_numpy(rng):
    for want, got, key, ours in random_indices(rng, 3000):
        try:
            selected = want[key]
        except IndexError:
            with pytest.raises(IndexError):
                got[ours]
            continue
        assert_like(got[ours], selected)
        values = sample(rng, numpy.shape(selected)[rng.integers(2) :], want.dtype, 50)
        want[key], got[ours] = (1, 1) if rng.integers(2) else (values, np.array(values))
        assert_like(got, want)


def test_a_recorded_sum_at_any_index(rng):
    compared = 0
    for want, got, key, ours in random_indices(rng, 1500):
        if want.dtype != "float64" and want.dtype != "float32":
            continue
        try:
            values = sample(rng, numpy.shape(want[key])[rng.integers(2) :], want.dtype)
        except IndexError:
            continue
        # NumPy 2.4 reads past a vector of values that it should broadcast over the positions.
        numpy.add.at(want, key, numpy.broadcast_to(values, numpy.shape(want[key])).copy())
        added = np.array(values)
        added.attach_grad()
        with autograd.record():
            np.add.at(got, ours, added)
            total = got.sum()
        assert_like(got.detach(), want)
        if want[key].size:
            total.backward()
            assert_like(added.grad, numpy.full_like(values, want[key].size // values.size))
            compared += 1
    assert compared > 50


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999, 1])
def test_a_mask_of_any_density(rng, dtype, share):
    for shape in [(FUSED,), (64, 64), (3, 41, 67)]:
        values, mask = sample(rng, shape, dtype), rng.random(shape) < share
        ours = np.array(values), np.array(mask)
        assert_like(ours[0][ours[1]], values[mask])
        assert_like(ours[0].T[ours[1].T], values.T[mask.T])
        assert_like(np.nonzero(ours[1]), numpy.nonzero(mask))


@pytest.mark.parametrize(
    "key",
    [
        5,
        -1,
        slice(2, 9, 3),
        slice(None, None, -5),
        [7, -2],
        [[0], [11]],
        [],
        ...,
        numpy.uint64([3]),
    ],
    ids=str,
)
@pytest.mark.parametrize("view", [lambda it: it, lambda it: it.T], ids=["dense", "strided"])
def test_flat(key, view):
    want, got = (view(it.arange(12.0).reshape(3, 4)) for it in (numpy, np))
    assert_like(got.flat[key], want.flat[key])
    want.flat[key] = got.flat[key] = -1 if isinstance(key, int) else [-1, -2]
    assert_like(got, want)
    with pytest.raises(IndexError):
        got.flat[[12]] = 0


@pytest.mark.parametrize(
    "statement",
    [
        "x.flat[5] = 1",
        "x.flat[3:9] = 1",
        "x.flat[[1, 7]]",
        "x.flat[2:5]",
        "np.add.at(x, ([1], slice(3)), 1)",
        "with record(): np.add.at(x, ([1], slice(3)), variable)",
        "repr(x)",
        "repr(x.as_nd_ndarray())",
    ],
)
def test_a_call_on_few_elements_makes_no_pass_over_all(statement):
    code = f"""
        from ndweave import np
        from ndweave.autograd import record
        x, variable = np.array(np.ones((1013, 1019))).T, np.ones(3)
        variable.attach_grad()
        nd.waitall()
        print("from here", file=sys.stderr, flush=True)
        {statement}
        nd.waitall()
    """
    trace = run(code, NDWEAVE_TRACE="1").stderr.partition("from here")[2]
    assert not any(str(extent) in trace for extent in ("(1019, 1013)", "(1013, 1019)", 1013 * 1019))


@pytest.mark.parametrize("shape", [(2000,), (3, 700), (40, 5, 40)])
def test_a_large_array_prints_as_numpy_prints_it(rng, shape):
    values = sample(rng, shape, "int8").astype("float32")
    assert str(values) in repr(nd.array(values))
    assert str(np.array(values, "bfloat16")) == str(values)
    assert repr(np.array(values, device=mx.cpu(1))) == f"{values!r}"[:-1] + ", device=cpu(1))"


def test_a_small_call_that_numpy_computes_keeps_our_rules():
    a = np.array([3.0, 1.0, 1.0])
    assert type(np.unique(a)) is np.ndarray
    # A result is the caller's own, though NumPy saw a read-only copy.
    for result in (np.unique(a), np.einsum("i->i", a), np.trim_zeros(a)):
        result[0] = result[0]
    with pytest.raises(mx.MXNetError, match="einsum"):
        np.einsum("ij->i", a)
    a.attach_grad()
    with autograd.record():
        total = np.einsum("i,i", a, a)
    total.backward()
    assert a.grad.tolist() == [6, 2, 2]


def test_an_iterator_and_a_generators_method_can_be_pickled():
    rows, draw = iter(np.arange(6).reshape(3, 2)), np.random.default_rng(1).normal
    next(rows), draw()
    later_rows, later_draw = pickle.loads(pickle.dumps((rows, draw)))
    assert [it.tolist() for it in later_rows] == [[2, 3], [4, 5]]
    assert later_draw(size=3).tolist() == draw(size=3).tolist()
    assert pickle.loads(pickle.dumps(np.random.rand)) is np.random.rand


def test_a_generator_and_its_method_stay_one_in_a_pickle():
    def draws(library):
        generator = library.random.RandomState(0)
        generator.randn()
        generator, draw = pickle.loads(pickle.dumps((generator, generator.randn)))
        return generator.randn(), draw()

    assert draws(np) == draws(numpy)
    assert weakref.ref(np.random.rand)() is np.random.rand


def test_a_subclass_of_a_generator_keeps_its_methods():
    class Shifted(type(np.random.default_rng(0))):
        def random(self):
            return 100 + super().random()

    generator = Shifted(numpy.random.PCG64(0))
    assert min(generator.random() for _ in range(3)) >= 100


def test_an_iterator_follows_a_new_shape():
    a = np.arange(6)
    items = iter(a)
    next(items)
    a.shape = (3, 2)
    assert [it.tolist() for it in items] == [[2, 3], [4, 5]]


@pytest.mark.parametrize("size", [3, 1024, 2048, FUSED])
def test_no_result_depends_on_which_way_a_call_takes(size):
    assert np.allclose(np.full(size, 0.1, "float16"), 0.1)
    assert np.unique_values(np.arange(size) % 3).tolist() == [0, 1, 2]
    assert not np.imag(np.ones(size)).flags.writeable
    assert np.random.random((1,) * 33 + (size,)).size == size
