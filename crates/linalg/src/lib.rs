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
mod lu;
mod matrix;
mod pieces;
mod qr;
mod spectral;
mod triangular;

use std::mem::MaybeUninit;

use faer::dyn_stack::{MemStack, StackReq};

use crate::matrix::{Real, room};

/// Calls a function once for each of `0..count`, on any threads, and returns when all have finished.
pub type Split<'a> = &'a (dyn Fn(usize, &(dyn Fn(usize) + Sync)) + Sync);

/// What to compute from a matrix `a` of `m` rows and `n` columns, where `k` is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// The lower triangular `l` with `l lᵀ = a`. Only the lower triangle is read.
    Cholesky,
    /// The `x` with `a x = b`, where `b` is the second input.
    Solve,
    /// As `Solve`, reading one triangle of `a`.
    SolveTriangular {
        /// Whether that is the lower one.
        lower: bool,
    },
    /// The determinant.
    Determinant,
    /// Its sign, and the logarithm of its magnitude.
    LogDeterminant,
    /// `q` and `r`, with `q r = a`.
    Qr {
        /// Whether `q` has `m` columns instead of `k`.
        full: bool,
    },
    /// The eigenvalues of a symmetric matrix, ascending. Only the lower triangle is read.
    Eigh {
        /// Whether a second output has the eigenvectors as its rows.
        vectors: bool,
    },
    /// The singular values, descending.
    Svd {
        /// Whether two more outputs have `u` and `vᵀ`.
        vectors: bool,
        /// Whether those are square, instead of having `k` vectors.
        full: bool,
    },
}

/// Why a matrix has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Elimination met an exact zero at this position of the diagonal.
    Singular(usize),
    /// The leading block that ends at this position of the diagonal is not positive definite.
    Indefinite(usize),
    /// An iteration did not settle.
    NoConvergence,
}

/// A routine, and the rows and columns of its matrix. Neither is 0.
#[derive(Clone, Copy, Debug)]
pub struct Problem(pub Routine, pub [usize; 2]);

/// The memory of one call. Slices that the routine has no use for are empty.
pub struct Call<'a, T> {
    /// The matrix, then any right-hand sides.
    pub inputs: [&'a [T]; 2],
    /// The results, in the order that [`Routine`] gives.
    pub outputs: [&'a mut [T]; 3],
    /// At least [`Float::scratch`] bytes.
    pub scratch: &'a mut [MaybeUninit<u8>],
}

/// `f32` or `f64`.
pub trait Float: Sized {
    /// The bytes of scratch that a problem needs, or `usize::MAX` if they cannot be counted.
    fn scratch(problem: Problem) -> usize;

    /// Solves the problem. It panics if a slice has the wrong length.
    fn solve(problem: Problem, call: Call<'_, Self>, split: Split<'_>) -> Result<(), Failure>;
}

macro_rules! floats {
    ($($T:ty)*) => {$(
        impl Float for $T {
            fn scratch(problem: Problem) -> usize {
                scratch::<$T>(problem)
            }

            #[inline(never)]
            fn solve(problem: Problem, call: Call<'_, $T>, split: Split<'_>) -> Result<(), Failure> {
                solve(problem, call, split)
            }
        }
    )*};
}

floats!(f32 f64);

fn scratch<T: Real>(Problem(routine, [m, n]): Problem) -> usize {
    let needed = match routine {
        Routine::Cholesky => room::<T>(n, n),
        Routine::SolveTriangular { .. } => StackReq::EMPTY,
        Routine::Solve | Routine::Determinant | Routine::LogDeterminant => lu::scratch::<T>(n),
        Routine::Qr { full } => qr::scratch::<T>(m, n, full),
        Routine::Eigh { vectors } => spectral::eigh_scratch(n, vectors),
        Routine::Svd { vectors, full } => spectral::svd_scratch(m, n, vectors, full),
    };
    needed
        .layout()
        .map_or(usize::MAX, |layout| layout.size() + layout.align())
}

fn solve<T: Real>(problem: Problem, call: Call<'_, T>, split: Split<'_>) -> Result<(), Failure> {
    let (Problem(routine, [m, n]), [a, b]) = (problem, call.inputs);
    let ([first, second, third], stack) = (call.outputs, MemStack::new(call.scratch));
    match routine {
        Routine::Cholesky => cholesky::cholesky(n, a, first, stack, split)?,
        Routine::Solve => lu::solve(n, [a, b], first, stack, split)?,
        Routine::SolveTriangular { lower } => triangular::solve(n, lower, [a, b], first, split)?,
        Routine::Determinant => first[0] = T::of(lu::determinant(n, a, stack, split).value()),
        Routine::LogDeterminant => {
            let determinant = lu::determinant(n, a, stack, split);
            (first[0], second[0]) = (T::of(determinant.sign()), T::of(determinant.logarithm()));
        }
        Routine::Qr { .. } => qr::qr([m, n], a, [first, second], stack, split),
        Routine::Eigh { .. } => spectral::eigh(n, a, [first, second], stack, split)?,
        Routine::Svd { .. } => spectral::svd([m, n], a, [first, second, third], stack, split)?,
    }
    Ok(())
}
