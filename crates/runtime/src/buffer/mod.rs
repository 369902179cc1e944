//! Buffers: the memory behind arrays, and who still refers to it.
//!
//! There are two kinds of reference. A [`Handle`] means that the user's program can still reach the
//! buffer, so its values must be computed. Pending work holds a bare `Arc<Buffer>`, which keeps the
//! memory alive and asks for nothing. A result with no handle and no reader is never computed.

mod bias;
#[allow(unsafe_code)]
pub mod foreign;
mod handle;
pub mod op_scope;

use std::any::Any;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bias::AtomicBias;
pub(crate) use bias::Bias;
pub use handle::{Handle, SavedMark};
use ndweave_cpu::current_shard;
use ndweave_engine::Var;
use ndweave_kernel::{Backend, Memory, Queue};
use ndweave_layout::{Result, ensure};
use once_cell::race::OnceBox;
use op_scope::Creator;

use crate::backends::{host_backend, is_ordinary_memory};

/// Smaller buffers are bounded by the number of queued tasks, and are not worth counting.
const COUNTED_FROM: usize = 4 << 10;
/// So many bytes fit where a buffer would otherwise describe its block.
const INLINE_BYTES: usize = 32;
/// The buffer has memory, or will once the engine reaches it.
const COMMITTED: u8 = 1;
/// No handle refers to the buffer any more.
const ORPHANED: u8 = 2;
/// Shared foreign memory has been [claimed](Buffer::claim).
const CLAIMED: u8 = 4;

static ORPHANED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The memory that only pending work keeps alive.
pub(crate) fn orphaned_bytes() -> usize {
    ORPHANED_BYTES.load(Ordering::Relaxed)
}

/// Where a buffer's first contents come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is zeroed on first use, unless that use overwrites it.
    Blank,
    /// It is the result of an operator, which writes all of it.
    Result,
    /// It is memory that ndweave did not allocate.
    Foreign(Ownership),
    /// It only stands for values that are kept elsewhere, and no kernel may use it.
    Placeholder,
}

/// What ndweave may do with foreign memory, and whether others use it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// Both sides read and write it.
    Shared,
    /// ndweave only reads it. Its owner may still write it.
    ReadOnly,
    /// Nothing else uses it, so work on it can wait and fuse.
    Exclusive,
}

/// What a layer above the runtime keeps with a buffer. See [`Buffer::attach`].
pub trait Attachment: Any + Send + Sync {
    /// Called on the thread that drops the last [`Handle`]. The attachment itself may be dropped
    /// later and on a worker, so this is the place to drop anything that must not go there.
    fn on_last_handle(&self);
}

/// Bytes on a device. They are allocated by the first work that touches them.
///
/// A program may have millions of tiny arrays, so every field here counts.
pub struct Buffer {
    /// The size of the buffer.
    pub bytes: usize,
    pub(crate) creator: Creator,
    storage: Storage,
    extras: OnceBox<Extras>,
    /// Unlike the `Arc`'s count, this does not depend on how far the engine has got.
    handles: AtomicU32,
    /// One more than the buffer's place in the window, or 0. Used only under the scheduler's lock.
    pub(crate) window_slot: AtomicU16,
    state: AtomicU8,
    pub(crate) bias: AtomicBias,
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
const _: () = assert!(size_of::<Buffer>() <= 72);

enum Storage {
    /// A tiny result's own bytes. They are atomics only so that they can be written through `&self`.
    Inline([AtomicU64; INLINE_BYTES / 8]),
    Block(Origin, OnceLock<Memory>),
}

/// What a buffer has only once a device, the engine, the tape or other code is involved with it.
#[derive(Default)]
struct Extras {
    /// `None` for ordinary main memory.
    backend: Option<&'static dyn Backend>,
    var: OnceLock<Var>,
    /// How many other libraries have been given the address and may still use it.
    exports: AtomicUsize,
    /// How many slices of the buffer safe Rust code is reading.
    borrows: AtomicUsize,
    /// How many of the handles have a [`SavedMark`].
    saved: AtomicU32,
    attachment: OnceLock<Box<dyn Attachment>>,
}

impl Buffer {
    #[inline]
    fn new(bytes: usize, backend: &'static dyn Backend, storage: Storage) -> Self {
        let is_counted = bytes >= COUNTED_FROM
            && matches!(&storage, Storage::Block(_, memory) if memory.get().is_some());
        let creator = Creator::default();
        creator.set_to_current_call();
        let extras = match is_ordinary_memory(backend) {
            true => OnceBox::new(),
            false => OnceBox::with_value(Box::new(Extras {
                backend: Some(backend),
                ..Extras::default()
            })),
        };
        Self {
            bytes,
            creator,
            storage,
            extras,
            handles: AtomicU32::new(1),
            window_slot: AtomicU16::new(0),
            state: AtomicU8::new(if is_counted { COMMITTED } else { 0 }),
            bias: AtomicBias::for_shard(current_shard()),
        }
    }

    /// The back end of its device.
    #[inline]
    pub fn backend(&self) -> &'static dyn Backend {
        (self.extras.get().and_then(|it| it.backend)).unwrap_or_else(host_backend)
    }

    #[inline]
    fn origin(&self) -> Origin {
        match self.storage {
            Storage::Inline(_) => Origin::Result,
            Storage::Block(origin, _) => origin,
        }
    }

    #[inline]
    fn extras(&self) -> &Extras {
        self.extras.get_or_init(Box::default)
    }

    #[inline]
    fn known_var(&self) -> Option<&Var> {
        self.extras.get()?.var.get()
    }

    /// A buffer for a result that only pending work will ever see.
    pub(crate) fn temporary(bytes: usize, backend: &'static dyn Backend) -> Arc<Self> {
        let handle = Handle::new(bytes, backend, Origin::Result, None);
        handle.buffer().clone()
    }

    /// The address of the first byte. `will_overwrite` promises that old contents do not matter.
    #[inline(always)]
    pub fn address(&self, will_overwrite: bool) -> Result<*mut u8> {
        match &self.storage {
            Storage::Inline(words) => Ok(words.as_ptr().cast_mut().cast()),
            Storage::Block(_, slot) => match slot.get() {
                Some(memory) => Ok(memory.address()),
                None => self.allocate(slot, will_overwrite),
            },
        }
    }

    fn allocate(&self, slot: &OnceLock<Memory>, will_overwrite: bool) -> Result<*mut u8> {
        ensure!(
            self.origin() != Origin::Placeholder,
            Value,
            "the array has no dense memory"
        );
        let zeroed = self.origin() == Origin::Blank && !will_overwrite;
        let memory = self.backend().allocate(self.bytes, zeroed)?;
        self.commit();
        // Of two first readers, one wins and the other's block goes back.
        Ok(slot.get_or_init(|| memory).address())
    }

    /// The address of the first byte, if the buffer has its memory yet.
    #[inline]
    pub fn address_if_allocated(&self) -> Option<*mut u8> {
        self.is_allocated().then(|| self.address(false).ok())?
    }

    /// The back end's block, unless that is yet to be allocated or the buffer is too tiny to have one.
    #[inline]
    pub(crate) fn block(&self) -> Option<&Memory> {
        match &self.storage {
            Storage::Inline(_) => None,
            Storage::Block(_, slot) => slot.get(),
        }
    }

    /// The queue of the buffer's device, unless that is the host.
    #[inline]
    pub fn queue(&self) -> Option<&'static dyn Queue> {
        self.backend().queue()
    }

    /// Waits for the kernels in the device's queue that must come before a read, or a write. The
    /// engine has already counted those as finished. Returns false on a timeout.
    #[inline]
    #[allow(unsafe_code)]
    pub(crate) fn wait_for_device(&self, writes: bool, timeout: Duration) -> Result<bool> {
        let Some(queue) = self.queue() else {
            return Ok(true);
        };
        // SAFETY: `mark_of` needs a live block of this queue's device. The queue is that of the
        // back end that allocated it. If the block has been donated, the only user of this buffer
        // is the kernel that took it, which does not wait.
        let mark = (self.block()).map(|memory| unsafe { queue.mark_of(memory, writes) });
        queue.wait(mark.unwrap_or_default(), timeout)
    }

    /// Takes a block with leftovers in it, if it has none yet. The caller is about to overwrite it.
    pub(crate) fn adopt(&self, memory: impl FnOnce() -> Memory) {
        self.commit();
        if let Storage::Block(_, slot) = &self.storage {
            slot.get_or_init(memory);
        }
    }

    /// Whether the buffer has its memory yet.
    #[inline]
    pub fn is_allocated(&self) -> bool {
        matches!(self.storage, Storage::Inline(_)) || self.block().is_some()
    }

    /// Whether another library allocated the memory.
    #[inline]
    pub fn is_foreign(&self) -> bool {
        matches!(self.origin(), Origin::Foreign(_))
    }

    /// Whether other code may read or write the memory between any two calls, unseen. Work on such
    /// a buffer skips the window, and finishes before its call returns.
    #[inline]
    pub fn is_exposed(&self) -> bool {
        let is_shared = match self.origin() {
            Origin::Foreign(Ownership::Shared) => self.state.load(Ordering::Relaxed) & CLAIMED == 0,
            origin => origin == Origin::Foreign(Ownership::ReadOnly),
        };
        is_shared || (self.extras.get()).is_some_and(|it| it.exports.load(Ordering::Acquire) > 0)
    }

    /// Makes shared foreign memory ndweave's alone, so that work on it can wait and fuse.
    ///
    /// # Safety
    ///
    /// From now on nothing else touches the memory, except through an export of this buffer.
    #[allow(unsafe_code)]
    pub unsafe fn claim(&self) {
        self.state.fetch_or(CLAIMED, Ordering::Relaxed);
    }

    /// False only if the buffer is neither exposed nor borrowed, which this finds quickly.
    #[inline(always)]
    pub(crate) fn may_be_lent(&self) -> bool {
        self.extras.get().is_some() || self.is_foreign()
    }

    /// Makes the buffer [exposed](Buffer::is_exposed) until a matching [`Buffer::end_export`].
    pub fn begin_export(&self) {
        self.extras().exports.fetch_add(1, Ordering::AcqRel);
    }

    /// See [`Buffer::begin_export`].
    pub fn end_export(&self) {
        self.extras().exports.fetch_sub(1, Ordering::Release);
    }

    /// Makes the scheduler refuse writes until a matching [`Buffer::end_borrow`]. That holds for all
    /// work that is issued after this thread's next wait for the buffer.
    pub fn begin_borrow(&self) {
        self.extras().borrows.fetch_add(1, Ordering::Relaxed);
    }

    /// See [`Buffer::begin_borrow`].
    pub fn end_borrow(&self) {
        // This orders the borrower's reads before any write that then finds the count at zero.
        self.extras().borrows.fetch_sub(1, Ordering::Release);
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        (self.extras.get()).is_some_and(|it| it.borrows.load(Ordering::Acquire) > 0)
    }

    /// Refuses a write to a buffer that is [borrowed](Buffer::begin_borrow).
    #[inline]
    pub fn check_not_borrowed(&self) -> Result<()> {
        ensure!(
            !self.is_borrowed(),
            Value,
            "the array cannot be written while `as_slice` has borrowed its elements; drop the guard \
             first, or read with `to_vec`"
        );
        Ok(())
    }

    /// Whether the owner of foreign memory has forbidden writes.
    #[inline]
    pub fn is_read_only(&self) -> bool {
        self.origin() == Origin::Foreign(Ownership::ReadOnly)
    }

    /// The buffer's attachment, if it has one of that type.
    #[inline]
    pub fn attachment<T: Attachment>(&self) -> Option<&T> {
        let attachment: &dyn Any = &**self.extras.get()?.attachment.get()?;
        attachment.downcast_ref()
    }

    /// The buffer's attachment, which the first call makes. A program attaches only one type.
    #[inline]
    pub fn attach<T: Attachment + Default>(&self) -> &T {
        (self.extras().attachment).get_or_init(|| Box::new(T::default()));
        self.attachment().expect("only one type is ever attached")
    }

    /// Whether a pending step uses the buffer. Asked only under the scheduler's lock.
    #[inline]
    pub(crate) fn is_in_window(&self) -> bool {
        self.window_slot.load(Ordering::Relaxed) != 0
    }

    /// Whether the buffer could serve as a new result: no task has used it, and nothing is attached.
    #[inline]
    pub fn is_recyclable(&self) -> bool {
        (self.extras.get()).is_none_or(|it| it.var.get().is_none() && it.attachment.get().is_none())
    }

    /// Makes a [recyclable](Buffer::is_recyclable) buffer the result of this thread's current call.
    #[inline]
    pub fn recycle(&self) {
        self.creator.set_to_current_call();
    }

    /// Whether a write that is issued now has old values to leave, should it fail. Call it under
    /// the scheduler's lock. An earlier write is then in the window or the engine, or has given the
    /// buffer its memory, so the answer does not depend on timing.
    #[inline]
    pub fn has_old_values(&self) -> bool {
        let is_begun = || self.is_allocated() || self.is_in_window() || self.known_var().is_some();
        // Nothing ever writes an empty result, which is complete from the start.
        (self.origin() != Origin::Result || self.bytes == 0 || is_begun())
            && !self.creator.is_current_call()
    }

    /// The engine's variable. Asking for it means that a task is about to use the buffer.
    pub fn var(&self) -> &Var {
        self.commit();
        self.extras().var.get_or_init(Var::default)
    }

    /// Whether the engine has nothing that must come before this access, and no failure for it.
    #[inline]
    pub(crate) fn is_ready(&self, writes: bool) -> bool {
        self.known_var().is_none_or(|var| match writes {
            true => var.is_writable(),
            false => var.is_readable(),
        })
    }

    /// Whether a handle still refers to the buffer. Once none does, none will.
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.handles.load(Ordering::Relaxed) > 0
    }

    /// Whether handles refer to the buffer, and all of them have a [`SavedMark`].
    pub(crate) fn is_only_saved(&self) -> bool {
        let saved = (self.extras.get()).map_or(0, |it| it.saved.load(Ordering::Relaxed));
        saved > 0 && saved >= self.handles.load(Ordering::Relaxed)
    }

    /// Whether exactly one handle refers to the buffer.
    #[inline]
    pub fn has_one_handle(&self) -> bool {
        self.handles.load(Ordering::Relaxed) == 1
    }

    /// Whether the buffer counts among the [`orphaned_bytes`].
    #[inline]
    pub(crate) fn is_orphaned(&self) -> bool {
        self.state.load(Ordering::Relaxed) & !CLAIMED == COMMITTED | ORPHANED
    }

    #[inline]
    fn commit(&self) {
        self.set_state(COMMITTED);
    }

    /// Sets one of the two state bits. Whoever sets the second counts the buffer as orphaned.
    #[inline]
    fn set_state(&self, bit: u8) {
        let is_new = self.bytes >= COUNTED_FROM && self.state.load(Ordering::Relaxed) & bit == 0;
        if is_new
            && self.state.fetch_or(bit, Ordering::Relaxed) & !CLAIMED
                == (COMMITTED | ORPHANED) ^ bit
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
