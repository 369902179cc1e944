//! Unfolding the windows of images into the columns of a matrix (im2col), and folding them back.

use ndweave_kernel::Slide;
use ndweave_layout::{DType, Result, Shape, Tuple, ensure, rules};

use super::window::{check_windows, window_count};
use crate::ops::composite::{check_rank, check_shape, composite, extents, positions};
use crate::ops::gather::Selection;
use crate::{Array, IndexMode};

/// The number of elements in a window, and the number of windows in an `image`.
fn counts(slides: &[Slide], image: &[usize]) -> Result<[usize; 2]> {
    check_windows(slides)?;
    ensure!(
        slides.len() == image.len(),
        Shape,
        "a window of {} axes does not fit images of the size {}",
        slides.len(),
        Tuple(image)
    );
    (slides.iter().zip(image)).try_fold([1usize; 2], |[elements, windows], (slide, &extent)| {
        Ok([
            elements.saturating_mul(slide.taps),
            windows.saturating_mul(window_count(slide, extent)?),
        ])
    })
}

/// For each element of the kernel and then each window, the row-major position of its pixel in the
/// `image`, or -1 in the padding. The result is one row.
fn pixel_positions(slides: &[Slide], image: &[usize]) -> Result<Array> {
    let axes = slides.len();
    let steps = |count: usize, distance: usize, axis: usize| {
        let mut line = Shape::from_elem(1, 2 * axes);
        line[axis] = count;
        positions(count)?.mul(distance)?.reshape(&line)
    };
    let mut flat = Array::zeros(&[], DType::I64)?;
    for (axis, (slide, &extent)) in slides.iter().zip(image).enumerate() {
        let windows = steps(window_count(slide, extent)?, slide.stride, axes + axis)?;
        let along = steps(slide.taps, slide.dilation, axis)?
            .add(windows)?
            .sub(slide.padding)?;
        let is_inside = along
            .ge(0)?
            .logical_and(along.lt(extent)?)?
            .logical_and(flat.ge(0)?)?;
        flat = is_inside.select(flat.mul(extent)?.add(along)?, -1)?;
    }
    flat.reshape(&[1, flat.size()])
}

/// The windows of `x`, from (batch, channels, ...) to (batch, channels * kernel elements, windows).
pub fn unfold(x: &Array, slides: &[Slide]) -> Result<Array> {
    composite("unfold", &[x], || {
        check_rank(x, "x", 3, "(batch, channels, ...)")?;
        let (planes, image) = x.shape().split_at(2);
        let [elements, windows] = counts(slides, image)?;
        let shape = [planes[0], planes[1].saturating_mul(elements), windows];
        if x.size() == 0 {
            return Array::zeros(&shape, x.dtype());
        }
        let sources = pixel_positions(slides, image)?;
        let pixels = x.reshape(&[rules::size(planes), rules::size(image)])?;
        let is_inside = sources.ge(0)?;
        is_inside
            .select(pixels.take_along_axis(&sources, 1, IndexMode::Clip)?, 0)?
            .reshape(&shape)
    })
}

/// The adjoint of [`unfold`]: images of the size `image`, in which each pixel is the sum of the values
/// that `unfold` would have taken from it.
pub fn fold(columns: &Array, image: &[usize], slides: &[Slide]) -> Result<Array> {
    composite("fold", &[columns], || {
        let [batch, rows, _] = extents(
            columns,
            "columns",
            "(batch, channels * kernel elements, windows)",
        )?;
        let [elements, windows] = counts(slides, image)?;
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
        let targets = pixel_positions(slides, image)?;
        let values = columns.reshape(&[planes, targets.size()])?;
        Selection::along(&sums, &targets, 1)?.add("fold", &values, IndexMode::Checked)?;
        sums.slice_axis(1, ..pixels)?.copy()?.reshape(&shape)
    })
}
