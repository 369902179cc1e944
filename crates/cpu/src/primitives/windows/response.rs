//! The forward convolution: for each block of windows, the filters times its patches.
//!
//! Vectors run along the windows, so the filters are read where they lie and are never packed.

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::Convolution;
use super::geometry::Blocks;
use super::patches::{Layout, Patches};
use crate::grid::part;
use crate::primitives::micro::{Outer, ROWS, Real, Scratch, Start};
use crate::primitives::try_share;

/// The most windows in a block.
const WINDOWS: usize = 512;
/// The most features that share one gathering of the patches.
const FEATURES: usize = 132;
/// The taps, over all channels, that are summed in registers.
const DEPTH: usize = 288;

/// # Safety
///
/// The arrays are valid, and nothing else touches the response.
pub(super) unsafe fn compute<T: Real>(conv: &Convolution<T>, threads: &dyn Threads) -> Result<()> {
    let (kernels, taps) = (conv.kernels, conv.taps());
    let blocks = conv.blocks(WINDOWS);
    let passes = conv.channels.div_ceil((DEPTH / taps).max(1));
    let strips = conv.features.div_ceil(ROWS);
    let pieces = blocks.count() * conv.groups;
    let parts = conv
        .features
        .div_ceil(FEATURES)
        .max((8 / pieces).min(strips / 4));
    try_share(pieces * parts, conv.cost(), threads, &|items| {
        let mut patches = Patches::new(kernels, &conv.axes, conv.channels.div_ceil(passes));
        let mut scratch = Scratch::new();
        for item in items {
            let block = blocks.get(item / parts % blocks.count());
            let (group, strips) = (
                item / parts / blocks.count(),
                part(strips, parts, item % parts),
            );
            let rows = conv.features.min(strips.end * ROWS) - strips.start * ROWS;
            let feature = group * conv.features + strips.start * ROWS;
            let response = conv.response.skip(feature);
            let (run, stride) = (
                response.run_of(&block),
                block.size().next_multiple_of(kernels.lanes),
            );
            let (c, c_stride) = match run {
                Some(run) => (run, response.strides[1]),
                None => (scratch.reserve(rows * stride)?, stride as isize),
            };
            let mut start = conv
                .bias
                .map_or(Start::Zero, |bias| Start::Bias(bias.plus(feature)));
            for channels in (0..passes).map(|pass| part(conv.channels, passes, pass)) {
                let image = conv.image.skip(group * conv.channels + channels.start);
                // SAFETY: these are parts of the arrays, and no other item has this part of the
                // response. The patches have room for a last whole vector.
                unsafe {
                    let b = patches.gather(image, channels.len(), &block, T::ZERO)?;
                    kernels.outer(&Outer {
                        rows,
                        columns: block.size(),
                        a: conv
                            .filters
                            .plus((feature * conv.channels + channels.start) * taps),
                        a_strides: [(conv.channels * taps) as isize, 1],
                        b,
                        b_rows: &patches.taps[..channels.len() * taps],
                        c,
                        c_stride,
                        start,
                    });
                }
                start = Start::Result;
            }
            if run.is_none() {
                // SAFETY: as above.
                unsafe { response.write(kernels, &block, rows, (c, stride)) };
            }
        }
        Ok(())
    })
}

impl<T: Real> Convolution<T> {
    /// Blocks of at most `most` windows, or fewer if one channel's patches would not stay in cache.
    pub(super) fn blocks(&self, mut most: usize) -> Blocks {
        const BYTES: usize = 256 << 10;
        let lanes = self.kernels.lanes;
        loop {
            let blocks = Blocks::new(self.batch, &self.axes, most, lanes);
            let size = Layout::new(&self.axes, blocks.shape, lanes).channel;
            if size <= BYTES / size_of::<T>() || most <= self.kernels.tile_width() {
                return blocks;
            }
            most /= 2;
        }
    }
}
