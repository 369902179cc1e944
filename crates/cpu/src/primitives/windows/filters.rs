//! The filter gradient: each tap is the dot product of a feature's response and a run of patches.

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::Convolution;
use super::geometry::Axis;
use super::patches::{Patches, blocks};
use crate::grid::part;
use crate::primitives::micro::{Dots, Real, Shares, Start};
use crate::primitives::try_share;

/// The most bytes of one feature's response in a block.
const RUN: usize = 4096;
/// The most features, and taps over all channels, in one piece of the filters.
const FEATURES: usize = 72;
const TAPS: usize = 288;
/// Filters of fewer pieces than this are summed in several shares of the windows.
const PIECES: usize = 16;

/// # Safety
///
/// The arrays are valid, and nothing else touches the filters.
pub(super) unsafe fn compute<T: Real>(conv: &Convolution<T>, threads: &dyn Threads) -> Result<()> {
    let (kernels, taps) = (conv.kernels, conv.taps());
    let blocks = blocks(kernels, conv.batch, &conv.axes, RUN / size_of::<T>());
    let feature_parts = conv.features.div_ceil(FEATURES);
    let channel_parts = conv.channels.div_ceil((TAPS / taps).clamp(1, 64));
    let pieces = conv.groups * feature_parts * channel_parts;
    let shares = (PIECES / pieces).clamp(1, blocks.count());
    let size = conv.groups * conv.features * conv.channels * taps;
    let sums = Shares::new(conv.filters, size, shares)?;
    let pointwise = conv.axes.map(|axis| Axis::pointwise(axis.windows));

    try_share(pieces * shares, conv.cost(), threads, &|items| {
        let mut patches = Patches::new(kernels, &conv.axes, conv.channels.div_ceil(channel_parts));
        let mut runs = Patches::new(kernels, &pointwise, conv.features.div_ceil(feature_parts));
        for item in items {
            let (share, piece) = (item / pieces, item % pieces);
            let channels = part(conv.channels, channel_parts, piece % channel_parts);
            let features = part(
                conv.features,
                feature_parts,
                piece / channel_parts % feature_parts,
            );
            let group = piece / channel_parts / feature_parts;
            let feature = group * conv.features + features.start;
            let image = conv.image.skip(group * conv.channels + channels.start);
            let response = conv.response.skip(feature);
            for (done, block) in part(blocks.count(), shares, share).enumerate() {
                let block = blocks.get(block);
                // SAFETY: these are parts of the arrays, and no other item has this part of the sums.
                unsafe {
                    let (a, a_stride) = match response.run_of(&block) {
                        Some(run) => (run, response.strides[1]),
                        None => (
                            runs.gather(response, features.len(), &block, T::ZERO)?,
                            runs.layout.channel as isize,
                        ),
                    };
                    let b = patches.gather(image, channels.len(), &block, T::ZERO)?;
                    kernels.dots(&Dots {
                        rows: features.len(),
                        depth: block.size(),
                        a,
                        a_stride,
                        b,
                        b_rows: &patches.taps[..channels.len() * taps],
                        c: sums
                            .of(share)
                            .plus((feature * conv.channels + channels.start) * taps),
                        c_strides: [(conv.channels * taps) as isize, 1],
                        start: if done > 0 { Start::Result } else { Start::Zero },
                    });
                }
            }
        }
        Ok(())
    })?;

    // SAFETY: each share has written all its sums.
    unsafe { sums.total(threads) };
    Ok(())
}
