"""Nodes with subgraphs: control flow as `Scan`, `Loop` and `If`, and MXNet's fused layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import integers, reshape, scalar
from .._builder import Graph, Value, as_output, new_graph, new_name, op, several
from .._nodes import SymbolNode
from .._translate import Export, translates


def _argument(like: Value, first_axis: int = 0) -> Value:
    """An input of a body. With `first_axis` 1, it is one step of a sequence."""
    shape, *trials = (None if it is None else it[first_axis:] for it in (like.shape, *like.trials))
    return Value(new_name("argument"), like.dtype, shape, tuple(trials))


def _finish(body: Graph, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[np.dtype[Any]]:
    body.inputs, body.outputs = list(inputs), [as_output(it) for it in outputs]
    return [it.dtype for it in outputs]


def _chosen(inputs: Sequence[Value], places: Any) -> dict[int, Value]:
    return dict(enumerate(inputs[it] for it in integers(places)))


def _truth(x: Value) -> Value:
    return replace(reshape(x.cast(bool), []), shape=())


def _carried(results: Sequence[Value], states: Sequence[Value]) -> list[Value]:
    return [it.cast(state.dtype) for it, state in zip(results, states, strict=True)]


@translates("_foreach")
def _foreach(
    *inputs: Value,
    in_data_locs: Any,
    in_state_locs: Any,
    remain_locs: Any,
    num_out_data: int,
    node: SymbolNode,
    export: Export,
) -> list[Value]:
    of_data, of_states = integers(in_data_locs), integers(in_state_locs)
    middle, end = len(of_data), len(of_data) + len(of_states)
    with new_graph() as body:
        steps = [_argument(it, 1) for it in inputs[:middle]]
        states = [_argument(it) for it in inputs[middle:end]]
        places = [*of_data, *of_states, *integers(remain_locs)]
        given = dict(zip(places, [*steps, *states, *inputs[end:]], strict=True))
        results = export.subgraph(node.subgraphs[0], given)
        outputs = _carried(results[num_out_data:], states) + results[:num_out_data]
        dtypes = _finish(body, states + steps, outputs)
    arguments = [*inputs[middle:end], *inputs[:middle]]
    made = several("Scan", dtypes, *arguments, body=body, num_scan_inputs=middle)
    return made[len(states) :] + made[: len(states)]


@translates("_while_loop")
def _while_loop(
    *inputs: Value,
    cond_input_locs: Any,
    func_input_locs: Any,
    func_var_locs: Any,
    max_iterations: int,
    num_out_data: int,
    node: SymbolNode,
    export: Export,
) -> list[Value]:
    changing = [integers(func_input_locs)[it] for it in integers(func_var_locs)]

    def with_states(states: Sequence[Value]) -> list[Value]:
        current = dict(zip(changing, states, strict=True))
        return [current.get(at, it) for at, it in enumerate(inputs)]

    def goes_on(values: Sequence[Value]) -> Value:
        return _truth(export.subgraph(node.subgraphs[0], _chosen(values, cond_input_locs))[0])

    firsts = [inputs[it] for it in changing]
    with new_graph() as body:
        # ONNX also gives a body the number of the turn, and the condition that let it start.
        counters = [Value(new_name("turn"), np.dtype(it), ()) for it in (np.int64, bool)]
        states = [_argument(it) for it in firsts]
        results = export.subgraph(node.subgraphs[1], _chosen(with_states(states), func_input_locs))
        nexts = _carried(results[num_out_data:], states)
        outputs = [goes_on(with_states(nexts)), *nexts, *results[:num_out_data]]
        dtypes = _finish(body, counters + states, outputs)[1:]
    made = several("Loop", dtypes, scalar(max_iterations), goes_on(inputs), *firsts, body=body)
    # The outputs have a row for each turn that might have been taken.
    rows = [
        op("Pad", it, [0, max_iterations - it.extent(0)], None, [0]) for it in made[len(firsts) :]
    ]
    return rows + made[: len(firsts)]


@translates("_cond")
def _cond(
    *inputs: Value,
    cond_input_locs: Any,
    then_input_locs: Any,
    else_input_locs: Any,
    node: SymbolNode,
    export: Export,
) -> list[Value]:
    condition = _truth(export.subgraph(node.subgraphs[0], _chosen(inputs, cond_input_locs))[0])
    branches = []
    for saved, places in zip(node.subgraphs[1:], (then_input_locs, else_input_locs), strict=True):
        with new_graph() as branch:
            dtypes = _finish(branch, [], export.subgraph(saved, _chosen(inputs, places)))
        branches.append(branch)
    return several("If", dtypes, condition, then_branch=branches[0], else_branch=branches[1])


@translates("_sg_mkldnn_conv _sg_mkldnn_fully_connected")
@translates("_sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt")
def _fused(*inputs: Value, node: SymbolNode, export: Export) -> list[Value]:
    return export.subgraph(node.subgraphs[0], dict(enumerate(inputs)))
