//! The LU factorisation with partial pivoting, as a recursive blocked algorithm, and the linear
//! solves and determinants that use it. Unlike `faer`'s, it skips a column of zeros, so a singular
//! matrix has a determinant of 0 and not NaN.

use std::f64::consts::LN_2;

use faer::MatMut;
use faer::dyn_stack::{MemStack, StackReq};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::pulp::Arch;

use crate::matrix::{Field, WorkMatrix, column, half, room, subtract_multiple, two_columns};
use crate::pieces::{Update, each_column};
use crate::triangular::{TrianglePart, check_diagonal, divide, divide_rows};
use crate::{LinalgFailure, ParallelFor};

const MOST_FOR_LOOPS: usize = 8;
/// A panel that is this short is quick in loops whatever its width.
const SHORT: usize = 24;

pub fn scratch<T>(n: usize) -> StackReq {
    room::<T>(n, n).and(StackReq::new::<usize>(n))
}

/// Gives `body` the two factors in one matrix, and for each row how far below it its pivot lay.
fn with_factors<T: Field, R>(
    n: usize,
    a: &[T],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
    body: impl FnOnce(MatMut<'_, T>, &[usize]) -> R,
) -> R {
    let (mut work, stack) = WorkMatrix::zeros(n, n, stack);
    let (mut swaps, _) = stack.make_with(n, |_| 0);
    work.fill(split, |row, column| a[row * n + column]);
    factor(work.view(), &mut swaps, split);
    body(work.view(), &swaps)
}

pub fn solve<T: Field>(
    n: usize,
    [a, b]: [&[T]; 2],
    x: &mut [T],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    with_factors(n, a, stack, split, |factors, swaps| {
        check_diagonal(factors.rb())?;
        x.copy_from_slice(b);
        let width = x.len() / n;
        for (row, &distance) in swaps.iter().enumerate().filter(|swap| *swap.1 > 0) {
            let (upper, lower) = x[row * width..].split_at_mut(distance * width);
            upper[..width].swap_with_slice(&mut lower[..width]);
        }
        divide_rows(factors.rb(), TrianglePart::UnitLower, x, split);
        divide_rows(factors.rb(), TrianglePart::Upper, x, split);
        Ok(())
    })
}

/// Gives `visit` numbers whose product is the determinant.
pub fn determinant_factors<T: Field>(
    n: usize,
    a: &[T],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
    visit: impl FnMut(T),
) {
    with_factors(n, a, stack, split, |factors, swaps| {
        let signed = |at: usize| match swaps[at] {
            0 => factors[(at, at)],
            _ => -factors[(at, at)],
        };
        (0..n).map(signed).for_each(visit)
    })
}

/// A product that does not overflow on the way: `fraction * 2^(SHIFT * shifts)`.
#[derive(Clone, Copy)]
pub struct ScaledProduct {
    fraction: f64,
    shifts: i32,
}

impl ScaledProduct {
    const SHIFT: u64 = 256;
    const UNIT: f64 = f64::from_bits((1023 + Self::SHIFT) << 52);

    pub fn new(mut fraction: f64) -> Self {
        let mut shifts = 0;
        while fraction.is_finite() && fraction.abs() > Self::UNIT {
            (fraction, shifts) = (fraction / Self::UNIT, shifts + 1);
        }
        while fraction != 0.0 && fraction.abs() < 1.0 / Self::UNIT {
            (fraction, shifts) = (fraction * Self::UNIT, shifts - 1);
        }
        Self { fraction, shifts }
    }

    pub fn times(self, factor: f64) -> Self {
        let factor = Self::new(factor);
        let product = Self::new(self.fraction * factor.fraction);
        Self {
            shifts: self.shifts + factor.shifts + product.shifts,
            ..product
        }
    }

    pub fn value(self) -> f64 {
        let unit = Self::UNIT.powi(self.shifts.signum());
        // Adding zero makes a zero positive.
        (0..self.shifts.abs()).fold(self.fraction + 0.0, |value, _| value * unit)
    }

    pub fn sign(self) -> f64 {
        match self.fraction {
            0.0 => 0.0,
            fraction => fraction.signum(),
        }
    }

    pub fn logarithm(self) -> f64 {
        self.fraction.abs().ln() + f64::from(self.shifts) * Self::SHIFT as f64 * LN_2
    }
}

/// Factors a panel that has at least as many rows as columns.
fn factor<T: Field>(a: MatMut<'_, T>, swaps: &mut [usize], split: ParallelFor<'_>) {
    if a.nrows() <= SHORT {
        return factor_by_columns(a, swaps);
    } else if a.ncols() <= MOST_FOR_LOOPS {
        return Arch::new().dispatch(
            #[inline(always)]
            || factor_by_columns(a, swaps),
        );
    }
    let middle = half(a.ncols());
    let ((mut left, mut right), (early, late)) =
        (a.split_at_col_mut(middle), swaps.split_at_mut(middle));
    factor(left.rb_mut(), early, split);
    swap_rows(right.rb_mut(), early, split);
    let (first, below) = left.split_at_row_mut(middle);
    let (mut beside, mut second) = right.split_at_row_mut(middle);
    divide(first.rb(), TrianglePart::UnitLower, beside.rb_mut(), split);
    let update = Update {
        c: second.rb_mut(),
        a: below.rb(),
        b: beside.rb(),
        is_lower: false,
    };
    update.run(split);
    factor(second, late, split);
    swap_rows(below, late, split);
}

fn swap_rows<T: Field>(a: MatMut<'_, T>, swaps: &[usize], split: ParallelFor<'_>) {
    each_column(a, split, &|_, values| {
        for (row, distance) in swaps.iter().enumerate() {
            values.swap(row, row + distance);
        }
    });
}

#[inline(always)]
fn factor_by_columns<T: Field>(mut a: MatMut<'_, T>, swaps: &mut [usize]) {
    for (at, swap) in swaps.iter_mut().enumerate() {
        let values = &mut column(a.rb_mut(), at)[at..];
        let distance = position_of_largest(values);
        *swap = distance;
        values.swap(0, distance);
        let pivot = values[0];
        if pivot != T::zero() {
            // A reciprocal would be quicker, but equal rows must cancel exactly.
            (values[1..].iter_mut()).for_each(|value| *value = value.over(pivot));
        }
        for earlier in 0..at {
            column(a.rb_mut(), earlier).swap(at, at + distance);
        }
        for later in at + 1..a.ncols() {
            let [done, values] = two_columns(a.rb_mut(), at, later);
            values.swap(at, at + distance);
            let factor = values[at];
            subtract_multiple(&mut values[at + 1..], factor, &done[at + 1..]);
        }
    }
}

/// The first of the greatest magnitude, or a NaN, which then spreads to the result.
pub fn position_of_largest<T: Field>(values: &[T]) -> usize {
    let (mut position, mut largest) = (0, 0.0);
    for (at, value) in values.iter().enumerate() {
        if value.size() > largest {
            (position, largest) = (at, value.size());
        } else if value.size().is_nan() {
            return at;
        }
    }
    position
}
