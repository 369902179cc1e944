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
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let is_together = self.shares_buffer(other);
        // Several buffers may wrap the same exposed memory.
        let is_near = is_together || self.buffer().is_exposed() && other.buffer().is_exposed();
        is_near && self.size() > 0 && other.size() > 0 && {
            let [a, b] = [self, other].map(|array| {
                let memory = array.buffer().memory().filter(|_| !is_together);
                array.byte_span(memory.map_or(0, |memory| memory.address().addr()))
            });
            a.start < b.end && b.start < a.end
        }
    }

    #[doc(hidden)]
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.shares_buffer(other)
            && self.dtype() == other.dtype()
            && self.layout() == other.layout()
    }

    /// Refuses a write that is forbidden, or that would reach an element twice.
    #[inline]
    pub(crate) fn check_writable(&self) -> Result<()> {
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
