"""`SymbolBlock`: a graph, such as an exported model, as a block."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy

from .. import symbol
from ..base import _AssertionError
from ..symbol import Symbol
from ._dialects import in_dialect, is_np
from ._graph import BlockGraph
from ._hybrid_block import HybridBlock
from ._nesting import _flatten, tensors_in
from ._parameter import Contexts
from ._parameter_dict import ParameterDict


class SymbolBlock(HybridBlock):
    """Computes `outputs` from the variables `inputs`. Every other variable is a parameter.

    Parameters of the same names in `params` are shared.

    >>> x = mx.sym.var("x")
    >>> net = mx.gluon.SymbolBlock(mx.sym.FullyConnected(x, num_hidden=1, name="fc"), x)
    >>> net.initialize(mx.init.One())
    >>> net(nd.array([[1, 2]])).tolist(), list(net.params)
    ([[4.0]], ['fc_weight', 'fc_bias'])
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        if isinstance(outputs, list | tuple) and len(outputs) == 1:
            [outputs] = outputs
        is_one = isinstance(inputs, Symbol) and len(inputs.list_outputs()) == 1
        variables, in_format = _flatten([inputs] if is_one else list(inputs), "inputs")
        results, out_format = _flatten(outputs, "outputs")
        variables, results = in_dialect((variables, results), False)
        if any(variable.get_children() is not None for variable in variables):
            raise _AssertionError(f"SymbolBlock: the inputs must be variables, not {variables}")
        self._definition = (variables, symbol.Group(results), in_format, out_format)
        self._add_parameters(self._definition[1], {variable.name for variable in variables})

    def _add_parameters(self, graph: Symbol, inputs: set[str]) -> None:
        arguments, states = graph.list_arguments(), graph.list_auxiliary_states()
        of_arguments, _, of_states = graph.infer_type_partial()
        notes = graph.attr_dict()
        for name, dtype in zip(arguments + states, of_arguments + of_states, strict=True):
            if name in inputs or self._params._get_impl(name) is not None:
                continue
            if notes.get(name, {}).get("__storage_type__") == "1":
                raise _AssertionError(f"SymbolBlock: the parameter {name!r} cannot be row_sparse")
            request = "null" if name in states else "write"
            self._params.get(
                name, grad_req=request, dtype=dtype or numpy.float32, allow_deferred_init=True
            )
        # These keys name the parameters in the file of `save_parameters`.
        start = len(os.path.commonprefix(list(self._params)))  # noqa: RUF071
        self._reg_params = {name[start:]: parameter for name, parameter in self._params.items()}

    @classmethod
    def imports(
        cls,
        symbol_file: Any,
        input_names: str | Sequence[str],
        param_file: Any = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> Self:
        """Loads what `export` or `save_checkpoint` wrote. Parameters keep their saved dtypes."""
        outputs = symbol.load(symbol_file)
        names = [input_names] if isinstance(input_names, str) else input_names
        block = cls(outputs, [symbol.var(name) for name in names])
        if param_file is not None:
            block.params.load(param_file, ctx, allow_missing, ignore_extra, "", True, "saved")
        return block

    def __repr__(self) -> str:
        inputs, outputs, _, _ = self._definition
        return f"{type(self).__name__}(\n{outputs} : {len(inputs)} -> {len(outputs)}\n)"

    def _has_plain_forward(self) -> bool:
        return False

    def _composed(self, inputs: Sequence[Symbol]) -> Symbol:
        """The graph on other inputs, and on the parameters' variables, which have their dtypes."""
        variables, outputs, _, _ = self._definition
        new = {name: parameter.var() for name, parameter in self._params.items()}
        new |= {old.name: it for old, it in zip(variables, inputs, strict=True)}
        return outputs(**{name: in_dialect(new[name], False) for name in outputs.list_inputs()})

    def _trace_graph(self, args: tuple[Any, ...]) -> BlockGraph:
        variables, _, in_format, out_format = self._definition
        inputs = [symbol.var(variable.name) for variable in variables]
        return BlockGraph(inputs, self._composed(inputs), in_format, out_format).bind(self)

    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        return self._definition[:2]

    def forward(self, x: Any, *args: Any) -> Any:
        args = (x, *args)
        first = self._first_tensor(args)
        graph = self._traced_graph or self._trace_graph(args)
        if isinstance(first, Symbol):
            outputs = self._composed(list(tensors_in(args)))
            is_whole = isinstance(graph.out_format, int)
            return in_dialect(outputs if is_whole else graph.nested(list(outputs)), is_np(first))
        arrays = graph.arrays_of(args)
        if self._traced_graph is None and graph.finish_parameters(arrays):
            graph.watch(self._callback, self._monitor_all)
            self._traced_graph = graph
        with first.context:
            return in_dialect(graph.run(arrays), is_np(first))
