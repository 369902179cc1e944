//! Handlers that run when the process exits.

/// Runs `handler` at a normal exit, before those that were registered earlier.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: `atexit` needs a function that is still there at exit. This one is part of the
    // library, and the C runtime calls it early if the library is unloaded first.
    unsafe { libc::atexit(handler) };
}
