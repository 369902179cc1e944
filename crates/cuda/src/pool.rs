//! The caching allocator for a device's memory, which reuses blocks in the order of the compute
//! stream.
//!
//! A freed block may serve the next kernel at once, even while earlier ones are still to use it. It
//! keeps its marks, so a copy on another stream knows what to wait for. Freeing never calls the driver.

use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ndweave_kernel::{Mark, Memory};
use ndweave_layout::{ErrorKind, Result, error};

use crate::timeline::Timeline;
use crate::{Gpu, driver, lock};

/// Kernels rely on this: a vector that holds one element of a block lies wholly inside it.
const LEAST_STEP: usize = 512;
const GREATEST_STEP: usize = 2 << 20;
/// With this many busy blocks to choose from, an upload waits for one rather than take a new one.
const ENOUGH_BUSY: usize = 2;

pub struct DeviceBlock {
    gpu: &'static Gpu,
    address: u64,
    bytes: usize,
    written: AtomicU64,
    used: AtomicU64,
}

impl DeviceBlock {
    /// # Safety
    ///
    /// The memory came from [`allocate`], and has not been released.
    pub unsafe fn of(memory: &Memory) -> &Self {
        // SAFETY: `allocate` made the token the address of a boxed block, which stays until the
        // memory is released. The caller passes only such memory, and the result borrows it.
        unsafe { &*std::ptr::with_exposed_provenance(memory.token()) }
    }

    pub fn note(&self, Mark(number): Mark, writes: bool) {
        self.used.fetch_max(number, SeqCst);
        if writes {
            self.written.fetch_max(number, SeqCst);
        }
    }

    /// What has to be over before the block is read, or written.
    pub fn mark(&self, writes: bool) -> Mark {
        Mark(if writes { &self.used } else { &self.written }.load(SeqCst))
    }
}

/// The free blocks of each size, from the one that was freed first.
#[derive(Default)]
pub struct DevicePool(Mutex<BTreeMap<usize, VecDeque<Box<DeviceBlock>>>>);

/// Eight sizes to each doubling, so that similar requests share blocks.
pub fn rounded(bytes: usize) -> usize {
    let step = (1usize << bytes.max(1).ilog2()) / 8;
    (bytes.max(1)).next_multiple_of(step.clamp(LEAST_STEP, GREATEST_STEP))
}

impl DevicePool {
    fn take(&self, bytes: usize, idle_on: Option<&Timeline>) -> Option<Box<DeviceBlock>> {
        let mut free = lock(&self.0);
        let mut fitting = free.range_mut(bytes..=bytes.saturating_add(bytes / 4));
        let (_, blocks) = fitting.find(|(_, blocks)| !blocks.is_empty())?;
        let Some(timeline) = idle_on else {
            // The latest is the likeliest to be in the cache.
            return blocks.pop_back();
        };
        let will_do =
            blocks.len() >= ENOUGH_BUSY || timeline.has_reached(blocks[0].mark(true)) == Ok(true);
        will_do.then(|| blocks.pop_front())?
    }

    pub fn empty(&self, timeline: &Timeline) -> Result<()> {
        let free = std::mem::take(&mut *lock(&self.0));
        free.into_values().flatten().try_for_each(|block| {
            timeline.finish(block.mark(true))?;
            // SAFETY: no array has the block, and the last work on it has finished.
            unsafe { driver::free(block.address) }
        })
    }
}

/// Makes a call that needs memory. If there is none, it empties the pool and tries once more.
pub fn with_room<R>(gpu: &Gpu, call: impl Fn() -> Result<R>) -> Result<R> {
    call().or_else(|error| match error.kind() {
        ErrorKind::OutOfMemory => gpu.empty_cache().and_then(|()| call()),
        _ => Err(error),
    })
}

pub fn allocate(gpu: &'static Gpu, wanted: usize, prefers_idle: bool) -> Result<Memory> {
    let bytes = rounded(wanted);
    let block = match gpu.pool.take(bytes, prefers_idle.then_some(&gpu.timeline)) {
        Some(block) => block,
        None => new_block(gpu, bytes).map_err(|error| match (error.kind(), gpu.memory_info()) {
            (ErrorKind::OutOfMemory, Ok((free, total))) => error!(
                OutOfMemory,
                "cannot allocate {wanted} bytes on gpu({}), where {free} of {total} are free; free \
                 some arrays or use smaller sizes",
                gpu.number
            ),
            _ => error,
        })?,
    };
    let address = NonNull::new(block.address as *mut u8).expect("the driver gave an address");
    // SAFETY: the block is ours until `release` gets the token that it expects.
    Ok(unsafe { Memory::new(address, Box::into_raw(block).expose_provenance(), release) })
}

#[cold]
fn new_block(gpu: &'static Gpu, bytes: usize) -> Result<Box<DeviceBlock>> {
    let _current = gpu.context.enter()?;
    Ok(Box::new(DeviceBlock {
        gpu,
        address: with_room(gpu, || driver::allocate(bytes))?,
        bytes,
        written: 0.into(),
        used: 0.into(),
    }))
}

/// # Safety
///
/// `token` is the address of a leaked block, and is used only this once.
unsafe fn release(_: NonNull<u8>, token: usize) {
    // SAFETY: `allocate` made the token by leaking this box, and `Memory` calls `release` only
    // once.
    let block =
        unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut::<DeviceBlock>(token)) };
    // In a child, the lock may belong to a thread that is gone.
    if !driver::is_forked() {
        let mut free = lock(&block.gpu.pool.0);
        free.entry(block.bytes).or_default().push_back(block);
    }
}
