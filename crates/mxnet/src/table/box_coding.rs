//! Matching a detector's anchors to boxes, coding boxes as offsets from them, and proposing regions.

use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::vision::{Proposer, bipartite_match, box_decode, box_encode};
use ndweave_array::{Array, IndexMode, tape};
use ndweave_layout::{Dim, Dims, Extent, Result, ensure};
use smallvec::smallvec;

use super::detection::Format;
use super::resize::image_extents;
use super::sequence::extents;
use super::{DATA, floats_of};
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

attributes! {
    Matching { is_ascend: bool = "False", threshold: f64, topk: i64 = "-1" }
    BoxDecode {
        std0: f64 = "1", std1: f64 = "1", std2: f64 = "1", std3: f64 = "1", clip: f64 = "-1", format: Format = "center",
    }
    Proposal {
        rpn_pre_nms_top_n: i64 = "6000", rpn_post_nms_top_n: usize = "300", threshold: f64 = "0.7", rpn_min_size: i64 = "16",
        scales: Vec<f64> = "(4, 8, 16, 32)", ratios: Vec<f64> = "(0.5, 1, 2)", feature_stride: usize = "16",
        output_score: bool = "False", iou_loss: bool = "False",
    }
}

const BOXES: &str = "(batch, boxes, 4)";

/// MXNet switches a limit off with a number below 1.
fn limit(count: i64) -> Option<usize> {
    usize::try_from(count).ok().filter(|&count| count > 0)
}

impl Matching {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let partners = |dropped: usize| {
            let meta = x[0].reshaped(|dims| {
                ensure!(
                    dims.len() >= 2,
                    Shape,
                    "`data` must have the shape (..., rows, columns), not {}",
                    x[0].shape
                );
                let mut dims = Dims::from_slice(dims);
                dims.remove(dims.len() - dropped);
                Ok(dims)
            })?;
            Ok(meta.retyped(mean_dtype))
        };
        [1, 2].into_iter().map(partners).collect()
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let sign = if self.is_ascend { -1.0 } else { 1.0 };
        let scores = x[0].cast(working_dtype(x[0].dtype()))?.mul(sign)?;
        let partners = bipartite_match(&scores, self.threshold * sign, limit(self.topk))?;
        Ok(partners.into_iter().collect())
    }
}

fn encode_rule(_: &(), x: &[Meta]) -> Result<Metas> {
    let [batch, count, _] = extents(&x[2], "anchors", BOXES)?;
    let [_, references, _] = extents(&x[3], "refs", BOXES)?;
    let (four, each) = (Dim::from(4), Some("one for each anchor"));
    x[0].expect("samples", &[batch, count], each)?;
    x[1].expect("matches", &[batch, count], each)?;
    x[2].expect("anchors", &[batch, count, four], None)?;
    x[3].expect("refs", &[batch, references, four], None)?;
    x[4].expect("means", &[four], None)?;
    x[5].expect("stds", &[four], None)?;
    Ok(smallvec![floats_of(&[batch, count, four], &x[2]); 2])
}

fn encode(_: &(), x: &[&Array]) -> Result<Outputs> {
    if x[3].size() == 0 {
        return Ok(smallvec![x[2].zeros_like()?, x[2].zeros_like()?]);
    }
    tape::unrecorded(|| {
        let dtype = working_dtype(x[2].dtype());
        let boxes = x[3].take_along_axis(&x[1].expand_dims(2)?, 1, IndexMode::Clip)?;
        let offsets = box_encode(&boxes.cast(dtype)?, &x[2].cast(dtype)?)?;
        let mask = x[0].gt(0.5)?.expand_dims(2)?.broadcast_to(x[2].shape())?;
        let targets = mask.select(offsets.sub(x[4])?.div(x[5])?, 0)?;
        Ok(smallvec![targets, mask])
    })
}

impl BoxDecode {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let [batch, count, _] = extents(&x[0], "data", BOXES)?;
        let (shape, shared) = ([batch, count, 4.into()], [1.into(), count, 4.into()]);
        x[0].expect("data", &shape, None)?;
        x[1].expect("anchors", &shared, Some("one for each box"))
            .or_else(|error| x[1].expect("anchors", &shape, None).or(Err(error)))?;
        Ok(floats_of(&shape, &x[0]))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        tape::unrecorded(|| {
            let dtype = working_dtype(x[0].dtype());
            let deviations = [self.std0, self.std1, self.std2, self.std3];
            let offsets = x[0].mul(Array::from_slice(&deviations, &[4])?.into_dtype(dtype)?)?;
            let most = Some(self.clip).filter(|&clip| clip > 0.0);
            box_decode(&offsets, &x[1].cast(dtype)?, self.format.into(), most)
        })
    }
}

impl Proposal {
    fn anchors(&self) -> usize {
        self.scales.len() * self.ratios.len()
    }

    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let [batch, _, height, width] = image_extents(&x[0], "cls_prob")?;
        let of_each = |count: usize| [batch, (self.anchors() * count).into(), height, width];
        let reason = "a background and then an object score for each of the `scales` and `ratios`";
        x[0].expect("cls_prob", &of_each(2), Some(reason))?;
        x[1].expect("bbox_pred", &of_each(4), Some("4 offsets for each anchor"))?;
        let reason = "the height, width and scale of each image";
        x[2].expect("im_info", &[batch, 3.into()], Some(reason))?;
        let regions = batch.times(self.rpn_post_nms_top_n.into());
        let widths = &[5, 1][..1 + usize::from(self.output_score)];
        let result = |&width: &usize| floats_of(&[regions, width.into()], &x[0]);
        Ok(widths.iter().map(result).collect())
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let proposer = Proposer {
            stride: self.feature_stride,
            scales: &self.scales,
            ratios: &self.ratios,
            moves_corners: self.iou_loss,
            least_size: self.rpn_min_size as f64,
            candidates: limit(self.rpn_pre_nms_top_n),
            iou_threshold: self.threshold,
            count: self.rpn_post_nms_top_n,
        };
        let results = proposer.propose(&x[0].slice_axis(1, self.anchors()..)?, x[1], x[2])?;
        Ok(results
            .into_iter()
            .take(1 + usize::from(self.output_score))
            .collect())
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let proposal = |names, summary| {
        define(names, &["cls_prob", "bbox_pred", "im_info"], summary)
            .example("nd.ones((1, 2, 1, 1)), nd.zeros((1, 4, 1, 1)), nd.array([[16, 16, 1]]), rpn_post_nms_top_n=1, scales=[1], ratios=[1]", "[[0.0, 0.0, 0.0, 15.0, 15.0]]")
            .several(Proposal::rule, Proposal::run)
    };
    vec![
        define(&["_contrib_bipartite_matching"], DATA,
            "Pairs the rows and columns of each matrix from the greatest score down, while that is above `threshold` and there are fewer than `topk` pairs; or with `is_ascend` from the least up. \
             The results are each row's column and each column's row, or -1.")
            .example("x, threshold=2", "[[-1.0, 1.0], [-1.0, 1.0]]").several(Matching::rule, Matching::run),
        define(&["_contrib_box_encode"], &["samples", "matches", "anchors", "refs", "means", "stds"],
            "The offsets from each anchor to the row of `refs` that `matches` names, less `means` and over `stds`, and a mask. Both are 0 where `samples` is not above 0.5. Boxes are corners. No gradient passes.")
            .example("nd.ones((1, 1)), nd.zeros((1, 1)), x.reshape(1, 1, 4), x.reshape(1, 1, 4) + 1, nd.zeros(4), nd.ones(4)", "[[[[0.5, 0.5, 0.0, 0.0]]], [[[1.0, 1.0, 1.0, 1.0]]]]").several(encode_rule, encode),
        define(&["_contrib_box_decode"], &["data", "anchors"],
            "The corners of the `anchors`, moved and stretched by the offsets in `data` times `std0` to `std3`. A positive `clip` limits the logarithm of a stretch. No gradient passes.")
            .example("nd.array([[[0.5, 0.5, 0, 0]]]), x.reshape(1, 1, 4), format='corner'", "[[[2.0, 3.0, 4.0, 5.0]]]").one(BoxDecode::rule, BoxDecode::run),
        proposal(&["_contrib_MultiProposal"],
            "The `rpn_post_nms_top_n` best regions of each image, from the scores and offsets of a region proposal network, after non-maximum suppression at `threshold`. \
             A row is an image's position, then left, top, right and bottom. No gradient passes."),
        proposal(&["_contrib_Proposal"], "As `MultiProposal`."),
    ]
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_contrib_bipartite_matching", &[&[2, 3, 5]], "threshold=0.5 topk=2"),
    ("_contrib_box_encode", &[&[2, 3], &[2, 3], &[2, 3, 4], &[2, 5, 4], &[4], &[4]], ""),
    ("_contrib_box_decode", &[&[2, 3, 4], &[1, 3, 4]], "clip=1"),
    ("_contrib_Proposal", &[&[1, 4, 5, 6], &[1, 8, 5, 6], &[1, 3]], "scales=(1,2) ratios=1 rpn_post_nms_top_n=9"),
    ("_contrib_MultiProposal", &[&[2, 4, 5, 6], &[2, 8, 5, 6], &[2, 3]], "scales=1 ratios=(1,2) output_score=1"),
];
