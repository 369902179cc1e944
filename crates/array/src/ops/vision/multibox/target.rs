//! Assigning the objects of an image to anchors, for training.

use ndweave_layout::{DType, Result, Tuple, ensure};

use super::{USUAL_VARIANCES, batch_and_anchors};
use crate::ops::composite::{composite, constants, extents};
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::ops::vision::box_encode;
use crate::ops::vision::boxes::Boxes;
use crate::ops::vision::matching::match_greedily;
use crate::{Array, IndexMode, Order, tape};

options! {
    /// The optional parameters of [`targets`].
    TargetOptions {
        /// Besides its best free anchor, an object gets those whose IoU with it is above this. The
        /// default is 0.5.
        iou_threshold: f64 = 0.5,
        /// The class of an anchor that takes no part in the loss. The default is -1.
        ignore_label: f64 = -1.0,
        /// For hard negative mining, how many background anchors are kept for each positive one. By
        /// default all are kept.
        negative_ratio: Option<f64> as impl Into<Option<f64>> = None,
        /// Mining keeps only anchors whose IoU with every object is below this. The default is 0.5.
        negative_threshold: f64 = 0.5,
        /// The least number of background anchors that mining asks for. The default is 0.
        least_negatives: usize = 0,
        /// What the offsets of x, y, width and height are divided by. The default is 0.1, 0.1, 0.2, 0.2.
        variances: [f64; 4] = USUAL_VARIANCES,
    }
}

/// What a detector should predict at each anchor.
pub struct Targets {
    /// (batch, anchors, 4): how to move and stretch each anchor onto its object, or zeros.
    pub offsets: Array,
    /// Whether an offset counts, as a `bool` view in the same shape.
    pub mask: Array,
    /// (batch, anchors): 0 for the background, and otherwise the object's class plus 1.
    pub classes: Array,
}

/// Matches the objects in `labels` to `anchors`. A row of `labels`, whose shape is (batch, objects, 5
/// or more), is a class and 4 corners, and a class of -1 ends an image's rows. `scores` are the
/// detector's logits in the shape (batch, classes, anchors), by which negatives are mined.
pub fn targets(
    anchors: &Array,
    labels: &Array,
    scores: &Array,
    options: TargetOptions,
) -> Result<Targets> {
    composite("targets", &[anchors, labels, scores], || {
        let [batch, count] = batch_and_anchors(anchors, scores)?;
        let [images, objects, width] = extents(labels, "labels", "(batch, objects, 5 or more)")?;
        ensure!(
            images == batch && objects > 0 && width >= 5,
            Shape,
            "`labels` of the shape {} needs rows of a class and 4 corners for each of {batch} images; a row of -1 stands for no object",
            Tuple(labels.shape())
        );
        let dtype = working_dtype(anchors.dtype());
        if batch == 0 || count == 0 {
            return Ok(Targets {
                offsets: Array::zeros(&[batch, count, 4], dtype)?,
                mask: Array::zeros(&[batch, count, 4], DType::Bool)?,
                classes: Array::zeros(&[batch, count], dtype)?,
            });
        }
        tape::unrecorded(|| options.assign(&anchors.astype(dtype)?, &labels.astype(dtype)?, scores))
    })
}

/// An object that overlaps no free anchor by more than this goes without one.
const LEAST_OVERLAP: f64 = 1e-6;

impl TargetOptions {
    /// The anchors whose target is the background. Mining keeps those least sure that they see it.
    fn negatives(&self, is_positive: &Array, overlaps: &Array, scores: &Array) -> Result<Array> {
        let is_free = is_positive.logical_not()?;
        let Some(ratio) = self.negative_ratio else {
            return Ok(is_free);
        };
        let is_candidate = is_free.logical_and(overlaps.lt(self.negative_threshold)?)?;
        let positives = is_positive
            .count_nonzero(1)?
            .astype(DType::F32)?
            .expand_dims(1)?;
        let wanted = positives
            .mul(ratio)?
            .floor()?
            .maximum(self.least_negatives)?;
        let background = scores.softmax(1)?.slice_axis(1, ..1)?.squeeze(&[1])?;
        let order = is_candidate
            .select(background, f64::INFINITY)?
            .argsort(1, Order::Ascending)?;
        let is_hard = is_candidate.full_like(false)?;
        is_hard.put_along_axis(
            &order,
            Array::arange(0, order.shape()[1], 1, DType::I64)?.lt(wanted)?,
            1,
        )?;
        is_hard.logical_and(is_candidate)
    }

    fn assign(&self, anchors: &Array, labels: &Array, scores: &Array) -> Result<Targets> {
        let (batch, objects, count) = (labels.shape()[0], labels.shape()[1], anchors.shape()[1]);
        let dtype = anchors.dtype();
        let is_object = labels.slice_axis(2, ..1)?.eq(-1)?.cumsum(1)?.eq(0)?;
        let overlaps =
            Boxes::new(&labels.slice_axis(2, 1..5)?.expand_dims(2)?)?.iou(&Boxes::new(anchors)?)?;
        let overlaps = is_object.select(overlaps, -1)?;

        // An unmatched object has the anchor -1, which counts from the end, to a spare column.
        let paired = Array::full(&[batch, count + 1], -1, DType::I64)?;
        paired.put_along_axis(
            &match_greedily(&overlaps, LEAST_OVERLAP)?,
            Array::arange(0, objects, 1, DType::I64)?,
            1,
        )?;
        let (paired, greatest) = (paired.slice_axis(1, ..count)?, overlaps.max(1)?);
        let chosen = paired.ge(0)?.select(&paired, overlaps.argmax(1)?)?;
        let is_positive = paired.ge(0)?.logical_or(greatest.gt(self.iou_threshold)?)?;
        let is_negative = self.negatives(&is_positive, &greatest, &scores.astype(dtype)?)?;
        // Every anchor of an image without objects is ignored.
        let is_negative = is_negative.logical_and(is_object.slice_axis(1, ..1)?.squeeze(&[1])?)?;

        let truth = labels.take_along_axis(&chosen.expand_dims(2)?, 1, IndexMode::Clip)?;
        let others = is_negative.select(greatest.full_like(0)?, self.ignore_label)?;
        let classes =
            is_positive.select(truth.slice_axis(2, ..1)?.squeeze(&[2])?.add(1)?, others)?;
        let offsets = box_encode(&truth.slice_axis(2, 1..5)?, anchors)?;
        let offsets = offsets.div(constants(&self.variances, &[4], dtype)?)?;
        let mask = is_positive
            .expand_dims(2)?
            .broadcast_to(&[batch, count, 4])?;
        let offsets = mask.select(offsets, 0)?;
        Ok(Targets {
            offsets,
            mask,
            classes,
        })
    }
}
