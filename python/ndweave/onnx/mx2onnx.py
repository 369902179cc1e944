"""`export_model`, with MXNet's arguments."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _listing
from .._table import OPERATORS
from ..base import _ValueError
from ..symbol import Symbol
from ._builder import Shape
from ._file import OPSET
from ._model import Model, Path, describe
from ._translate import TRANSLATORS

__all__ = ["export_model", "get_operator_support"]

_Shapes = Sequence[Sequence[int | str | None]]


def _by_name(model: Model, argument: str, given: Any) -> dict[str, Any]:
    names = model.input_names
    if isinstance(given, dict):
        return given
    if isinstance(given, Sequence):
        # Programs often list a shape for a loss's label too, which is not an input here.
        with_labels = [it for it in model.symbol.list_inputs() if it not in model.parameters]
        for listed in (names, with_labels):
            if len(given) == len(listed):
                return {name: it for name, it in zip(listed, given, strict=True) if name in names}
    raise _ValueError(
        f"export_model: `{argument}` must be a list with an entry for each of the inputs {names}, "
        f"not {given!r}"
    )


def _shapes(model: Model, argument: str, given: Any) -> dict[str, Shape]:
    def extent(it: Any) -> int | None:
        if it is None or isinstance(it, str):
            return None
        return int(it) if it.__index__() > 0 else None

    named = {} if given is None else _by_name(model, argument, given)
    try:
        return {name: tuple(map(extent, shape)) for name, shape in named.items()}
    except (TypeError, AttributeError):
        raise _ValueError(
            f"export_model: `{argument}` must be a list of shapes, such as [(1, 3, 224, 224)], "
            f"not {given!r}"
        ) from None


def _dtypes(model: Model, given: Any) -> dict[str, Any]:
    if given is None or given is np.float32:
        # The default yields to a dtype that the symbol declares or that its parameters imply.
        return {}
    if isinstance(given, list | tuple | dict):
        return _by_name(model, "in_types", given)
    return dict.fromkeys(model.input_names, given)


def export_model(
    sym: Symbol | Path,
    params: Any,
    in_shapes: _Shapes | None = None,
    in_types: Any = np.float32,
    onnx_file_path: Path = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: _Shapes | None = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: _Shapes | None = None,
) -> str:
    """Writes a model for inference as an ONNX file, and returns its path.

    `sym` is a symbol or the path of its JSON. `params` is a dict of arrays, a pair of the arguments
    and the auxiliary states, or the path of their file. `in_shapes` and `in_types` have an entry
    for each input, in the order of `list_inputs`. `input_shape` and `input_type` are older names.

    The batch axis is left open, unless the graph fixes it. With `dynamic`, the open axes are those
    that `dynamic_input_shapes` marks with None, or else all that the graph allows. `verbose` prints
    the inputs and outputs, and `run_shape_inference` stores the shapes of the values between.

    If any operator cannot be exported, the error lists them all, and no file is written.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    >>> mx.onnx.export_model(net, {"fc_weight": nd.ones((2, 3))}, [(1, 3)], verbose=True)
    input   data  float32 (batch, 3)
    output  fc  float32 (batch, 2)
    'model.onnx'
    """
    model = Model(sym, params)
    shapes = _shapes(model, "in_shapes", in_shapes if input_shape is None else input_shape)
    dtypes = _dtypes(model, in_types if input_type is None else input_type)
    axes = None
    if dynamic and (shapes or dynamic_input_shapes is not None):
        marked = _shapes(model, "dynamic_input_shapes", dynamic_input_shapes)
        marked = marked or {name: (None,) * len(it) for name, it in shapes.items()}
        shapes = marked | shapes
        if any(len(shapes[name]) != len(it) for name, it in marked.items()):
            raise _ValueError(
                f"export_model: `dynamic_input_shapes` {dynamic_input_shapes} must have as many "
                f"axes as `in_shapes` {list(shapes.values())}"
            )
        axes = [(name, at) for name, it in marked.items() for at in range(len(it)) if not it[at]]
    exported = model.write(model.inputs(shapes, dtypes, axes), onnx_file_path, run_shape_inference)
    if verbose:
        print(describe(exported))
    return os.fspath(onnx_file_path)


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The names of the operators that can be exported. Files always use operator set 18.

    >>> "Convolution" in mx.onnx.get_operator_support()
    True
    """
    if opset_version is not None and opset_version < OPSET:
        return []
    aliases = (name for name, it in OPERATORS.items() if TRANSLATORS.keys() & {*it._names})
    # Some spellings in the table of translations are those of no operator.
    nested = (it for it in TRANSLATORS if re.match("_(foreach|while_loop|cond|sg_|ndweave_)", it))
    return sorted({*aliases, *nested, *TRANSLATORS.keys() & OPERATORS.keys()})


_listing.hide_imports(__name__)
