//! The lock and the checks under which a small step runs on the spot.

use ndweave_engine::DefaultFloatMode;

use super::{INLINE_COST, Settings, lock};
use crate::buffer::Buffer;
use crate::formula::{Kernel, Kernels};

/// A step with more elements gains too little from running directly to be worth the checks.
pub(crate) const SMALL_AT_MOST: usize = 4096;

/// Gives `run` its kernel, if a step of `size` elements would run at once on this thread. The flag
/// beside each buffer says whether it is written. While `run` runs, nothing else touches them.
#[inline(always)]
pub(crate) fn directly<'a, R>(
    size: usize,
    mut buffers: impl Iterator<Item = (&'a Buffer, bool)>,
    kernel: impl FnOnce(&mut Kernels) -> Option<&'static Kernel>,
    run: impl FnOnce(&Kernel) -> Option<R>,
) -> Option<R> {
    let mut runtime = lock();
    let Settings {
        serial,
        small,
        trace,
        ..
    } = runtime.launcher.settings;
    let is_free =
        |(buffer, writes): (&Buffer, bool)| !buffer.is_in_window() && buffer.is_ready(writes);
    let is_watched = trace || runtime.launcher.is_profiling;
    if serial
        || is_watched
        || runtime.launcher.held.is_some()
        || size > small
        || !buffers.all(is_free)
    {
        return None;
    }
    let kernel = kernel(&mut runtime.kernels).filter(|kernel| size * kernel.cost <= INLINE_COST)?;
    let _mode = DefaultFloatMode::enter();
    run(kernel).inspect(|_| runtime.launcher.launched += 1)
}
