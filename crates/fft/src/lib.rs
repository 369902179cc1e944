//! Discrete Fourier transforms of slices, over `rustfft` and `realfft`, with a bounded cache of plans.
//!
//! Nothing public is generic, so that those libraries are compiled once, here, and not in a crate that
//! uses this one.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod cache;

use std::sync::Arc;

pub use cache::freeze;
use realfft::RealFftPlanner;
pub use realfft::{ComplexToReal, RealToComplex};
pub use rustfft::Fft;
use rustfft::{FftNum, FftPlanner};

/// Which transform a plan is for. None of them scales its sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// From complex values, with a negative exponent.
    Forward,
    /// From complex values, with a positive exponent.
    Inverse,
    /// The first half of `Forward`, from real values.
    FromReal,
    /// `Inverse`, from the first half of a Hermitian line.
    ToReal,
}

/// A transform of one length, with its tables.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Plan<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

/// `f32` or `f64`.
pub trait Float: FftNum {
    /// The plan for a length of at least 1, or `None` if there is no memory for its tables.
    fn plan(transform: Transform, length: usize) -> Option<Plan<Self>>;
}

macro_rules! floats {
    ($($T:ty)*) => {$(
        impl Float for $T {
            #[inline(never)]
            fn plan(transform: Transform, length: usize) -> Option<Plan<$T>> {
                cache::get_or_make(transform, length, || make(transform, length))
            }
        }
    )*};
}

floats!(f32 f64);

fn make<T: FftNum>(transform: Transform, length: usize) -> Option<Plan<T>> {
    // The libraries abort if an allocation fails. Bluestein's method, for a prime length, needs the
    // most: tables and working space for a transform that is up to three times as long.
    let most = length.checked_mul(8)?;
    (Vec::<num_complex::Complex<T>>::new().try_reserve_exact(most)).ok()?;
    // A planner keeps all that it has ever planned, so each is used once.
    Some(match transform {
        Transform::Forward => Plan::Complex(FftPlanner::new().plan_fft_forward(length)),
        Transform::Inverse => Plan::Complex(FftPlanner::new().plan_fft_inverse(length)),
        Transform::FromReal => Plan::FromReal(RealFftPlanner::new().plan_fft_forward(length)),
        Transform::ToReal => Plan::ToReal(RealFftPlanner::new().plan_fft_inverse(length)),
    })
}
