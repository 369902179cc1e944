//! The innermost loops of products, convolutions and pooling. Only these are compiled for each
//! instruction set; the code that cuts up the work reaches them through [`Kernels`].

mod dots;
mod outer;
mod rows;
mod vector;

use std::marker::PhantomData;

pub(super) use dots::Dots;
use ndweave_kernel::Memory;
use ndweave_layout::Result;
pub(super) use outer::{Outer, ROWS, Start};
pub(super) use rows::Rows;
use vector::Lanes;
pub(super) use vector::Real;

use crate::simd::for_level;
use crate::{SimdLevel, pool};

/// The most lanes in any vector.
pub(super) const MOST_LANES: usize = 16;

/// The loops for one instruction set and one element type.
pub(super) struct Kernels<T: 'static> {
    /// The elements in a vector.
    pub lanes: usize,
    outer: outer::Tiles<T>,
    dots: dots::Tiles<T>,
    rows: unsafe fn(&Rows<T>),
}

impl<T: Real> Kernels<T> {
    pub fn new(level: SimdLevel) -> &'static Self {
        fn for_isa<S: Lanes, T: Real>() -> &'static Kernels<T> {
            const {
                &Kernels {
                    lanes: vector::lanes::<S, T>(),
                    outer: outer::tiles::<S, T>(),
                    dots: dots::tiles::<S, T>(),
                    rows: rows::kernel::<S, T>(),
                }
            }
        }
        for_level!(level, for_isa::<T>())
    }
}

/// The address of an element, which threads may share. Each use of it is `unsafe`, and answers for
/// races. Arithmetic wraps, since a window may start far outside its image.
#[derive(Clone, Copy)]
pub(super) struct Address<T>(pub *mut T);

// SAFETY: an address only describes memory.
unsafe impl<T> Sync for Address<T> {}

impl<T> Address<T> {
    pub fn of(operand: &ndweave_kernel::Operand<'_>) -> Self {
        Self(operand.address.cast())
    }

    #[inline(always)]
    pub fn plus(self, elements: usize) -> Self {
        Self(self.0.wrapping_add(elements))
    }

    #[inline(always)]
    pub fn step(self, count: usize, stride: isize) -> Self {
        Self(
            self.0
                .wrapping_offset((count as isize).wrapping_mul(stride)),
        )
    }
}

/// Working memory from the pool, aligned to a cache line.
pub(super) struct Scratch<T> {
    memory: Option<Memory>,
    length: usize,
    element: PhantomData<T>,
}

impl<T> Scratch<T> {
    pub fn new() -> Self {
        Self {
            memory: None,
            length: 0,
            element: PhantomData,
        }
    }

    /// Room for `length` elements and a vector after them, until the next call. It holds leftovers.
    pub fn reserve(&mut self, length: usize) -> Result<Address<T>> {
        let memory = match self.memory.take().filter(|_| length <= self.length) {
            Some(memory) => memory,
            None => {
                self.length = length;
                let padded = length.saturating_add(MOST_LANES);
                pool::allocate(padded.saturating_mul(size_of::<T>()), false)?
            }
        };
        Ok(Address(self.memory.insert(memory).address().cast()))
    }
}
