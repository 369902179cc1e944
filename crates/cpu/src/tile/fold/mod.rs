//! Reducing a tile into accumulators.
//!
//! `f32` values are combined a few dozen at a time in their own type, and those partial results in
//! `f64`. The error of a sum therefore does not grow with its length.

mod short;

use ndweave_kernel::Reduce;
use ndweave_layout::{DType, Scalar};

use crate::copy::StridedBlock;
use crate::simd::{Isa, LANES, keep_loop, vectorized};
use crate::wide::{Wide, with_wide_type};

/// The arguments of a fold.
#[derive(Clone, Copy)]
pub(crate) struct Fold {
    /// Its rows are contiguous.
    pub values: StridedBlock,
    pub rows: usize,
    pub columns: usize,
    pub reduces_rows: bool,
    pub reduces_columns: bool,
    /// Dense, in the shape that the tile has without its reduced axes.
    pub totals: *mut u8,
    /// Whether the totals have seen nothing yet, and hold arbitrary values.
    pub is_first: bool,
}

impl Fold {
    /// Makes the totals valid, and returns them.
    #[inline(always)]
    unsafe fn begin<T: Wide>(&self, start: T) -> *mut T::Total {
        let kept = |is_reduced: bool, extent: usize| if is_reduced { 1 } else { extent };
        let count = kept(self.reduces_rows, self.rows) * kept(self.reduces_columns, self.columns);
        if self.is_first {
            // SAFETY: whoever calls a `FoldFn` gives sole access to a total for each element of the
            // tile's kept shape, which is `count`.
            unsafe { std::slice::from_raw_parts_mut(self.totals.cast(), count) }
                .fill(start.to_total());
        }
        self.totals.cast()
    }
}

/// The values and the totals must be valid for their shapes, and clear of each other.
pub(crate) type FoldFn = unsafe fn(&Fold);

/// The dtype of the accumulators for values of `dtype`.
pub(crate) fn total_dtype(dtype: DType) -> DType {
    if dtype.is_float() { DType::F64 } else { dtype }
}

macro_rules! in_lanes {
    ($S:ident, $start:expr, $op:ident) => {
        vectorized!($S, |_, fold: &Fold| run(
            *fold,
            $start,
            Wide::$op,
            Wide::$op
        ))
    };
}

/// The bits of an accumulator of a wide dtype that has seen nothing.
pub(crate) fn neutral(op: Reduce, dtype: DType) -> u64 {
    with_wide_type!(dtype, T => Scalar::from(match op {
        Reduce::Sum => T::ZERO,
        Reduce::Product => T::ONE,
        Reduce::Max => T::LEAST,
        Reduce::Min => T::GREATEST,
    }).to_bits(dtype), _ => 0)
}

pub(crate) fn select<S: Isa>(op: Reduce, dtype: DType) -> Option<FoldFn> {
    Some(with_wide_type!(dtype, T => match op {
        Reduce::Sum => in_lanes!(S, T::ZERO, plus),
        Reduce::Product => vectorized!(S, |_, fold: &Fold| multiply::<T>(*fold)),
        Reduce::Max => in_lanes!(S, T::LEAST, greater),
        Reduce::Min => in_lanes!(S, T::GREATEST, lesser),
    }, _ => return None))
}

#[inline(always)]
unsafe fn run<T: Wide>(
    mut fold: Fold,
    start: T,
    op: impl Fn(T, T) -> T + Copy,
    total_op: impl Fn(T::Total, T::Total) -> T::Total,
) {
    const RUN: usize = 2048;
    const ROWS_AT_ONCE: usize = 8;
    if fold.reduces_rows == fold.reduces_columns && fold.values.is_dense(fold.rows, fold.columns) {
        (fold.rows, fold.columns) = (1, fold.rows * fold.columns);
    }
    let Fold {
        values,
        rows,
        columns,
        reduces_rows,
        reduces_columns,
        ..
    } = fold;
    // SAFETY: whoever calls a `FoldFn` gives `rows` contiguous rows of `columns` values, and totals
    // that are clear of them in the kept shape. Every index below is within those shapes.
    unsafe {
        let totals = fold.begin(start);
        if columns <= LANES && rows > 1 && values.is_dense(rows, columns) {
            let values = std::slice::from_raw_parts(values.at::<T>(0, 0), rows * columns);
            let absorb = |at: usize, values: &[T]| {
                let totals = std::slice::from_raw_parts_mut(totals.add(at), values.len());
                for (total, value) in totals.iter_mut().zip(values) {
                    *total = total_op(*total, value.to_total());
                }
            };
            return match reduces_columns {
                true => short::along_rows(values, columns, op, absorb),
                false => short::down_columns(values, columns, start, op, absorb),
            };
        }
        if reduces_columns {
            for row in 0..rows {
                let total = &mut *totals.add(if reduces_rows { 0 } else { row });
                for run in std::slice::from_raw_parts(values.at(row, 0), columns).chunks(RUN) {
                    *total = total_op(*total, fold_run(run, start, op).to_total());
                }
            }
            return;
        }
        let batch = if reduces_rows { ROWS_AT_ONCE } else { 1 };
        for first in (0..rows).step_by(batch) {
            let totals = totals.add(if reduces_rows { 0 } else { first * columns });
            let others = first + 1..rows.min(first + batch);
            let line = |row: usize, column: usize| values.at::<T>(row, 0).add(column);
            let whole = columns - columns % LANES;
            for column in (0..whole).step_by(LANES) {
                let mut lanes = line(first, column).cast::<[T; LANES]>().read();
                for row in others.clone() {
                    lanes = zip(lanes, &*line(row, column).cast(), op);
                    keep_loop();
                }
                let totals = &mut *totals.add(column).cast::<[T::Total; LANES]>();
                for (total, lane) in totals.iter_mut().zip(lanes) {
                    *total = total_op(*total, lane.to_total());
                }
                keep_loop();
            }
            for column in whole..columns {
                let value = others.clone().fold(*line(first, column), |value, row| {
                    keep_loop();
                    op(value, *line(row, column))
                });
                *totals.add(column) = total_op(*totals.add(column), value.to_total());
            }
        }
    }
}

/// In order: lanes of their own could overflow and vanish where the running product does neither.
#[inline(always)]
unsafe fn multiply<T: Wide>(fold: Fold) {
    // SAFETY: `begin` writes a total for each element of the kept shape, for which whoever calls a
    // `FoldFn` gives room.
    let totals = unsafe { fold.begin(T::ONE) };
    let width = if fold.reduces_columns {
        1
    } else {
        fold.columns
    };
    for row in 0..fold.rows {
        // SAFETY: whoever calls a `FoldFn` gives `rows` contiguous rows of `columns` values, and
        // totals that are clear of them, `width` to a kept row.
        let (values, totals) = unsafe {
            let totals = totals.add(if fold.reduces_rows { 0 } else { row * width });
            (
                std::slice::from_raw_parts(fold.values.at::<T>(row, 0), fold.columns),
                std::slice::from_raw_parts_mut(totals, width),
            )
        };
        match totals {
            [total] => {
                *total = values
                    .iter()
                    .fold(*total, |total, value| total.times(value.to_total()))
            }
            _ => totals
                .iter_mut()
                .zip(values)
                .for_each(|(total, value)| *total = total.times(value.to_total())),
        }
    }
}

#[inline(always)]
fn zip<T: Copy, const N: usize>(mut a: [T; N], b: &[T; N], op: impl Fn(T, T) -> T) -> [T; N] {
    for lane in 0..N {
        a[lane] = op(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn fold_run<T: Wide>(values: &[T], start: T, op: impl Fn(T, T) -> T + Copy) -> T {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut result = start;
    if !vectors.is_empty() {
        // Four chains hide the latency of the operation.
        let (groups, vectors) = vectors.as_chunks::<4>();
        let [mut a, mut b, mut c, mut d] = [[start; LANES]; 4];
        for group in groups {
            (a, b) = (zip(a, &group[0], op), zip(b, &group[1], op));
            (c, d) = (zip(c, &group[2], op), zip(d, &group[3], op));
            keep_loop();
        }
        for vector in vectors {
            a = zip(a, vector, op);
            keep_loop();
        }
        // Opaque, so that the compiler vectorises the loops by whole vectors and not by the halves
        // that are combined below.
        let lanes = std::hint::black_box(zip(zip(a, &b, op), &zip(c, &d, op), op));
        let eight: [T; 8] = std::array::from_fn(|at| op(lanes[at], lanes[at + 8]));
        let four: [T; 4] = std::array::from_fn(|at| op(eight[at], eight[at + 4]));
        result = op(op(four[0], four[2]), op(four[1], four[3]));
    }
    for &value in rest {
        result = op(result, value);
        keep_loop();
    }
    result
}
