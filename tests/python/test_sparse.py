"""Sparse arrays give what dense ones give, in the storage types that MXNet gives."""

import itertools
import warnings

import numpy as np
import pytest
from ndweave import autograd, nd
from support import NUMPY_DTYPES, array, assert_close, assert_same, pick, sample

SPARSE = ["csr", "row_sparse"]
STYPES = ["default", *SPARSE]
TRIALS = 12


def patchy(rng, shape, dtype="float32"):
    """Values with empty rows among them. Now and then all are zero, or none."""
    rows, elements = pick(rng, [(0, 0), (1, 1), (0.5, 0.3), (0.5, 0.3), (0.9, 0.05), (0.2, 0.9)])
    is_kept = (rng.random(shape[:1]) < rows).reshape(-1, *[1] * (len(shape) - 1))
    values = sample(rng, shape, dtype, 5)
    return np.where(is_kept & (rng.random(shape) < elements), values, np.zeros_like(values))


def extent(rng):
    return int(pick(rng, [0, 1, 2, 5, 7, 17, 40, 90]))


def matrices(rng, count=1, dtype="float32"):
    for _ in range(TRIALS):
        shape = extent(rng), extent(rng)
        yield [patchy(rng, shape, dtype) for _ in range(count)]


def stored(values, stype):
    return array(values).tostype(stype)


def assert_valid(x):
    """Results are trusted, so their parts are given back to be checked."""
    if x.stype == "csr":
        nd.sparse.csr_matrix((x.data, x.indices, x.indptr), x.shape).check_format()
    elif x.stype == "row_sparse":
        nd.sparse.row_sparse_array((x.data, x.indices), x.shape).check_format()
    return x


def assert_holds(got, want, stype, note=""):
    assert got.stype == stype, note
    assert_same(assert_valid(got), want.asnumpy() if hasattr(want, "asnumpy") else want, note)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_every_storage_type_converts_to_every_other(rng, dtype):
    for (values,) in matrices(rng, dtype=dtype):
        for first, second in itertools.product(STYPES, repeat=2):
            x = stored(values, first).tostype(second)
            assert_holds(x, values, second)
            if second == "csr":
                assert_same(x.data, values[values != 0])
            elif second == "row_sparse":
                assert_same(x.indices, np.flatnonzero(values.any(axis=1)))


@pytest.mark.parametrize("shape", [(9,), (6, 2, 3), (4, 0, 2), (5, 1, 2, 2)])
def test_row_sparse_arrays_have_any_rank(rng, shape):
    for _ in range(TRIALS):
        a, b = patchy(rng, shape), patchy(rng, shape)
        x, y = stored(a, "row_sparse"), stored(b, "row_sparse")
        assert_holds(x - y * 2, a - b * 2, "row_sparse")
        assert_holds(x[::-2], a[::-2], "row_sparse")
        assert_holds(nd.take(x, array([[3, 0]])), a[[[3, 0]]], "default")
        assert_close(x.sum(axis=-1, keepdims=True), a.sum(-1, keepdims=True), "float32", 20)


KEEP_ZEROS = """negative abs sign round rint fix trunc floor ceil square sqrt cbrt expm1 log1p sin
tan arcsin arctan sinh tanh arcsinh arctanh degrees radians relu identity stop_gradient"""


@pytest.mark.parametrize("stype", SPARSE)
def test_functions_that_keep_zeros_keep_the_storage(rng, stype):
    values = patchy(rng, (90, 70)) + np.eye(90, 70, dtype="float32")
    x, dense = stored(values, stype), array(values)
    for name in KEEP_ZEROS.split():
        assert_holds(getattr(nd, name)(x), getattr(nd, name)(dense), stype, name)
    for code in ["x * 2", "x / 3", "x + 0", "x > 0", "x == 1", "x.clip(-1, 2)", "x.astype('int8')"]:
        assert_holds(eval(code, {"x": x}), eval(code, {"x": dense}), stype, code)
    for code in ["x + 1", "1 - x", "2 / x", "x > -1", "x**2", "x / 0", "x * np.inf"]:
        assert_holds(eval(code), eval(code, {"x": dense, "np": np}), "default", code)


@pytest.mark.parametrize(("left", "right"), list(itertools.product(STYPES, repeat=2))[1:])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_arithmetic(rng, left, right, dtype):
    alike = left if left == right else "default"
    scaled = left if right in (left, "default") else "default"
    rules = {"x + y": alike, "x - y": alike, "x * y": scaled, "x / y": "default"}
    rules |= {"x > y": "default", "nd.maximum(x, y)": "default"}
    rules |= {"nd.elemwise_mul(x, y)": right if left == "default" else scaled}
    rules |= {"nd.add_n(x, y, x)": alike if alike == "row_sparse" else "default"}
    for a, b in matrices(rng, 2, dtype):
        given = {"x": stored(a, left), "y": stored(b, right), "nd": nd}
        for code, stype in rules.items():
            want = eval(code, {"x": array(a), "y": array(b), "nd": nd})
            assert_holds(eval(code, given), want, stype, code)
        x, before = given["x"], given["x"].copy()
        x -= given["y"]
        x *= given["y"]
        x += x
        assert x is given["x"]
        assert_holds(x, (a - b) * b * 2, left)
        assert_holds(before, a, left)


def test_a_csr_matrix_is_scaled_by_rows_or_columns(rng):
    for (a,) in matrices(rng):
        for shape in [(len(a), 1), a.shape[1:], (1,)]:
            factor = rng.uniform(1, 2, shape).astype("float32")
            x, y = stored(a, "csr"), array(factor)
            assert_holds(nd.broadcast_mul(x, y), a * factor, "csr")
            assert_holds(nd.broadcast_div(x, y), a / factor, "csr")
            assert_holds(nd.broadcast_add(x, y), a + factor, "default")


def test_arithmetic_between_csr_matrices_stores_no_zeros():
    a, b = (nd.sparse.csr_matrix(values) for values in ([[1, 2, 0, 3]], [[0, 2, 5, -1]]))
    assert ((a * b).indices.tolist(), (a - b).indices.tolist()) == ([1, 3], [0, 2, 3])


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint8"])
def test_reductions(rng, stype, dtype):
    for (a,) in matrices(rng, dtype=dtype):
        calls = [nd.sum, nd.mean, nd.norm, lambda x, **kw: nd.norm(x, 1, **kw)]
        calls.append(nd._internal._square_sum)
        for call, axis in itertools.product(calls, [None, 0, 1, -1, (0, 1)]):
            options = {"axis": axis, "keepdims": bool(rng.integers(2))}
            want = call(array(a), **options)
            got = call(stored(a, stype), **options)
            assert_close(assert_valid(got), want.asnumpy(), want.dtype, 50, (call, options))


def test_getnnz_counts_what_is_stored():
    x = nd.sparse.csr_matrix(([0, 1, 2], [0, 2, 2], [0, 2, 2, 3]), (3, 4))
    counts = [nd.contrib.getnnz(x, axis).tolist() for axis in (None, 0, 1)]
    assert counts == [[3], [1, 0, 2, 0], [2, 0, 1]]


@pytest.mark.parametrize("stype", SPARSE)
def test_slices_rows_and_concatenation(rng, stype):
    def any_slice():
        bounds = (pick(rng, [None, *range(-9, 9), 1000]) for _ in range(2))
        return slice(*bounds, pick(rng, [None, 1, 1, 2, 7, -1, -3, 2**62, -(2**62)]))

    only_csr = "csr" if stype == "csr" else "default"
    for a, b in matrices(rng, 2):
        x = stored(a, stype)
        for key in [any_slice(), *((any_slice(), any_slice()) for _ in range(4))]:
            assert_holds(x[key], a[key], stype, key)
        assert_holds(nd.slice(x, (1, 2), (-1, 30)), a[1:-1, 2:30], only_csr)
        assert_holds(nd.concat(x, stored(b, stype), x, dim=0), np.vstack([a, b, a]), only_csr)
        if a.size:
            rows = rng.integers(-2 * len(a), 2 * len(a), extent(rng))
            for mode in ("clip", "wrap"):
                assert_holds(nd.take(x, array(rows), 0, mode), a.take(rows, 0, mode=mode), only_csr)
            assert_holds(x[[-1, 0]], a[[-1, 0]], only_csr)
            assert_holds(x[-1], a[-1:] if stype == "csr" else a[-1], only_csr)
            assert_holds(x[:, -1], a[:, -1], "default")
            assert float(x[0, -1]) == a[0, -1]


def test_retain_keeps_the_rows_that_are_asked_for(rng):
    for (a,) in matrices(rng):
        rows = rng.integers(len(a), size=len(a) // 2)
        kept = nd.sparse.retain(stored(a, "row_sparse"), array(rows))
        assert_holds(kept, a * np.isin(np.arange(len(a)), rows)[:, None], "row_sparse")
        assert_same(kept.indices, np.unique(rows))


@pytest.mark.parametrize(("source", "target"), list(itertools.product(STYPES, repeat=2))[1:])
def test_assignment_keeps_the_targets_storage_and_dtype(rng, source, target):
    for a, b in matrices(rng, 2):
        x, y = stored(a, source), stored(b.astype("float64"), target)
        alias, copy = y.detach(), y.copy()
        assert x.copyto(y) is y
        x[:] = 0
        assert_holds(alias, a.astype("float64"), target)
        assert_holds(copy, b.astype("float64"), target)
        nd.relu(x + 2, out=y)
        assert_holds(y, np.full(a.shape, 2.0), target)
        y[:] = b
        assert_holds(y, b.astype("float64"), target)


def dot_storage(left, right, transpose_a, transpose_b):
    if left == "csr" and transpose_a and right != "csr" and not transpose_b:
        return "row_sparse"
    return "csr" if (left, right, transpose_a) == ("default", "csr", False) else "default"


@pytest.mark.parametrize(("left", "right"), list(itertools.product(STYPES, repeat=2))[1:])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_dot_in_every_combination(rng, left, right, dtype):
    for flags in list(itertools.product([False, True], repeat=2)) * 5:
        m, k, n = (extent(rng) for _ in range(3))
        a, b = patchy(rng, (m, k), dtype), patchy(rng, (k, n), dtype)
        x, y = stored(a.T if flags[0] else a, left), stored(b.T if flags[1] else b, right)
        for stype in (None, pick(rng, STYPES)):
            got = nd.dot(x, y, *flags, forward_stype=stype)
            assert got.stype == (stype or dot_storage(left, right, *flags))
            assert_close(assert_valid(got), a.astype(float) @ b, dtype, 100, flags)


@pytest.mark.parametrize("stype", SPARSE)
def test_dot_with_vectors_stacks_and_other_dtypes(rng, stype):
    a, v, cube = patchy(rng, (6, 6)) + np.eye(6), rng.normal(size=6), rng.normal(size=(6, 2, 6))
    x = stored(a, stype)
    assert_close(nd.dot(x, array(v)), a @ v, "float64", 20)
    assert_close(nd.dot(x, array(v), transpose_a=True), v @ a, "float64", 20)
    assert_close(array(v) @ x, v @ a, "float64", 20)
    assert_close(nd.dot(x, stored(v, "row_sparse")), a @ v, "float64", 20)
    assert_close(nd.dot(x, array(cube)), np.tensordot(a, cube, 1), "float64", 20)
    assert_close(nd.dot(array(cube), x), cube @ a, "float64", 20)
    assert_close(x.astype("float16") @ array(v).astype("float16"), a @ v, "float16", 20)
    assert_close(nd.FullyConnected(x, x, array(v), num_hidden=6), a @ a.T + v, "float64", 20)


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_the_product_of_two_vectors_in_either_storage(stype):
    v = stored(np.array([0.0, 2, 3]), "row_sparse")
    product = nd.dot(v, v.tostype("default"), forward_stype=stype)
    assert (product.tolist(), product.stype) == ([13], stype)


def test_a_large_product_of_csr_matrices_is_made_in_parts(rng):
    a = rng.integers(3, size=(200, 200))
    assert_holds(stored(a, "csr") @ stored(a, "csr"), a @ a, "csr")


def test_nothing_sparse_takes_the_room_of_its_dense_form():
    """Each of these arrays would take 40 TB."""
    rows, columns = 1000, 10**10
    x = nd.sparse.csr_matrix(([1.0, 2.0, 3.0], ([0, 7, 7], [5, 5, columns - 1])), (rows, columns))
    x = nd.sqrt((x + x * x - x) * 4).astype("float32") / 2
    assert nd.concat(x[5:9, 1:], nd.take(x, nd.array([0]))[:, 1:], dim=0).data.tolist() == [2, 3, 1]
    assert (x.sum().item(), x.sum(axis=1)[7].item(), round(x.norm().item() ** 2)) == (6, 5, 14)
    table = nd.zeros((columns, rows), stype="row_sparse")
    table.attach_grad()
    with autograd.record():
        y = nd.dot(x, table) + nd.Embedding(array([9]), table, columns, rows, sparse_grad=True)
    y.backward()
    state = [nd.zeros_like(table) for _ in range(2)]
    nd.adam_update(table, table.grad, *state, lr=0.1, out=table)
    nd.sgd_update(table, table.grad, lr=1, out=table)
    assert table.indices.tolist() == state[1].indices.tolist() == [5, 9, columns - 1]
    assert nd.add_n(table.grad, table.grad).retain(array([5])).data[0, 0].item() == 6
    assert (x @ table).shape == nd.dot(table, table, True).shape == (rows, rows)
    with pytest.raises(MemoryError, match=r"softmax: .*csr.*dense.*40000000000000 bytes"):
        nd.softmax(x)


GRADIENTS = [
    lambda x, y: nd.dot(x, y),
    lambda x, y: nd.dot(x, y, True),
    lambda x, y: nd.dot(x, y, False, True),
    lambda x, y: nd.dot(x, y, True, True),
    lambda x, y: nd.dot(x, y.sum(axis=0)) + nd.dot(x.mean(axis=1), y),
    lambda x, y: nd.sin(x) * y + nd.square(x - y),
    lambda x, y: nd.elemwise_mul(x, y * 2).tostype("default") * x.sum(axis=0) * y.norm(),
    lambda x, y: nd.concat(x[1:3], nd.take(x, nd.array([4, 0, 4])), dim=0) * y.tostype("csr"),
    lambda x, y: nd.sparse.retain(x, nd.array([3, 1])) * nd._internal._square_sum(y, axis=1),
    lambda x, y: nd.Embedding(nd.array([1, 1, 9, 0, 2]), x, 5, 5, sparse_grad=True) * y,
]


@pytest.mark.parametrize("function", GRADIENTS)
def test_gradients_are_those_of_the_dense_arrays(rng, function):
    def derivatives(a, b, left, right):
        x, y = stored(a, left), stored(b, right)
        x.attach_grad()
        y.attach_grad("add", "row_sparse")
        with autograd.record():
            z = function(x, y) * array(np.arange(25.0).reshape(5, 5))
            first = autograd.grad(z, [x, y], create_graph=True)
            second = autograd.grad(first[0].square().sum() + first[1].square().sum(), [x, y])
            z = function(x, y)
        x[:] = 0
        z.backward(retain_graph=True)
        z.backward()
        assert (x.grad.stype, y.grad.stype, first[0].stype) == (left, "row_sparse", left)
        return [*first, *second, assert_valid(x.grad), assert_valid(y.grad)]

    for left, right in itertools.product(STYPES, repeat=2):
        a, b = patchy(rng, (5, 5), "float64"), patchy(rng, (5, 5), "float64")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "concatenate: there is no sparse form")
            got, want = derivatives(a, b, left, right), derivatives(a, b, "default", "default")
        for it, expected in zip(got, want, strict=True):
            np.testing.assert_allclose(it.asnumpy(), expected.asnumpy(), 1e-9, 1e-7)


def test_sparse_gradients_store_the_rows_that_were_used_even_if_they_are_zero():
    w = nd.ones((9, 2))
    w.attach_grad(stype="row_sparse")
    x = nd.sparse.csr_matrix(([1, 0], [2, 6], [0, 2]), (1, 9))
    with autograd.record():
        y = nd.dot(x, w) + 0 * nd.Embedding(nd.array([8, 4]), w, 9, 2, sparse_grad=True)
    y.backward()
    assert w.grad.indices.tolist() == [2, 4, 6, 8]
    assert w.grad.data.tolist() == [[2, 2], [0, 0], [0, 0], [0, 0]]


UPDATES = {
    "sgd_update": (0, {"wd": 0.1}),
    "sgd_mom_update": (1, {"wd": 0.1, "momentum": 0.9}),
    "adam_update": (2, {"wd": 0.1}),
    "adagrad_update": (1, {"clip_gradient": 1}),
    "ftrl_update": (2, {"wd": 0.1}),
}


@pytest.mark.parametrize("name", UPDATES)
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
@pytest.mark.parametrize("shape", [(30,), (30, 3), (3000, 200)])
def test_lazy_updates_touch_only_the_rows_of_the_gradient(rng, name, stype, shape):
    update, (count, options) = getattr(nd.sparse, name), UPDATES[name]
    want = [patchy(rng, shape)] + [np.zeros(shape, "float32") for _ in range(count)]
    weight, *state = arrays = [stored(values, stype) for values in want]
    for _ in range(4):
        grad, earlier, before = patchy(rng, shape), weight.copy(), want[0].copy()
        sparse = stored(grad, "row_sparse")
        rows = ... if (name, stype) == ("ftrl_update", "default") else sparse.indices.asnumpy()
        parts = [array(values[rows]) for values in want]
        update(parts[0], array(grad[rows]), *parts[1:], lr=0.5, out=parts[0], **options)
        for values, part in zip(want, parts, strict=True):
            values[rows] = part.asnumpy()
        apart = update(weight, sparse, *(it.copy() for it in state), lr=0.5, **options)
        update(weight, sparse, *state, lr=0.5, out=weight, **options)
        for got, values in zip([*arrays, apart, earlier], [*want, want[0], before], strict=True):
            assert_holds(got, values, stype)


def test_other_updates_change_every_row_and_their_sparse_state(rng):
    a, g = patchy(rng, (8, 2)) + 1, np.eye(8, 2, dtype="float32")
    dense = [array(a), array(g), nd.zeros((8, 2))]
    sparse = [x.tostype("row_sparse") for x in dense]
    for x in (dense, sparse):
        nd.sgd_mom_update(*x, lr=0.5, wd=0.1, lazy_update=False, out=x[0])
    for got, want in zip(sparse, dense, strict=True):
        assert_holds(got, want, "row_sparse")


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
@pytest.mark.parametrize("out_stype", ["default", "csr", "row_sparse"])
@pytest.mark.parametrize(("function", "other"), [(nd.divide, 0), (nd.multiply, np.inf)])
def test_recording_changes_no_quotient_or_product(stype, out_stype, function, other):
    found = []
    for mode in (autograd.pause, autograd.record):
        a, b = nd.array([[0, 0], [0, 3]]).tostype(stype), nd.full((2, 2), other)
        out = nd.zeros((2, 2)).tostype(out_stype)
        b.attach_grad()
        with mode():
            found.append([function(a, b).asnumpy(), function(a, b, out=out).asnumpy()])
    np.testing.assert_array_equal(*found)
