//! Memory that another library allocated, and the deferred drop of whatever owns it.
//!
//! The last reference to a buffer can go on a worker, or under the scheduler's lock. An owner's
//! destructor may take any lock, Python's included, so it must run in neither place. It is put on a
//! list instead, which calling threads empty when they hold no lock.

use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_kernel::Memory;

use crate::scoped;

/// Whatever keeps foreign memory alive until it is dropped.
pub type Owner = Box<dyn Any + Send>;

/// Owners whose memory is no longer used.
static RETIRED: Mutex<Vec<Owner>> = Mutex::new(Vec::new());
static ANY_RETIRED: AtomicBool = AtomicBool::new(false);

pub(crate) fn retired() -> MutexGuard<'static, Vec<Owner>> {
    RETIRED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops the retired owners, unless this thread is running a task. The caller holds no lock.
#[inline]
pub(crate) fn drop_retired() {
    if ANY_RETIRED.load(Ordering::Acquire) && !ndweave_engine::inside_task() {
        drop_all_retired();
    }
}

/// Dropping one owner can retire another, to any depth, so the outermost call loops and the
/// inner ones return at once.
#[cold]
fn drop_all_retired() {
    thread_local!(static IS_DROPPING: Cell<bool> = const { Cell::new(false) });
    if IS_DROPPING.get() {
        return;
    }
    let _outermost = scoped(&IS_DROPPING, true);
    while ANY_RETIRED.swap(false, Ordering::AcqRel) {
        let owners = std::mem::take(&mut *retired());
        drop(owners);
    }
}

/// Drops the retired owners when it is dropped itself. Keep one beside anything that may hold the
/// last reference to foreign memory.
pub struct DropRetired;

impl Drop for DropRetired {
    fn drop(&mut self) {
        drop_retired();
    }
}

/// # Safety
///
/// `token` is the address of a leaked `Box<Owner>`, and is used only this once.
unsafe fn retire(_: NonNull<u8>, token: usize) {
    // SAFETY: `Box::from_raw` needs a pointer from `Box::into_raw` that has not been used since.
    // `memory_at` made the token so, and `Memory` calls this function once, when it is dropped.
    retired().push(*unsafe { Box::from_raw(token as *mut Owner) });
    ANY_RETIRED.store(true, Ordering::Release);
}

/// A block that starts at `address`, and keeps `owner` until it is dropped.
///
/// # Safety
///
/// Until `owner` is dropped, the bytes that the block will be used for are initialised and valid.
pub unsafe fn memory_at(address: NonNull<u8>, owner: Owner) -> Memory {
    let token = Box::into_raw(Box::new(owner)).expose_provenance();
    // SAFETY: the block must stay valid until `retire` is called with the token. Our caller vouches
    // for it while the owner lives, and only `retire` lets go of the owner.
    unsafe { Memory::new(address, token, retire) }
}
