"""An import hook that gives the modules of one package under the name of another."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class AliasImporter:
    """Finds and loads the submodules of `alias`, by handing over those of `real`."""

    def __init__(self, alias: str, real: str) -> None:
        self._prefix, self._real = f"{alias}.", real

    def real_name(self, name: str) -> str:
        return f"{self._real}.{name.removeprefix(self._prefix)}"

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(self._prefix):
            return None
        real = self.real_name(name)
        if real not in sys.modules and importlib.util.find_spec(real) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The real module is swapped in here. Had `create_module` returned it, Python would have
        # overwritten its `__spec__`.
        sys.modules[module.__name__] = importlib.import_module(self.real_name(module.__name__))
