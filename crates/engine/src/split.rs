//! A parallel `for` loop: one task's work, cut into chunks that any idle thread may take.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crate::pool::{SPIN_TIME, is_worker};
use crate::sync::atomic::{AtomicUsize, Ordering};
use crate::sync::{Condvar, Mutex, lock, spin_until};
use crate::{DefaultFloatMode, Engine, inside_task};

type ChunkFn<'a> = dyn Fn(usize) + Sync + 'a;

/// A run of neighbouring chunks. Each thread starts in its own, so that it streams through memory
/// and meets the same data in its cache on the next kernel.
#[repr(align(64))]
struct ChunkRange {
    next: AtomicUsize,
    end: usize,
}

pub(crate) struct ParallelLoop {
    /// Valid only while a chunk is unfinished.
    body: *const ChunkFn<'static>,
    pub brief: bool,
    ranges: Vec<ChunkRange>,
    workers_joined: AtomicUsize,
    unfinished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    all_finished: Condvar,
}

// SAFETY: `body` points to a `Sync` closure, and the other fields are `Send`.
unsafe impl Send for ParallelLoop {}
// SAFETY: threads only call `body`, which is a `Sync` closure, and the other fields are `Sync`.
unsafe impl Sync for ParallelLoop {}

impl ParallelLoop {
    pub fn unclaimed(&self) -> usize {
        let left =
            |range: &ChunkRange| range.end.saturating_sub(range.next.load(Ordering::Relaxed));
        self.ranges.iter().map(left).sum()
    }

    /// Runs chunks until none is left to claim, or `should_leave`.
    pub fn help(&self, should_leave: impl Fn() -> bool) {
        let count = self.ranges.len();
        let home = match is_worker() {
            true => count - 1 - self.workers_joined.fetch_add(1, Ordering::Relaxed) % count,
            false => 0,
        };
        for range in self.ranges.iter().cycle().skip(home).take(count) {
            while let chunk = range.next.fetch_add(1, Ordering::Relaxed)
                && chunk < range.end
            {
                self.run(chunk);
                if should_leave() {
                    return;
                }
            }
        }
    }

    fn run(&self, chunk: usize) {
        // SAFETY: this chunk is unfinished, and `Engine::split` does not return, so the closure
        // that it borrows lives on, until every chunk has finished.
        let body = unsafe { &*self.body };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| body(chunk))) {
            *lock(&self.panic) = Some(panic);
        }
        if self.unfinished.fetch_sub(1, Ordering::AcqRel) == 1 {
            // Through the lock, so that the owner is either asleep or yet to check the count.
            drop(lock(&self.panic));
            self.all_finished.notify_one();
        }
    }

    /// Waits for the chunks that other threads are running, and returns a panic if there was one.
    fn join(&self) -> Option<Box<dyn Any + Send>> {
        let finished = || self.unfinished.load(Ordering::Acquire) == 0;
        spin_until(SPIN_TIME, finished);
        let mut panic = lock(&self.panic);
        while !finished() {
            panic = self
                .all_finished
                .wait(panic)
                .unwrap_or_else(PoisonError::into_inner);
        }
        panic.take()
    }
}

impl Engine {
    /// Calls `body` once for each of `0..chunks`, on this thread and on any that are idle.
    /// Callers that wait take part only if the chunks are `brief`.
    pub fn split(&self, chunks: usize, brief: bool, body: &ChunkFn<'_>) {
        let (ranges, _mode) = (self.threads().min(chunks), DefaultFloatMode::enter());
        if ranges <= 1 {
            return (0..chunks).for_each(body);
        }
        let range = |at: usize| ChunkRange {
            next: AtomicUsize::new(at * chunks / ranges),
            end: (at + 1) * chunks / ranges,
        };
        let split = Arc::new(ParallelLoop {
            // SAFETY: only the lifetime changes. `ParallelLoop::run` says why the pointer is not used
            // after it ends.
            body: unsafe {
                std::mem::transmute::<*const ChunkFn<'_>, *const ChunkFn<'static>>(body)
            },
            brief,
            ranges: (0..ranges).map(range).collect(),
            workers_joined: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(chunks),
            panic: Mutex::new(None),
            all_finished: Condvar::new(),
        });

        if brief && inside_task() {
            // The caller often starts to wait a moment after it has pushed. It then takes a share
            // of the chunks, which saves waking a worker.
            let caller_waits = || self.0.waiting_callers.load(Ordering::Relaxed) > 0;
            spin_until(Duration::from_micros(2), caller_waits);
        }
        self.while_offered(&split, || split.help(|| false));
        if let Some(panic) = split.join() {
            resume_unwind(panic);
        }
    }
}
