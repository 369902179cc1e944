//! The offsets by which a detector describes a box relative to an anchor.
//!
//! The first two offsets move the anchor's centre, in units of its width and height. The last two
//! are the logarithms of the factors that stretch it.

use ndweave_layout::Result;

use super::boxes::{BoxFormat, box_convert};
use crate::Array;
use crate::ops::composite::composite;

/// The x and y of boxes' centres, and their widths and heights.
fn centres_and_sizes(boxes: &Array, format: BoxFormat) -> Result<Vec<Array>> {
    box_convert(boxes, format, BoxFormat::Centre)?.split(2, -1)
}

/// The offsets from `anchors` to `boxes`. Both are corners in the shape (..., 4), and they broadcast.
pub fn box_encode(boxes: &Array, anchors: &Array) -> Result<Array> {
    composite("box_encode", &[boxes, anchors], || {
        let boxes = centres_and_sizes(boxes, BoxFormat::Corners)?;
        let anchors = centres_and_sizes(anchors, BoxFormat::Corners)?;
        let shifts = boxes[0].sub(&anchors[0])?.div(&anchors[1])?;
        Array::concatenate(&[shifts, boxes[1].div(&anchors[1])?.log()?], -1)
    })
}

/// The reverse of [`box_encode`]: the corners of `anchors`, moved and stretched by `offsets`. The last
/// two offsets count as no more than `most_stretch`.
pub fn box_decode(
    offsets: &Array,
    anchors: &Array,
    format: BoxFormat,
    most_stretch: Option<f64>,
) -> Result<Array> {
    composite("box_decode", &[offsets, anchors], || {
        let (anchors, offsets) = (centres_and_sizes(anchors, format)?, offsets.split(2, -1)?);
        let centres = offsets[0].mul(&anchors[1])?.add(&anchors[0])?;
        let stretches = match most_stretch {
            Some(most) => offsets[1].minimum(most)?,
            None => offsets[1].clone(),
        };
        let halves = stretches.exp()?.mul(&anchors[1])?.div(2)?;
        Array::concatenate(&[centres.sub(&halves)?, centres.add(&halves)?], -1)
    })
}
