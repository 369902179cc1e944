"""NumPy's own functions, SciPy, scikit-learn and matplotlib on the arrays of `ndweave.np`."""

import io
import pickle

import ndweave as mx
import numpy
import pytest
from matplotlib.figure import Figure
from ndweave import autograd, nd, np
from support import FUSED, run


def test_numpys_ufuncs_stay_lazy_and_fuse():
    code = f"""
        x = mx.np.array(np.linspace(0, 1, {FUSED}))
        y = np.sin(x) ** 2 + np.square(np.cos(x))
        print("issued", file=sys.stderr, flush=True)
        assert type(y) is mx.np.ndarray
        np.testing.assert_allclose(y.asnumpy(), 1)
    """
    before, _, after = run(code, NDWEAVE_TRACE="1").stderr.partition("issued")
    assert "sin" not in before
    assert ["cos" in kernel for kernel in after.splitlines() if "sin" in kernel] == [True]


@pytest.mark.parametrize("make", [np.array, lambda it: nd.array(it, dtype="float64")])
@pytest.mark.parametrize(
    "call",
    [
        "numpy.exp(x)",
        "numpy.add.reduce(x, 1)",
        "numpy.multiply.outer(x, x[0])",
        "numpy.sum(x, axis=0)",
        "numpy.concatenate([x, v])",
        "numpy.where(v > 2, x, 0)",
        "numpy.linalg.solve(x @ x.T, x)",
        "numpy.einsum('ij,kj', x, v)",
        "v * x",
        "v - x",
        "v.T @ x",
    ],
)
def test_numpys_functions_give_our_arrays_and_gradients(make, call):
    v = numpy.array([[1.0, 2, 4], [3, 1, 2]])

    def evaluate(x):
        return eval(call, {"numpy": numpy, "x": x, "v": v})

    x = make(v)
    x.attach_grad()
    with autograd.record():
        result = evaluate(x)
    result.backward()
    assert type(result) is type(x)
    numpy.testing.assert_allclose(result.asnumpy(), evaluate(v))
    slope = (evaluate(v + 1e-6).sum() - evaluate(v - 1e-6).sum()) / 2e-6
    assert x.grad.asnumpy().sum() == pytest.approx(slope, rel=1e-5, abs=1e-6)


def test_what_ndweave_lacks_numpy_computes():
    x = np.array([1.0, 4, 9])
    steps, texts = numpy.ediff1d(x), numpy.full_like(x, "a", str)
    assert (type(steps), steps.tolist()) == (np.ndarray, [3, 5])
    assert (type(texts), texts[0]) == (numpy.ndarray, "a")


def test_a_name_that_numpy_lacks_too_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no_such_name"):
        np.no_such_name  # noqa: B018


def test_numpys_files_take_and_give_our_arrays(tmp_path):
    x = np.arange(6.0).reshape(2, 3).T
    x.attach_grad()
    with autograd.record():
        np.save(tmp_path / "x.npy", x)
        np.savetxt(tmp_path / "x.txt", x)
    for read in (np.load(tmp_path / "x.npy"), np.loadtxt(tmp_path / "x.txt")):
        assert (type(read), read.tolist()) == (np.ndarray, x.tolist())


@pytest.mark.parametrize("function", [numpy.ediff1d, np.nanmedian, np.subtract.reduce])
def test_numpy_never_drops_a_gradient_silently(function):
    x = np.ones(3)
    x.attach_grad()
    with autograd.record(), pytest.raises(TypeError, match="no gradient passes"):
        function(x)


def test_a_result_goes_into_either_librarys_array():
    ours, theirs = np.zeros(2), numpy.zeros(2)
    assert numpy.add(numpy.ones(2), 2, out=ours) is ours
    theirs += ours
    assert (type(theirs), theirs.tolist(), ours.tolist()) == (numpy.ndarray, [3, 3], [3, 3])


@pytest.mark.parametrize("share", [np.asarray, np.from_dlpack])
def test_numpys_memory_is_shared(share):
    values = numpy.zeros((FUSED, 2))
    x = share(values[::-1, 1])
    x += np.arange(FUSED)
    values[-1, 1] = -5
    assert (values[0].tolist(), x.min().item()) == ([0, FUSED - 1], -5)


@pytest.mark.parametrize("share", [numpy.asarray, numpy.from_dlpack])
def test_our_memory_is_shared(share):
    x = np.zeros((FUSED, 2)) + 1
    values = share(x.T)
    x[:, 1] *= 3
    assert values[:, -1].tolist() == [1, 3]
    assert numpy.shares_memory(values, numpy.asarray(x))


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_pickles_keep_the_dialect(protocol, shape):
    x = np.full(shape, 7, "int16").T
    copy = pickle.loads(pickle.dumps(x, protocol))
    assert (type(copy), copy.shape, copy.dtype) == (np.ndarray, x.shape, x.dtype)
    assert copy.tolist() == x.tolist()


def test_mxnets_own_np_arrays_load(real_mxnet, tmp_path):
    code = """
        import pickle
        mx.npx.set_np()
        arrays = {"scalar": mx.np.array(2.5), "empty": mx.np.ones((0, 3))}
        mx.npx.save(sys.argv[1] + "/a.params", arrays)
        open(sys.argv[1] + "/a.pickle", "wb").write(pickle.dumps(arrays))
    """
    real_mxnet(code, tmp_path)
    code = """
        import pickle
        mx.install_as_mxnet()
        os.chdir(sys.argv[1])
        for arrays in (mx.npx.load("a.params"), pickle.load(open("a.pickle", "rb"))):
            assert {type(it) for it in arrays.values()} == {mx.np.ndarray}
            assert (arrays["scalar"].tolist(), arrays["empty"].shape) == (2.5, (0, 3))
    """
    run(code, tmp_path)


def test_matplotlib_draws_what_it_draws_for_numpy():
    def picture(xp):
        figure, file, x = Figure((2, 2)), io.BytesIO(), xp.arange(40) / 8
        axes = figure.add_subplot()
        axes.imshow(x[:, None] * x, extent=(0, 5, 0, 25), aspect="auto")
        axes.plot(x, x * x)
        axes.scatter(x, 5 * x, c=x)
        axes.hist(x)
        figure.savefig(file, format="rgba")
        return file.getvalue()

    assert picture(np) == picture(numpy)


# SciPy reads its switch when it is first imported.
ARRAY_API = """
    import warnings
    warnings.simplefilter("error")
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    points = rng.normal(size=(90, 4)) + 4 * rng.normal(size=(3, 4))[labels]

    def check(function):
        got = function(mx.np.array(points), mx.np.array(labels))
        for ours, theirs in zip(got, function(points, labels), strict=True):
            assert type(ours) is mx.np.ndarray, type(ours)
            assert ours.dtype == theirs.dtype
            np.testing.assert_allclose(ours.asnumpy(), theirs, rtol=1e-9, atol=1e-12)
"""
needs_numpy_2 = pytest.mark.skipif(numpy.__version__ < "2", reason="their Array API modes do")


@needs_numpy_2
@pytest.mark.servers
def test_scipy():
    code = """
    from scipy import special, stats
    from scipy.cluster import vq
    check(lambda x, _: [special.softmax(x, axis=1), special.logsumexp(x, axis=0)])
    check(lambda x, _: [stats.zscore(x), stats.zscore(x, axis=1, ddof=1), stats.skew(x)])
    check(lambda x, _: [vq.whiten(x), *vq.vq(x, x[:3]), *vq.kmeans2(x, x[:3], minit="matrix")])
    """
    run(ARRAY_API + code, SCIPY_ARRAY_API="1")


@needs_numpy_2
@pytest.mark.servers
def test_scikit_learn():
    code = """
    import sklearn
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    sklearn.set_config(array_api_dispatch=True)

    def principal(x, solver):
        model = PCA(2, svd_solver=solver).fit(x)
        return model.components_, model.explained_variance_, model.transform(x)

    def discriminant(x, y):
        model = LinearDiscriminantAnalysis().fit(x, y)
        return model.coef_, model.predict(x), model.predict_proba(x), abs(model.transform(x))

    check(lambda x, _: principal(x, "full") + principal(x, "covariance_eigh"))
    check(discriminant)
    """
    run(ARRAY_API + code, SCIPY_ARRAY_API="1")


def test_both_dialects_share_memory_and_history():
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = (x.as_np_ndarray() ** 2).sum()
        z = y.as_nd_ndarray() * 3
    z.backward()
    assert (np.isscalar(y), type(z), x.grad.tolist()) == (True, nd.NDArray, [6, 12])
    x.as_np_ndarray()[0] = 5
    assert x.tolist() == [5, 2]


def test_layers_take_and_give_np_arrays(rng):
    images, filters = rng.normal(size=(2, 3, 6, 6)), rng.normal(size=(4, 3, 3, 3))

    def run_through(make, convolve, pool, softmax):
        x, w = make(images, dtype="float32"), make(filters, dtype="float32")
        w.attach_grad()
        with autograd.record():
            y = convolve(x, w, kernel=(3, 3), num_filter=4, no_bias=True)
            y = softmax(pool(y, kernel=(2, 2), pool_type="max"), axis=1)[:, 0]
        y.backward()
        return y, w.grad

    npx = mx.npx
    got = run_through(np.array, npx.convolution, npx.pooling, npx.softmax)
    want = run_through(nd.array, nd.Convolution, nd.Pooling, nd.softmax)
    assert [(type(it), it.tolist()) for it in got] == [(np.ndarray, it.tolist()) for it in want]


@pytest.mark.parametrize("switch", ["mx.npx.set_np()", "mx.install_as_mxnet()"])
def test_the_default_float_becomes_mxnets(switch):
    code = f"""
        xp = mx.np
        def dtypes():
            made = xp.ones(1), xp.array([0.5]), xp.arange(0.5), xp.random.rand(1), xp.arange(2) / 2
            return {{it.dtype.name for it in (*made, xp.eye(1), xp.linspace(0, 1))}}
        assert dtypes() == {{"float64"}}
        {switch}
        assert dtypes() == {{"float32"}}
        assert xp.array(np.ones(1)).dtype == xp.ones(1, "float64").dtype == "float64"
    """
    run(code)


def test_pythons_floats_keep_their_digits_beside_float64_after_set_np():
    code = """
        xp = mx.np
        mx.npx.set_np()
        x = xp.array([0.1], "float64")
        assert xp.append(x, 0.1).tolist() == [0.1, 0.1]
        assert xp.isin(x, [0.1]) and xp.searchsorted(x, 0.1) == 0
        assert xp.percentile(xp.arange(4), [10]).dtype == "float32"
    """
    run(code)


def test_bfloat16_is_saved_and_loaded_as_it_is(tmp_path):
    x = np.array([1.5, 3e38], "bfloat16")
    np.save(tmp_path / "x", x)
    loaded = np.load(tmp_path / "x.npy")
    assert (loaded.dtype, loaded.tolist()) == (x.dtype, x.tolist())


def test_numpys_files_go_to_any_store(remote):
    np.save(f"{remote}/x", np.arange(3))
    np.savez(f"{remote}/y", a=np.arange(2))
    assert np.load(f"{remote}/x.npy").tolist() == [0, 1, 2]
    assert np.load(f"{remote}/y.npz")["a"].tolist() == [0, 1]


@pytest.mark.skipif(numpy.__version__ < "2", reason="NumPy 1 leaves its archive open")
@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed, np.savetxt])
def test_a_save_that_fails_leaves_the_old_file(save, tmp_path):
    save(tmp_path / "x", np.arange(3))
    [file] = tmp_path.iterdir()
    before = file.read_bytes()
    with pytest.raises(TypeError):
        save(file, np.array([1, (it for it in "")], object))
    assert ([*tmp_path.iterdir()], file.read_bytes()) == ([file], before)


def test_a_complex_array_comes_in_through_dlpack():
    shared = np.from_dlpack(numpy.array([1j]))
    assert (type(shared), shared.tolist()) == (np.ndarray, [1j])
