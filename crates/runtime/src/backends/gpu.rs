//! The GPU back end, or errors that say it is not built in. No other file names the `cuda` crate.

#[cfg(feature = "cuda")]
pub use present::*;

#[cfg(not(feature = "cuda"))]
pub use absent::*;

#[cfg(feature = "cuda")]
mod present {
    use ndweave_cuda::Gpu;
    pub(crate) use ndweave_cuda::allocate_pinned;
    pub use ndweave_cuda::{count, search_packages_in};
    use ndweave_kernel::{Backend, Queue};
    use ndweave_layout::Result;

    pub(crate) fn backend(number: u32) -> Result<&'static dyn Backend> {
        Ok(Gpu::open(number)?)
    }

    /// The queues of the GPUs that are in use.
    #[inline]
    pub(crate) fn queues() -> impl Iterator<Item = &'static dyn Queue> {
        Gpu::opened().map(|gpu| gpu as _)
    }

    /// The free and the total bytes of a GPU.
    pub fn memory_info(number: u32) -> Result<(usize, usize)> {
        Gpu::open(number)?.memory_info()
    }

    /// Gives the blocks in a GPU's memory pool back to the driver.
    pub fn empty_cache(number: u32) -> Result<()> {
        Gpu::open(number)?.empty_cache()
    }
}

#[cfg(not(feature = "cuda"))]
mod absent {
    use ndweave_kernel::{Memory, Queue};
    use ndweave_layout::{Result, error};

    const REASON: &str = "ndweave was built without its `cuda` feature";

    /// Fails, saying why there are no GPUs.
    pub fn count() -> Result<usize> {
        Err(error!(Device, "{REASON}"))
    }

    /// Fails, as every call for a particular GPU does.
    pub fn backend<T>(number: u32) -> Result<T> {
        Err(error!(Device, "gpu({number}) is not available: {REASON}"))
    }

    pub use {backend as empty_cache, backend as memory_info};

    pub(crate) fn queues() -> impl Iterator<Item = &'static dyn Queue> {
        std::iter::empty()
    }

    pub(crate) fn allocate_pinned(_bytes: usize, _zeroed: bool) -> Option<Memory> {
        None
    }

    /// Does nothing, since there are no libraries to search for.
    pub fn search_packages_in(_folders: Vec<std::path::PathBuf>) {}
}
