//! Host memory whose pages are locked, so that a GPU copies it without staging.
//!
//! These are ordinary pages that the driver is told of. Those that it allocates itself would be
//! missing in a forked child.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Mutex;

use ndweave_kernel::Memory;

use crate::{Gpu, driver, lock, pool};

/// A multiple of any page size. Less is copied as quickly from anywhere.
const ALIGNMENT: usize = 64 << 10;
/// Pinning is slow, so this much is kept for the next arrays.
const MOST_KEPT: usize = 1 << 30;

/// Addresses and sizes, from the one that was freed first.
static FREE: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes, ALIGNMENT).ok()
}

/// Pinned memory, unless it is not worth it, no GPU is open, or the system refuses.
pub fn allocate_pinned(wanted: usize, zeroed: bool) -> Option<Memory> {
    let gpu = Gpu::opened().next().filter(|_| wanted >= ALIGNMENT)?;
    let bytes = pool::rounded(wanted).next_multiple_of(ALIGNMENT);
    let mut free = lock(&FREE);
    let kept = free.iter().rposition(|&(_, size)| size == bytes);
    let kept = kept.map(|at| std::ptr::with_exposed_provenance_mut::<u8>(free.remove(at).0));
    let mut surplus = Vec::new();
    while free.iter().map(|&(_, size)| size).sum::<usize>() > MOST_KEPT {
        surplus.push(free.remove(0));
    }
    drop(free);
    let _current = gpu.context.enter().ok()?;
    // SAFETY: each block was allocated with the layout of its size and pinned, and a free one has no
    // user. `release` gets the size as its token.
    unsafe {
        for (address, size) in surplus {
            let pages = std::ptr::with_exposed_provenance_mut(address);
            if driver::unpin(pages).is_ok() {
                alloc::dealloc(pages, layout(size)?);
            }
        }
        let pages = NonNull::new(kept.map_or_else(|| new_block(bytes), Some)?)?;
        if zeroed && kept.is_some() {
            pages.write_bytes(0, wanted);
        }
        Some(Memory::new(pages, bytes, release))
    }
}

fn new_block(bytes: usize) -> Option<*mut u8> {
    let layout = layout(bytes)?;
    // SAFETY: the size is not 0, and the pages stay allocated while they are pinned.
    unsafe {
        let pages = NonNull::new(alloc::alloc_zeroed(layout))?.as_ptr();
        if driver::pin(pages, bytes).is_err() {
            alloc::dealloc(pages, layout);
            return None;
        }
        #[cfg(target_os = "linux")]
        libc::madvise(pages.cast(), bytes, libc::MADV_DOFORK);
        Some(pages)
    }
}

fn release(pages: NonNull<u8>, bytes: usize) {
    // In a child, the lock may belong to a thread that is gone.
    if !driver::is_forked() {
        lock(&FREE).push((pages.expose_provenance().get(), bytes));
    }
}
