"""Imports at first use, which hold up under threads and `fork`."""

import importlib
import os
import sys

# The modules that `import ndweave` leaves until their first use, and that `dir` lists meanwhile.
MODULES = (
    *("attribute", "executor", "image", "io", "kvstore", "model", "name", "np", "npx"),
    *("profiler", "random", "recordio", "symbol", "tensor"),
    *("gluon", "initializer", "lr_scheduler", "optimizer", "registry"),
    *(
        "contrib",
        "engine",
        "onnx",
        "runtime",
        "test_utils",
        "callback",
        "executor_manager",
        "metric",
    ),
    *("module", "monitor", "rnn", "visualization"),
)
# Other names for them.
ALIASES = {"img": "image", "init": "initializer", "kv": "kvstore", "sym": "symbol"}
ALIASES |= {"mod": "module", "mon": "monitor", "viz": "visualization"}
# The names that `ndweave` takes from such a module.
MEMBERS = {"AttrScope": "attribute", "Predictor": "model", "install_as_mxnet": "_alias"}
# The names that other modules take from a later layer.
LATER_MEMBERS = {
    "ndweave.model.FeedForward": "module._feed_forward",
    **{f"ndweave.operator.{it}Op": "_numpy_operators" for it in ("NDArray", "Numpy", "Python")},
}


def import_submodules(package: str, names: str) -> None:
    """Imports these submodules in order, for the `__init__` of a package that loads at first use.

    Python locks a submodule before its package. A thread that asks for one by its full name, as
    `pickle` does, can so hold that lock while it waits for the thread that imports the package.
    """
    for name in names.split():
        try:
            importlib.import_module(f"{package}.{name}")
        except RuntimeError as error:
            if type(error).__name__ != "_DeadlockError":
                raise
            _import_without_lock(package, name)


def at_first_use(package: str, names: str) -> None:
    """Makes these submodules attributes of the package, each imported when it is first read."""
    scope = vars(sys.modules[package])

    def look_up(name: str) -> object:
        if name not in names.split():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.{name}")

    scope["__getattr__"] = look_up
    scope["__dir__"] = lambda: list({*scope, *names.split()})


def _import_without_lock(package: str, name: str) -> None:
    """The thread that holds the lock is waiting for this one, and will find the module loaded."""
    from importlib.util import find_spec, module_from_spec

    spec = find_spec(f"{package}.{name}")
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[spec.name] = module
    setattr(sys.modules[package], name, module)


def _import_before_fork() -> None:
    """A child would wait for ever for a module that another thread was importing at the fork.

    Importing everything waits for any such thread, and leaves none an import to start.
    """
    if len(sys._current_frames()) > 1:
        for name in (*MODULES, *MEMBERS.values(), "np.linalg"):
            importlib.import_module(f"ndweave.{name}")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_import_before_fork)
