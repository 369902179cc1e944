//! The operators of the single-shot detector: its anchors, its training targets and its detections.

use ndweave_array::Array;
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::multibox::{self, AnchorOptions, DetectionOptions, TargetOptions};
use ndweave_layout::{Dim, Dims, Extent, Result, Tuple, ensure, error};
use smallvec::smallvec;

use super::DATA;
use super::resize::image_extents;
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

attributes! {
    Prior {
        sizes: Vec<f64> = "(1,)", ratios: Vec<f64> = "(1,)", clip: bool = "False",
        steps: Vec<f64> = "(-1, -1)", offsets: Vec<f64> = "(0.5, 0.5)",
    }
    Target {
        overlap_threshold: f64 = "0.5", ignore_label: f64 = "-1", negative_mining_ratio: f64 = "-1",
        negative_mining_thresh: f64 = "0.5", minimum_negative_samples: usize = "0", variances: Vec<f64> = "(0.1, 0.1, 0.2, 0.2)",
    }
    Detection {
        clip: bool = "True", threshold: f64 = "0.01", _background as "background_id": i64 = "0", nms_threshold: f64 = "0.5",
        force_suppress: bool = "False", variances: Vec<f64> = "(0.1, 0.1, 0.2, 0.2)", nms_topk: i64 = "-1",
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

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let steps = numbers("steps", &self.steps)?;
        let options = AnchorOptions::default()
            .steps((steps[0] > 0.0).then_some(steps))
            .offsets(numbers("offsets", &self.offsets)?)
            .clips(self.clip);
        let grid = [x[0].shape()[2], x[0].shape()[3]];
        multibox::anchors(grid, &self.sizes, &self.ratios, x[0].dtype(), options)
    }
}

impl Target {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        numbers::<4>("variances", &self.variances)?;
        let [batch, anchors] = batch_and_anchors(&x[0], &x[2], "cls_pred")?;
        let [images, objects, width] = extents(&x[1], "label", "(batch, objects, 5 or more)")?;
        x[1].expect(
            "label",
            &[batch, objects, width],
            Some("the objects of each image"),
        )?;
        ensure!(
            objects != 0.into() && width.0.is_none_or(|width| width >= 5),
            Shape,
            "`label` of the shape {} needs rows of a class and 4 corners; a row of -1 stands for no object",
            x[1].shape
        );
        let result = |width| Meta {
            shape: Dims::from_slice(&[batch.unify(images).unwrap_or(batch), width]).into(),
            dtype: x[0].dtype.map(mean_dtype),
        };
        let offsets = result(anchors.times(4.into()));
        Ok(smallvec![offsets.clone(), offsets, result(anchors)])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        // MXNet switches each of these off with a number that is not positive.
        let threshold = if self.overlap_threshold > 0.0 {
            self.overlap_threshold
        } else {
            f64::INFINITY
        };
        let ratio = if self.negative_mining_ratio <= 0.0 {
            None
        } else {
            Some(self.negative_mining_ratio)
        };
        let options = TargetOptions::default()
            .iou_threshold(threshold)
            .ignore_label(self.ignore_label)
            .negative_ratio(ratio)
            .negative_threshold(self.negative_mining_thresh)
            .least_negatives(self.minimum_negative_samples)
            .variances(numbers("variances", &self.variances)?);
        let targets = multibox::targets(x[0], x[1], x[2], options)?;
        Ok(smallvec![targets.offsets, targets.mask, targets.classes])
    }
}

impl Detection {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        numbers::<4>("variances", &self.variances)?;
        let [batch, anchors] = batch_and_anchors(&x[2], &x[0], "cls_prob")?;
        x[1].expect(
            "loc_pred",
            &[batch, anchors.times(4.into())],
            Some("4 offsets for each anchor"),
        )?;
        Ok(Meta {
            shape: Dims::from_slice(&[batch, anchors, 6.into()]).into(),
            dtype: x[0].dtype.map(mean_dtype),
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let options = DetectionOptions::default()
            .clips(self.clip)
            .score_threshold(self.threshold)
            .iou_threshold(Some(self.nms_threshold).filter(|&iou| iou > 0.0 && iou <= 1.0))
            .ignores_classes(self.force_suppress)
            .top_k(usize::try_from(self.nms_topk).ok().filter(|&most| most > 0))
            .variances(numbers("variances", &self.variances)?);
        multibox::detections(x[0], x[1], x[2], options)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_contrib_MultiBoxPrior"], DATA,
            "The corners of anchor boxes around each pixel, as fractions of the image: each of `sizes` at the first ratio, then the other `ratios` at the first size.")
            .example("nd.zeros((1, 3, 1, 1)), sizes=[0.5]", "[[[0.25, 0.25, 0.75, 0.75]]]").one(Prior::rule, Prior::run),
        define(&["_contrib_MultiBoxTarget"], &["anchor", "label", "cls_pred"],
            "What a detector should predict at each anchor: 4 offsets, a mask for them, and a class, which is 0 for the background. A row of `label` is a class and 4 corners, and a class of -1 ends the rows. \
             Each object gets its best free anchor, and any that it overlaps by more than `overlap_threshold`. A positive `negative_mining_ratio` keeps only the hardest background anchors.")
            .example("nd.array([[[0, 0, 1, 1]]]), nd.array([[[2, 0, 0, 1, 1]]]), nd.zeros((1, 4, 1))", "[[[0.0, 0.0, 0.0, 0.0]], [[1.0, 1.0, 1.0, 1.0]], [[3.0]]]")
            .several(Target::rule, Target::run),
        define(&["_contrib_MultiBoxDetection"], &["cls_prob", "loc_pred", "anchor"],
            "A row of a class, a score and 4 corners for each anchor, by falling score. The class is -1 for a row that is suppressed or scores under `threshold`. \
             Class 0 of `cls_prob` is the background, whatever `background_id` says, as in MXNet.")
            .example("nd.array([[[0.25], [0.75]]]), nd.zeros((1, 4)), nd.array([[[0, 0, 1, 1]]])", "[[[0.0, 0.75, 0.0, 0.0, 1.0, 1.0]]]")
            .one(Detection::rule, Detection::run),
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
