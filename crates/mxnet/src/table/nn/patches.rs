//! The windows of images as the columns of a matrix, and back.

use ndweave_array::ops::gather::Selection;
use ndweave_array::ops::nn::Slide;
use ndweave_array::{Array, IndexMode, with_device};
use ndweave_layout::{DType, Dim, Dims, Extent, Result, Shape, Tuple, ensure, rules};

use super::window::{Channels, room, slides};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::DATA;
use crate::table::create::zeros_beside;
use crate::table::sequence::extents;
use crate::{Meta, Operator};

attributes! {
    Unfold { kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()" }
    Fold { output_size: Shape, kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()" }
}

fn windows_along(slide: &Slide, extent: usize) -> Result<usize> {
    Ok(room(slide, extent)? / slide.stride + 1)
}

fn count_windows(slides: &[Slide], image: &[Dim]) -> Result<Dim> {
    (slides.iter().zip(image)).try_fold(Dim::from(1), |count, (slide, extent)| {
        let along = extent.0.map(|extent| windows_along(slide, extent));
        Ok(count.times(Dim(along.transpose()?)))
    })
}

/// For each tap and then each window, the row-major position of its pixel in the `image`, or -1.
fn positions(slides: &[Slide], image: &[usize]) -> Result<Array> {
    let axes = slides.len();
    let steps = |count: usize, distance: usize, axis: usize| {
        let mut line = Shape::from_elem(1, 2 * axes);
        line[axis] = count;
        Array::arange(0, count, 1, DType::I64)?
            .mul(distance)?
            .reshape(&line)
    };
    let mut positions = Array::zeros(&[], DType::I64)?;
    for (axis, (slide, &extent)) in slides.iter().zip(image).enumerate() {
        let windows = steps(windows_along(slide, extent)?, slide.stride, axes + axis)?;
        let along = steps(slide.taps, slide.dilation, axis)?
            .add(windows)?
            .sub(slide.padding)?;
        let is_inside = along
            .ge(0)?
            .logical_and(along.lt(extent)?)?
            .logical_and(positions.ge(0)?)?;
        positions = is_inside.select(positions.mul(extent)?.add(along)?, -1)?;
    }
    positions.reshape(&[1, positions.size()])
}

impl Unfold {
    fn slides(&self) -> Result<Dims<Slide>> {
        slides(&self.kernel, &self.stride, &self.dilate, &self.pad)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let slides = self.slides()?;
        x[0].reshaped(|dims| {
            let dims = Channels::new(None, slides.len())?.of_data(dims)?;
            let rows = dims[1].times(rules::size(&self.kernel).into());
            Ok(Dims::from_slice(&[
                dims[0],
                rows,
                count_windows(&slides, &dims[2..])?,
            ]))
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if x[0].size() == 0 {
            return zeros_beside(x[0], shape);
        }
        let (planes, image) = x[0].shape().split_at(2);
        let positions = with_device(x[0].device(), || positions(&self.slides()?, image))?;
        let pixels = x[0].reshape(&[rules::size(planes), rules::size(image)])?;
        positions
            .ge(0)?
            .select(pixels.take_along_axis(&positions, 1, IndexMode::Clip)?, 0)
    }
}

impl Fold {
    fn slides(&self) -> Result<Dims<Slide>> {
        slides(&self.kernel, &self.stride, &self.dilate, &self.pad)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let (slides, taps) = (self.slides()?, rules::size(&self.kernel));
        let (size, kernel) = (Tuple(&self.output_size), Tuple(&self.kernel));
        ensure!(
            self.output_size.len() == slides.len(),
            Value,
            "`output_size` {size} and `kernel` {kernel} must have as many axes"
        );
        let image: Dims<Dim> = self
            .output_size
            .iter()
            .map(|&extent| extent.into())
            .collect();
        let [batch, rows, _] = extents(&x[0], "data", "(batch, channels * taps, windows)")?;
        x[0].expect(
            "data",
            &[batch, rows, count_windows(&slides, &image)?],
            Some("a column for each window"),
        )?;
        ensure!(
            rows.0.is_none_or(|rows| rows.is_multiple_of(taps)),
            Shape,
            "`data` has {rows} rows, which do not divide by the {taps} taps of `kernel` {kernel}"
        );
        let channels = Dim(rows.0.map(|rows| rows / taps));
        Ok(Meta {
            shape: [batch, channels]
                .into_iter()
                .chain(image)
                .collect::<Dims<_>>()
                .into(),
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if shape.contains(&0) {
            return zeros_beside(x[0], shape);
        }
        let (planes, pixels) = (rules::size(&shape[..2]), rules::size(&shape[2..]));
        // Taps outside the image go to a place after it.
        let sums = zeros_beside(x[0], &[planes, pixels.saturating_add(1)])?;
        let positions = with_device(x[0].device(), || positions(&self.slides()?, &shape[2..]))?;
        let values = x[0].reshape(&[planes, positions.size()])?;
        Selection::along(&sums, &positions, 1)?.add("col2im", &values, IndexMode::Checked)?;
        sums.slice_axis(1, ..pixels)?.copy()
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["im2col"], DATA, "The windows of a convolution as columns, in the shape (batch, channels * taps, windows).")
            .example("nd.array([[[1, 2, 3]]]), kernel=2", "[[[1.0, 2.0], [2.0, 3.0]]]").one(Unfold::rule, Unfold::run),
        define(&["col2im"], DATA, "Images of `output_size`, in which each pixel is the sum of the values that `im2col` would have taken from it.")
            .example("x[None], output_size=3, kernel=2", "[[[1.0, 5.0, 4.0]]]").one(Fold::rule, Fold::run),
    ]
}
