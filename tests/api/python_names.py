"""The public names of the Python package: what `dir` shows, without a leading underscore."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# Some versions of Python add these to a class, and others do not.
UNSTEADY = {"__annotate_func__", "__buffer__", "__release_buffer__", "__replace__"}
CONSTRUCTORS = {"__init__", "__new__"}


def is_from(package: str, thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] == package


def parameter(given: inspect.Parameter) -> inspect.Parameter:
    """Without what is spelled differently from one Python or NumPy to the next."""
    text = repr(given.default)
    is_unsteady = " at 0x" in text or isinstance(given.default, ModuleType)
    default = ... if is_unsteady else given.default
    return given.replace(annotation=given.empty, default=default)


def signature(function: Any) -> str:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return "(...)"
    text = str(inspect.Signature([parameter(each) for each in parameters]))
    return text.replace("=Ellipsis", "=...")


def public_bases(kind: type) -> list[type]:
    """A named tuple's base has the same name, and cannot be imported."""
    bases = kind.__mro__[1:-1]
    return [it for it in bases if it.__name__[0] != "_" and it.__name__ != kind.__name__]


def members(name: str, kind: type) -> Iterator[str]:
    """What the class has, and what it inherits from private classes."""
    owners = [it for it in kind.__mro__ if is_from("ndweave", it) and it not in public_bases(kind)]
    for key in {key for owner in owners for key in vars(owner)} - UNSTEADY - CONSTRUCTORS:
        member = inspect.getattr_static(kind, key)
        if key.startswith("__") and callable(member):
            yield f"{name}.{key}"
        elif key.startswith("_") or not hasattr(kind, key):
            continue
        elif isinstance(member, property) and member.fset:
            yield f"{name}.{key}: settable"
        elif callable(member) or isinstance(member, classmethod):
            yield f"{name}.{key}{signature(getattr(kind, key))}"
        else:
            yield f"{name}.{key}"


def modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def is_imported(module: ModuleType, key: str) -> bool:
    """Whether a module that is no package has the name only for its own use."""
    if "__path__" in vars(module) or key not in vars(module):
        return False
    if "__all__" in vars(module):
        return key not in module.__all__
    thing = vars(module)[key]
    origin = getattr(thing, "__module__", None) or module.__name__
    is_foreign = not origin.startswith("ndweave") or (
        origin != module.__name__ and "._" not in origin
    )
    is_offered = not callable(thing) or is_from("numpy", thing)
    return isinstance(thing, ModuleType) or (is_foreign and not is_offered)


def own_names(module: ModuleType) -> list[str]:
    """Without those that `np` leaves to NumPy, which change with its version."""
    names = [] if module.__name__ == "ndweave.np.testing" else dir(module)
    is_numpys = module.__name__.split(".")[1:2] == ["np"]
    names = [it for it in names if not it.startswith("_") and not is_imported(module, it)]
    return [it for it in names if it in vars(module) or not is_numpys]


def describe() -> Iterator[str]:
    first_names: dict[int, str] = {}
    found = modules(importlib.import_module("ndweave"))
    # A class is described under its first name, and `array_api` repeats those of `np`.
    for module in sorted(found, key=lambda it: "array_api" in it.__name__):
        yield module.__name__
        for key in own_names(module):
            name, thing = f"{module.__name__}.{key}", getattr(module, key)
            if isinstance(thing, ModuleType):
                yield name if name == thing.__name__ else f"{name} = {thing.__name__}"
            elif not callable(thing) or is_from("numpy", thing):
                yield name
            elif not isinstance(thing, type):
                yield name + signature(thing)
            elif first_names.setdefault(id(thing), name) != name:
                yield f"{name} = {first_names[id(thing)]}"
            else:
                bases = [it.__name__ for it in public_bases(thing)]
                yield f"{name}{signature(thing)}: {' < '.join(['class', *bases])}"
                yield from members(name, thing)
