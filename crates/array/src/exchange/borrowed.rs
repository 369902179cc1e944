//! Borrowing an array's elements as a Rust slice, without a copy.

use std::ops::Deref;
use std::ptr::NonNull;

use ndweave_layout::{Element, Result, ensure};

use super::owned::{check_bools, elements_mut};
use crate::Array;
use crate::array::operator;
use crate::host::check_element;

/// An array's elements, borrowed for reading. It dereferences to a slice. See [`Array::as_slice`].
pub struct SliceGuard<T> {
    elements: NonNull<[T]>,
    /// Its buffer counts this guard as a borrow. As a handle, it also keeps the memory from being freed,
    /// donated to a result or reused.
    array: Array,
}

// SAFETY: the guard gives only shared access to the elements, as a `&[T]` does, and dropping it
// changes only atomic counts.
unsafe impl<T: Sync> Send for SliceGuard<T> {}
// SAFETY: all that `&SliceGuard` gives is a `&[T]`.
unsafe impl<T: Sync> Sync for SliceGuard<T> {}

impl<T> Deref for SliceGuard<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY:
        // - Valid: `as_slice` checked the dtype, and any `bool`s. The elements of a contiguous array
        //   lie inside its buffer, which is initialised and aligned for that dtype.
        // - Unchanged: `as_slice` waited for earlier writes and refused memory that other libraries
        //   share. While this guard is counted, the runtime refuses writes and `Export::new` fails.
        // - Alive: `self.array` holds the buffer.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> AsRef<[T]> for SliceGuard<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<'a, T> IntoIterator for &'a SliceGuard<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for SliceGuard<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}

impl<T> Drop for SliceGuard<T> {
    fn drop(&mut self) {
        self.array.buffer().end_borrow();
    }
}

fn check_is_one_slice<T: Element>(array: &Array) -> Result<()> {
    check_element::<T>(array.dtype())?;
    ensure!(
        array.device().is_host(),
        Device,
        "the elements of an array on {} are not in main memory; use `to_vec`",
        array.device()
    );
    ensure!(
        array.is_contiguous(),
        Value,
        "{array:?} is not contiguous, so its elements are not a slice; borrow a `copy`, or use `to_vec`"
    );
    Ok(())
}

impl Array {
    /// Waits for a contiguous array in main memory, and borrows its elements without a copy.
    ///
    /// While the guard lives, operators may read the array as usual. A call that would write to its
    /// buffer returns an error at once and changes nothing, from any thread and through any view, so
    /// nothing ever waits for a guard.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = array![1f32, 2., 3.] * 2;
    /// let elements = a.as_slice::<f32>()?;
    /// assert!(a.slice(1..)?.fill(0).is_err());
    /// assert_eq!(*elements, [2., 4., 6.]);
    /// drop(elements);
    /// a.fill(0)?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, or the array is sparse, on a GPU, not contiguous, or on memory that
    /// another library may write. [`Array::to_vec`] reads any array.
    pub fn as_slice<T: Element>(&self) -> Result<SliceGuard<T>> {
        operator("as_slice", &[self], || {
            check_is_one_slice::<T>(self)?;
            let buffer = self.buffer();
            // The guard is counted before the wait, which takes the lock that guards the buffer. A write
            // or an export checks the count under or after that lock. So either it came first, and is
            // waited for or refused below, or it sees the count and is itself refused.
            buffer.begin_borrow();
            let mut guard = SliceGuard {
                elements: NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
                array: self.clone(),
            };
            self.wait_to_read()?;
            ensure!(
                !buffer.is_exposed(),
                Value,
                "another library shares the array's memory and may write to it; use `to_vec`"
            );
            if self.size() > 0 {
                let start = buffer.address(false)?.cast::<T>();
                let first = start.wrapping_offset(self.layout().offset);
                // SAFETY: the array's elements are initialised, and the reasons given in `deref`
                // already keep writers away.
                unsafe { check_bools(first, self.size()) }?;
                let first = NonNull::new(first).expect("memory has an address");
                guard.elements = NonNull::slice_from_raw_parts(first, self.size());
            }
            Ok(guard)
        })
    }

    /// Waits for a contiguous array in main memory, and borrows its elements for writing. The tape
    /// does not record such writes.
    ///
    /// Any handle can read or write an array, so this must be the only one. An array with a live
    /// clone, view or [`SliceGuard`] is refused, as is whatever [`Array::as_slice`] refuses.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let mut a = array![3, 1, 2];
    /// a.as_slice_mut::<i32>()?.sort();
    /// let tail = a.slice(1..)?;
    /// assert!(a.as_slice_mut::<i32>().is_err());
    /// assert_eq!(tail.to_vec::<i32>()?, [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        const NAME: &str = "as_slice_mut";
        operator(NAME, &[self], || check_is_one_slice::<T>(self))?;
        elements_mut(self).map_err(|error| error.named(NAME))
    }
}
