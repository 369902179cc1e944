//! Whether two arrays share elements, and whether an array may be written.

use std::ops::Range;

use ndweave_layout::{Result, ensure};

use super::Array;

impl Array {
    /// The bytes from the first element to the last, if the buffer starts at `base`.
    fn byte_span(&self, base: usize) -> Range<isize> {
        let (span, size) = (self.layout().span(), self.dtype().size() as isize);
        base as isize + span.start * size..base as isize + span.end * size
    }

    /// Whether the arrays may have an element in common.
    #[inline]
    #[doc(hidden)]
    pub fn overlaps(&self, other: &Self) -> bool {
        let is_together = self.shares_buffer(other);
        // Several buffers may wrap the same exposed memory.
        let is_near = is_together || self.buffer().is_exposed() && other.buffer().is_exposed();
        is_near && self.size() > 0 && other.size() > 0 && {
            let [a, b] = [self, other].map(|array| {
                let start = (!is_together).then(|| array.buffer().address_if_allocated());
                array.byte_span(start.flatten().map_or(0, |start| start.addr()))
            });
            a.start < b.end && b.start < a.end
        }
    }

    /// As [`Array::overlaps`], but it knows that two columns of a matrix have no element in common.
    #[inline]
    pub(crate) fn may_meet(&self, other: &Self) -> bool {
        self.overlaps(other)
            && !(self.shares_buffer(other)
                && self.dtype() == other.dtype()
                && self.layout().interleaves_with(other.layout()))
    }

    /// Whether an elementwise op can read this array while it writes `target`.
    #[inline]
    pub(crate) fn is_clear_of(&self, target: &Self) -> bool {
        !self.shares_buffer(target) && !self.buffer().is_exposed()
            || self.is_same_view(target)
            || !self.may_meet(target)
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.shares_buffer(other)
            && self.dtype() == other.dtype()
            && self.layout().is_same(other.layout())
    }

    /// Refuses a write that is forbidden, or that would reach an element twice.
    #[inline(always)]
    pub(crate) fn check_writable(&self) -> Result<()> {
        match self.buffer().is_read_only() | self.is_read_only() | self.0.repeats_elements {
            true => self.refuse_write(),
            false => Ok(()),
        }
    }

    #[cold]
    fn refuse_write(&self) -> Result<()> {
        ensure!(
            !self.buffer().is_read_only(),
            Value,
            "the array shares memory that its owner has made read-only; write to a copy"
        );
        ensure!(
            !self.is_read_only(),
            Value,
            "the array is read-only, as a diagonal or a broadcast view is; write to a copy"
        );
        ensure!(
            !self.layout().repeats_elements(),
            Value,
            "a broadcast view cannot be written, since it repeats elements; write to a copy"
        );
        Ok(())
    }
}
