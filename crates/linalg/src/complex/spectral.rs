//! Eigenvalues of Hermitian matrices, and singular values, by `faer`'s QR iterations. Its methods
//! that divide and conquer can lose digits where values cluster, so they are never chosen.
//!
//! A matrix that is not finite gives NaN throughout, and never reaches an iteration.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::reborrow::Reborrow;
use faer::{Auto, MatMut, Par, Spec, c64};

use super::{fill_with_nan, orient, scale_of};
use crate::matrix::{WorkMatrix, room};
use crate::{LinalgFailure, ParallelFor};

fn eigh_params() -> Spec<SelfAdjointEvdParams, c64> {
    let mut params = <SelfAdjointEvdParams as Auto<c64>>::auto();
    params.recursion_threshold = usize::MAX;
    params.into()
}

fn svd_params() -> Spec<SvdParams, c64> {
    let mut params = <SvdParams as Auto<c64>>::auto();
    // Its QR, by which it would reduce a tall matrix first, drops columns that are nearly dependent.
    (params.recursion_threshold, params.qr_ratio_threshold) = (usize::MAX, f64::INFINITY);
    params.into()
}

pub(super) fn if_wanted<T>(basis: MatMut<'_, T>) -> Option<MatMut<'_, T>> {
    Some(basis).filter(|basis| basis.ncols() > 0)
}

pub(super) fn eigenvectors(are_wanted: bool) -> ComputeEigenvectors {
    match are_wanted {
        true => ComputeEigenvectors::Yes,
        false => ComputeEigenvectors::No,
    }
}

pub fn eigh_scratch(n: usize, vectors: bool) -> StackReq {
    let inner =
        evd::self_adjoint_evd_scratch::<c64>(n, eigenvectors(vectors), Par::Seq, eigh_params());
    StackReq::all_of(&[
        room::<c64>(n, n),
        room::<c64>(n, n * usize::from(vectors)),
        inner,
    ])
}

pub fn eigh(
    n: usize,
    a: &[c64],
    [values, vectors]: [&mut [c64]; 2],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let lower = |row: usize, column: usize| match column.cmp(&row) {
        std::cmp::Ordering::Less => a[row * n + column],
        std::cmp::Ordering::Equal => a[row * n + column].re.into(),
        std::cmp::Ordering::Greater => c64::ZERO,
    };
    let Some(scale) = scale_of((0..n * n).map(|at| lower(at / n, at % n))) else {
        return fill_with_nan(&mut [values, vectors]);
    };
    let (mut work, stack) = WorkMatrix::zeros(n, n, stack);
    let (mut basis, stack) = WorkMatrix::zeros(n, vectors.len() / n, stack);
    work.fill(split, |row, column| lower(row, column) / scale);
    let (spectrum, wanted) = (DiagMut::from_slice_mut(values), if_wanted(basis.view()));
    evd::self_adjoint_evd(
        work.view().rb(),
        spectrum,
        wanted,
        Par::Seq,
        stack,
        eigh_params(),
    )
    .map_err(|_| LinalgFailure::NoConvergence)?;
    values.iter_mut().for_each(|value| *value *= scale);
    for (at, vector) in vectors.chunks_mut(n).enumerate() {
        vector.copy_from_slice(basis.column(at));
        orient(vector);
    }
    Ok(())
}

/// `widths` counts the left and the right vectors that are wanted.
pub fn svd_scratch([m, n]: [usize; 2], widths: [usize; 2]) -> StackReq {
    let wanted = |width: usize| match width {
        0 => ComputeSvdVectors::No,
        _ if width == m.min(n) => ComputeSvdVectors::Thin,
        _ => ComputeSvdVectors::Full,
    };
    let inner = svd::svd_scratch::<c64>(
        m,
        n,
        wanted(widths[0]),
        wanted(widths[1]),
        Par::Seq,
        svd_params(),
    );
    StackReq::all_of(&[
        room::<c64>(m, n),
        room::<c64>(m, widths[0]),
        room::<c64>(n, widths[1]),
        inner,
    ])
}

pub fn svd(
    [m, n]: [usize; 2],
    a: &[c64],
    [values, u, vh]: [&mut [c64]; 3],
    stack: &mut MemStack,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let Some(scale) = scale_of(a.iter().copied()) else {
        return fill_with_nan(&mut [values, u, vh]);
    };
    let width = u.len() / m;
    let (mut work, stack) = WorkMatrix::zeros(m, n, stack);
    let (mut left, stack) = WorkMatrix::zeros(m, width, stack);
    let (mut right, stack) = WorkMatrix::zeros(n, vh.len() / n, stack);
    work.fill(split, |row, column| a[row * n + column] / scale);
    let (spectrum, bases) = (DiagMut::from_slice_mut(values), [left.view(), right.view()]);
    let [wanted_u, wanted_v] = bases.map(if_wanted);
    svd::svd(
        work.view().rb(),
        spectrum,
        wanted_u,
        wanted_v,
        Par::Seq,
        stack,
        svd_params(),
    )
    .map_err(|_| LinalgFailure::NoConvergence)?;
    values.iter_mut().for_each(|value| *value *= scale);
    for (at, row) in vh.chunks_mut(n).enumerate() {
        (row.iter_mut().zip(right.column(at))).for_each(|(to, from)| *to = from.conj());
        let turn = orient(row).conj();
        if at < width {
            left.column(at).iter_mut().for_each(|value| *value *= turn);
        }
    }
    if width > 0 {
        left.store(u, width, |_, _, value| value);
    }
    Ok(())
}
