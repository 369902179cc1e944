//! The device on which a thread creates arrays, and what there is to know about GPUs.

use std::cell::Cell;

use ndweave_layout::{Device, Result};

use crate::runtime::{backend, finish_all, gpu, scoped};

thread_local!(static CURRENT: Cell<Device> = const { Cell::new(Device::Cpu(0)) });

/// Whether arrays can be made on the device.
pub fn is_available(device: Device) -> bool {
    backend(device).is_ok()
}

/// How many GPUs the NVIDIA driver has, or 0 without one. Asking starts the driver, which then does
/// not work in a forked child.
///
/// ```
/// # use ndweave_array::*;
/// let device = if num_gpus() > 0 { Device::Gpu(0) } else { Device::Cpu(0) };
/// with_device(device, || Array::ones(&[2], DType::F32))?;
/// # Ok::<(), Error>(())
/// ```
pub fn num_gpus() -> usize {
    gpu::count().unwrap_or(0)
}

/// The free and the total bytes of a GPU. What ndweave keeps for reuse is not free until
/// [`empty_cache`] gives it back.
///
/// ```
/// # use ndweave_array::*;
/// for number in 0..num_gpus() as u32 {
///     empty_cache(Device::Gpu(number))?;
///     let (free, total) = gpu_memory_info(number)?;
///     assert!(free <= total);
/// }
/// # Ok::<(), Error>(())
/// ```
pub fn gpu_memory_info(number: u32) -> Result<(usize, usize)> {
    gpu::memory_info(number).map_err(|error| error.named("gpu_memory_info"))
}

/// Waits for all work, and gives a GPU's memory that no array uses back to its driver. For any
/// other device it does nothing. See [`gpu_memory_info`].
pub fn empty_cache(device: Device) -> Result<()> {
    let Device::Gpu(number) = device else {
        return Ok(());
    };
    (finish_all("empty_cache").and_then(|()| gpu::empty_cache(number)))
        .map_err(|error| error.named("empty_cache"))
}

/// The device on which this thread creates arrays.
///
/// ```
/// # use ndweave_array::*;
/// assert_eq!(current_device(), Device::Cpu(0));
/// ```
pub fn current_device() -> Device {
    CURRENT.get()
}

/// Sets this thread's device, and returns the one before.
pub fn set_current_device(device: Device) -> Device {
    CURRENT.replace(device)
}

/// Runs `body` with `device` as the one on which this thread creates arrays.
///
/// ```
/// # use ndweave_array::*;
/// let a = with_device(Device::Cpu(1), || Array::zeros(&[2], DType::F32))?;
/// assert_eq!((a.device(), current_device()), (Device::Cpu(1), Device::Cpu(0)));
/// # Ok::<(), Error>(())
/// ```
pub fn with_device<R>(device: Device, body: impl FnOnce() -> R) -> R {
    let _device = scoped(&CURRENT, device);
    body()
}
