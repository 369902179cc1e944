//! The product of a CSR matrix and a dense one, and how it is shared among threads.
//!
//! Work is cut by the number of values, not of rows, so a few long rows do not hold up a thread.
//! The places where a sum is cut depend on the matrix alone, never on the number of threads, so the
//! result always has the same bits.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::Result;

use super::super::micro::{
    Address, CsrPart, CsrProduct, Loop, MicroKernels, Real, Scratch, Shares,
};
use super::elements;
use crate::SimdLevel;
use crate::grid::{part, share};
use crate::wide::Wide;

/// A row with more values than this may be shared between chunks.
const LONG_ROW: usize = 4096;
/// The cost of a chunk, about 20 microseconds.
const LEAST_PER_CHUNK: usize = 256 << 10;
const MOST_CHUNKS: usize = 256;
/// Bytes in the dense matrix from which its rows are prefetched. A smaller one stays in the
/// second-level cache.
const PREFETCHED_FROM: usize = 1 << 20;

/// # Safety
///
/// The operands are those of `Sparse::Product`, and of `T`.
pub(super) unsafe fn floats<T: Real>(
    inputs: &[RawOperand<'_>],
    result: &RawOperand<'_>,
    transposed: bool,
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let run = MicroKernels::<T>::new(level).compressed(result.shape[1]);
    // SAFETY: `validate` checked the operands' shapes against the product's `CsrStructure`, which
    // vouches for the indices. The caller chose `T` by their dtype, and `run` is the loop for this
    // width.
    unsafe { multiply(inputs, result, transposed, run, threads) }
}

/// # Safety
///
/// As [`floats`], for `int64`.
pub(super) unsafe fn integers(
    inputs: &[RawOperand<'_>],
    result: &RawOperand<'_>,
    transposed: bool,
    threads: &dyn Threads,
) -> Result<()> {
    // SAFETY: `validate` checked the operands' shapes against the product's `CsrStructure`, which
    // vouches for the indices, and the caller saw that the values are `int64`. `multiply` gives
    // each job valid operands and rows of its own, as `run_plainly` needs.
    unsafe { multiply::<i64>(inputs, result, transposed, |job| job.run_plainly(), threads) }
}

/// Runs the product with `run` as its inner loop.
///
/// # Safety
///
/// The operands are those of `Sparse::Product`, and of `T`. `run` is a loop for their width.
unsafe fn multiply<T: Wide>(
    inputs: &[RawOperand<'_>],
    result: &RawOperand<'_>,
    transposed: bool,
    run: Loop<T>,
    threads: &dyn Threads,
) -> Result<()> {
    let (by_row, by_column) = match transposed {
        true => (&inputs[3], result),
        false => (result, &inputs[3]),
    };
    let (extent, width) = (by_column.shape[0], by_column.shape[1]);
    // SAFETY: `validate` checked that all operands are dense, that the first two are `int64` and
    // the rest `T`, and that the dense matrices have a row for each row and column of the sparse
    // one. The engine keeps other tasks off the result.
    unsafe {
        let whole = CsrProduct {
            starts: elements(&inputs[0]),
            columns: elements(&inputs[1]),
            values: elements(&inputs[2]),
            part: CsrPart::Gather(0..usize::MAX),
            width,
            by_row: Address::of(by_row),
            by_column: Address::of(by_column),
            is_far: extent * width * size_of::<T>() >= PREFETCHED_FROM,
        };
        match transposed {
            true => whole.spread(extent, run, threads),
            false => whole.gather(run, threads),
        }
    }
}

impl<T: Wide> CsrProduct<'_, T> {
    fn cost(&self) -> usize {
        (self.starts.len() + self.values.len()).saturating_mul(self.width + 8)
    }

    /// The row and the position at which part `index` of `parts` starts. The parts are equal in
    /// rows plus values, so that a run of empty rows counts as work too.
    fn cut(&self, parts: usize, index: usize) -> (usize, usize) {
        let rows = self.starts.len() - 1;
        let wanted = part(rows + self.values.len(), parts, index).start;
        let start = |row: usize| self.starts[row] as usize;
        let (mut row, mut beyond) = (0, rows + 1);
        while row + 1 < beyond {
            let middle = row.midpoint(beyond);
            match middle + start(middle) <= wanted {
                true => row = middle,
                false => beyond = middle,
            }
        }
        let is_long = row < rows && start(row + 1) - start(row) > LONG_ROW;
        (row, if is_long { wanted - row } else { start(row) })
    }

    fn rows(&self, first: usize, end: usize) -> Self {
        Self {
            starts: &self.starts[first..=end],
            by_row: self.by_row.plus(first * self.width),
            ..self.clone()
        }
    }

    /// The plain product. A chunk writes the rows that end in it, and its part of the next row is
    /// added afterwards.
    ///
    /// # Safety
    ///
    /// The fields describe valid operands, nothing else touches the result, and `run` fits the width.
    unsafe fn gather(&self, run: Loop<T>, threads: &dyn Threads) -> Result<()> {
        let chunks = (self.cost() / LEAST_PER_CHUNK).clamp(1, MOST_CHUNKS);
        let mut scratch = Scratch::<T>::new();
        let carried = scratch.reserve((chunks - 1) * self.width)?;
        let unfinished =
            |(row, position): (usize, usize)| (position > self.starts[row] as usize).then_some(row);
        share(chunks, self.cost(), threads, &|range| {
            for chunk in range {
                let (from, to) = (self.cut(chunks, chunk), self.cut(chunks, chunk + 1));
                let part = CsrPart::Gather(from.1..to.1);
                let carry = unfinished(to).map(|row| Self {
                    by_row: carried.plus(chunk * self.width),
                    part: part.clone(),
                    ..self.rows(row, row + 1)
                });
                let finished = Self {
                    part,
                    ..self.rows(from.0, to.0)
                };
                // SAFETY: the operands are valid, and these rows are the chunk's own.
                carry
                    .iter()
                    .chain([&finished])
                    .for_each(|job| unsafe { run(job) });
            }
        });
        for chunk in 0..chunks - 1 {
            let Some(row) = unfinished(self.cut(chunks, chunk + 1)) else {
                continue;
            };
            for at in 0..self.width {
                let to = self.by_row.plus(row * self.width + at).0;
                // SAFETY: the chunks have finished, and each has written its row of `carried`.
                unsafe { *to = (*to).plus(*carried.plus(chunk * self.width + at).0) };
            }
        }
        Ok(())
    }

    /// The transposed product. A small result is summed in shares, each from some of the rows.
    /// Threads that are left over
    /// each take a range of the columns, which leaves the order of every sum alone.
    ///
    /// # Safety
    ///
    /// The obligations are those of [`CsrProduct::gather`], and the result has `extent` rows.
    unsafe fn spread(&self, extent: usize, run: Loop<T>, threads: &dyn Threads) -> Result<()> {
        const MOST_SHARES: usize = 8;
        // Each row of each share has to be cleared and added up, so it must earn that with this many
        // values. A single column needs fewer, since its rows are cleared a vector at a time.
        let values_per_shared_row = if self.width == 1 { 4 } else { 8 };
        let chunks = (self.cost() / LEAST_PER_CHUNK).max(1);
        let affordable = self.values.len() / extent.saturating_mul(values_per_shared_row);
        let count = 1 << affordable.clamp(1, chunks.min(MOST_SHARES)).ilog2();
        let shares = Shares::new(self.by_column, extent * self.width, count)?;
        let bounds = self.even_columns(threads.count().min(chunks).div_ceil(count), extent);
        let ranges = bounds.len() - 1;
        share(count * ranges, self.cost(), threads, &|pieces| {
            for (nth, range) in pieces.map(|piece| (piece / ranges, piece % ranges)) {
                let (first, end) = (bounds[range], bounds[range + 1]);
                let job = Self {
                    part: CsrPart::Spread((ranges > 1).then_some(first..end)),
                    by_column: shares.of(nth),
                    ..self.rows(self.cut(count, nth).0, self.cut(count, nth + 1).0)
                };
                // SAFETY: the operands are valid, and these rows of this share are the piece's own.
                unsafe {
                    let rows = job.by_column.plus(first as usize * self.width).0;
                    rows.write_bytes(0, (end - first) as usize * self.width);
                    run(&job);
                }
            }
        });
        // SAFETY: the pieces have finished.
        unsafe { shares.total(threads) };
        Ok(())
    }

    /// Bounds that cut the columns into ranges with about as many values, judged from a sample.
    fn even_columns(&self, ranges: usize, extent: usize) -> Vec<i64> {
        let mut bounds = vec![0];
        if ranges > 1 && !self.columns.is_empty() {
            // Multiples of a large odd number, since a fixed step could follow the rows' length.
            let pick =
                |nth: usize| self.columns[nth.wrapping_mul(0x9E37_79B1) % self.columns.len()];
            let mut sample: Vec<_> = (0..ranges * 128).map(pick).collect();
            sample.sort_unstable();
            bounds.extend(sample.into_iter().step_by(128).skip(1));
        }
        bounds.push(extent as i64);
        bounds
    }
}
