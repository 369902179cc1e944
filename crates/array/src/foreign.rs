//! Arrays over memory that ndweave did not allocate.

use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_kernel::Memory;
use ndweave_layout::{DType, Device, Layout, Result, Shape, checked_size, ensure};

use crate::Array;
use crate::array::operator;
use crate::buffer::Origin;
use crate::exchange::Tenure;

pub(crate) type Owner = Box<dyn Any + Send>;

/// Owners whose memory is no longer used. Their destructors may take any lock, Python's included,
/// so they run neither on a worker nor under a lock of ours.
static RETIRED: Mutex<Vec<Owner>> = Mutex::new(Vec::new());
static ANY_RETIRED: AtomicBool = AtomicBool::new(false);

pub(crate) fn retired() -> MutexGuard<'static, Vec<Owner>> {
    RETIRED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops the retired owners, unless this thread is running a task. The caller holds no lock.
#[inline]
pub(crate) fn reap() {
    if ANY_RETIRED.load(Ordering::Acquire) && !ndweave_engine::inside_task() {
        drop_retired();
    }
}

/// An owner may hold an export of another foreign array, and so on, so this must not recurse.
#[cold]
fn drop_retired() {
    thread_local!(static IS_REAPING: Cell<bool> = const { Cell::new(false) });
    struct Done;
    impl Drop for Done {
        fn drop(&mut self) {
            IS_REAPING.set(false);
        }
    }
    if IS_REAPING.replace(true) {
        return;
    }
    let _done = Done;
    while ANY_RETIRED.swap(false, Ordering::AcqRel) {
        let owners = std::mem::take(&mut *retired());
        drop(owners);
    }
}

/// Calls [`reap`] when dropped.
pub(crate) struct Reaper;

impl Drop for Reaper {
    fn drop(&mut self) {
        reap();
    }
}

/// # Safety
///
/// `token` is the address of a leaked `Box<Owner>`, and is used only this once.
unsafe fn retire(_: NonNull<u8>, token: usize) {
    // SAFETY: the caller's promise.
    retired().push(*unsafe { Box::from_raw(token as *mut Owner) });
    ANY_RETIRED.store(true, Ordering::Release);
}

/// An array with `layout`, whose offset is ignored, on memory that starts at its lowest element.
///
/// # Safety
///
/// `lowest` is aligned for `dtype`. Until `owner` is dropped, the elements are initialised and
/// valid for what `tenure` allows.
pub(crate) unsafe fn wrap(
    lowest: NonNull<u8>,
    layout: Layout,
    dtype: DType,
    device: Device,
    tenure: Tenure,
    owner: Owner,
) -> Result<Array> {
    // Declared first, so that after an error it drops the owner that `memory` retires.
    let _reaper = Reaper;
    let token = Box::into_raw(Box::new(owner)).expose_provenance();
    // SAFETY: the memory is valid for as long as the owner lives, and `retire` gets the token that
    // it expects.
    let memory = unsafe { Memory::new(lowest, token, retire) };
    Array::laid_over(layout, dtype, device, Origin::Foreign(tenure), Some(memory))
}

impl Array {
    /// Wraps row-major host memory without copying it.
    ///
    /// Other code may read and write that memory between calls: every call that touches the array
    /// finishes before it returns. `owner` is dropped, on a thread that calls ndweave, once the
    /// array and its views are gone.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `data` is valid for reads and writes of that many initialised
    /// elements, and no other code touches them during a call that involves the array.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let mut samples = [1f32, 2., 3.];
    /// // SAFETY: `samples` outlives the array, and is not touched while the array is in use.
    /// let mut a = unsafe { Array::from_raw_parts(samples.as_mut_ptr().cast(), &[3], DType::F32, ())? };
    /// a *= 2;
    /// drop(a);
    /// assert_eq!(samples, [2., 4., 6.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn from_raw_parts(
        data: *mut u8,
        shape: &[usize],
        dtype: DType,
        owner: impl Any + Send,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::from_raw_parts_on(Device::default(), data, shape, dtype, owner) }
    }

    /// As [`Array::from_raw_parts`], on any device whose memory is main memory.
    ///
    /// # Safety
    ///
    /// As for that.
    #[doc(hidden)]
    pub unsafe fn from_raw_parts_on(
        device: Device,
        data: *mut u8,
        shape: &[usize],
        dtype: DType,
        owner: impl Any + Send,
    ) -> Result<Self> {
        operator("from_raw_parts", &[], || {
            let size = dtype.size();
            let is_usable = !data.is_null() && data.addr().is_multiple_of(size);
            ensure!(
                is_usable,
                Value,
                "{dtype} needs a non-null address that is a multiple of {size}, not {data:p}"
            );
            checked_size(shape)?;
            let (layout, owner) = (Layout::dense(Shape::from_slice(shape)), Box::new(owner));
            // SAFETY: the address has been checked, and the rest is the caller's promise.
            unsafe {
                let data = NonNull::new_unchecked(data);
                wrap(data, layout, dtype, device, Tenure::Shared, owner)
            }
        })
    }
}
