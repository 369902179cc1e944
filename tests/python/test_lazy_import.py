"""Most modules are imported at their first use, which no program should be able to tell."""

import os
import pickle
import textwrap

import ndweave as mx
import pytest
from ndweave import _lazy, nd
from support import run, run_python

# Holds up the thread that imports a module, at one step of its loader.
PAUSE = """
    import threading, time
    from importlib.machinery import PathFinder

    class Pause:
        def __init__(self, name, step):
            self.name, self.step, self.reached = name, step, threading.Event()
            sys.meta_path.insert(0, self)

        def find_spec(self, name, path, target=None):
            if name != self.name:
                return None
            spec = PathFinder.find_spec(name, path)
            step = getattr(spec.loader, self.step)

            def paused(argument):
                self.reached.set()
                time.sleep(0.1)
                return step(argument)

            setattr(spec.loader, self.step, paused)
            return spec
"""


def run_paused(code):
    run(textwrap.dedent(PAUSE) + textwrap.dedent(code))


def test_only_what_is_used_is_imported():
    run(f"""
        def loaded():
            names = {(*_lazy.MODULES, "_alias", "array_api", "np.linalg", "np.random")}
            return [it for it in names if f"ndweave.{{it}}" in sys.modules]

        assert set(mx.__all__) - set(dir(mx)) == {{"array_api", "distributed"}}
        assert (nd.ones(2) + 1).sum().asscalar() == 4 and loaded() == []
        assert mx.np.ones(2).sum() == 2 and loaded() == ["np"]
        mx.npx
        assert loaded() == ["np", "npx", "random"]
    """)


def test_a_module_is_complete_when_it_is_first_used():
    run("""
        def error(code):
            try:
                exec(code)
            except (AttributeError, ImportError) as error:
                return str(error)

        assert "ndweave has no mxnet.contrib.text" in error("from ndweave.contrib import text")
        assert "ndweave has no mxnet.symbol.contrib.edge_id" in error("mx.sym.contrib.edge_id")
        assert "os" not in dir(mx.kv) and "Symbol" not in dir(mx.sym.random)
        assert (mx.kv, mx.img, mx.Predictor) == (mx.kvstore, mx.image, mx.model.Predictor)
        assert all(hasattr(mx, it) for it in dir(mx))
    """)


@pytest.mark.parametrize(
    "check",
    [
        "type(np.sum(x)) is nd.NDArray",
        "np.add(x, x).tolist() == [2, 2]",
        "x.as_np_ndarray().cumsum().tolist() == [1, 2]",
    ],
)
def test_an_array_imports_np_when_it_needs_to(check):
    run(f"x = nd.ones(2)\nassert {check}")


def test_unpickling_needs_no_import():
    values = [nd.ones((1, 2)).tostype("csr"), nd.ones(2), mx.np.ones(2), mx.sym.var("x")]
    code = f"import pickle\nprint(pickle.loads({pickle.dumps(values)}))"
    assert run_python("-c", code).stdout == f"{values}\n"


def test_threads_wait_for_an_import_that_another_has_begun():
    run_paused("""
        from concurrent.futures import ThreadPoolExecutor

        x, pause = nd.ones(2), Pause("ndweave.np._statistics", "exec_module")
        uses = [
            lambda: mx.np.median([2]),
            lambda: np.sum(x),
            lambda: x.as_np_ndarray().sum(),
            lambda: mx.npx.relu(mx.np.array(2)),
            lambda: __import__("ndweave.np.linalg").np.linalg.norm([2.0]),
        ]
        with ThreadPoolExecutor(len(uses)) as pool:
            first = pool.submit(uses[0])
            pause.reached.wait()
            results = [first, *map(pool.submit, uses[1:])]
        assert [it.result().item() for it in results] == [2] * len(uses)
    """)


@pytest.mark.parametrize("name", ["symbol.symbol", "npx.random"])
def test_a_submodule_and_its_package_are_imported_at_once(name):
    run_paused(f"""
        import importlib
        from concurrent.futures import ThreadPoolExecutor

        parent, child = {name.split(".")}
        pause = Pause(f"ndweave.{{parent}}", "create_module")
        package = ThreadPoolExecutor().submit(getattr, mx, parent)
        pause.reached.wait()
        assert importlib.import_module("ndweave.{name}") is getattr(package.result(), child)
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_imports():
    run_paused("""
        import signal

        pause = Pause("ndweave.np._statistics", "exec_module")
        threading.Thread(target=lambda: mx.np).start()
        pause.reached.wait()
        if (pid := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int(mx.np.median([0])))
        assert os.waitpid(pid, 0)[1] == 0
    """)
