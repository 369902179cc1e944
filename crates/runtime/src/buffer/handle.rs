//! Handles: the references through which the user's program can reach a buffer.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use ndweave_kernel::{Backend, Memory};
use ndweave_layout::Result;

use super::{Buffer, INLINE_BYTES, ORPHANED, Origin, Storage, foreign};
use crate::backends::is_ordinary_memory;

/// Each array has one.
pub struct Handle(Arc<Buffer>);

impl Handle {
    /// The first handle of a new buffer. Any `memory` has at least `bytes` bytes, on that back end.
    #[inline]
    pub fn new(
        bytes: usize,
        backend: &'static dyn Backend,
        origin: Origin,
        memory: Option<Memory>,
    ) -> Self {
        let memory = memory.map_or_else(OnceLock::new, OnceLock::from);
        Self(Arc::new(Buffer::new(
            bytes,
            backend,
            Storage::Block(origin, memory),
        )))
    }

    /// The first handle of a result that has its memory at once, with leftovers in it. A tiny one
    /// in ordinary main memory lies inside the buffer.
    #[inline]
    pub fn allocated(bytes: usize, backend: &'static dyn Backend) -> Result<Self> {
        let storage = match bytes <= INLINE_BYTES && is_ordinary_memory(backend) {
            true => Storage::Inline(Default::default()),
            false => Storage::Block(Origin::Result, backend.allocate(bytes, false)?.into()),
        };
        Ok(Self(Arc::new(Buffer::new(bytes, backend, storage))))
    }

    /// The buffer that it refers to.
    #[inline]
    pub fn buffer(&self) -> &Arc<Buffer> {
        &self.0
    }

    #[inline(never)]
    fn on_last(&mut self) {
        if let Some(attachment) = self.0.extras.get().and_then(|it| it.attachment.get()) {
            attachment.on_last_handle();
        }
        if self.0.is_foreign() {
            // Letting go of the buffer may retire its owner, which this thread then drops.
            self.0 = Buffer::temporary(0, self.0.backend());
            foreign::drop_retired();
        }
    }
}

impl Clone for Handle {
    #[inline(always)]
    fn clone(&self) -> Self {
        // As `Arc` does. So many arrays would take over 600 GB.
        if self.0.handles.fetch_add(1, Ordering::Relaxed) == u32::MAX {
            std::process::abort();
        }
        Self(self.0.clone())
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if self.0.handles.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.0.set_state(ORPHANED);
            if self.0.extras.get().is_some() || self.0.is_foreign() {
                self.on_last();
            }
        }
    }
}

/// Says that one of a buffer's handles only keeps it for a backward pass. If all do, its values may be
/// computed again then, instead of being stored now.
pub struct SavedMark(Arc<Buffer>);

impl SavedMark {
    /// Bytes in a buffer. A smaller one is always stored.
    const LEAST_BYTES: usize = 128 << 10;

    /// Marks a handle of the buffer until it is dropped, if that could matter.
    #[inline]
    pub fn new(buffer: &Arc<Buffer>) -> Option<Self> {
        (buffer.bytes >= Self::LEAST_BYTES).then(|| Self::of(buffer))
    }

    fn of(buffer: &Arc<Buffer>) -> Self {
        buffer.extras().saved.fetch_add(1, Ordering::Relaxed);
        Self(buffer.clone())
    }
}

impl Clone for SavedMark {
    fn clone(&self) -> Self {
        Self::of(&self.0)
    }
}

impl Drop for SavedMark {
    fn drop(&mut self) {
        self.0.extras().saved.fetch_sub(1, Ordering::Relaxed);
    }
}
