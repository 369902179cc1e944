//! Small results that have been dropped, kept whole for the next call with the same shape.
//!
//! A loop over small arrays would otherwise spend a third of its time on three allocations and
//! their reference counts.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use ndweave_layout::{DType, Device, Result, are_equal, checked_size, copy_dims};

use super::{Array, ArrayInner};
use crate::runtime::{Handle, backend};

const KEPT: usize = 8;

thread_local! {
    /// The latest is last.
    static SPARE: RefCell<Vec<Arc<ArrayInner>>> = const { RefCell::new(Vec::new()) };
}

impl Array {
    /// A contiguous array in main memory that has its memory, with leftovers in it, and no other user.
    #[inline(always)]
    pub(crate) fn small_result(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        let fits = |inner: &Arc<ArrayInner>| {
            (inner.dtype, inner.device, inner.batch_axis) == (dtype, device, 0)
                && are_equal(&inner.layout.shape, shape)
        };
        let spare = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            let at = spare.iter().rposition(fits)?;
            Some(spare.swap_remove(at))
        });
        let Ok(Some(inner)) = spare else {
            return Self::new_small_result(shape, dtype, device);
        };
        inner.handle.buffer().recycle();
        Ok(Self(inner))
    }

    fn new_small_result(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        let handle = Handle::allocated(checked_size(shape)? * dtype.size(), backend(device)?)?;
        Ok(Self(Arc::new(ArrayInner {
            is_reusable: true,
            ..ArrayInner::dense(handle, copy_dims(shape), dtype, device)
        })))
    }

    /// Whether this is the last reference to the buffer, which neither the engine nor the tape knows.
    #[inline]
    fn is_as_new(&self) -> bool {
        let is_last = Arc::strong_count(&self.0) == 1 && Arc::strong_count(self.buffer()) == 1;
        // Whatever other threads did with their references happened before they dropped them.
        fence(Ordering::Acquire);
        is_last
            && Arc::weak_count(self.buffer()) == 0
            && self.buffer().is_recyclable()
            && self.autograd_meta().is_blank()
            && !self.is_read_only()
    }
}

impl Drop for Array {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_reusable && self.is_as_new() {
            // While the thread ends there is nowhere to keep it.
            let _oldest = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                let oldest = (spare.len() == KEPT).then(|| spare.remove(0));
                spare.push(self.0.clone());
                oldest
            });
        }
    }
}
