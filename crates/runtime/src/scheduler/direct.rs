//! The short path for a small step whose buffers no pending work uses: it runs on the spot.

use ndweave_engine::DefaultFloatMode;
use ndweave_kernel::Backend;

use super::lock;
use crate::buffer::Buffer;
use crate::launcher::INLINE_COST;
use crate::settings::Settings;
use crate::work::{Kernel, KernelKey, KernelSource};

/// A step with more elements gains too little from running directly to be worth the checks.
pub const SMALL_AT_MOST: usize = 4096;

/// Gives `run` its kernel, if a step of `size` elements would run at once on this thread. The flag
/// beside each buffer says whether it is written. While `run` runs, nothing else touches them.
#[inline(always)]
pub fn run_directly<'a, R>(
    size: usize,
    mut buffers: impl Iterator<Item = (&'a Buffer, bool)>,
    (op, key, backend): (&dyn KernelSource, KernelKey, &dyn Backend),
    run: impl FnOnce(&Kernel) -> Option<R>,
) -> Option<R> {
    let mut scheduler = lock();
    let Settings {
        serial,
        small,
        trace,
        ..
    } = scheduler.launcher.settings;
    let is_free = |(buffer, writes): (&Buffer, bool)| {
        !buffer.is_in_window() && buffer.is_ready(writes) && !(writes && buffer.is_borrowed())
    };
    let is_watched = trace || scheduler.launcher.is_profiling;
    if serial
        || is_watched
        || scheduler.launcher.deferred.is_some()
        || size > small
        || !buffers.all(is_free)
    {
        return None;
    }
    let kernel = scheduler.kernels.get(op, key, backend).ok();
    let kernel = kernel.filter(|kernel| size * kernel.cost <= INLINE_COST)?;
    let _mode = DefaultFloatMode::enter();
    run(kernel).inspect(|_| scheduler.launcher.launched += 1)
}
