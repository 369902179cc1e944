"""The parts of MXNet that ndweave lacks, and errors that say where to find them."""

import functools
import importlib
import sys
from fnmatch import fnmatchcase
from typing import Any

from . import _lazy

# MXNet's other names for modules that ndweave has.
RENAMED = {"numpy": "np", "numpy_extension": "npx", "rnd": "random"}

_CONTRIBUTED = """*quantize* dgl_* *Deformable* *Proposal SyncBatchNorm
    BatchNormWithReLU PSROIPooling RROIAlign bipartite_matching box_decode box_encode count_sketch
    calibrate_entropy edge_id fft ifft gradientmultiplier group_adagrad_update hawkesll index_array
    index_copy quadratic rand_zipfian *_ste"""

# Glob patterns for the names that MXNet has in each module. Only a failed look-up consults them.
_LACKING = {
    "ndweave": """api callback contrib engine error executor_manager libinfo
        library log metric misc mod module mon monitor ndarray_doc notebook np_symbol
        onnx rnn rtc runtime space symbol_doc test_utils th torch tvmop
        visualization viz""",
    "ndweave.base": "_LIB *Handle c_* check_call ctypes2* data_dir* mx_uint NotImplemented* py_str",
    "ndweave.image": "*Aug Create*Augmenter *Augmenter Image*Iter det detection *rotate "
    "random_size_crop scale_down",
    "ndweave.io": "CSVIter Image*Iter* LibSVMIter MNISTIter MXDataIter PrefetchingIter ResizeIter",
    "ndweave.kvstore": "KVStoreBase KVStoreServer TestStore",
    "ndweave.model": "BatchEndParam FeedForward",
    "ndweave.ndarray.contrib": _CONTRIBUTED,
    "ndweave.operator": "NDArrayOp NumpyOp PythonOp",
    "ndweave.profiler": "Counter Domain Event Frame Marker Task dump_profile profiler_set_*",
    "ndweave.symbol.contrib": _CONTRIBUTED,
}


def _matches(name: str, pattern: str) -> bool:
    # `from . import module` starts with a failed look-up, and compiling each pattern would slow it.
    return fnmatchcase(name, pattern) if "*" in pattern else name == pattern


def _explanation(module: str, name: str) -> str | None:
    if not any(_matches(name, pattern) for pattern in _LACKING.get(module, "").split()):
        return None
    return (
        f"ndweave has no {module.replace('ndweave', 'mxnet')}.{name}. MXNet's own Python package "
        "has, and it runs on ndweave's C library: install mxnet, set MXNET_LIBRARY_PATH to "
        "ndweave's libmxnet.so, and import mxnet itself. See docs/languages.md"
    )


def _look_up(module: str, name: str) -> Any:
    if module == "ndweave":
        if name in (*_lazy.MODULES, *RENAMED, "array_api", "distributed"):
            return importlib.import_module(f"ndweave.{RENAMED.get(name, name)}")
        if source := (_lazy.ALIASES | _lazy.MEMBERS).get(name):
            loaded = importlib.import_module(f"ndweave.{source}")
            found = getattr(loaded, name) if name in _lazy.MEMBERS else loaded
            return vars(sys.modules[module]).setdefault(name, found)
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
            # `from ndweave import gluon` discards this error if its `name` is the module that was
            # asked for, so it gets MXNet's name.
            raise ModuleNotFoundError(explanation, name=name.replace("ndweave", "mxnet"))


def explain(*modules: str) -> None:
    """Makes an import or a use of a missing part raise an error that points to MXNet's package.

    The same hook imports the modules that `import ndweave` leaves until their first use.
    """
    for module in modules:
        vars(sys.modules[module])["__getattr__"] = functools.partial(_look_up, module)


sys.meta_path.append(_LastFinder())
