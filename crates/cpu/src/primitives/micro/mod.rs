//! The innermost loops of products, convolutions and pooling. Only these are compiled for each
//! instruction set; the code that cuts up the work reaches them through [`Kernels`].

mod compressed;
mod dots;
mod memory;
mod outer;
mod rows;
mod taps;
mod transforms;
mod upcoming;
mod vector;

pub(super) use compressed::{Compressed, Loop, Part};
pub(super) use dots::Dots;
pub(super) use memory::{Address, Scratch, Shares};
pub(super) use outer::{Outer, ROWS, Start};
pub(super) use rows::Rows;
pub(super) use taps::{Fold, Taps};
pub(super) use transforms::{POINTS, SIDE, Transform, Values, Winograd};
pub(super) use upcoming::Upcoming;
use vector::Lanes;
pub(super) use vector::Real;

use crate::SimdLevel;
use crate::simd::for_level;

/// The most lanes in any vector.
pub(super) const MOST_LANES: usize = 16;

/// The loops for one instruction set and one element type.
pub(super) struct Kernels<T: 'static> {
    /// The elements in a vector.
    pub lanes: usize,
    pub winograd: Option<Winograd<T>>,
    outer: outer::Tiles<T>,
    compressed: Loop<T>,
    dots: dots::Tiles<T>,
    rows: rows::Copies<T>,
    taps: taps::Folds<T>,
}

impl<T: Real> Kernels<T> {
    pub fn new(level: SimdLevel) -> &'static Self {
        fn for_isa<S: Lanes, T: Real>() -> &'static Kernels<T> {
            const {
                &Kernels {
                    lanes: vector::lanes::<S, T>(),
                    winograd: transforms::winograd::<S, T>(),
                    outer: outer::tiles::<S, T>(),
                    compressed: compressed::with_vectors::<S, T>(),
                    dots: dots::tiles::<S, T>(),
                    rows: rows::copies::<S, T>(),
                    taps: taps::folds::<S, T>(),
                }
            }
        }
        for_level!(level, for_isa::<T>())
    }
}
