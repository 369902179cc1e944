//! Turning what a detector predicts at its anchors into boxes.

use ndweave_layout::{DType, Result};

use super::{USUAL_VARIANCES, batch_and_anchors};
use crate::ops::composite::{check_shape, composite, constants};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::ops::vision::box_decode;
use crate::ops::vision::boxes::{BoxFormat, Boxes};
use crate::{Array, IndexMode, Order, tape};

options! {
    /// The optional parameters of [`detections`].
    DetectionOptions {
        /// Whether boxes are cut to the image, which is the default.
        clips: bool = true,
        /// The least score of a detection. The default is 0.01.
        score_threshold: f64 = 0.01,
        /// The IoU from which a better box suppresses another. The default is 0.5, and with `None`
        /// the rows are neither suppressed nor sorted by their scores.
        iou_threshold: Option<f64> as impl Into<Option<f64>> = Some(0.5),
        /// Whether boxes of different classes suppress each other. By default they do not.
        ignores_classes: bool = false,
        /// Only this many of the best rows can stay, and only they are sorted. By default all can.
        top_k: Option<usize> as impl Into<Option<usize>> = None,
        /// What the offsets of x, y, width and height are multiplied by. The default is 0.1, 0.1, 0.2, 0.2.
        variances: [f64; 4] = USUAL_VARIANCES,
    }
}

/// A row of a class, a score and 4 corners for each anchor of each image, by falling score. The class
/// is -1 for a row that is suppressed or scores too little.
///
/// `scores` has the shape (batch, classes, anchors), with the background as class 0, and `offsets`
/// has the shape (batch, anchors * 4).
pub fn detections(
    scores: &Array,
    offsets: &Array,
    anchors: &Array,
    options: DetectionOptions,
) -> Result<Array> {
    composite("detections", &[scores, offsets, anchors], || {
        let [batch, count] = batch_and_anchors(anchors, scores)?;
        check_shape(offsets, "offsets", &[batch, count * 4], "4 for each anchor")?;
        let dtype = working_dtype(scores.dtype());
        if batch == 0 || count == 0 || scores.shape()[1] == 1 {
            return Array::full(&[batch, count, 6], -1, dtype);
        }
        tape::unrecorded(|| {
            let offsets = offsets.astype(dtype)?.reshape(&[batch, count, 4])?;
            let corners = options.corners(&anchors.astype(dtype)?, &offsets)?;
            options.rows(&scores.slice_axis(1, 1..)?.into_dtype(dtype)?, corners)
        })
    })
}

impl DetectionOptions {
    /// The corners of the anchors, moved and stretched by `offsets` of `[batch, anchors, 4]`.
    fn corners(&self, anchors: &Array, offsets: &Array) -> Result<Array> {
        let offsets = offsets.mul(constants(&self.variances, &[4], anchors.dtype())?)?;
        let corners = box_decode(&offsets, anchors, BoxFormat::Corners, None)?;
        if self.clips {
            corners.clip(0, 1)
        } else {
            Ok(corners)
        }
    }

    /// Which of the first `candidates` sorted rows no better row suppresses. No later one is kept.
    fn survivors(&self, rows: &Array, candidates: usize, threshold: f64) -> Result<Array> {
        let is_kept = Array::zeros(&[rows.shape()[0], rows.shape()[1] + 1], DType::Bool)?;
        let best = rows.slice_axis(1, ..candidates)?;
        let classes = as_indices(&best.slice_axis(2, ..1)?.squeeze(&[2])?)?;
        let labels = classes
            .ge(0)?
            .select(Array::arange(0, candidates, 1, DType::I64)?, -1)?;
        let classes = if self.ignores_classes {
            classes.full_like(0)?
        } else {
            classes
        };
        // The primitive suppresses above its threshold, and SSD does so at the threshold too.
        let threshold = match rows.dtype() {
            DType::F32 => (threshold as f32).next_down().into(),
            _ => threshold.next_down(),
        };
        let survivors =
            Boxes::new(&best.slice_axis(2, 2..)?)?.suppress(&classes, &labels, threshold)?;
        // The -1 that pads the survivors counts from the end, where `is_kept` has a spare column.
        is_kept.put_along_axis(&survivors, true, 1)?;
        is_kept.slice_axis(1, ..rows.shape()[1])
    }

    /// The result, from the scores of the classes other than the background.
    fn rows(&self, objects: &Array, corners: Array) -> Result<Array> {
        let (classes, scores) = (objects.argmax(1)?.astype(objects.dtype())?, objects.max(1)?);
        let is_valid = scores.ge(self.score_threshold)?;
        let rows = Array::concatenate(
            &[classes.expand_dims(2)?, scores.expand_dims(2)?, corners],
            2,
        )?;
        let rows = is_valid.expand_dims(2)?.select(rows, -1)?;

        let order = is_valid.argsort(1, Order::Descending)?;
        let arranged = || rows.take_along_axis(&order.expand_dims(2)?, 1, IndexMode::Clip);
        let Some(threshold) = self.iou_threshold else {
            return arranged();
        };
        let count = objects.shape()[2];
        let candidates = self.top_k.map_or(count, |most| most.min(count));
        let (_, best) =
            is_valid
                .select(scores, f64::NEG_INFINITY)?
                .topk(candidates, 1, Order::Descending)?;
        order.slice_axis(1, ..candidates)?.assign(best)?;
        let rows = arranged()?;
        let classes = rows.slice_axis(2, ..1)?.squeeze(&[2])?;
        classes.assign(
            self.survivors(&rows, candidates, threshold)?
                .select(&classes, -1)?,
        )?;
        Ok(rows)
    }
}
