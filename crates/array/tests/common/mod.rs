//! Tests in one process share the runtime, so they take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_array::runtime::{JitPolicy, MAX_STEPS, SMALL_AT_MOST, Settings, configure};

pub const DEFAULT: Settings = Settings {
    threads: 2,
    serial: false,
    trace: false,
    small: SMALL_AT_MOST,
    window_steps: MAX_STEPS,
    machine_code: JitPolicy::WhenHot,
};

/// Gives the test a fresh engine to itself, for as long as it keeps the guard.
pub fn exclusive(settings: Settings) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    configure(settings);
    turn
}
