//! `faer`'s SVD, with a check of its result. Its divide-and-conquer method sometimes keeps only a
//! few digits when singular values cluster, as those of a projection do. Its slower QR iteration is
//! then used.

use faer::diag::DiagMut;
use faer::dyn_stack::MemStack;
use faer::linalg::svd::{self, SvdParams};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Auto, MatMut, MatRef, Par};

use crate::LinalgFailure;
use crate::matrix::{dot, read_column, subtract_multiple};

/// `a` is not wide. The bases have no columns if the vectors are not wanted.
pub fn svd(
    a: MatRef<'_, f64>,
    values: &mut [f64],
    mut bases: [MatMut<'_, f64>; 2],
    stack: &mut MemStack,
) -> Result<(), LinalgFailure> {
    let mut params = <SvdParams as Auto<f64>>::auto();
    // Without vectors there is nothing to check, and the iteration is quick.
    let divides = a.ncols() >= params.recursion_threshold && bases[0].ncols() > 0;
    if divides
        && attempt(a, values, &mut bases, params, stack).is_ok()
        && is_accurate(a, values, [bases[0].rb(), bases[1].rb()])
    {
        return Ok(());
    }
    params.recursion_threshold = usize::MAX;
    attempt(a, values, &mut bases, params, stack)
}

fn attempt(
    a: MatRef<'_, f64>,
    values: &mut [f64],
    [u, v]: &mut [MatMut<'_, f64>; 2],
    params: SvdParams,
    stack: &mut MemStack,
) -> Result<(), LinalgFailure> {
    let [u, v] =
        [u.rb_mut(), v.rb_mut()].map(|basis| Some(basis).filter(|basis| basis.ncols() > 0));
    let values = DiagMut::from_slice_mut(values);
    svd::svd(a, values, u, v, Par::Seq, stack, params.into())
        .map_err(|_| LinalgFailure::NoConvergence)
}

/// The sum of the first columns, each times its factor.
fn combine(columns: MatRef<'_, f64>, factors: &[f64]) -> Vec<f64> {
    let mut sum = vec![0.0; columns.nrows()];
    for (at, factor) in factors.iter().enumerate() {
        subtract_multiple(&mut sum, -factor, read_column(columns, at));
    }
    sum
}

/// Whether `a v = u s`, `uᵀ u = 1` and `vᵀ v = 1` hold on a vector that follows no pattern.
fn is_accurate(a: MatRef<'_, f64>, values: &[f64], [u, v]: [MatRef<'_, f64>; 2]) -> bool {
    let element = |at: usize| (at as f64 + 1.0).powi(2).sin();
    let probe: Vec<_> = (0..values.len()).map(element).collect();
    let scaled: Vec<_> = probe.iter().zip(values).map(|(x, s)| x * s).collect();
    let tolerance = 16.0 * values.len() as f64 * f64::EPSILON;
    let is_orthonormal = |basis: MatRef<'_, f64>| {
        let image = combine(basis, &probe);
        let gap = |at: usize| dot(read_column(basis, at), &image) - probe[at];
        (0..probe.len()).all(|at| gap(at).abs() <= tolerance)
    };
    let mut pairs = combine(a, &combine(v, &probe))
        .into_iter()
        .zip(combine(u, &scaled));
    pairs.all(|(x, y)| (x - y).abs() <= tolerance * values[0])
        && is_orthonormal(u)
        && is_orthonormal(v)
}
