"""Translates a symbol's nodes in order, and gathers all those that cannot be exported."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from .. import autograd, ndarray
from .. import symbol as symbols
from .._table import OPERATORS
from ..base import _NotImplementedError
from ..context import cpu
from ._arrays import reshape
from ._builder import Extent, Shape, Unsupported, Value, constant, named_after, new_name
from ._nodes import Nodes, Port, SymbolNode, constant_nodes, load, read

_Translator = Callable[..., Value | Sequence[Value]]
_F = TypeVar("_F", bound=_Translator)

TRANSLATORS: dict[str, _Translator] = {}


def translates(names: str) -> Callable[[_F], _F]:
    """Registers a function for these operators, and so for their other names too.

    It takes the node's inputs in order. Each keyword-only parameter gets the attribute of that
    name, or else the operator table's default, its own default or None. Three are special: `out`
    describes the first result, `node` is the `SymbolNode`, and `export` is the `Export`. The
    results are then converted to the dtypes that inference gave them.
    """

    def register(function: _F) -> _F:
        TRANSLATORS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def translator(node: SymbolNode) -> _Translator | None:
    names = () if node.get("quantized") else node.names
    return next((TRANSLATORS[name] for name in names if name in TRANSLATORS), None)


@functools.cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {it.name: it.default for it in parameters if it.default not in (it.empty, ...)}


def _attributes(function: _Translator, node: SymbolNode, /, **special: Any) -> dict[str, Any]:
    defaults = _defaults(OPERATORS[node.operator]) if node.operator in OPERATORS else {}
    known = defaults | {key: node.get(key) for key in node.texts} | special
    parameters = inspect.signature(function).parameters.values()
    return {
        it.name: known.get(it.name, None if it.default is it.empty else it.default)
        for it in parameters
        if it.kind is it.KEYWORD_ONLY
    }


def _needed(nodes: list[SymbolNode], heads: Sequence[Port], constants: set[int]) -> set[Port]:
    """The results that the heads read, short of those that only a constant is computed from."""
    ports, readers = set(heads), {at for at, _ in heads}
    for at in reversed(range(len(nodes))):
        if at in readers and at not in constants:
            ports.update(nodes[at].inputs)
            readers.update(source for source, _ in nodes[at].inputs)
    return ports


def _computed(nodes: Nodes, ports: list[Port], bound: Mapping[str, Value]) -> dict[Port, Value]:
    """Runs the part of the graph that depends on the parameters alone. Any operator will do."""
    if not ports:
        return {}
    group = symbols.Group([nodes.output(port) for port in ports])
    arrays = {name: np.asarray(bound[name].array) for name in group.list_inputs()}
    with autograd.pause(), cpu():
        given = {name: ndarray.from_numpy(it, zero_copy=False) for name, it in arrays.items()}
        results = group.eval(cpu(), **given)
    return {
        port: constant(result.asnumpy(), name=new_name(nodes.all[port[0]].name))
        for port, result in zip(ports, results, strict=True)
    }


def _merged(shape: Shape | None, example: Shape | None) -> Shape | None:
    """An open extent can hide the number of axes from inference, and then the example gives it."""
    return (None,) * len(example) if shape is None and example is not None else shape


@dataclass
class Export:
    """What the translation of a model shares with that of its subgraphs."""

    inputs: list[Value] = field(default_factory=list)
    trials: int = 1
    # The names of the nodes at fault, by what is wrong with them.
    faults: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def note_unknown(self, saved: Mapping[str, Any], parameters: Collection[str]) -> None:
        """Finds the operators with no translation. It needs no shapes, nor a graph that loads."""
        nodes = read(saved)
        constants = constant_nodes(nodes, parameters)
        for at, node in enumerate(nodes):
            is_folded = at in constants and node.operator in OPERATORS
            if not (node.is_variable or is_folded or translator(node)):
                self.faults[node.kind][node.name] = None
            elif not is_folded:
                for body in node.subgraphs:
                    self.note_unknown(body, parameters)

    def refuse_if_at_fault(self) -> None:
        lines = []
        for fault, nodes in sorted(self.faults.items()):
            first, *others = nodes
            more = f" and {len(others)} more" if others else ""
            lines.append(f"\n  {fault}: node {first!r}{more}")
        if lines:
            raise _NotImplementedError(
                f"export_model: these operators cannot be exported to ONNX:{''.join(lines)}\n"
                "No file was written. Export the part of the graph before them, which "
                "`get_internals` gives, or replace them; see docs/onnx.md"
            )

    def extents(self, out: Value) -> list[Extent]:
        """The shape of an array that has no inputs, in terms of the shapes of the model's."""

        def extent(axis: int) -> Extent:
            lengths = [shape and shape[axis] for shape in out.trials]
            if isinstance(first := lengths[0], int):
                if len(set(lengths)) == 1:
                    return first
                for given in self.inputs:
                    for at in range(given.rank):
                        own = [shape[at] or 0 for shape in given.trials if shape]
                        if own[0] and lengths == [first // own[0] * it for it in own]:
                            factor = first // own[0]
                            return given.extent(at) * factor if factor > 1 else given.extent(at)
            raise Unsupported("with an inferred shape that is no multiple of an input's")

        return [extent(axis) for axis in range(out.rank)]

    def subgraph(self, saved: Mapping[str, Any], values: Mapping[int, Value]) -> list[Value]:
        """The outputs of a body, from a value for each of its inputs by position."""
        symbol = load(saved)
        names = symbol.list_inputs()
        return self.graph(Nodes(symbol), {names[at]: value for at, value in values.items()})

    def graph(self, nodes: Nodes, bound: Mapping[str, Value]) -> list[Value]:
        """The outputs of a symbol, from a value for each variable that it reads."""
        shapes = nodes.shapes({name: it.shape for name, it in bound.items()})
        dtypes = nodes.dtypes({name: it.dtype for name, it in bound.items()})
        trials = [
            nodes.shapes(
                {key: it.trials[at] if it.trials else it.shape for key, it in bound.items()}
            )
            for at in range(self.trials)
        ]
        known = [name for name, it in bound.items() if it.array is not None]
        constants = constant_nodes(nodes.all, known)
        needed = _needed(nodes.all, nodes.heads, constants)
        # Several nodes may be variables of one name.
        variables = {at: it.name for at, it in enumerate(nodes.all) if it.is_variable}
        values = {(at, 0): bound[name] for at, name in variables.items() if name in bound}
        values |= _computed(
            nodes, sorted(p for p in needed - {*values} if p[0] in constants), bound
        )

        wanted = defaultdict[int, dict[int, Value]](dict)
        for port in sorted(needed - {*values} | {(at, 0) for at, _ in needed} - {*values}):
            if port[0] not in constants:
                lengths = tuple(it.get(port) for it in trials)
                shape, dtype = _merged(shapes.get(port), lengths[0]), dtypes.get(port)
                dtype = np.dtype(np.float32) if dtype is None else dtype
                wanted[port[0]][port[1]] = Value("", dtype, shape, lengths)
        for at, described in wanted.items():
            node = nodes.all[at]
            try:
                with named_after(node.name):
                    results = self._node(node, [values[it] for it in node.inputs], described)
            except Unsupported as reason:
                fault = f"{node.operator}, {reason}" if reason.args else node.kind
                self.faults[fault][node.name] = None
                results = described
            values |= {(at, index): it for index, it in results.items()}
        return [values[port] for port in nodes.heads]

    def _node(
        self, node: SymbolNode, inputs: list[Value], described: dict[int, Value]
    ) -> dict[int, Value]:
        if (function := translator(node)) is None:
            raise Unsupported
        if any(it.dtype.kind not in "biuf" for it in [*inputs, *described.values()]):
            raise Unsupported("on bfloat16 or complex numbers; cast the model to float32")
        keywords = _attributes(function, node, out=described[0], node=node, export=self)
        made = function(*inputs, **keywords)
        results = [made] if isinstance(made, Value) else made
        if max(described) >= len(results):
            raise Unsupported(f"with its output {max(described)} in use")
        return {index: _conformed(results[index], it) for index, it in described.items()}


def _conformed(result: Value, described: Value) -> Value:
    # MXNet gives a single number the shape (1,) where ONNX gives it none.
    if described.shape in ((), (1,)) and result.shape != described.shape:
        result = reshape(result, described.extents())
    result = result.cast(described.dtype)
    return replace(described, name=result.name, array=result.array)
