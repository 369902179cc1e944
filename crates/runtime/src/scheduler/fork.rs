//! Surviving `fork`, which copies memory but only the calling thread.
//!
//! Before the fork all work is finished and every lock is taken, so the child gets whole arrays and
//! no lock that a vanished thread holds. The child then starts an engine of its own.

use std::any::Any;
use std::cell::RefCell;
use std::sync::MutexGuard;
use std::time::Duration;

use ndweave_engine::{Engine, Goal, inside_task};
use ndweave_kernel::Backend;

use super::{Scheduler, direct, lock};
use crate::backends::CPU;
use crate::buffer::foreign;
use crate::rng::RngState;

/// The locks that the forking thread holds across the fork.
struct Frozen {
    inner_locks: [Box<dyn Any>; 3],
    scheduler: MutexGuard<'static, Scheduler>,
}

thread_local!(static FROZEN: RefCell<Option<Frozen>> = const { RefCell::new(None) });

pub(super) fn register() {
    // SAFETY: `pthread_atfork` needs handlers that are still there at each later fork. These are
    // part of the library, and the C runtime forgets them if the library is unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Finishes all work, and returns with the lock held.
fn drain() -> MutexGuard<'static, Scheduler> {
    loop {
        let mut scheduler = lock();
        scheduler.close_all("fork");
        // The one wait under the lock: it keeps other threads from adding work for ever.
        if scheduler.launcher.engine.wait(
            Goal::fewer_unfinished_than(1),
            Some(Duration::from_millis(200)),
        ) {
            return scheduler;
        }
        // A user's task may need the lock in order to finish.
        drop(scheduler);
        std::thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn before() {
    // A task that forks cannot wait for itself. Its child may only `exec`.
    if inside_task() {
        return;
    }
    let scheduler = drain();
    let inner_locks: [Box<dyn Any>; _] = [
        Box::new(direct::freeze()),
        CPU.freeze(),
        Box::new(foreign::retired()),
    ];
    FROZEN.set(Some(Frozen {
        inner_locks,
        scheduler,
    }));
}

extern "C" fn in_parent() {
    FROZEN.take();
}

extern "C" fn in_child() {
    if let Some(Frozen {
        inner_locks,
        mut scheduler,
    }) = FROZEN.take()
    {
        drop(inner_locks);
        if !scheduler.rng.is_seeded {
            scheduler.rng = RngState::from_entropy();
        }
        let fresh = Engine::new(scheduler.launcher.settings.threads);
        // The old engine's threads do not exist here, so it cannot be shut down.
        std::mem::forget(std::mem::replace(&mut scheduler.launcher.engine, fresh));
    }
}
