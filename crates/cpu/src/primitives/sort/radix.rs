//! A radix sort of integers, from the most significant bits in which they differ.
//!
//! A pass deals the entries into buckets by their keys. Large buckets get passes of their own. With about
//! as many buckets as entries, the rest are so nearly in order that one sweep of insertion finishes them.

use std::ops::Range;

use ndweave_kernel::{Serial, Threads};

use crate::grid::{part, share};
use crate::primitives::map_parts;
use crate::primitives::micro::Address;

/// A line this long is worth sorting on several threads.
pub(super) const LONG_LINE: usize = 1 << 16;
/// Comparisons are quicker for no more entries than this.
const SHORT: usize = 64;
/// A bucket of no more entries is left to the sweep of insertion.
const SWEPT: usize = 12;
/// A pass writes to no more places at once than the cache can keep open.
const MOST_BITS: u32 = 12;

/// An integer that is sorted. Entries with equal keys are in order from the start.
pub(super) trait Entry: Copy + Ord + Send + Sync {
    fn key(self) -> u64;
    /// An entry with as much of the key as fits.
    fn from_key(key: u64) -> Self;
}

macro_rules! entries {
    ($($E:ty: $shift:literal),*) => {$(
        impl Entry for $E {
            #[inline(always)]
            fn key(self) -> u64 {
                (self >> $shift) as u64
            }

            #[inline(always)]
            fn from_key(key: u64) -> Self {
                (key as Self) << $shift
            }
        }
    )*};
}

entries!(u32: 0, u64: 0, u128: 64);

/// Equal ranges of keys.
#[derive(Clone, Copy)]
pub(super) struct Buckets {
    least: u64,
    shift: u32,
    pub count: usize,
}

impl Buckets {
    /// Up to `2^bits` of them, from the least key to the greatest.
    pub fn new([least, greatest]: [u64; 2], bits: u32) -> Self {
        let shift = (u64::BITS - (greatest - least).leading_zeros()).saturating_sub(bits);
        let count = ((greatest - least) >> shift) as usize + 1;
        Self {
            least,
            shift,
            count,
        }
    }

    #[inline(always)]
    fn of(self, entry: impl Entry) -> usize {
        ((entry.key() - self.least) >> self.shift) as usize
    }

    /// The bucket for a key that may lie beyond either end.
    #[inline(always)]
    pub fn nearest(self, key: u64) -> usize {
        (key.saturating_sub(self.least) >> self.shift).min(self.count as u64 - 1) as usize
    }

    fn counts<E: Entry>(self, entries: &[E]) -> Vec<usize> {
        let mut counts = vec![0; self.count];
        entries.iter().for_each(|&it| counts[self.of(it)] += 1);
        counts
    }

    /// Deals the entries to their buckets' next places, and moves those on.
    ///
    /// # Safety
    ///
    /// From each place on, `to` has room for these entries of that bucket, and nothing else touches it.
    unsafe fn deal<E: Entry>(self, entries: &[E], places: &mut [usize], to: Address<E>) {
        for &entry in entries {
            let place = &mut places[self.of(entry)];
            // SAFETY: the caller gives room for each entry.
            unsafe { to.plus(*place).0.write(entry) };
            *place += 1;
        }
    }
}

pub(super) fn bounds(keys: impl Iterator<Item = u64>) -> [u64; 2] {
    keys.fold([u64::MAX, 0], |[least, greatest], key| {
        [least.min(key), greatest.max(key)]
    })
}

/// `spare` is as long as `entries`.
pub(super) fn sort<E: Entry>(entries: &mut [E], spare: &mut [E], threads: &dyn Threads) {
    assert_eq!(entries.len(), spare.len());
    if entries.len() <= SHORT {
        entries.sort_unstable();
    } else if entries.is_sorted() {
        // There is nothing to do, and below here the keys are known to differ.
    } else if entries.len() >= LONG_LINE {
        sort_long(entries, spare, threads);
    } else {
        sort_in_cache(entries, spare);
    }
}

fn sort_in_cache<E: Entry>(entries: &mut [E], spare: &mut [E]) {
    let bits = (entries.len().ilog2() + 1).min(MOST_BITS);
    let buckets = Buckets::new(bounds(entries.iter().map(|it| it.key())), bits);
    let (mut places, mut total, mut largest) = (buckets.counts(entries), 0, 0);
    for place in &mut places {
        largest = largest.max(*place);
        total += std::mem::replace(place, total);
    }
    // SAFETY: each bucket starts after the counts of those before it, which add up to the length.
    unsafe { buckets.deal(entries, &mut places, Address(spare.as_mut_ptr())) };
    if buckets.shift == 0 {
        return entries.copy_from_slice(spare);
    } else if largest > SWEPT {
        let mut start = 0;
        for end in places {
            if end - start > SWEPT {
                sort(&mut spare[start..end], &mut entries[start..end], &Serial);
            }
            start = end;
        }
    }
    insert_in_turn(spare, entries);
}

/// An insertion sort of `from` into `to`. Moving back by one place takes no branch.
fn insert_in_turn<E: Entry>(from: &[E], to: &mut [E]) {
    let (mut greatest, mut second) = (from[0].max(from[1]), from[0].min(from[1]));
    to[0] = second;
    for (last, &entry) in (1..).zip(&from[2..]) {
        let lesser = entry.min(greatest);
        greatest = entry.max(greatest);
        let mut place = last;
        if lesser < second {
            while place > 0 && lesser < to[place - 1] {
                to[place] = to[place - 1];
                place -= 1;
            }
        } else {
            second = lesser;
        }
        to[place] = lesser;
    }
    to[from.len() - 1] = greatest;
}

/// Each thread deals a part of the entries, behind those of the parts before it.
fn sort_long<E: Entry>(entries: &mut [E], spare: &mut [E], threads: &dyn Threads) {
    let (length, parts) = (
        entries.len(),
        threads.count().min(entries.len() / LONG_LINE * 4),
    );
    let own = |nth: usize| &entries[part(length, parts, nth)];
    let ends = map_parts(parts, threads, &|nth| {
        bounds(own(nth).iter().map(|it| it.key()))
    });
    let buckets = Buckets::new(bounds(ends.into_iter().flatten()), MOST_BITS - 1);
    let mut places = map_parts(parts, threads, &|nth| buckets.counts(own(nth)));
    let mut total = 0;
    let mut bucket = |nth: usize| {
        let start = total;
        (places.iter_mut()).for_each(|it| total += std::mem::replace(&mut it[nth], total));
        start..total
    };
    let ranges: Vec<_> = (0..buckets.count).map(&mut bucket).collect();
    let dealt = Address(spare.as_mut_ptr());
    // SAFETY: each part's share of each bucket starts after the counts of all the shares before it.
    map_parts(parts, threads, &|nth| unsafe {
        buckets.deal(own(nth), &mut places[nth].clone(), dealt)
    });

    let result = Address(entries.as_mut_ptr());
    let finish = |range: &Range<usize>, threads: &dyn Threads| {
        // SAFETY: the ranges lie within both slices and do not overlap, and each is finished once.
        let [bucket, result] = [dealt, result].map(|it| unsafe {
            std::slice::from_raw_parts_mut(it.plus(range.start).0, range.len())
        });
        if buckets.shift > 0 {
            sort(bucket, result, threads);
        }
        result.copy_from_slice(bucket);
    };
    let is_for_all = |range: &&Range<usize>| range.len() >= LONG_LINE.max(length / (4 * parts));
    ranges
        .iter()
        .filter(is_for_all)
        .for_each(|it| finish(it, threads));
    share(length, length.saturating_mul(40), threads, &|part| {
        let ranges = ranges
            .iter()
            .filter(|it| part.contains(&it.start) && !is_for_all(it));
        ranges.for_each(|it| finish(it, &Serial));
    });
}
