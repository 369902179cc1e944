//! Winograd's F(2×2, 3×3): a convolution of stride 1 with 2.25 times fewer multiplications.
//!
//! The filters and the image are evaluated, tile by tile, at 16 points. Each point is then one matrix
//! product over the channels, and the output is interpolated from the results.
//!
//! Every term of a result comes from its own window, and the only coefficients are 1 and ½, so whole
//! numbers give whole results. Larger tiles, and this tile for the filter gradient, mix in values
//! from outside that cancel only up to rounding. An infinity can cancel itself and give NaN, so if a
//! result is not finite, the caller starts again with the plain method.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::geometry::{SpatialAxes, SpatialAxis, WindowBlock, WindowBlocks};
use super::patches::Patches;
use super::{CpuConvolution, Images};
use crate::primitives::micro::{
    Address, Outer, POINTS, Prefetcher, ROWS, Real, RectangleCopy, SIDE, Scratch, Start, Transform,
    Winograd, WinogradValues,
};
use crate::primitives::{BlockEpilogue, part_by, parts_wanted, try_share};

/// The channels or features of a block that are transformed at a time, in the first-level cache.
const LINES: usize = 8;
/// About what it takes to gather and transform a vector of tiles, in cycles for each point.
const TILE_CYCLES: f64 = 10.0;
/// The features and the channels of the filters that are evaluated at a time. They may have changed
/// since the last call, so that is done just before their use.
const FEATURES: usize = 4 * ROWS;
const CHANNELS: usize = 128;
/// A thread holds a block's values for every channel, so this bounds its scratch.
const MOST_CHANNELS: usize = 1024;

/// The windows cut into tiles, and the tiles into blocks.
struct WinogradTiling<'a, T: 'static> {
    conv: &'a CpuConvolution<T>,
    transforms: Winograd<T>,
    blocks: WindowBlocks,
}

/// Returns `false` if the output has yet to be computed.
///
/// # Safety
///
/// The arrays are valid, and nothing else touches the output.
pub(super) unsafe fn try_forward<T: Real>(
    conv: &CpuConvolution<T>,
    finish: BlockEpilogue<'_>,
    threads: &dyn Threads,
) -> Result<bool> {
    let Some(tiling) = WinogradTiling::if_faster(conv) else {
        return Ok(false);
    };
    let (count, cost) = (tiling.blocks.count(), conv.cost() / 2);
    let parts = parts_wanted(conv.groups * count, cost, threads).min(conv.features.div_ceil(ROWS));
    let (axes, is_finite) = (runs_of(conv.axes), AtomicBool::new(true));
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
            // SAFETY: the caller gives valid arrays and sole access to the output. The group's
            // channels and these features lie within them, and no other item has these features of
            // this block.
            unsafe {
                let image = tiling.evaluate(image, &block, &mut for_image)?;
                for first in features.clone().step_by(FEATURES) {
                    let (feature, rows) = (
                        group * conv.features + first,
                        FEATURES.min(features.end - first),
                    );
                    if !tiling.convolve_block(image, &block, feature, rows, &mut scratch)? {
                        is_finite.store(false, Ordering::Relaxed);
                    }
                    conv.finish(finish, &windows_of(block), feature..feature + rows)?;
                }
            }
        }
        Ok(())
    })?;
    Ok(is_finite.into_inner())
}

/// Axes whose patches are the runs of the tiles that `axes` read. A window is one row of tiles
/// high, and one element wide.
fn runs_of([deep, down, across]: SpatialAxes) -> SpatialAxes {
    [
        deep,
        SpatialAxis {
            kernel_size: 2 * SIDE,
            stride: SIDE,
            ..down
        },
        SpatialAxis {
            kernel_size: 2,
            dilation: SIDE,
            ..across
        },
    ]
}

/// The windows that a block of tiles covers.
fn windows_of(mut block: WindowBlock) -> WindowBlock {
    for extent in block.start[2..].iter_mut().chain(&mut block.shape[2..]) {
        *extent *= SIDE;
    }
    block
}

impl<'a, T: Real> WinogradTiling<'a, T> {
    /// The tiling, unless the convolution has none or the plain method is about as fast.
    fn if_faster(conv: &'a CpuConvolution<T>) -> Option<Self> {
        let [deep, down, across] = conv.axes;
        let is_plain =
            |axis: &SpatialAxis| (axis.kernel_size, axis.stride, axis.dilation) == (3, 1, 1);
        let suits = deep == SpatialAxis::pointwise(1) && is_plain(&down) && is_plain(&across);
        let is_wide = conv.channels.min(conv.features) >= LINES;
        if !suits || !is_wide || conv.adds || conv.channels > MOST_CHANNELS {
            return None;
        }
        let (transforms, lanes) = (conv.kernels.winograd?, conv.kernels.lanes);
        let tiles = (conv.axes).map(|axis| SpatialAxis::pointwise(axis.windows.div_ceil(SIDE)));
        let most = if conv.channels <= 64 { 128 } else { 64 };
        let blocks = WindowBlocks::new(conv.batch, &tiles, most, lanes);

        // In cycles, with a vector's multiply-add as one.
        let (channels, features) = (conv.channels as f64, conv.features as f64);
        let windows = (conv.batch * down.windows * across.windows) as f64;
        let plain = windows / lanes as f64 * conv.kernel_volume() as f64 * channels * features;
        let vectors = blocks.shape.iter().product::<usize>().div_ceil(lanes) as f64;
        let each_point = (vectors + 0.25) * channels * features
            + 4.0 * conv.channels.div_ceil(lanes) as f64 * features
            + TILE_CYCLES * vectors * (channels + features);
        let is_faster = (blocks.count() * POINTS) as f64 * each_point < 0.9 * plain;
        is_faster.then_some(Self {
            conv,
            transforms,
            blocks,
        })
    }

    /// The values of a block's tiles in the first `channels` of `images`.
    ///
    /// # Safety
    ///
    /// `images` has those channels, and the patches are those for its tiles.
    unsafe fn evaluate(
        &self,
        (images, channels): (Images<T>, usize),
        block: &WindowBlock,
        (patches, scratch): &mut (Patches<'_, T>, Scratch<T>),
    ) -> Result<WinogradValues<T>> {
        let values = WinogradValues::new(scratch, [POINTS, channels, block.size()])?;
        let mut windows = *block;
        windows.start[3] *= SIDE;
        windows.shape[3] *= SIDE;
        for first in (0..channels).step_by(LINES) {
            let lines = LINES.min(channels - first);
            // SAFETY: the caller gives `channels` channels in `images`, and patches that were made
            // for these tiles. `WinogradValues::new` reserved room for the block in whole vectors.
            unsafe {
                (self.transforms.evaluate_image)(&Transform {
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

    /// Writes a block of `rows` features. Returns whether all its values are finite.
    unsafe fn convolve_block(
        &self,
        image: WinogradValues<T>,
        block: &WindowBlock,
        feature: usize,
        rows: usize,
        [for_filters, for_sums, for_runs]: &mut [Scratch<T>; 3],
    ) -> Result<bool> {
        let (conv, taps) = (self.conv, self.conv.kernel_volume());
        let filters =
            WinogradValues::new(for_filters, [POINTS, rows, conv.channels.min(CHANNELS)])?;
        let sums = WinogradValues::new(for_sums, [POINTS, rows, block.size()])?;
        let run = SIDE * sums.line_stride;
        let runs = for_runs.reserve(LINES * SIDE * run)?;
        let b_rows: [isize; CHANNELS] = std::array::from_fn(|at| (at * image.line_stride) as isize);
        let filters_at = |feature, channel| {
            conv.filters
                .plus((feature * conv.channels + channel) * taps)
        };
        // SAFETY: the arrays have these features, and scratch has room for whole vectors.
        unsafe {
            for first in (0..conv.channels).step_by(CHANNELS) {
                let channels = CHANNELS.min(conv.channels - first);
                (self.transforms.evaluate_filters)(&Transform {
                    lines: rows,
                    items: channels,
                    plain: filters_at(feature, first),
                    plain_stride: conv.channels * taps,
                    runs: &[],
                    values: filters,
                    bias: None,
                });
                let next = (first + channels) % conv.channels;
                let upcoming = Prefetcher::new(
                    filters_at(if next == 0 { feature + rows } else { feature }, next),
                    [rows, CHANNELS.min(conv.channels - next) * taps],
                    (conv.channels * taps) as isize,
                    POINTS * conv.kernels.tiles(rows, block.size()),
                );
                for point in 0..POINTS {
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
                is_finite &= (self.transforms.interpolate_output)(&Transform {
                    lines,
                    items: block.size(),
                    plain: runs,
                    plain_stride: SIDE * run,
                    runs: &[0, run as isize],
                    values: sums.skip(first),
                    bias: conv.bias.map(|bias| bias.plus(feature + first)),
                });
                self.write(block, feature + first, lines, (runs, run));
            }
            Ok(is_finite)
        }
    }

    /// Copies the rows of a block's tiles, from runs that are `run` apart, as far as the output goes.
    unsafe fn write(
        &self,
        block: &WindowBlock,
        feature: usize,
        features: usize,
        (runs, run): (Address<T>, usize),
    ) {
        let conv = self.conv;
        let ([first_image, _, top, left], [images, _, height, width]) = (block.start, block.shape);
        let (top, left, width) = (top * SIDE, left * SIDE, width * SIDE);
        let [_, feature_stride, _, row_stride, column_stride] = conv.output_map.strides;
        let from_strides = [SIDE * run, images * width, 1].map(|stride| stride as isize);
        let to_strides = [feature_stride, row_stride * SIDE as isize, column_stride];
        for image in 0..images {
            for y in 0..SIDE {
                let rows = conv.axes[1].windows.saturating_sub(top + y).div_ceil(SIDE);
                let shape = [
                    features,
                    height.min(rows),
                    width.min(conv.axes[2].windows - left),
                ];
                let from = runs.plus(y * run + image * width);
                let to = conv
                    .output_map
                    .at([first_image + image, feature, 0, top + y, left]);
                // SAFETY: the shape keeps to the output, and the block is the caller's.
                unsafe {
                    conv.kernels.copy(&RectangleCopy::whole(
                        shape,
                        (from, from_strides),
                        (to, to_strides),
                    ))
                };
            }
        }
    }
}
