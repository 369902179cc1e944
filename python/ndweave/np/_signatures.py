"""Which calls of a function ndweave takes, as its annotations say.

The extension asks for this at a function's first call, and checks the arguments of every call
against it before any work is issued. A call goes to NumPy if it has an argument that the function
lacks, a value that the annotation does not allow, or fails the function's `only_if`. So does one
with complex numbers, unless the function is marked as taking them.
"""

import inspect
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union

import numpy

Roles = list[str | tuple[Any, ...]]
"""What an argument may be: the name of a role in the extension, or one of some values."""

_ROLES: dict[Any, str | tuple[Any, ...]] = {
    NoneType: (None,),
    int: "integer",
    bool: "number",
    float: "number",
    str: "text",
}
# These modules only make or move values, so they raise no floating-point errors for `errstate`.
_WITHOUT_ARITHMETIC = ("_creation", "_indexing", "_joining", "_ranges", "_sorting", "_views")
# Every function of these modules is right for complex numbers. Others say so one by one.
_TAKING_COMPLEX = (
    *("_conversion", "_creation", "_cumulative", "_einsum", "_indexing", "_joining", "_linalg"),
    *("_methods", "_norms", "_products", "_pseudoinverse", "_views"),
)
# NumPy gets the small calls of any other function, unless that writes or gives a view.
_TAKING_SMALL_CALLS = ("_conversion", "_creation", "_fft", "_methods", "_ranges", "_views")
_ALSO_TAKING = (
    *("diag", "kron", "meshgrid", "outer", "pad", "repeat", "tile"),  # The result may be large.
    *("_call_with", "argsort", "sort", "unique_values"),  # No rounding or order may vary by size.
    "bincount",  # NumPy's writes out of bounds for the greatest int64.
)
# Our functions promote dtypes as NumPy 2 does.
_IS_NUMPY_2 = not numpy.__version__.startswith("1.")


class Signature(NamedTuple):
    name: str
    positional: list[Roles]
    variadic: list[Roles]
    keywords: dict[str, int]
    named: list[Roles]
    gives_scalars: bool
    computes: bool
    condition: Callable[..., object] | None
    takes_complex: Callable[..., object] | bool
    leaves_small_calls: bool


def _roles(annotation: Any) -> Roles:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return [parts[1]]
    if origin is Literal:
        return [parts]
    if origin in (Union, UnionType):
        return [role for part in parts for role in _roles(part)]
    return [_ROLES.get(annotation, "anything")]


def _gives_scalars(annotation: Any) -> bool:
    fields = vars(annotation).get("__annotations__", {}) if hasattr(annotation, "_fields") else {}
    parts = [*typing.get_args(annotation), *fields.values()]
    return "scalar" in parts or any(map(_gives_scalars, parts))


def describe(function: Callable[..., Any]) -> Signature:
    signature = inspect.signature(function)

    def of_kinds(*kinds: Any) -> dict[str, Roles]:
        return {
            it.name: _roles(it.annotation) + ([(None,)] if it.default is None else [])
            for it in signature.parameters.values()
            if it.kind in kinds
        }

    # A function from the table says for itself whether it computes.
    module_computes = not function.__module__.endswith(_WITHOUT_ARITHMETIC)
    kind = inspect.Parameter
    named = of_kinds(kind.POSITIONAL_OR_KEYWORD, kind.KEYWORD_ONLY)
    positional = [*of_kinds(kind.POSITIONAL_ONLY, kind.POSITIONAL_OR_KEYWORD).values()]
    module = function.__module__.rpartition(".")[2]
    takes_small_calls = (
        module in _TAKING_SMALL_CALLS
        or function.__name__ in _ALSO_TAKING
        or any(roles in (["target"], ["viewed"]) for roles in positional)
    )
    return Signature(
        name=f"{module}.{function.__name__}",
        positional=positional,
        variadic=[*of_kinds(kind.VAR_POSITIONAL).values()],
        keywords={name: at for at, name in enumerate(named)},
        named=[*named.values()],
        gives_scalars=_gives_scalars(signature.return_annotation),
        computes=vars(function).get("computes", module_computes),
        condition=vars(function).get("condition"),
        takes_complex=vars(function).get("takes_complex", module in _TAKING_COMPLEX),
        leaves_small_calls=_IS_NUMPY_2 and not takes_small_calls,
    )
