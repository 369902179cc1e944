//! Which back end serves a device, and where new arrays go.

use std::cell::Cell;
use std::sync::LazyLock;

use ndweave_cpu::Cpu;
use ndweave_kernel::Backend;
use ndweave_layout::{Device, Result, ensure};

use crate::gpu;
use crate::pinned::Pinned;
use crate::runtime::{cpu_from_environment, finish_all};

pub(crate) static CPU: LazyLock<Cpu> = LazyLock::new(cpu_from_environment);

thread_local!(static CURRENT: Cell<Device> = const { Cell::new(Device::Cpu(0)) });

#[inline]
pub(crate) fn backend(device: Device) -> Result<&'static dyn Backend> {
    match device {
        Device::Gpu(number) => gpu::backend(number),
        Device::CpuPinned(_) => Ok(&Pinned),
        _ if device.is_host() => Ok(&*CPU),
        _ => unreachable!("no back end serves {device}"),
    }
}

/// Whether arrays can be made on the device.
pub fn is_available(device: Device) -> bool {
    backend(device).is_ok()
}

/// Whether arrays on these devices can be operands of one operator.
#[inline]
pub(crate) fn are_together(a: Device, b: Device) -> bool {
    a == b || a.is_host() && b.is_host()
}

#[inline]
pub(crate) fn check_together(a: Device, b: Device) -> Result<()> {
    ensure!(
        are_together(a, b),
        Device,
        "the operands are on {a} and {b}; copy one to the other's device"
    );
    Ok(())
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
    struct Restore(Device);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_current_device(self.0);
        }
    }
    let _restore = Restore(set_current_device(device));
    body()
}
