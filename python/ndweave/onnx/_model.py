"""A symbol with its parameters, and the steps that take it to ONNX."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _stores, ndarray
from .. import symbol as symbols
from .._core import NDArray
from ..base import MXNetError, _TypeError, _ValueError
from ..context import cpu
from ..model import Predictor
from ..symbol import Symbol
from . import _file, _inputs
from . import _operators as _operators
from ._builder import Graph, Shape, Value, as_output, constant, new_graph
from ._nodes import Nodes
from ._translate import Export

Path = str | os.PathLike[str]


def _parameters(given: Any) -> dict[str, NDArray]:
    """From a file, a dict, or the pair of dicts that `load_checkpoint` gives."""
    if isinstance(given, str | os.PathLike):
        given = ndarray.load(given) or {}
    parts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(it, Mapping) for it in parts):
        raise _TypeError(
            "export_model: `params` must be a dict of arrays by name, a pair of such dicts, or the "
            "path of a file of named arrays"
        )

    def dense(array: Any) -> NDArray:
        if not isinstance(array, NDArray):
            return ndarray.array(array, cpu(), getattr(array, "dtype", None))
        return array if array.stype == "default" else array.tostype("default")

    named = (pair for part in parts for pair in part.items())
    return {re.sub("^(arg|aux):", "", name): dense(array) for name, array in named}


def _symbol(given: Any, parameters: Mapping[str, NDArray]) -> Symbol:
    if isinstance(given, Symbol):
        return given.as_nd_ndarray()
    if not isinstance(given, str | os.PathLike):
        raise _TypeError(
            "export_model: `sym` must be a Symbol or the path of its JSON, not "
            f"{type(given).__name__}; for a Gluon block, call its `export` first"
        )
    try:
        return symbols.load(given).as_nd_ndarray()
    except MXNetError as error:
        # An operator that ndweave lacks is listed with those that only ONNX lacks.
        export = Export()
        try:
            with _stores.reading(given) as file:
                export.note_unknown(json.load(file), parameters)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise error from None
        export.refuse_if_at_fault()
        raise


def _output_names(symbol: Symbol, taken: set[str]) -> list[str]:
    """As in MXNet's exporter: the node's name, and the number of the result if it has several."""
    names = []
    for name in symbol.list_outputs():
        name = re.sub(r"_state(_output)?$", "1", re.sub(r"_state_?cell(_output)?$", "2", name))
        name = re.sub(r"_out(?:put)?(\d*)$", r"\1", name)
        while name in taken:
            name += "_output"
        taken.add(name)
        names.append(name)
    return names


class Model:
    """A model to export. Making one checks that the parameters fit the symbol."""

    def __init__(self, sym: Symbol | Path, params: Any) -> None:
        _file.need("onnx")
        self.parameters = _parameters(params)
        self.symbol = _symbol(sym, self.parameters)
        self.nodes = Nodes(self.symbol)
        self.parameters = {k: it for k, it in self.parameters.items() if k in self.nodes.variables}
        self.predictor = Predictor.from_symbol(self.symbol, self.parameters, cpu())
        self.input_names = [it for it in self.symbol.list_inputs() if it in self.predictor.inputs]

    def inputs(
        self,
        shapes: Mapping[str, Shape],
        dtypes: Mapping[str, Any],
        open_axes: Sequence[_inputs.Axis] | None = None,
    ) -> _inputs.Inputs:
        """Completes what was given of the inputs. See `_inputs.decide`."""
        if strangers := [it for it in [*shapes, *dtypes] if it not in self.input_names]:
            raise _ValueError(
                f"export_model: the model has no input {strangers[0]!r}; it has {self.input_names}"
            )
        of_parameters = {name: it.dtype for name, it in self.parameters.items()}
        try:
            dtypes = _inputs.decide_dtypes(self.nodes, self.input_names, of_parameters, dtypes)
            known = {name: it.shape for name, it in self.parameters.items()}
            return _inputs.decide(self.nodes, dtypes, known, shapes, open_axes)
        except MXNetError:
            # No shape would help a graph with such operators, so they are reported first.
            export = Export()
            export.note_unknown(json.loads(self.symbol.tojson(False)), self.parameters)
            export.refuse_if_at_fault()
            raise

    def translate(self, inputs: _inputs.Inputs) -> Graph:
        given = [
            Value(name, inputs.dtypes[name], shape, tuple(it[name] for it in inputs.trials))
            for name, shape in inputs.shapes.items()
        ]
        export = Export(given, len(inputs.trials))
        with new_graph() as graph:
            bound = {
                name: constant(it.asnumpy(), name=name) for name, it in self.parameters.items()
            }
            results = export.graph(self.nodes, bound | {it.name: it for it in given})
            export.refuse_if_at_fault()
            names = _output_names(self.symbol, {*self.nodes.variables})
            graph.inputs, graph.outputs = given, [*map(as_output, results, names)]
        return graph

    def write(self, inputs: _inputs.Inputs, path: Path, with_shapes: bool = False) -> Any:
        """Exports the model, and gives the `ModelProto`."""
        model = _file.encode(self.translate(inputs), inputs.names)
        _file.write(model, path, with_shapes)
        return model


def describe(model: Any) -> str:
    """A line for each input and output of a `ModelProto`."""
    helper, lines = _file.need("onnx").helper, []
    for kind, values in (("input", model.graph.input), ("output", model.graph.output)):
        for value in values:
            tensor = value.type.tensor_type
            dtype = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
            extents = (
                str(it.dim_value) if it.HasField("dim_value") else it.dim_param or "?"
                for it in tensor.shape.dim
            )
            lines.append(f"{kind:<6}  {value.name}  {dtype} ({', '.join(extents)})")
    return "\n".join(lines)
