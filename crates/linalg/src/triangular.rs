//! Triangular solves, by substitution for small orders and in blocks for large ones.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place,
    solve_upper_triangular_in_place,
};
use faer::{MatMut, MatRef, Par};

use crate::matrix::{Field, subtract_multiple};
use crate::pieces::{MOST_COLUMNS, by_columns, for_each};
use crate::{LinalgFailure, ParallelFor};

/// Up to this order, plain loops are quicker than calls of a matrix product.
const MOST_FOR_LOOPS: usize = 8;

/// The part of a square matrix that is read.
#[derive(Clone, Copy, PartialEq)]
pub enum TrianglePart {
    Lower,
    /// What is below the diagonal, with ones on it.
    UnitLower,
    Upper,
}

pub fn solve<T: Field>(
    n: usize,
    lower: bool,
    [a, b]: [&[T]; 2],
    x: &mut [T],
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let a = MatRef::from_row_major_slice(a, n, n);
    check_diagonal(a)?;
    x.copy_from_slice(b);
    divide_rows(
        a,
        if lower {
            TrianglePart::Lower
        } else {
            TrianglePart::Upper
        },
        x,
        split,
    );
    Ok(())
}

pub fn check_diagonal<T: Field>(a: MatRef<'_, T>) -> Result<(), LinalgFailure> {
    let zero = (0..a.nrows()).find(|&at| a[(at, at)] == T::zero());
    zero.map_or(Ok(()), |at| Err(LinalgFailure::Singular(at)))
}

/// As [`divide`], for an `x` that lies row by row.
pub fn divide_rows<T: Field>(
    a: MatRef<'_, T>,
    part: TrianglePart,
    x: &mut [T],
    split: ParallelFor<'_>,
) {
    let (n, width) = (a.nrows(), x.len() / a.nrows());
    if n > MOST_FOR_LOOPS {
        let x = match width {
            1 => MatMut::from_column_major_slice_mut(x, n, 1),
            _ => MatMut::from_row_major_slice_mut(x, n, width),
        };
        return divide(a, part, x, split);
    }
    for step in 0..n {
        let at = if part == TrianglePart::Upper {
            n - 1 - step
        } else {
            step
        };
        let (before, rest) = x.split_at_mut(at * width);
        let (row, after) = rest.split_at_mut(width);
        let (first, solved) = match part {
            TrianglePart::Upper => (at + 1, after),
            _ => (0, before),
        };
        for other in 0..step {
            subtract_multiple(row, a[(at, first + other)], &solved[other * width..]);
        }
        if part != TrianglePart::UnitLower {
            let pivot = a[(at, at)];
            row.iter_mut().for_each(|value| *value = value.over(pivot));
        }
    }
}

/// `x = a⁻¹ x`.
pub fn divide<T: Field>(
    a: MatRef<'_, T>,
    part: TrianglePart,
    x: MatMut<'_, T>,
    split: ParallelFor<'_>,
) {
    let solve = |x: MatMut<'_, T>| match part {
        TrianglePart::Lower => solve_lower_triangular_in_place(a, x, Par::Seq),
        TrianglePart::UnitLower => solve_unit_lower_triangular_in_place(a, x, Par::Seq),
        TrianglePart::Upper => solve_upper_triangular_in_place(a, x, Par::Seq),
    };
    // A piece of a few microseconds would not be worth its lock.
    let most = MOST_COLUMNS.max((1 << 18) / (a.nrows() * a.nrows()));
    match x.ncols() <= most {
        true => solve(x),
        false => for_each(by_columns(x, most), split, &solve),
    }
}
