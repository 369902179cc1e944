#!/usr/bin/env python3
"""Writes a small file in each of ndweave's formats, into a new folder named for its version.

Run it for a release that changes or adds a format. tests/python/test_frozen.py has the values.
"""

import os
import pickle
from pathlib import Path
from typing import Any

import ndweave as mx
import numpy as np
from ndweave import nd, npx

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def every_dtype() -> dict[str, nd.NDArray]:
    floats = nd.array([-2.5, 0.15625, np.inf, np.nan])
    arrays = {name: floats.astype(name) for name in ("float16", "bfloat16", "float32", "float64")}
    for name in INTEGERS:
        arrays[name] = nd.array(
            np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name), dtype=name
        )
    return arrays | {"bool": nd.array([1, 0]).astype("bool")}


def matrix() -> nd.NDArray:
    """A view whose memory is not in row-major order."""
    return mx.np.asarray([[0, 0, 3], [1, 0, 0], [2, 0, 4]], dtype="float32")[:2].T.as_nd_ndarray()


def arrays() -> None:
    for extension in ("params", "npz", "safetensors"):
        nd.save(f"dtypes.{extension}", every_dtype())
        nd.save(f"list.{extension}", [matrix(), nd.full(1, 7, dtype="int64")])
        odd = {"größe/0": mx.np.array(1.5, "float32"), "empty": mx.np.zeros((2, 0), "int32")}
        npx.save(f"np-shape.{extension}", odd)
    nd.save("matrix.npy", matrix())
    nd.save("bfloat16.npy", every_dtype()["bfloat16"])
    nd.save("sparse.params", {name: matrix().tostype(name) for name in ("csr", "row_sparse")})
    nd.save("none.params", [nd.NDArray(None)])


def records() -> None:
    io, pixels = mx.recordio, np.uint8([[[10, 20, 30], [40, 50, 60]]])
    with io.MXIndexedRecordIO("data.idx", "data.rec", "w") as file:
        # The mark that starts a record is cut out of one that holds it.
        file.write_idx(7, b"head" + 0xCED7230A.to_bytes(4, "little") + b"end")
        file.write_idx(3, io.pack((0, [1.5, -2], 11, 12), b"labelled"))
        file.write_idx(5, io.pack_img((0, 4, 13, 0), pixels, img_fmt=".png"))
        file.write_idx(9, io.pack_img((0, 6, 14, 0), np.full((8, 8), 100), img_fmt=".jpg"))


def network() -> mx.sym.Symbol:
    dense = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc")
    return mx.sym.BatchNorm(dense, eps=1, fix_gamma=False, name="bn")


def models() -> None:
    weights = {
        "fc_weight": [[1, 2], [3, 4]],
        "fc_bias": [1, -1],
        "bn_gamma": [2, 3],
        "bn_beta": [0, 1],
    }
    states = {"bn_moving_mean": [2, 0], "bn_moving_var": [3, 24]}
    parameters = ({name: nd.array(it) for name, it in kind.items()} for kind in (weights, states))
    mx.model.save_checkpoint("net", 3, network(), *parameters)
    with mx.np_shape():
        (mx.sym.var("x", shape=(-1, 0)) * 2).save("np-shape-symbol.json")


class Summing:
    def create_state(self, key: str, weight: nd.NDArray) -> Any:
        return nd.zeros_like(weight), None

    def update(self, key: str, weight: nd.NDArray, grad: nd.NDArray, state: Any) -> None:
        state[0][:] += grad


def optimiser() -> None:
    store = mx.kv.create()
    store.set_optimizer(Summing())
    store.init("w", nd.zeros(2))
    store.push("w", nd.array([1, 2]))
    store.save_optimizer_states("optimiser.states")


def pickles() -> None:
    kinds = {name: matrix().tostype(name) for name in ("csr", "row_sparse")}
    kinds |= {"nd": matrix(), "np": matrix().as_np_ndarray(), "scalar": mx.np.array(3, "int16")}
    kinds |= {"cpu1": matrix().as_in_context(mx.cpu(1)), "dtypes": every_dtype()}
    # Protocols 0 and 1 make objects in another way than 2 to 4, and 5 holds buffers.
    for protocol in (0, 2, 4, 5):
        Path(f"arrays-{protocol}.pkl").write_bytes(pickle.dumps(kinds, protocol))
    buffers: list[pickle.PickleBuffer] = []
    Path("out-of-band.pkl").write_bytes(pickle.dumps(matrix(), 5, buffer_callback=buffers.append))
    Path("out-of-band.bin").write_bytes(buffers[0])
    generator = mx.np.random.default_rng(7)
    generator.random(3)
    objects = {
        "symbol": network(),
        "context": mx.gpu(1),
        "operator": nd.relu,
        "ufunc": mx.np.add,
        "generator": generator,
        "desc": mx.tensor.desc((1, 2, 3, 4), "uint8", "nhwc"),
        "header": mx.recordio.IRHeader(0, 1.5, 2, 3),
        "batch": mx.io.DataBatch([matrix()], pad=1),
    }
    Path("objects.pkl").write_bytes(pickle.dumps(objects, 4))


if __name__ == "__main__":
    folder = Path(__file__).resolve().parent / mx.__version__
    if folder.exists():
        raise SystemExit(f"{folder} exists, and a version's files are never written again")
    folder.mkdir()
    os.chdir(folder)
    for write in (arrays, records, models, optimiser, pickles):
        write()
