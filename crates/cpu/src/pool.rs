//! The caching allocator for arrays in main memory. It keeps a bounded amount of freed blocks,
//! because the page faults of fresh memory cost as much as arithmetic on it.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_kernel::Memory;
use ndweave_layout::{Result, error};

use crate::reserve;

/// The most memory that is kept for reuse.
const CAPACITY: usize = 256 << 20;
const ALIGNMENT: usize = 64;
const CLASSES: usize = class_of(CAPACITY) + 1;

static POOL: Mutex<HostPool> = Mutex::new(HostPool {
    classes: [const { VecDeque::new() }; CLASSES],
    bytes: 0,
    clock: 0,
    requests: 0,
});

/// Whether each block has just the size that was asked for, and is freed at once.
static IS_BYPASSED: AtomicBool = AtomicBool::new(false);

pub(crate) fn bypass() {
    IS_BYPASSED.store(true, Ordering::Relaxed);
}

#[inline]
pub(crate) fn is_bypassed() -> bool {
    IS_BYPASSED.load(Ordering::Relaxed)
}

pub(crate) struct HostPool {
    /// Free blocks of each size, oldest first.
    classes: [VecDeque<FreeBlock>; CLASSES],
    bytes: usize,
    clock: u64,
    /// How many blocks of a size that it keeps have been asked for.
    pub requests: u64,
}

struct FreeBlock {
    address: NonNull<u8>,
    size: usize,
    freed_at: u64,
}

// SAFETY: a block is plain memory that nothing else refers to.
unsafe impl Send for FreeBlock {}

/// Rounds a size up to one of four steps in each power of two.
const fn block_size(bytes: usize) -> usize {
    let step = bytes.next_power_of_two() / 8;
    (bytes + (bytes == 0) as usize).next_multiple_of(if step < ALIGNMENT {
        ALIGNMENT
    } else {
        step
    })
}

const fn class_of(size: usize) -> usize {
    let power = size.ilog2() as usize;
    4 * power + (size >> (power - 2) & 3)
}

pub(crate) fn freeze() -> MutexGuard<'static, HostPool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl HostPool {
    fn take(&mut self, size: usize) -> Option<NonNull<u8>> {
        self.requests += 1;
        let block = self.classes[class_of(size)].pop_back()?;
        self.bytes -= size;
        Some(block.address)
    }

    /// Removes the oldest block, if the pool holds more than `limit`.
    fn evict(&mut self, limit: usize) -> Option<FreeBlock> {
        if self.bytes <= limit {
            return None;
        }
        let age = |class: &&mut VecDeque<FreeBlock>| class.front().map_or(u64::MAX, |b| b.freed_at);
        let block = self.classes.iter_mut().min_by_key(age)?.pop_front()?;
        self.bytes -= block.size;
        Some(block)
    }
}

pub(crate) fn trim(limit: usize) {
    while let Some(block) = { freeze().evict(limit) } {
        // SAFETY: the block came from `system::allocate`, and the pool was its only owner.
        unsafe { system::free(block.address, block.size) };
    }
}

#[inline]
pub(crate) fn allocate(bytes: usize, zeroed: bool) -> Result<Memory> {
    let refused = || {
        // The error itself needs memory.
        reserve::release();
        let gib = bytes as f64 / f64::from(1 << 30);
        error!(
            OutOfMemory,
            "cannot allocate {bytes} bytes ({gib:.1} GiB); free some arrays or work in parts"
        )
    };
    if bytes > isize::MAX as usize / 2 {
        return Err(refused());
    } else if is_bypassed() {
        return allocate_exactly(bytes.max(1)).ok_or_else(refused);
    }
    let size = block_size(bytes);
    let reused = if size <= CAPACITY {
        freeze().take(size)
    } else {
        None
    };
    if zeroed && let Some(address) = reused {
        // SAFETY: the block is ours and holds at least `bytes`.
        unsafe { address.write_bytes(0, bytes) };
    }
    let address = reused
        .or_else(|| allocate_fresh(size))
        .ok_or_else(refused)?;
    // SAFETY: the block is ours until `release` gets it back with its size.
    Ok(unsafe { Memory::new(address, size, release) })
}

#[cold]
fn allocate_exactly(size: usize) -> Option<Memory> {
    freeze().requests += 1;
    let address = system::allocate_on_heap(size)?;
    // SAFETY: the block is ours until `free_on_heap` gets it back with its size.
    Some(unsafe { Memory::new(address, size, system::free_on_heap) })
}

#[cold]
fn allocate_fresh(size: usize) -> Option<NonNull<u8>> {
    // Memory that the reserve has given back is for small allocations, whose failure would abort.
    if !reserve::is_in_place() {
        return None;
    }
    // Beside a block too large to be pooled, the cache would only raise the peak.
    let first_try = if size <= CAPACITY {
        system::allocate(size)
    } else {
        None
    };
    first_try.or_else(|| {
        trim(0);
        system::allocate(size)
    })
}

/// # Safety
///
/// The block came from `allocate`, and is no longer used.
unsafe fn release(address: NonNull<u8>, size: usize) {
    if size > CAPACITY {
        // SAFETY: a block this large came straight from `system::allocate` with this size, and
        // `Memory`, which calls `release` once as it is dropped, was its last user.
        return unsafe { system::free(address, size) };
    }
    let mut pool = freeze();
    if pool.classes[class_of(size)].try_reserve(1).is_err() {
        // SAFETY: the block came from `system::allocate`, and the caller has done with it.
        return unsafe { system::free(address, size) };
    }
    pool.clock += 1;
    pool.bytes += size;
    let (freed_at, is_over) = (pool.clock, pool.bytes > CAPACITY);
    pool.classes[class_of(size)].push_back(FreeBlock {
        address,
        size,
        freed_at,
    });
    drop(pool);
    if is_over {
        trim(CAPACITY);
    }
}

/// Zeroed memory from the operating system or its allocator. A refusal leaves the reserve alone.
mod system {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr::NonNull;

    pub fn allocate(size: usize) -> Option<NonNull<u8>> {
        #[cfg(unix)]
        if size >= pages::FROM {
            return pages::map(size);
        }
        allocate_on_heap(size)
    }

    pub fn allocate_on_heap(size: usize) -> Option<NonNull<u8>> {
        // SAFETY: a block's size is never 0.
        NonNull::new(unsafe { System.alloc_zeroed(layout(size)?) })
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
        Layout::from_size_align(size, super::ALIGNMENT).ok()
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_size_that_wastes_at_most_a_quarter() {
        let mut sizes = [0; CLASSES];
        for bytes in (0..5000).chain((5000..=CAPACITY).step_by(4093)) {
            let size = block_size(bytes);
            assert!(
                bytes <= size && size <= bytes + (bytes / 4).max(ALIGNMENT),
                "{bytes}"
            );
            let known = std::mem::replace(&mut sizes[class_of(size)], size);
            assert!(known == 0 || known == size);
        }
    }

    #[test]
    fn the_pool_stays_within_its_capacity() {
        let blocks: Vec<_> = (1..8)
            .map(|n| allocate(n * (20 << 20), false).unwrap())
            .collect();
        drop(blocks);
        assert!(freeze().bytes <= CAPACITY);
    }

    #[test]
    fn a_reused_block_is_zeroed_on_request() {
        let first = allocate(12_345, false).unwrap();
        // SAFETY: the blocks are this test's own, and that long.
        unsafe {
            first.address().write_bytes(7, 12_345);
            drop(first);
            let second = allocate(12_345, true).unwrap();
            assert_eq!(
                std::slice::from_raw_parts(second.address(), 12_345),
                [0; 12_345]
            );
        }
    }
}
