//! Folding dense rows that are shorter than a vector, many rows at a time.
//!
//! Both functions hand their results to `absorb`, with the position of the first among the totals.

use std::mem::MaybeUninit;

use super::zip;
use crate::simd::keep_loop;
use crate::tile::LANES;

/// Combines each run of `C` values. With `C` known, the compiler turns this into shuffles.
#[inline(always)]
fn runs<'a, T: Copy, const C: usize>(
    values: &[T],
    results: &'a mut [MaybeUninit<T>],
    op: impl Fn(T, T) -> T,
) -> &'a [T] {
    let results = &mut results[..values.len() / C];
    for (result, run) in results.iter_mut().zip(values.as_chunks::<C>().0) {
        result.write(
            run[1..]
                .iter()
                .fold(run[0], |total, &value| op(total, value)),
        );
    }
    // SAFETY: each of them has just been written.
    unsafe { std::slice::from_raw_parts(results.as_ptr().cast(), results.len()) }
}

/// One result for each row. Neighbours are combined in twos and threes while that divides a row.
#[inline(always)]
pub(super) fn along_rows<T: Copy>(
    values: &[T],
    columns: usize,
    op: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(usize, &[T]),
) {
    const ROWS: usize = 64;
    #[repr(align(64))]
    struct Room<T>([MaybeUninit<T>; ROWS * LANES]);
    let mut room = Room([MaybeUninit::uninit(); ROWS * LANES]);
    for (batch, mut values) in values.chunks(ROWS * columns).enumerate() {
        // Each pass leaves at most half as many values, so all of them fit.
        let (mut length, mut room) = (columns, &mut room.0[..]);
        while length > 1 {
            let factor = [2, 3].into_iter().find(|&factor| length % factor == 0);
            let factor = factor.unwrap_or(length);
            let results;
            (results, room) = room.split_at_mut(values.len() / factor);
            values = match factor {
                2 => runs::<T, 2>(values, results, op),
                3 => runs::<T, 3>(values, results, op),
                5 => runs::<T, 5>(values, results, op),
                7 => runs::<T, 7>(values, results, op),
                11 => runs::<T, 11>(values, results, op),
                _ => runs::<T, 13>(values, results, op),
            };
            length /= factor;
        }
        absorb(batch * ROWS, values);
    }
}

/// Results for each column. A column keeps to the same lanes of every `columns`th vector.
#[inline(always)]
pub(super) fn down_columns<T: Copy>(
    values: &[T],
    columns: usize,
    start: T,
    op: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(usize, &[T]),
) {
    const TERMS: usize = 32;
    for values in values.chunks(TERMS * LANES * columns) {
        let (vectors, rest) = values.as_chunks::<LANES>();
        let mut partial = [[start; LANES]; LANES];
        for (first, partial) in partial[..columns].iter_mut().enumerate() {
            let mut lanes = *partial;
            for vector in vectors.iter().skip(first).step_by(columns) {
                lanes = zip(lanes, vector, op);
                keep_loop();
            }
            *partial = lanes;
        }
        for (partial, &value) in partial[vectors.len() % columns].iter_mut().zip(rest) {
            *partial = op(*partial, value);
            keep_loop();
        }
        // That is `LANES` rows, which are halved down to one.
        let partial = partial.as_flattened_mut();
        for half in [8, 4, 2, 1].map(|rows| rows * columns) {
            let (kept, folded) = partial.split_at_mut(half);
            for (kept, &value) in kept.iter_mut().zip(&*folded) {
                *kept = op(*kept, value);
            }
        }
        absorb(0, &partial[..columns]);
    }
}
