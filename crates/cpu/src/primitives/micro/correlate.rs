//! The inner loop of a correlation of vectors. Some vectors of neighbouring results stay in registers,
//! while each tap is broadcast against the signal.

use super::MicroKernels;
use super::vector::{MaskedSimd, Real, lanes, load, multiply_add, splat, store};
use crate::simd::vectorized;

const VECTORS: usize = 8;

/// Result `i` gains the sum of `signal[i + t] * taps[t]`.
pub(super) struct Taps<'a, T> {
    signal: *const T,
    taps: &'a [T],
    results: *mut T,
}

pub(super) type AddTaps<T> = unsafe fn(&Taps<'_, T>);

pub(super) const fn add_taps<S: MaskedSimd, T: Real>() -> AddTaps<T> {
    vectorized!(S, |simd, job: &Taps<'_, T>| {
        let (lanes, mut sums) = (lanes::<S, T>(), [splat(simd, T::ZERO); VECTORS]);
        for (at, &tap) in job.taps.iter().enumerate() {
            let tap = splat(simd, tap);
            for (nth, sum) in sums.iter_mut().enumerate() {
                *sum = multiply_add(tap, load(simd, job.signal.add(at + nth * lanes)), *sum);
            }
        }
        for (nth, &sum) in sums.iter().enumerate() {
            let to = job.results.add(nth * lanes);
            store::<S, T>(to, sum + load(simd, to));
        }
    })
}

impl<T: Real> MicroKernels<T> {
    /// How many results [`MicroKernels::correlate`] takes.
    pub fn correlated_results(&self) -> usize {
        VECTORS * self.lanes
    }

    /// Adds the sum of `signal[i + t] * taps[t]` to result `i`.
    pub fn correlate(&self, signal: &[T], taps: &[T], results: &mut [T]) {
        assert!(
            results.len() == self.correlated_results()
                && signal.len() + 1 >= results.len() + taps.len()
        );
        let (signal, results) = (signal.as_ptr(), results.as_mut_ptr());
        // SAFETY: the loop reaches no further into the slices than has just been asserted.
        unsafe {
            (self.add_taps)(&Taps {
                signal,
                taps,
                results,
            })
        }
    }
}
