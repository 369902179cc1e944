//! Prefetches the next block of an operand while the present one is being multiplied.

use std::cell::Cell;

use super::Address;
use crate::simd::prefetch;

const LINE: usize = 64;

/// Rows that will soon be read. They are asked for a few cache lines at a time, since a long burst
/// would stall the arithmetic.
pub(crate) struct Prefetcher {
    row: Cell<Address<u8>>,
    rows_left: Cell<usize>,
    offset: Cell<usize>,
    length: usize,
    stride: isize,
    lines_per_step: usize,
}

impl Prefetcher {
    /// `rows` of `length` elements, to be asked for in about `steps`. Any address will do.
    pub fn new<T>(
        first: Address<T>,
        [rows, length]: [usize; 2],
        stride: isize,
        steps: usize,
    ) -> Self {
        let length = length * size_of::<T>();
        Self {
            row: Cell::new(Address(first.0.cast())),
            rows_left: Cell::new(rows),
            offset: Cell::new(0),
            length,
            stride: stride.wrapping_mul(size_of::<T>() as isize),
            lines_per_step: (rows * length.div_ceil(LINE)).div_ceil(steps),
        }
    }

    #[inline(always)]
    pub(super) fn step(&self) {
        let (mut lines, mut offset) = (self.lines_per_step, self.offset.get());
        while lines > 0 && self.rows_left.get() > 0 {
            prefetch(self.row.get().plus(offset).0);
            (lines, offset) = (lines - 1, offset + LINE);
            if offset >= self.length {
                self.row.set(self.row.get().step(1, self.stride));
                self.rows_left.set(self.rows_left.get() - 1);
                offset = 0;
            }
        }
        self.offset.set(offset);
    }
}
