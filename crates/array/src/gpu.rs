//! All that depends on whether the GPU back end is built in.

#[cfg(feature = "cuda")]
pub use present::*;

#[cfg(not(feature = "cuda"))]
pub use absent::*;

#[cfg(feature = "cuda")]
mod present {
    use ndweave_cuda::Gpu;
    pub use ndweave_cuda::{allocate_pinned, count, search_packages_in};
    use ndweave_kernel::{Backend, Queue};
    use ndweave_layout::Result;

    pub fn backend(number: u32) -> Result<&'static dyn Backend> {
        Ok(Gpu::open(number)?)
    }

    /// Those of the GPUs that are in use.
    #[inline]
    pub fn queues() -> impl Iterator<Item = &'static dyn Queue> {
        Gpu::opened().map(|gpu| gpu as _)
    }

    pub fn memory_info(number: u32) -> Result<(usize, usize)> {
        Gpu::open(number)?.memory_info()
    }

    pub fn empty_cache(number: u32) -> Result<()> {
        Gpu::open(number)?.empty_cache()
    }
}

#[cfg(not(feature = "cuda"))]
mod absent {
    use ndweave_kernel::{Memory, Queue};
    use ndweave_layout::{Result, error};

    const REASON: &str = "ndweave was built without its `cuda` feature";

    pub fn count() -> Result<usize> {
        Err(error!(Device, "{REASON}"))
    }

    pub fn backend<T>(number: u32) -> Result<T> {
        Err(error!(Device, "gpu({number}) is not available: {REASON}"))
    }

    pub use {backend as empty_cache, backend as memory_info};

    pub fn queues() -> impl Iterator<Item = &'static dyn Queue> {
        std::iter::empty()
    }

    pub fn allocate_pinned(_bytes: usize, _zeroed: bool) -> Option<Memory> {
        None
    }

    /// There are no libraries to search for.
    pub fn search_packages_in(_folders: Vec<std::path::PathBuf>) {}
}
