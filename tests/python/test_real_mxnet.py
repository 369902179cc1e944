"""Files and results compared with MXNet 1.9.1 itself, under `scripts/test --services`."""

import fnmatch
import pickle

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from ndweave._core import namespace
from ndweave._table import OPERATORS, SPARSE
from support import ROOT, array, assert_same, missing_operators, run, sample

DTYPES = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]


@pytest.mark.parametrize("np_shape", [False, True])
def test_each_reads_what_the_other_wrote(real_mxnet, rng, tmp_path, np_shape):
    shapes = [(1,), (7, 5), (3, 41, 67), *([(), (3, 0)] if np_shape else [])]
    values = {f"arg:é {t} {s}": sample(rng, s, t) for t in DTYPES for s in shapes}
    np.savez(tmp_path / "values.npz", **values)
    with mx.np_shape(np_shape):
        nd.save(tmp_path / "ours.params", {name: array(x) for name, x in values.items()})
    code = """
        import os
        os.chdir(sys.argv[1])
        mx.set_np_shape(sys.argv[2] == "True")
        values, loaded = np.load("values.npz"), nd.load("ours.params")
        assert list(loaded) == list(values)
        for name, x in values.items():
            assert (loaded[name].shape, loaded[name].dtype) == (x.shape, x.dtype), name
            assert np.array_equal(loaded[name].asnumpy(), x), name
        nd.save("theirs.params", {name: nd.array(x, dtype=x.dtype) for name, x in values.items()})
    """
    real_mxnet(code, tmp_path, np_shape)
    loaded = nd.load(tmp_path / "theirs.params")
    assert list(loaded) == list(values)
    for name, x in values.items():
        assert_same(loaded[name], x)
    assert (tmp_path / "theirs.params").read_bytes() == (tmp_path / "ours.params").read_bytes()


@pytest.mark.parametrize("calls", ["mxnet_calls", "contrib_calls", "onednn_calls"])
def test_operators_agree_in_their_results_gradients_and_changes_to_inputs(
    real_mxnet, tmp_path, calls
):
    code = """
        import importlib, os, pickle, warnings
        # oneDNN refuses most dtypes in the AMP casts, so it is off unless the calls need it.
        os.environ["MXNET_MKLDNN_ENABLED"] = "1" if sys.argv[3] == "onednn_calls" else "0"
        warnings.simplefilter("ignore")
        sys.path.insert(0, sys.argv[1])
        calls = importlib.import_module(sys.argv[3])
        found = []
        for at, (call, *inputs) in enumerate(calls.DIFFERENTIATED + calls.CONSTANT):
            x = [nd.array(values, dtype=values.dtype) for values in inputs]
            variables = x if at < len(calls.DIFFERENTIATED) else []
            for variable in variables:
                variable.attach_grad()
            with mx.autograd.record() if variables else mx.autograd.pause():
                y = eval("nd." + call, {"nd": nd, "sym": mx.sym, "x": x})
            if variables:
                y.backward(nd.cos(nd.arange(y.size)).reshape(y.shape))
            arrays = [*([y] if isinstance(y, nd.NDArray) else y), *x, *(v.grad for v in variables)]
            found.append((call, [(np.dtype(a.dtype).name, a.asnumpy().tolist()) for a in arrays]))
        with open(sys.argv[2], "wb") as file:
            pickle.dump(found, file)
    """
    real_mxnet(code, ROOT / "tests" / "python", tmp_path / "theirs", calls)
    run(code, ROOT / "tests" / "python", tmp_path / "ours", calls)
    ours, theirs = (pickle.loads((tmp_path / name).read_bytes()) for name in ("ours", "theirs"))

    def agree(got, want):
        tolerance = 2e-3 if want[0] == "float16" else 1e-4
        is_alike = got[0] == want[0] and np.shape(got[1]) == np.shape(want[1])
        return is_alike and np.allclose(got[1], want[1], tolerance, tolerance)

    assert [
        (call, at)
        for (call, got), (_, want) in zip(ours, theirs, strict=True)
        for at, pair in enumerate(zip(got, want, strict=True))
        if not agree(*pair)
    ] == []


def test_the_manual_lists_exactly_the_missing_operators(real_mxnet):
    code = """
        from mxnet.operator import get_all_registered_operators
        print(*get_all_registered_operators())
    """
    missing = (
        set(real_mxnet(code).split())
        - {"Custom", *OPERATORS}
        - {f"_sparse_{name}" for name in SPARSE}
        - {"_npi_Custom", "_foreach", "_while_loop", "_cond"}
        - {f"_sg_mkldnn_{it}" for it in ("conv", "fully_connected", "selfatt_qk", "selfatt_valatt")}
        - {
            it + name
            for it in ("_np_", "_npi_", "_npx_", "_npx__image_")
            for name, _ in namespace(it)
        }
    )
    patterns = missing_operators()
    assert sorted(missing - {name for p in patterns for name in fnmatch.filter(missing, p)}) == []
    assert [pattern for pattern in patterns if not fnmatch.filter(missing, pattern)] == []
