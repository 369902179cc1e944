//! Assigning the objects of an image to anchors.

use ndweave_array::ops::boxes::{Boxes, pair_up};
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, IndexMode, Order};
use ndweave_layout::{DType, Dims, Extent, Result, ensure};
use smallvec::smallvec;

use super::{batch_and_anchors, centres_and_sizes, numbers, pairs_beside};
use crate::attribute::attributes;
use crate::operator::Metas;
use crate::table::sequence::extents;
use crate::{Meta, Outputs};

attributes! {
    pub(super) Target {
        overlap_threshold: f64 = "0.5", ignore_label: f64 = "-1", negative_mining_ratio: f64 = "-1",
        negative_mining_thresh: f64 = "0.5", minimum_negative_samples: usize = "0", variances: Vec<f64> = "(0.1, 0.1, 0.2, 0.2)",
    }
}

/// An object that overlaps no free anchor by more than this goes without one.
const LEAST_OVERLAP: f64 = 1e-6;

impl Target {
    pub fn rule(&self, x: &[Meta]) -> Result<Metas> {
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

    /// The anchors that are taught to see background, of those that are not positive.
    fn negatives(&self, is_positive: &Array, overlaps: &Array, scores: &Array) -> Result<Array> {
        let is_free = is_positive.logical_not()?;
        if self.negative_mining_ratio <= 0.0 {
            return Ok(is_free);
        }
        let is_candidate = is_free.logical_and(overlaps.lt(self.negative_mining_thresh)?)?;
        let positives = is_positive
            .count_nonzero(1)?
            .astype(DType::F32)?
            .expand_dims(1)?;
        let wanted = positives
            .mul(self.negative_mining_ratio)?
            .floor()?
            .maximum(self.minimum_negative_samples)?;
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

    pub fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let (dtype, [batch, objects]) = (
            working_dtype(x[0].dtype()),
            [0, 1].map(|axis| x[1].shape()[axis]),
        );
        let (anchors, labels, count) = (x[0].astype(dtype)?, x[1].astype(dtype)?, x[0].shape()[1]);
        if batch == 0 || count == 0 {
            return [4 * count, 4 * count, count]
                .iter()
                .map(|&width| Array::zeros(&[batch, width], dtype))
                .collect();
        }
        let is_object = labels.slice_axis(2, ..1)?.eq(-1)?.cumsum(1)?.eq(0)?;
        let overlaps = Boxes::new(&labels.slice_axis(2, 1..5)?.expand_dims(2)?)?
            .overlap(&Boxes::new(&anchors)?)?;
        let overlaps = is_object.select(overlaps, -1)?;

        // The -1 of an object without a partner names a spare place after the anchors.
        let paired = Array::full(&[batch, count + 1], -1, DType::I64)?;
        paired.put_along_axis(
            &pair_up(&overlaps, LEAST_OVERLAP)?,
            Array::arange(0, objects, 1, DType::I64)?,
            1,
        )?;
        let (paired, greatest) = (paired.slice_axis(1, ..count)?, overlaps.max(1)?);
        let chosen = paired.ge(0)?.select(&paired, overlaps.argmax(1)?)?;
        let threshold = if self.overlap_threshold > 0.0 {
            self.overlap_threshold
        } else {
            f64::INFINITY
        };
        let is_positive = paired.ge(0)?.logical_or(greatest.gt(threshold)?)?;
        let is_negative = self.negatives(&is_positive, &greatest, &x[2].astype(dtype)?)?;
        // As in MXNet, an image without objects teaches nothing.
        let is_negative = is_negative.logical_and(is_object.slice_axis(1, ..1)?.squeeze(&[1])?)?;

        let truth = labels.take_along_axis(&chosen.expand_dims(2)?, 1, IndexMode::Clip)?;
        let others = is_negative.select(greatest.full_like(0)?, self.ignore_label)?;
        let classes =
            is_positive.select(truth.slice_axis(2, ..1)?.squeeze(&[2])?.add(1)?, others)?;
        let [centres, sizes] = centres_and_sizes(&anchors)?;
        let [true_centres, true_sizes] = centres_and_sizes(&truth.slice_axis(2, 1..5)?)?;
        let variances = pairs_beside(&anchors, &self.variances)?;
        let shifts = true_centres
            .sub(centres)?
            .div(&sizes)?
            .div(variances.at(0)?)?;
        let stretches = true_sizes.div(sizes)?.log()?.div(variances.at(1)?)?;
        let mask = is_positive
            .expand_dims(2)?
            .broadcast_to(&[batch, count, 4])?;
        let offsets = mask.select(Array::concatenate(&[shifts, stretches], 2)?, 0)?;
        Ok(smallvec![offsets, mask, classes])
    }
}
