//! Unfolding the windows of images into the columns of a matrix (im2col), and folding them back.

use ndweave_kernel::WindowParams;
use ndweave_layout::{DType, Result, Shape, Tuple, ensure, rules};

use super::window::{check_windows, window_count};
use crate::ops::composite::{check_rank, check_shape, composite, extents, positions};
use crate::ops::gather::Selection;
use crate::{Array, IndexMode};

/// The number of elements in a window, and the number of windows in an `image`.
fn counts(window_params: &[WindowParams], image: &[usize]) -> Result<[usize; 2]> {
    check_windows(window_params)?;
    ensure!(
        window_params.len() == image.len(),
        Shape,
        "a window of {} axes does not fit images of the size {}",
        window_params.len(),
        Tuple(image)
    );
    (window_params.iter().zip(image)).try_fold(
        [1usize; 2],
        |[elements, windows], (axis_params, &extent)| {
            Ok([
                elements.saturating_mul(axis_params.kernel_size),
                windows.saturating_mul(window_count(axis_params, extent)?),
            ])
        },
    )
}

/// For each element of the kernel and then each window, the row-major position of its pixel in the
/// `image`, or -1 in the padding. The result is one row.
fn pixel_positions(window_params: &[WindowParams], image: &[usize]) -> Result<Array> {
    let axes = window_params.len();
    let steps = |count: usize, distance: usize, axis: usize| {
        let mut line = Shape::from_elem(1, 2 * axes);
        line[axis] = count;
        positions(count)?.mul(distance)?.reshape(&line)
    };
    let mut flat = Array::zeros(&[], DType::I64)?;
    for (axis, (axis_params, &extent)) in window_params.iter().zip(image).enumerate() {
        let windows = steps(
            window_count(axis_params, extent)?,
            axis_params.stride,
            axes + axis,
        )?;
        let along = steps(axis_params.kernel_size, axis_params.dilation, axis)?
            .add(windows)?
            .sub(axis_params.padding)?;
        let is_inside = along
            .ge(0)?
            .logical_and(along.lt(extent)?)?
            .logical_and(flat.ge(0)?)?;
        flat = is_inside.select(flat.mul(extent)?.add(along)?, -1)?;
    }
    flat.reshape(&[1, flat.size()])
}

/// The windows of `x`, from (batch, channels, ...) to (batch, channels * kernel elements, windows).
pub fn unfold(x: &Array, window_params: &[WindowParams]) -> Result<Array> {
    composite("unfold", &[x], || {
        check_rank(x, "x", 3, "(batch, channels, ...)")?;
        let (planes, image) = x.shape().split_at(2);
        let [elements, windows] = counts(window_params, image)?;
        let shape = [planes[0], planes[1].saturating_mul(elements), windows];
        if x.size() == 0 {
            return Array::zeros(&shape, x.dtype());
        }
        let sources = pixel_positions(window_params, image)?;
        let pixels = x.reshape(&[rules::size(planes), rules::size(image)])?;
        let is_inside = sources.ge(0)?;
        is_inside
            .select(pixels.take_along_axis(&sources, 1, IndexMode::Clip)?, 0)?
            .reshape(&shape)
    })
}

/// The adjoint of [`unfold`]: images of the size `image`, in which each pixel is the sum of the values
/// that `unfold` would have taken from it.
pub fn fold(columns: &Array, image: &[usize], window_params: &[WindowParams]) -> Result<Array> {
    composite("fold", &[columns], || {
        let [batch, rows, _] = extents(
            columns,
            "columns",
            "(batch, channels * kernel elements, windows)",
        )?;
        let [elements, windows] = counts(window_params, image)?;
        let channels = rows / elements;
        check_shape(
            columns,
            "columns",
            &[batch, channels * elements, windows],
            "whole windows of whole channels",
        )?;
        let shape = [&[batch, channels], image].concat();
        if shape.contains(&0) {
            return Array::zeros(&shape, columns.dtype());
        }
        let (planes, pixels) = (batch * channels, rules::size(image));
        // The position -1 of the padding counts from the end, where there is a spare element for it.
        let sums = Array::zeros(&[planes, pixels.saturating_add(1)], columns.dtype())?;
        let targets = pixel_positions(window_params, image)?;
        let values = columns.reshape(&[planes, targets.size()])?;
        Selection::along(&sums, &targets, 1)?.add("fold", &values, IndexMode::Checked)?;
        sums.slice_axis(1, ..pixels)?.copy()?.reshape(&shape)
    })
}
