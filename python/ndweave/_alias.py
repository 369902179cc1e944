"""Makes `import mxnet` give ndweave, for programs and pickles that name MXNet."""

import importlib
import os
import sys

from . import _dialect
from ._importer import AliasImporter
from ._missing import RENAMED
from .base import MXNetError

_VERSION = "1.9.1"
_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_path")

# Modules of MXNet whose contents are in their parents here. Its pickles name some of them.
_MERGED = ["image.image", "io.io", "kvstore.base", "kvstore.kvstore", "ndarray.utils"]


class _Importer(AliasImporter):
    def real_name(self, name: str) -> str:
        _, first, *rest = name.split(".")
        return ".".join(["ndweave", RENAMED.get(first, first), *rest])


_IMPORTER = _Importer("mxnet", "ndweave")


def install_as_mxnet() -> None:
    """Makes `import mxnet` and MXNet's pickles give ndweave, in `multiprocessing` children too.

    From then on `__version__` is MXNet's, '1.9.1', and `np` is MXNet's dialect.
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
    _dialect.use_mxnet_dialect(True)
