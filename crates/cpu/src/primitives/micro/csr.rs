//! The microkernels that multiply rows of a CSR matrix by a dense matrix.

use std::ops::Range;

use super::vector::{LaneMask, MaskedSimd, Real, lanes, load, multiply_add, splat, store};
use super::{Address, MicroKernels};
use crate::simd::{keep_loop, prefetch, prefetch_near, vectorized};
use crate::wide::Wide;

/// How many values ahead the row that a value will need is asked for.
const AHEAD: usize = 12;
/// How many values ahead the matrix itself is asked for, when each value is little work.
const STREAM_AHEAD: usize = 128;
/// How many values of a row are in flight together.
const GROUP: usize = 4;

/// Which values take part, and what is done with them.
#[derive(Clone)]
pub(crate) enum CsrPart {
    /// The values at these positions. Each row of `by_row` becomes the sum of the rows of
    /// `by_column`, weighted by its values.
    Gather(Range<usize>),
    /// The values in these columns, or in all. Each adds its row of `by_row`, weighted, to that of
    /// `by_column`.
    Spread(Option<Range<i64>>),
}

/// Some rows of a valid matrix, and two dense ones of the same width.
#[derive(Clone)]
pub(crate) struct CsrProduct<'a, T> {
    /// Where each row starts, and then where the last ends.
    pub starts: &'a [i64],
    pub columns: &'a [i64],
    pub values: &'a [T],
    pub part: CsrPart,
    pub width: usize,
    /// Has a row for each of `starts`.
    pub by_row: Address<T>,
    /// Has a row for each column.
    pub by_column: Address<T>,
    /// Whether `by_column` is too large to stay in cache.
    pub is_far: bool,
}

pub(crate) type Loop<T> = unsafe fn(&CsrProduct<'_, T>);

impl<T: Real> MicroKernels<T> {
    /// The loop for dense matrices of this width. It has the contract of [`CsrProduct::run_plainly`].
    pub fn compressed(&self, width: usize) -> Loop<T> {
        match width {
            1 => |job| {
                // SAFETY: whoever calls a `Loop` gives a valid CSR structure, dense matrices with a
                // row for each of its rows and columns, and sole access to the rows that are
                // written.
                unsafe { job.run_plainly() }
            },
            _ => self.compressed,
        }
    }
}

impl<T: Wide> CsrProduct<'_, T> {
    /// The positions of the row's values that take part.
    #[inline(always)]
    fn positions(&self, row: usize) -> Range<usize> {
        let (start, end) = (self.starts[row] as usize, self.starts[row + 1] as usize);
        match &self.part {
            CsrPart::Gather(positions) => start.max(positions.start)..end.min(positions.end),
            CsrPart::Spread(None) => start..end,
            CsrPart::Spread(Some(wanted)) => {
                let columns = &self.columns[start..end];
                let before = |bound: i64| match columns {
                    [first, ..] if *first >= bound => start,
                    [.., last] if *last < bound => end,
                    _ => start + columns.partition_point(|&column| column < bound),
                };
                before(wanted.start)..before(wanted.end)
            }
        }
    }

    /// The value at a position, and where its column's row of `by_column` starts.
    ///
    /// # Safety
    ///
    /// The position is one of a row's.
    #[inline(always)]
    unsafe fn entry(&self, position: usize) -> (T, Address<T>) {
        // SAFETY: the caller takes the position from `positions`, so it is below a row pointer. The
        // product's `CsrStructure` vouches that no row pointer exceeds the number of columns, and
        // `validate` checked that there are as many values.
        let (value, column) = unsafe {
            (
                *self.values.get_unchecked(position),
                *self.columns.get_unchecked(position),
            )
        };
        (value, self.by_column.plus(column as usize * self.width))
    }

    /// Runs without vectors, one column of the dense matrices at a time.
    ///
    /// # Safety
    ///
    /// The operands are valid as described, and nothing else touches the rows that are written.
    pub unsafe fn run_plainly(&self) {
        // A matrix times a vector is so quick that it pays to know the width.
        // SAFETY: `run_column` needs a column below `width`, which these are, and the valid
        // operands and exclusive rows that this function's caller gives.
        unsafe {
            match self.width {
                1 => self.run_column(0, 1),
                width => (0..width).for_each(|column| self.run_column(column, width)),
            }
        }
    }

    #[inline(always)]
    unsafe fn run_column(&self, column: usize, width: usize) {
        let by_row = self.by_row.plus(column);
        let entries = Entries {
            values: self.values.as_ptr(),
            columns: self.columns.as_ptr(),
            dense: self.by_column.plus(column),
            width,
        };
        let rows = self.starts.windows(2);
        let rows = rows.map(|ends| ends[0] as usize..ends[1] as usize);
        // Closures here would keep `entries` in memory, to be read again after every store.
        // SAFETY: every position lies between two neighbouring row pointers, as `Entries` needs.
        // The caller of `run_plainly` gives a row of `by_row` for each such pair, and sole access
        // to the rows that are written.
        unsafe {
            match self.part.clone() {
                CsrPart::Spread(None) => {
                    for (row, positions) in rows.enumerate() {
                        entries.spread(positions, *by_row.plus(row * width).0);
                    }
                }
                CsrPart::Spread(_) => {
                    for row in 0..rows.len() {
                        entries.spread(self.positions(row), *by_row.plus(row * width).0);
                    }
                }
                CsrPart::Gather(part) => {
                    for (row, Range { start, end }) in rows.enumerate() {
                        let positions = start.max(part.start)..end.min(part.end);
                        *by_row.plus(row * width).0 = entries.sum(positions);
                    }
                }
            }
        }
    }
}

/// The values of a matrix, against one column of `by_column`. The positions that its methods take
/// must be those of one row.
#[derive(Clone, Copy)]
struct Entries<T> {
    values: *const T,
    columns: *const i64,
    dense: Address<T>,
    width: usize,
}

impl<T: Wide> Entries<T> {
    /// The value at a position, and its column's element.
    #[inline(always)]
    unsafe fn get(self, position: usize) -> (T, *mut T) {
        // SAFETY: the caller passes a position between two row pointers, which the product's
        // `CsrStructure` vouches are within the columns and the values.
        let (value, column) = unsafe { (*self.values.add(position), *self.columns.add(position)) };
        (value, self.dense.plus(column as usize * self.width).0)
    }

    /// The processor's own prefetching falls behind among so many scattered accesses.
    #[inline(always)]
    fn look_ahead(self, position: usize) {
        prefetch_near(self.columns.wrapping_add(position + STREAM_AHEAD).cast());
        prefetch_near(self.values.wrapping_add(position + 2 * STREAM_AHEAD).cast());
    }

    #[inline(always)]
    unsafe fn spread(self, Range { mut start, end }: Range<usize>, factor: T) {
        // SAFETY: `run_column` passes positions of one row. The product's `CsrStructure` vouches
        // that each column has a row in the dense matrix, and the caller of `run_plainly` gives
        // this thread sole access to those rows.
        unsafe {
            // A row's columns differ, so a group can be read before any of it is written.
            while start + GROUP <= end {
                self.look_ahead(start);
                let mut sums = [(T::ZERO, self.dense.0); GROUP];
                for (sum, at) in sums.iter_mut().zip(0..GROUP) {
                    let (value, to) = self.get(start + at);
                    *sum = ((*to).plus(value.times(factor)), to);
                }
                for (sum, to) in sums {
                    *to = sum;
                }
                start += GROUP;
            }
            while start < end {
                let (value, to) = self.get(start);
                *to = (*to).plus(value.times(factor));
                start += 1;
                keep_loop();
            }
        }
    }

    #[inline(always)]
    unsafe fn sum(self, Range { mut start, end }: Range<usize>) -> T {
        let mut sums = [T::ZERO; GROUP];
        // SAFETY: `run_column` passes positions of one row, and the product's `CsrStructure`
        // vouches that each column has a row in the dense matrix, which is only read.
        unsafe {
            while start + GROUP <= end {
                self.look_ahead(start);
                for (sum, at) in sums.iter_mut().zip(0..GROUP) {
                    let (value, from) = self.get(start + at);
                    *sum = sum.plus(value.times(*from));
                }
                start += GROUP;
            }
            let mut sum = sums[0].plus(sums[1]).plus(sums[2].plus(sums[3]));
            while start < end {
                let (value, from) = self.get(start);
                sum = sum.plus(value.times(*from));
                start += 1;
                keep_loop();
            }
            sum
        }
    }
}

pub(super) const fn with_vectors<S: MaskedSimd, T: Real>() -> Loop<T> {
    vectorized!(S, |simd, job: &CsrProduct<'_, T>| {
        let lanes = lanes::<S, T>();
        for row in 0..job.starts.len() - 1 {
            let (positions, mut at) = (job.positions(row), 0);
            while at < job.width {
                at += lanes
                    * match (job.width - at).div_ceil(lanes) {
                        1 => strip::<S, T, 1>(simd, job, row, &positions, at),
                        2 => strip::<S, T, 2>(simd, job, row, &positions, at),
                        3 => strip::<S, T, 3>(simd, job, row, &positions, at),
                        4..8 => strip::<S, T, 4>(simd, job, row, &positions, at),
                        _ => strip::<S, T, 8>(simd, job, row, &positions, at),
                    };
            }
        }
    })
}

/// `V` vectors of one row, from column `first`. The last may be partial. Returns `V`.
#[inline(always)]
unsafe fn strip<S: MaskedSimd, T: Real, const V: usize>(
    simd: S,
    job: &CsrProduct<'_, T>,
    row: usize,
    positions: &Range<usize>,
    first: usize,
) -> usize {
    let lanes = lanes::<S, T>();
    let last = LaneMask::new::<T>(simd, &(0..job.width), first + (V - 1) * lanes);
    let own = job.by_row.plus(row * job.width);
    macro_rules! read {
        ($row:expr, $at:expr) => {{
            let from = $row.plus(first + $at * lanes).0;
            if $at + 1 < V {
                load(simd, from)
            } else {
                last.load(from)
            }
        }};
    }
    macro_rules! write {
        ($row:expr, $at:expr, $value:expr) => {{
            let (to, value) = ($row.plus(first + $at * lanes).0, $value);
            if $at + 1 < V {
                store::<S, T>(to, value)
            } else {
                last.store(to, value)
            }
        }};
    }
    let look_ahead = |position: usize, end: usize| {
        if job.is_far && position + AHEAD < end {
            let column = job.columns[position + AHEAD] as usize;
            let start = job
                .by_column
                .plus(column * job.width + first)
                .0
                .cast::<u8>();
            for line in 0..(V * lanes * size_of::<T>()).div_ceil(64) {
                prefetch(start.wrapping_add(line * 64));
            }
        }
    };
    let mut vectors = [splat(simd, T::ZERO); V];
    // SAFETY: `with_vectors` passes the positions of `row`, and a strip whose vectors, but for the
    // masked last one, lie within `width`. The product's `CsrStructure` vouches that each column
    // has a row in `by_column`, and whoever calls the `Loop` gives sole access to the rows that are
    // written.
    unsafe {
        if let CsrPart::Gather(_) = job.part {
            for position in positions.clone() {
                look_ahead(position, job.columns.len());
                let (value, from) = job.entry(position);
                for (at, sum) in vectors.iter_mut().enumerate() {
                    *sum = multiply_add(splat(simd, value), read!(from, at), *sum);
                }
            }
            for (at, sum) in vectors.into_iter().enumerate() {
                write!(own, at, sum);
            }
        } else if !positions.is_empty() {
            for (at, vector) in vectors.iter_mut().enumerate() {
                *vector = read!(own, at);
            }
            for position in positions.clone() {
                // Rows beyond these positions may be another thread's to write.
                look_ahead(position, positions.end);
                let (value, to) = job.entry(position);
                for (at, vector) in vectors.into_iter().enumerate() {
                    write!(
                        to,
                        at,
                        multiply_add(splat(simd, value), vector, read!(to, at))
                    );
                }
            }
        }
    }
    V
}
