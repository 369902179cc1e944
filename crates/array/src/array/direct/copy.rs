//! Copies and fills of vectors and contiguous arrays within one dtype, which need no kernel.

use std::iter::once;

use ndweave_layout::{DType, Device, Scalar, are_equal, checked_size};

use super::is_small;
use super::items::{Items, copy_items, with_bits_type};
use crate::array::{Arg, Array};
use crate::runtime::{self, Access};

#[inline(always)]
fn are_real(value: Scalar, dtype: DType) -> bool {
    !value.is_complex() && !dtype.is_complex()
}

/// # Safety
///
/// The items are elements of an array of that real dtype, which nothing else is using.
#[inline(always)]
unsafe fn fill(to: Items, value: Scalar, dtype: DType) {
    let bits = value.to_bits(dtype);
    // SAFETY: `T` has the size of an element, and the caller gives each item.
    with_bits_type!(dtype.size(), T => unsafe {
        match to.is_contiguous() {
            true => std::slice::from_raw_parts_mut(to.first.cast(), to.count).fill(bits as T),
            false => (0..to.count).for_each(|at| to.at(at).cast::<T>().write(bits as T)),
        }
    })
}

/// # Safety
///
/// Both are equally many elements of one size, which nothing else is using or, in `from`, writing.
/// They overlap only if both are contiguous.
#[inline(always)]
unsafe fn copy(from: Items, to: Items) {
    // SAFETY: the caller gives each item, and `copy_from` allows an overlap.
    unsafe {
        match from.is_contiguous() && to.is_contiguous() {
            true => to.first.copy_from(from.first, to.count * to.bytes),
            false => copy_items(to.bytes, (0..to.count).map(|at| (from.at(at), to.at(at)))),
        }
    }
}

impl Array {
    #[inline(always)]
    fn is_small_run(&self) -> bool {
        self.is_dense_on_host()
            && (self.is_contiguous() || self.ndim() == 1)
            && is_small(self.size())
    }

    /// [`Array::full`], on that device.
    #[inline]
    pub(crate) fn full_directly(
        shape: &[usize],
        value: Scalar,
        dtype: DType,
        device: Device,
    ) -> Option<Self> {
        let size = checked_size(shape).ok().filter(|&it| is_small(it))?;
        are_real(value, dtype).then_some(())?;
        // No buffer is shared yet, so this only asks whether small work may skip the trace.
        (device.is_host() && runtime::direct_access(size, || []).is_some()).then_some(())?;
        let result = Self::small_result(shape, dtype, device).ok()?;
        // SAFETY: nothing else knows of the result yet.
        unsafe { fill(Items::of(&result, shape.len())?, value, dtype) };
        Some(result)
    }

    /// [`Array::copy`].
    #[inline]
    pub(crate) fn copy_directly(&self) -> Option<Self> {
        (self.is_small_run() && self.batch_axis() == 0).then_some(())?;
        let result = Self::small_result(self.shape(), self.dtype(), self.device()).ok()?;
        let read = || once((self.buffer(), Access::Read));
        let _access = runtime::direct_access(self.size(), read)?;
        let (from, to) = (
            Items::of(self, self.ndim())?,
            Items::of(&result, self.ndim())?,
        );
        // SAFETY: the two have one shape and dtype. The access covers the source, and nothing else
        // knows of the result yet.
        unsafe { copy(from, to) };
        Some(result)
    }

    /// [`Array::assign`]. The caller has prepared the array for a write.
    #[inline]
    pub(crate) fn assign_directly(&self, value: Arg<'_>) -> Option<()> {
        let is_usable = |values: &Self| {
            values.is_small_run()
                && values.dtype() == self.dtype()
                && are_equal(values.shape(), self.shape())
                && (values.is_contiguous() && self.is_contiguous() || !values.may_meet(self))
        };
        (self.is_small_run() && value.array().is_none_or(is_usable)).then_some(())?;
        let read = value.array().map(|it| (it.buffer(), Access::Read));
        let accesses = || {
            read.into_iter()
                .chain(once((self.buffer(), Access::Update)))
        };
        let _access = runtime::direct_access(self.size(), accesses)?;
        let to = Items::of(self, self.ndim())?;
        // SAFETY: the access covers both, and `is_usable` has checked their shapes, dtypes and overlap.
        unsafe {
            match value {
                Arg::Array(values) => copy(Items::of(values, self.ndim())?, to),
                Arg::Scalar(value) if are_real(value, self.dtype()) => {
                    fill(to, value, self.dtype())
                }
                _ => return None,
            }
        }
        Some(())
    }
}
