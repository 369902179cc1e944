//! The forward convolution with fewer multiplications, for 3×3 and 5×5 filters of stride 1.
//!
//! Tiles of the image and the filters are evaluated at 16 or 36 points, and each point is one
//! matrix product over the channels. Filters may have changed since the last call, so they are
//! evaluated a few at a time, just before their use.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::Convolution;
use super::geometry::{Axes, Axis, Block, Blocks};
use super::patches::Patches;
use crate::primitives::micro::{
    Address, Outer, ROWS, Real, Rows, Scratch, Start, Transform, Winograd,
};
use crate::primitives::{part_by, parts_wanted, try_share};

/// The features and the channels of the filters that are evaluated at a time.
const FEATURES: usize = 4 * ROWS;
const CHANNELS: usize = 128;
/// The channels or features of a block that are transformed at a time, within the first-level cache.
const LINES: usize = 8;
/// A thread holds a block's values for every channel, so this bounds its scratch.
const MOST_CHANNELS: usize = 1024;

/// The windows cut into tiles, and the tiles into blocks.
struct Tiling<'a, T: 'static> {
    conv: &'a Convolution<T>,
    form: Winograd<T>,
    points: usize,
    blocks: Blocks,
}

/// Returns `false` if the response has yet to be computed: because this way would be slower, or
/// because a value was not finite, and so may have spoilt its neighbours.
///
/// # Safety
///
/// The arrays are valid, and nothing else touches the response.
pub(super) unsafe fn try_compute<T: Real>(
    conv: &Convolution<T>,
    threads: &dyn Threads,
) -> Result<bool> {
    let Some(tiling) = Tiling::fastest(conv) else {
        return Ok(false);
    };
    let (count, cost) = (tiling.blocks.count(), conv.cost() / 2);
    let parts = parts_wanted(conv.groups * count, cost, threads).min(conv.features.div_ceil(ROWS));
    let (axes, is_finite) = (tiling.axes(), AtomicBool::new(true));
    try_share(conv.groups * count * parts, cost, threads, &|items| {
        let mut patches = Patches::new(conv.kernels, &axes, LINES);
        let mut scratch = [(); 4].map(|()| Scratch::new());
        for item in items {
            let (group, block) = (
                item / parts / count,
                tiling.blocks.get(item / parts % count),
            );
            let features = part_by(ROWS, conv.features, parts, item % parts);
            let features =
                group * conv.features + features.start..group * conv.features + features.end;
            let [for_image, scratch @ ..] = &mut scratch;
            // SAFETY: the caller's promises, and no other item has this part of the response.
            unsafe {
                let image = tiling.evaluate_image(group, &block, &mut patches, for_image)?;
                for first in features.clone().step_by(FEATURES) {
                    let rows = FEATURES.min(features.end - first);
                    if !tiling.respond(image, &block, first, rows, scratch)? {
                        is_finite.store(false, Ordering::Relaxed);
                    }
                }
            }
        }
        Ok(())
    })?;
    Ok(is_finite.into_inner())
}

/// Values of some items, with the distances between their lines and between their points.
type Values<T> = (Address<T>, [usize; 2]);

impl<'a, T: Real> Tiling<'a, T> {
    fn fastest(conv: &'a Convolution<T>) -> Option<Self> {
        let [deep, down, across] = conv.axes;
        let is_plain =
            |axis: &Axis| axis.stride == 1 && axis.dilation == 1 && axis.taps == down.taps;
        let suits = deep == Axis::pointwise(1) && is_plain(&down) && is_plain(&across);
        if !suits || conv.adds || !(8..=MOST_CHANNELS).contains(&conv.channels) {
            return None;
        }
        let lanes = conv.kernels.lanes;
        let (channels, features) = (conv.channels as f64, conv.features as f64);
        let direct =
            (conv.batch * down.windows * across.windows) as f64 / lanes as f64 * conv.taps() as f64;
        let most = if conv.channels <= 64 { 128 } else { 64 };
        let mut best = (0.9 * direct * channels * features, None);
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
            // In cycles, where a vector's multiply-add takes one.
            let vectors = blocks.shape.iter().product::<usize>().div_ceil(lanes) as f64;
            let products = (vectors + 0.25) * channels * features;
            let filters = 4.0 * conv.channels.div_ceil(lanes) as f64 * features;
            let transforms = 10.0 * vectors * (channels + features);
            let cycles = (blocks.count() * points) as f64 * (products + filters + transforms);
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

    /// Axes whose patches are the runs that the image's transform reads. A window is one row of
    /// tiles high, and one element wide.
    fn axes(&self) -> Axes {
        let ([deep, down, across], side) = (self.conv.axes, self.form.side);
        let taps = side + self.form.taps - 1;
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

    /// A count of elements, raised to whole vectors.
    fn pitch(&self, length: usize) -> usize {
        length.next_multiple_of(self.conv.kernels.lanes)
    }

    unsafe fn evaluate_image(
        &self,
        group: usize,
        block: &Block,
        patches: &mut Patches<'_, T>,
        scratch: &mut Scratch<T>,
    ) -> Result<Values<T>> {
        let (conv, pitch) = (self.conv, self.pitch(block.size()));
        let value_strides = [pitch, conv.channels * pitch + 16];
        let values = scratch.reserve(self.points * value_strides[1])?;
        let mut windows = *block;
        windows.start[3] *= self.form.side;
        windows.shape[3] *= self.form.side;
        for first in (0..conv.channels).step_by(LINES) {
            let lines = LINES.min(conv.channels - first);
            let image = conv.image.skip(group * conv.channels + first);
            // SAFETY: the image has these channels, and scratch has room for whole vectors.
            unsafe {
                (self.form.image)(&Transform {
                    lines,
                    items: block.size(),
                    plain: patches.gather(image, lines, &windows, T::ZERO)?,
                    plain_stride: patches.layout.channel,
                    runs: &patches.taps,
                    values: values.plus(first * pitch),
                    value_strides,
                    bias: None,
                });
            }
        }
        Ok((values, value_strides))
    }

    /// Writes a block of `rows` features. Returns whether all its values are finite.
    unsafe fn respond(
        &self,
        (image, [pitch, image_point]): Values<T>,
        block: &Block,
        feature: usize,
        rows: usize,
        [for_filters, for_sums, for_runs]: &mut [Scratch<T>; 3],
    ) -> Result<bool> {
        let (conv, side, taps) = (self.conv, self.form.side, self.conv.taps());
        let most = self.pitch(conv.channels.min(CHANNELS));
        let filter_strides = [most, rows * most + 16];
        let sum_strides = [pitch, rows * pitch + 16];
        let filters = for_filters.reserve(self.points * filter_strides[1])?;
        let sums = for_sums.reserve(self.points * sum_strides[1])?;
        let runs = for_runs.reserve(rows * side * side * pitch)?;
        let b_rows: [isize; CHANNELS] = std::array::from_fn(|at| (at * pitch) as isize);
        // SAFETY: the arrays have these features, and scratch has room for whole vectors.
        unsafe {
            for first in (0..conv.channels).step_by(CHANNELS) {
                let channels = CHANNELS.min(conv.channels - first);
                (self.form.filters)(&Transform {
                    lines: rows,
                    items: channels,
                    plain: conv.filters.plus((feature * conv.channels + first) * taps),
                    plain_stride: conv.channels * taps,
                    runs: &[],
                    values: filters,
                    value_strides: filter_strides,
                    bias: None,
                });
                for point in 0..self.points {
                    conv.kernels.outer(&Outer {
                        rows,
                        columns: block.size(),
                        a: filters.plus(point * filter_strides[1]),
                        a_strides: [filter_strides[0] as isize, 1],
                        b: image.plus(point * image_point + first * pitch),
                        b_rows: &b_rows[..channels],
                        c: sums.plus(point * sum_strides[1]),
                        c_stride: sum_strides[0] as isize,
                        start: if first == 0 {
                            Start::Zero
                        } else {
                            Start::Result
                        },
                    });
                }
            }
            let mut is_finite = true;
            for first in (0..rows).step_by(LINES) {
                let lines = LINES.min(rows - first);
                is_finite &= (self.form.response)(&Transform {
                    lines,
                    items: block.size(),
                    plain: runs,
                    plain_stride: side * side * pitch,
                    runs: &[0, 1, 2, 3].map(|y| (y * side * pitch) as isize),
                    values: sums.plus(first * sum_strides[0]),
                    value_strides: sum_strides,
                    bias: conv.bias.map(|bias| bias.plus(feature + first)),
                });
                self.write(block, feature + first, lines, runs);
            }
            Ok(is_finite)
        }
    }

    /// Copies the rows of a block's tiles to the response, as far as that goes.
    unsafe fn write(&self, block: &Block, feature: usize, features: usize, runs: Address<T>) {
        let (conv, side, run) = (
            self.conv,
            self.form.side,
            self.form.side * self.pitch(block.size()),
        );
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
