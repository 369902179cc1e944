//! Errors, pointers and codes at the boundary.

use std::ffi::{CStr, CString};
pub use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ndweave_array::autograd::GradReq;
pub use ndweave_array::{Array, DType, Device, Error, Result, Storage, with_device};
use ndweave_layout::{ErrorKind, Shape, panic_message};
pub use ndweave_layout::{ensure, error};

pub use crate::array::{array, arrays, new_handle};
use crate::returned::with_thread_results;
pub use crate::returned::{Returned, Slot};
pub use crate::types::*;

/// Runs the body of a call. An error or a panic becomes -1 and this thread's last error.
#[inline]
pub fn guard(name: &'static str, body: impl FnOnce() -> Result<()>) -> c_int {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        crate::process::follow_shape_mode();
        body()
    }));
    match outcome {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => fail(name, error),
        Err(panic) => fail(
            name,
            error!(Task, "a bug in ndweave: {}", panic_message(&*panic)),
        ),
    }
}

/// The operators of MXNet's `np` that check the values in their arrays.
const CHECKING_VALUES: &[&str] = &[
    "npi_bernoulli",
    "npi_exponential",
    "npi_normal",
    "npi_normal_n",
    "npi_pareto",
    "npi_powerd",
    "npi_rayleigh",
    "npi_weibull",
    "npx_constraint_check",
];

#[cold]
fn fail(name: &'static str, error: Error) -> c_int {
    // MXNet's Python package chooses the exception's class from the first word of the message.
    // These are the errors for which MXNet does not use `MXNetError`.
    let class = match (error.kind(), error.operator()) {
        (ErrorKind::Index, "gather_nd") => "IndexError",
        (ErrorKind::Shape, _) if name == "MXNDArrayReshape64" => "ValueError",
        (ErrorKind::Value, operator)
            if CHECKING_VALUES.contains(&operator.trim_start_matches('_')) =>
        {
            "ValueError"
        }
        _ => "MXNetError",
    };
    let error = if error.operator().is_empty() {
        error.named(name)
    } else {
        error
    };
    set_last_error(c_string(&format!("{class}: {error}")));
    -1
}

fn set_last_error(message: CString) {
    with_thread_results(|kept| kept.error = message);
}

/// The message of the latest call that failed on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn MXGetLastError() -> *const c_char {
    with_thread_results(|kept| kept.error.as_ptr())
}

/// The same as `MXGetLastError`.
#[unsafe(no_mangle)]
pub extern "C" fn NNGetLastError() -> *const c_char {
    MXGetLastError()
}

/// Sets what `MXGetLastError` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NNAPISetLastError(message: *const c_char) {
    set_last_error(c_string(text(message).unwrap_or_default()));
}

pub fn not_implemented() -> Error {
    error!(Value, "this is not implemented in ndweave")
}

#[cold]
pub fn null() -> Error {
    error!(Argument, "a pointer or a handle is null")
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// A place for a result. Taking it before the work means that nothing leaks if it is null.
#[inline]
pub unsafe fn place<'a, T>(pointer: *mut T) -> Result<&'a mut std::mem::MaybeUninit<T>> {
    pointer
        .cast::<std::mem::MaybeUninit<T>>()
        .as_mut()
        .ok_or_else(null)
}

#[inline]
pub unsafe fn put<T>(pointer: *mut T, value: T) -> Result<()> {
    place(pointer)?.write(value);
    Ok(())
}

/// Moves `value` behind a new handle.
pub unsafe fn give<T>(out: *mut *mut c_void, value: T) -> Result<()> {
    place(out)?.write(Box::into_raw(Box::new(value)).cast());
    Ok(())
}

#[inline]
pub unsafe fn behind<'a, T>(handle: *mut c_void) -> Result<&'a T> {
    handle.cast::<T>().as_ref().ok_or_else(null)
}

pub unsafe fn behind_mut<'a, T>(handle: *mut c_void) -> Result<&'a mut T> {
    handle.cast::<T>().as_mut().ok_or_else(null)
}

/// Takes back what is behind a handle, unless that is null.
#[inline]
pub unsafe fn take<T>(handle: *mut c_void) -> Option<Box<T>> {
    (!handle.is_null()).then(|| Box::from_raw(handle.cast()))
}

#[inline]
pub unsafe fn free<T>(handle: *mut c_void) -> Result<()> {
    drop(take::<T>(handle));
    Ok(())
}

#[inline]
fn length<T>(count: impl TryInto<usize>) -> Result<usize> {
    let fits = |count: &usize| *count <= isize::MAX as usize / size_of::<T>();
    count
        .try_into()
        .ok()
        .filter(fits)
        .ok_or_else(|| error!(Value, "a count is negative or too large"))
}

/// An empty list may be null.
#[inline]
pub unsafe fn list<'a, T>(pointer: *const T, count: impl TryInto<usize>) -> Result<&'a [T]> {
    match length::<T>(count)? {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null()),
        count => Ok(std::slice::from_raw_parts(pointer, count)),
    }
}

pub unsafe fn list_mut<'a, T>(pointer: *mut T, count: impl TryInto<usize>) -> Result<&'a mut [T]> {
    match length::<T>(count)? {
        0 => Ok(&mut []),
        _ if pointer.is_null() => Err(null()),
        count => Ok(std::slice::from_raw_parts_mut(pointer, count)),
    }
}

pub unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    let text = CStr::from_ptr(pointer.as_ref().map(|_| pointer).ok_or_else(null)?);
    text.to_str()
        .map_err(|_| error!(Value, "{text:?} is not UTF-8"))
}

pub unsafe fn texts<'a>(
    pointer: *const *const c_char,
    count: impl TryInto<usize>,
) -> Result<Vec<&'a str>> {
    list(pointer, count)?.iter().map(|&it| text(it)).collect()
}

/// An integer of the ABI, in which a shape is written.
pub trait Code: Copy + Into<i64> + TryFrom<i64> + 'static {}
impl Code for u32 {}
impl Code for i32 {}
impl Code for i64 {}

pub fn narrow<T: Code>(value: i64) -> Result<T> {
    T::try_from(value).map_err(|_| {
        let wider = if value < 0 { "Ex" } else { "Ex64" };
        error!(Shape, "this form of the call cannot express {value} in a shape; use the one that ends with {wider}")
    })
}

pub unsafe fn shape<T: Code>(extents: *const T, rank: impl TryInto<usize>) -> Result<Shape> {
    let extent = |&code: &T| {
        let code: i64 = code.into();
        usize::try_from(code).map_err(|_| error!(Shape, "an array cannot have an extent of {code}"))
    };
    list(extents, rank)?.iter().map(extent).collect()
}

pub fn device(kind: c_int, id: c_int) -> Result<Device> {
    let codes = u32::try_from(kind).ok().zip(u32::try_from(id).ok());
    codes
        .and_then(|(kind, id)| Device::from_codes(kind, id))
        .ok_or_else(|| error!(Device, "there is no device of type {kind} and number {id}"))
}

pub fn dtype(code: c_int) -> Result<DType> {
    usize::try_from(code)
        .ok()
        .and_then(DType::from_code)
        .ok_or_else(|| error!(DType, "no dtype has the code {code}"))
}

pub fn dtype_code(dtype: Option<DType>) -> c_int {
    dtype.and_then(DType::code).map_or(-1, |code| code as c_int)
}

pub fn storage(code: c_int) -> Result<Storage> {
    usize::try_from(code)
        .ok()
        .and_then(Storage::from_code)
        .ok_or_else(|| error!(Value, "no storage type has the code {code}"))
}

#[inline]
pub fn storage_code(array: &Array) -> c_int {
    code_of_storage(array.storage()) - c_int::from(array.is_none())
}

#[inline]
pub fn code_of_storage(storage: Storage) -> c_int {
    match storage {
        Storage::RowSparse => 1,
        Storage::Csr => 2,
        _ => 0,
    }
}

pub fn grad_req(code: u32) -> Result<GradReq> {
    match code {
        0 => Ok(GradReq::Null),
        1 | 2 => Ok(GradReq::Write),
        3 => Ok(GradReq::Add),
        _ => Err(error!(
            Value,
            "a gradient request is 0 (null), 1 (write) or 3 (add), not {code}"
        )),
    }
}
