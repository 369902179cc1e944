"""Saves a block as a symbol and its parameters."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import autograd, model, ndarray, symbol, util
from .._core import NDArray
from ..base import MXNetError
from ..context import Context
from ..symbol import Symbol
from ._dialects import in_dialect, is_np
from ._graph import BlockGraph, input_names
from ._nesting import tensors_in
from ._parameter import Parameter

if TYPE_CHECKING:
    from ._hybrid_block import HybridBlock


class _Description(NamedTuple):
    shape: tuple[int, ...]
    ctx: Context
    dtype: Any
    is_np: bool


def example_of(value: Any) -> Any:
    """Arguments with a description in the place of each array, so that no batch is kept alive."""
    if isinstance(value, NDArray):
        return _Description(value.shape, value.context, value.dtype, is_np(value))
    if isinstance(value, list | tuple):
        return [example_of(item) for item in value]
    return value if isinstance(value, int | float | str) else None


def _filled(example: Any, make: Callable[[_Description], Any]) -> Any:
    if isinstance(example, _Description):
        return in_dialect(make(example), example.is_np)
    return [_filled(item, make) for item in example] if isinstance(example, list) else example


@contextlib.contextmanager
def _standing_in(values: dict[Parameter, Any]) -> Iterator[None]:
    """Makes `data` give other values, for a plain `forward`, which asks for its own parameters."""
    for parameter, value in values.items():
        vars(parameter)["data"] = lambda ctx=None, value=value: value
    try:
        yield
    finally:
        for parameter in values:
            del vars(parameter)["data"]


def _traced(block: "HybridBlock", args: list[Any], parameters: list[Parameter]) -> Symbol:
    arrays = list(tensors_in(args))
    variables = map(symbol.var, input_names(len(arrays)))
    inputs = _filled(block._example_inputs, lambda _: next(variables))
    with _standing_in({it: in_dialect(it.var(), it._is_np) for it in parameters}):
        outputs = in_dialect(list(tensors_in(block.forward(*inputs))), False)
    return symbol.Group(outputs)


def _recorded(block: "HybridBlock", args: list[Any], parameters: list[Parameter]) -> Symbol:
    """Runs the block on arrays, and reads its graph off the tape."""
    inputs = list(tensors_in(args))
    weights = {it: it.data(inputs[0].context).detach() for it in parameters}
    arrays = dict(zip(input_names(len(inputs)), inputs, strict=True))
    arrays |= {parameter.name: array for parameter, array in weights.items()}
    for array in arrays.values():
        array.attach_grad()
    with autograd.record(train_mode=False), _standing_in(weights):
        outputs = list(tensors_in(block.forward(*args)))
        # Only an array that is read can be named, and the block may leave some out.
        spare = [ndarray.identity(array) for array in arrays.values()]
    found = autograd.get_symbol([*outputs, *spare], arrays)[: len(outputs)]
    if not arrays.keys() >= set(found.list_inputs()):
        raise MXNetError(
            f"export: {block.name} reads an array that is neither an input nor a parameter; keep "
            "it in a gluon.Constant"
        )
    return found


def _graph_of(block: "HybridBlock") -> BlockGraph:
    if block._traced_graph is not None:
        return block._traced_graph
    if block._example_inputs is None:
        raise MXNetError(f"export: call {block.name} on a batch first, which shows its inputs")
    args = _filled(block._example_inputs, lambda it: ndarray.zeros(it.shape, it.ctx, it.dtype))
    parameters = [it for it in block.collect_params().values() if it._data is not None]
    try:
        outputs = _traced(block, args, parameters)
    except (AttributeError, TypeError, MXNetError):
        # The code needs real arrays: it reads a shape, say, or calls a function of `np`.
        outputs = _recorded(block, args, parameters)
    inputs = [symbol.var(name) for name in input_names(len(list(tensors_in(args))))]
    return BlockGraph(inputs, outputs, None, len(outputs)).bind(block)


def export(block: "HybridBlock", path: Any, epoch: int, remove_amp_cast: bool) -> tuple[str, str]:
    graph = _graph_of(block)
    states = set(graph.outputs.list_auxiliary_states())
    arrays = {name: parameter._reduce() for name, parameter in graph.parameters.items()}
    arguments = {name: array for name, array in arrays.items() if name not in states}
    auxiliary = {name: array for name, array in arrays.items() if name in states}
    with util.np_shape(util.is_np_shape() or util.is_np_array()):
        model.save_checkpoint(path, epoch, graph.outputs, arguments, auxiliary, remove_amp_cast)
    return f"{os.fspath(path)}-symbol.json", f"{os.fspath(path)}-{epoch:04d}.params"
