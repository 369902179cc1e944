"""Scripts that import `mxnet`, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import ndweave as mx
import pytest
from support import HANG_SECONDS, ROOT, run, run_python


@pytest.fixture
def script(tmp_path):
    def write(code, name="old.py"):
        (tmp_path / name).write_text(textwrap.dedent(code))
        return tmp_path / name

    return write


def python(*arguments, folder=None):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=HANG_SECONDS)
    return done.returncode, done.stdout, done.stderr


def test_every_module_has_one_copy_under_both_names():
    run("""
        import importlib, pkgutil
        import ndweave
        ndweave.install_as_mxnet()
        ndweave.install_as_mxnet()
        for found in pkgutil.walk_packages(ndweave.__path__, "ndweave."):
            module = importlib.import_module(found.name.replace("ndweave", "mxnet", 1))
            assert module is sys.modules[found.name]
            assert module.__name__ == module.__spec__.name == found.name

        import mxnet.ndarray.sparse
        from mxnet import kv, nd as old, rnd
        from mxnet.base import MXNetError
        from mxnet.io.io import DataBatch
        from mxnet.ndarray.utils import load
        assert (mxnet, old, kv, rnd) == (ndweave, nd, mx.kvstore, mx.random)
        assert (MXNetError, DataBatch, load) == (mx.MXNetError, mx.io.DataBatch, nd.load)
        assert mxnet.__version__ == "1.9.1"
        assert not hasattr(mxnet, "nonsense")
        assert importlib.util.find_spec("mxnet.nonsense") is None
    """)


def test_the_tour_runs_as_an_mxnet_script(script):
    source = (ROOT / "examples/tour.py").read_text()
    assert "import ndweave as mx" in source
    run_python("-m", "ndweave", script(source.replace("ndweave", "mxnet")))


@pytest.mark.parametrize(
    "ending", ["pass", "sys.exit(5)", "sys.exit('sorry')", "{}['lost']", "x = (", "raise EOFError"]
)
def test_a_script_sees_and_ends_as_it_would_under_python(script, tmp_path, ending):
    script("", "neighbour.py")
    script(f"""
        import atexit, pickle, sys, neighbour, __main__
        class Own: pass
        print(__name__, __file__, __spec__, sys.argv, sys.path[0], vars(__main__) is globals())
        atexit.register(lambda: print(pickle.dumps(Own())))
        {ending}
    """)
    arguments = [f"{tmp_path.name}/old.py", "--help", "-m", "two words"]
    plain = python(*arguments, folder=tmp_path.parent)
    assert python("-m", "ndweave", *arguments, folder=tmp_path.parent) == plain


def test_a_module_runs_too(script, tmp_path):
    path = script("import sys, mxnet; print(__name__, sys.argv, mxnet.cpu()); sys.exit(4)")
    status, output, _ = python("-m", "ndweave", "-m", "old", "x", folder=tmp_path)
    assert (status, output) == (4, f"__main__ {[str(path), 'x']} cpu(0)\n")


def test_subcommands_still_run_and_a_missing_script_is_named(tmp_path):
    assert "threads" in run_python("-m", "ndweave", "info").stdout.lower()
    status, _, message = python("-m", "ndweave", tmp_path / "absent.py")
    assert status == 2
    assert "cannot open" in message


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_children_find_it(script, method):
    path = script("""
        import multiprocessing, sys
        import mxnet.ndarray.sparse
        from mxnet import nd

        def double(x):
            return x * 2, mxnet.__name__, mxnet.__version__

        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                x, *rest = pool.apply(double, (nd.ones(2),))
            print(x.tolist(), *rest)
    """)
    assert run_python("-m", "ndweave", path, method).stdout == "[2.0, 2.0] ndweave 1.9.1\n"


@pytest.mark.parametrize("name", ["ndweave", "mxnet"])
def test_a_missing_part_says_what_to_do(name):
    run(
        """
        import pytest
        name = sys.argv[1]
        if name == "mxnet":
            mx.install_as_mxnet()
        for statement, advice in {
            "import {}.rtc": "mx.operator", "from {} import nd, library": "mx.operator",
            "from {}.contrib.svrg_optimization.svrg_module import SVRGModule": "on purpose",
            "from {}.base import _LIB": "ctypes", "from {}.contrib import text": "docs/mxnet.md",
        }.items():
            with pytest.raises(ImportError, match=f"has no mxnet.*{advice}"):
                exec(statement.format(name))
        with pytest.raises(AttributeError, match="has no mxnet.library"):
            mx.library.load("operators.so")
        exec(f"from {name}.contrib.quantization import *")
        with pytest.raises(NotImplementedError, match="quantize_net_v2.*already quantised"):
            quantize_net_v2(None)
        assert not hasattr(mx, "rtc") and mx.contrib.nd is nd.contrib
        """,
        name,
    )


def test_it_refuses_to_replace_an_mxnet_that_is_in_use(script, tmp_path):
    script("", "mxnet.py")
    code = "import mxnet, ndweave; ndweave.install_as_mxnet()"
    status, _, message = python("-c", code, folder=tmp_path)
    assert status == 1
    assert f"already been imported, from {tmp_path}{os.sep}mxnet.py" in message
    assert "mxnet" not in sys.modules
    assert mx.__version__ != "1.9.1"


def test_the_pickles_of_mxnet_load(real_mxnet, script, tmp_path):
    real_mxnet(
        """
        import pickle
        dense = nd.array([[0, 0], [3, 0]], mx.cpu(1), "float64")
        things = [
            dense, dense.tostype("csr"), dense.tostype("row_sparse"), mx.gpu(2),
            mx.sym.var("a") * 2, mx.io.DataDesc("a", (1, 2), "int32"), mx.io.DataBatch([dense]),
        ]
        with open(sys.argv[1], "wb") as file:
            for protocol in range(5):
                pickle.dump(things, file, protocol)
        """,
        tmp_path / "things",
    )
    path = script("""
        import pickle, sys
        with open(sys.argv[1], "rb") as file:
            loaded = [pickle.load(file) for protocol in range(5)]
        import mxnet as mx
        for *arrays, context, symbol, desc, batch in loaded:
            assert [a.stype for a in arrays] == ["default", "csr", "row_sparse"]
            assert all(a.asnumpy().tolist() == [[0, 0], [3, 0]] for a in arrays + batch.data)
            assert context == mx.gpu(2)
            assert symbol.eval(a=arrays[0])[0].tolist() == [[0, 0], [6, 0]]
            assert (desc.name, desc.shape, desc.dtype) == ("a", (1, 2), "int32")
    """)
    run_python("-m", "ndweave", path, tmp_path / "things")
