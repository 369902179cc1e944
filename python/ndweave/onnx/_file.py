"""Turns a translated graph into ONNX's protocol buffers, checks them, and writes them."""

import importlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import _core, _stores
from ..base import MXNetError, _ValueError
from ._builder import Graph, Node, Value

OPSET = 18
# The format that came with that operator set. A newer one would shut out older runtimes.
_IR_VERSION = 8
# Protocol buffers end at 2 GiB. Some room is left for the nodes.
_MOST_BYTES = 2**31 - 2**24


class _MissingExtra(MXNetError, ImportError):
    pass


def need(package: str) -> Any:
    """Imports a package of the extra."""
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise _MissingExtra(
            f"ONNX export needs the package {package}: pip install 'ndweave[onnx]' ({error})"
        ) from error


def _reads(node: Node) -> Iterator[Value]:
    yield from filter(None, node.inputs)
    for body in node.attributes.values():
        for inner in body.nodes if isinstance(body, Graph) else ():
            yield from _reads(inner)


def _prune(graph: Graph) -> None:
    """Drops the nodes whose results nothing reads."""
    used, kept = {it.name for it in graph.outputs}, []
    for node in reversed(graph.nodes):
        if not used.isdisjoint(node.outputs):
            for body in node.attributes.values():
                if isinstance(body, Graph):
                    _prune(body)
            kept.append(node)
            used.update(it.name for it in _reads(node))
    graph.nodes = kept[::-1]


class _Encoder:
    def __init__(self, axis_names: Mapping[tuple[int | None, ...], str]) -> None:
        self.onnx, self.axis_names = need("onnx"), axis_names
        self.constants: dict[str, Value] = {}
        # Small constants, such as lists of axes, are stored once.
        self.small: dict[tuple[Any, ...], str] = {}

    def name(self, value: Value | None) -> str:
        if value is None:
            return ""
        if (array := value.array) is not None:
            if array.size <= 8 and value.name.rpartition("/")[2].startswith("constant_"):
                key = (array.dtype, array.shape, array.tobytes())
                if (name := self.small.setdefault(key, value.name)) != value.name:
                    return name
            self.constants[value.name] = value
        return value.name

    def declaration(self, value: Value) -> Any:
        def extent(axis: int, known: int | None) -> int | str | None:
            lengths = tuple(it[axis] if it and axis < len(it) else None for it in value.trials)
            return self.axis_names.get(lengths) if known is None else known

        shape = None if value.shape is None else [extent(*it) for it in enumerate(value.shape)]
        return self.onnx.helper.make_tensor_value_info(value.name, self.field(value.dtype), shape)

    def field(self, given: Any) -> Any:
        if isinstance(given, np.dtype):
            return self.onnx.helper.np_dtype_to_tensor_dtype(given)
        return self.graph(given, "body") if isinstance(given, Graph) else given

    def node(self, node: Node) -> Any:
        attributes = {key: self.field(it) for key, it in node.attributes.items()}
        inputs = [self.name(it) for it in node.inputs]
        while inputs and not inputs[-1]:
            inputs.pop()
        name = node.outputs[0]
        return self.onnx.helper.make_node(node.kind, inputs, node.outputs, name, **attributes)

    def graph(self, graph: Graph, name: str) -> Any:
        ends = ([*map(self.declaration, it)] for it in (graph.inputs, graph.outputs))
        return self.onnx.helper.make_graph([*map(self.node, graph.nodes)], name, *ends)


def encode(graph: Graph, axis_names: Mapping[tuple[int | None, ...], str]) -> Any:
    """The `ModelProto`."""
    _prune(graph)
    encoder = _Encoder(axis_names)
    onnx = encoder.onnx
    model = onnx.helper.make_model(
        encoder.graph(graph, "model"),
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        producer_name="ndweave",
        producer_version=_core.__version__,
    )
    arrays = {name: np.asarray(it.array) for name, it in encoder.constants.items()}
    if (size := sum(it.nbytes for it in arrays.values())) > _MOST_BYTES:
        raise _ValueError(
            f"export_model: the parameters take {size / 2**30:.2f} GiB, and an ONNX file holds "
            "under 2 GiB; cast the model to float16, or export it in parts"
        )
    for name, array in arrays.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def write(model: Any, path: str | os.PathLike[str], with_shapes: bool) -> None:
    """Replaces the file atomically, unless ONNX's checker objects."""
    onnx = need("onnx")
    try:
        if with_shapes:
            model = onnx.shape_inference.infer_shapes(model)
        contents = model.SerializeToString()
        onnx.checker.check_model(contents, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise _ValueError(
            f"export_model: ONNX's checker refuses the model, so no file was written: {error}"
        ) from error
    with _stores.writing(path) as file:
        file.write(contents)
