//! The memory behind arrays, and who still wants it.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ndweave_engine::Var;
use ndweave_kernel::{Backend, Memory, Queue};
use ndweave_layout::{Error, Result, ensure};

use crate::building::Maker;
use crate::exchange::Tenure;
use crate::foreign;
use crate::sparse::Contents;
use crate::tape::Taped;

/// Smaller buffers are bounded by the number of queued tasks, and are not worth counting.
const COUNTED_FROM: usize = 4 << 10;
/// The buffer has memory, or will once the engine reaches it.
const COMMITTED: u8 = 1;
/// No array refers to the buffer any more.
const ORPHANED: u8 = 2;

static ORPHANED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The memory that only pending work keeps alive.
pub(crate) fn orphaned_bytes() -> usize {
    ORPHANED_BYTES.load(Ordering::Relaxed)
}

pub(crate) enum Origin {
    /// Zeroed on first use, unless that use overwrites it.
    Blank,
    /// The result of an operator, which writes all of it.
    Result,
    /// Memory that ndweave did not allocate.
    Foreign(Tenure),
    /// A sparse array, which has its parts in place of memory.
    Sparse(Box<Contents>),
    /// The none array.
    None,
    /// Stands in for the result of a Rust operator, which cannot return its error.
    Refused(Error),
}

/// Bytes on a device. They are allocated by the first work that touches them.
pub(crate) struct Buffer {
    pub bytes: usize,
    pub backend: &'static dyn Backend,
    pub origin: Origin,
    pub maker: Maker,
    memory: OnceLock<Memory>,
    /// Absent until the engine is involved, which for small arrays is never.
    var: OnceLock<Var>,
    /// Unlike the `Arc`'s count, this does not depend on how far the engine has got.
    handles: AtomicUsize,
    /// How many [`Export`](crate::exchange::Export)s of the buffer are alive.
    pub exports: AtomicUsize,
    state: AtomicU8,
    /// One more than the buffer's place in the window, or 0. Used only under the runtime's lock.
    pub window_slot: AtomicUsize,
    /// Absent until the tape keeps the buffer or records a write to it.
    pub taped: OnceLock<Box<Taped>>,
}

impl Buffer {
    /// The address of the first byte. `will_overwrite` promises that old contents do not matter.
    #[inline]
    pub fn address(&self, will_overwrite: bool) -> Result<*mut u8> {
        if let Some(memory) = self.memory.get() {
            return Ok(memory.address());
        }
        // Whatever lets a sparse array come this far, no kernel takes it for a dense one.
        ensure!(
            !matches!(self.origin, Origin::Sparse(_)),
            Value,
            "a sparse array has no dense memory"
        );
        let zeroed = matches!(self.origin, Origin::Blank) && !will_overwrite;
        let memory = self.backend.allocate(self.bytes, zeroed)?;
        self.commit();
        // Of two first readers, one wins and the other's block goes back.
        Ok(self.memory.get_or_init(|| memory).address())
    }

    pub fn memory(&self) -> Option<&Memory> {
        self.memory.get()
    }

    /// The queue of the buffer's device, unless that is the host.
    #[inline]
    pub fn queue(&self) -> Option<&'static dyn Queue> {
        self.backend.queue()
    }

    /// Waits for the queued kernels that must come before a read, or a write. The engine has counted
    /// those as finished. Returns false on a timeout.
    #[inline]
    pub fn wait_for_device(&self, writes: bool, timeout: Duration) -> Result<bool> {
        let Some(queue) = self.queue() else {
            return Ok(true);
        };
        // SAFETY: the memory is that device's. If it has been handed over, the only user of this
        // buffer is a kernel, which does not wait.
        let mark = (self.memory()).map(|memory| unsafe { queue.mark_of(memory, writes) });
        queue.wait(mark.unwrap_or_default(), timeout)
    }

    /// Takes a block with leftovers in it, if it still has none. It is about to be overwritten.
    pub fn adopt(&self, memory: impl FnOnce() -> Memory) {
        self.commit();
        self.memory.get_or_init(memory);
    }

    pub fn is_allocated(&self) -> bool {
        self.memory.get().is_some()
    }

    #[inline]
    pub fn is_foreign(&self) -> bool {
        matches!(self.origin, Origin::Foreign(_))
    }

    /// Whether other code may read or write the memory between any two calls, unseen.
    #[inline]
    pub fn is_exposed(&self) -> bool {
        matches!(
            self.origin,
            Origin::Foreign(Tenure::Shared | Tenure::ReadOnly)
        ) || self.exports.load(Ordering::Acquire) > 0
    }

    #[inline]
    pub fn is_read_only(&self) -> bool {
        matches!(self.origin, Origin::Foreign(Tenure::ReadOnly))
    }

    /// Whether a pending step uses the buffer. Asked only under the runtime's lock.
    #[inline]
    pub fn is_in_window(&self) -> bool {
        self.window_slot.load(Ordering::Relaxed) != 0
    }

    /// Whether neither the engine nor the tape has ever had to do with the buffer.
    #[inline]
    pub fn is_unknown(&self) -> bool {
        self.var.get().is_none() && self.taped.get().is_none()
    }

    /// Whether a write that is issued now has old values to leave, should it fail. Asked only under
    /// the runtime's lock. An earlier write is in the window or the engine, or has given the buffer
    /// its memory, so the answer does not depend on timing.
    #[inline]
    pub fn has_old_values(&self) -> bool {
        let is_begun = || self.is_allocated() || self.is_in_window() || self.var.get().is_some();
        (!matches!(self.origin, Origin::Result) || is_begun()) && !self.maker.is_at_work()
    }

    /// The engine's variable. Asking for it means that a task is about to use the buffer.
    pub fn var(&self) -> &Var {
        self.commit();
        self.var.get_or_init(Var::default)
    }

    /// Whether the engine has nothing that must come before this access, and no failure for it.
    #[inline]
    pub fn is_ready(&self, writes: bool) -> bool {
        self.var.get().is_none_or(|var| {
            if writes {
                var.is_writable()
            } else {
                var.is_readable()
            }
        })
    }

    /// Whether an array still refers to the buffer. Once none does, none will.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.handles.load(Ordering::Relaxed) > 0
    }

    pub fn has_one_handle(&self) -> bool {
        self.handles.load(Ordering::Relaxed) == 1
    }

    /// Whether the buffer counts among the [`orphaned_bytes`].
    pub fn is_orphaned(&self) -> bool {
        self.state.load(Ordering::Relaxed) == COMMITTED | ORPHANED
    }

    #[inline]
    fn commit(&self) {
        self.enter(COMMITTED);
    }

    #[inline]
    fn enter(&self, state: u8) {
        let is_new = self.bytes >= COUNTED_FROM && self.state.load(Ordering::Relaxed) & state == 0;
        if is_new && self.state.fetch_or(state, Ordering::Relaxed) == (COMMITTED | ORPHANED) ^ state
        {
            ORPHANED_BYTES.fetch_add(self.bytes, Ordering::Relaxed);
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.is_orphaned() {
            ORPHANED_BYTES.fetch_sub(self.bytes, Ordering::Relaxed);
        }
    }
}

/// An array's claim on a buffer. Pending work holds the bare `Arc` instead.
pub(crate) struct Handle {
    pub buffer: Arc<Buffer>,
    /// Dropped after `buffer`, whose end it may have to follow up.
    _reaper: Option<foreign::Reaper>,
}

impl Handle {
    #[inline]
    pub fn new(
        bytes: usize,
        backend: &'static dyn Backend,
        origin: Origin,
        memory: Option<Memory>,
    ) -> Self {
        let state = if memory.is_some() && bytes >= COUNTED_FROM {
            COMMITTED
        } else {
            0
        };
        let maker = Maker::default();
        maker.note();
        Self::counted(Arc::new(Buffer {
            bytes,
            backend,
            origin,
            maker,
            memory: memory.map_or_else(OnceLock::new, OnceLock::from),
            var: OnceLock::new(),
            handles: AtomicUsize::new(1),
            exports: AtomicUsize::new(0),
            state: AtomicU8::new(state),
            window_slot: AtomicUsize::new(0),
            taped: OnceLock::new(),
        }))
    }

    #[inline]
    fn counted(buffer: Arc<Buffer>) -> Self {
        Self {
            _reaper: if buffer.is_foreign() {
                Some(foreign::Reaper)
            } else {
                None
            },
            buffer,
        }
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Self {
        self.buffer.handles.fetch_add(1, Ordering::Relaxed);
        Self::counted(self.buffer.clone())
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if self.buffer.handles.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.buffer.enter(ORPHANED);
            if let Some(taped) = self.buffer.taped.get() {
                taped.release();
            }
        }
    }
}
