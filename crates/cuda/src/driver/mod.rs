//! Every call into NVIDIA's libraries, behind errors that say what failed.
//!
//! Whatever needs a context expects that of its device to be [current](Context::enter).

mod api;
pub mod blas;
pub mod compiler;
pub mod libraries;
mod module;
mod stream;

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use api::api;
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
pub use module::{LaunchGrid, Module};
use ndweave_layout::{Error, ErrorKind, Result, ensure};
pub use stream::{CudaStream, Event};

const OLDEST_VERSION: c_int = 12;
/// The last whose libraries are looked for by their numbered names.
const NEWEST_VERSION: c_int = 13;

/// Makes a call of the driver, and turns its status into an error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(($crate::driver::api().$function)($($argument),*), stringify!($function))
    };
}
use call;

#[inline]
fn check(status: CUresult, function: &str) -> Result<()> {
    match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(describe(status, function)),
    }
}

#[cold]
fn describe(status: CUresult, function: &str) -> Error {
    let mut text = null();
    // SAFETY: the driver gives a static string, or leaves the pointer null.
    let text = unsafe {
        (api().cuGetErrorString)(status, &mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
    };
    let kind = match status {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Device,
    };
    let (text, code) = (text.unwrap_or("unknown error".into()), status as u32);
    Error::new(
        kind,
        format!("{function} failed: {text} (CUDA error {code})"),
    )
}

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Whether this is a child of a process that had started the driver.
#[inline]
pub fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}

#[inline]
pub fn check_not_forked() -> Result<()> {
    ensure!(
        !is_forked(),
        Device,
        "CUDA does not work in a process that was forked after its parent had used or counted the \
         GPUs. Start the process with multiprocessing's \"spawn\" method, or keep it to the CPU."
    );
    Ok(())
}

#[derive(Clone, Copy)]
pub struct CudaDriver {
    /// The major version of CUDA that it supports.
    pub version: c_int,
    /// At least 1.
    pub devices: usize,
}

/// Loads and initialises the driver, once.
#[inline]
pub fn start() -> Result<CudaDriver> {
    static DRIVER: OnceLock<Result<CudaDriver>> = OnceLock::new();
    check_not_forked()?;
    DRIVER.get_or_init(initialise).clone()
}

fn initialise() -> Result<CudaDriver> {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            IS_FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler is a plain function that lives as long as this library is loaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    api::load()?;
    let (mut version, mut devices) = (0, 0);
    // SAFETY: each call gets a place for its answer.
    unsafe {
        call!(cuInit(0))?;
        call!(cuDriverGetVersion(&mut version))?;
        call!(cuDeviceGetCount(&mut devices))?;
    }
    let (version, devices) = (version / 1000, devices as usize);
    ensure!(
        version >= OLDEST_VERSION,
        Device,
        "the NVIDIA driver is for CUDA {version}; install one for CUDA {OLDEST_VERSION} or later"
    );
    ensure!(devices > 0, Device, "the NVIDIA driver finds no GPU");
    Ok(CudaDriver { version, devices })
}

/// A device's primary context, which other libraries in the process share.
#[derive(Clone, Copy)]
pub struct Context {
    handle: sys::CUcontext,
    device: sys::CUdevice,
    /// Such as 90, for compute capability 9.0.
    pub capability: c_int,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: the handle never changes, and the driver locks a context itself when threads share it.
unsafe impl Sync for Context {}

/// Keeps a context current, and then restores the one that the thread had.
pub struct Current {
    displaced: Option<sys::CUcontext>,
    _this_thread: PhantomData<*const ()>,
}

impl Context {
    pub fn primary(number: u32) -> Result<Self> {
        let (mut handle, mut device, mut major, mut minor) = (null_mut(), 0, 0, 0);
        let wanted = [
            (&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            (&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        ];
        // SAFETY: each call gets a place for its answer.
        unsafe {
            call!(cuDeviceGet(&mut device, number as c_int))?;
            for (answer, attribute) in wanted {
                call!(cuDeviceGetAttribute(answer, attribute, device))?;
            }
            call!(cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Self {
            handle,
            device,
            capability: major * 10 + minor,
        })
    }

    #[inline]
    pub fn enter(self) -> Result<Current> {
        check_not_forked()?;
        let mut before = null_mut();
        // SAFETY: the context is never released.
        unsafe {
            call!(cuCtxGetCurrent(&mut before))?;
            if before != self.handle {
                call!(cuCtxSetCurrent(self.handle))?;
            }
        }
        Ok(Current {
            displaced: (before != self.handle).then_some(before),
            _this_thread: PhantomData,
        })
    }

    /// Asks for direct access to another device's memory. Without it, copies go through the host.
    pub fn try_to_reach(self, peer: Self) {
        let mut can = 0;
        // SAFETY: both contexts are alive. A refusal, or access that was there already, is harmless.
        unsafe {
            if call!(cuDeviceCanAccessPeer(&mut can, self.device, peer.device)).is_ok() && can != 0
            {
                (api().cuCtxEnablePeerAccess)(peer.handle, 0);
            }
        }
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some(before) = self.displaced {
            // SAFETY: it was current on this thread. Null leaves the thread without a context.
            unsafe { (api().cuCtxSetCurrent)(before) };
        }
    }
}

/// The free and total bytes.
pub fn memory_info() -> Result<(usize, usize)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: there is a place for each answer.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total))? };
    Ok((free, total))
}

/// An address in a device's memory, which is a multiple of 256.
pub fn allocate(bytes: usize) -> Result<u64> {
    let mut address = 0;
    // SAFETY: there is a place for the answer.
    unsafe { call!(cuMemAlloc_v2(&mut address, bytes))? };
    Ok(address)
}

/// # Safety
///
/// [`allocate`] gave the address, and nothing uses it any more.
pub unsafe fn free(address: u64) -> Result<()> {
    // SAFETY: the address must be a live allocation that no queued work uses. The caller got it
    // from `allocate`, and has waited for its last use.
    unsafe { call!(cuMemFree_v2(address)) }
}

/// Locks pages of the host in place, for all devices.
///
/// # Safety
///
/// The pages are the caller's, and stay allocated until [`unpin`].
pub unsafe fn pin(pages: *mut u8, bytes: usize) -> Result<()> {
    let flags = sys::CU_MEMHOSTREGISTER_PORTABLE;
    // SAFETY: the driver keeps the range registered, so it must stay mapped. The caller owns the
    // pages, and frees them only after `unpin`.
    unsafe { call!(cuMemHostRegister_v2(pages.cast(), bytes, flags)) }
}

/// # Safety
///
/// The pages are [pinned](pin), and no copy uses them.
pub unsafe fn unpin(pages: *mut u8) -> Result<()> {
    // SAFETY: the range must be registered and idle. The caller passed this address to `pin`, and
    // has waited for every copy that used it.
    unsafe { call!(cuMemHostUnregister(pages.cast())) }
}
