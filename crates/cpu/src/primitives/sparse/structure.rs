//! Checking, searching and ranking indices.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::{Result, ensure, error};

use super::super::micro::Address;
use super::super::{try_share, with_capacity};
use crate::grid::share;

/// The first index that is out of range, or not above the one before it.
fn first_fault(indices: &[i64], extent: usize) -> Option<(i64, Option<i64>)> {
    let mut last = -1;
    for &index in indices {
        if index as u64 >= extent as u64 {
            return Some((index, None));
        } else if index <= last {
            return Some((index, Some(last)));
        }
        last = index;
    }
    None
}

pub(super) fn check_rows(rows: &[i64], extent: usize) -> Result<()> {
    match first_fault(rows, extent) {
        None => Ok(()),
        Some((row, None)) => Err(error!(
            Index,
            "`indices` has the row {row}, which is out of range for {extent} rows"
        )),
        Some((row, Some(last))) => Err(error!(
            Value,
            "`indices` must be in ascending order without repeats, but row {row} follows row {last}"
        )),
    }
}

pub(super) fn check_columns(
    starts: &[i64],
    columns: &[i64],
    extent: usize,
    threads: &dyn Threads,
) -> Result<()> {
    let (rows, stored) = (starts.len() - 1, columns.len());
    let (first, last) = (starts[0], starts[rows]);
    ensure!(first == 0, Value, "`indptr` must start with 0, not {first}");
    if let Some(row) = starts.windows(2).position(|pair| pair[0] > pair[1]) {
        let (start, end) = (starts[row], starts[row + 1]);
        return Err(error!(
            Value,
            "`indptr` must not decrease, but row {row} starts at {start} and ends at {end}"
        ));
    }
    ensure!(
        last == stored as i64,
        Value,
        "`indptr` must end with the number of `indices`, {stored}, not {last}"
    );
    try_share(rows, (rows + stored) * 8, threads, &|mut rows| {
        rows.try_for_each(|row| {
            let columns = &columns[starts[row] as usize..starts[row + 1] as usize];
            match first_fault(columns, extent) {
                None => Ok(()),
                Some((column, None)) => Err(error!(
                    Index,
                    "`indices` has the column {column} in row {row}, which is out of range for \
                     {extent} columns"
                )),
                Some((column, Some(last))) => Err(error!(
                    Value,
                    "`indices` must be in ascending order without repeats within a row, but column \
                     {column} follows column {last} in row {row}; a matrix that is made from \
                     coordinates is put in order"
                )),
            }
        })
    })
}

/// How many of `sorted` are less than `value`, given that the first `known` are.
#[inline]
fn gallop(sorted: &[i64], mut known: usize, value: i64) -> usize {
    let mut leap = 1;
    while sorted.get(known + leap - 1).is_some_and(|&it| it < value) {
        known += leap;
        leap *= 2;
    }
    let rest = &sorted[known..sorted.len().min(known + leap - 1)];
    known + rest.partition_point(|&it| it < value)
}

/// # Safety
///
/// `counts` is dense, with an `int64` for each value, and nothing else touches it.
pub(super) unsafe fn search(
    sorted: &[i64],
    values: &[i64],
    counts: &RawOperand<'_>,
    threads: &dyn Threads,
) {
    let counts = Address::<i64>::of(counts);
    share(values.len(), values.len() * 32, threads, &|range| {
        // Values that are in order, as most are, take linear time in all.
        let is_ordered = values[range.clone()].is_sorted();
        let mut count = 0;
        for at in range {
            count = match is_ordered {
                true => gallop(sorted, count, values[at]),
                false => sorted.partition_point(|&it| it < values[at]),
            };
            // SAFETY: the caller gives an `int64` of its own at `counts` for each value, and
            // `share` gives this range to one thread.
            unsafe { *counts.plus(at).0 = count as i64 };
        }
    });
}

/// Returns the number of distinct keys.
pub(super) fn distinct(
    keys: &[i64],
    extent: usize,
    ranks: &mut [i64],
    distinct: &mut [i64],
) -> Result<usize> {
    if extent / 64 <= keys.len() {
        return rank_by_bits(keys, extent, ranks, distinct);
    }
    let mut count = 0;
    let mut note = |key: i64, at: usize| {
        if count == 0 || distinct[count - 1] != key {
            distinct[count] = key;
            count += 1;
        }
        ranks[at] = count as i64 - 1;
    };
    let ordered = 1 + keys.windows(2).take_while(|it| it[0] <= it[1]).count();
    if keys[ordered..].is_sorted() {
        // The keys of two arrays, end to end.
        let (mut a, mut b) = (0, ordered);
        while a < ordered && b < keys.len() {
            let takes_a = keys[a] <= keys[b];
            let at = if takes_a { a } else { b };
            note(keys[at], at);
            (a, b) = (a + usize::from(takes_a), b + usize::from(!takes_a));
        }
        let rest = (a..ordered).chain(b..keys.len());
        rest.for_each(|at| note(keys[at], at));
    } else {
        let mut pairs = with_capacity(keys.len())?;
        pairs.extend(keys.iter().copied().zip(0..));
        pairs.sort_unstable_by_key(|&(key, _)| key);
        pairs.into_iter().for_each(|(key, at)| note(key, at));
    }
    Ok(count)
}

/// With a bit for each possible key, a rank is the number of bits that are set before it.
fn rank_by_bits(
    keys: &[i64],
    extent: usize,
    ranks: &mut [i64],
    distinct: &mut [i64],
) -> Result<usize> {
    // Each word of bits, and how many are set in those before.
    let mut words = with_capacity::<(u64, usize)>(extent.div_ceil(64))?;
    words.resize(extent.div_ceil(64), (0, 0));
    for &key in keys {
        words[key as usize / 64].0 |= 1 << (key as usize % 64);
    }
    let mut count = 0;
    for (first, (bits, before)) in (0..).step_by(64).zip(&mut words) {
        *before = count;
        let mut left = *bits;
        while left != 0 {
            distinct[count] = first + i64::from(left.trailing_zeros());
            left &= left - 1;
            count += 1;
        }
    }
    if count == extent {
        ranks.copy_from_slice(keys);
        return Ok(count);
    }
    for (rank, &key) in ranks.iter_mut().zip(keys) {
        let (bits, before) = words[key as usize / 64];
        *rank = before as i64 + i64::from((bits & ((1 << (key as usize % 64)) - 1)).count_ones());
    }
    Ok(count)
}
