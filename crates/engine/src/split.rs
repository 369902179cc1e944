//! One piece of work, split into chunks that any idle thread may take.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crate::pool::{PATIENCE, is_worker};
use crate::sync::atomic::{AtomicUsize, Ordering};
use crate::sync::{Condvar, Mutex, lock, spin_until};
use crate::{DefaultFloatMode, Engine, inside_task};

type Body<'a> = dyn Fn(usize) + Sync + 'a;

/// A run of neighbouring chunks. Each thread starts in its own, so that it streams through memory
/// and meets the same data in its cache on the next kernel.
#[repr(align(64))]
struct Lane {
    next: AtomicUsize,
    end: usize,
}

pub(crate) struct Split {
    /// Valid only while a chunk is unfinished.
    body: *const Body<'static>,
    pub brief: bool,
    lanes: Vec<Lane>,
    workers_joined: AtomicUsize,
    unfinished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    all_finished: Condvar,
}

// SAFETY: `body` points to a `Sync` closure, and the other fields are `Send`.
unsafe impl Send for Split {}
// SAFETY: threads only call `body`, which is a `Sync` closure, and the other fields are `Sync`.
unsafe impl Sync for Split {}

impl Split {
    pub fn unclaimed(&self) -> usize {
        let left = |lane: &Lane| lane.end.saturating_sub(lane.next.load(Ordering::Relaxed));
        self.lanes.iter().map(left).sum()
    }

    /// Runs chunks until none is left to claim, or `should_leave`.
    pub fn help(&self, should_leave: impl Fn() -> bool) {
        let count = self.lanes.len();
        let home = match is_worker() {
            true => count - 1 - self.workers_joined.fetch_add(1, Ordering::Relaxed) % count,
            false => 0,
        };
        for lane in self.lanes.iter().cycle().skip(home).take(count) {
            while let chunk = lane.next.fetch_add(1, Ordering::Relaxed)
                && chunk < lane.end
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
        spin_until(PATIENCE, finished);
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
    pub fn split(&self, chunks: usize, brief: bool, body: &Body<'_>) {
        let (lanes, _mode) = (self.threads().min(chunks), DefaultFloatMode::enter());
        if lanes <= 1 {
            return (0..chunks).for_each(body);
        }
        let lane = |at: usize| Lane {
            next: AtomicUsize::new(at * chunks / lanes),
            end: (at + 1) * chunks / lanes,
        };
        let split = Arc::new(Split {
            // SAFETY: only the lifetime changes. `Split::run` says why the pointer is not used
            // after it ends.
            body: unsafe { std::mem::transmute::<*const Body<'_>, *const Body<'static>>(body) },
            brief,
            lanes: (0..lanes).map(lane).collect(),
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
