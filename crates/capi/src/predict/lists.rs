//! Files of arrays as floats, for programs that have only the Predict API.

use super::extents;
use crate::ffi::*;
use crate::files::names_and_arrays;

/// The name, the values and the shape of each array.
type Floats = Vec<(std::ffi::CString, Vec<f32>, Vec<u32>)>;

/// Reads the contents of a file of arrays, such as a mean image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListCreate(
    bytes: *const c_char,
    size: c_int,
    out: *mut NDListHandle,
    count: *mut u32,
) -> c_int {
    guard("MXNDListCreate", || {
        let (names, arrays) = names_and_arrays(ndweave_io::read(list(bytes.cast::<u8>(), size)?)?);
        let item = |(at, array): (usize, &Array)| {
            Ok((
                c_string(names.get(at).map_or("", String::as_str)),
                array.astype(DType::F32)?.to_vec()?,
                extents(array.shape())?,
            ))
        };
        put(count, arrays.len() as u32)?;
        give(
            out,
            arrays
                .iter()
                .enumerate()
                .map(item)
                .collect::<Result<Floats>>()?,
        )
    })
}

/// One of the arrays, which lasts as long as the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListGet(
    handle: NDListHandle,
    index: u32,
    key: *mut *const c_char,
    data: *mut *const f32,
    shape: *mut *const u32,
    ndim: *mut u32,
) -> c_int {
    guard("MXNDListGet", || {
        let items = behind::<Floats>(handle)?;
        let item = items.get(index as usize).ok_or_else(|| {
            error!(
                Index,
                "there is no array {index}: the list has {}",
                items.len()
            )
        })?;
        put(key, item.0.as_ptr())?;
        put(data, item.1.as_ptr())?;
        put(shape, item.2.as_ptr())?;
        put(ndim, item.2.len() as u32)
    })
}

/// Frees a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDListFree(handle: NDListHandle) -> c_int {
    guard("MXNDListFree", || free::<Floats>(handle))
}
