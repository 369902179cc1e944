"""Checks of a symbol's outputs and gradients, against given values or finite differences.

A `location` is the values of the arguments, in a list or by name.
"""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import ndarray as nd
from .._core import NDArray
from ..base import _ValueError
from ..context import Context, current_context
from ..executor import Executor
from ..symbol import Symbol
from ._comparing import (
    Tolerance,
    assert_almost_equal,
    default_numeric_eps,
    effective_dtype,
    get_tolerance,
    values_of,
)

__all__ = ["check_consistency", "check_numeric_gradient", "check_speed", "check_symbolic_backward"]
__all__ += ["check_symbolic_forward", "numeric_grad", "same_symbol_structure", "simple_forward"]

_Values = npt.NDArray[Any]


def _named(given: Any, names: Sequence[str]) -> dict[str, Any]:
    """A dict, from a dict, a list in the order of the names, or one text for all."""
    if isinstance(given, str):
        return dict.fromkeys(names, given)
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, given, strict=False))


def _placed(value: Any, ctx: Context | None, dtype: Any) -> NDArray:
    """The dtype 'asnumpy' keeps that of a NumPy array."""
    if isinstance(value, NDArray):
        return value
    return nd.array(value, ctx, np.asarray(value).dtype if dtype == "asnumpy" else dtype)


def _arrays(given: Any, names: Sequence[str], ctx: Context | None, dtype: Any) -> dict[str, Any]:
    named = _named(() if given is None else given, names)
    if set(named) != set(names):
        raise _ValueError(f"the symbol needs values for {list(names)}, and has {list(named)}")
    return {name: _placed(named[name], ctx, dtype) for name in names}


def _bound(
    sym: Symbol,
    location: Any,
    aux_states: Any,
    ctx: Context | None,
    dtype: Any,
    requests: Mapping[str, str],
    stypes: Mapping[str, str] | None = None,
) -> tuple[Executor, dict[str, _Values]]:
    """An executor, and what its gradients held at first.

    That is noise, so that a check notices a gradient that is not written, or not added to.
    """
    arguments = _arrays(location, sym.list_arguments(), ctx, dtype)
    states = _arrays(aux_states, sym.list_auxiliary_states(), ctx, dtype)
    gradients = {}
    for name in requests:
        like, stype = arguments[name], (stypes or {}).get(name) or "default"
        noise = np.random.normal(0, 0.01, like.shape) * (stype == "default")
        gradients[name] = nd.array(noise, like.context, like.dtype).tostype(stype)
    before = {name: gradient.asnumpy() for name, gradient in gradients.items()}
    return sym.bind(ctx or current_context(), arguments, gradients, requests, states), before


def _check_gradient(
    name: str, request: str, got: Any, before: _Values, wanted: Any, **tolerances: Any
) -> None:
    if request != "write":
        wanted = before + values_of(wanted) if request == "add" else before
    assert_almost_equal(wanted, got, names=(f"the expected {name}", "its gradient"), **tolerances)


def simple_forward(
    sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any
) -> Any:
    """The output as a NumPy array, or a list if there are several.

    >>> mx.test_utils.simple_forward(mx.sym.var("x") * 2, x=np.ones(2)).tolist()
    [2.0, 2.0]
    """
    executor, _ = _bound(sym, inputs, None, ctx, np.float32, {})
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Fails unless the outputs are as expected, and returns them."""
    names = sym.list_outputs()
    outputs = _bound(sym, location, aux_states, ctx, dtype, {})[0].forward(is_train=False)
    wanted = [expected[name] for name in names] if isinstance(expected, Mapping) else expected
    for name, want, output in zip(names, wanted, outputs, strict=False):
        assert_almost_equal(want, output, rtol, atol, (f"the expected {name}", name), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Mapping[str, str] | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, Any]:
    """Fails unless the gradients are as expected, and returns them by name."""
    names = sym.list_arguments()
    wanted, asked = _named(expected, names), _named(grad_req, names)
    requests = {name: asked.get(name, "null") for name in wanted}
    executor, before = _bound(sym, location, aux_states, ctx, dtype, requests, grad_stypes)
    executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    heads = [out_grads] if isinstance(out_grads, NDArray | np.ndarray) else out_grads or []
    executor.backward([_placed(head, ctx, dtype) for head in heads])
    gradients = {name: executor.grad_dict[name] for name in wanted}
    options = {"rtol": rtol, "atol": atol, "equal_nan": equal_nan}
    for name, got in gradients.items():
        _check_gradient(name, requests[name], got, before[name], wanted[name], **options)
    return gradients


def _differences(
    executor: Executor, name: str, heads: Sequence[Any], eps: float, is_train: bool
) -> _Values:
    """Central differences of the sum of the outputs, each weighted by its head gradient."""
    argument, states = executor.arg_dict[name], [it.copy() for it in executor.aux_arrays]
    start = argument.asnumpy()
    slopes = np.zeros(start.shape)
    for at in np.ndindex(start.shape):
        ends = []
        for step in (eps / 2, -eps / 2):
            moved = start.copy()
            moved[at] += step
            argument[...] = moved
            outputs = zip(executor.forward(is_train), heads, strict=False)
            total = sum((it.asnumpy().astype(float) * head).sum() for it, head in outputs)
            ends.append((float(moved[at]), total))
            for state, kept in zip(executor.aux_arrays, states, strict=True):
                kept.copyto(state)
        # The step is the one that the dtype could hold.
        slopes[at] = (ends[0][1] - ends[1][1]) / (ends[0][0] - ends[1][0] or eps)
    argument[...] = start
    return slopes.astype(start.dtype)


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, _Values]:
    """The gradients of the sum of the first output, by central differences."""
    executor.copy_params_from(location, aux_states)
    return {
        name: _differences(executor, name, [1], eps, use_forward_train).astype(dtype)
        for name in location
    }


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: Tolerance = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Fails unless the gradients of `grad_nodes`, or of all arguments, match finite differences.

    >>> mx.test_utils.check_numeric_gradient(mx.sym.tanh(mx.sym.var("x")), [np.eye(2)])
    """
    nodes = sym.list_arguments() if grad_nodes is None else grad_nodes
    requests = dict(nodes) if isinstance(nodes, Mapping) else dict.fromkeys(nodes, "write")
    executor, before = _bound(sym, location, aux_states, ctx, dtype, requests, grad_stype_dict)
    outputs = executor.forward(is_train=True)
    heads = [(np.random.random_sample(it.shape or (1,)) + 0.1).reshape(it.shape) for it in outputs]
    placed = zip(heads, outputs, strict=True)
    executor.backward([nd.array(head, it.context, it.dtype) for head, it in placed])
    for name, request in requests.items():
        eps = get_tolerance(executor.arg_dict[name], numeric_eps, default_numeric_eps())
        wanted = _differences(executor, name, heads, eps, use_forward_train)
        got = executor.grad_dict[name]
        _check_gradient(name, request, got, before[name], wanted, rtol=rtol, atol=atol)


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Fails unless bindings of a symbol agree, in inference and in training, with the most precise.

    Each item of `ctx_list` is the arguments of `simple_bind`. The result is the reference's
    outputs and gradients by name, which may be given instead as `ground_truth`.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    bindings = zip(symbols, ctx_list, strict=True)
    executors = [it.simple_bind(grad_req=grad_req, **options) for it, options in bindings]
    sizes = [effective_dtype(it.outputs[0]).itemsize for it in executors]
    reference = executors[sizes.index(max(sizes))]

    def draw(like: NDArray) -> _Values:
        law, low = (np.random.uniform, -1) if use_uniform else (np.random.normal, 0)
        return np.asarray(law(low, 1, like.shape) * scale, rand_type)

    def outputs_of(executor: Executor) -> dict[str, Any]:
        return dict(zip(symbols[0].list_outputs(), executor.outputs, strict=True))

    def compare(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        found = results[executors.index(reference)]
        wanted = {name: it.copy() for name, it in found.items() if it is not None}
        for at, result in enumerate(results):
            for name, want in wanted.items():
                want, names = (ground_truth or {}).get(name, want), (f"{name} of {at}", "the truth")
                try:
                    assert_almost_equal(result[name], want, rtol, atol, names, equal_nan)
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    print(error)
        return wanted

    values = {name: draw(it) for name, it in reference.arg_dict.items()} | dict(arg_params or {})
    for executor in executors:
        for name, array in executor.arg_dict.items():
            array[...] = values[name]
        for name, array in executor.aux_dict.items():
            array[...] = (aux_params or {}).get(name, 0)
        executor.forward(is_train=False)
    truth = compare([outputs_of(it) for it in executors])
    if grad_req != "null":
        heads = [draw(it) for it in reference.outputs]
        for executor in executors:
            placed = zip(heads, executor.forward(is_train=True), strict=True)
            executor.backward([nd.array(head, it.context, it.dtype) for head, it in placed])
        truth = compare([outputs_of(it) | it.grad_dict for it in executors])
    return ground_truth or truth


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """The mean seconds of `N` passes, 'whole' or 'forward', at a location or the given shapes."""
    if typ not in ("whole", "forward"):
        raise _ValueError(f"check_speed: `typ` is 'whole' or 'forward', not {typ!r}")
    shapes = {name: it.shape for name, it in (location or {}).items()} | kwargs
    executor = sym.simple_bind(ctx or current_context(), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[...] = location[name] if location else np.random.normal(size=array.shape)
    ends = []
    for _ in range(N + 1):
        outputs = executor.forward(is_train=typ == "whole")
        if typ == "whole":
            executor.backward(outputs)
        nd.waitall()
        ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / N


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether two symbols have the same operators in the same order."""
    first, second = ([it["op"] for it in json.loads(s.tojson())["nodes"]] for s in (sym1, sym2))
    return first == second
