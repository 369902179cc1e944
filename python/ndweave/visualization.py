"""A symbol as a table of its layers, or as a drawing."""

import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _listing
from .base import MXNetError, _TypeError
from .symbol import Symbol

__all__ = ["plot_network", "print_summary"]

_Shapes = Mapping[str, Sequence[int]] | None
_WEIGHT = re.compile(r".*_(weight|bias|beta|gamma|parameters|(moving|running)_(mean|var))")
_COLOURS = {
    "null": "#8dd3c7",
    **dict.fromkeys(("Convolution", "Deconvolution", "FullyConnected"), "#fb8072"),
    **dict.fromkeys(("Activation", "LeakyReLU"), "#ffffb3"),
    **dict.fromkeys(("Concat", "Flatten", "Reshape"), "#fdb462"),
    **{"BatchNorm": "#bebada", "Pooling": "#80b1d3"},
}


class _Node(NamedTuple):
    name: str
    op: str
    attributes: dict[str, str]
    # The position of each input's node, and which of its outputs is read.
    inputs: list[tuple[int, int]]
    # The shape and the dtype of each output, as far as they are known.
    shapes: list[tuple[int, ...]]
    dtypes: list[Any]


def _nodes(function: str, symbol: Symbol, shapes: _Shapes, dtypes: Any = None) -> list[_Node]:
    """The nodes, each after its inputs."""
    if not isinstance(symbol, Symbol):
        raise _TypeError(f"{function}: expected a Symbol, not {type(symbol).__name__}")
    internals = symbol.get_internals()
    found = zip(
        internals,
        internals.infer_shape_partial(**(shapes or {}))[1],
        internals.infer_type_partial(**dtypes)[1] if dtypes else [None] * len(internals),
        strict=True,
    )
    graph = json.loads(internals.tojson(remove_amp_cast=False))
    nodes = [
        _Node(
            it["name"], it["op"], it.get("attrs", {}), [(a, b) for a, b, *_ in it["inputs"]], [], []
        )
        for it in graph["nodes"]
    ]
    for (at, *_), (_, shape, dtype) in zip(graph["heads"], found, strict=True):
        nodes[at].shapes.append(shape or ())
        nodes[at].dtypes.append(dtype)
    return nodes


def _sample_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape[1:])) if all(extent > 0 for extent in shape[1:]) else ""


def print_summary(
    symbol: Symbol,
    shape: _Shapes = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Prints each layer with its output's shape and its number of parameters.

    `shape` has the shapes of the inputs by name. `positions` are where the columns end, in
    characters or as shares of `line_length`.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=10, name="fc")
    >>> mx.viz.print_summary(net, {"data": (1, 28, 28)}, line_length=64, positions=(20, 36, 48, 64))
    ________________________________________________________________
    Layer (type)        Output Shape    Param #     Previous Layer
    ================================================================
    data(null)          28x28           0
    ________________________________________________________________
    fc(FullyConnected)  10              7850        data
    ================================================================
    Total params: 7850
    ________________________________________________________________
    """
    nodes, states = _nodes("print_summary", symbol, shape), symbol.list_auxiliary_states()
    ends = [int(it * line_length if positions[-1] <= 1 else it) for it in positions]
    inputs = shape or [nodes[0].name]
    is_shown = [it.op != "null" or it.name in inputs for it in nodes]
    sizes = {
        at: math.prod(max(extent, 0) for extent in it.shapes[0] or (0,))
        for at, it in enumerate(nodes)
        if not (is_shown[at] or it.name in states or it.name.endswith("label"))
    }

    def row(*fields: object) -> str:
        line = ""
        for field, end in zip(fields, ends, strict=False):
            line = f"{line}{field}"[:end].ljust(end)
        return line.rstrip()

    layers = []
    for node in (it for at, it in enumerate(nodes) if is_shown[at]):
        before = [nodes[at].name for at, _ in node.inputs if is_shown[at]] or [""]
        count = sum(sizes.get(at, 0) for at, _ in node.inputs)
        first = row(f"{node.name}({node.op})", _sample_shape(node.shapes[0]), count, before[0])
        layers.append("\n".join([first, *(row("", "", "", name) for name in before[1:])]))
    thin, thick = "_" * line_length, "=" * line_length
    print(thin, row("Layer (type)", "Output Shape", "Param #", "Previous Layer"), thick, sep="\n")
    print(f"\n{thin}\n".join(layers), thick, f"Total params: {sum(sizes.values())}", thin, sep="\n")


def _caption(node: _Node) -> str:
    given = node.attributes
    kernel, stride = (
        "x".join(re.findall(r"\d+", given.get(it, ""))) for it in ("kernel", "stride")
    )
    window = f"{kernel}/{stride or 1}"
    details = {
        "Convolution": f"{window}, {given.get('num_filter')}",
        "FullyConnected": given.get("num_hidden"),
        "Activation": given.get("act_type"),
        "LeakyReLU": given.get("act_type", "leaky"),
        "Pooling": f"{given.get('pool_type', 'max')}, {window}",
    }
    if node.op in details:
        return f"{node.op}\n{details[node.op]}"
    return given.get("op_type", node.name)


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: _Shapes = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """A `graphviz.Digraph`, which a notebook shows and whose `render` writes a file.

    With the inputs' `shape` or `dtype` by name, the edges show those. `node_attrs` are Graphviz's.
    """
    try:
        from graphviz import Digraph
    except ImportError as error:
        raise MXNetError("plot_network needs a package: pip install graphviz") from error
    nodes, drawing = (
        _nodes("plot_network", symbol, shape, dtype),
        Digraph(title, format=save_format),
    )
    if repeated := [name for name, n in Counter(it.name for it in nodes).items() if n > 1]:
        message = "There are multiple variables with the same name in your graph, drawn as one"
        warnings.warn(f"{message}: {', '.join(repeated)}", stacklevel=2)
    is_shown = [
        not (hide_weights and it.op == "null" and _WEIGHT.fullmatch(it.name)) for it in nodes
    ]
    style = {"style": "filled", "fixedsize": "true", "width": "1.3", "height": "0.8"}
    for node in (it for at, it in enumerate(nodes) if is_shown[at]):
        look = {"shape": "oval" if node.op == "null" else "box"}
        look |= {"fillcolor": _COLOURS.get(node.op, "#fccde5"), **style, **(node_attrs or {})}
        drawing.node(node.name, _caption(node), **look)
        for source, output in ((nodes[at], it) for at, it in node.inputs if is_shown[at]):
            label = _sample_shape(source.shapes[output]) if shape else ""
            if kind := source.dtypes[output]:
                label += f"({getattr(kind, '__name__', 'bfloat16')})"
            # The edge runs backwards so that the inputs are at the bottom.
            drawing.edge(node.name, source.name, label, dir="back", arrowtail="open")
    return drawing


_listing.hide_imports(__name__)
