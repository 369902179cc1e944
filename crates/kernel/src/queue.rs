//! The interface of a device that runs work asynchronously, as a GPU's stream does.

use std::time::Duration;

use ndweave_layout::{Error, ErrorKind, Result};

use crate::Memory;

/// A sequence number in a queue. The device has reached it once all work before it has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub u64);

/// The kernels and primitives of one device, which run in the order of their calls.
///
/// So later work on that device need not wait for them. Whatever else touches their memory must: it
/// asks for a block's [`Mark`], and waits until the device has reached that.
pub trait Queue: Sync {
    /// The device's number.
    fn number(&self) -> u32;

    /// Fails if this process cannot use the device any more.
    fn check(&self) -> Result<()>;

    /// Whether so much is queued that adding to it might block.
    fn is_full(&self) -> bool;

    /// Notes that the work just queued uses these blocks, and whether it writes each. The end of
    /// work that `is_long` gets an event of its own, so that a wait for it leaves out later work.
    ///
    /// # Safety
    ///
    /// This device allocated the blocks, and they have not been released.
    unsafe fn note(&self, uses: &mut dyn Iterator<Item = (&Memory, bool)>, is_long: bool);

    /// Where the last write to a block ends or, if the caller `writes` it, its last use.
    ///
    /// # Safety
    ///
    /// As for [`Queue::note`].
    unsafe fn mark_of(&self, memory: &Memory, writes: bool) -> Mark;

    /// The end of all that has been noted.
    fn end(&self) -> Mark;

    /// Waits until the device has reached `mark`. Returns false on a timeout.
    fn wait(&self, mark: Mark, timeout: Duration) -> Result<bool>;

    /// Allocates a block that queued work is unlikely to be using still, to be copied into.
    fn allocate_idle(&self, bytes: usize) -> Result<Memory>;

    /// Queues a copy of a few bytes from the host. They are free again when this returns.
    ///
    /// # Safety
    ///
    /// `to` is in this device's memory and has room, and only queued work touches it.
    unsafe fn write(&self, from: &[u8], to: *mut u8) -> Result<()>;

    /// Copies from the device numbered `peer`, beside any queued work, and waits for that.
    ///
    /// # Safety
    ///
    /// Each address is in its device's memory, with that many bytes. During the call, nothing writes
    /// `from` or touches `to`.
    unsafe fn fetch(&self, peer: u32, from: *const u8, to: *mut u8, bytes: usize) -> Result<()>;
}

const POSTPONED: ErrorKind = ErrorKind::Io(std::io::ErrorKind::WouldBlock);

/// The error for work that has to block when its caller [may not](crate::Threads::may_block). The
/// work has changed nothing that matters, so the caller runs it again on a thread that may.
pub fn postponed() -> Error {
    Error::new(POSTPONED, String::new())
}

/// Whether this is [`postponed`].
pub fn is_postponed(error: &Error) -> bool {
    error.kind() == POSTPONED
}
