//! Eigenvalues of any square matrix, by `faer`'s QR iteration on a balanced copy.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::{self, EvdError};
use faer::reborrow::Reborrow;
use faer::{ColRef, MatMut, Par, c64};

use super::spectral::{eigenvectors, if_wanted};
use super::{fill_with_nan, orient, scale_of};
use crate::matrix::{Field, WorkMatrix, room, two_columns};
use crate::{LinalgFailure, ParallelFor};

pub fn scratch(n: usize, vectors: bool) -> StackReq {
    let (none, wanted, width) = (
        eigenvectors(false),
        eigenvectors(vectors),
        n * usize::from(vectors),
    );
    let complex = evd::evd_scratch::<c64>(n, none, wanted, Par::Seq, Default::default());
    let real = evd::evd_scratch::<f64>(n, none, wanted, Par::Seq, Default::default());
    let real = StackReq::all_of(&[
        room::<f64>(n, n),
        room::<f64>(n, width),
        room::<f64>(n, 2),
        real,
    ]);
    StackReq::all_of(&[room::<c64>(n, n), room::<f64>(n, 1), complex.or(real)])
}

/// Replaces `a` by `d⁻¹ a d`, with powers of two in `d` that make each row about as large as its
/// column. The eigenvalues stay, and their errors shrink with the norm, which for the companion matrix
/// of a polynomial is by many digits.
fn balance(mut a: MatMut<'_, c64>, d: &mut [f64]) {
    const MOST_SWEEPS: usize = 100;
    d.fill(1.0);
    for _ in 0..MOST_SWEEPS {
        let mut is_settled = true;
        for (at, so_far) in d.iter_mut().enumerate() {
            let (column, row) = (a.rb().col(at).norm_l2(), a.rb().row(at).norm_l2());
            let factor = ((row / column).log2() / 2.0)
                .round()
                .clamp(-64.0, 64.0)
                .exp2();
            let is_in_range = (1e-120..1e120).contains(&(*so_far * factor));
            if column > 0.0
                && row > 0.0
                && is_in_range
                && column * factor + row / factor < 0.95 * (column + row)
            {
                for other in (0..a.nrows()).filter(|&other| other != at) {
                    a[(other, at)] *= factor;
                    a[(at, other)] /= factor;
                }
                (*so_far, is_settled) = (*so_far * factor, false);
            }
        }
        if is_settled {
            break;
        }
    }
}

pub fn eig(
    n: usize,
    a: &[c64],
    [values, vectors]: [&mut [c64]; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let Some(scale) = scale_of(a.iter().copied()) else {
        return fill_with_nan(&mut [values, vectors]);
    };
    let (mut work, stack) = WorkMatrix::zeros(n, n, stack);
    let (mut factors, stack) = WorkMatrix::zeros(n, 1, stack);
    work.fill(split, |row, column| a[row * n + column] / scale);
    balance(work.view(), factors.column(0));
    let outcome = match a.iter().all(|it| it.im == 0.0) {
        true => of_real(work.view(), values, vectors, stack, split),
        false => {
            let width = vectors.len() / n;
            let basis = if_wanted(MatMut::from_column_major_slice_mut(vectors, n, width));
            let spectrum = DiagMut::from_slice_mut(values);
            evd::evd_cplx(
                work.view().rb(),
                spectrum,
                None,
                basis,
                Par::Seq,
                stack,
                Default::default(),
            )
        }
    };
    outcome.map_err(|_| LinalgFailure::NoConvergence)?;
    values.iter_mut().for_each(|value| *value *= scale);
    for vector in vectors.chunks_mut(n) {
        (vector.iter_mut().zip(&*factors.column(0))).for_each(|(value, factor)| *value *= *factor);
        let length = ColRef::from_slice(vector).norm_l2();
        vector.iter_mut().for_each(|value| *value /= length);
        orient(vector);
    }
    Ok(())
}

/// Real arithmetic keeps real eigenvalues real, and the others in conjugate pairs.
fn of_real(
    a: MatMut<'_, c64>,
    values: &mut [c64],
    vectors: &mut [c64],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), EvdError> {
    let (n, a) = (a.nrows(), a.rb());
    let (mut work, stack) = WorkMatrix::zeros(n, n, stack);
    let (mut basis, stack) = WorkMatrix::<f64>::zeros(n, vectors.len() / n, stack);
    let (mut parts, stack) = WorkMatrix::zeros(n, 2, stack);
    work.fill(split, |row, column| a[(row, column)].real_part());
    let [re, im] = two_columns(parts.view(), 0, 1).map(DiagMut::from_slice_mut);
    evd::evd_real(
        work.view().rb(),
        re,
        im,
        None,
        if_wanted(basis.view()),
        Par::Seq,
        stack,
        Default::default(),
    )?;
    let (parts, basis, mut at) = (parts.view(), basis.view(), 0);
    while at < n {
        // A pair shares two columns: the real and the imaginary part of the first one's vector.
        let (value, is_pair) = (
            c64::new(parts[(at, 0)], parts[(at, 1)]),
            parts[(at, 1)] != 0.0,
        );
        for (nth, sign) in (at..=at + usize::from(is_pair)).zip([1.0, -1.0]) {
            values[nth] = c64::new(value.re, sign * value.im);
            for (row, to) in vectors.iter_mut().skip(nth * n).take(n).enumerate() {
                *to = c64::new(
                    basis[(row, at)],
                    if is_pair {
                        sign * basis[(row, at + 1)]
                    } else {
                        0.0
                    },
                );
            }
        }
        at += 1 + usize::from(is_pair);
    }
    Ok(())
}
