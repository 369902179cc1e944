"""The parts of MXNet that ndweave lacks, and errors that say what to do without them."""

import functools
import importlib
import sys
from fnmatch import fnmatchcase
from typing import Any

from . import _lazy

# MXNet's other names for modules that ndweave has.
RENAMED = {"numpy": "np", "numpy_extension": "npx", "rnd": "random"}

_CONTRIBUTED = "dgl_* edge_id rand_zipfian"

_ONNX_IMPORT = "import_model import_to_gluon get_model_metadata onnx2mx"

# Glob patterns for the names that MXNet has in each module. Only a failed look-up consults them.
_LACKING = {
    "ndweave": """api error libinfo library log misc ndarray_doc notebook np_symbol
        rtc space symbol_doc th torch tvmop""",
    "ndweave.base": "_LIB *Handle c_* check_call ctypes2* mx_*",
    "ndweave.contrib": "autograd svrg_optimization tensorrt text",
    "ndweave.contrib.onnx": _ONNX_IMPORT,
    "ndweave.gluon.contrib.data": "text WikiText*",
    "ndweave.kvstore": "KVStoreServer",
    "ndweave.ndarray.contrib": _CONTRIBUTED,
    "ndweave.onnx": _ONNX_IMPORT,
    "ndweave.profiler": "Counter Domain Event Frame Marker Task dump_profile profiler_set_*",
    "ndweave.symbol.contrib": _CONTRIBUTED,
}

NO_CALIBRATION = "It runs models that are already quantised; quantise others with ONNX Runtime"
# What to do without the names that are left out on purpose.
_ADVICE = {
    "library rtc tvmop": "It loads no operators in C++ or CUDA; write one with mx.operator, or as "
    "plain array code, which is fused",
    _ONNX_IMPORT: "It exports ONNX, and importing is left out on purpose; run the file in ONNX "
    "Runtime, or read it with the onnx package",
    "svrg_optimization": "SVRG is left out on purpose; see mx.optimizer for what there is",
    "_LIB *Handle c_* check_call ctypes2* mx_*": "Its Python does not go through ctypes; call the "
    "Python function that wraps that part of the C API",
}
# The modules of `contrib`, and MXNet's other names there, as paths from `ndweave`.
_CONTRIB = {it: f"contrib.{it}" for it in ("amp", "io", "onnx", "quantization", "tensorboard")}
_CONTRIB |= dict.fromkeys(("nd", "ndarray"), "ndarray.contrib")
_CONTRIB |= dict.fromkeys(("sym", "symbol"), "symbol.contrib") | {"quant": "contrib.quantization"}


def _matches(name: str, patterns: str) -> bool:
    # `from . import module` starts with a failed look-up, and compiling each pattern would slow it.
    return any(fnmatchcase(name, it) if "*" in it else name == it for it in patterns.split())


def _explanation(module: str, name: str) -> str | None:
    if not _matches(name, _LACKING.get(module, "")):
        return None
    advice = (text for patterns, text in _ADVICE.items() if _matches(name, patterns))
    path = f"{module.replace('ndweave', 'mxnet')}.{name}"
    return f"ndweave has no {path}. {next(advice, 'docs/mxnet.md lists what it lacks')}"


def _look_up(module: str, name: str) -> Any:
    if module == "ndweave":
        if name in (*_lazy.MODULES, *RENAMED, "array_api", "distributed"):
            return importlib.import_module(f"ndweave.{RENAMED.get(name, name)}")
        if source := (_lazy.ALIASES | _lazy.MEMBERS).get(name):
            loaded = importlib.import_module(f"ndweave.{source}")
            found = getattr(loaded, name) if name in _lazy.MEMBERS else loaded
            return vars(sys.modules[module]).setdefault(name, found)
    if module == "ndweave.contrib" and name in _CONTRIB:
        return importlib.import_module(f"ndweave.{_CONTRIB[name]}")
    if source := _lazy.LATER_MEMBERS.get(f"{module}.{name}"):
        return getattr(importlib.import_module(f"ndweave.{source}"), name)
    # `from module import name` replaces an AttributeError's message with its own. From a package it
    # first tries to import a submodule, which reaches `_LastFinder`, so each module poses as one.
    if name == "__path__":
        return []
    explanation = _explanation(module, name)
    if explanation is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    raise AttributeError(explanation, name=name, obj=None)


class _LastFinder:
    """Is asked for a module only when no other finder has it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        parent, _, child = name.rpartition(".")
        if explanation := _explanation(parent, child):
            # `from ndweave import rtc` discards this error if its `name` is the module that was
            # asked for, so it gets MXNet's name.
            raise ModuleNotFoundError(explanation, name=name.replace("ndweave", "mxnet"))


def explain(*modules: str) -> None:
    """Makes an import or a use of a missing part raise an error that says so.

    The same hook imports the modules that `import ndweave` leaves until their first use.
    """
    for module in modules:
        vars(sys.modules[module])["__getattr__"] = functools.partial(_look_up, module)


sys.meta_path.append(_LastFinder())
