"""The `ndweave` command, which `python -m ndweave` runs too.

Given a script or `-m module` in place of a subcommand, it runs that with ndweave as `mxnet`, or
after `--numpy` with `ndweave.np` as `numpy`.
"""

import builtins
import os
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType

from . import _core, install_as_mxnet

_TROUBLE = 2
_Alias = Callable[[], None]


def _start(arguments: list[str], folder: str, install: _Alias) -> ModuleType:
    """Sets up what Python would. Unlike that of `runpy`, this `__main__` lasts until exit."""
    sys.argv[:] = arguments
    if not sys.flags.safe_path:
        sys.path[0] = folder
    install()
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    return module


def _run_script(arguments: list[str], install: _Alias) -> int:
    path = os.path.abspath(arguments[0])
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        print(f"ndweave: cannot open {path}: {error.strerror}", file=sys.stderr)
        return _TROUBLE
    scope = vars(_start(arguments, os.path.dirname(os.path.realpath(path)), install))
    scope.update(__file__=path, __loader__=loader, __cached__=None)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), scope)
    except Exception as error:
        # The traceback starts in the script.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def _run_module(arguments: list[str], install: _Alias) -> int:
    if not arguments:
        print("ndweave: -m needs the name of a module", file=sys.stderr)
        return _TROUBLE
    _start(["-m", *arguments[1:]], os.getcwd(), install)
    # This is what `python -m` calls.
    runpy._run_module_as_main(arguments[0])  # type: ignore[attr-defined]
    return 0


def _run_with_numpy(arguments: list[str]) -> int:
    from ._numpy_alias import install

    if not arguments:
        print("ndweave: --numpy needs a script, or -m and a module", file=sys.stderr)
        return _TROUBLE
    if arguments[0] == "-m":
        return _run_module(arguments[1:], install)
    return _run_script(arguments, install)


def _is_for_onnx(arguments: list[str]) -> bool:
    """Whether these arguments of `convert` ask for the export, which is written in Python."""
    is_named = any(it.lower().endswith(".onnx") for it in arguments)
    has_format = any(it.startswith("--format") for it in arguments)
    options = "=".join(["", *arguments, ""])
    return "=--format=onnx=" in options or "--verify" in arguments or (is_named and not has_format)


def main() -> int:
    """Runs the command with the process's arguments, and returns its exit status."""
    arguments = sys.argv[1:]
    first = arguments[0] if arguments else ""
    if first == "--numpy":
        return _run_with_numpy(arguments[1:])
    if first == "-m":
        return _run_module(arguments[1:], install_as_mxnet)
    if not first.startswith("-") and (first.endswith(".py") or os.path.dirname(first)):
        return _run_script(arguments, install_as_mxnet)
    if first == "convert" and _is_for_onnx(arguments[1:]):
        from .onnx import _command

        return _command.main(arguments[1:])
    status = _core.run_command(arguments)
    if first in ("-h", "--help"):
        print("\nIn place of a command, SCRIPT.py or -m MODULE runs with ndweave as `mxnet`.")
        print("After --numpy, it runs with `ndweave.np` as `numpy`.")
    return status


if __name__ == "__main__":
    sys.exit(main())
