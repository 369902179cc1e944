//! Which back end serves a device, and where new arrays go.

use std::cell::Cell;
use std::sync::LazyLock;

use ndweave_cpu::Cpu;
use ndweave_kernel::Backend;
use ndweave_layout::{Device, Result, ensure};

use crate::runtime::simd_limit;

pub(crate) static CPU: LazyLock<Cpu> = LazyLock::new(|| Cpu::new(simd_limit()));

thread_local!(static CURRENT: Cell<Device> = const { Cell::new(Device::Cpu(0)) });

#[inline]
pub(crate) fn backend(device: Device) -> Result<&'static dyn Backend> {
    ensure!(
        device.is_host(),
        Device,
        "{device} is not available: this version of ndweave has no GPU back end. \
         Use cpu(), or ask num_gpus() first."
    );
    Ok(&*CPU)
}

/// Checks that arrays on these devices can be operands of one operator.
#[inline]
pub(crate) fn check_together(a: Device, b: Device) -> Result<()> {
    let together = a == b || a.is_host() && b.is_host();
    ensure!(
        together,
        Device,
        "the operands are on {a} and {b}; copy one to the other's device"
    );
    Ok(())
}

/// How many GPUs arrays can live on. There is no GPU back end yet, so none.
///
/// ```
/// # use ndweave_array::*;
/// let device = if num_gpus() > 0 { Device::Gpu(0) } else { Device::Cpu(0) };
/// with_device(device, || Array::ones(&[2], DType::F32))?;
/// # Ok::<(), Error>(())
/// ```
pub fn num_gpus() -> usize {
    0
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
