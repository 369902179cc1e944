//! Folding dense rows that are shorter than a vector, many rows at a time.
//!
//! Both functions hand their results to `absorb`, with the position of the first among the totals.

use std::mem::MaybeUninit;

use super::zip;
use crate::simd::{LANES, keep_loop};

/// Combines each run of `C` values. With `C` known, the compiler turns this into shuffles.
#[inline(always)]
fn runs<'a, T: Copy, const C: usize>(
    values: &[T],
    results: &'a mut [MaybeUninit<T>],
    op: impl Fn(T, T) -> T,
) -> &'a [T] {
    let results = &mut results[..values.len() / C];
    let (groups, rest) = values.as_chunks::<C>().0.as_chunks::<LANES>();
    let (whole, last) = results.as_chunks_mut::<LANES>();
    for (results, &group) in whole.iter_mut().zip(groups) {
        let mut lanes: [T; LANES] = std::array::from_fn(|lane| group[lane][0]);
        for column in 1..C {
            for (lane, run) in lanes.iter_mut().zip(&group) {
                *lane = op(*lane, run[column]);
            }
        }
        *results = lanes.map(MaybeUninit::new);
        keep_loop();
    }
    one_by_one(rest.as_flattened(), C, last, op);
    // SAFETY: each of them has just been written.
    unsafe { std::slice::from_raw_parts(results.as_ptr().cast(), results.len()) }
}

/// As [`runs`], for any length.
#[inline(always)]
fn one_by_one<'a, T: Copy>(
    values: &[T],
    length: usize,
    results: &'a mut [MaybeUninit<T>],
    op: impl Fn(T, T) -> T,
) -> &'a [T] {
    for (result, run) in results.iter_mut().zip(values.chunks_exact(length)) {
        result.write(run[1..].iter().fold(run[0], |total, &value| {
            keep_loop();
            op(total, value)
        }));
    }
    // SAFETY: the caller gives one result for each run, and each has just been written.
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
    const ROWS: usize = 128;
    #[repr(align(64))]
    struct Room<T>([MaybeUninit<T>; ROWS * LANES]);
    let mut room = Room([MaybeUninit::uninit(); ROWS * LANES]);
    for (batch, mut values) in values.chunks(ROWS * columns).enumerate() {
        let rows = values.len() / columns;
        // Each pass leaves at most half as many values, so all of them fit.
        let (mut length, mut room) = (columns, &mut room.0[..]);
        while length > 1 {
            let factor = match length {
                _ if length % 2 == 0 => 2,
                _ if length % 3 == 0 => 3,
                _ => length,
            };
            let results;
            length /= factor;
            (results, room) = room.split_at_mut(rows * length);
            values = match factor {
                2 => runs::<T, 2>(values, results, op),
                3 => runs::<T, 3>(values, results, op),
                5 => runs::<T, 5>(values, results, op),
                7 => runs::<T, 7>(values, results, op),
                _ => one_by_one(values, factor, results, op),
            };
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
