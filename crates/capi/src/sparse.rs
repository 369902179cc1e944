//! Sparse arrays and their parts.

use ndweave_array::tape;

use crate::array::{Held, copy_into, put_array};
use crate::ffi::*;

unsafe fn create(
    storage_type: c_int,
    shape: &[usize],
    device: Device,
    type_code: c_int,
    out: *mut NDArrayHandle,
) -> Result<()> {
    let (dtype, storage) = (dtype(type_code)?, storage(storage_type)?);
    put_array(
        out,
        with_device(device, || Array::zeros_in(shape, dtype, storage))?,
    )
}

/// Makes sparse zeros. Indices are always int64, and take their lengths from what is copied in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreateSparseEx(
    storage_type: c_int,
    extents: *const u32,
    ndim: u32,
    dev_type: c_int,
    dev_id: c_int,
    _delay_alloc: c_int,
    type_code: c_int,
    _num_aux: u32,
    _aux_types: *mut c_int,
    _aux_ndims: *mut u32,
    _aux_shapes: *const u32,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayCreateSparseEx", || {
        create(
            storage_type,
            &shape(extents, ndim)?,
            device(dev_type, dev_id)?,
            type_code,
            out,
        )
    })
}

/// As `MXNDArrayCreateSparseEx`, with wide extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreateSparseEx64(
    storage_type: c_int,
    extents: *const i64,
    ndim: c_int,
    dev_type: c_int,
    dev_id: c_int,
    _delay_alloc: c_int,
    type_code: c_int,
    _num_aux: u32,
    _aux_types: *mut c_int,
    _aux_ndims: *mut c_int,
    _aux_shapes: *const i64,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayCreateSparseEx64", || {
        create(
            storage_type,
            &shape(extents, ndim)?,
            device(dev_type, dev_id)?,
            type_code,
            out,
        )
    })
}

fn check_part(array: &Array, part: i64) -> Result<()> {
    let storage = array.storage();
    ensure!(
        (-1..storage_code(array).into()).contains(&part),
        Index,
        "a {storage} array has no part {part}"
    );
    Ok(())
}

/// A copy of the values, for -1, or of an array of indices.
fn part(array: &Array, part: i64) -> Result<Array> {
    check_part(array, part)?;
    tape::unrecorded(|| match (array.storage(), part) {
        (Storage::Dense, _) => array.copy(),
        (_, -1) => array.stored_values(),
        (Storage::Csr, 0) => array.indptr(),
        _ => array.indices(),
    })
}

/// The dtype of an array of indices: `indptr` is 0 and `indices` 1, or 0 if row-sparse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetAuxType(
    handle: NDArrayHandle,
    index: u32,
    out: *mut c_int,
) -> c_int {
    guard("MXNDArrayGetAuxType", || {
        check_part(array(handle)?, index.into())?;
        put(out, dtype_code(Some(DType::I64)))
    })
}

/// A copy of an array of indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetAuxNDArray(
    handle: NDArrayHandle,
    index: u32,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayGetAuxNDArray", || {
        put_array(out, part(array(handle)?, index.into())?)
    })
}

/// A copy of the stored values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetDataNDArray(
    handle: NDArrayHandle,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayGetDataNDArray", || {
        put_array(out, part(array(handle)?, -1)?)
    })
}

/// Fails if a sparse array's structure is not valid. The check is always the full one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySyncCheckFormat(
    handle: NDArrayHandle,
    _full_check: bool,
) -> c_int {
    guard("MXNDArraySyncCheckFormat", || array(handle)?.check_format())
}

/// Copies a part of a sparse array to a dense one, or the reverse; -1 is the values. A sparse
/// target changes once it has been given each of its parts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySyncCopyFromNDArray(
    target: NDArrayHandle,
    source: NDArrayHandle,
    index: c_int,
) -> c_int {
    guard("MXNDArraySyncCopyFromNDArray", || {
        let source = array(source)?.clone();
        let Held { array, extras } = behind_mut(target)?;
        tape::unrecorded(|| {
            if !array.is_sparse() {
                return copy_into(array, &part(&source, index.into())?);
            }
            check_part(array, index.into())?;
            let parts = &mut extras.get_or_insert_default().parts;
            let given = source.to_device(array.device())?;
            parts[(index + 1) as usize] = Some(if index < 0 {
                given.into_dtype(array.dtype())?
            } else {
                given
            });
            let whole = match (array.storage(), &*parts) {
                (Storage::Csr, [Some(values), Some(indptr), Some(indices)]) => {
                    Array::csr(values, indices, indptr, array.shape())
                }
                (Storage::RowSparse, [Some(rows), Some(indices), _]) => {
                    Array::row_sparse(rows, indices, array.shape())
                }
                _ => return Ok(()),
            };
            *parts = Default::default();
            let whole = whole?;
            if whole.check_format().is_ok() {
                return array.assign(whole);
            }
            // `assign` refuses invalid indices, but MXNet reports them only when the format is
            // checked. So the handle takes the new array in place of its own.
            *array = whole;
            Ok(())
        })
    })
}
