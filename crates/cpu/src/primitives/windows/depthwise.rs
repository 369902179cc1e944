//! The forward convolution of channels that do not mix, which has no matrix product in it.

use ndweave_kernel::Threads;
use ndweave_layout::Result;

use super::Convolution;
use super::patches::{Patches, blocks, bundles};
use crate::primitives::micro::{Fold, Real, Scratch, Taps};
use crate::primitives::{Finish, try_share};

/// # Safety
///
/// The arrays are valid, nothing else touches the response, and each group has one channel and one
/// feature.
pub(super) unsafe fn compute<T: Real>(
    conv: &Convolution<T>,
    finish: Finish<'_>,
    threads: &dyn Threads,
) -> Result<()> {
    let (kernels, taps) = (conv.kernels, conv.taps());
    let (blocks, bundle) = match conv.image.has_channels_last() {
        // Neighbouring channels share cache lines, so a vector of them goes together.
        true => (blocks(kernels, conv.batch, &conv.axes, 256), kernels.lanes),
        false => bundles(kernels, conv.batch, &conv.axes),
    };
    let (count, bundle) = (blocks.count(), bundle.min(conv.groups));
    try_share(
        conv.groups.div_ceil(bundle) * count,
        conv.cost(),
        threads,
        &|items| {
            let (mut patches, mut scratch) =
                (Patches::new(kernels, &conv.axes, bundle), Scratch::new());
            for item in items {
                let (first, block) = (item / count * bundle, blocks.get(item % count));
                let (channels, windows) = (bundle.min(conv.groups - first), block.size());
                let response = conv.response.skip(first);
                let run = response.run_of(&block).filter(|_| !conv.adds);
                let (values, values_stride) = match run {
                    Some(run) => (run, response.strides[1]),
                    None => (scratch.reserve(channels * windows)?, windows as isize),
                };
                // SAFETY: these are parts of the arrays, and no other item has this part of the response.
                unsafe {
                    kernels.fold(&Taps {
                        fold: Fold::Weighted {
                            filters: conv.filters.plus(first * taps),
                            bias: conv.bias.map(|bias| bias.plus(first)),
                        },
                        channels,
                        windows,
                        patches: patches.gather(
                            conv.image.skip(first),
                            channels,
                            &block,
                            T::ZERO,
                        )?,
                        patches_stride: patches.layout.channel,
                        taps: &patches.taps[..taps],
                        values,
                        values_stride,
                    });
                    if run.is_none() {
                        response.write(kernels, &block, channels, (values, windows), conv.adds);
                    }
                    conv.finish(finish, &block, first..first + channels)?;
                }
            }
            Ok(())
        },
    )
}
