"""`nd.linalg` against NumPy. Its gradients are in linalg_gradient_cases.py."""

import itertools
import math

import ndweave as mx
import numpy as np
import pytest
from ndweave import autograd, nd
from ndweave.ndarray import linalg
from support import array, assert_same, failure, run

# Orders on both sides of each change of method, and some that are cut into pieces.
SQUARES = [((), 1), ((4,), 2), ((2, 3), 3), ((2,), 9), ((), 25), ((2,), 33), ((), 140), ((), 301)]
RECTANGLES = [(1, 1), (3, 1, 4), (3, 4, 1), (2, 2, 5, 3), (2, 3, 5), (7, 6), (27, 40), (100, 30)]
RECTANGLES += [(140, 135), (20, 300)]
both_dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


def turned(x):
    return np.swapaxes(x, -1, -2)


def positive_definite(rng, stack, n, dtype="float64"):
    x = rng.normal(size=(*stack, n, n))
    return (x @ turned(x) / max(n, 1) + np.eye(n)).astype(dtype)


def regular(rng, stack, n, dtype="float64"):
    """Well conditioned, with a determinant near 1 or -1, and in need of pivots."""
    q = np.linalg.qr(rng.normal(size=(*stack, n, n)))[0]
    return (q * np.exp(rng.uniform(-0.3, 0.3, (*stack, 1, n)))).astype(dtype)


def assert_near(got, want, dtype="float64", slack=200):
    """Within `slack` roundings of the largest element."""
    if isinstance(got, nd.NDArray):
        assert np.dtype(got.dtype) == dtype
        got = got.asnumpy()
    want = np.asarray(want, float)
    assert got.shape == want.shape
    atol = slack * float(np.finfo(dtype).eps) * np.abs(want).max(initial=0)
    np.testing.assert_allclose(got, want, rtol=0, atol=atol, equal_nan=False)


def assert_orthonormal_rows(x, dtype):
    gram = x.astype(float) @ turned(x)
    assert_near(gram, np.broadcast_to(np.eye(x.shape[-2]), gram.shape), dtype)


def assert_largest_are_positive(rows):
    assert (np.take_along_axis(rows, np.abs(rows).argmax(-1)[..., None], -1) > 0).all()


def with_junk_above(a):
    return np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan).astype(a.dtype)


@both_dtypes
@pytest.mark.parametrize(("stack", "n"), SQUARES)
def test_cholesky_and_the_inverse_from_it(rng, stack, n, dtype):
    a = positive_definite(rng, stack, n, dtype)
    factor = np.linalg.cholesky(a)
    assert_near(linalg.potrf(array(with_junk_above(a))), factor, dtype)
    assert_near(linalg.potrf(array(turned(with_junk_above(a))), lower=False), turned(factor), dtype)
    assert_near(linalg.potri(array(with_junk_above(factor))), np.linalg.inv(a), dtype)


@both_dtypes
@pytest.mark.parametrize(("stack", "n"), SQUARES)
def test_solve_inverse_and_determinants(rng, stack, n, dtype):
    a, slack = regular(rng, stack, n, dtype), 20 * n
    for b in (rng.normal(size=(*stack, n, width)).astype(dtype) for width in (1, 5)):
        assert_near(linalg.solve(array(a), array(b)), np.linalg.solve(a, b), dtype, slack)
    assert_near(linalg.inverse(array(a)), np.linalg.inv(a), dtype, slack)
    assert_near(linalg.det(array(a)), np.atleast_1d(np.linalg.det(a)), dtype, slack)
    for got, want in zip(linalg.slogdet(array(9 * a)), np.linalg.slogdet(9 * a), strict=True):
        assert_near(got, np.atleast_1d(want), dtype)


@pytest.mark.parametrize(
    ("stack", "shape"), [((), (3,)), ((2,), (3,)), ((), (4, 2, 3, 5)), ((2, 1), (4, 3, 2))]
)
def test_solve_broadcasts(rng, stack, shape):
    a, b = regular(rng, stack, 3), rng.normal(size=shape)
    assert_near(linalg.solve(array(a), array(b)), np.linalg.inv(a) @ b)


@pytest.mark.parametrize("n", [1, 4, 21, 150])
@pytest.mark.parametrize("flags", list(np.ndindex(2, 2, 2)))
def test_triangular_products_and_quotients(rng, n, flags):
    transpose, rightside, lower = flags
    triangle = np.linalg.cholesky(positive_definite(rng, (2,), n))
    given = array(with_junk_above(triangle) if lower else turned(with_junk_above(triangle)))
    a = triangle if lower != transpose else turned(triangle)
    b = rng.normal(size=(2, 3, n) if rightside else (2, n, 3))
    for operator, factor in (linalg.trmm, a), (linalg.trsm, np.linalg.inv(a)):
        want = -2 * (b @ factor if rightside else factor @ b)
        assert_near(operator(given, array(b), *flags, alpha=-2), want)


@both_dtypes
@pytest.mark.parametrize("shape", RECTANGLES)
def test_qr_has_the_signs_of_numpy(rng, shape, dtype):
    a = rng.normal(size=shape).astype(dtype)
    for mode in "reduced", "complete":
        for got, want in zip(linalg.qr(array(a), mode), np.linalg.qr(a, mode), strict=True):
            assert_near(got, want, dtype, 1000)
    for got, want in zip(linalg.gelqf(array(turned(a))), np.linalg.qr(a), strict=True):
        assert_near(got, turned(want), dtype, 1000)


def check_qr(a):
    q, r = (x.asnumpy() for x in linalg.qr(array(a)))
    assert_orthonormal_rows(turned(q), a.dtype)
    assert_near(q.astype(float) @ r, a, a.dtype, 500)
    assert not np.tril(r, -1).any()


def check_eigh(a):
    rows, values = (x.asnumpy() for x in linalg.syevd(array(with_junk_above(a))))
    assert_near(values, np.linalg.eigvalsh(a), a.dtype)
    assert_orthonormal_rows(rows, a.dtype)
    assert_near(turned(rows) @ (values[..., None] * rows), a, a.dtype, 1000)
    assert_largest_are_positive(rows)


def check_svd(a, full=False):
    got, want = linalg.svd(array(a), full), np.linalg.svd(a, full)
    assert [x.shape for x in got] == [x.shape for x in want]
    u, s, vt = (x.asnumpy() for x in got)
    assert_near(s, want[1], a.dtype)
    assert_near(linalg.svd(array(a), compute_uv=False), want[1], a.dtype)
    assert_orthonormal_rows(turned(u), a.dtype)
    assert_orthonormal_rows(vt, a.dtype)
    k = s.shape[-1]
    assert_near(u[..., :k] @ (s[..., None] * vt[..., :k, :]), a, a.dtype, 3000)
    assert_largest_are_positive(vt)


@both_dtypes
@pytest.mark.parametrize(("stack", "n"), SQUARES)
def test_eigenvectors(rng, stack, n, dtype):
    a = rng.normal(size=(*stack, n, n)).astype(dtype)
    check_eigh(a + turned(a))


@both_dtypes
@pytest.mark.parametrize("shape", RECTANGLES)
@pytest.mark.parametrize("full", [False, True])
def test_singular_vectors(rng, shape, full, dtype):
    check_svd(rng.normal(size=shape).astype(dtype), full)


def awkward_matrices(rng, n):
    q, steps = np.linalg.qr(rng.normal(size=(n, n)))[0], np.arange(n)
    band = np.eye(n, k=1) + np.eye(n, k=-1)
    yield from [np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.eye(n)[::-1], band]
    yield 1 / (1 + steps + steps[:, None])
    yield np.diag(np.abs(steps % 21 - 10.0)) + band
    yield np.diag(steps % 3.0)
    for _ in range(3):
        below = np.diag(10 ** rng.uniform(-200, 0, n - 1), -1)
        yield below + below.T
    for values in steps % 2, 1 + 1e-15 * steps, 0.1**steps, 1e300 * q[0], 1e-300 * q[0]:
        a = q * values @ q.T
        yield a / 2 + a.T / 2


@pytest.mark.parametrize("n", [2, 3, 10, 33, 135])
@pytest.mark.parametrize("check", [check_qr, check_eigh, check_svd])
def test_equal_values_low_rank_and_extreme_scales(rng, check, n):
    for a in awkward_matrices(rng, n):
        check(a)


def test_eigenvectors_of_a_matrix_whose_halves_are_shared_among_threads(rng):
    a = rng.normal(size=(530, 530))
    check_eigh(a + a.T)


def test_singular_vectors_of_large_projections(rng):
    for n in range(130, 250, 3):
        q = np.linalg.qr(rng.normal(size=(n, n // 2)))[0]
        check_svd(q @ q.T)


def test_a_tall_float32_matrix_keeps_its_nearly_dependent_columns(rng):
    a = (1 + 0.01 * rng.normal(size=(50_000, 3))).astype("float32")
    check_qr(a)
    check_svd(a)


def test_determinants_of_singular_and_extreme_matrices():
    singular = nd.array([[[0, 1, 2], [0, 3, 4], [0, 5, 7]], [[3, 7, 1], [1, 2, 9], [3, 7, 1]]])
    assert linalg.det(singular).tolist() == [0, 0]
    assert [x.tolist() for x in linalg.slogdet(singular)] == [[0, 0], [-np.inf, -np.inf]]
    assert_near(linalg.det(array(np.diag([1e300, -1e300, 1e-300, 1e-299]))), [-10])
    assert linalg.det(array(1e200 * np.eye(2))).tolist() == [np.inf]
    assert_near(linalg.slogdet(array(1e-200 * np.eye(9)))[1], [9 * np.log(1e-200)])
    with mx.np_shape():
        assert linalg.det(nd.eye(2)).shape == ()


def test_the_logarithm_of_a_singular_determinant_leaves_the_others_their_gradients():
    a = nd.array([[[1, 2], [2, 4]], [[2, 1], [1, 1]]])
    a.attach_grad()
    with autograd.record():
        y = linalg.slogdet(a)[1]
    y.backward()
    assert a.grad.tolist() == [[[0, 0], [0, 0]], [[1, -1], [-1, 2]]]


def determinant_by_permutations(a):
    n = a.shape[-1]
    terms = (
        math.prod(
            (a[:, at, order[at]] for at in range(n)), start=np.linalg.det(np.eye(n)[[*order]])
        )
        for order in itertools.permutations(range(n))
    )
    return sum(terms)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_a_determinant_has_two_derivatives_at_every_rank(rng, n):
    stack = rng.integers(-3, 4, (n + 1, n, n)).astype(float) + 9 * np.eye(n)
    for rank, matrix in enumerate(stack):
        matrix[rng.permutation(n)[rank:]] = 0
    found, step = [], array(rng.normal(size=stack.shape))
    for det in (linalg.det, determinant_by_permutations):
        a = array(stack)
        a.attach_grad()
        with autograd.record():
            [slope] = autograd.grad(det(a) * nd.arange(1, n + 2), a, create_graph=True)
            along = slope * step
        along.backward()
        found.append([slope.asnumpy(), a.grad.asnumpy()])
    np.testing.assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize("operator", [linalg.syevd, linalg.svd])
def test_equal_values_have_a_gradient(operator):
    a = nd.eye(3)
    a.attach_grad()
    with autograd.record():
        total = operator(a)[1].sum()
    total.backward()
    assert_same(a.grad, np.eye(3, dtype="float32"))


@pytest.mark.parametrize("n", [3, 70])
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (linalg.potrf, "not positive definite"),
        (linalg.potri, "singular"),
        (linalg.inverse, "singular"),
        (lambda a: linalg.solve(a, a), "singular"),
        (lambda a: linalg.trsm(a, a), "singular"),
    ],
)
def test_an_error_names_the_first_bad_matrix(function, words, n):
    a = np.tile(np.eye(n), (3, 4, 1, 1))
    a[1, 2, -1, -1] = a[2, 3, 0, 0] = 0
    error = failure(lambda: function(array(a)))
    assert isinstance(error, ValueError)
    assert f"at [1, 2] in the batch is {words}: the pivot in column {n - 1} " in str(error)
    assert f"the matrix is {words}" in str(failure(lambda: function(array(a[1, 2]))))


@pytest.mark.parametrize("n", [1, 5, 135])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_spoils_only_its_own_results(rng, n, bad):
    a = positive_definite(rng, (2,), n)
    a[0, -1, 0] = -bad
    for operator in linalg.syevd, linalg.svd, linalg.qr, linalg.slogdet:
        results = [x.asnumpy() for x in operator(array(a))]
        assert not all(np.isfinite(x[0]).all() for x in results)
        assert all(np.isfinite(x[1]).all() for x in results)
    assert np.isfinite(linalg.inverse(array(a)).asnumpy()[1]).all()
    assert "at [0]" in str(failure(lambda: linalg.potrf(array(a))))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0), (2, 0, 3)])
def test_empty_matrices_and_stacks(shape):
    a = np.zeros(shape)
    pairs = [(linalg.qr(array(a), "complete"), np.linalg.qr(a, "complete"))]
    pairs += [(linalg.svd(array(a), full), np.linalg.svd(a, full)) for full in (False, True)]
    if shape[1] == shape[2]:
        pairs += [
            ([linalg.potrf(array(a)), linalg.inverse(array(a)), linalg.potri(array(a))], [a] * 3),
            ([linalg.det(array(a))], [np.linalg.det(a)]),
            (linalg.slogdet(array(a)), np.linalg.slogdet(a)),
            (linalg.syevd(array(a))[::-1], np.linalg.eigh(a)),
        ]
    for results, wanted in pairs:
        for got, want in zip(results, wanted, strict=True):
            assert_same(got, want)


def test_strided_inputs_other_dtypes_and_out(rng):
    whole = rng.integers(-3, 4, (10, 2, 5)) + 20 * np.eye(5, dtype=int).repeat(2, 0)[:, None]
    want = np.linalg.inv(whole[::2].transpose(1, 2, 0))
    for given, result in ("int32", "float64"), ("float16", "float16"), ("float32", "float32"):
        a = array(whole.astype(given))[::2].transpose((1, 2, 0))
        assert_near(linalg.inverse(a), want, result, 8)
    assert nd.linalg_inverse(a, out=a) is a
    assert_near(a, want, "float32")


def test_products(rng):
    a, b, c = (rng.normal(size=shape) for shape in [(3, 2, 6, 4), (5, 2, 6, 4), (3, 2, 6, 5)])
    want = 2 * np.einsum("ipqk,jpqk->ipqj", a, b)
    options = {"transpose_b": True, "alpha": 2, "axis": 0}
    assert_near(linalg.gemm2(array(a), array(b), **options), want)
    assert_near(linalg.gemm(array(a), array(b), array(c), beta=3, **options), want + 3 * c)
    assert_near(linalg.gemm(array(a), array(b), array(c * np.nan), beta=0, **options), want)
    assert_near(linalg.syrk(array(a), transpose=True, alpha=3), 3 * turned(a) @ a)
    factors = [a[0, 0], b[:, 0, 0], a[:, 1, 1]]
    want = np.einsum("ik,jk,lk->ijlk", *factors).reshape(-1, 4)
    assert_near(nd.khatri_rao(*map(array, factors)), want)


@pytest.mark.parametrize("n", [4, 200])
@pytest.mark.parametrize(("offset", "lower"), [(0, True), (0, False), (2, True), (-3, False)])
def test_diagonals_and_triangles(rng, n, offset, lower):
    a = rng.integers(1, 99, (2, n, n))
    diagonal = linalg.extractdiag(array(a), offset)
    assert_same(diagonal, np.diagonal(a, offset, 1, 2))
    assert_same(linalg.makediag(diagonal, offset), a * np.eye(n, k=offset, dtype=int))
    is_lower = offset < 0 or (offset == 0 and lower)
    packed = linalg.extracttrian(array(a), offset, lower)
    assert_same(packed, (a if is_lower else turned(a))[:, *np.tril_indices(n, -abs(offset))])
    assert_same(
        linalg.maketrian(packed, offset, lower), (np.tril if is_lower else np.triu)(a, offset)
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: linalg.det(nd.ones(3)), "at least 2 axes, unlike (3,)"),
        (lambda: linalg.syevd(nd.ones((2, 3))), "must be square, but the shape is (2, 3)"),
        (lambda: linalg.solve(nd.eye(2), nd.ones(3)), "a vector of length 2"),
        (lambda: linalg.trsm(nd.eye(2), nd.ones((2, 3)), rightside=True), "must have 2 columns"),
        (lambda: linalg.gemm(nd.eye(2), nd.eye(2), nd.eye(3)), "`C` must have the shape (2, 2)"),
        (lambda: linalg.gemm2(nd.eye(2), nd.eye(2), axis=1), "holds the columns"),
        (lambda: linalg.maketrian(nd.ones(4)), "4 values do not fill a triangle"),
        (lambda: linalg.extractdiag(nd.eye(2), 2), "no diagonal at the offset 2"),
        (lambda: nd.khatri_rao(nd.eye(2), nd.eye(3)), "have 2 and 3 columns"),
        (lambda: linalg.qr(nd.ones((1 << 24, 1)), "complete"), "allocate"),
    ],
)
def test_bad_calls(call, words):
    assert words in str(failure(lambda: [x.wait_to_read() for x in call()]))


def test_results_depend_neither_on_the_threads_nor_on_the_place_in_a_batch():
    code = """
        import hashlib
        from ndweave.ndarray.linalg import inverse, potrf, qr, svd, syevd, syrk
        mx.random.seed(1)
        digest = hashlib.sha256()
        for shape in (2, 291, 291), (300, 11, 11):
            a = syrk(nd.random.normal(shape=shape)) + nd.eye(shape[1])
            all, last = ([potrf(x), inverse(x), *qr(x), *syevd(x), *svd(x)] for x in (a, a[-1]))
            for each, one in zip(all, last):
                assert np.array_equal(each[-1].asnumpy(), one.asnumpy())
                digest.update(each.asnumpy().tobytes())
        print(digest.hexdigest())
    """
    assert run(code, NDWEAVE_NUM_THREADS="1").stdout == run(code, NDWEAVE_NUM_THREADS="5").stdout


def test_signs_and_gradients_are_those_of_mxnet(real_mxnet, rng, tmp_path):
    code = """
        results = []
        for name, a in np.load(sys.argv[1]).items():
            a = nd.array(a, dtype="float64")
            a.attach_grad()
            with mx.autograd.record():
                outputs = getattr(nd.linalg, name)(a)
                outputs = outputs if isinstance(outputs, list) else [outputs]
                total = sum(nd.sin(y + 1).sum() for y in outputs)
            total.backward()
            results += [*outputs, a.grad]
        nd.save(sys.argv[2], results)
    """
    a, inputs = positive_definite(rng, (2,), 30), tmp_path / "inputs.npz"
    np.savez(inputs, syevd=a, potrf=a, potri=a, slogdet=a, gelqf=rng.normal(size=(2, 30, 40)))
    real_mxnet(code, inputs, tmp_path / "theirs")
    run(code, inputs, tmp_path / "ours")
    for got, want in zip(nd.load(tmp_path / "ours"), nd.load(tmp_path / "theirs"), strict=True):
        assert_near(got, want.asnumpy(), slack=1e5)


@pytest.mark.parametrize(("dtype", "unit"), [("float32", 1e-38), ("float64", 1e-308)])
def test_qr_is_right_near_underflow(dtype, unit):
    a = (np.array([[2, 1], [1, 2]]) * unit).astype(dtype)
    q, r = (it.asnumpy().astype(float) for it in nd.linalg.qr(nd.array(a, dtype=dtype)))
    np.testing.assert_allclose(q @ (r / unit), [[2, 1], [1, 2]], rtol=1e-5)
