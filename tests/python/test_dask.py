"""Dask arrays whose chunks are ndweave's, on two worker processes."""

import dask.array as da
import numpy
import pytest
from distributed import Client, LocalCluster
from ndweave import np

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def chunk_types(client, array):
    chunks = array.to_delayed().ravel().tolist()
    return set(client.gather(client.map(type, client.compute(chunks))))


@pytest.mark.parametrize(
    "call",
    """
    da.sin(a) * b + 2; da.where(a > b, a, 0); a.astype("float32") ** 2; a + v; a * v[0].item()
    a.sum(); a.mean(0); a.max(1, keepdims=True); a.std(1); a.var(); (a > 3).any(1); a.argmin(0)
    a.argmax(); a[a > 1].sum()
    a.cumsum(1); a[5:90:3, ::-1]; a[7]; a[[3, 80, 41]]; a[None, :, 3]; a.T; a.reshape(-1)
    a.rechunk(33); da.concatenate([a, b], 1); da.stack([a, b]); a @ b.T; a @ v; a.dot(b.T)
    da.tensordot(a, b, ([0], [0])); da.einsum("ij,ij->j", a, b)
    a.map_overlap(lambda it: it * 2, depth=1, boundary="periodic")
    """.replace("\n", ";")
    .strip("; ")
    .split(";"),
)
def test_chunks_stay_ours_and_give_numpys_results(client, rng, call):
    values = {"a": rng.normal(size=(120, 150)), "b": rng.normal(size=(120, 150))}

    def build(xp):
        arrays = {name: da.from_array(xp.array(it), (60, 80)) for name, it in values.items()}
        return eval(call.strip(), {"da": da, "v": xp.arange(150.0)} | arrays)

    ours, want = build(np), build(numpy).compute(scheduler="synchronous")
    got = ours.compute()
    kind = np.ndarray if want.ndim else type(want)
    assert (type(got), got.shape, got.dtype) == (kind, want.shape, want.dtype)
    numpy.testing.assert_allclose(numpy.asarray(got), want, rtol=1e-9, atol=1e-11)
    assert chunk_types(client, ours) == {kind}


def test_chunks_pass_between_the_workers(client):
    first, second = client.scheduler_info()["workers"]
    made = client.submit(np.full, (700, 700), 2.0, workers=first)
    doubled = client.submit(lambda it: it.__iadd__(it).T[::2], made, workers=second).result()
    assert (type(doubled), doubled.shape, doubled.mean().item()) == (np.ndarray, (350, 700), 4)
    assert client.nbytes(summary=False)[made.key] >= 700 * 700 * 8


def test_chunks_can_be_made_on_the_workers(client):
    x = da.ones((300, 200), chunks=100).map_blocks(np.array)
    assert chunk_types(client, x) == {np.ndarray}
    assert (x.T @ x).sum().compute().item() == 300 * 200 * 200
