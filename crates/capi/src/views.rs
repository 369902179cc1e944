//! Views: arrays that share the memory of another array.

use ndweave_array::Index;
use ndweave_mxnet::{get_item, reshape};

use crate::array::put_array;
use crate::ffi::*;

fn rows(array: &Array) -> Result<i64> {
    let rows = array.shape().first().filter(|_| !array.is_none());
    Ok(*rows.ok_or_else(|| error!(Shape, "the array has no axes"))? as i64)
}

/// A view of the rows from `begin` up to `end`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySlice(
    handle: NDArrayHandle,
    begin: u32,
    end: u32,
    out: *mut NDArrayHandle,
) -> c_int {
    MXNDArraySlice64(handle, begin.into(), end.into(), out)
}

/// As `MXNDArraySlice`, with wide positions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySlice64(
    handle: NDArrayHandle,
    begin: i64,
    end: i64,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArraySlice64", || {
        let array = array(handle)?;
        let rows = rows(array)?;
        ensure!(
            0 <= begin && begin <= end && end <= rows,
            Index,
            "{begin} to {end} is not a range of {rows} rows"
        );
        put_array(out, get_item(array, &[Index::Slice((begin..end).into())])?)
    })
}

/// A view of one row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayAt(
    handle: NDArrayHandle,
    index: u32,
    out: *mut NDArrayHandle,
) -> c_int {
    MXNDArrayAt64(handle, index.into(), out)
}

/// As `MXNDArrayAt`, with a wide position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayAt64(
    handle: NDArrayHandle,
    index: i64,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayAt64", || {
        let array = array(handle)?;
        let rows = rows(array)?;
        ensure!(
            (0..rows).contains(&index),
            Index,
            "{index} is not one of {rows} rows"
        );
        put_array(out, get_item(array, &[Index::At(index)])?)
    })
}

unsafe fn reshaped<T: Code>(
    handle: NDArrayHandle,
    codes: &[T],
    reverse: bool,
    out: *mut NDArrayHandle,
) -> Result<()> {
    let codes: Vec<_> = codes.iter().map(|&code| code.into() as isize).collect();
    put_array(out, reshape(array(handle)?, &codes, reverse)?)
}

/// A view in another shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayReshape(
    handle: NDArrayHandle,
    ndim: c_int,
    dims: *mut c_int,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayReshape", || {
        reshaped(handle, list(dims, ndim)?, false, out)
    })
}

/// A view in the shape that the codes of the `Reshape` operator describe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayReshape64(
    handle: NDArrayHandle,
    ndim: c_int,
    dims: *mut i64,
    reverse: bool,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayReshape64", || {
        reshaped(handle, list(dims, ndim)?, reverse, out)
    })
}

/// A view that autograd takes for a constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayDetach(handle: NDArrayHandle, out: *mut NDArrayHandle) -> c_int {
    guard("MXNDArrayDetach", || {
        put_array(out, array(handle)?.detach())
    })
}

/// A view of the array's leading bytes, in another shape and dtype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayAsArray(
    handle: NDArrayHandle,
    extents: *const i64,
    ndim: c_int,
    type_code: c_int,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("NDWNDArrayAsArray", || {
        put_array(
            out,
            array(handle)?.reinterpret(&shape(extents, ndim)?, dtype(type_code)?)?,
        )
    })
}
