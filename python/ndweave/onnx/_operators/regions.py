"""Region proposals and deformable convolution."""

import math
from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    at,
    concatenate,
    flip,
    least,
    move_axis,
    per_axis,
    reduce,
    reshape,
    sliced,
    split,
    take_along,
    top_k,
    unsqueeze,
    where,
)
from .._builder import Extent, Value, constant, op, vector
from .._translate import translates
from .detection import decoded, ranks, rows_in, survivors
from .elementwise import apply, maximum, minimum


def _cells(height: Extent, width: Extent, dtype: np.dtype[Any]) -> Value:
    """The column and the row of each cell, as (height, width, 2)."""
    lines = (along(arange(width, dtype), 1, 3), along(arange(height, dtype), 0, 3))
    return concatenate([op("Expand", it, [height, width, 1]) for it in lines], 2)


def _either(truths: Value) -> Value:
    return unsqueeze(at(truths, 0, -1) | at(truths, 1, -1), -1)


def _anchor_sizes(stride: int, scales: Any, ratios: Any) -> list[list[float]]:
    sizes = []
    for ratio in np.ravel(ratios):
        width = math.floor(math.sqrt(math.floor(stride**2 / ratio)) + 0.5)
        sizes += [[width * it, math.floor(width * ratio + 0.5) * it] for it in np.ravel(scales)]
    return sizes


@translates("_contrib_Proposal _contrib_MultiProposal")
def _proposal(
    *inputs: Value,
    rpn_pre_nms_top_n: int,
    rpn_post_nms_top_n: int,
    threshold: float,
    rpn_min_size: int,
    scales: Any,
    ratios: Any,
    feature_stride: int,
    iou_loss: bool,
    out: Value,
) -> list[Value]:
    """A box's corners are the first and the last pixel that it covers."""
    scores, offsets, images = (it.cast(out.dtype) for it in inputs)
    sizes, (batch, _, height, width) = (
        _anchor_sizes(feature_stride, scales, ratios),
        scores.extents(),
    )
    scores, offsets = (
        reshape(move_axis(it, 1, -1, 4), [batch, height, width, len(sizes), -1])
        for it in (sliced(scores, 1, len(sizes)), offsets)
    )
    cells, halves = unsqueeze(_cells(height, width, out.dtype), 2), constant(sizes, out.dtype) / 2
    centres = cells * feature_stride + (feature_stride - 1) / 2
    anchors = concatenate([centres - halves, centres + halves], -1)
    edges = split(anchors + offsets if iou_loss else decoded(offsets, anchors, "corner", 1), 2, -1)

    images = reshape(images, [-1, 1, 1, 1, 3])
    image, smallest = flip(sliced(images, -1, 0, 2), [-1]), sliced(images, -1, 2) * rpn_min_size
    first, last = (maximum(minimum(it, image - 1), 0) for it in (edges[0] + 0.5, edges[1] - 0.5))
    is_small = _either(last - first + 1 < smallest)
    is_padding = _either(cells >= apply("trunc", [image / feature_stride], out.dtype))
    margin, scores = where(is_small, smallest / 2, 0), where(is_small | is_padding, -1, scores)
    rows = reshape(concatenate([first - margin, last + margin, scores], -1), [batch, -1, 5])

    count = height * width * len(sizes)
    count = least(count, rpn_pre_nms_top_n) if rpn_pre_nms_top_n > 0 else count
    scores, order = top_k(at(rows, 4, 2), count, 1)
    rows = rows_in(rows, order)
    corners = sliced(rows, 2, 0, 4) + constant([0, 0, 1, 1], out.dtype)
    is_kept = survivors(corners, scores > -math.inf, None, threshold)
    # If too few boxes stay, they are repeated.
    kept = maximum(reduce("Sum", is_kept.cast(np.int64), [1]), 1)
    turns = op("Mod", arange(rpn_post_nms_top_n), kept)
    best = rows_in(rows, take_along(top_k(ranks(is_kept), count, 1)[1], turns, 1))
    owners = op("Expand", along(arange(batch, out.dtype), 0, 3), [1, rpn_post_nms_top_n, 1])
    table = reshape(concatenate([owners, best], 2), [-1, 6])
    return [sliced(table, 1, 0, 5), sliced(table, 1, 5)]


@translates("_contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution")
def _deformable_convolution(
    *inputs: Value,
    kernel: Any,
    stride: Any,
    dilate: Any,
    pad: Any,
    num_group: int,
    num_deformable_group: int,
    no_bias: bool,
    out: Value,
) -> Value:
    """Samples what each element of the kernel reads, and then convolves that with 1x1 filters."""
    x, offsets, *others = (it.cast(out.dtype) for it in inputs)
    bias = None if no_bias else others.pop()
    *mask, weight = others
    batch, channels, *sides = x.extents()
    (_, _, height, width), taps = offsets.extents(), math.prod(kernel)
    # Coordinates are a column and then a row here, as `GridSample` has them.
    steps, gaps, margins = (
        np.array(per_axis(given, 2, usual)[::-1])
        for given, usual in ((stride, 1), (dilate, 1), (pad, 0))
    )
    within = (
        np.indices(kernel).reshape(2, taps, 1, 1).transpose(1, 2, 3, 0)[..., ::-1] * gaps - margins
    )
    regular = _cells(height, width, x.dtype) * constant(steps, x.dtype) + constant(within, x.dtype)
    shifts = flip(move_axis(reshape(offsets, [-1, taps, 2, height, width]), 2, -1, 5), [-1])
    points = reshape(regular + shifts, [-1, taps * height, width, 2])
    limits = vector(sides[::-1]).cast(x.dtype)

    images = reshape(x, [-1, channels // num_deformable_group, *sides])
    beyond = "zeros" if mask else "border"
    samples = op("GridSample", images, (2 * points + 1) / limits - 1, padding_mode=beyond)
    layout = [-1, 1, taps * height, width]
    if mask:
        samples *= reshape(mask[0], layout)
    else:
        samples = where(reshape(_either((points < 0) | (points >= limits)), layout), 0, samples)
    patches = reshape(samples, [batch, channels * taps, height, width])
    return op("Conv", patches, reshape(weight, [weight.extent(0), -1, 1, 1]), bias, group=num_group)
