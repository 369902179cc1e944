//! Decompositions of `complex128` matrices. Elimination shares its code with the real ones.

mod eig;
mod qr;
mod spectral;

use faer::c64;
use faer::dyn_stack::{MemStack, StackReq};
use ndweave_kernel::Linalg;

use crate::lu::ScaledProduct;
use crate::matrix::room;
use crate::{
    Buffers, Float, LinalgFailure, ParallelFor, Problem, bytes_of, cholesky, lu, triangular,
};

impl Float for c64 {
    fn scratch(problem: Problem) -> usize {
        let ([m, n], [first, second, third]) = (problem.shape, problem.lengths);
        bytes_of(match problem.linalg {
            Linalg::Cholesky => room::<c64>(n, n),
            Linalg::SolveTriangular { .. } => StackReq::EMPTY,
            Linalg::Solve | Linalg::Determinant | Linalg::LogDeterminant => lu::scratch::<c64>(n),
            Linalg::Qr => qr::scratch(m, n, first / m),
            Linalg::Eigh => spectral::eigh_scratch(n, second > 0),
            Linalg::Svd => spectral::svd_scratch([m, n], [second / m, third / n]),
            Linalg::Eig => eig::scratch(n, second > 0),
        })
    }

    #[inline(never)]
    fn solve(
        problem: Problem,
        call: Buffers<'_, c64>,
        split: ParallelFor<'_>,
    ) -> Result<(), LinalgFailure> {
        let ([m, n], [a, b]) = (problem.shape, call.inputs);
        let ([first, second, third], stack) = (call.outputs, MemStack::new(call.scratch));
        match problem.linalg {
            Linalg::Cholesky => cholesky::cholesky(n, a, first, stack, split),
            Linalg::Solve => lu::solve(n, [a, b], first, stack, split),
            Linalg::SolveTriangular { lower } => triangular::solve(n, lower, [a, b], first, split),
            Linalg::Determinant | Linalg::LogDeterminant => {
                let (mut size, mut sign) = (ScaledProduct::new(1.0), c64::ONE);
                lu::determinant_factors(n, a, stack, split, |factor| {
                    (size, sign) = (size.times(factor.norm()), sign * direction(factor));
                });
                let sign = direction(sign) * size.sign();
                match second {
                    [logarithm] => (first[0], *logarithm) = (sign, size.logarithm().into()),
                    _ => first[0] = sign * size.value(),
                }
                Ok(())
            }
            Linalg::Qr => {
                qr::qr([m, n], a, [first, second], stack, split);
                Ok(())
            }
            Linalg::Eigh => spectral::eigh(n, a, [first, second], stack, split),
            Linalg::Svd => spectral::svd([m, n], a, [first, second, third], stack, split),
            Linalg::Eig => eig::eig(n, a, [first, second], stack, split),
        }
    }
}

/// The number of magnitude 1 with the same angle. That of 0 is 1.
fn direction(z: c64) -> c64 {
    if z == c64::ZERO {
        c64::ONE
    } else {
        z / z.norm()
    }
}

/// A power of two near the largest part, by which the matrix is divided so that no square overflows.
/// `None` if a part is not finite.
fn scale_of(values: impl Iterator<Item = c64>) -> Option<f64> {
    const EXPONENT: u64 = 0x7ff << 52;
    let parts = values.flat_map(|it| [it.re, it.im]);
    let exponent = parts.fold(1 << 52, |most: u64, x| most.max(x.to_bits() & EXPONENT));
    Some(f64::from_bits(exponent)).filter(|scale| scale.is_finite())
}

fn fill_with_nan(outputs: &mut [&mut [c64]]) -> Result<(), LinalgFailure> {
    (outputs.iter_mut()).for_each(|output| output.fill(c64::new(f64::NAN, f64::NAN)));
    Ok(())
}

/// Turns a vector so that its first largest element is positive. Returns what it was multiplied by.
fn orient(vector: &mut [c64]) -> c64 {
    let is_larger = |best: usize, at: usize| vector[at].norm_sqr() > vector[best].norm_sqr();
    let largest = (0..vector.len()).fold(0, |best, at| if is_larger(best, at) { at } else { best });
    let turn = direction(vector[largest]).conj();
    vector.iter_mut().for_each(|value| *value *= turn);
    vector[largest].im = 0.0;
    turn
}
