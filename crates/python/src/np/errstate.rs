//! Whether `errstate` or `seterr` asks for more than a warning, which only NumPy can give.

use std::sync::{Mutex, OnceLock};

use pyo3::prelude::*;
use pyo3::types::PyCFunction;

use crate::once::Once;

const MODULE: &str = "ndweave.np._errstate";

/// NumPy's function that gives the error state, and the first state seen that traps nothing.
static DEFAULT_STATE: OnceLock<(Py<PyAny>, Py<PyAny>)> = OnceLock::new();

/// Every operator asks this, so the usual answer costs one call and takes no lock.
#[inline(always)]
pub fn traps_errors(py: Python<'_>) -> PyResult<bool> {
    match DEFAULT_STATE.get() {
        Some((current, usual)) if current.bind(py).call0()?.is(usual) => Ok(false),
        _ => traps_errors_slow_path(py),
    }
}

#[inline(never)]
fn traps_errors_slow_path(py: Python<'_>) -> PyResult<bool> {
    static CURRENT: Once<Py<PyAny>> = Once::new();
    static TRAPS: Once<Py<PyAny>> = Once::new();
    /// The state that was seen last, and the answer for it.
    static LAST: Mutex<Option<(Py<PyAny>, bool)>> = Mutex::new(None);
    let current = CURRENT.import(py, MODULE, "current_state")?;
    let state = current.call0()?;
    let known = LAST.lock().ok().and_then(|last| {
        let (seen, answer) = last.as_ref()?;
        seen.is(&state).then_some(*answer)
    });
    if let Some(answer) = known {
        return Ok(answer);
    }
    let answer = TRAPS.import(py, MODULE, "traps")?.call0()?.is_truthy()?;
    // NumPy 1 gives its state from Python code, and the fast path must not run any: see `shutdown`.
    if !answer && current.is_instance_of::<PyCFunction>() {
        _ = DEFAULT_STATE.set((current.clone().unbind(), state.clone().unbind()));
    }
    // The older state is dropped after the lock is released, since that may run Python.
    let _older = LAST
        .lock()
        .map(|mut it| it.replace((state.unbind(), answer)));
    Ok(answer)
}
