//! Turns the library's errors, panics and warnings into Python's, and releases the GIL during
//! waits.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ndweave_layout::{Error, ErrorKind, Result, error, panic_message};
use pyo3::prelude::*;

thread_local! {
    /// An exception that Python raised inside a call into the library, on its way back out.
    static PENDING_EXCEPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// An error that carries `exception` through the library, for [`raise`] to raise again.
pub fn pass(exception: PyErr) -> Error {
    PENDING_EXCEPTION.set(Some(exception));
    error!(Interrupted, "interrupted")
}

/// The exception for an error: an `MXNetError` that is also the built-in type that fits.
#[cold]
pub fn raise(error: Error) -> PyErr {
    if let Some(exception) = PENDING_EXCEPTION.take() {
        return exception;
    }
    let class = match error.kind() {
        ErrorKind::Shape | ErrorKind::DType | ErrorKind::Value | ErrorKind::Format => "_ValueError",
        ErrorKind::Index => "_IndexError",
        ErrorKind::Axis => "_AxisError",
        ErrorKind::Overflow => "_OverflowError",
        ErrorKind::Linalg => "_LinAlgError",
        ErrorKind::Argument => "_TypeError",
        ErrorKind::OutOfMemory => "_MemoryError",
        ErrorKind::Io(std::io::ErrorKind::NotFound) => "_FileNotFoundError",
        ErrorKind::Io(std::io::ErrorKind::PermissionDenied) => "_PermissionError",
        ErrorKind::Io(_) => "_OSError",
        _ => "MXNetError",
    };
    raise_as(class, &error)
}

/// The exception of a class in `ndweave.base`.
#[cold]
pub fn raise_as(class: &str, error: &Error) -> PyErr {
    crate::shutdown::protect_thread();
    Python::attach(|py| {
        let exception = py
            .import("ndweave.base")
            .and_then(|base| base.call_method1(class, (error.to_string(),)));
        exception.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Calls the library. Its errors, and any panic, become exceptions that `except Exception` catches.
#[inline]
pub fn guard<R>(call: impl FnOnce() -> Result<R>) -> PyResult<R> {
    crate::shutdown::protect_thread();
    crate::adoption::adopt_abandoned();
    ndweave_array::runtime::check_memory().map_err(raise)?;
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(outcome) => outcome.map_err(raise),
        Err(panic) => Err(raise(error!(
            Task,
            "this is a bug in ndweave: {}",
            panic_message(&*panic)
        ))),
    }
}

/// Lets other Python threads run during a wait, and Ctrl-C end it.
pub fn wait_without_gil(wait: &(dyn Fn(Duration) -> bool + Sync)) -> Result<()> {
    const POLL_INTERVAL: Duration = Duration::from_millis(50);
    let outcome = Python::try_attach(|py| {
        while !py.detach(|| wait(POLL_INTERVAL)) {
            py.check_signals().map_err(pass)?;
        }
        Ok(())
    });
    // The thread has let go of the GIL already, and the interpreter is shutting down.
    outcome.unwrap_or_else(|| {
        while !wait(POLL_INTERVAL) {}
        Ok(())
    })
}

/// Gives a `RuntimeWarning` at the line that called the library.
pub fn warn(message: &str) -> Result<()> {
    let outcome = Python::try_attach(|py| {
        let category = py.get_type::<pyo3::exceptions::PyRuntimeWarning>();
        let warnings = py.import("warnings")?;
        warnings.call_method1("warn", (message, category)).map(drop)
    });
    outcome.unwrap_or(Ok(())).map_err(pass)
}

/// The name of an object's type, for a message.
pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object
        .get_type()
        .name()
        .map_or_else(|_| "?".into(), |name| name.to_string())
}
