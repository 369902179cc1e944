"""An NDArray program from start to end, in MXNet 1.9.1's own Python package on our library."""

import pickle
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import nd

assert hasattr(mx.base._LIB, "NDWPushTask"), "MXNet has loaded its own library"
device = mx.gpu() if mx.context.num_gpus() else mx.cpu(1)


def same(array, expected) -> None:
    expected = np.asarray(expected)
    assert array.shape == expected.shape, (array.shape, expected.shape)
    np.testing.assert_allclose(array.asnumpy(), expected, rtol=1e-5, atol=1e-6)


def creation() -> None:
    a = nd.array([[4, 5, 6], [7, 8, 9]])
    assert (a.shape, a.size, a.ndim, a.dtype, a.context) == ((2, 3), 6, 2, np.float32, mx.cpu())
    assert nd.array(np.arange(10).reshape(2, 5)).dtype == np.float32
    assert nd.array([1, 2], dtype=np.int32).dtype == np.int32
    assert nd.array([0.5], dtype=np.float16).asnumpy().dtype == np.float16
    same(nd.zeros((3, 2)), np.zeros((3, 2)))
    same(nd.full((3, 2), 9), np.full((3, 2), 9))
    same(nd.arange(0, 3, repeat=2), [0, 0, 1, 1, 2, 2])
    assert nd.empty((4, 1)).shape == (4, 1)
    assert repr(nd.ones((1, 2))) == "\n[[1. 1.]]\n<NDArray 1x2 @cpu(0)>"


def arithmetic() -> None:
    x = np.arange(6.0).reshape(2, 3)
    a = nd.array(x)
    same(nd.sin((a + a) ** 2).T, np.sin((x + x) ** 2).T)
    same(nd.maximum(a, -a + 4), np.maximum(x, 4 - x))
    same(nd.dot(a, a.T), x @ x.T)
    same(nd.sum(a), [15])
    same(nd.mean(a), [2.5])
    same(nd.sum_axis(a, axis=1), [3, 12])
    same(a + nd.ones((1, 3)), x + 1)
    same(a.reshape((2, 1, 3)).broadcast_to((2, 4, 3)), np.repeat(x[:, None], 4, axis=1))
    same(nd.concat(a, a * 2), np.hstack([x, x * 2]))  # axis 1 unless `dim` is given
    same(nd.concatenate([a, a]), np.vstack([x, x]))
    same(nd.slice_axis(a, axis=1, begin=1, end=2), x[:, 1:2])


def views_and_copies() -> None:
    a = nd.zeros((3, 2))
    row, flat, snapshot, later = a[1:2], a.reshape((-1,)), a.copy(), a + 1
    alias = a
    a += 5
    row[:] = 7
    assert a is alias
    same(flat, [5, 5, 7, 7, 5, 5])
    same(snapshot, np.zeros((3, 2)))
    same(later, np.ones((3, 2)))  # issued before the writes, so it does not see them
    assert a.copyto(snapshot) is snapshot
    same(snapshot, a.asnumpy())


def devices() -> None:
    with mx.Context(device):
        inside = nd.ones((8, 8)) + nd.ones((8, 8))
    outside = nd.ones((8, 8))
    assert (inside.context, outside.context) == (device, mx.cpu())
    assert outside.as_in_context(mx.cpu()) is outside
    target = nd.zeros((8, 8), device)
    outside.copyto(target)
    same(target + inside + outside.as_in_context(device), np.full((8, 8), 4))


def saving() -> None:
    a, b = nd.arange(6).reshape((2, 3)), nd.ones((4, 5), dtype="int64")
    same(pickle.loads(pickle.dumps(a)), a.asnumpy())
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "arrays.params")
        nd.save(path, [a, b])
        first, second = nd.load(path)
        same(first, a.asnumpy())
        assert second.dtype == np.int64
        nd.save(path, {"weight": a, "count": b})
        assert list(nd.load(path)) == ["weight", "count"]


def queued_products() -> None:
    a = nd.ones((1000, 1000))
    products = [nd.dot(a, a) for _ in range(10)]
    same(products[-1], np.full((1000, 1000), 1000))


for step in (creation, arithmetic, views_and_copies, devices, saving, queued_products):
    step()
