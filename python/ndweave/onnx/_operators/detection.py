"""Anchors, boxes and non-maximum suppression, for a batch of any size."""

import math
from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    at,
    concatenate,
    full,
    least,
    reduce,
    reshape,
    scalar,
    shape_of,
    sliced,
    split,
    top_k,
    unsqueeze,
    where,
)
from .._builder import Extent, Value, constant, op
from .._translate import translates
from .elementwise import exp, maximum, minimum
from .reductions import arg_extreme


def _converted(boxes: Value, source: str, to: str) -> Value:
    """Between the formats 'corner' and 'center'."""
    if source == to:
        return boxes
    a, b = split(boxes, 2, -1)
    return concatenate([(a + b) / 2, b - a] if to == "center" else [a - b / 2, a + b / 2], -1)


def rows_in(table: Value, order: Value) -> Value:
    """From (batch, rows, columns), the rows that `order` names in each table."""
    return op("GatherND", table, unsqueeze(order, -1), batch_dims=1)


def ranks(is_chosen: Value) -> Value:
    """Scores that keep the chosen entries of each row in order, and put the others after them."""
    count = is_chosen.extent(1)
    return where(is_chosen, (scalar(count) - arange(count)).cast(np.float32), -1)


def survivors(corners: Value, is_valid: Value, classes: Value | None, threshold: float) -> Value:
    """Which of the boxes, given best first, no better one of their class suppresses."""
    if threshold >= 1:
        return is_valid
    # ONNX would turn round a box whose corners are crossed, and MXNet gives it no area.
    low, high = split(corners.cast(np.float32), 2, -1)
    corners = concatenate([low, maximum(low, high)], -1)
    # Ranks stand in for the scores, so that ties fall as they do here.
    scores = unsqueeze(ranks(is_valid), 1)
    if classes is not None:
        classes = classes.cast(np.int64)
        present = op("Unique", reshape(classes, [-1]))
        scores = where(unsqueeze(classes, 1).equals(along(present, 1, 3)), scores, -1)
    limits = [constant([it], np.float32) for it in (max(threshold, 0), 0)]
    chosen = op("NonMaxSuppression", corners, scores, [is_valid.extent(1)], *limits, dtype=np.int64)
    places = op("Gather", chosen, [0, 2], axis=1)
    marks = full([places.extent(0)], 1, np.int32)
    return op("ScatterND", full(shape_of(is_valid), 0, np.int32), places, marks).cast(bool)


def _lengthened(x: Value, extra: Extent, value: float) -> Value:
    return op("Pad", x, [0, extra], value, [1])


@translates("_contrib_box_nms")
def _box_nms(
    x: Value,
    *,
    overlap_thresh: float,
    valid_thresh: float,
    topk: int,
    coord_start: int,
    score_index: int,
    id_index: int,
    background_id: int,
    force_suppress: bool,
    in_format: str,
    out_format: str,
    out: Value,
) -> Value:
    if topk == 0:
        return x
    count, stop = x.extent(-2), coord_start + 4
    table = reshape(x.cast(out.dtype), [-1, count, x.extent(-1)])
    scores, candidates = at(table, score_index, 2), count if topk < 0 else least(count, topk)
    is_valid = scores > valid_thresh
    if id_index >= 0:
        is_valid &= ~at(table, id_index, 2).equals(background_id)
    scores, order = top_k(where(is_valid, scores, -math.inf), candidates, 1)
    rows = rows_in(table, order)
    boxes = sliced(rows, 2, coord_start, stop)
    classes = None if id_index < 0 or force_suppress else at(rows, id_index, 2)
    corners = _converted(boxes, in_format, "corner")
    is_kept = survivors(corners, scores > -math.inf, classes, overlap_thresh)
    if in_format != out_format:
        boxes = _converted(boxes, in_format, out_format)
        rows = concatenate([sliced(rows, 2, 0, coord_start), boxes, sliced(rows, 2, stop)], 2)
    places, order = top_k(ranks(is_kept), candidates, 1)
    kept = where(unsqueeze(places > 0, 2), rows_in(rows, order), -1)
    return op("Reshape", _lengthened(kept, count - candidates, -1), shape_of(x))


def _area(low: Value, high: Value) -> Value:
    return reduce("Prod", op("Relu", high - low), [-1], keepdims=False)


@translates("_contrib_box_iou")
def _box_iou(a: Value, b: Value, *, format: str, out: Value) -> Value:
    first, second = (_converted(it.cast(out.dtype), format, "corner") for it in (a, b))
    low, high = split(reshape(first, [-1, 1, 4]), 2, -1)
    other_low, other_high = split(reshape(second, [-1, 4]), 2, -1)
    shared = _area(maximum(low, other_low), minimum(high, other_high))
    union = _area(low, high) + _area(other_low, other_high) - shared
    return reshape(where(shared > 0, shared / union, 0), [*a.extents()[:-1], *b.extents()[:-1]])


def decoded(offsets: Value, anchors: Value, format: str, scales: Any, most: float = -1) -> Value:
    centres, sizes = split(_converted(anchors.cast(offsets.dtype), format, "center"), 2, -1)
    shifts, growths = split(offsets * constant(scales, offsets.dtype), 2, -1)
    halves = exp(minimum(growths, most) if most > 0 else growths) * sizes / 2
    centres = shifts * sizes + centres
    return concatenate([centres - halves, centres + halves], -1)


@translates("_contrib_box_decode")
def _box_decode(
    x: Value,
    anchors: Value,
    *,
    std0: float,
    std1: float,
    std2: float,
    std3: float,
    clip: float,
    format: str,
) -> Value:
    return decoded(x, anchors, format, [std0, std1, std2, std3], clip)


@translates("_contrib_MultiBoxPrior")
def _multibox_prior(
    x: Value, *, sizes: Any, ratios: Any, clip: bool, steps: Any, offsets: Any, out: Value
) -> Value:
    sizes, ratios, dtype = np.ravel(sizes), np.ravel(ratios), out.dtype
    grid = [x.extent(2), x.extent(3)]
    height, width = (scalar(it, dtype) for it in grid)

    def centres(axis: int) -> Value:
        line = arange(grid[axis], dtype) + offsets[axis]
        line = line * steps[axis] if steps[0] > 0 else line / (height, width)[axis]
        return op("Expand", along(line, axis, 4), [*grid, 1, 1])

    shapes = [(it, ratios[0]) for it in sizes] + [(sizes[0], it) for it in ratios[1:]]
    across = constant([[size * ratio**0.5 / 2] for size, ratio in shapes], dtype) * (height / width)
    down = constant([[size / ratio**0.5 / 2] for size, ratio in shapes], dtype)
    middle, halves = concatenate([centres(1), centres(0)], 3), concatenate([across, down], 1)
    corners = reshape(concatenate([middle - halves, middle + halves], 3), [1, -1, 4])
    return op("Clip", corners, 0, 1) if clip else corners


@translates("_contrib_MultiBoxDetection")
def _multibox_detection(
    probabilities: Value,
    offsets: Value,
    anchors: Value,
    *,
    clip: bool,
    threshold: float,
    nms_threshold: float,
    force_suppress: bool,
    variances: Any,
    nms_topk: int,
    out: Value,
) -> Value:
    count, objects = probabilities.extent(2), sliced(probabilities.cast(out.dtype), 1, 1)
    corners = decoded(
        reshape(offsets.cast(out.dtype), [-1, count, 4]), anchors, "corner", variances
    )
    classes = arg_extreme(objects, 1, True, False).cast(out.dtype)
    scores = reduce("Max", objects, [1], keepdims=False)
    is_valid = scores >= threshold
    columns = [unsqueeze(classes, 2), unsqueeze(scores, 2)]
    rows = concatenate([*columns, op("Clip", corners, 0, 1) if clip else corners], 2)
    rows = where(unsqueeze(is_valid, 2), rows, -1)
    order = top_k(ranks(is_valid), count, 1)[1]
    if not 0 < nms_threshold <= 1:
        return rows_in(rows, order)

    # As in MXNet, the best rows overwrite the first valid ones, and the rest stay in their places.
    candidates = least(count, nms_topk) if nms_topk > 0 else count
    order_of_best = top_k(where(is_valid, scores, -math.inf), candidates, 1)[1]
    best = rows_in(rows, order_of_best)
    # This operator suppresses at its threshold too, and ONNX only above it.
    below = float(np.nextafter(np.float32(nms_threshold), np.float32(0)))
    classes = at(best, 0, 2)
    is_kept = survivors(
        sliced(best, 2, 2), classes >= 0, None if force_suppress else classes, below
    )
    labels = _lengthened(where(is_kept, classes, -1), count - candidates, -1)
    rows = rows_in(rows, concatenate([order_of_best, sliced(order, 1, candidates)], 1))
    return concatenate([unsqueeze(labels, 2), sliced(rows, 2, 1)], 2)
