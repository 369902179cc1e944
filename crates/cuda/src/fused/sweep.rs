//! Plans how one stage iterates over a row, with vector loads of neighbouring elements where it
//! can.

use ndweave_kernel::Input;
use smallvec::SmallVec;

use super::GpuKernel;
use crate::space::{Space, SpaceAxis};

/// The most bytes that one instruction loads.
const VECTOR_BYTES: usize = 16;
const WIDEST: usize = 8;
/// A smaller kernel takes no longer than its launch, and needs no forms for each alignment.
const PACKED_FROM: usize = 1024;
/// Bounds the operations in the unrolled loop, and so the compiler's time.
const MOST_OPERATIONS: usize = 1600;
/// Bounds the registers that hold loaded values.
const MOST_LOADED_BYTES: usize = 96;

/// An operand that has strides.
pub struct Located {
    /// Its place among the program's inputs and then outputs.
    pub nth: usize,
    /// For a temporary, its offset in the row's shared memory. A position has none.
    pub address: Option<u64>,
    /// The bytes in an element.
    pub size: usize,
    pub is_output: bool,
    /// Whether it is the result of a reduction.
    pub is_total: bool,
    pub is_temporary: bool,
}

pub struct Sweep<'a> {
    pub code: &'a GpuKernel,
    pub inputs: &'a [Input<'a>],
    pub operands: SmallVec<[Located; 8]>,
    /// The axes within a row.
    pub inner: Space,
    /// The elements in a pack, along the last axis.
    pub width: usize,
    /// The packs that a thread loads before it computes any.
    pub unroll: usize,
}

impl<'a> Sweep<'a> {
    pub fn new(
        code: &'a GpuKernel,
        inputs: &'a [Input<'a>],
        operands: SmallVec<[Located; 8]>,
        inner: Space,
    ) -> Self {
        Self {
            code,
            inputs,
            operands,
            inner,
            width: 1,
            unroll: 1,
        }
    }

    /// The packs along the last axis.
    pub fn packs_in_line(&self) -> usize {
        self.inner.last().extent.div_ceil(self.width)
    }

    /// The packs in a row.
    pub fn packs(&self) -> usize {
        self.inner.size() / self.inner.last().extent * self.packs_in_line()
    }

    /// The operands whose address changes along the last axis.
    fn streams(&self) -> impl Iterator<Item = (usize, &Located)> + Clone {
        let (strides, operands) = (&self.inner.last().strides, self.operands.iter());
        (operands.enumerate()).filter(|&(at, it)| it.address.is_some() && strides[at] != 0)
    }

    /// Whether each pack of an operand is one aligned vector. Its strides in `outer` are the
    /// `first + at`th.
    pub fn is_vector(&self, at: usize, width: usize, outer: &Space, first: usize) -> bool {
        let Located { address, size, .. } = self.operands[at];
        let slower = self.inner.strides(at).take(self.inner.rank() - 1);
        let mut slower = slower.chain(outer.strides(first + at));
        self.inner.last().strides[at] == 1
            && address.is_some_and(|it| it.is_multiple_of((width * size) as u64))
            && slower.all(|stride| stride % width as isize == 0)
    }

    /// Chooses the widest packs in which all results and most inputs are vectors. Otherwise
    /// neighbouring threads take neighbouring elements, which coalesces at any alignment.
    pub fn vectorise(&mut self, outer: &Space, first: usize) {
        let length = self.inner.last().extent;
        let largest = self.streams().map(|(_, it)| it.size).max().unwrap_or(8);
        let widest = (VECTOR_BYTES / largest).min(WIDEST);
        let will_do = |&width: &usize| {
            let is_vector = |at: usize| self.is_vector(at, width, outer, first);
            let vectors = self.streams().filter(|&(at, _)| is_vector(at)).count();
            (length.is_multiple_of(width) || length >= 8 * width)
                && width * self.code.cost <= MOST_OPERATIONS
                && 2 * vectors >= self.streams().count()
                && self
                    .streams()
                    .all(|(at, it)| !it.is_output || is_vector(at))
        };
        let mut widths = [widest, widest / 2].into_iter().filter(|&width| width > 1);
        if self.inner.size().saturating_mul(outer.size()) >= PACKED_FROM {
            self.width = widths.find(will_do).unwrap_or(1);
        }
    }

    /// How many packs keep about this many bytes in flight for each thread.
    pub fn best_unroll(&self, wanted_bytes: usize) -> usize {
        let inputs = self.operands.iter().filter(|it| !it.is_output);
        let loaded = inputs.map(|it| it.size * self.width).sum::<usize>().max(1);
        let widest = self.streams().map(|(_, it)| it.size * self.width).max();
        let unroll = (wanted_bytes / widest.unwrap_or(self.operands[0].size))
            .min(MOST_LOADED_BYTES / loaded)
            .min(MOST_OPERATIONS / (self.width * self.code.cost).max(1));
        1 << unroll.clamp(1, 8).ilog2()
    }

    /// Whether an input lies along `down`, while the results lie along `across`.
    pub fn turns(&self, at: usize, down: &SpaceAxis, across: &SpaceAxis) -> bool {
        let Located {
            address, is_output, ..
        } = self.operands[at];
        let is_turned = down.strides[at].abs() == 1 && across.strides[at].abs() > 1;
        address.is_some() && !is_output && is_turned
    }
}
