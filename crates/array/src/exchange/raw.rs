//! Arrays over memory that ndweave did not allocate.

use std::any::Any;
use std::ptr::NonNull;

use ndweave_layout::{DType, Device, Layout, Result, Shape, checked_size, ensure};

use crate::Array;
use crate::array::operator;
use crate::runtime::foreign::{self, Owner};
use crate::runtime::{Origin, Ownership};

/// An array with `layout`, whose offset is ignored, on memory that starts at its lowest element.
///
/// # Safety
///
/// `lowest` is aligned for `dtype`. Until `owner` is dropped, the elements are initialised and
/// valid for what `ownership` allows.
pub(crate) unsafe fn wrap(
    lowest: NonNull<u8>,
    layout: Layout,
    dtype: DType,
    device: Device,
    ownership: Ownership,
    owner: Owner,
) -> Result<Array> {
    // Declared first, so that after an error it drops the owner that `memory` retires.
    let _drop_retired = foreign::DropRetired;
    // SAFETY: the block must be initialised and valid until `owner` is dropped, for the bytes that
    // it is used for. Those are the layout's elements, which our caller vouches for.
    let memory = unsafe { foreign::memory_at(lowest, owner) };
    Array::laid_over(
        layout,
        dtype,
        device,
        Origin::Foreign(ownership),
        Some(memory),
    )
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
        // SAFETY: our caller vouches that `data` is valid and untouched by other code, as this
        // needs, and the default device's memory is main memory.
        unsafe { Self::from_raw_parts_on(Device::default(), data, shape, dtype, owner) }
    }

    /// As [`Array::from_raw_parts`], on any device whose memory is main memory.
    ///
    /// # Safety
    ///
    /// The obligations are those of [`Array::from_raw_parts`].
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
            let is_usable = !data.is_null() && data.addr().is_multiple_of(dtype.alignment());
            ensure!(
                is_usable,
                Value,
                "{dtype} needs a non-null address that is a multiple of {size}, not {data:p}"
            );
            checked_size(shape)?;
            let (layout, owner) = (Layout::dense(Shape::from_slice(shape)), Box::new(owner));
            // SAFETY: the address has just been checked to be non-null and aligned. Our caller
            // vouches that the elements are initialised, and valid until `owner` is dropped.
            unsafe {
                let data = NonNull::new_unchecked(data);
                wrap(data, layout, dtype, device, Ownership::Shared, owner)
            }
        })
    }
}
