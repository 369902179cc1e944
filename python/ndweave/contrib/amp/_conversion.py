"""Trained models, rewritten with casts so that they run in mixed precision."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from ... import _core, model, symbol
from ..._core import NDArray
from ...context import Context, current_context
from ...symbol import Symbol
from ._policy import Conditions, Policy, low_dtype

_Parameters = dict[str, NDArray]


def _rewritten(
    sym: Symbol, policy: Policy, excluded: Sequence[str], storable: Sequence[str]
) -> tuple[Symbol, set[str]]:
    """The symbol with casts, and the `storable` variables that it only reads in 16 bits."""
    graph = json.loads(sym.tojson(remove_amp_cast=False))
    nodes: list[dict[str, Any]] = []
    moved: list[int] = []
    casts: dict[tuple[int, int, str], int] = {}
    is_low: set[int] = set()
    is_read_plainly: set[int] = set()

    def cast(at: int, output: int, dtype: str | None) -> list[int]:
        if dtype is None or (at in is_low) == (dtype == policy.dtype):
            is_read_plainly.add(at)
            return [at, output, 0]
        if (at, output, dtype) not in casts:
            casts[at, output, dtype], name = len(nodes), f"{nodes[at]['name']}_{output}_{dtype}"
            inputs = [[at, output, 0]]
            nodes.append(
                {"op": "amp_cast", "name": name, "attrs": {"dtype": dtype}, "inputs": inputs}
            )
        return [casts[at, output, dtype], 0, 0]

    for node in graph["nodes"]:
        inputs = [(moved[at], output) for at, output, *_ in node["inputs"]]
        is_excluded = node["name"] in excluded
        dtype = "float32" if is_excluded else policy.dtype_of(node["op"], node.get("attrs", {}))
        follows = dtype is None and node["op"] in policy.either
        # An operator that no list has gets float32, which is safe in every version of MXNet.
        node["inputs"] = [cast(*it, None if follows else dtype or "float32") for it in inputs]
        if dtype == policy.dtype or (follows and inputs[0][0] in is_low):
            is_low.add(len(nodes))
        moved.append(len(nodes))
        nodes.append(node)
    graph["heads"] = [cast(moved[at], output, None) for at, output, *_ in graph["heads"]]
    variables = [at for at, node in enumerate(nodes) if node["op"] == "null"]
    stored = [nodes[at] for at in variables if at not in is_read_plainly]
    stored = [node for node in stored if node["name"] in storable]
    for node in stored:
        node.setdefault("attrs", {})["__dtype__"] = str(_core.dtype_code(policy.dtype))
    graph.pop("node_row_ptr", None)
    text = json.dumps(graph | {"nodes": nodes, "arg_nodes": variables})
    return symbol.load_json(text), {node["name"] for node in stored}


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    target_dtype: Any = "float16",
    target_dtype_ops: Sequence[str] | None = None,
    fp32_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    excluded_sym_names: Sequence[str] | None = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, _Parameters, _Parameters]:
    """`convert_symbol` with the parameters, which `cast_optional_params` stores in 16 bits."""
    dtype = low_dtype("convert_model", target_dtype)
    policy = Policy(dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    storable = [*arg_params] if cast_optional_params else []
    converted, stored = _rewritten(sym, policy, excluded_sym_names or (), storable)
    arguments = {
        name: it.astype(dtype) if name in stored else it for name, it in arg_params.items()
    }
    return converted, arguments, dict(aux_params)


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Sequence[str] | None = None,
    fp32_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    excluded_sym_names: Sequence[str] | None = None,
    data_names: Sequence[str] | None = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """The symbol with `amp_cast` nodes. Save it with `remove_amp_cast=False` to keep them.

    The lists replace the default ones, and the nodes in `excluded_sym_names` stay in float32.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1)
    >>> low = mx.contrib.amp.convert_symbol(net)
    >>> low.simple_bind(mx.cpu(), data=(1, 2)).forward()[0].dtype.__name__
    'float16'
    """
    dtype = low_dtype("convert_symbol", target_dtype)
    policy = Policy(dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    names = [it for it in sym.list_arguments() if it not in (data_names or ["data"])]
    return _rewritten(sym, policy, excluded_sym_names or (), names if cast_optional_params else ())[
        0
    ]


def convert_hybrid_block(
    block: Any,
    target_dtype: Any = "float16",
    target_dtype_ops: Sequence[str] | None = None,
    fp32_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    excluded_sym_names: Sequence[str] | None = None,
    ctx: Context | None = None,
    cast_optional_params: bool = False,
) -> Any:
    """A `SymbolBlock` from `convert_model` of a hybridized block that has run once."""
    from ...gluon import SymbolBlock

    lists = target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    with tempfile.TemporaryDirectory() as folder:
        block.export(prefix := os.path.join(folder, "block"))
        net, arguments, states = model.load_checkpoint(prefix, 0)
        net, arguments, states = convert_model(
            net, arguments, states, target_dtype, *lists, cast_optional_params
        )
        model.save_checkpoint(prefix, 0, net, arguments, states, remove_amp_cast=False)
        # The exported inputs are `data`, or `data0`, `data1` and so on.
        inputs = sorted({*net.list_inputs()} - {*arguments, *states}, key=lambda it: (len(it), it))
        files = f"{prefix}-symbol.json", inputs, f"{prefix}-0000.params"
        return SymbolBlock.imports(*files, ctx=ctx or current_context())


def convert_bucketing_module(
    bucketing_mod: Any,
    target_dtype: Any = "float16",
    target_dtype_ops: Sequence[str] | None = None,
    fp32_ops: Sequence[str] | None = None,
    conditional_fp32_ops: Conditions | None = None,
    excluded_sym_names: Sequence[str] | None = None,
    cast_optional_params: bool = False,
) -> Any:
    """A new, unbound `BucketingModule` whose buckets pass through `convert_model`."""
    old, lists = (
        bucketing_mod,
        (target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names),
    )
    arguments, states = old.get_params()

    def convert(net: Symbol) -> tuple[Symbol, _Parameters, _Parameters]:
        return convert_model(net, arguments, states, target_dtype, *lists, cast_optional_params)

    def generate(key: Any) -> tuple[Any, ...]:
        net, *names = old._sym_gen(key)
        return convert(net)[0], *names

    converted = {key: convert(it.symbol) for key, it in old._buckets.items()}
    kept = "context work_load_list fixed_param_names state_names group2ctxs compression_params"
    options = {name: getattr(old, f"_{name}") for name in kept.split()}
    _, *parameters = converted[old._default_bucket_key]
    copies = ({name: it.copy() for name, it in kind.items()} for kind in parameters)
    symbols = {key: net for key, (net, _, _) in converted.items()}
    return old.load_dict(symbols, generate, old._default_bucket_key, *copies, **options)
