//! Selection: the values at a few ranks, without sorting the others.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::Result;

use super::for_lines;
use super::radix::{Buckets, LONG_LINE, bounds};
use crate::grid::part;
use crate::primitives::{Line, map_parts, with_capacity};
use crate::wide::Wide;

/// The keys from which the range of a long line is estimated.
const SAMPLE: usize = 512;

/// # Safety
///
/// The contract of `Primitive::Select`, and `T` is the operands' type.
pub(in crate::primitives) unsafe fn select<T: Wide>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    ranks: &[usize],
    threads: &dyn Threads,
) -> Result<()> {
    let length = input.shape[input.shape.len() - 1];
    for_lines(
        [Line::<T>::count(input), length],
        24,
        threads,
        &|lines, threads| {
            let (mut keys, mut places) = (Vec::new(), ranks.to_vec());
            for line in lines {
                let (from, to) = (Line::<T>::new(input, line), Line::<T>::new(output, line));
                // SAFETY: this is given only positions within the line.
                let key = |at: usize| unsafe { *from.at(at) }.exact_key();
                if length >= LONG_LINE {
                    (keys, places) = candidates(length, key, ranks, threads)?;
                } else {
                    keys.clear();
                    keys.extend((0..length).map(key));
                }
                put_in_place(&mut keys, &places, 0);
                for (nth, &place) in places.iter().enumerate() {
                    // SAFETY: the output's line has an element for each rank, and is this call's.
                    unsafe { *to.at(nth) = T::from_key(keys[place]) };
                }
            }
            Ok(())
        },
    )
}

/// Gives each of the ascending `ranks` its own key. The first of `keys` has the rank `first`.
fn put_in_place(keys: &mut [u64], ranks: &[usize], first: usize) {
    if let (lower, [middle, higher @ ..]) = ranks.split_at(ranks.len() / 2) {
        let (before, _, after) = keys.select_nth_unstable(middle - first);
        put_in_place(before, lower, first);
        put_in_place(after, higher, middle + 1);
    }
}

/// Counts the keys in buckets, and collects those of the buckets that hold the ranks. It also returns
/// what the ranks are among those.
fn candidates(
    length: usize,
    key: impl Fn(usize) -> u64 + Sync,
    ranks: &[usize],
    threads: &dyn Threads,
) -> Result<(Vec<u64>, Vec<usize>)> {
    let sample = (0..SAMPLE).map(|nth| key(part(length, SAMPLE, nth).start));
    let (buckets, parts) = (Buckets::new(bounds(sample), 13), threads.count());
    let counts = map_parts(parts, threads, &|nth| {
        let mut counts = vec![0usize; buckets.count];
        part(length, parts, nth).for_each(|at| counts[buckets.nearest(key(at))] += 1);
        counts
    });
    let (mut is_wanted, mut places) = (vec![false; buckets.count], Vec::new());
    let (mut passed, mut skipped) = (0, 0);
    for (bucket, is_wanted) in is_wanted.iter_mut().enumerate() {
        let count: usize = counts.iter().map(|it| it[bucket]).sum();
        passed += count;
        while let Some(rank) = ranks.get(places.len()).filter(|&&rank| rank < passed) {
            places.push(rank - skipped);
            *is_wanted = true;
        }
        skipped += if *is_wanted { 0 } else { count };
    }
    let found = map_parts(parts, threads, &|nth| -> Result<Vec<u64>> {
        let counts = counts[nth].iter().zip(&is_wanted);
        let mut keys = with_capacity(counts.filter(|it| *it.1).map(|it| it.0).sum())?;
        let all = part(length, parts, nth).map(&key);
        keys.extend(all.filter(|&it| is_wanted[buckets.nearest(it)]));
        Ok(keys)
    });
    let mut keys = with_capacity(length - skipped)?;
    for part in found {
        keys.extend(part?);
    }
    // Another library may write to shared memory between the two passes.
    keys.resize(length - skipped, u64::MAX);
    Ok((keys, places))
}
