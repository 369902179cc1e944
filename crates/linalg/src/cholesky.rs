//! The Cholesky factorisation, as a recursive blocked algorithm.

use faer::MatMut;
use faer::dyn_stack::MemStack;
use faer::reborrow::{Reborrow, ReborrowMut};

use crate::matrix::{FaerReal, WorkMatrix, column, half, subtract_multiple, two_columns};
use crate::pieces::Update;
use crate::triangular::{TrianglePart, divide};
use crate::{LinalgFailure, ParallelFor};

const MOST_FOR_LOOPS: usize = 32;

pub fn cholesky<T: FaerReal>(
    n: usize,
    a: &[T],
    l: &mut [T],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let (mut work, _) = WorkMatrix::zeros(n, n, stack);
    work.fill(split, |row, column| a[row * n + column]);
    factor(work.view(), split).map_err(LinalgFailure::Indefinite)?;
    work.store(l, n, |row, column, value| match column <= row {
        true => value,
        false => T::zero(),
    });
    Ok(())
}

/// Fails with the position of the first pivot that is not positive.
fn factor<T: FaerReal>(a: MatMut<'_, T>, split: ParallelFor<'_>) -> Result<(), usize> {
    if a.nrows() <= MOST_FOR_LOOPS {
        return factor_by_columns(a);
    }
    let middle = half(a.nrows());
    let (mut first, _, mut below, mut second) = a.split_at_mut(middle, middle);
    factor(first.rb_mut(), split)?;
    divide(
        first.rb(),
        TrianglePart::Lower,
        below.rb_mut().transpose_mut(),
        split,
    );
    let update = Update {
        c: second.rb_mut(),
        a: below.rb(),
        b: below.rb().transpose(),
        is_lower: true,
    };
    update.run(split);
    factor(second, split).map_err(|at| middle + at)
}

fn factor_by_columns<T: FaerReal>(mut a: MatMut<'_, T>) -> Result<(), usize> {
    for at in 0..a.nrows() {
        let values = &mut column(a.rb_mut(), at)[at..];
        let root = Some(values[0]).filter(|&pivot| pivot > T::zero());
        let root = root.ok_or(at)?.sqrt();
        values.iter_mut().for_each(|value| *value /= root);
        values[0] = root;
        for later in at + 1..a.nrows() {
            let [done, values] = two_columns(a.rb_mut(), at, later);
            subtract_multiple(&mut values[later..], done[later], &done[later..]);
        }
    }
    Ok(())
}
