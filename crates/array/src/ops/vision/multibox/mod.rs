//! The operators of the single-shot detector (SSD): its anchors, its training targets and its
//! detections. Boxes are corners, as fractions of the image. The results are `float32` or `float64`,
//! and no gradient passes through them.

mod detection;
mod target;

pub use detection::{DetectionOptions, detections};
use ndweave_layout::{DType, Result, Tuple, ensure};
pub use target::{TargetOptions, Targets, targets};

use crate::Array;
use crate::ops::composite::{check_shape, constants, extents};
use crate::ops::options::options;
use crate::ops::reduce::working_dtype;

/// What the offsets of a box's centre and of its log-size are usually divided by.
const USUAL_VARIANCES: [f64; 4] = [0.1, 0.1, 0.2, 0.2];

options! {
    /// The optional parameters of [`anchors`].
    AnchorOptions {
        /// The distances between cells, down and across. By default the cells fill the image.
        steps: Option<[f64; 2]> as impl Into<Option<[f64; 2]>> = None,
        /// Where in its cell an anchor is centred, down and across. The default is the middle.
        offsets: [f64; 2] = [0.5; 2],
        /// Whether anchors are cut to the image. By default they are not.
        clips: bool = false,
    }
}

/// The anchors around each cell of a feature map whose height and width are `grid`, in the shape
/// (1, anchors, 4) and on the current device. A cell has each of `sizes` at the first aspect ratio,
/// and then the other `ratios` at the first size.
pub fn anchors(
    grid: [usize; 2],
    sizes: &[f64],
    ratios: &[f64],
    dtype: DType,
    options: AnchorOptions,
) -> Result<Array> {
    let compute = || {
        ensure!(
            !sizes.is_empty() && !ratios.is_empty(),
            Value,
            "`sizes` and `ratios` each need a number"
        );
        let dtype = working_dtype(dtype);
        let centres = |axis: usize| {
            let step = options
                .steps
                .map_or(1.0 / grid[axis] as f64, |steps| steps[axis]);
            let line = Array::arange(0, grid[axis], 1, dtype)?
                .add(options.offsets[axis])?
                .mul(step)?;
            line.expand_dims(1 - axis as isize)?.broadcast_to(&grid)
        };
        let centres = Array::stack(&[centres(1)?, centres(0)?], 2)?.expand_dims(2)?;
        let shapes = sizes.iter().map(|size| (size, &ratios[0]));
        let shapes = shapes.chain(ratios[1..].iter().map(|ratio| (&sizes[0], ratio)));
        let aspect = grid[0] as f64 / grid[1] as f64;
        let halves = shapes.flat_map(|(size, ratio)| {
            [
                size * aspect * ratio.sqrt() / 2.0,
                size / ratio.sqrt() / 2.0,
            ]
        });
        let halves = pairs(&halves.collect::<Vec<_>>(), dtype)?;
        let corners = Array::concatenate(&[centres.sub(&halves)?, centres.add(&halves)?], 3)?;
        let corners = if options.clips {
            corners.clip(0, 1)?
        } else {
            corners
        };
        corners.reshape(&[1, corners.size() / 4, 4])
    };
    compute().map_err(|error: crate::Error| error.named("anchors"))
}

/// Checks the anchors against the `scores` of each class at each of them, and returns the size of the
/// batch and the number of anchors.
fn batch_and_anchors(anchors: &Array, scores: &Array) -> Result<[usize; 2]> {
    let [batch, classes, count] = extents(scores, "scores", "(batch, classes, anchors)")?;
    ensure!(
        classes > 0,
        Shape,
        "`scores` of the shape {} has no class for the background",
        Tuple(scores.shape())
    );
    check_shape(
        anchors,
        "anchors",
        &[1, count, 4],
        "the same corners for each image",
    )?;
    Ok([batch, count])
}

/// Numbers as the rows of a matrix with two columns.
fn pairs(numbers: &[f64], dtype: DType) -> Result<Array> {
    constants(numbers, &[numbers.len() / 2, 2], dtype)
}
