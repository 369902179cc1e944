"""Reductions, softmax, sorting and running sums."""

import math
from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    computing_dtype,
    full,
    integers,
    product,
    reduce,
    reshape,
    scalar,
    shape_of,
    sliced,
    squeeze,
    top_k,
    where,
)
from .._builder import Unsupported, Value, op
from .._nodes import SymbolNode
from .._translate import translates
from .elementwise import sqrt

_KINDS = {
    "Sum": "sum nansum _square_sum _np_sum",
    "Prod": "prod nanprod _np_prod _np_product",
    "Mean": "mean _npi_mean",
    "Max": "max any _np_max _np_amax _np_any _np_sometrue",
    "Min": "min all _np_min _np_amin _np_all",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}


def _axes(x: Value, axis: Any, node: SymbolNode, exclude: bool = False) -> list[int]:
    # An empty tuple means every axis in `nd`, and none in `np`.
    if axis is None or (axis == () and not node.operator.startswith("_np")):
        return list(range(x.rank))
    named = {it % max(x.rank, 1) for it in integers(axis)}
    return [it for it in range(x.rank) if (it in named) != bool(exclude)]


def _real(x: Value, out: Value) -> Value:
    return x.cast(out.dtype if out.dtype.kind == "f" else np.float64)


@translates(" ".join(_KIND_OF))
def _reduce(
    x: Value,
    *,
    axis: Any,
    keepdims: bool,
    exclude: bool,
    initial: float | None,
    node: SymbolNode,
    out: Value,
) -> Value:
    name = next(it for it in node.names if it in _KIND_OF)
    kind, axes = _KIND_OF[name], _axes(x, axis, node, exclude)
    if name.endswith(("any", "all", "sometrue")):
        x = x.cast(bool).cast(np.int32)
    else:
        x = _real(x, out) if kind == "Mean" else x.cast(computing_dtype(out.dtype))
    if name.startswith("nan"):
        x = where(x.equals(x), x, int(kind == "Prod"))
    result = reduce(kind, x * x if name == "_square_sum" else x, axes, bool(keepdims))
    if initial is None:
        return result
    return op({"Sum": "Add", "Prod": "Mul"}.get(kind, kind), result, initial)


def _moments(x: Value, axes: list[int], keepdims: bool, ddof: int = 0) -> list[Value]:
    mean = reduce("Mean", x, axes)
    deviations = x - mean
    count = scalar(product(map(x.extent, axes)) - ddof, x.dtype)
    variance = reduce("Sum", deviations * deviations, axes, keepdims) / count
    return [mean if keepdims else squeeze(mean, *axes), variance]


@translates("var std _npi_var _npi_std")
def _variance(
    x: Value, *, axis: Any, keepdims: bool, ddof: int = 0, node: SymbolNode, out: Value
) -> Value:
    variance = _moments(_real(x, out), _axes(x, axis, node), bool(keepdims), ddof)[1]
    return sqrt(variance) if node.operator.endswith("std") else variance


@translates("moments")
def _both(x: Value, *, axes: Any, keepdims: bool, node: SymbolNode, out: Value) -> list[Value]:
    return _moments(_real(x, out), _axes(x, axes, node), bool(keepdims))


@translates("norm")
def _norm(x: Value, *, ord: int, axis: Any, keepdims: bool, node: SymbolNode, out: Value) -> Value:
    return reduce(f"L{ord}", _real(x, out), _axes(x, axis, node), bool(keepdims))


@translates("_npi_norm")
def _np_norm(x: Value, *, ord: float, axis: Any, keepdims: bool, flag: int, out: Value) -> Value:
    """`flag` is -2 for the norm of all values, 1 for Frobenius's and 2 for the nuclear one."""
    last = range(x.rank) if flag == -2 else range(x.rank)[-2:]
    axes, sizes = list(last) if axis is None else integers(axis), abs(_real(x, out))
    extreme = "Max" if ord > 0 else "Min"
    if flag == 1 or (flag == -2 and axis is None) or (ord == 2 and len(axes) == 1):
        result = reduce("L2", sizes, axes)
    elif len(axes) == 2:
        if flag == 2 or abs(ord) == 2:
            raise Unsupported("with an order that needs singular values")
        summed, compared = axes if abs(ord) == 1 else axes[::-1]
        result = reduce(extreme, reduce("Sum", sizes, [summed]), [compared])
    elif math.isinf(ord):
        result = reduce(extreme, sizes, axes)
    elif ord == 0:
        result = reduce("Sum", (sizes > 0).cast(sizes.dtype), axes)
    else:
        result = op("Pow", reduce("Sum", op("Pow", sizes, ord), axes), 1 / ord)
    return result if keepdims else squeeze(result, *axes)


@translates("_npi_average")
def _average(
    x: Value, weights: Value | None = None, *, axis: Any, node: SymbolNode, out: Value
) -> list[Value]:
    x, axes = _real(x, out), _axes(x, axis, node)
    shares = full([], 1, x.dtype) if weights is None else weights.cast(x.dtype)
    if weights is not None and weights.rank < x.rank:
        shares = along(shares, axes[0], x.rank)
    total = reduce("Sum", op("Expand", shares, shape_of(x)), axes, keepdims=False)
    return [reduce("Sum", x * shares, axes, keepdims=False) / total, total]


@translates("L2Normalization")
def _l2_normalization(x: Value, *, eps: float, mode: str) -> Value:
    axes = {"instance": range(1, x.rank), "channel": [1], "spatial": range(2, x.rank)}[mode]
    return x / sqrt(reduce("Sum", x * x, list(axes)) + eps)


def softmax(x: Value, axis: int, logarithm: bool = False) -> Value:
    return op("LogSoftmax" if logarithm else "Softmax", x, axis=axis)


@translates("softmax log_softmax softmin")
def _softmax(
    x: Value,
    length: Value | None = None,
    *,
    axis: int,
    temperature: float | None,
    node: SymbolNode,
    out: Value,
) -> Value:
    x = x.cast(np.promote_types(x.dtype, out.dtype))
    scores = x if temperature in (None, 1) else x / (temperature or 1)
    if length is None:
        scores = -scores if "softmin" in node.names else scores
        return softmax(scores, axis, "log_softmax" in node.names)
    positions = along(arange(x.extent(axis)), axis, x.rank)
    counts = reshape(
        length.cast(np.int64), [*x.extents()[: axis % x.rank], 1, *x.extents()[axis % x.rank + 1 :]]
    )
    is_inside = positions < counts
    return where(is_inside, softmax(where(is_inside, scores, -math.inf), axis), 0)


@translates("SoftmaxActivation")
def _softmax_activation(x: Value, *, mode: str) -> Value:
    return softmax(x, 1 if mode == "channel" else -1)


@translates("SoftmaxOutput")
def _softmax_output(x: Value, *, multi_output: bool, preserve_shape: bool) -> Value:
    if multi_output or preserve_shape or x.rank == 2:
        return softmax(x, 1 if multi_output else -1)
    return op("Reshape", softmax(op("Flatten", x), 1), shape_of(x))


def arg_extreme(x: Value, axis: int, greatest: bool, keepdims: bool) -> Value:
    wide, kind = x.cast(computing_dtype(x.dtype)), "ArgMax" if greatest else "ArgMin"
    return op(kind, wide, axis=axis, keepdims=int(keepdims), dtype=np.int64)


@translates("argmax argmin _npi_argmax _npi_argmin")
def _arg(x: Value, *, axis: int | None, keepdims: bool, node: SymbolNode, out: Value) -> Value:
    greatest = node.operator.endswith("max")
    if axis is None or x.rank == 0:
        return reshape(arg_extreme(reshape(x, [-1]), 0, greatest, True), [1] * out.rank)
    return arg_extreme(x, axis, greatest, bool(keepdims))


@translates("argmax_channel")
def _argmax_channel(x: Value) -> Value:
    return arg_extreme(x, -1, True, False)


@translates("sort argsort _npi_sort _npi_argsort")
def _sort(x: Value, *, axis: int | None, is_ascend: bool, node: SymbolNode) -> Value:
    x, axis = (reshape(x, [-1]), 0) if axis is None else (x, axis)
    return top_k(x, x.extent(axis), axis, is_ascend)["argsort" in node.operator]


@translates("topk")
def _topk(
    x: Value, *, axis: int | None, k: int, ret_typ: str, is_ascend: bool
) -> Value | list[Value]:
    lines, axis = (reshape(x, [-1]), 0) if axis is None else (x, axis)
    values, positions = top_k(lines, k if k > 0 else lines.extent(axis), axis, is_ascend)
    if ret_typ != "mask":
        return {"value": [values], "indices": [positions], "both": [values, positions]}[ret_typ]
    zeros, ones = full(shape_of(lines), 0, np.int32), full(shape_of(positions), 1, np.int32)
    return op("Reshape", op("ScatterElements", zeros, positions, ones, axis=axis), shape_of(x))


@translates("_np_cumsum _ndweave_cumsum")
def _cumsum(x: Value, *, axis: int | None, out: Value) -> Value:
    x = x.cast(computing_dtype(out.dtype))
    return op("CumSum", reshape(x, [-1]) if axis is None else x, scalar(axis or 0))


@translates("_npi_diff")
def _diff(x: Value, *, n: int = 1, axis: int = -1) -> Value:
    x = x.cast(computing_dtype(x.dtype))
    for _ in range(n):
        x = sliced(x, axis, 1) - sliced(x, axis, 0, -1)
    return x
