//! The profiler, as a front end controls and reads it.

use std::sync::Arc;

use ndweave_layout::Result;

use crate::launcher::timing::{EPOCH, recorded};
pub use crate::launcher::timing::{Profile, Span, Total};

/// Runs `body`, in which another library computes on this thread. The trace and the profile show it
/// as they would a kernel.
pub fn outside<R>(describe: impl FnOnce() -> String, reason: &str, body: impl FnOnce() -> R) -> R {
    if super::direct::is_active() {
        return body();
    }
    let (is_tracing, is_profiling) = {
        let scheduler = super::lock();
        (
            scheduler.launcher.settings.trace,
            scheduler.launcher.is_profiling,
        )
    };
    if !(is_tracing || is_profiling) {
        return body();
    }
    let label = Arc::from(describe());
    if is_tracing {
        crate::launcher::trace(&label, reason);
    }
    let start = EPOCH.elapsed();
    let result = body();
    if is_profiling {
        let (length, _scheduler) = (EPOCH.elapsed() - start, super::lock());
        recorded().add(&label, false, start, length);
    }
    result
}

/// Switches recording on or off, for the calls that follow.
pub fn set_profiling(is_on: bool) -> Result<()> {
    super::issue(|scheduler| {
        scheduler.deactivate_shards();
        scheduler.close_all("profiler");
        scheduler.launcher.is_profiling = is_on;
        Ok(())
    })
}

/// Waits for all work, and lets `action` read or clear what has been recorded. It calls nothing
/// else of the library.
pub fn with_profile<R>(action: impl FnOnce(&mut Profile) -> R) -> Result<R> {
    let _scheduler = super::blocking::drain("profiler")?;
    Ok(action(&mut recorded()))
}
