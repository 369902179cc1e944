"""Files exchanged with MXNet 1.9.1 itself, under `scripts/test --services`."""

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import array, assert_same, sample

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
