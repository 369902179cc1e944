"""Operators that resize, crop and sample images."""

import functools
from typing import Any

import numpy as np

from .._arrays import (
    along,
    arange,
    at,
    concatenate,
    flip,
    full,
    move_axis,
    per_axis,
    reshape,
    scalar,
    sliced,
    transpose,
    where,
)
from .._builder import Extent, Value, constant, op
from .._nodes import SymbolNode
from .._translate import translates


def _resized(x: Value, size: list[Extent], mode: str, coordinates: str) -> Value:
    sizes = [x.extent(0), x.extent(1), *size]
    rounding = "floor" if mode == "nearest" else None
    options = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    return op("Resize", x, None, None, sizes, mode=mode, **options)


@translates("UpSampling")
def _upsampling(
    *inputs: Value, scale: int, num_filter: int, sample_type: str, multi_input_mode: str, out: Value
) -> Value:
    x, *others = (it.cast(out.dtype) for it in inputs)
    if sample_type == "bilinear":
        window = {"strides": [scale] * 2, "pads": [scale // 2] * 4}
        return op("ConvTranspose", x, others[0], group=num_filter or others[0].fixed(0), **window)
    size = [x.extent(2) * scale, x.extent(3) * scale]
    parts = [_resized(it, size, "nearest", "asymmetric") for it in (x, *others)]
    if others and multi_input_mode == "concat":
        return concatenate(parts, 1)
    return functools.reduce(lambda a, b: a + b, parts)


def _new_length(old: Extent, given: int, scale: float | None, mode: str) -> Extent:
    def scaled(length: Extent) -> Extent:
        # In single precision, as the operator does it.
        return reshape((scalar(length, np.float32) * (scale or 1)).cast(np.int64), [1])

    odd = old - old // 2 * 2
    if mode == "odd_scale":
        return scaled(old - odd) + odd
    if mode == "size":
        return given if scale is None else scaled(old)
    change = {"to_even_down": 0 - odd, "to_even_up": odd, "to_odd_down": odd - 1}
    return old + change.get(mode, 1 - odd)


@translates("_contrib_BilinearResize2D")
def _bilinear_resize(
    x: Value,
    like: Value | None = None,
    *,
    height: int,
    width: int,
    scale_height: float | None,
    scale_width: float | None,
    mode: str,
    align_corners: bool,
    out: Value,
) -> Value:
    def length(axis: int, given: int, scale: float | None) -> Extent:
        if isinstance(known := (out.shape or (None,) * 4)[axis], int):
            return known
        return like.extent(axis) if like else _new_length(x.extent(axis), given, scale, mode)

    size = [length(2, height, scale_height), length(3, width, scale_width)]
    coordinates = "align_corners" if align_corners else "pytorch_half_pixel"
    return _resized(x.cast(out.dtype), size, "linear", coordinates)


def _averaging(old: Extent, new: int, dtype: np.dtype[Any]) -> Value:
    """The matrix of (new, old) that takes the mean of each window."""
    windows, length = along(arange(new), 0, 2), scalar(old)
    starts, stops = windows * length // new, ((windows + 1) * length + new - 1) // new
    is_inside = (arange(old) >= starts) & (arange(old) < stops)
    return is_inside.cast(dtype) / (stops - starts).cast(dtype)


@translates("_contrib_AdaptiveAvgPooling2D")
def _adaptive_pooling(x: Value, *, output_size: Any, out: Value) -> Value:
    x, (rows, columns) = x.cast(out.dtype), per_axis(output_size, 2, 1)
    if rows == columns == 1:
        return op("GlobalAveragePool", x)
    across = transpose(_averaging(x.extent(3), columns, x.dtype), [1, 0])
    return _averaging(x.extent(2), rows, x.dtype) @ (x @ across)


@translates("Crop")
def _crop(
    x: Value, like: Value | None = None, *, offset: Any, h_w: Any, center_crop: bool
) -> Value:
    size: list[Extent] = like.extents()[2:] if like else [*per_axis(h_w, 2, 0)]
    middle = [(x.extent(2 + axis) - size[axis]) // 2 for axis in range(2)]
    starts = middle if center_crop else list(offset)
    return op("Slice", x, starts, [starts[0] + size[0], starts[1] + size[1]], [2, 3])


@translates("ROIPooling")
def _roi_pooling(x: Value, rois: Value, *, pooled_size: Any, spatial_scale: float) -> Value:
    shape, scale = per_axis(pooled_size, 2, 1), float(spatial_scale)
    return op("MaxRoiPool", x, rois.cast(x.dtype), pooled_shape=shape, spatial_scale=scale)


@translates("_contrib_ROIAlign")
def _roi_align(
    x: Value,
    rois: Value,
    *,
    pooled_size: Any,
    spatial_scale: float,
    sample_ratio: int,
    position_sensitive: bool,
    aligned: bool,
    out: Value,
) -> Value:
    (rows, columns), images = per_axis(pooled_size, 2, 1), at(rois, 0, 1).cast(np.int64)
    pooled = op(
        "RoiAlign",
        x.cast(out.dtype),
        sliced(rois, 1, 1).cast(out.dtype),
        op("Max", images, 0),
        output_height=rows,
        output_width=columns,
        spatial_scale=float(spatial_scale),
        sampling_ratio=max(sample_ratio, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )
    if position_sensitive:
        # Each bin has channels of its own, which makes a diagonal.
        bins, channels = rows * columns, x.extent(1) // (rows * columns)
        diagonal = sliced(reshape(pooled, [-1, channels, bins * bins]), 2, 0, step=bins + 1)
        pooled = reshape(diagonal, [-1, channels, rows, columns])
    return where(along(images >= 0, 0, 4), pooled, 0)


def _grid(height: Extent, width: Extent, dtype: np.dtype[Any]) -> tuple[Value, Value]:
    """The column and the row of each pixel, as (2, height, width), and half of each side."""
    lines = (arange(width, dtype), along(arange(height, dtype), 0, 2))
    pixels = concatenate([op("Expand", it, [1, height, width]) for it in lines], 0)
    sides = concatenate([reshape(scalar(it - 1, dtype), [1, 1, 1]) for it in (width, height)], 0)
    return pixels, sides / 2


@translates("GridGenerator")
def _grid_generator(x: Value, *, transform_type: str, target_shape: Any) -> Value:
    if transform_type == "warp":
        pixels, halves = _grid(x.extent(2), x.extent(3), x.dtype)
        return (x + pixels) / halves - 1
    height, width = per_axis(target_shape, 2, 1)
    pixels, halves = _grid(height, width, x.dtype)
    points = reshape(pixels / op("Max", halves, 0.5) - 1, [2, -1])
    points = concatenate([points, full([1, height * width], 1, x.dtype)], 0)
    return reshape(reshape(x, [-1, 2, 3]) @ points, [-1, 2, height, width])


@translates("BilinearSampler")
def _bilinear_sampler(x: Value, grid: Value) -> Value:
    return op("GridSample", x, move_axis(grid.cast(x.dtype), 1, -1, 4), align_corners=1)


@translates("SpatialTransformer")
def _spatial_transformer(x: Value, loc: Value, *, target_shape: Any) -> Value:
    grid = _grid_generator(loc, transform_type="affine", target_shape=target_shape)
    return _bilinear_sampler(x, grid)


@translates("_image_to_tensor")
def _to_tensor(x: Value) -> Value:
    return move_axis(x.cast(np.float32), -1, -3, x.rank) / 255


@translates("_image_normalize")
def _normalize(x: Value, *, mean: Any, std: Any, out: Value) -> Value:
    channels = x.fixed(-3)
    mean, std = (np.ravel(it)[:channels, None, None] for it in (mean, std))
    return (x.cast(out.dtype) - constant(mean, out.dtype)) / constant(std, out.dtype)


@translates("_image_flip_left_right _image_flip_top_bottom")
def _image_flip(x: Value, *, node: SymbolNode) -> Value:
    return flip(x, [-2 if node.operator.endswith("right") else -3])


@translates("_image_crop")
def _image_crop(image: Value, *, x: int, y: int, width: int, height: int) -> Value:
    return op("Slice", image, [y, x], [y + height, x + width], [-3, -2])
