//! The filter gradient: at each point, the response's tiles times the image's, summed over the tiles.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::{Axis, Convolution, LINES, Patches, TILE_CYCLES, Tiling};
use crate::primitives::micro::{Dots, Real, Scratch, Start, Transform, Values};
use crate::primitives::try_share;
use crate::primitives::windows::filters::Pieces;

/// The most tiles in a block.
const TILES: usize = 128;
/// The most features, and channels, in one piece of the filters.
const SIDE: usize = 96;

/// Returns `false` if the filters have yet to be computed.
///
/// # Safety
///
/// The arrays are valid, and nothing else touches the filters.
pub(in super::super) unsafe fn try_filters<T: Real>(
    conv: &Convolution<T>,
    threads: &dyn Threads,
) -> Result<bool> {
    let filters = (conv.channels * conv.features) as f64;
    let lines =
        conv.channels * conv.features.div_ceil(SIDE) + conv.features * conv.channels.div_ceil(SIDE);
    let cycles = |vectors| (vectors + 3.0) * filters + TILE_CYCLES * vectors * lines as f64;
    let Some(tiling) = Tiling::fastest(conv, TILES, &cycles) else {
        return Ok(false);
    };
    let pieces = Pieces::new(conv, [SIDE; 2], tiling.blocks.count(), 8)?;
    let (kernels, form, taps) = (conv.kernels, tiling.form, conv.taps());
    let pointwise = conv.axes.map(|axis| Axis::pointwise(axis.windows));
    let (axes, is_finite) = (
        [conv.axes, pointwise].map(|axes| tiling.runs_of(axes)),
        AtomicBool::new(true),
    );

    try_share(pieces.count(), conv.cost() / 2, threads, &|items| {
        let [mut for_image, mut for_response] = axes
            .each_ref()
            .map(|axes| (Patches::new(kernels, axes, LINES), Scratch::new()));
        let mut for_sums = Scratch::new();
        for piece in items.map(|item| pieces.get(item)) {
            let (features, channels) = (piece.response.1, piece.image.1);
            let sums = Values::new(&mut for_sums, [tiling.points, features, channels])?;
            let mut start = Start::Zero;
            // SAFETY: these are parts of the arrays, and no other item has this part of the sums.
            unsafe {
                for block in piece.blocks.map(|index| tiling.blocks.get(index)) {
                    let a = tiling.evaluate(
                        form.evaluate_response,
                        piece.response,
                        &block,
                        &mut for_response,
                    )?;
                    let b = tiling.evaluate(
                        form.evaluate_image,
                        piece.image,
                        &block,
                        &mut for_image,
                    )?;
                    let b_rows: [isize; SIDE] =
                        std::array::from_fn(|at| (at * b.line_stride) as isize);
                    for point in 0..tiling.points {
                        kernels.dots(&Dots {
                            rows: features,
                            depth: block.size(),
                            a: a.at(point, 0),
                            a_stride: a.line_stride as isize,
                            b: b.at(point, 0),
                            b_rows: &b_rows[..channels],
                            c: sums.at(point, 0),
                            c_strides: [sums.line_stride as isize, 1],
                            start,
                        });
                    }
                    start = Start::Result;
                }
                let transform = Transform {
                    lines: features,
                    items: channels,
                    plain: piece.filters,
                    plain_stride: conv.channels * taps,
                    runs: &[],
                    values: sums,
                    bias: None,
                };
                if !(form.interpolate_filters)(&transform) {
                    is_finite.store(false, Ordering::Relaxed);
                }
            }
        }
        Ok(())
    })?;
    // SAFETY: each share has written all its sums.
    unsafe { pieces.sums.total(threads) };
    Ok(is_finite.into_inner())
}
