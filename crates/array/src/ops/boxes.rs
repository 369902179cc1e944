//! Boxes in images: their overlaps, the suppression of those that overlap, and pooling over them.

use ndweave_kernel::{Primitive, Value};
use ndweave_layout::{DType, Result, Shape};

use super::nn::dense;
use super::reduce::working_dtype;
use super::run_primitive;
use crate::formula::Arg;
use crate::{Array, formulas, tape, with_device};

formulas! {
    OVERLAP = "box_iou", Float, |left, top, right, bottom, left2, top2, right2, bottom2| {
        let shared = area(left.max(left2), top.max(top2), right.min(right2), bottom.min(bottom2));
        let union = area(left, top, right, bottom) + area(left2, top2, right2, bottom2) - shared;
        shared.eq(0.0).select(shared, shared / union)
    };
}

fn area<'a>(left: Value<'a>, top: Value<'a>, right: Value<'a>, bottom: Value<'a>) -> Value<'a> {
    (right - left).max(0.0) * (bottom - top).max(0.0)
}

/// An array of boxes, as one array for each of left, top, right and bottom.
pub struct Boxes(Vec<Array>);

impl Boxes {
    /// The last axis of `corners`, which is `float32` or `float64`, has the four edges.
    pub fn new(corners: &Array) -> Result<Self> {
        let edges = corners.move_axis(-1, 0)?.copy()?;
        (0..4)
            .map(|edge| edges.at(edge))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The area that two boxes share over the area that they cover. The arrays broadcast.
    pub fn overlap(&self, other: &Self) -> Result<Array> {
        let edges: Vec<_> = self.0.iter().chain(&other.0).map(Arg::Array).collect();
        OVERLAP.with(&edges)?.evaluate()
    }

    /// See [`Primitive::Suppress`]. `classes` and `labels` are `int64`, in the shape of the boxes.
    pub fn suppress(&self, classes: &Array, labels: &Array, threshold: f64) -> Result<Array> {
        let survivors = labels.new_result(labels.shape(), DType::I64)?;
        let inputs: Vec<_> = self.0.iter().chain([classes, labels]).collect();
        let cost = labels
            .size()
            .saturating_mul(labels.shape()[labels.ndim() - 1] * 4);
        run_primitive(
            "box_nms",
            Primitive::Suppress { threshold },
            &inputs,
            &[&survivors],
            cost,
        )?;
        Ok(survivors)
    }
}

/// See [`Primitive::Match`]. The scores are not empty.
pub fn pair_up(scores: &Array, threshold: f64) -> Result<Array> {
    let scores = dense(scores, working_dtype(scores.dtype()))?;
    let partners = scores.new_result(&scores.shape()[..scores.ndim() - 1], DType::I64)?;
    let (primitive, cost) = (
        Primitive::Match { threshold },
        scores.size().saturating_mul(16),
    );
    run_primitive("match", primitive, &[&scores], &[&partners], cost)?;
    Ok(partners)
}

/// See [`Primitive::Peaks`]. The images are not empty.
pub fn peaks(images: &Array, rectangles: &Array) -> Result<Array> {
    let shape = [
        rectangles.shape()[0],
        images.shape()[1],
        rectangles.shape()[1],
    ];
    let positions = images.new_result(&shape, DType::I64)?;
    let inputs = [
        &dense(images, working_dtype(images.dtype()))?,
        &dense(rectangles, DType::I64)?,
    ];
    let cost = positions.size().saturating_mul(256);
    run_primitive("ROIPooling", Primitive::Peaks, &inputs, &[&positions], cost)?;
    Ok(positions)
}

/// How regions of images are pooled. See [`Primitive::Align`].
#[derive(Clone, Copy)]
pub struct Alignment {
    /// The rows and columns of bins in each region.
    pub bins: [usize; 2],
    /// The samples along each side of a bin. `None` takes one for each pixel.
    pub samples: Option<usize>,
    /// Whether each bin has channels of its own, which then lie in the order channel, row, column.
    pub is_position_sensitive: bool,
}

impl Alignment {
    /// From `[batch, channels, height, width]` to `[regions, channels, ..bins]`, which is not empty.
    /// The regions are constants.
    pub fn pool(self, images: &Array, regions: &Array) -> Result<Array> {
        let ([rows, columns], shape) = (self.bins, images.shape());
        let sets = if self.is_position_sensitive {
            rows * columns
        } else {
            1
        };
        let (count, channels) = (regions.shape()[0], shape[1] / sets);
        let mut images = images
            .in_dtype(working_dtype(images.dtype()))?
            .reshape(&[shape[0], channels, sets, shape[2], shape[3]])?
            .move_axis(1, -1)?;
        // With the channels last a sample is a few vectors, which is worth a copy for many samples.
        let bins = count.saturating_mul(rows).saturating_mul(columns);
        if bins.saturating_mul(8) > images.size() / channels {
            images = images.copy()?;
        }
        let regions = tape::unrecorded(|| regions.astype(DType::F64))?;
        let shape = Shape::from_slice(&[count, rows, columns, channels]);
        align(&images, &regions, &shape, self.samples, false)?.move_axis(-1, 1)
    }
}

/// The primitive or its adjoint, each of which is the other's gradient.
fn align(
    values: &Array,
    regions: &Array,
    shape: &[usize],
    samples: Option<usize>,
    adjoint: bool,
) -> Result<Array> {
    const NAME: &str = "ROIAlign";
    let forward = || {
        if values.size() == 0 {
            return with_device(values.device(), || Array::zeros(shape, values.dtype()));
        }
        let result = values.new_result(shape, values.dtype())?;
        let values = if adjoint && !values.is_contiguous() {
            &values.copy()?
        } else {
            values
        };
        let cost = values.size().max(result.size()).saturating_mul(32);
        let primitive = Primitive::Align { samples, adjoint };
        run_primitive(NAME, primitive, &[values, regions], &[&result], cost)?;
        Ok(result)
    };
    tape::record(NAME, &[values], forward, |entry, _| {
        let shape = Shape::from_slice(values.shape());
        entry.gradient(0, [regions], move |seed, [regions]| {
            align(seed, regions, &shape, samples, !adjoint)
        });
    })
}
