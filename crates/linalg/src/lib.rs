//! Matrix decompositions on slices, in row-major order.
//!
//! `faer` supplies products, triangular solves, reflections and the SVD, always
//! on one thread. The blocked algorithms here cut their large updates by shape alone and hand the
//! pieces to the caller's threads, so no result depends on how many there are.
//!
//! Nothing public is generic, so that `faer` is compiled once, here, and not in a crate that uses
//! this one.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod cholesky;
mod complex;
mod lu;
mod matrix;
mod pieces;
mod qr;
mod spectral;
mod triangular;

use std::mem::MaybeUninit;

use faer::dyn_stack::{MemStack, StackReq};
use ndweave_kernel::Linalg;

use crate::lu::ScaledProduct;
use crate::matrix::{FaerReal, room};

/// Calls a function once for each of `0..count`, on any threads, and returns when all have finished.
pub type ParallelFor<'a> = &'a (dyn Fn(usize, &(dyn Fn(usize) + Sync)) + Sync);

/// Why a matrix has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinalgFailure {
    /// Elimination met an exact zero at this position of the diagonal.
    Singular(usize),
    /// The leading block that ends at this position of the diagonal is not positive definite.
    Indefinite(usize),
    /// An iteration did not settle.
    NoConvergence,
}

/// All that the method and its scratch depend on.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// What to compute.
    pub linalg: Linalg,
    /// The rows and columns of the matrix. Neither is 0.
    pub shape: [usize; 2],
    /// The elements in each result, or 0 for one that is not wanted.
    pub lengths: [usize; 3],
}

/// The memory of one call. Slices that the routine has no use for are empty.
pub struct Buffers<'a, T> {
    /// The matrix, then any right-hand sides.
    pub inputs: [&'a [T]; 2],
    /// The results, in the order that [`Linalg`] gives.
    pub outputs: [&'a mut [T]; 3],
    /// At least [`Float::scratch`] bytes.
    pub scratch: &'a mut [MaybeUninit<u8>],
}

/// `f32`, `f64` or `Complex<f64>`.
pub trait Float: Sized {
    /// The bytes of scratch that a problem needs, or `usize::MAX` if they cannot be counted.
    fn scratch(problem: Problem) -> usize;

    /// Solves the problem. It panics if a slice has the wrong length.
    fn solve(
        problem: Problem,
        call: Buffers<'_, Self>,
        split: ParallelFor<'_>,
    ) -> Result<(), LinalgFailure>;
}

macro_rules! floats {
    ($($T:ty)*) => {$(
        impl Float for $T {
            fn scratch(problem: Problem) -> usize {
                scratch::<$T>(problem)
            }

            #[inline(never)]
            fn solve(problem: Problem, call: Buffers<'_, $T>, split: ParallelFor<'_>) -> Result<(), LinalgFailure> {
                solve(problem, call, split)
            }
        }
    )*};
}

floats!(f32 f64);

fn scratch<T: FaerReal>(problem: Problem) -> usize {
    let ([m, n], [first, second, third]) = (problem.shape, problem.lengths);
    let (k, has_vectors) = (m.min(n), second > 0);
    let needed = match problem.linalg {
        Linalg::Cholesky => room::<T>(n, n),
        Linalg::SolveTriangular { .. } => StackReq::EMPTY,
        Linalg::Solve | Linalg::Determinant | Linalg::LogDeterminant => lu::scratch::<T>(n),
        Linalg::Qr => qr::scratch::<T>(m, n, first > m * k),
        Linalg::Eigh => spectral::eigh_scratch(n, has_vectors),
        Linalg::Svd => spectral::svd_scratch(m, n, has_vectors, second + third > (m + n) * k),
        Linalg::Eig => StackReq::EMPTY,
    };
    bytes_of(needed)
}

fn bytes_of(needed: StackReq) -> usize {
    (needed.layout()).map_or(usize::MAX, |layout| layout.size() + layout.align())
}

fn solve<T: FaerReal>(
    problem: Problem,
    call: Buffers<'_, T>,
    split: ParallelFor<'_>,
) -> Result<(), LinalgFailure> {
    let ([m, n], [a, b]) = (problem.shape, call.inputs);
    let ([first, second, third], stack) = (call.outputs, MemStack::new(call.scratch));
    match problem.linalg {
        Linalg::Cholesky => cholesky::cholesky(n, a, first, stack, split)?,
        Linalg::Solve => lu::solve(n, [a, b], first, stack, split)?,
        Linalg::SolveTriangular { lower } => triangular::solve(n, lower, [a, b], first, split)?,
        Linalg::Determinant | Linalg::LogDeterminant => {
            let mut product = ScaledProduct::new(1.0);
            lu::determinant_factors(n, a, stack, split, |it| product = product.times(it.wide()));
            match second {
                [logarithm] => {
                    (first[0], *logarithm) = (T::of(product.sign()), T::of(product.logarithm()))
                }
                _ => first[0] = T::of(product.value()),
            }
        }
        Linalg::Eig => panic!("eigenvalues of any matrix are complex"),
        Linalg::Qr => qr::qr([m, n], a, [first, second], stack, split),
        Linalg::Eigh => spectral::eigh(n, a, [first, second], stack, split)?,
        Linalg::Svd => spectral::svd([m, n], a, [first, second, third], stack, split)?,
    }
    Ok(())
}
