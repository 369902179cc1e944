//! Memory that is set aside, so that running out is an error and not an abort.
//!
//! Rust ends the process when a `Box` or a `Vec` cannot be allocated, and every call makes a few
//! small ones. So when the system refuses memory, the reserve is given back to it. That lets the
//! calls under way finish, and new ones fail until the reserve can be had again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use ndweave_layout::{Result, error};

/// It is never touched, so it takes addresses and no pages.
const RESERVE: Layout = Layout::new::<[u8; 8 << 20]>();

static BLOCK: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Fails if the reserve has been used up and cannot be replaced. A front end asks before each call.
#[inline]
pub fn check_memory() -> Result<()> {
    match is_in_place() {
        true => Ok(()),
        false => Err(error!(
            OutOfMemory,
            "there is no memory left; free some arrays or work in parts"
        )),
    }
}

/// Whether the reserve is there, or could be replaced.
#[inline]
pub(super) fn is_in_place() -> bool {
    !BLOCK.load(Ordering::Relaxed).is_null() || replace()
}

#[cold]
fn replace() -> bool {
    // SAFETY: the layout is not empty.
    let allocate = || unsafe { System.alloc(RESERVE) };
    let mut block = allocate();
    if block.is_null() {
        super::clear();
        block = allocate();
    }
    swap(block);
    !block.is_null()
}

/// Gives the reserve back to the system.
#[cold]
pub(super) fn release() {
    swap(null_mut());
}

fn swap(block: *mut u8) {
    let old = BLOCK.swap(block, Ordering::AcqRel);
    if !old.is_null() {
        // SAFETY: `replace` allocated it with this layout, and the swap made this thread its only owner.
        unsafe { System.dealloc(old, RESERVE) };
    }
}

/// The system's allocator, which falls back on the reserve. A front end makes it the global one.
pub struct Allocator;

#[inline(always)]
fn with_reserve(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() || bytes > RESERVE.size() {
        return block;
    }
    release();
    allocate()
}

// SAFETY: every block comes from `System` and goes back to it, and nothing here unwinds or uses the
// global allocator.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout that is not empty.
        with_reserve(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller gives a layout that is not empty.
        with_reserve(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's block has this layout, and a call that fails leaves it as it was.
        with_reserve(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's block has this layout, and is no longer used.
        unsafe { System.dealloc(block, layout) }
    }
}
