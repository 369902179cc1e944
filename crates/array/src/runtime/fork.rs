//! Surviving `fork`, which copies memory but only the calling thread.
//!
//! Before the fork all work is finished and every lock is taken, so the child gets whole arrays and
//! no lock that a vanished thread holds. The child then starts an engine of its own.

use std::any::Any;
use std::cell::RefCell;
use std::sync::MutexGuard;

use ndweave_engine::{Engine, inside_task};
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
}

extern "C" fn before() {
    // A task that forks cannot wait for itself. Its child may only `exec`.
    if inside_task() {
        return;
    }
    let mut runtime = lock();
    runtime.close_all("fork");
    runtime.launcher.debt = None;
    // The one wait under the lock: it is what keeps other threads from adding work.
    let engine = &runtime.launcher.engine;
    engine.wait(engine.all_so_far(), None);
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
        let fresh = Engine::new(runtime.launcher.settings.threads);
        // The old engine's threads do not exist here, so it cannot be shut down.
        std::mem::forget(std::mem::replace(&mut runtime.launcher.engine, fresh));
    }
}
