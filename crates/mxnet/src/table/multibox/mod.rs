//! The operators of the single-shot detector: its anchors, its training targets and its detections.
//! No gradient passes through any of them.

mod detection;
mod target;

use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, tape, with_device};
use ndweave_layout::{Dim, Dims, Extent, Result, Tuple, ensure, error};

use self::detection::Detection;
use self::target::Target;
use super::DATA;
use super::resize::image_extents;
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Prior {
        sizes: Vec<f64> = "(1,)", ratios: Vec<f64> = "(1,)", clip: bool = "False",
        steps: Vec<f64> = "(-1, -1)", offsets: Vec<f64> = "(0.5, 0.5)",
    }
}

/// An attribute that must have `N` numbers.
fn numbers<const N: usize>(name: &str, given: &[f64]) -> Result<[f64; N]> {
    (given.try_into()).map_err(|_| {
        error!(
            Value,
            "`{name}` must have {N} numbers, not {}",
            Tuple(given)
        )
    })
}

/// The batch and the anchors, from the anchors and the `scores` of each class at each of them.
fn batch_and_anchors(anchor: &Meta, scores: &Meta, name: &str) -> Result<[Dim; 2]> {
    let [batch, classes, anchors] = extents(scores, name, "(batch, classes, anchors)")?;
    ensure!(
        classes != 0.into(),
        Shape,
        "`{name}` of the shape {} has no class for the background",
        scores.shape
    );
    anchor.expect(
        "anchor",
        &[1.into(), anchors, 4.into()],
        Some("the same corners for each image"),
    )?;
    let [_, given, _] = extents(anchor, "anchor", "(1, anchors, 4)")?;
    Ok([batch, anchors.unify(given).unwrap_or(anchors)])
}

/// The x and y of boxes' centres, and their widths and heights.
fn centres_and_sizes(corners: &Array) -> Result<[Array; 2]> {
    let pairs = corners.split(2, -1)?;
    Ok([pairs[0].add(&pairs[1])?.mul(0.5)?, pairs[1].sub(&pairs[0])?])
}

/// Pairs of numbers, in the dtype and on the device of `like`.
fn pairs_beside(like: &Array, numbers: &[f64]) -> Result<Array> {
    let pairs = with_device(like.device(), || {
        Array::from_slice(numbers, &[numbers.len() / 2, 2])
    });
    pairs?.into_dtype(like.dtype())
}

/// Runs `body` without recording, on the inputs' device.
fn constant<R>(x: &[&Array], body: impl FnOnce() -> Result<R>) -> Result<R> {
    tape::unrecorded(|| with_device(x[0].device(), body))
}

impl Prior {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        numbers::<2>("offsets", &self.offsets)?;
        let [down, across] = numbers("steps", &self.steps)?;
        ensure!(
            (down > 0.0) == (across > 0.0),
            Value,
            "give both `steps` or neither, not {}",
            Tuple(&self.steps)
        );
        ensure!(
            !self.sizes.is_empty() && !self.ratios.is_empty(),
            Value,
            "`sizes` and `ratios` each need a number"
        );
        let [_, _, height, width] = image_extents(&x[0], "data")?;
        let each = self.sizes.len() + self.ratios.len() - 1;
        Ok(Meta {
            shape: Dims::from_slice(&[1.into(), height.times(width).times(each.into()), 4.into()])
                .into(),
            dtype: x[0].dtype.map(mean_dtype),
        })
    }

    fn run(&self, images: &Array) -> Result<Array> {
        let (grid, dtype) = (&images.shape()[2..], working_dtype(images.dtype()));
        let centres = |axis: usize| {
            let step = Some(self.steps[axis]).filter(|&step| step > 0.0);
            let cells = Array::arange(0, grid[axis], 1, dtype)?.add(self.offsets[axis])?;
            let line = cells.mul(step.unwrap_or(1.0 / grid[axis] as f64))?;
            line.expand_dims(1 - axis as isize)?.broadcast_to(grid)
        };
        let centres = Array::stack(&[centres(1)?, centres(0)?], 2)?.expand_dims(2)?;
        let shapes = self.sizes.iter().map(|size| (size, &self.ratios[0]));
        let shapes = shapes.chain(self.ratios[1..].iter().map(|ratio| (&self.sizes[0], ratio)));
        let aspect = grid[0] as f64 / grid[1] as f64;
        let halves = shapes.flat_map(|(size, ratio)| {
            [
                size * aspect * ratio.sqrt() / 2.0,
                size / ratio.sqrt() / 2.0,
            ]
        });
        let halves = pairs_beside(&centres, &halves.collect::<Vec<_>>())?;
        let corners = Array::concatenate(&[centres.sub(&halves)?, centres.add(&halves)?], 3)?;
        if self.clip {
            corners.clip(0, 1)
        } else {
            Ok(corners)
        }
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_MultiBoxPrior"], DATA,
            "The corners of anchor boxes around each pixel, as fractions of the image: each of `sizes` at the first ratio, then the other `ratios` at the first size.")
            .example("nd.zeros((1, 3, 1, 1)), sizes=[0.5]", "[[[0.25, 0.25, 0.75, 0.75]]]").one(Prior::rule, |a, x, _| constant(x, || a.run(x[0]))),
        define(&["_contrib_MultiBoxTarget"], &["anchor", "label", "cls_pred"],
            "What a detector should predict at each anchor: 4 offsets, a mask for them, and a class, which is 0 for the background. A row of `label` is a class and 4 corners, and a class of -1 ends the rows. \
             Each object gets its best free anchor, and any that it overlaps by more than `overlap_threshold`. A positive `negative_mining_ratio` keeps only the hardest background anchors.")
            .example("nd.array([[[0, 0, 1, 1]]]), nd.array([[[2, 0, 0, 1, 1]]]), nd.zeros((1, 4, 1))", "[[[0.0, 0.0, 0.0, 0.0]], [[1.0, 1.0, 1.0, 1.0]], [[3.0]]]")
            .several(Target::rule, |a, x| constant(x, || a.run(x))),
        define(&["_contrib_MultiBoxDetection"], &["cls_prob", "loc_pred", "anchor"],
            "A row of a class, a score and 4 corners for each anchor, by falling score. The class is -1 for a row that is suppressed or scores under `threshold`. \
             Class 0 of `cls_prob` is the background, whatever `background_id` says, as in MXNet.")
            .example("nd.array([[[0.25], [0.75]]]), nd.zeros((1, 4)), nd.array([[[0, 0, 1, 1]]])", "[[[0.0, 0.75, 0.0, 0.0, 1.0, 1.0]]]")
            .one(Detection::rule, |a, x, shape| constant(x, || a.run(x, shape))),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    (
        "_contrib_MultiBoxPrior",
        &[&[2, 3, 4, 5]],
        "sizes=(0.5,0.2) ratios=(1,2)",
    ),
    (
        "_contrib_MultiBoxTarget",
        &[&[1, 6, 4], &[2, 3, 5], &[2, 8, 6]],
        "negative_mining_ratio=3",
    ),
    (
        "_contrib_MultiBoxDetection",
        &[&[2, 3, 5], &[2, 20], &[1, 5, 4]],
        "nms_topk=3",
    ),
];
