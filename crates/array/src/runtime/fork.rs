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

use super::{Runtime, lock};
use crate::device::CPU;
use crate::foreign;

struct Frozen {
    inner_locks: [Box<dyn Any>; 2],
    runtime: MutexGuard<'static, Runtime>,
}

thread_local!(static FROZEN: RefCell<Option<Frozen>> = const { RefCell::new(None) });

pub(super) fn register() {
    // SAFETY: the handlers are plain functions that live as long as this library is loaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    at_exit(super::failures::report_at_exit);
}

pub(super) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: as in `register`.
    unsafe { libc::atexit(handler) };
}

/// Finishes all work, and returns with the lock held.
fn drain() -> MutexGuard<'static, Runtime> {
    loop {
        let mut runtime = lock();
        runtime.close_all("fork");
        // The one wait under the lock: it keeps other threads from adding work for ever.
        if runtime.launcher.engine.wait(
            Goal::fewer_unfinished_than(1),
            Some(Duration::from_millis(200)),
        ) {
            return runtime;
        }
        // A user's task may need the lock in order to finish.
        drop(runtime);
        std::thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn before() {
    // A task that forks cannot wait for itself. Its child may only `exec`.
    if inside_task() {
        return;
    }
    let runtime = drain();
    let inner_locks = [CPU.freeze(), Box::new(foreign::retired())];
    FROZEN.set(Some(Frozen {
        inner_locks,
        runtime,
    }));
}

extern "C" fn in_parent() {
    FROZEN.take();
}

extern "C" fn in_child() {
    if let Some(Frozen {
        inner_locks,
        mut runtime,
    }) = FROZEN.take()
    {
        drop(inner_locks);
        runtime.generator.after_fork();
        let fresh = Engine::new(runtime.launcher.settings.threads);
        // The old engine's threads do not exist here, so it cannot be shut down.
        std::mem::forget(std::mem::replace(&mut runtime.launcher.engine, fresh));
    }
}
