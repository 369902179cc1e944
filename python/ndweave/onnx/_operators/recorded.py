"""The `_ndweave_*` operations of a symbol that was recorded from `np`. Their shapes are fixed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    computing_dtype,
    flip,
    full,
    in_range,
    reduce,
    reshape,
    sliced,
    top_k,
    transpose,
    where,
)
from .._builder import Operand, Unsupported, Value, constant, op
from .._translate import translates
from .elementwise import FUNCTIONS, apply
from .indexing import written
from .reductions import arg_extreme, softmax

# The names in files that `FUNCTIONS` has under NumPy's.
_RENAMED = {
    **{f"a{it}": f"arc{it}" for it in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2"]},
    **{f"bit{it}": f"bitwise_{it}" for it in ["and", "or", "xor"]},
    **{"neg": "negative", "abs": "absolute", "fabs": "absolute", "invert": "bitwise_not"},
    **{"sub": "subtract", "mul": "multiply", "div": "divide", "rem": "mod", "pow": "power"},
    **{"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal"},
    **{"gt": "greater", "ge": "greater_equal", "round": "round_even", "rint": "round_even"},
    **{"is_nan": "isnan", "is_infinite": "isinf", "is_finite": "isfinite", "pow.cube": "cube"},
    **{"sum": "copy", "max": "copy", "min": "copy", "prod": "copy", "std.deviation": "sqrt"},
    "copysign.copy_sign": "copysign",
    "floor_divide.floor_divide_by_positive": "floor_divide",
    "norm.sum_of_abs": "absolute",
    "norm.sum_of_squares": "square",
    "matmul.inner_product": "multiply",
}
_COMBINED = {"sum": "Sum", "product": "Prod", "max": "Max", "min": "Min"}


def _fixed(x: Value) -> list[int]:
    return [x.fixed(axis) for axis in range(x.rank)]


def _positions(shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Value:
    """`offset` plus each coordinate times its stride. An axis without a stride broadcasts."""
    total = constant(offset, np.int64)
    for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
        if stride and extent > 1:
            total += along(arange(extent), axis, len(shape)) * stride
    return total


def _function(name: str, operands: list[Any], dtype: str) -> Value:
    def value(at: int) -> Value:
        return apply("copy", [operands[at]], dtype)

    match name:
        case "where":
            return where(
                apply("not_equal", [operands[0], 0], np.float64), operands[1], operands[2], dtype
            )
        case "one_hot":
            is_on = apply("equal", operands[:2], np.int64)
            return where(is_on, operands[2], operands[3], dtype)
        case "var.sum_of_deviations":
            return apply("square", [value(0) - value(1)], dtype)
        case "any" | "all":
            return apply("not_equal" if name == "any" else "equal", [operands[0], 0], dtype)
        case "nansum" | "nanprod":
            return where(value(0).equals(value(0)), value(0), int(name == "nanprod"))
        case "index":
            return value(0)
        case "gather.clipped":
            return apply("clip", [operands[0], 0, operands[1]], dtype)
        case "gather.from_the_end":
            return where(value(0) < 0, value(0) + value(1), value(0))
    if _RENAMED.get(name, name) not in FUNCTIONS:
        raise Unsupported(f"with the function {name!r}")
    return apply(_RENAMED.get(name, name), operands, dtype)


def _operands(slots: Any, inputs: Sequence[Value], shape: Any) -> list[Operand]:
    """A slot is None for the next input, a number, or the strides that give a position."""
    unused = iter(inputs)
    return [
        next(unused) if it is None else _positions(shape, it) if isinstance(it, tuple) else it
        for it in slots
    ]


@translates("_ndweave_elementwise")
def _elementwise(*inputs: Value, function: str, operands: Any, dtypes: Any, shape: Any) -> Value:
    result = _function(function, _operands(operands, inputs, shape), dtypes[1])
    return result if shape is None else op("Expand", result, shape)


@translates("_ndweave_reduce")
def _reduce(
    *inputs: Value, function: str, operands: Any, dtypes: Any, combine: str, axes: Any, out: Value
) -> Value:
    terms = _function(function, _operands(operands, inputs, None), dtypes[1])
    return reduce(_COMBINED[combine], terms.cast(computing_dtype(out.dtype)), axes)


@translates("_ndweave_extreme _ndweave_product")
def _combined(x: Value, *, combine: str = "product", axes: Any, out: Value) -> Value:
    return reduce(_COMBINED[combine], x.cast(computing_dtype(out.dtype)), axes)


@translates("_ndweave_norm")
def _norm(x: Value, *, axes: Any, out: Value) -> Value:
    return reduce("L2", x.cast(out.dtype), axes) if axes else abs(x)


@translates("_ndweave_arg_extreme")
def _arg_extreme(x: Value, *, axis: int, greatest: bool, out: Value) -> Value:
    return arg_extreme(x, axis, greatest, out.rank == x.rank)


@translates("_ndweave_sort")
def _sort(x: Value, *, axis: int, order: str) -> Value:
    return _top_k(x, axis=axis, order=order, k=None)[0]


@translates("_ndweave_argsort")
def _argsort(x: Value, *, axis: int, order: str) -> Value:
    return _top_k(x, axis=axis, order=order, k=None)[1]


@translates("_ndweave_topk")
def _top_k(x: Value, *, axis: int, order: str, k: int | None) -> list[Value]:
    return top_k(x, x.extent(axis) if k is None else k, axis, order == "ascending")


@translates("_ndweave_softmax")
def _softmax(x: Value, *, axis: int) -> Value:
    return softmax(x, axis)


@translates("_ndweave_log_softmax")
def _log_softmax(x: Value, *, axis: int) -> Value:
    return softmax(x, axis, logarithm=True)


@translates("_ndweave_convert _ndweave_stop_gradient")
def _convert(x: Value, *, out: Value) -> Value:
    return x if x.shape == out.shape else op("Expand", x, _fixed(out))


def _cut(flat: Value, size: int, offset: int, axes: list[tuple[int, int]]) -> Value | None:
    """A view as slices and reshapes, if its (extent, stride) pairs fall by stride and nest."""
    leading: list[int] = []
    for at, (extent, stride) in enumerate(axes):
        reach = sum((e - 1) * s for e, s in axes[at + 1 :])
        # The rows may start early, so that the last of them ends within the array.
        start = min(offset, size - extent * stride)
        offset -= start
        if start < 0 or offset + reach >= stride:
            return None
        rows = flat if extent * stride == size else sliced(flat, -1, start, start + extent * stride)
        leading.append(extent)
        flat, size = reshape(rows, [*leading, stride]), stride
    return reshape(sliced(flat, -1, offset, offset + 1), leading)


@translates("_ndweave_view")
def _view(x: Value, *, placement: Any) -> Value:
    flipped, order, offset, shape, strides = placement
    if 0 in shape:
        return full(shape, 0, x.dtype)
    flat = reshape(transpose(flip(x, flipped), order), [-1])
    moving = [axis for axis, it in enumerate(strides) if it and shape[axis] > 1]
    nested = sorted(moving, key=lambda axis: -abs(strides[axis]))
    backwards = [axis for axis in moving if strides[axis] < 0]
    lowest = offset + sum((shape[axis] - 1) * strides[axis] for axis in backwards)
    axes = [(shape[axis], abs(strides[axis])) for axis in nested]
    if (cut := _cut(flat, math.prod(_fixed(x)), lowest, axes)) is None:
        view = op("Gather", flat, _positions(shape, strides, offset))
    else:
        cut = transpose(cut, map(nested.index, moving))
        view = flip(
            reshape(cut, [it if at in moving else 1 for at, it in enumerate(shape)]), backwards
        )
    is_broadcast = any(it > 1 and axis not in moving for axis, it in enumerate(shape))
    return op("Expand", view, shape) if is_broadcast or cut is None else view


def _updated(x: Value, placement: Any, positions: Value, values: Value) -> Value:
    flipped, order, *_ = placement
    block = written(transpose(flip(x, flipped), order), positions, values)
    return flip(transpose(block, np.argsort(order).tolist()), flipped)


@translates("_ndweave_update")
def _update(x: Value, values: Value, *, placement: Any) -> Value:
    *_, offset, shape, strides = placement
    return _updated(x, placement, op("Expand", _positions(shape, strides, offset), shape), values)


def _selected(
    plan: Any, mode: str, indices: Sequence[Value], shape: Any, strides: Any, offset: int = 0
) -> Value:
    """The positions of the elements that arrays of indices select from a view."""
    result, source_axes, indexed = plan
    total = _positions(result, [0 if it is None else strides[it] for it in source_axes], offset)
    for (axis, _), index in zip(indexed, indices, strict=True):
        # Wrapping takes a negative index from the end.
        total += in_range(index, shape[axis], "clip" if mode == "clip" else "wrap") * strides[axis]
    return op("Expand", total, result)


@translates("_ndweave_gather")
def _gather(x: Value, *indices: Value, plan: Any, mode: str) -> Value:
    shape = _fixed(x)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return op("Gather", reshape(x, [-1]), _selected(plan, mode, indices, shape, strides))


@translates("_ndweave_scatter")
def _scatter(
    x: Value, *others: Value, placement: Any, plan: Any, mode: str, number: float | None
) -> Value:
    *_, offset, shape, strides = placement
    values, *indices = others if number is None else (constant(number, x.dtype), *others)
    return _updated(x, placement, _selected(plan, mode, indices, shape, strides, offset), values)
