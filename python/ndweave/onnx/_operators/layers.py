"""Convolution, pooling, normalisation, activations and dropout."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import (
    along,
    full,
    integers,
    move_axis,
    per_axis,
    reduce,
    reshape,
    shape_of,
    sliced,
    where,
)
from .._builder import Extent, Value, constant, op
from .._nodes import SymbolNode
from .._translate import translates
from .elementwise import apply, gelu, maximum, sqrt


def _is_channels_last(layout: str | None) -> bool:
    return layout is not None and layout.endswith("C")


def _channels_first(x: Value, layout: str | None) -> Value:
    return move_axis(x, -1, 1, x.rank) if _is_channels_last(layout) else x


def _restored(x: Value, layout: str | None, rank: int) -> Value:
    return move_axis(x, 1, -1, rank) if _is_channels_last(layout) else x


def _spatial_axes(x: Value, layout: str | None) -> range:
    return range(1, x.rank - 1) if _is_channels_last(layout) else range(2, x.rank)


@translates("Convolution Convolution_v1 Deconvolution")
def _convolution(
    *inputs: Value,
    kernel: Any,
    stride: Any,
    dilate: Any,
    pad: Any,
    adj: Any,
    target_shape: Any,
    num_group: int,
    layout: str | None,
    node: SymbolNode,
    out: Value,
) -> Value:
    x, weight, *bias = (it.cast(out.dtype) for it in inputs)
    count, size = x.rank - 2, integers(target_shape)
    before = after = [0] * count if any(size) else per_axis(pad, count, 0)
    kind, longer = "Conv", None
    if "Deconvolution" in node.names:
        ends = np.subtract(before, 0 if any(size) else per_axis(adj, count, 0))
        kind, after, longer = "ConvTranspose", ends.clip(0).tolist(), (-ends).clip(0).tolist()
    result = op(
        kind,
        _channels_first(x, layout),
        _channels_first(weight, layout),
        *bias,
        kernel_shape=integers(kernel),
        strides=per_axis(stride, count, 1),
        dilations=per_axis(dilate, count, 1),
        pads=before + after,
        output_padding=longer,
        group=num_group,
    )
    for axis, length in enumerate(per_axis(size, count, 1) if any(size) else (), start=2):
        start = (result.extent(axis) - length + 1) // 2
        result = sliced(result, axis, start, start + length)
    return _restored(result, layout, x.rank)


def _overhang(extent: Extent, kernel: int, stride: int, pad: int, convention: str) -> Extent:
    """How far the last window reaches beyond the padding."""
    padded = extent + 2 * pad
    if convention == "full":
        return (padded - kernel + stride - 1) // stride * stride + kernel - padded
    if convention == "same":
        return (padded - 1) // stride * stride + kernel - padded
    return 0


def _padded(x: Value, before: Sequence[Extent], after: Sequence[Extent], value: float) -> Value:
    return op("Pad", x, [0, 0, *before, 0, 0, *after], value)


def _root(total: Value, power: int) -> Value:
    return total if power == 1 else op("Sign", total) * op("Pow", abs(total), 1 / power)


def _pool(
    x: Value,
    extents: list[Extent],
    window: dict[str, list[int]],
    pad: list[int],
    kind: str,
    convention: str,
    counts_padding: bool,
) -> Value:
    """`kind` is 'max', 'avg' or 'sum'."""
    axes = list(zip(window["kernel_shape"], window["strides"], pad, strict=True))
    beyond = [_overhang(extent, *it, convention) for extent, it in zip(extents, axes, strict=True)]
    is_exact = all(isinstance(it, int) and it == 0 for it in beyond)
    # Runtimes refuse or drop a window that lies wholly in the padding.
    is_plain = all(p < k if is_exact else p + s <= k and convention == "full" for k, s, p in axes)
    size = math.prod(window["kernel_shape"])
    if is_plain and kind == "max":
        return op("MaxPool", x, pads=pad * 2, ceil_mode=int(not is_exact), **window)
    if is_plain and is_exact:
        counts = int(counts_padding or kind == "sum")
        mean = op("AveragePool", x, pads=pad * 2, count_include_pad=counts, **window)
        return mean * size if kind == "sum" else mean

    after = [p + it for p, it in zip(pad, beyond, strict=True)]
    counted = full([1, 1, *extents], 1, x.dtype)
    if kind == "avg" and counts_padding:
        counted = _padded(_padded(counted, pad, pad, 1), [0] * len(pad), beyond, 0)
    else:
        counted = _padded(counted, pad, after, 0)
    shares = op("AveragePool", counted, **window)
    if kind == "max":
        return where(shares > 0, op("MaxPool", _padded(x, pad, after, -math.inf), **window), 0)
    mean = op("AveragePool", _padded(x, pad, after, 0), **window)
    return mean * size if kind == "sum" else mean / maximum(shares, 1 / size)


@translates("Pooling Pooling_v1")
def _pooling(
    x: Value,
    *,
    kernel: Any,
    stride: Any,
    pad: Any,
    pool_type: str,
    global_pool: bool,
    pooling_convention: str,
    p_value: int | None,
    count_include_pad: bool | None,
    layout: str | None,
    node: SymbolNode,
) -> Value:
    rank, extents = x.rank, [x.extent(it) for it in _spatial_axes(x, layout)]
    power, kind = (p_value or 1, "sum") if pool_type == "lp" else (1, pool_type)
    images = _channels_first(x if x.dtype.kind == "f" else x.cast(np.float32), layout)
    images = images if power == 1 else op("Pow", images, power)
    if not global_pool:
        window = {"kernel_shape": integers(kernel), "strides": per_axis(stride, rank - 2, 1)}
        counts_padding = count_include_pad is None or bool(count_include_pad)
        padding = per_axis(pad, rank - 2, 0)
        if is_old := node.operator == "Pooling_v1":
            # The padding is zeros in a maximum too, and a mean is always over the whole kernel.
            images, kind = _padded(images, padding, padding, 0), kind.replace("avg", "sum")
            extents = [it + 2 * more for it, more in zip(extents, padding, strict=True)]
            padding = [0] * len(padding)
        result = _pool(images, extents, window, padding, kind, pooling_convention, counts_padding)
        if is_old and pool_type == "avg":
            result /= math.prod(window["kernel_shape"])
    elif kind == "sum":
        result = reduce("Sum", images, range(2, rank))
    else:
        result = op("GlobalMaxPool" if kind == "max" else "GlobalAveragePool", images)
    return _restored(_root(result, power), layout, rank)


@translates("BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU")
def _batch_norm(
    x: Value, *given: Value, eps: float, fix_gamma: bool, axis: int = 1, node: SymbolNode
) -> Value:
    # A float16 model keeps these in float32, since a variance may be beyond its range.
    dtype = np.result_type(x.dtype, *(it.dtype for it in given))
    gamma, beta, mean, variance = (it.cast(dtype) for it in given)
    if fix_gamma:
        gamma = constant(np.ones(gamma.fixed(0)), dtype)
    if axis % x.rank == 1:
        statistics = (gamma, beta, mean, variance)
        result = op("BatchNormalization", x.cast(dtype), *statistics, epsilon=float(eps))
    else:
        factor = gamma / sqrt(variance + eps)
        mean, factor, beta = (along(it, axis, x.rank) for it in (mean, factor, beta))
        result = (x.cast(dtype) - mean) * factor + beta
    return op("Relu", result) if "ReLU" in node.operator else result


def _standardised(x: Value, axes: Sequence[int], eps: float) -> Value:
    wide = x.cast(np.promote_types(x.dtype, np.float32))
    deviations = wide - reduce("Mean", wide, axes)
    return (deviations / sqrt(reduce("Mean", deviations * deviations, axes) + eps)).cast(x.dtype)


@translates("LayerNorm")
def _layer_norm(*inputs: Value, axis: int, eps: float, out: Value) -> Value:
    x, gamma, beta = (it.cast(out.dtype) for it in inputs)
    last = move_axis(x, axis, -1, x.rank)
    return move_axis(
        op("LayerNormalization", last, gamma, beta, epsilon=float(eps)), -1, axis, x.rank
    )


@translates("InstanceNorm")
def _instance_norm(*inputs: Value, eps: float, out: Value) -> Value:
    return op("InstanceNormalization", *(it.cast(out.dtype) for it in inputs), epsilon=float(eps))


@translates("GroupNorm")
def _group_norm(*inputs: Value, num_groups: int, eps: float, out: Value) -> Value:
    x, gamma, beta = (it.cast(out.dtype) for it in inputs)
    groups = _standardised(reshape(x, [x.extent(0), num_groups, -1]), [2], eps)
    # There is a scale for each group, or one for each channel.
    lines = reshape(groups, [x.extent(0), gamma.extent(0), -1])
    return op("Reshape", lines * along(gamma, 1, 3) + along(beta, 1, 3), shape_of(x))


@translates("LRN")
def _lrn(x: Value, *, alpha: float, beta: float, knorm: float, nsize: int) -> Value:
    images = x if x.rank == 4 else reshape(x, [x.extent(0), x.extent(1), -1, 1])
    result = op("LRN", images, alpha=float(alpha), beta=float(beta), bias=float(knorm), size=nsize)
    return result if x.rank == 4 else op("Reshape", result, shape_of(x))


@translates("Activation")
def _activation(x: Value, *, act_type: str) -> Value:
    return apply("softplus" if act_type == "softrelu" else act_type, [x], x.dtype)


@translates("LeakyReLU")
def _leaky_relu(
    x: Value,
    gamma: Value | None = None,
    *,
    act_type: str,
    slope: float,
    lower_bound: float,
    upper_bound: float,
) -> Value:
    if gamma is not None:
        leading = [1] if gamma.rank == 1 and x.rank > 1 else []
        extents = [*leading, *gamma.extents(), *[1] * x.rank][: x.rank]
        return op("PRelu", x, reshape(gamma.cast(x.dtype), extents))
    if act_type in ("gelu", "selu"):
        return gelu(x) if act_type == "gelu" else op("Selu", x)
    slope = (lower_bound + upper_bound) / 2 if act_type == "rrelu" else slope
    return op("Elu" if act_type == "elu" else "LeakyRelu", x, alpha=float(slope))


@translates("Dropout")
def _dropout(x: Value, *, p: float, mode: str, axes: Any) -> Value:
    if mode != "always" or p == 0:
        return x
    shared = {it % x.rank for it in integers(axes)}
    blank = full([1 if at in shared else x.extent(at) for at in range(x.rank)], 0, np.float32)
    return where(op("RandomUniformLike", blank) < p, 0, x / (1 - p))
