//! Threads and locks: the standard library's, or the model checker's.

#[cfg(not(feature = "shuttle"))]
pub(crate) use std::{
    sync::Condvar, sync::Mutex, sync::MutexGuard, sync::atomic, thread, thread_local,
};
use std::{sync::PoisonError, time::Duration};

#[cfg(feature = "shuttle")]
pub(crate) use shuttle::{
    sync::Condvar, sync::Mutex, sync::MutexGuard, sync::atomic, thread, thread_local,
};

/// No task runs under a lock, so a panic cannot leave the state behind one half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls `done` for about `patience`, and returns its last answer.
#[cfg(not(feature = "shuttle"))]
pub(crate) fn spin_until(patience: Duration, done: impl Fn() -> bool) -> bool {
    // Past this, the thread that we wait for may be waiting for our core.
    const YIELD_AFTER: Duration = Duration::from_micros(20);
    if done() {
        return true;
    }
    let start = std::time::Instant::now();
    loop {
        for _ in 0..16 {
            std::hint::spin_loop();
            if done() {
                return true;
            }
        }
        match start.elapsed() {
            spent if spent >= patience => return false,
            spent if spent >= YIELD_AFTER => thread::yield_now(),
            _ => {}
        }
    }
}

/// One look: the checker tries every moment for it.
#[cfg(feature = "shuttle")]
pub(crate) fn spin_until(_patience: Duration, done: impl Fn() -> bool) -> bool {
    done()
}
