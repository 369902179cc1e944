"""Answering to the name `mxnet`."""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import _defaults
from ._missing import RENAMED
from .base import MXNetError

_VERSION = "1.9.1"
_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_path")

# Modules of MXNet whose contents are in their parents here. Its pickles name some of them.
_MERGED = ["image.image", "io.io", "kvstore.base", "kvstore.kvstore", "ndarray.utils"]


def _own_name(alias: str) -> str:
    _, first, *rest = alias.split(".")
    return ".".join(["ndweave", RENAMED.get(first, first), *rest])


class _Importer:
    """Finds and loads `mxnet.*`, by handing over the module that `ndweave.*` is."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("mxnet."):
            return None
        own = _own_name(name)
        if own not in sys.modules and importlib.util.find_spec(own) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # Returning it from `create_module` would have its `__spec__` overwritten.
        sys.modules[module.__name__] = importlib.import_module(_own_name(module.__name__))


_IMPORTER = _Importer()


def install_as_mxnet() -> None:
    """Makes `import mxnet` and MXNet's pickles give ndweave, in `multiprocessing` children too.

    From then on `__version__` is MXNet's, '1.9.1', and the default float of `np` is float32.
    `python -m ndweave script.py` calls this, and then runs the script.

        ndweave.install_as_mxnet()
        from mxnet import nd
    """
    package = sys.modules["ndweave"]
    present = sys.modules.get("mxnet") or package
    source = getattr(present, "__file__", None)
    if present is not package and os.path.dirname(source or "") != _FOLDER:
        raise MXNetError(
            f"install_as_mxnet: mxnet has already been imported, from {source}; call this before "
            "anything imports it, or run the script with `python -m ndweave`"
        )
    sys.modules["mxnet"] = package
    for name in _MERGED:
        parent, _, child = name.partition(".")
        module = sys.modules[f"mxnet.{parent}"] = importlib.import_module(f"ndweave.{parent}")
        sys.modules[f"mxnet.{name}"] = vars(module).setdefault(child, module)
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    # A spawned child gets this list. Its first entry stays the script's folder.
    if _FOLDER not in sys.path:
        sys.path.insert(1, _FOLDER)
    vars(package)["__version__"] = _VERSION
    _defaults.use_float32(True)
