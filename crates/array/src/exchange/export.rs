//! An array's memory, lent to other code.

use ndweave_layout::{Result, Strides, dense_strides, ensure};

use crate::Array;
use crate::array::AutogradMeta;

/// An array's elements, given to other code by address, which keeps them where they are. It may end on any thread.
///
/// While it lasts, the elements are current whenever no call that involves the array is under way,
/// and what is written to them then is what later calls read.
pub struct Export {
    /// As a handle, it also keeps the buffer from being donated or used for another result.
    array: Array,
}

impl Export {
    /// Refuses an array whose elements have no address in main memory.
    pub fn check(array: &Array) -> Result<()> {
        array.check_usable("")?;
        ensure!(
            array.device().is_host(),
            Device,
            "an array on {} cannot share its memory; copy it to the CPU",
            array.device()
        );
        Ok(())
    }

    /// Waits for every earlier read and write of the array, and returns the error if a write failed.
    pub fn new(array: &Array) -> Result<Self> {
        Self::check(array)?;
        let buffer = array.buffer();
        let array = array.with_autograd_meta(AutogradMeta::absent());
        // Counted first, so that no other thread's work slips in after the wait.
        buffer.begin_export();
        let export = Self { array };
        // Even of a read-only view, since few protocols can make a borrower respect that.
        export.array.preserve_saved_values()?;
        export.array.wait_to_write()?;
        // After the wait, which takes the lock that guards the buffer. A later borrow sees the export instead.
        buffer.check_not_borrowed()?;
        buffer.address(false)?;
        Ok(export)
    }

    /// The array, without its history.
    pub fn array(&self) -> &Array {
        &self.array
    }

    /// The address of the element whose indices are all 0. It is never null.
    pub fn address(&self) -> *mut u8 {
        let start = self.array.buffer().address_if_allocated();
        let start = start.expect("`new` has allocated it");
        match self.array.size() {
            0 => start,
            _ => {
                start.wrapping_add(self.array.layout().offset as usize * self.array.dtype().size())
            }
        }
    }

    /// The step along each axis, in elements. One that is never taken is that of a row-major array,
    /// since some libraries refuse a negative stride even there.
    pub fn strides(&self) -> Strides {
        let mut strides = dense_strides(self.array.shape());
        for (usual, (extent, stride)) in strides.iter_mut().zip(self.array.layout().axes()) {
            if extent > 1 && self.array.size() > 0 {
                *usual = stride;
            }
        }
        strides
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.array.buffer().end_export();
    }
}
