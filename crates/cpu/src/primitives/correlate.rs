//! The correlation of two vectors. No product is made with the padding, so an infinite tap spoils only
//! the results whose windows meet the signal there.

use std::ops::Range;

use ndweave_kernel::{RawOperand, Threads};

use super::micro::{MOST_LANES, MicroKernels, Real};
use super::{elements, elements_mut};
use crate::SimdLevel;
use crate::grid::share;

/// The taps that are summed on their own before they join a result, which bounds the rounding error.
const TERMS: usize = 256;

/// # Safety
///
/// The contract of `Primitive::Correlate`, and `T` is the operands' type.
pub(super) unsafe fn correlate<T: Real>(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    padding: usize,
    level: SimdLevel,
    threads: &dyn Threads,
) {
    // SAFETY: `validate` checked that both are dense and of this type.
    let [signal, taps] = [0, 1].map(|at| unsafe { elements::<T>(&inputs[at]) });
    let (kernels, count) = (MicroKernels::<T>::new(level), output.shape[0]);
    let width = kernels.correlated_results();
    // The taps of a result that lie within the signal.
    let inside = |at: usize| {
        padding.saturating_sub(at)..(signal.len() + padding).saturating_sub(at).min(taps.len())
    };
    let sum_over = |at: usize, range: Range<usize>| {
        range.fold(T::ZERO, |sum, tap| {
            sum.plus(signal[at + tap - padding].times(taps[tap]))
        })
    };
    let cost = count.saturating_mul(taps.len().min(signal.len()) + 8);
    share(count.div_ceil(width), cost, threads, &|blocks| {
        let mut sums = [T::ZERO; 8 * MOST_LANES];
        for block in blocks {
            // The last block is moved back, so that it is whole.
            let own = block * width..count.min((block + 1) * width);
            let (first, sums) = (own.end.saturating_sub(width), &mut sums[..width]);
            let common = inside(first).start..inside(first + width - 1).end;
            sums.fill(T::ZERO);
            for start in common.clone().step_by(TERMS) {
                let taps = &taps[start..common.end.min(start + TERMS)];
                kernels.correlate(&signal[first + start - padding..], taps, sums);
            }
            // SAFETY: the output is a dense vector of this type, and the block is this thread's.
            let results = unsafe { elements_mut::<T>(output, own.clone()) };
            results.copy_from_slice(&sums[own.start - first..own.end - first]);
            for (at, result) in own.zip(results).filter(|_| common.len() < taps.len()) {
                let Range { start, end } = inside(at);
                *result = match common.is_empty() {
                    true => sum_over(at, start..end),
                    false => (sum_over(at, start..common.start).plus(*result))
                        .plus(sum_over(at, common.end..end)),
                };
            }
        }
    });
}
