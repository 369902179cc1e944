"""Operators that make an array from a shape. With a fixed shape they are constants instead."""

import numpy as np

from .._arrays import arange, full, product, reshape, scalar, shape_of
from .._builder import Extent, Unsupported, Value, op
from .._nodes import SymbolNode
from .._translate import Export, translates


@translates("_zeros _ones _full _npi_zeros _npi_ones _npi_full _zeros_without_dtype")
def _filled(*, value: float | None, node: SymbolNode, out: Value, export: Export) -> Value:
    return full(export.extents(out), value or int("ones" in node.operator), out.dtype)


@translates("zeros_like ones_like _npi_full_like")
def _filled_like(x: Value, *, fill_value: float | None, node: SymbolNode, out: Value) -> Value:
    return full(shape_of(x), fill_value or int("ones" in node.operator), out.dtype)


def _steps(count: Extent, start: float, step: float, repeat: int, out: Value) -> Value:
    positions = arange(count) if repeat == 1 else arange(count) // repeat
    return positions.cast(np.float64 if out.dtype.itemsize == 8 else np.float32) * step + start


@translates("_arange _npi_arange")
def _arange(*, start: float, step: float, repeat: int, out: Value, export: Export) -> Value:
    return _steps(export.extents(out)[0], start, step, repeat, out)


@translates("_contrib_arange_like")
def _arange_like(
    x: Value, *, start: float, step: float, repeat: int, axis: int | None, out: Value
) -> Value:
    extents = x.extents() if axis is None else [x.extent(axis)]
    steps = _steps(product(extents), start, step, repeat, out)
    return steps if len(extents) == 1 else reshape(steps, extents)


@translates("shape_array")
def _shape_array(x: Value) -> Value:
    return shape_of(x)


@translates("size_array")
def _size_array(x: Value) -> Value:
    return op("Size", x, dtype=np.int64)


@translates("_contrib_div_sqrt_dim")
def _div_sqrt_dim(x: Value) -> Value:
    return x / op("Sqrt", scalar(x.extent(-1), x.dtype))


@translates("_random_uniform _random_normal _npi_uniform _npi_normal")
@translates("_random_uniform_like _random_normal_like")
def _random(
    *like: Value,
    low: float = 0,
    high: float = 1,
    loc: float = 0,
    scale: float = 1,
    node: SymbolNode,
    out: Value,
    export: Export,
) -> Value:
    """The runtime draws with a generator of its own."""
    if like and not node.operator.endswith("_like"):
        raise Unsupported("with arrays as the parameters of its distribution")
    blank = full(shape_of(like[0]) if like else export.extents(out), 0, np.float32)
    if "uniform" in node.operator:
        return op("RandomUniformLike", blank, low=float(low), high=float(high))
    return op("RandomNormalLike", blank, mean=float(loc), scale=float(scale))
