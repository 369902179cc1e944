//! The microkernel that combines the elements of each window within one channel, for pooling and
//! depthwise convolution.

use fearless_simd::{Select, SimdBase, SimdFloat, SimdMask};

use super::vector::{LaneMask, MaskedSimd, Real, Vector, lanes, load, multiply_add, splat, store};
use super::{Address, MicroKernels};
use crate::simd::vectorized;

/// What passes between the taps and the value of a window.
#[derive(Clone, Copy)]
pub(crate) enum WindowFold<T> {
    /// The value becomes the sum of the taps times the channel's filter, plus its bias.
    Weighted {
        filters: Address<T>,
        bias: Option<Address<T>>,
    },
    Sum,
    Greatest,
    /// Adds the value to every tap.
    SpreadToAll,
    /// Adds the value to the tap at which these patches are greatest.
    SpreadToGreatest(Address<T>),
}

/// Runs of windows in several channels. Patches are used in whole vectors.
pub(crate) struct WindowRuns<'a, T> {
    pub fold: WindowFold<T>,
    pub channels: usize,
    pub windows: usize,
    pub patches: Address<T>,
    /// The distance between the patches' channels.
    pub patches_stride: usize,
    /// Where each tap's run starts in a channel.
    pub taps: &'a [isize],
    pub values: Address<T>,
    pub values_stride: isize,
}

pub(super) type Folds<T> = unsafe fn(&WindowRuns<'_, T>) -> bool;

impl<T: Real> MicroKernels<T> {
    /// Returns `false` if a greatest tap was minus infinity, and so may have been padding.
    ///
    /// # Safety
    ///
    /// The operands are valid as described, and nothing else touches the one that is written.
    pub unsafe fn fold(&self, taps: &WindowRuns<'_, T>) -> bool {
        // SAFETY: `MicroKernels::new` chose the loop for a level that this processor has. It touches
        // only the patches, values, filters and bias that `taps` describes, which the caller gives.
        unsafe { (self.window_fold)(taps) }
    }
}

pub(super) const fn folds<S: MaskedSimd, T: Real>() -> Folds<T> {
    vectorized!(S, |simd, job: &WindowRuns<'_, T>| {
        let (lanes, mut least) = (lanes::<S, T>(), splat(simd, T::ZERO));
        for channel in 0..job.channels {
            let mut window = 0;
            while window + 3 * lanes < job.windows {
                fold::<S, T, 4>(simd, job, channel, window, &mut least);
                window += 4 * lanes;
            }
            while window < job.windows {
                fold::<S, T, 1>(simd, job, channel, window, &mut least);
                window += lanes;
            }
        }
        !least.simd_eq(T::LEAST).any_true()
    })
}

/// `V` vectors of windows, the last of which may be partial. `least` follows the greatest taps.
#[inline(always)]
unsafe fn fold<S: MaskedSimd, T: Real, const V: usize>(
    simd: S,
    job: &WindowRuns<'_, T>,
    channel: usize,
    window: usize,
    least: &mut Vector<S, T>,
) {
    let (lanes, zero) = (lanes::<S, T>(), splat(simd, T::ZERO));
    let last = LaneMask::new::<T>(simd, &(0..job.windows), window + (V - 1) * lanes);
    let first = channel * job.patches_stride + window;
    let values = job.values.step(channel, job.values_stride).plus(window);
    let tap = |patches: Address<T>, offset, at| patches.plus(first + at * lanes).step(1, offset).0;
    macro_rules! read {
        ($from:expr, $at:expr) => {
            if $at + 1 < V {
                load(simd, $from)
            } else {
                last.load($from)
            }
        };
    }
    let (mut results, mut winners) = ([zero; V], [zero; V]);
    macro_rules! find_greatest {
        ($patches:expr) => {
            results = [splat(simd, T::LEAST); V];
            let mut number = zero;
            for &offset in job.taps {
                for at in 0..V {
                    let next = read!(tap($patches, offset, at), at);
                    let stays = results[at].simd_ge(next) | results[at].is_nan();
                    results[at] = stays.select(results[at], next);
                    winners[at] = stays.select(winners[at], number);
                }
                number += T::ONE;
            }
            for result in results {
                *least = result.simd_lt(*least).select(result, *least);
            }
        };
    }
    macro_rules! spread {
        (|$value:ident, $at:ident, $number:ident| $share:expr) => {{
            let mut $number = zero;
            for &offset in job.taps {
                for $at in 0..V {
                    let (to, $value) = (
                        tap(job.patches, offset, $at),
                        read!(values.plus($at * lanes).0, $at),
                    );
                    store::<S, T>(to, load(simd, to) + $share);
                }
                $number += T::ONE;
            }
            return;
        }};
    }
    // SAFETY: patches lie in `Scratch`, whose padding lets a run be used in whole vectors, and the
    // mask keeps the last vector of values within `windows`. The caller of `MicroKernels::fold` gives a
    // run for each offset, any filter and bias for each channel, and sole access to what is
    // written.
    unsafe {
        match job.fold {
            WindowFold::Weighted { filters, bias } => {
                results = [splat(simd, bias.map_or(T::ZERO, |bias| *bias.plus(channel).0)); V];
                for (number, &offset) in (channel * job.taps.len()..).zip(job.taps) {
                    let weight = splat(simd, *filters.plus(number).0);
                    for (at, sum) in results.iter_mut().enumerate() {
                        *sum = multiply_add(weight, load(simd, tap(job.patches, offset, at)), *sum);
                    }
                }
            }
            WindowFold::Sum => {
                for &offset in job.taps {
                    for (at, sum) in results.iter_mut().enumerate() {
                        *sum += load(simd, tap(job.patches, offset, at));
                    }
                }
            }
            WindowFold::Greatest => {
                find_greatest!(job.patches);
            }
            WindowFold::SpreadToAll => spread!(|value, at, _number| value),
            WindowFold::SpreadToGreatest(guide) => {
                find_greatest!(guide);
                spread!(|value, at, number| winners[at].simd_eq(number).select(value, zero))
            }
        }
        for (at, result) in results.into_iter().enumerate() {
            let to = values.plus(at * lanes).0;
            if at + 1 < V {
                store::<S, T>(to, result)
            } else {
                last.store(to, result)
            }
        }
    }
}
