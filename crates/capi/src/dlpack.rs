//! Arrays that share memory with other libraries.

use std::ptr::NonNull;

use ndweave_array::exchange::dlpack::{CPU, Legacy, Managed, ONE_BIT_BOOL};
use ndweave_array::exchange::{Copying, Export};

use crate::array::put_array;
use crate::ffi::*;
use crate::task::ClientContext;

/// Waits for the array, and lends its memory until the tensor's deleter is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayToDLPack(
    handle: NDArrayHandle,
    out: *mut DLManagedTensorHandle,
) -> c_int {
    guard("MXNDArrayToDLPack", || {
        let (array, out) = (array(handle)?, place(out)?);
        ndweave_array::tape::check_detached(array)?;
        let tensor = Legacy::new(Export::new(array)?)?.as_ptr();
        if array.dtype() == DType::Bool {
            (*tensor).tensor.dtype = ONE_BIT_BOOL;
        }
        out.write(tensor.cast());
        Ok(())
    })
}

/// As `MXNDArrayFromDLPackEx`, for a struct that lasts until its deleter is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayFromDLPack(
    tensor: DLManagedTensorHandle,
    out: *mut NDArrayHandle,
) -> c_int {
    MXNDArrayFromDLPackEx(tensor, false, out)
}

/// An array on a contiguous tensor's memory. The deleter runs when the last user has gone. If the
/// call fails, the tensor is still the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayFromDLPackEx(
    handle: DLManagedTensorHandle,
    is_transient: bool,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayFromDLPackEx", || {
        let tensor = behind::<Legacy>(handle)?;
        place(out)?;
        let region = Managed::Legacy(NonNull::from(tensor)).region()?;
        ensure!(
            region.is_contiguous(),
            Value,
            "the tensor is not contiguous; share a copy"
        );
        region.check(Copying::Never)?;
        let owner = match is_transient {
            true => ClientContext(Box::into_raw(Box::new(*tensor)).cast(), Some(delete_copied)),
            false => ClientContext(handle, tensor.deleter),
        };
        put_array(out, region.import(Copying::Never, Box::new(owner))?)
    })
}

unsafe extern "C" fn delete_copied(tensor: *mut c_void) {
    MXNDArrayCallDLPackDeleter(tensor);
    drop(take::<Legacy>(tensor));
}

/// Calls the deleter of a tensor, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCallDLPackDeleter(handle: DLManagedTensorHandle) -> c_int {
    guard("MXNDArrayCallDLPackDeleter", || {
        if let Some(deleter) = behind::<Legacy>(handle).ok().and_then(|it| it.deleter) {
            deleter(handle);
        }
        Ok(())
    })
}

/// An array on the caller's row-major memory. `release`, unless it is null, gets `context` once,
/// when the last user has gone or the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayFromMemory(
    data: *mut c_void,
    extents: *const i64,
    ndim: c_int,
    type_code: c_int,
    dev_id: c_int,
    context: *mut c_void,
    release: NDWRelease,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("NDWNDArrayFromMemory", || {
        let owner = ClientContext(context, release);
        put_array(
            out,
            Array::from_raw_parts_on(
                device(CPU, dev_id)?,
                data.cast(),
                &shape(extents, ndim)?,
                dtype(type_code)?,
                owner,
            )?,
        )
    })
}
