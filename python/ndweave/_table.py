"""The operator table, sorted into MXNet's namespaces."""

from . import _core

OPERATORS = {operator.__name__: operator for operator in _core.operators()}

PUBLIC = {name: op for name, op in OPERATORS.items() if not name.startswith("_")}
INTERNAL = {name: op for name, op in OPERATORS.items() if name.startswith("_")}
CONTRIB, IMAGE = (
    {name.removeprefix(prefix): op for name, op in OPERATORS.items() if name.startswith(prefix)}
    for prefix in ("_contrib_", "_image_")
)
METHODS = {name: op for name, op in OPERATORS.items() if op._is_method}


def find(name: str) -> _core.Operator:
    """The operator with this name. Pickles of operators call this."""
    return OPERATORS[name]
