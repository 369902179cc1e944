//! Arrays that share memory with other libraries.

use std::ptr::null_mut;

use ndweave_array::host;

use crate::array::put_array;
use crate::ffi::*;
use crate::task::Lent;

/// `DLManagedTensor` of DLPack 0.2, with its inner structs spelt out.
#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: *mut u8,
    device: [c_int; 2],
    ndim: c_int,
    kind: u8,
    bits: u8,
    lanes: u16,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
    manager: *mut c_void,
    deleter: NDWRelease,
}

const CPU: c_int = 1;
const PINNED: c_int = 3;

/// DLPack's kind and width. MXNet writes `bool` as an unsigned bit.
fn type_codes(dtype: DType) -> (u8, u8) {
    let kind = match dtype {
        DType::Bool => return (1, 1),
        DType::BF16 => 4,
        _ if dtype.is_float() => 2,
        _ => u8::from(!dtype.is_signed()),
    };
    (kind, dtype.size() as u8 * 8)
}

#[repr(C)]
struct Exported {
    tensor: Tensor,
    shape: Vec<i64>,
    array: Array,
}

unsafe extern "C" fn delete_exported(tensor: *mut c_void) {
    guard("deleter", || free::<Exported>(tensor));
}

/// Waits for the array, and lends its memory until the tensor's deleter is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayToDLPack(
    handle: NDArrayHandle,
    out: *mut DLManagedTensorHandle,
) -> c_int {
    guard("MXNDArrayToDLPack", || {
        let array = array(handle)?.detach();
        array.wait_to_write()?;
        let (kind, bits) = type_codes(array.dtype());
        let mut shape: Vec<_> = array.shape().iter().map(|&extent| extent as i64).collect();
        let tensor = Tensor {
            data: host::address(&array)?,
            device: [CPU, 0],
            ndim: shape.len() as c_int,
            kind,
            bits,
            lanes: 1,
            shape: shape.as_mut_ptr(),
            strides: null_mut(),
            byte_offset: 0,
            manager: null_mut(),
            deleter: Some(delete_exported),
        };
        give(
            out,
            Exported {
                tensor,
                shape,
                array,
            },
        )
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
        let tensor = *behind::<Tensor>(handle)?;
        place(out)?;
        ensure!(
            matches!(tensor.device[0], CPU | PINNED),
            Device,
            "only a tensor in main memory can be shared"
        );
        let Tensor {
            kind, bits, lanes, ..
        } = tensor;
        let dtype = DType::ALL
            .iter()
            .copied()
            .find(|&it| lanes == 1 && type_codes(it) == (kind, bits));
        let dtype = dtype.ok_or_else(|| {
            error!(
                DType,
                "no dtype is of kind {kind}, with {bits} bits and {lanes} lanes"
            )
        })?;
        let shape = shape(tensor.shape, tensor.ndim)?;
        let size = ndweave_layout::checked_size(&shape)?;
        let strides = list(
            tensor.strides,
            if tensor.strides.is_null() || size == 0 {
                0
            } else {
                shape.len()
            },
        )?;
        let mut dense = 1;
        for (&stride, &extent) in strides.iter().zip(&shape).rev() {
            ensure!(
                extent == 1 || stride == dense,
                Value,
                "the tensor is not contiguous; share a copy"
            );
            dense *= extent as i64;
        }
        let data = match size {
            0 => std::ptr::dangling_mut::<u64>().cast(),
            _ => tensor.data.wrapping_add(tensor.byte_offset as usize),
        };
        ensure!(
            !data.is_null() && data.addr().is_multiple_of(dtype.size()),
            Value,
            "{dtype} cannot be at the address {data:p}"
        );
        let owner = match is_transient {
            true => Lent(Box::into_raw(Box::new(tensor)).cast(), Some(delete_copied)),
            false => Lent(handle, tensor.deleter),
        };
        put_array(out, Array::from_raw_parts(data, &shape, dtype, owner)?)
    })
}

unsafe extern "C" fn delete_copied(tensor: *mut c_void) {
    MXNDArrayCallDLPackDeleter(tensor);
    drop(take::<Tensor>(tensor));
}

/// Calls the deleter of a tensor, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCallDLPackDeleter(handle: DLManagedTensorHandle) -> c_int {
    guard("MXNDArrayCallDLPackDeleter", || {
        if let Some(deleter) = behind::<Tensor>(handle).ok().and_then(|it| it.deleter) {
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
        let owner = Lent(context, release);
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
