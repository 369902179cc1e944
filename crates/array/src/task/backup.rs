//! Keeping an array's old values while code outside ndweave writes to it.
//!
//! An operator that fails has not yet touched its target. A user's task or a collective operation
//! can fail halfway, so what it may overwrite is copied first, and put back if it does fail.

use std::ops::Range;
use std::sync::Arc;

use ndweave_engine::{Failure, Progress};
use ndweave_kernel::Memory;
use ndweave_layout::{Error, Result};

use crate::runtime::{self, Buffer};

/// What some bytes of a buffer in main memory held.
pub(crate) struct Backup {
    buffer: Arc<Buffer>,
    bytes: Range<usize>,
    /// `None` if the buffer had no memory yet, and so counted as zeros.
    copy: Option<Memory>,
}

impl Backup {
    /// # Safety
    ///
    /// The bytes lie in the buffer, which is in main memory. The engine has granted the buffer to the
    /// caller's task for writing, and that task lasts until the backup is used or dropped.
    pub unsafe fn take(buffer: &Arc<Buffer>, bytes: Range<usize>) -> Result<Self> {
        let copy = |original: *mut u8| {
            let copy = runtime::host_backend().allocate(bytes.len(), false)?;
            let from = original.wrapping_add(bytes.start);
            // SAFETY: our caller vouches that the bytes are valid and that nothing else writes them.
            // The new block has room for them, and is clear of every other.
            unsafe { from.copy_to_nonoverlapping(copy.address(), bytes.len()) };
            Result::<_>::Ok(copy)
        };
        Ok(Self {
            copy: buffer.address_if_allocated().map(copy).transpose()?,
            buffer: buffer.clone(),
            bytes,
        })
    }

    fn restore(&self) {
        let Some(start) = self.buffer.address_if_allocated() else {
            return;
        };
        let to = start.wrapping_add(self.bytes.start);
        // SAFETY: the caller of `take` vouched that the bytes are valid, and that its task has them
        // to itself until now. The copy is as long as they are, in a block of its own.
        unsafe {
            match &self.copy {
                Some(copy) => to.copy_from_nonoverlapping(copy.address(), self.bytes.len()),
                None => to.write_bytes(0, self.bytes.len()),
            }
        }
    }
}

/// Puts the old values back, and gives the failure of a task that has left the buffers in `intact`
/// as they were. Those can be used again once the error has been reported.
pub(crate) fn roll_back<'a>(
    error: Error,
    backups: impl IntoIterator<Item = Backup>,
    intact: impl IntoIterator<Item = &'a Arc<Buffer>>,
) -> Failure {
    backups.into_iter().for_each(|backup| backup.restore());
    let progress = Progress {
        intact: intact.into_iter().map(|it| it.var().clone()).collect(),
        ..Progress::default()
    };
    Failure::after(error, progress)
}
