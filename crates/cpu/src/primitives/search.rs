//! Searching a sorted vector, and linear interpolation between its points.

use std::hint::select_unpredictable;

use ndweave_kernel::{RawOperand, Threads};

use super::{elements, elements_mut};
use crate::grid::share;
use crate::wide::Wide;

/// Values that are searched for together, so that their loads overlap.
const BATCH: usize = 16;

/// The most cells in a table, which then still fits a core's own cache.
const MOST_CELLS: usize = 1 << 16;

/// A sorted vector, with a table that narrows each search to a few of its elements.
///
/// The table cuts the vector's range into equal cells. A value's cell never falls as the value rises, so
/// the elements of other cells are known to be on one side of it, however that arithmetic rounds.
pub(super) struct Searcher<'a, T> {
    sorted: &'a [T],
    /// For each cell, the start of a run of `span` elements that covers it. It is empty if there are too
    /// few searches to repay it.
    starts: Vec<usize>,
    span: usize,
    low: f64,
    scale: f64,
}

impl<'a, T: Wide> Searcher<'a, T> {
    /// For so many `searches` in a vector that is not empty.
    pub fn new(sorted: &'a [T], searches: usize) -> Self {
        let mut searcher = Self {
            sorted,
            starts: Vec::new(),
            span: sorted.len(),
            low: 0.0,
            scale: 0.0,
        };
        if searches < 4 * sorted.len().max(64) {
            return searcher;
        }
        let mut finite = sorted
            .iter()
            .map(|it| it.to_real())
            .filter(|it| it.is_finite());
        let (low, high) = (
            finite.next().unwrap_or(0.0),
            finite.next_back().unwrap_or(0.0),
        );
        let cells = (2 * sorted.len()).min(MOST_CELLS);
        (searcher.low, searcher.scale) = (low, (cells - 1) as f64 / (high - low));
        if searcher.scale.is_normal() && searcher.scale > 0.0 {
            let (mut starts, mut total) = (vec![0; cells], 0);
            sorted
                .iter()
                .for_each(|&it| starts[searcher.cell(it, cells)] += 1);
            searcher.span = starts.iter().copied().fold(1, usize::max);
            for start in &mut starts {
                total += std::mem::replace(start, total.min(sorted.len() - searcher.span));
            }
            searcher.starts = starts;
        }
        searcher
    }

    /// NaN is in the last cell.
    #[inline(always)]
    fn cell(&self, value: T, cells: usize) -> usize {
        let (place, last) = (
            (value.to_real() - self.low) * self.scale,
            (cells - 1) as f64,
        );
        let place = if place < last { place } else { last };
        let place = if place > 0.0 { place } else { 0.0 };
        // SAFETY: it has just been brought within the cells, of which there are few.
        unsafe { place.to_int_unchecked::<i32>() as usize }
    }

    /// Calls `found` with the place of each value and the number of sorted ones that it `follows`.
    #[inline(always)]
    pub fn search_each(
        &self,
        values: &[T],
        follows: impl Fn(T, T) -> bool,
        mut found: impl FnMut(usize, usize),
    ) {
        let (batches, rest) = values.as_chunks::<BATCH>();
        for (nth, batch) in batches.iter().enumerate() {
            for (at, count) in self.search(batch, &follows).into_iter().enumerate() {
                found(nth * BATCH + at, count);
            }
        }
        // These take the same steps, so that even in a vector that is out of order, an answer does
        // not depend on how the values were shared among threads.
        for (at, &value) in rest.iter().enumerate() {
            let [count] = self.search(&[value], &follows);
            found(batches.len() * BATCH + at, count);
        }
    }

    #[inline(always)]
    fn search<const N: usize>(&self, batch: &[T; N], follows: impl Fn(T, T) -> bool) -> [usize; N] {
        let (sorted, mut starts, mut length) = (self.sorted, [0; N], self.span);
        if !self.starts.is_empty() {
            for (start, &value) in starts.iter_mut().zip(batch) {
                *start = self.starts[self.cell(value, self.starts.len())];
            }
        }
        while length > 1 {
            let half = length / 2;
            for (start, &value) in starts.iter_mut().zip(batch) {
                let middle = *start + half;
                *start = select_unpredictable(follows(value, sorted[middle]), middle, *start);
            }
            length -= half;
        }
        for (start, &value) in starts.iter_mut().zip(batch) {
            *start += usize::from(follows(value, sorted[*start]));
        }
        starts
    }
}

/// Whether `a` comes before `b` in a sort, which puts NaN last.
#[inline(always)]
fn precedes<T: Wide>(a: T, b: T) -> bool {
    (a < b) | (b.is_nan() & !a.is_nan())
}

fn cost(sorted: usize, values: usize) -> usize {
    values.saturating_mul(16 * (sorted.ilog2() as usize + 2))
}

/// # Safety
///
/// The contract of `Primitive::Search`, and `T` is the inputs' type.
pub(super) unsafe fn search<T: Wide>(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    after: bool,
    threads: &dyn Threads,
) {
    // SAFETY: `validate` checked that both inputs are dense and of this type.
    let (sorted, values) = unsafe { (elements::<T>(&inputs[0]), elements::<T>(&inputs[1])) };
    let (cost, searcher) = (
        cost(sorted.len(), values.len()),
        Searcher::new(sorted, values.len()),
    );
    share(values.len(), cost, threads, &|range| {
        // SAFETY: the output is dense `int64` in the values' shape, and this range is this thread's.
        let counts = unsafe { elements_mut::<i64>(output, range.clone()) };
        let found = |at: usize, count| counts[at] = count as i64;
        match after {
            true => searcher.search_each(&values[range], |x, it| !precedes(x, it), found),
            false => searcher.search_each(&values[range], |x, it| precedes(it, x), found),
        }
    });
}

/// # Safety
///
/// The contract of `Primitive::Interpolate`.
pub(super) unsafe fn interpolate(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    threads: &dyn Threads,
) {
    // SAFETY: `validate` checked that there are three inputs, all dense `float64`.
    let [values, points, heights] = [0, 1, 2].map(|at| unsafe { elements::<f64>(&inputs[at]) });
    let last = points.len() - 1;
    let height = |x: f64, passed: usize| {
        let (before, after) = (passed.saturating_sub(1), passed.min(last));
        let (x0, x1, f0, f1) = (
            points[before],
            points[after],
            heights[before],
            heights[after],
        );
        if x.is_nan() {
            return x;
        } else if before == after || x == x0 {
            return f0;
        }
        // Beside an infinite height, the line is NaN when it is drawn from that end, so the other
        // end is tried. If it is NaN from both because they are equal, the line is level.
        let slope = (f1 - f0) / (x1 - x0);
        let lines = [(x0, f0), (x1, f1)].into_iter();
        let line = (lines.map(|(from, f)| slope * (x - from) + f)).find(|it| !it.is_nan());
        line.unwrap_or(if f0 == f1 { f0 } else { f64::NAN })
    };
    let (cost, searcher) = (
        cost(points.len(), values.len()),
        Searcher::new(points, values.len()),
    );
    share(values.len(), cost, threads, &|range| {
        // SAFETY: the output is dense `float64` in the values' shape, and this range is this thread's.
        let results = unsafe { elements_mut::<f64>(output, range.clone()) };
        let values = &values[range];
        let found = |at: usize, passed| results[at] = height(values[at], passed);
        searcher.search_each(values, |x, it| !precedes(x, it), found);
    });
}
