//! Convolution with fewer multiplications, for 3×3 and 5×5 filters of stride 1.
//!
//! Two of the arrays are evaluated, tile by tile, at 16 or 36 points. Each point is then one matrix
//! product, and the third array is interpolated from the results. A value that is not finite would
//! spoil its whole tile, so if one turns up, the caller starts again with the plain method.

mod filters;
mod response;

use ndweave_layout::Result;

pub(super) use self::filters::try_filters;
pub(super) use self::response::try_response;
use super::geometry::{Axes, Axis, Block, Blocks};
use super::patches::Patches;
use super::{Convolution, Images};
use crate::primitives::micro::{Evaluate, Real, Scratch, Transform, Values, Winograd};

/// The channels or features of a block that are transformed at a time, in the first-level cache.
const LINES: usize = 8;
/// About what it takes to gather and transform a vector of tiles, in cycles for each point.
const TILE_CYCLES: f64 = 10.0;

/// The windows cut into tiles, and the tiles into blocks.
struct Tiling<'a, T: 'static> {
    conv: &'a Convolution<T>,
    form: Winograd<T>,
    points: usize,
    blocks: Blocks,
}

impl<'a, T: Real> Tiling<'a, T> {
    /// The fastest form, in blocks of at most `most` tiles, unless the plain method is about as fast.
    /// `cycles` estimates the cost of one point of a block from the vectors that its tiles fill,
    /// with a vector's multiply-add as one cycle.
    fn fastest(conv: &'a Convolution<T>, most: usize, cycles: &dyn Fn(f64) -> f64) -> Option<Self> {
        let [deep, down, across] = conv.axes;
        let is_plain =
            |axis: &Axis| axis.stride == 1 && axis.dilation == 1 && axis.taps == down.taps;
        let suits = deep == Axis::pointwise(1) && is_plain(&down) && is_plain(&across);
        // Small convolutions, whose results people check by eye, stay exact for whole numbers.
        if !suits || conv.adds || conv.channels.min(conv.features) < 8 {
            return None;
        }
        let lanes = conv.kernels.lanes;
        let vectors = (conv.batch * down.windows * across.windows) as f64 / lanes as f64;
        let mut best = (
            0.9 * vectors * (conv.taps() * conv.channels * conv.features) as f64,
            None,
        );
        for form in conv
            .kernels
            .winograd?
            .into_iter()
            .filter(|form| form.taps == down.taps)
        {
            let tiles = conv
                .axes
                .map(|axis| Axis::pointwise(axis.windows.div_ceil(form.side)));
            let blocks = Blocks::new(conv.batch, &tiles, most, lanes);
            let points = (form.side + form.taps - 1).pow(2);
            let vectors = blocks.shape.iter().product::<usize>().div_ceil(lanes);
            let cycles = (blocks.count() * points) as f64 * cycles(vectors as f64);
            if cycles < best.0 {
                best = (
                    cycles,
                    Some(Self {
                        conv,
                        form,
                        points,
                        blocks,
                    }),
                );
            }
        }
        best.1
    }

    /// Axes whose patches are the runs of the tiles that `axes` read. A window is one row of tiles
    /// high, and one element wide.
    fn runs_of(&self, [deep, down, across]: Axes) -> Axes {
        let (side, taps) = (self.form.side, self.form.side + down.taps - 1);
        [
            deep,
            Axis {
                taps,
                stride: side,
                ..down
            },
            Axis {
                taps: taps.div_ceil(side),
                dilation: side,
                ..across
            },
        ]
    }

    /// The values of a block's tiles in the first `channels` of `images`.
    ///
    /// # Safety
    ///
    /// `images` has those channels, and the patches and the transform are those for its tiles.
    unsafe fn evaluate(
        &self,
        transform: Evaluate<T>,
        (images, channels): (Images<T>, usize),
        block: &Block,
        (patches, scratch): &mut (Patches<'_, T>, Scratch<T>),
    ) -> Result<Values<T>> {
        let values = Values::new(scratch, [self.points, channels, block.size()])?;
        let mut windows = *block;
        windows.start[3] *= self.form.side;
        windows.shape[3] *= self.form.side;
        for first in (0..channels).step_by(LINES) {
            let lines = LINES.min(channels - first);
            // SAFETY: the caller's promises, and scratch has room for whole vectors.
            unsafe {
                transform(&Transform {
                    lines,
                    items: block.size(),
                    plain: patches.gather(images.skip(first), lines, &windows, T::ZERO)?,
                    plain_stride: patches.layout.channel,
                    runs: &patches.taps,
                    values: values.skip(first),
                    bias: None,
                });
            }
        }
        Ok(values)
    }
}
