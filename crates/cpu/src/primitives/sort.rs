//! Sorting. Each value's key is packed with its position into one integer, so that an unstable
//! sort of plain integers gives a stable order.

use std::sync::{Mutex, PoisonError};

use ndweave_kernel::{RawOperand, Serial, Threads};
use ndweave_layout::{Result, error};

use super::Line;
use crate::grid::share;
use crate::wide::Wide;

/// A line this long is worth sorting on several threads.
const LONG_LINE: usize = 1 << 16;

trait SortEntry: Copy + Ord + Send {
    fn new(key: u64, position: usize) -> Self;
    fn position(self) -> usize;
}

impl SortEntry for u64 {
    fn new(key: u64, position: usize) -> Self {
        key << 32 | position as u64
    }

    fn position(self) -> usize {
        self as u32 as usize
    }
}

impl SortEntry for u128 {
    fn new(key: u64, position: usize) -> Self {
        u128::from(key) << 64 | position as u128
    }

    fn position(self) -> usize {
        self as usize
    }
}

pub(super) unsafe fn run<T: Wide>(
    input: &RawOperand<'_>,
    values: Option<&RawOperand<'_>>,
    positions: Option<&RawOperand<'_>>,
    descending: bool,
    threads: &dyn Threads,
) -> Result<()> {
    let (lines, length) = (Line::<T>::count(input), input.shape[input.shape.len() - 1]);
    let is_narrow = size_of::<T>() == 4 && u32::try_from(length).is_ok();
    let sort_lines = if is_narrow {
        sort_lines::<T, u64>
    } else {
        sort_lines::<T, u128>
    };
    let job = SortJob {
        input,
        values,
        positions,
        descending,
    };
    let failure = Mutex::new(Ok(()));
    // SAFETY: `validate` checked that each output has a line of its own, no longer than the
    // input's, for each input line, in `T` or `int64`. `share` gives each line to one thread.
    unsafe {
        if length >= LONG_LINE && lines < 2 * threads.count() {
            return sort_lines(&job, 0..lines, threads);
        }
        share(
            lines,
            lines.saturating_mul(length).saturating_mul(100),
            threads,
            &|lines| {
                if let Err(error) = sort_lines(&job, lines, &Serial) {
                    *failure.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
                }
            },
        );
    }
    failure.into_inner().unwrap_or_else(PoisonError::into_inner)
}

struct SortJob<'a> {
    input: &'a RawOperand<'a>,
    values: Option<&'a RawOperand<'a>>,
    positions: Option<&'a RawOperand<'a>>,
    descending: bool,
}

unsafe fn sort_lines<T: Wide, E: SortEntry>(
    job: &SortJob<'_>,
    lines: std::ops::Range<usize>,
    threads: &dyn Threads,
) -> Result<()> {
    let flip = if job.descending { u64::MAX } else { 0 };
    let mut entries = Vec::<E>::new();
    for line in lines {
        let from = Line::<T>::new(job.input, line);
        let values = job.values.map(|values| Line::<T>::new(values, line));
        let positions = job
            .positions
            .map(|positions| Line::<i64>::new(positions, line));
        let kept = values
            .as_ref()
            .map(|to| to.length)
            .or(positions.as_ref().map(|to| to.length));
        let kept = kept.unwrap_or(0);
        entries.clear();
        entries.try_reserve_exact(from.length).map_err(|_| {
            error!(
                OutOfMemory,
                "cannot allocate the memory to sort {} values", from.length
            )
        })?;
        // SAFETY: the positions are within the line.
        entries.extend(
            (0..from.length).map(|at| E::new(unsafe { *from.at(at) }.sort_key() ^ flip, at)),
        );
        if kept < entries.len() {
            entries.select_nth_unstable(kept);
        }
        sort(&mut entries[..kept], threads);
        for (rank, entry) in entries[..kept].iter().enumerate() {
            // SAFETY: `rank` is within the outputs' lines, and an entry's position within the input's.
            unsafe {
                values
                    .iter()
                    .for_each(|to| *to.at(rank) = *from.at(entry.position()));
                positions
                    .iter()
                    .for_each(|to| *to.at(rank) = entry.position() as i64);
            }
        }
    }
    Ok(())
}

/// Splits at the median for as long as there are threads to take the halves.
fn sort<E: SortEntry>(entries: &mut [E], threads: &dyn Threads) {
    fn halve<E: SortEntry>(entries: &mut [E], ways: usize, threads: &dyn Threads) {
        if ways < 2 || entries.len() < LONG_LINE {
            return entries.sort_unstable();
        }
        let is_brief = entries.len() <= 32 * LONG_LINE;
        let (low, _, high) = entries.select_nth_unstable(entries.len() / 2);
        let halves = [Mutex::new(low), Mutex::new(high)];
        threads.split(2, is_brief, &|half| {
            let mut half = halves[half].lock().unwrap_or_else(PoisonError::into_inner);
            halve(&mut half, ways.div_ceil(2), threads);
        });
    }
    halve(entries, threads.count(), threads);
}
