"""A symbol as a list of nodes with parsed attributes, and the shapes and dtypes they give."""

import ast
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import symbol as symbols
from .. import util
from .._table import OPERATORS
from ..symbol import Symbol
from ._builder import Shape

# The number of a node, and that of one of its results.
Port = tuple[int, int]

_LOSSES = re.compile(r"Softmax|(Softmax|SVM|(Linear|Logistic|MAE)Regression)Output")
_RANDOM = re.compile(
    r"random|sample_|shuffle|uniform|normal(_n)?$|^Custom$|^_npi_(Custom|bernoulli|choice|"
    r"exponential|gamma|gumbel|logistic|multinomial|pareto|powerd|rayleigh|weibull)$"
)
_WORDS = {"None": None, "True": True, "true": True, "False": False, "false": False}


def _evaluated(tree: ast.expr) -> Any:
    match tree:
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_evaluated, items))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluated(operand)
        case ast.Name(id=word):
            return float(word) if word.lower() in ("inf", "nan") else _WORDS.get(word, word)
    return ast.literal_eval(tree)


def parse(text: str) -> Any:
    """The value of an attribute. What is no number, tuple or truth value stays text."""
    try:
        # Python 2 wrote its long integers as `3L`.
        return _evaluated(ast.parse(re.sub(r"(?<=\d)L\b", "", text.strip()), mode="eval").body)
    except (SyntaxError, ValueError, TypeError):
        return text


@dataclass
class SymbolNode:
    operator: str
    name: str
    inputs: list[Port]
    texts: dict[str, str]
    subgraphs: list[dict[str, Any]]

    @property
    def is_variable(self) -> bool:
        return self.operator == "null"

    @property
    def names(self) -> list[str]:
        """The operator's name here, and then its other names."""
        known = OPERATORS.get(self.operator)
        return [self.operator, *(known._names if known else ())]

    def get(self, key: str) -> Any:
        return parse(self.texts.get(key, "None"))

    @property
    def kind(self) -> str:
        """The operator, as a refusal names it. A fused layer has one name for floats and int8."""
        return f"{self.operator}, quantised" if self.get("quantized") else self.operator

    @property
    def is_random(self) -> bool:
        return bool(_RANDOM.search(self.operator)) or self.get("mode") == "always"


def read(saved: Mapping[str, Any]) -> list[SymbolNode]:
    """The nodes in MXNet's JSON. A loss does not read its label in a forward pass."""
    return [
        SymbolNode(
            it["op"],
            it["name"],
            [(a, b) for a, b, *_ in it["inputs"][: 1 if _LOSSES.fullmatch(it["op"]) else None]],
            it.get("attrs", {}),
            [{"attrs": saved.get("attrs", {})} | body for body in it.get("subgraphs", ())],
        )
        for it in saved["nodes"]
    ]


def load(saved: Mapping[str, Any]) -> Symbol:
    return symbols.load_json(json.dumps(saved)).as_nd_ndarray()


def constant_nodes(nodes: list[SymbolNode], parameters: Collection[str]) -> set[int]:
    """The nodes that depend on the parameters alone, and so can be computed beforehand."""
    found: set[int] = set()
    for at, node in enumerate(nodes):
        if node.is_variable:
            is_constant = node.name in parameters
        elif node.inputs:
            is_constant = all(source in found for source, _ in node.inputs)
        else:
            # Such as the zeros of a first state, whose batch size is left to be inferred.
            is_constant = not node.get("infer_range") and (
                node.operator.startswith("_ndweave_")
                or np.min(node.get("shape") or (0 if "shape" in node.texts else 1)) > 0
            )
        if is_constant and not node.is_random:
            found.add(at)
    return found


class Nodes:
    """A symbol's nodes in order, with inference for every result."""

    def __init__(self, symbol: Symbol) -> None:
        self.symbol, self._internals = symbol, symbol.get_internals()
        # With the internals as outputs too, the JSON says which result of which node each is.
        saved = json.loads(symbols.Group([self._internals, symbol]).tojson(remove_amp_cast=False))
        ports = [(node, index) for node, index, *_ in saved["heads"]]
        self.all = read(saved)
        self.ports, self.heads = ports[: -len(symbol)], ports[-len(symbol) :]
        self.variables = {it.name: (at, 0) for at, it in enumerate(self.all) if it.is_variable}
        self._places = {port: at for at, port in enumerate(self.ports)}

    def output(self, port: Port) -> Symbol:
        return self._internals[self._places[port]]

    def shapes(self, given: Mapping[str, Shape | None]) -> dict[Port, Shape | None]:
        """Whatever follows from the shapes of some variables."""
        codes = {
            name: (tuple(-1 if it is None else it for it in shape), None)
            for name, shape in given.items()
            if shape is not None and name in self.variables
        }
        with util.np_shape():
            found = self._internals._graph.infer(codes, True)[1]
        return {
            port: None if shape is None else tuple(None if it < 0 else it for it in shape)
            for port, (shape, _) in zip(self.ports, found, strict=True)
        }

    def dtypes(self, given: Mapping[str, Any]) -> dict[Port, np.dtype[Any] | None]:
        known = {name: (None, it) for name, it in given.items() if name in self.variables}
        found = self._internals._graph.infer(known, False)[1]
        return {
            port: np.dtype(dtype) if is_known else None
            for port, (dtype, is_known) in zip(self.ports, found, strict=True)
        }
