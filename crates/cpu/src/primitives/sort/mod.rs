//! Sorting and selection. Each value becomes an integer key in the same order. If its position is wanted
//! too, that is packed below the key, so that equal values keep their order.

mod radix;
mod select;

use std::ops::Range;

use ndweave_kernel::{RawOperand, Serial, Threads};
use ndweave_layout::Result;
pub(super) use select::select;

use self::radix::{Entry, LONG_LINE};
use super::micro::{Address, Scratch};
use super::{Line, try_share, with_capacity};
use crate::grid::share;
use crate::wide::Wide;

/// The work of a pass that makes or reads an entry.
const PASS_COST: usize = 8;

/// An entry with a position.
trait Placed: Entry {
    fn new(key: u64, position: usize) -> Self;
    fn position(self) -> usize;
}

impl Placed for u64 {
    fn new(key: u64, position: usize) -> Self {
        key << 32 | position as u64
    }

    fn position(self) -> usize {
        self as u32 as usize
    }
}

impl Placed for u128 {
    fn new(key: u64, position: usize) -> Self {
        u128::from(key) << 64 | position as u128
    }

    fn position(self) -> usize {
        self as usize
    }
}

struct SortJob<'a> {
    input: &'a RawOperand<'a>,
    values: Option<&'a RawOperand<'a>>,
    positions: Option<&'a RawOperand<'a>>,
    length: usize,
    /// How many of each line are wanted.
    kept: usize,
    descending: bool,
}

type OnLines<'a> = &'a (dyn Fn(Range<usize>, &dyn Threads) -> Result<()> + Sync);

/// Gives `body` the lines with all the threads if they are few and long, and otherwise shares them out.
fn for_lines(
    [lines, length]: [usize; 2],
    cost_each: usize,
    threads: &dyn Threads,
    body: OnLines<'_>,
) -> Result<()> {
    if length >= LONG_LINE && lines < 2 * threads.count() {
        return body(0..lines, threads);
    }
    let cost = lines.saturating_mul(length).saturating_mul(cost_each);
    try_share(lines, cost, threads, &|lines| body(lines, &Serial))
}

/// # Safety
///
/// The contract of `Primitive::Sort`, and `T` is the input's type.
pub(super) unsafe fn run<T: Wide>(
    input: &RawOperand<'_>,
    values: Option<&RawOperand<'_>>,
    positions: Option<&RawOperand<'_>>,
    descending: bool,
    threads: &dyn Threads,
) -> Result<()> {
    let length_of = |operand: &RawOperand<'_>| operand.shape[operand.shape.len() - 1];
    let (length, kept) = (length_of(input), values.or(positions).map_or(0, length_of));
    let job = SortJob {
        input,
        values,
        positions,
        length,
        kept,
        descending,
    };
    let sort_lines = match (positions.is_some() || kept < length, size_of::<T>()) {
        (false, 4) => sort_values::<T, u32>,
        (false, _) => sort_values::<T, u64>,
        (true, 4) if u32::try_from(length).is_ok() => sort_positions::<T, u64>,
        (true, _) => sort_positions::<T, u128>,
    };
    // SAFETY: `validate` checked that each output has a line of its own, no longer than the input's, for
    // each input line, in `T` or `int64`. Each line is given to one call.
    let body = |lines, threads: &dyn Threads| unsafe { sort_lines(&job, lines, threads) };
    for_lines([Line::<T>::count(input), length], 60, threads, &body)
}

impl SortJob<'_> {
    #[inline(always)]
    fn key<T: Wide>(&self, value: T) -> u64 {
        value.sort_key() ^ self.flip()
    }

    #[inline(always)]
    fn flip(&self) -> u64 {
        u64::from(self.descending).wrapping_neg()
    }

    /// The entries of a whole line, in order.
    fn sorted<'s, E: Entry>(
        &self,
        scratch: &'s mut Scratch<E>,
        threads: &dyn Threads,
        fill: &(dyn Fn(Range<usize>, &mut [E]) + Sync),
    ) -> Result<&'s [E]> {
        let start: Address<E> = scratch.reserve(self.length.saturating_mul(2))?;
        // SAFETY: the scratch has room for two lines, of initialised bytes that are valid as integers.
        // `share` gives each range to one thread, and the last two slices are made after it has returned.
        let part = |it: Range<usize>| unsafe {
            std::slice::from_raw_parts_mut(start.plus(it.start).0, it.len())
        };
        share(self.length, self.length * PASS_COST, threads, &|it| {
            fill(it.clone(), part(it))
        });
        let (entries, spare) = (part(0..self.length), part(self.length..2 * self.length));
        radix::sort(entries, spare, threads);
        Ok(entries)
    }
}

/// # Safety
///
/// The job is that of a valid `Primitive::Sort` of `T` that keeps all the values and no positions, and
/// nothing else writes these lines of its output. `E` has the size of `T`.
unsafe fn sort_values<T: Wide, E: Entry>(
    job: &SortJob<'_>,
    lines: Range<usize>,
    threads: &dyn Threads,
) -> Result<()> {
    let mut scratch = Scratch::<E>::new();
    for (line, output) in lines.filter_map(|line| Some((line, job.values?))) {
        let (from, to) = (
            Line::<T>::new(job.input, line),
            Line::<T>::new(output, line),
        );
        // SAFETY: every position below is within the lines, and each is written by one thread.
        let (read, write) = unsafe { (|at| *from.at(at), |at, value| *to.at(at) = value) };
        let has_twins = std::sync::OnceLock::new();
        let entries = job.sorted(&mut scratch, threads, &|range, entries| {
            let mut loses_bits = false;
            for (at, entry) in range.zip(entries) {
                let value: T = read(at);
                *entry = E::from_key(job.key(value));
                loses_bits |= value.is_nan() | (value.exact_key() != value.sort_key());
            }
            if loses_bits {
                has_twins.get_or_init(|| ());
            }
        })?;
        share(job.length, job.length * PASS_COST, threads, &|range| {
            for (at, entry) in range.clone().zip(&entries[range]) {
                write(at, T::from_key(entry.key() ^ job.flip()));
            }
        });
        // The zeros share one key, and so do the NaNs. They get their own bits back, in their order.
        if has_twins.get().is_some() {
            let twins = [job.key(T::ZERO), !job.flip()].map(E::from_key);
            let mut places = twins.map(|twin| entries.partition_point(|&it| it < twin)..job.length);
            for value in (0..job.length).map(read) {
                let kind = twins
                    .iter()
                    .position(|&it| it == E::from_key(job.key(value)));
                if let Some(at) = kind.and_then(|kind| places[kind].next()) {
                    write(at, value);
                }
            }
        }
    }
    Ok(())
}

/// # Safety
///
/// The job is that of a valid `Primitive::Sort` of `T`, and nothing else writes these lines of its outputs.
/// `E` has room for a key and a position.
unsafe fn sort_positions<T: Wide, E: Placed>(
    job: &SortJob<'_>,
    lines: Range<usize>,
    threads: &dyn Threads,
) -> Result<()> {
    let (mut scratch, mut best) = (Scratch::<E>::new(), Vec::new());
    if job.kept <= job.length / 16 {
        best = room_for_candidates(job.kept)?;
    }
    for line in lines {
        let from = Line::<T>::new(job.input, line);
        let values = job.values.map(|it| Line::<T>::new(it, line));
        let positions = job.positions.map(|it| Line::<i64>::new(it, line));
        // SAFETY: this is given only positions within the line.
        let read = |at: usize| unsafe { *from.at(at) };
        let entries = match best.capacity() {
            0 => job.sorted(&mut scratch, threads, &|range, entries| {
                for (at, entry) in range.zip(entries) {
                    *entry = E::new(job.key(read(at)), at);
                }
            })?,
            _ => keep_first(job, read, &mut best),
        };
        share(job.kept, job.kept * PASS_COST, threads, &|ranks| {
            for (rank, entry) in ranks.clone().zip(&entries[ranks]) {
                // SAFETY: `rank` is within the outputs' lines, and is this thread's.
                unsafe {
                    (values.iter()).for_each(|to| *to.at(rank) = read(entry.position()));
                    (positions.iter()).for_each(|to| *to.at(rank) = entry.position() as i64);
                }
            }
        });
    }
    Ok(())
}

fn room_for_candidates<E>(kept: usize) -> Result<Vec<E>> {
    with_capacity(kept.saturating_mul(2).saturating_add(8))
}

/// # Safety
///
/// The contract of `Primitive::Partition`, and `T` is the input's type.
pub(super) unsafe fn partition<T: Wide>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    (kept, descending, positions): (usize, bool, bool),
    threads: &dyn Threads,
) -> Result<()> {
    let (lines, length) = (Line::<T>::count(input), input.shape[input.shape.len() - 1]);
    let job = SortJob {
        input,
        values: None,
        positions: None,
        length,
        kept,
        descending,
    };
    for_lines([lines, length], 16, threads, &|lines, threads| {
        let (mut best, mut taken) = (room_for_candidates::<u128>(kept)?, with_capacity(kept)?);
        for line in lines {
            let from = Line::<T>::new(input, line);
            let (values, places) = (Line::<T>::new(output, line), Line::<i64>::new(output, line));
            // SAFETY: these are given only positions within the lines, and each rank is written by one
            // thread. `validate` checked that the output has the type that is written.
            let (read, write) = unsafe {
                let read = |at: usize| *from.at(at);
                (
                    read,
                    move |rank: usize, run: Range<usize>| match positions {
                        true => (rank..)
                            .zip(run)
                            .for_each(|(rank, at)| *places.at(rank) = at as i64),
                        false => (rank..)
                            .zip(run)
                            .for_each(|(rank, at)| *values.at(rank) = read(at)),
                    },
                )
            };
            taken.clear();
            taken.extend(
                keep_first(&job, read, &mut best)
                    .iter()
                    .map(|it| it.position()),
            );
            for (nth, &at) in taken.iter().enumerate() {
                write(if descending { length - 1 - nth } else { nth }, at..at + 1);
            }
            taken.sort_unstable();
            share(length, length * PASS_COST, threads, &|part| {
                let (mut at, skipped) = (part.start, taken.partition_point(|&it| it < part.start));
                let mut rank = at - skipped + if descending { 0 } else { kept };
                let gaps = taken[skipped..].iter().take_while(|&&it| it < part.end);
                for &end in gaps.chain([&part.end]) {
                    write(rank, at..end);
                    (rank, at) = (rank + end.saturating_sub(at), end + 1);
                }
            });
        }
        Ok(())
    })
}

/// The first few entries of a line, in order. Candidates collect in `best`, and whenever that is full it
/// keeps those that are wanted. The last of them then turns away nearly all the values that follow.
fn keep_first<'a, T: Wide, E: Placed>(
    job: &SortJob<'_>,
    read: impl Fn(usize) -> T,
    best: &'a mut Vec<E>,
) -> &'a [E] {
    let (mut bar, mut left) = (None::<T>, 0..job.length);
    best.clear();
    while let Some(at) = match bar {
        None => left.next(),
        Some(bar) if job.descending => left.find(|&at| !read(at).le(&bar)),
        Some(bar) => left.find(|&at| !read(at).ge(&bar)),
    } {
        best.push(E::new(job.key(read(at)), at));
        if best.len() == best.capacity() {
            bar = Some(read(best.select_nth_unstable(job.kept - 1).1.position()));
            best.truncate(job.kept);
        }
    }
    best.select_nth_unstable(job.kept - 1);
    best.truncate(job.kept);
    best.sort_unstable();
    best
}
