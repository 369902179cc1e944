//! The short ways for small work in main memory, on buffers that no pending work uses. It is done on
//! the spot, under the runtime's [direct access](crate::runtime::direct_access).
//!
//! Nothing here reports an error or knows of the tape. Whatever is declined, a bad index included,
//! goes the usual way and gives the same result.

mod call;
mod copy;
mod index;
mod items;
mod line;
mod product;

use ndweave_layout::Result;

use super::Array;
use crate::runtime::SMALL_AT_MOST;

#[inline(always)]
fn is_small(size: usize) -> bool {
    (1..=SMALL_AT_MOST).contains(&size)
}

impl Array {
    /// Whether the array has elements that this thread can reach by their addresses.
    #[inline(always)]
    fn is_dense_on_host(&self) -> bool {
        self.contents().is_none() && self.device().is_host()
    }

    /// The address of the element whose indices are all 0. It allocates the buffer if need be.
    #[inline(always)]
    fn origin(&self, will_overwrite: bool) -> Result<*mut u8> {
        let offset = self.layout().offset * self.dtype().size() as isize;
        Ok((self.buffer().address(will_overwrite)?).wrapping_offset(offset))
    }
}
