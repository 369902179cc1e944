"""The functions that are one call of an operator. Their types are in `_functions.pyi`.

Each has an entry in the extension's `function_table.rs`. Its implementation is compiled from the
entry here, as `dataclasses` compiles methods, so that it has a true signature and costs no more to
call than one written by hand.
"""

from typing import Any

from . import _arguments
from ._conversion import as_operand, as_operands
from ._fallback import needs_ndweave
from ._native import describe_functions

__all__: list[str] = []


def _source(entry: dict[str, Any]) -> str:
    """The `def` that converts the operands, makes the entry's call, and writes any `out`."""
    annotations = dict(entry["parameters"])
    lines = [f"def {entry['name']}{entry['signature']}:"]
    arrays = [name for name, it in annotations.items() if it in ("ArrayLike", "Viewed")]
    # The extension converts a single operand itself. Several must first be put on one device.
    if len(arrays) > 1 or "Viewed" in annotations.values():
        listed = ", ".join(arrays)
        test = " or ".join(f"type({name}) is not ndarray" for name in arrays)
        converted = f"as_operands([{listed}])" if len(arrays) > 1 else f"as_operand({listed})"
        lines.append(f"if {test}: {listed} = {converted}")
    passed = (f"bool({name})" if it == "bool" else name for name, it in annotations.items())
    call = f"call({', '.join(passed)})"
    lines.append(f"return write_out({call}, out)" if "out" in annotations else f"return {call}")
    return "\n    ".join(lines)


def _implementation(entry: dict[str, Any]) -> Any:
    helpers = {"as_operand": as_operand, "as_operands": as_operands, "call": entry["call"]}
    scope = vars(_arguments) | helpers | {"__name__": __name__}
    exec(compile(_source(entry), f"<ndweave.np.{entry['name']}>", "exec"), scope)
    function = scope[entry["name"]]
    function.__doc__, function.computes = entry["doc"], entry["computes"]
    function.takes_complex = entry["takes_complex"]
    return _arguments.only_if(needs_ndweave)(function) if entry["prefers_numpy"] else function


for _entry in describe_functions():
    globals()[_entry["name"]] = _implementation(_entry)
    __all__ += [_entry["name"]]
