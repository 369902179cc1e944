"""Each check in `mx.test_utils` passes what is right and fails what is wrong."""

import bz2
import functools
import gzip
import http.server
import os
import threading
import zipfile

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from ndweave import test_utils as tools

X = mx.sym.var("x")
VALUES = np.float32([[1, 2], [3, 4]])


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)
    mx.random.seed(0)


def passes(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except AssertionError:
        return False
    return True


def test_tolerances_follow_the_coarser_dtype():
    close = functools.partial(passes, tools.assert_almost_equal)
    assert [close(nd.ones(1, dtype=it), [1.005]) for it in ("float16", "float32")] == [True, False]
    assert not close(np.int64([2**60]), np.int64([2**60 + 1]))
    large = nd.zeros(100_001)
    assert close(large, large + 1e-4) and not close(large, nd.arange(100_001) == 7)
    assert not close(np.ones(2), np.ones(1), use_broadcast=False)
    assert (close([np.nan], [np.nan]), close([np.nan], [np.nan], equal_nan=True)) == (False, True)
    assert passes(tools.assert_almost_equal_ignore_nan, [np.nan, 1], [5.0, 1])
    some = functools.partial(passes, tools.assert_almost_equal_with_err, [1, 2, 3, 4], [1, 2, 3, 9])
    assert (some(etol=0.25), some(etol=0.2)) == (True, False)


@pytest.mark.parametrize("request_", ["write", "add"])
def test_checks_of_symbols(request_):
    for error, is_right in ((0, True), (0.1, False)):
        assert (
            passes(tools.check_symbolic_forward, X * X, [VALUES], [VALUES**2 + error]) == is_right
        )
        arguments = X * X, {"x": VALUES}, [VALUES], [2 * VALUES**2 + error]
        assert passes(tools.check_symbolic_backward, *arguments, grad_req=request_) == is_right
    check = functools.partial(passes, tools.check_numeric_gradient, grad_nodes={"x": request_})
    assert check(mx.sym.sin(X), [VALUES]) and not check(X * mx.sym.BlockGrad(X), [VALUES])
    found = tools.numeric_grad((X * X).simple_bind(mx.cpu(), x=(2, 2)), {"x": VALUES}, eps=0.01)
    np.testing.assert_allclose(found["x"], 2 * VALUES, 1e-3)


def test_consistency_across_dtypes():
    setups = [{"ctx": mx.cpu(), "x": (3,), "type_dict": {"x": it}} for it in ("float16", "float64")]
    assert passes(tools.check_consistency, X * X, setups)
    assert not passes(tools.check_consistency, [X * mx.sym.BlockGrad(X), X * X], setups)
    assert tools.check_speed(X * X, N=1, x=(2,)) > 0


def test_optimisers_are_compared():
    sgd = mx.optimizer.SGD
    assert passes(tools.compare_optimizer, sgd(), sgd(), [(2,), (3,)], "float32", ntensors=2)
    assert not passes(tools.compare_optimizer, sgd(), sgd(wd=1), (4,), "float32")


def test_generators_are_checked():
    pytest.importorskip("scipy")
    buckets = tools.gen_buckets_probs_with_ppf(lambda it: it, 4)
    for draw, is_right in ((np.random.rand, True), (lambda n: np.random.rand(n) ** 2, False)):
        assert passes(tools.verify_generator, draw, *buckets, 1000) == is_right
        assert tools.mean_check(draw, 0.5, 12**-0.5, 1000) == is_right
    assert [tools.var_check(np.random.randn, it, 1000) for it in (1, 2)] == [True, False]


def test_sparse_arrays_have_the_density_and_the_rows_that_are_asked_for():
    for law in ("uniform", "powerlaw"):
        matrix = tools.rand_ndarray((10, 20), "csr", 0.25, distribution=law)
        matrix.check_format()
        assert np.count_nonzero(matrix.asnumpy()) == 50
    rows = tools.create_sparse_array((3, 1), "row_sparse", 2, [2, 0], modifier_func=lambda x: -x)
    assert rows.asnumpy().tolist() == [[-2], [0], [-2]]


def test_archives_are_fetched_and_unpacked_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner/a.txt", "zipped")
    (tmp_path / "b.bz2").write_bytes(bz2.compress(b"packed"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        site, folder = f"http://127.0.0.1:{server.server_port}", tmp_path / "data"
        for _ in range(2):
            tools.get_zip_data(folder, f"{site}/a.zip", "inner")
            tools.get_bz2_data(folder, "b.txt", f"{site}/b.bz2", "b.bz2")
            for name in ("a.zip", "b.bz2"):
                (tmp_path / name).unlink(missing_ok=True)
        server.shutdown()
    assert [(folder / it).read_text() for it in ("inner/a.txt", "b.txt")] == ["zipped", "packed"]
    assert sorted(os.listdir(folder)) == ["a.zip", "b.bz2", "b.txt", "inner"]


def test_mnist_is_read_from_the_files_that_are_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mx.gluon.utils, "download", None)
    os.mkdir("data")
    images = np.array([2051, 2, 28, 28], ">u4").tobytes() + bytes([255, 51] * 784)
    labels = np.array([2049, 2], ">u4").tobytes() + bytes([7, 7])
    for part in ("train", "t10k"):
        for kind, contents in (("images-idx3", images), ("labels-idx1", labels)):
            (tmp_path / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(contents))
            (tmp_path / "data" / f"{part}-{kind}-ubyte").write_bytes(contents)
    digits = tools.get_mnist()
    assert digits["test_data"].shape == (2, 1, 28, 28) and digits["train_label"].tolist() == [7, 7]
    assert digits["train_data"][0, 0, 0, :2].tolist() == pytest.approx([1, 0.2])
    batches = [next(it) for it in tools.get_mnist_iterator(2, (784,))]
    assert [(it.data[0].shape, it.label[0].tolist()) for it in batches] == [((2, 784), [7, 7])] * 2
