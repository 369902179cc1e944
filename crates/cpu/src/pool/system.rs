//! Zeroed memory from the operating system or its allocator. A refusal leaves the reserve alone.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::ptr::NonNull;

pub fn allocate(size: usize) -> Option<NonNull<u8>> {
    #[cfg(unix)]
    if size >= pages::FROM {
        return pages::map(size);
    }
    allocate_on_heap(size)
}

pub fn allocate_on_heap(size: usize) -> Option<NonNull<u8>> {
    // glibc's `calloc` takes a lock that `malloc` does not. `black_box` keeps the compiler from
    // joining these two calls into it.
    // SAFETY: a block's size is never 0, and the new block is that long.
    unsafe {
        let block = NonNull::new(black_box(System.alloc(layout(size)?)))?;
        block.write_bytes(0, size);
        Some(block)
    }
}

/// # Safety
///
/// The block came from `allocate(size)`, and is no longer used.
pub unsafe fn free(address: NonNull<u8>, size: usize) {
    #[cfg(unix)]
    if size >= pages::FROM {
        // SAFETY: a block of this size was mapped.
        return unsafe { pages::unmap(address.as_ptr(), size) };
    }
    // SAFETY: a block of this size is on the heap.
    unsafe { free_on_heap(address, size) }
}

/// # Safety
///
/// The block came from `allocate_on_heap(size)`, and is no longer used.
pub unsafe fn free_on_heap(address: NonNull<u8>, size: usize) {
    if let Some(layout) = layout(size) {
        // SAFETY: a block of this size was allocated with this layout.
        unsafe { System.dealloc(address.as_ptr(), layout) }
    }
}

fn layout(size: usize) -> Option<Layout> {
    // A block of a few cache lines gains little from starting at one, and would waste much.
    Layout::from_size_align(size, if size < 1024 { 16 } else { 64 }).ok()
}

#[cfg(unix)]
mod pages {
    use std::ptr::{NonNull, null_mut};

    /// Block sizes from here up are multiples of every page size.
    pub const FROM: usize = 256 << 10;
    const HUGE_PAGE: usize = 2 << 20;

    pub fn map(size: usize) -> Option<NonNull<u8>> {
        let slack = if size >= HUGE_PAGE { HUGE_PAGE } else { 0 };
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANON,
        );
        // SAFETY: a new anonymous mapping disturbs nothing, and the calls after it touch only
        // parts of that mapping.
        unsafe {
            let mapping = libc::mmap(null_mut(), size + slack, access, kind, -1, 0);
            if mapping == libc::MAP_FAILED {
                return None;
            }
            let mut start = mapping.cast::<u8>();
            if slack > 0 {
                let lead = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
                unmap(start, lead);
                start = start.add(lead);
                unmap(start.add(size), slack - lead);
                #[cfg(target_os = "linux")]
                libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE);
            }
            NonNull::new(start)
        }
    }

    /// # Safety
    ///
    /// The pages were mapped by `map`, and are no longer used.
    pub unsafe fn unmap(start: *mut u8, size: usize) {
        if size > 0 {
            // SAFETY: the caller gives pages that `map` mapped and that nothing refers to any
            // more, so unmapping them invalidates no pointer in use.
            unsafe { libc::munmap(start.cast(), size) };
        }
    }
}
