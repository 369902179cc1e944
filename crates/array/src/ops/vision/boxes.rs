//! Bounding boxes: their formats, their intersection over union (IoU) and non-maximum
//! suppression (NMS).

use ndweave_kernel::{Primitive, Value};
use ndweave_layout::{DType, Result, Tuple, ensure};

use crate::elementwise::Arg;
use crate::ops::composite::{check_shape, composite, extents, real_dtype, rounded_to};
use crate::ops::gather::as_indices;
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;
use crate::ops::run_primitive;
use crate::{Array, IndexMode, Order, elementwise_ops, tape};

elementwise_ops! {
    IOU = "box_iou", Float, |left, top, right, bottom, left2, top2, right2, bottom2| {
        let shared = area(left.max(left2), top.max(top2), right.min(right2), bottom.min(bottom2));
        let union = area(left, top, right, bottom) + area(left2, top2, right2, bottom2) - shared;
        shared.eq(0.0).select(shared, shared / union)
    };
}

fn area<'a>(left: Value<'a>, top: Value<'a>, right: Value<'a>, bottom: Value<'a>) -> Value<'a> {
    (right - left).max(0.0) * (bottom - top).max(0.0)
}

/// An array of boxes, as one array for each of left, top, right and bottom.
pub(super) struct Boxes(Vec<Array>);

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
    pub fn iou(&self, other: &Self) -> Result<Array> {
        let edges: Vec<_> = self.0.iter().chain(&other.0).map(Arg::Array).collect();
        IOU.with(&edges)?.evaluate()
    }

    /// NMS of boxes that are sorted from the best. It returns the `labels` of those that stay, and then
    /// -1. See [`Primitive::Nms`]. `classes` and `labels` are `int64`, in the shape of the boxes.
    pub fn suppress(&self, classes: &Array, labels: &Array, threshold: f64) -> Result<Array> {
        let survivors = labels.new_result(labels.shape(), DType::I64)?;
        let inputs: Vec<_> = self.0.iter().chain([classes, labels]).collect();
        let cost = labels
            .size()
            .saturating_mul(labels.shape()[labels.ndim() - 1] * 4);
        run_primitive(
            "nms",
            Primitive::Nms { threshold },
            &inputs,
            &[&survivors],
            cost,
        )?;
        Ok(survivors)
    }
}

/// What the four coordinates of a box are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxFormat {
    /// Left, top, right and bottom.
    Corners,
    /// The x and y of the centre, the width and the height.
    Centre,
}

impl BoxFormat {
    fn boxes(self, coordinates: &Array) -> Result<Boxes> {
        let coordinates = coordinates.in_dtype(working_dtype(coordinates.dtype()))?;
        Boxes::new(&box_convert(&coordinates, self, Self::Corners)?)
    }
}

/// The axes of `boxes` before the last, which must hold the coordinates.
fn leading_axes(boxes: &Array) -> Result<&[usize]> {
    ensure!(
        boxes.shape().last() == Some(&4),
        Shape,
        "the last axis of boxes must hold 4 coordinates, unlike that of {}",
        Tuple(boxes.shape())
    );
    Ok(&boxes.shape()[..boxes.ndim() - 1])
}

/// Boxes of the shape (..., 4) in another format.
pub fn box_convert(boxes: &Array, from: BoxFormat, to: BoxFormat) -> Result<Array> {
    composite("box_convert", &[boxes], || {
        leading_axes(boxes)?;
        if from == to {
            return Ok(boxes.clone());
        }
        let pairs = boxes.split(2, -1)?;
        let (a, b) = (&pairs[0], &pairs[1]);
        let pairs = match from {
            BoxFormat::Corners => [a.add(b)?.div(2)?, b.sub(a)?],
            BoxFormat::Centre => [a.sub(b.div(2)?)?, a.add(b.div(2)?)?],
        };
        Array::concatenate(&pairs, -1)
    })
}

/// The IoU of each box of `a` with each of `b`. The result has the leading axes of both, and no
/// gradient passes through it.
pub fn box_iou(a: &Array, b: &Array, format: BoxFormat) -> Result<Array> {
    composite("box_iou", &[a, b], || {
        let shape = [leading_axes(a)?, leading_axes(b)?].concat();
        let (rows, columns) = (
            a.reshape(&[a.size() / 4, 1, 4])?,
            b.reshape(&[b.size() / 4, 4])?,
        );
        tape::unrecorded(|| {
            let iou = format.boxes(&rows)?.iou(&format.boxes(&columns)?)?;
            rounded_to(iou, real_dtype([a, b]))?.reshape(&shape)
        })
    })
}

options! {
    /// The optional parameters of [`nms`].
    NmsOptions {
        /// A box is suppressed if its IoU with a better one is above this. The default is 0.5.
        iou_threshold: f64 = 0.5,
        /// Only boxes that score above this take part. By default all do, unless their score is NaN.
        score_threshold: f64 = f64::NEG_INFINITY,
        /// Only this many of the best boxes take part. By default all do.
        top_k: Option<usize> as impl Into<Option<usize>> = None,
        /// The format of the boxes. The default is corners.
        format: BoxFormat = BoxFormat::Corners,
    }
}

/// Non-maximum suppression of `boxes`, of the shape (batch, boxes, 4), by `scores` of (batch, boxes).
/// With `classes`, in the shape of the scores, only boxes of one class suppress each other.
///
/// For each image, the result has the positions of the boxes that stay, from the best, and then -1
/// up to the number of boxes or `top_k`. Its shape does not depend on the data, so nothing waits.
pub fn nms(
    boxes: &Array,
    scores: &Array,
    classes: Option<&Array>,
    options: NmsOptions,
) -> Result<Array> {
    composite("nms", &[boxes, scores, classes.unwrap_or(scores)], || {
        let [batch, count] = extents(scores, "scores", "(batch, boxes)")?;
        check_shape(
            boxes,
            "boxes",
            &[batch, count, 4],
            "4 coordinates for each score",
        )?;
        classes.map_or(Ok(()), |classes| {
            check_shape(classes, "classes", scores.shape(), "like `scores`")
        })?;
        let candidates = options.top_k.map_or(count, |most| most.min(count));
        if batch == 0 || candidates == 0 {
            return Array::zeros(&[batch, candidates], DType::I64);
        }
        tape::unrecorded(|| {
            let scores = scores
                .gt(options.score_threshold)?
                .select(scores, f64::NEG_INFINITY)?;
            let (scores, order) = scores.topk(candidates, 1, Order::Descending)?;
            let boxes = boxes.take_along_axis(&order.expand_dims(2)?, 1, IndexMode::Clip)?;
            let classes = match classes {
                Some(classes) => {
                    as_indices(&classes.take_along_axis(&order, 1, IndexMode::Clip)?)?
                }
                None => Array::zeros(order.shape(), DType::I64)?,
            };
            let labels = scores.gt(f64::NEG_INFINITY)?.select(order, -1)?;
            options
                .format
                .boxes(&boxes)?
                .suppress(&classes, &labels, options.iou_threshold)
        })
    })
}
