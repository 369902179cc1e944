//! The response: at each point, the filters times the image's tiles, summed over the channels.
//! Filters may have changed since the last call, so they are evaluated just before their use.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::{Block, Convolution, LINES, Patches, TILE_CYCLES, Tiling};
use crate::primitives::micro::{
    Address, Outer, ROWS, Real, Rows, Scratch, Start, Transform, Upcoming, Values,
};
use crate::primitives::{Finish, part_by, parts_wanted, try_share};

/// The features and the channels of the filters that are evaluated at a time.
const FEATURES: usize = 4 * ROWS;
const CHANNELS: usize = 128;
/// A thread holds a block's values for every channel, so this bounds its scratch.
const MOST_CHANNELS: usize = 1024;

/// Returns `false` if the response has yet to be computed.
///
/// # Safety
///
/// The arrays are valid, and nothing else touches the response.
pub(in super::super) unsafe fn try_response<T: Real>(
    conv: &Convolution<T>,
    finish: Finish<'_>,
    threads: &dyn Threads,
) -> Result<bool> {
    let (channels, features) = (conv.channels as f64, conv.features as f64);
    let filters = 4.0 * conv.channels.div_ceil(conv.kernels.lanes) as f64 * features;
    let cycles = |vectors| {
        (vectors + 0.25) * channels * features
            + filters
            + TILE_CYCLES * vectors * (channels + features)
    };
    let most = if conv.channels <= 64 { 128 } else { 64 };
    let Some(tiling) =
        Tiling::fastest(conv, most, &cycles).filter(|_| conv.channels <= MOST_CHANNELS)
    else {
        return Ok(false);
    };
    let (count, cost) = (tiling.blocks.count(), conv.cost() / 2);
    let parts = parts_wanted(conv.groups * count, cost, threads).min(conv.features.div_ceil(ROWS));
    let (axes, is_finite) = (tiling.runs_of(conv.axes), AtomicBool::new(true));
    try_share(conv.groups * count * parts, cost, threads, &|items| {
        let mut for_image = (Patches::new(conv.kernels, &axes, LINES), Scratch::new());
        let mut scratch = [(); 3].map(|()| Scratch::new());
        for item in items {
            let (group, block) = (
                item / parts / count,
                tiling.blocks.get(item / parts % count),
            );
            let features = part_by(ROWS, conv.features, parts, item % parts);
            let image = (conv.image.skip(group * conv.channels), conv.channels);
            // SAFETY: the caller's promises, and no other item has this part of the response.
            unsafe {
                let image =
                    tiling.evaluate(tiling.form.evaluate_image, image, &block, &mut for_image)?;
                for first in features.clone().step_by(FEATURES) {
                    let (feature, rows) = (
                        group * conv.features + first,
                        FEATURES.min(features.end - first),
                    );
                    if !tiling.respond(image, &block, feature, rows, &mut scratch)? {
                        is_finite.store(false, Ordering::Relaxed);
                    }
                    conv.finish(finish, &tiling.windows_of(block), feature..feature + rows)?;
                }
            }
        }
        Ok(())
    })?;
    Ok(is_finite.into_inner())
}

impl<T: Real> Tiling<'_, T> {
    /// The windows that a block of tiles covers.
    fn windows_of(&self, mut block: Block) -> Block {
        for extent in block.start[2..].iter_mut().chain(&mut block.shape[2..]) {
            *extent *= self.form.side;
        }
        block
    }

    /// Writes a block of `rows` features. Returns whether all its values are finite.
    unsafe fn respond(
        &self,
        image: Values<T>,
        block: &Block,
        feature: usize,
        rows: usize,
        [for_filters, for_sums, for_runs]: &mut [Scratch<T>; 3],
    ) -> Result<bool> {
        let (conv, side, taps) = (self.conv, self.form.side, self.conv.taps());
        let filters = Values::new(
            for_filters,
            [self.points, rows, conv.channels.min(CHANNELS)],
        )?;
        let sums = Values::new(for_sums, [self.points, rows, block.size()])?;
        let run = side * sums.line_stride;
        let runs = for_runs.reserve(LINES * side * run)?;
        let b_rows: [isize; CHANNELS] = std::array::from_fn(|at| (at * image.line_stride) as isize);
        let filters_at = |feature, channel| {
            conv.filters
                .plus((feature * conv.channels + channel) * taps)
        };
        // SAFETY: the arrays have these features, and scratch has room for whole vectors.
        unsafe {
            for first in (0..conv.channels).step_by(CHANNELS) {
                let channels = CHANNELS.min(conv.channels - first);
                (self.form.evaluate_filters)(&Transform {
                    lines: rows,
                    items: channels,
                    plain: filters_at(feature, first),
                    plain_stride: conv.channels * taps,
                    runs: &[],
                    values: filters,
                    bias: None,
                });
                let next = (first + channels) % conv.channels;
                let upcoming = Upcoming::new(
                    filters_at(if next == 0 { feature + rows } else { feature }, next),
                    [rows, CHANNELS.min(conv.channels - next) * taps],
                    (conv.channels * taps) as isize,
                    self.points * conv.kernels.tiles(rows, block.size()),
                );
                for point in 0..self.points {
                    conv.kernels.outer(&Outer {
                        rows,
                        columns: block.size(),
                        a: filters.at(point, 0),
                        a_strides: [filters.line_stride as isize, 1],
                        b: image.at(point, first),
                        b_rows: &b_rows[..channels],
                        c: sums.at(point, 0),
                        c_stride: sums.line_stride as isize,
                        start: if first == 0 {
                            Start::Zero
                        } else {
                            Start::Result
                        },
                        upcoming: Some(&upcoming),
                    });
                }
            }
            let mut is_finite = true;
            for first in (0..rows).step_by(LINES) {
                let lines = LINES.min(rows - first);
                is_finite &= (self.form.interpolate_response)(&Transform {
                    lines,
                    items: block.size(),
                    plain: runs,
                    plain_stride: side * run,
                    runs: &[0, 1, 2, 3].map(|y| (y * run) as isize),
                    values: sums.skip(first),
                    bias: conv.bias.map(|bias| bias.plus(feature + first)),
                });
                self.write(block, feature + first, lines, (runs, run));
            }
            Ok(is_finite)
        }
    }

    /// Copies the rows of a block's tiles, from runs that are `run` apart, as far as the response goes.
    unsafe fn write(
        &self,
        block: &Block,
        feature: usize,
        features: usize,
        (runs, run): (Address<T>, usize),
    ) {
        let (conv, side) = (self.conv, self.form.side);
        let ([first_image, _, top, left], [images, _, height, width]) = (block.start, block.shape);
        let (top, left, width) = (top * side, left * side, width * side);
        let [_, feature_stride, _, row_stride, column_stride] = conv.response.strides;
        let from_strides = [side * run, images * width, 1].map(|stride| stride as isize);
        let to_strides = [feature_stride, row_stride * side as isize, column_stride];
        for image in 0..images {
            for y in 0..side {
                let rows = conv.axes[1].windows.saturating_sub(top + y).div_ceil(side);
                let shape = [
                    features,
                    height.min(rows),
                    width.min(conv.axes[2].windows - left),
                ];
                let from = runs.plus(y * run + image * width);
                let to = conv
                    .response
                    .at([first_image + image, feature, 0, top + y, left]);
                // SAFETY: the shape keeps to the response, and the block is the caller's.
                unsafe {
                    conv.kernels
                        .copy(&Rows::whole(shape, (from, from_strides), (to, to_strides)))
                };
            }
        }
    }
}
