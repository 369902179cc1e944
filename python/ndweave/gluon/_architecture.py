"""The files of `Block.save`: parameters, and a tree of the blocks with each one's graph.

A block's key in the tree is its class's name in lower case, and its number in a walk of the model.
"""

import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import _stores, symbol
from ..base import _ValueError
from ._graph import BlockGraph
from ._parameter_dict import assign, load_arrays

if TYPE_CHECKING:
    from ._block import Block


def _describe(block: "Block", numbers: Iterator[int]) -> dict[str, Any]:
    key = f"{type(block).__name__.lower()}{next(numbers)}"
    entry: dict[str, Any] = {"orig_name": block.name}
    if (graph := getattr(block, "_traced_graph", None)) is not None:
        entry |= {"in_format": graph.in_format, "out_format": graph.out_format}
        entry |= {"inputs": [it.tojson() for it in graph.inputs], "symbol": graph.outputs.tojson()}
    if hasattr(block, "_traced_graph"):
        entry["hybridized"] = graph is not None
    entry["children"] = {child.name: key for key, child in block._children.items()}
    for child in block._children.values():
        entry |= _describe(child, numbers)
    return {key: entry}


def save(model: "Block", prefix: str) -> None:
    tree = json.dumps(_describe(model, itertools.count()))
    model.save_parameters(f"{prefix}-model.params")
    with _stores.writing(f"{prefix}-model.json") as file:
        file.write(tree.encode())


def _entries(
    block: "Block", tree: Any, numbers: Iterator[int], path: str = ""
) -> Iterator[tuple["Block", dict[str, Any], str]]:
    """Each block with its entry, and its path in the saved model, whose keys may have differed."""
    key = f"{type(block).__name__.lower()}{next(numbers)}"
    if not isinstance(tree, dict) or not isinstance(tree.get(key), dict):
        raise _ValueError(f"load: the saved model has no {key}; build the model as it was saved")
    yield block, tree[key], path
    # Children with one name share an entry, which then does not tell their keys.
    saved = list(tree[key].get("children", {}).values())
    keys = saved if len(saved) == len(block._children) else block._children
    for name, child in zip(keys, block._children.values(), strict=True):
        yield from _entries(child, tree[key], numbers, f"{path}.{name}" if path else name)


def load(model: "Block", prefix: str) -> None:
    with _stores.reading(f"{prefix}-model.json") as file:
        entries = list(_entries(model, json.load(file), itertools.count()))
    by_path = {
        key: parameter
        for block, _, path in entries
        for key, parameter in block._collect_params_with_prefix(path).items()
        if parameter in block._reg_params.values()
    }
    source = f"{prefix}-model.params"
    assign(by_path, load_arrays(source), source, None, False, False, False, "current")
    # The graphs know the parameters by the names that they had then.
    by_old_name = {
        entry["orig_name"] + parameter.name.removeprefix(block.name): parameter
        for block, entry, _ in entries
        for parameter in block.params.values()
    }
    known = {**model.collect_params(), **by_old_name}
    for block, entry, _ in entries:
        if entry.get("hybridized"):
            inputs = [symbol.load_json(text) for text in entry["inputs"]]
            outputs = symbol.load_json(entry["symbol"])
            renamed = {key: known[key].var() for key in outputs.list_inputs() if key in known}
            graph = BlockGraph(inputs, outputs(**renamed), entry["in_format"], entry["out_format"])
            block.hybridize()
            vars(block)["_traced_graph"] = graph.bind(block)
