//! Memory that passes to and from safe Rust, where only one side can use it at a time.

use std::sync::atomic::{Ordering, fence};

use ndweave_layout::{DType, Element, Layout, Result, Tuple, checked_size, ensure};

use super::{Copying, Ownership, Region};
use crate::Array;
use crate::host::check_element;

/// An ordinary, lazy array on the memory of `values`, which `layout` does not leave.
pub fn from_vec<T: Element>(mut values: Vec<T>, layout: &Layout) -> Result<Array> {
    let width = size_of::<T>() as isize;
    let strides: Vec<_> = (layout.strides.iter().map(|it| it.saturating_mul(width))).collect();
    let address = values.as_mut_ptr().wrapping_offset(layout.offset).cast();
    let mut region = Region::new(address, &layout.shape, Some(&strides), T::DTYPE)?;
    let is_inside =
        |span: std::ops::Range<isize>| span.start >= 0 && span.end as usize <= values.len();
    ensure!(
        checked_size(&layout.shape)? == 0 || is_inside(layout.span()),
        Index,
        "the shape {} with strides {} leaves its {} elements",
        Tuple(&layout.shape),
        Tuple(&layout.strides),
        values.len()
    );
    region.ownership = Ownership::Exclusive;
    // SAFETY: the elements lie in the vector, which is their owner and their only other user.
    unsafe { region.import(Copying::IfNeeded, Box::new(values)) }
}

/// Waits for an array that nothing else refers to, and borrows its memory from the lowest element
/// to the highest.
pub fn elements_mut<T: Element>(array: &mut Array) -> Result<&mut [T]> {
    super::Export::check(array)?;
    check_element::<T>(array.dtype())?;
    array.prepare_to_write()?;
    ensure!(
        array.is_only_handle() && !array.buffer().is_exposed(),
        Value,
        "a clone, a view or another library shares the array's memory; drop that, or use a copy"
    );
    // Whatever other threads issued came before they dropped their handles.
    fence(Ordering::Acquire);
    array.wait_to_write()?;
    if array.size() == 0 {
        return Ok(&mut []);
    }
    let span = array.layout().span();
    let start = array.buffer().address(false)?.cast::<T>();
    let (lowest, length) = (start.wrapping_offset(span.start), span.len());
    // SAFETY: the span lies in the buffer, which is initialised, and no work on it is left.
    unsafe { check_bools(lowest, length) }?;
    // SAFETY:
    // - Valid: the span lies in the buffer, which is initialised and aligned for its dtype.
    // - Exclusive: no work on the buffer is left, and new work needs the one handle, which is borrowed.
    Ok(unsafe { std::slice::from_raw_parts_mut(lowest, length) })
}

/// Refuses elements that are not valid values of `T`. Only a `bool` can be invalid: reinterpreted
/// memory can hold any byte where one belongs.
///
/// # Safety
///
/// `first` points to `length` initialised elements, which nothing writes during the call.
pub(crate) unsafe fn check_bools<T: Element>(first: *const T, length: usize) -> Result<()> {
    if T::DTYPE == DType::Bool {
        // SAFETY: a `bool` is one byte, so these are the bytes that the caller says are initialised
        // and unchanging. Any byte is a valid `u8`.
        let bytes = unsafe { std::slice::from_raw_parts(first.cast::<u8>(), length) };
        ensure!(
            bytes.iter().all(|&byte| byte <= 1),
            Value,
            "the array holds bytes other than 0 and 1; read it as uint8"
        );
    }
    Ok(())
}
