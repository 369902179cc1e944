//! Each thread's two switches, recording and training, and the clock that orders recorded calls.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy)]
struct Mode {
    recording: bool,
    training: bool,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode { recording: false, training: false }) };
}

/// Whether this thread records its operators. See [`set_recording`].
#[inline]
pub fn is_recording() -> bool {
    MODE.get().recording
}

/// Whether operators such as dropout behave as in training on this thread. See [`set_training`].
#[inline]
pub fn is_training() -> bool {
    MODE.get().training
}

/// Switches recording on or off for this thread, and returns the setting before.
///
/// ```
/// # use ndweave_array::*;
/// assert!(!autograd::set_recording(true) && autograd::is_recording());
/// ```
pub fn set_recording(recording: bool) -> bool {
    MODE.replace(Mode {
        recording,
        ..MODE.get()
    })
    .recording
}

/// Switches training on or off for this thread, and returns the setting before.
///
/// ```
/// # use ndweave_array::*;
/// assert!(!autograd::set_training(true) && autograd::is_training());
/// ```
pub fn set_training(training: bool) -> bool {
    MODE.replace(Mode {
        training,
        ..MODE.get()
    })
    .training
}

/// Puts both switches back when it is dropped.
pub(crate) struct Scope(Mode);

impl Scope {
    #[inline]
    pub fn enter(recording: bool, training: bool) -> Self {
        Self(MODE.replace(Mode {
            recording,
            training,
        }))
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        MODE.set(self.0);
    }
}

/// Runs `body` with both switches set.
pub fn in_mode<R>(recording: bool, training: bool, body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(recording, training);
    body()
}

/// Runs `body` without recording, and with training as it is.
#[inline]
pub fn unrecorded<R>(body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(false, is_training());
    body()
}

/// Recorded calls are numbered as they are made, so each comes after its inputs.
static CLOCK: AtomicU64 = AtomicU64::new(1);

/// The number that the next recorded call will have.
#[inline]
pub(crate) fn now() -> u64 {
    CLOCK.load(Ordering::Relaxed)
}

/// Takes the number for a recorded call.
#[inline]
pub(crate) fn tick() -> u64 {
    CLOCK.fetch_add(1, Ordering::Relaxed)
}
