//! The implicit QL iteration for the eigenvalues of a symmetric tridiagonal matrix. `faer`'s own
//! can fail to converge when the diagonal is zero and the off-diagonal elements differ greatly in
//! size.

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use crate::LinalgFailure;
use crate::matrix::two_columns;

/// An eigenvalue takes two or three sweeps. After this many, only the norm says what is negligible.
const PATIENCE: usize = 10;
const MOST_SWEEPS: usize = 100;

/// Replaces the diagonal by the eigenvalues, in no order. `beside` is as long, with a last element
/// that does not matter, and is spoilt. `vectors` is the identity or has no columns. The matrix is,
/// or is a part of, one whose norm is at least about 1.
pub fn iterate(
    diagonal: &mut [f64],
    beside: &mut [f64],
    mut vectors: MatMut<'_, f64>,
) -> Result<(), LinalgFailure> {
    let n = diagonal.len();
    for first in 0..n {
        for sweeps in 0.. {
            let floor = if sweeps < PATIENCE { f64::EPSILON } else { 1.0 };
            let is_negligible = |&at: &usize| {
                let size = diagonal[at].abs() + diagonal[at + 1].abs() + floor;
                beside[at].abs() <= 0.5 * f64::EPSILON * size
            };
            match (first..n - 1).find(is_negligible).unwrap_or(n - 1) {
                last if last == first => break,
                _ if sweeps == MOST_SWEEPS => return Err(LinalgFailure::NoConvergence),
                last => sweep(diagonal, beside, vectors.rb_mut(), [first, last]),
            }
        }
    }
    Ok(())
}

fn norm(a: f64, b: f64) -> f64 {
    match a * a + b * b {
        square @ 1e-290..1e290 => square.sqrt(),
        _ => a.hypot(b),
    }
}

/// Chases a bulge from the last row of a block to its first, with Wilkinson's shift.
fn sweep(
    diagonal: &mut [f64],
    beside: &mut [f64],
    mut vectors: MatMut<'_, f64>,
    [first, last]: [usize; 2],
) {
    let tilt = (diagonal[first + 1] - diagonal[first]) / (2.0 * beside[first]);
    let shift = diagonal[first] - beside[first] / (tilt + norm(tilt, 1.0).copysign(tilt));
    let (mut pivot, mut sin, mut cos, mut moved) = (diagonal[last] - shift, 1.0, 1.0, 0.0);
    for at in (first..last).rev() {
        let (bulge, link) = (sin * beside[at], cos * beside[at]);
        let length = norm(bulge, pivot);
        beside[at + 1] = if at + 1 < last { length } else { 0.0 };
        diagonal[at + 1] -= moved;
        if length < f64::MIN_POSITIVE {
            // The block has come apart here.
            return;
        }
        (sin, cos) = (bulge / length, pivot / length);
        let mixed = (diagonal[at] - diagonal[at + 1]) * sin + 2.0 * cos * link;
        (moved, pivot) = (sin * mixed, cos * mixed - link);
        diagonal[at + 1] += moved;
        if vectors.ncols() > 0 {
            let [left, right] = two_columns(vectors.rb_mut(), at, at + 1);
            rotate(left, right, [cos, -sin]);
        }
    }
    diagonal[first] -= moved;
    beside[first] = pivot;
}

pub fn rotate(first: &mut [f64], second: &mut [f64], [cos, sin]: [f64; 2]) {
    for (x, y) in first.iter_mut().zip(second) {
        (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
    }
}
