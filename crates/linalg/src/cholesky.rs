//! The Cholesky factorisation, as a recursive blocked algorithm.

use faer::MatMut;
use faer::dyn_stack::MemStack;
use faer::reborrow::{Reborrow, ReborrowMut};

use crate::matrix::{Field, WorkMatrix, column, half, subtract_multiple, two_columns};
use crate::pieces::Update;
use crate::triangular::{TrianglePart, divide};
use crate::{LinalgFailure, ParallelFor};

const MOST_FOR_LOOPS: usize = 32;

pub fn cholesky<T: Field>(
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
fn factor<T: Field>(a: MatMut<'_, T>, split: ParallelFor<'_>) -> Result<(), usize> {
    if a.nrows() <= MOST_FOR_LOOPS {
        return factor_by_columns(a);
    }
    let middle = half(a.nrows());
    let (mut first, mut above, mut below, mut second) = a.split_at_mut(middle, middle);
    factor(first.rb_mut(), split)?;
    conjugate(below.rb_mut());
    divide(
        first.rb(),
        TrianglePart::Lower,
        below.rb_mut().transpose_mut(),
        split,
    );
    // That solved with the transposed factor, where a complex one needs the adjoint. So the block was
    // conjugated before, and is again here. The unused block above the diagonal takes its adjoint.
    let adjoint = match T::IS_REAL {
        true => below.rb().transpose(),
        false => {
            above.copy_from(below.rb().transpose());
            conjugate(below.rb_mut());
            above.rb()
        }
    };
    let update = Update {
        c: second.rb_mut(),
        a: below.rb(),
        b: adjoint,
        is_lower: true,
    };
    update.run(split);
    factor(second, split).map_err(|at| middle + at)
}

fn conjugate<T: Field>(mut a: MatMut<'_, T>) {
    for at in (0..a.ncols()).filter(|_| !T::IS_REAL) {
        (column(a.rb_mut(), at).iter_mut()).for_each(|it| *it = it.conjugate());
    }
}

fn factor_by_columns<T: Field>(mut a: MatMut<'_, T>) -> Result<(), usize> {
    for at in 0..a.nrows() {
        let values = &mut column(a.rb_mut(), at)[at..];
        let root = Some(values[0]).filter(|pivot| pivot.real_part() > 0.0);
        let root = root.ok_or(at)?.root();
        values
            .iter_mut()
            .for_each(|value| *value = value.over(root));
        values[0] = root;
        for later in at + 1..a.nrows() {
            let [done, values] = two_columns(a.rb_mut(), at, later);
            subtract_multiple(
                &mut values[later..],
                done[later].conjugate(),
                &done[later..],
            );
        }
    }
    Ok(())
}
