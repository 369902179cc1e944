//! Turning what a detector predicts at its anchors into boxes.

use ndweave_array::ops::boxes::Boxes;
use ndweave_array::ops::gather::as_indices;
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, IndexMode, Order};
use ndweave_layout::{DType, Dims, Extent, Result};

use super::{batch_and_anchors, centres_and_sizes, numbers, pairs_beside};
use crate::Meta;
use crate::attribute::attributes;

attributes! {
    pub(super) Detection {
        clip: bool = "True", threshold: f64 = "0.01", _background as "background_id": i64 = "0", nms_threshold: f64 = "0.5",
        force_suppress: bool = "False", variances: Vec<f64> = "(0.1, 0.1, 0.2, 0.2)", nms_topk: i64 = "-1",
    }
}

impl Detection {
    pub fn rule(&self, x: &[Meta]) -> Result<Meta> {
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

    /// The corners of the anchors, moved and stretched by `offsets` of `[batch, anchors, 4]`.
    fn corners(&self, anchors: &Array, offsets: &Array) -> Result<Array> {
        let ([centres, sizes], offsets) = (centres_and_sizes(anchors)?, offsets.split(2, 2)?);
        let variances = pairs_beside(anchors, &self.variances)?;
        let centres = offsets[0]
            .mul(variances.at(0)?)?
            .mul(&sizes)?
            .add(centres)?;
        let halves = offsets[1]
            .mul(variances.at(1)?)?
            .exp()?
            .mul(sizes)?
            .div(2)?;
        let corners = Array::concatenate(&[centres.sub(&halves)?, centres.add(&halves)?], 2)?;
        if self.clip {
            corners.clip(0, 1)
        } else {
            Ok(corners)
        }
    }

    /// Which of the first `candidates` sorted rows no better row suppresses. No later one is kept.
    fn survivors(&self, rows: &Array, candidates: usize) -> Result<Array> {
        let is_kept = Array::zeros(&[rows.shape()[0], rows.shape()[1] + 1], DType::Bool)?;
        let best = rows.slice_axis(1, ..candidates)?;
        let classes = as_indices(&best.slice_axis(2, ..1)?.squeeze(&[2])?)?;
        let labels = classes
            .ge(0)?
            .select(Array::arange(0, candidates, 1, DType::I64)?, -1)?;
        let classes = if self.force_suppress {
            classes.full_like(0)?
        } else {
            classes
        };
        // Here an overlap of just the threshold suppresses too.
        let threshold = match rows.dtype() {
            DType::F32 => (self.nms_threshold as f32).next_down().into(),
            _ => self.nms_threshold.next_down(),
        };
        let survivors =
            Boxes::new(&best.slice_axis(2, 2..)?)?.suppress(&classes, &labels, threshold)?;
        // The -1 after the survivors names the spare place.
        is_kept.put_along_axis(&survivors, true, 1)?;
        is_kept.slice_axis(1, ..rows.shape()[1])
    }

    pub fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let (dtype, count) = (working_dtype(x[0].dtype()), shape[1]);
        if shape.contains(&0) || x[0].shape()[1] == 1 {
            return Array::full(shape, -1, dtype);
        }
        let objects = x[0].slice_axis(1, 1..)?.into_dtype(dtype)?;
        let (classes, scores) = (objects.argmax(1)?.astype(dtype)?, objects.max(1)?);
        let is_valid = scores.ge(self.threshold)?;
        let offsets = x[1].astype(dtype)?.reshape(&[shape[0], count, 4])?;
        let corners = self.corners(&x[2].astype(dtype)?, &offsets)?;
        let rows = Array::concatenate(
            &[classes.expand_dims(2)?, scores.expand_dims(2)?, corners],
            2,
        )?;
        let rows = is_valid.expand_dims(2)?.select(rows, -1)?;

        let order = is_valid.argsort(1, Order::Descending)?;
        let arranged = || rows.take_along_axis(&order.expand_dims(2)?, 1, IndexMode::Clip);
        if !(self.nms_threshold > 0.0 && self.nms_threshold <= 1.0) {
            return arranged();
        }
        // Only the candidates are sorted. The rows after them stay as they were, as in MXNet.
        let most = usize::try_from(self.nms_topk).ok().filter(|&most| most > 0);
        let candidates = most.map_or(count, |most| most.min(count));
        let (_, best) =
            is_valid
                .select(scores, f64::NEG_INFINITY)?
                .topk(candidates, 1, Order::Descending)?;
        order.slice_axis(1, ..candidates)?.assign(best)?;
        let rows = arranged()?;
        let classes = rows.slice_axis(2, ..1)?.squeeze(&[2])?;
        classes.assign(self.survivors(&rows, candidates)?.select(&classes, -1)?)?;
        Ok(rows)
    }
}
