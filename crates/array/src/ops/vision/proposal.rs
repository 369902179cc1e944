//! The last layer of Faster R-CNN's region proposal network, which turns scores and offsets at each
//! anchor into regions of interest.
//!
//! Here a box's corners are the first and the last pixel that it covers, so its width is one more
//! than their distance. No gradient passes.

use ndweave_layout::{DType, Result, ensure};

use super::box_coding::box_decode;
use super::boxes::{BoxFormat, NmsOptions, nms};
use crate::ops::composite::{check_room, check_shape, composite, constants, extents, positions};
use crate::ops::reduce::working_dtype;
use crate::{Array, Axes, IndexMode, tape};

/// The parameters of a proposal layer.
#[derive(Clone, Copy, Debug)]
pub struct Proposer<'a> {
    /// The distance between cells of the feature map, in pixels of the image.
    pub stride: usize,
    /// The sizes of the anchors, as multiples of the stride.
    pub scales: &'a [f64],
    /// Their heights over their widths. A cell has each scale of each ratio.
    pub ratios: &'a [f64],
    /// Whether the offsets are added to the corners. Otherwise they are those of [`box_decode`].
    pub moves_corners: bool,
    /// A box with a shorter side than this, before the image was scaled, comes last.
    pub least_size: f64,
    /// Only this many of the best boxes take part in non-maximum suppression.
    pub candidates: Option<usize>,
    /// A box is suppressed if its IoU with a better one is above this.
    pub iou_threshold: f64,
    /// The number of regions for each image. If fewer stay, they are repeated.
    pub count: usize,
}

/// The score of a box that is too small, or whose cell lies in the padding of its image.
const REJECTED: i32 = -1;

impl Proposer<'_> {
    /// The regions, as (batch * count, 5), and their scores, as (batch * count, 1).
    ///
    /// `scores` has the shape (batch, anchors, height, width), and `offsets` has four channels for
    /// each anchor. A row of `images` is an image's height and width, and the factor it was scaled by.
    pub fn propose(&self, scores: &Array, offsets: &Array, images: &Array) -> Result<[Array; 2]> {
        composite("propose", &[scores, offsets, images], || {
            let [batch, _, height, width] =
                extents(scores, "scores", "(batch, anchors, height, width)")?;
            let anchors = self.scales.len() * self.ratios.len();
            let of_each = |count: usize| [batch, anchors * count, height, width];
            check_shape(scores, "scores", &of_each(1), "one for each anchor")?;
            check_shape(offsets, "offsets", &of_each(4), "4 for each anchor")?;
            check_shape(images, "images", &[batch, 3], "a height, width and scale")?;
            ensure!(self.stride > 0, Value, "the stride must be at least 1");
            let (dtype, total) = (
                working_dtype(scores.dtype()),
                batch.saturating_mul(self.count),
            );
            check_room(scores, &[total, 5])?;
            if total == 0 {
                return Ok([Array::zeros(&[0, 5], dtype)?, Array::zeros(&[0, 1], dtype)?]);
            }
            ensure!(
                scores.size() > 0,
                Shape,
                "there is no anchor to propose a region from"
            );
            tape::unrecorded(|| {
                let by_cell = |array: &Array, count: usize| {
                    let last = array.move_axis(1, -1)?.astype(dtype)?;
                    last.reshape(&[batch, height, width, anchors, count])
                };
                let images = images.astype(dtype)?.reshape(&[batch, 1, 1, 1, 3])?;
                let rows = self.boxes(&by_cell(scores, 1)?, &by_cell(offsets, 4)?, &images)?;
                let best = self.best(&rows.reshape(&[batch, height * width * anchors, 5])?)?;
                let owners = Array::arange(0, batch, 1, dtype)?.repeat(self.count, 0)?;
                let best = best.reshape(&[total, 5])?;
                let parts = [owners.expand_dims(1)?, best.slice_axis(1, ..4)?];
                Ok([Array::concatenate(&parts, 1)?, best.slice_axis(1, 4..)?])
            })
        })
    }

    /// The width and height of each anchor. They are rounded to whole pixels before they are scaled.
    fn anchor_sizes(&self, dtype: DType) -> Result<Array> {
        let area = (self.stride as f64).powi(2);
        let sizes = self.ratios.iter().flat_map(|ratio| {
            let width = (area / ratio).floor().sqrt().round();
            let height = (width * ratio).round();
            (self.scales.iter()).flat_map(move |scale| [width * scale, height * scale])
        });
        let sizes: Vec<_> = sizes.collect();
        constants(&sizes, &[sizes.len() / 2, 2], dtype)
    }

    /// The corners and the score of each box, from arrays of `[batch, height, width, anchors, _]`.
    fn boxes(&self, scores: &Array, offsets: &Array, images: &Array) -> Result<Array> {
        let (dtype, grid) = (scores.dtype(), [scores.shape()[1], scores.shape()[2]]);
        let along = |axis: usize| {
            let line = Array::arange(0, grid[axis], 1, dtype)?;
            line.expand_dims(1 - axis as isize)?.broadcast_to(&grid)
        };
        let cells = Array::stack(&[along(1)?, along(0)?], 2)?.expand_dims(2)?;
        let (stride, sizes) = (self.stride as f64, self.anchor_sizes(dtype)?);
        let centres = cells.mul(stride)?.add((stride - 1.0) / 2.0)?;
        let halves = sizes.div(2)?;
        let anchors = Array::concatenate(&[centres.sub(&halves)?, centres.add(&halves)?], -1)?;
        let edges = match self.moves_corners {
            true => anchors.add(offsets)?,
            false => box_decode(offsets, &anchors, BoxFormat::Corners, None)?,
        }
        .split(2, -1)?;

        let image = images.slice_axis(-1, ..2)?.flip(&[-1])?;
        let inside = |corner: Array| corner.minimum(image.sub(1)?)?.maximum(0);
        let (first, last) = (inside(edges[0].add(0.5)?)?, inside(edges[1].sub(0.5)?)?);
        let either = |mask: Array| mask.any(Axes::from(-1).keepdims());
        let least = images.slice_axis(-1, 2..)?.mul(self.least_size)?;
        let is_small = either(last.sub(&first)?.add(1)?.lt(&least)?)?;
        let is_padding = either(cells.ge(image.div(stride)?.trunc()?)?)?;
        // A small box is widened, so that a layer which gets it all the same has something to pool.
        let margin = is_small.select(least.div(2)?, 0)?;
        let scores = is_small.logical_or(is_padding)?.select(REJECTED, scores)?;
        Array::concatenate(&[first.sub(&margin)?, last.add(&margin)?, scores], -1)
    }

    /// The `count` best of the `rows` of each image that no better one suppresses.
    fn best(&self, rows: &Array) -> Result<Array> {
        let to_edges = constants(&[0.0, 0.0, 1.0, 1.0], &[4], rows.dtype())?;
        let options = NmsOptions::default()
            .iou_threshold(self.iou_threshold)
            .top_k(self.candidates);
        let scores = rows.slice_axis(2, 4..)?.squeeze(&[2])?;
        let kept = nms(
            &rows.slice_axis(2, ..4)?.add(to_edges)?,
            &scores,
            None,
            options,
        )?;
        let count = kept.ge(0)?.sum(Axes::from(1).keepdims())?.maximum(1)?;
        let chosen =
            kept.take_along_axis(&positions(self.count)?.rem(count)?, 1, IndexMode::Clip)?;
        rows.take_along_axis(&chosen.expand_dims(2)?, 1, IndexMode::Clip)
    }
}
