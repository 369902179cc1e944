//! Saving and loading arrays.

use std::path::Path;

use ndweave_io::{Format, Saved};
use ndweave_mxnet::is_np_shape;

use crate::array::put_array;
use crate::ffi::*;

unsafe fn saved(
    count: u32,
    handles: *const NDArrayHandle,
    keys: *const *const c_char,
) -> Result<Saved> {
    let arrays = arrays(handles, count)?.into_iter().cloned();
    Ok(match keys.is_null() {
        true => Saved::List(arrays.collect()),
        false => Saved::Named(
            texts(keys, count)?
                .into_iter()
                .map(String::from)
                .zip(arrays)
                .collect(),
        ),
    })
}

pub fn names_and_arrays(saved: Saved) -> (Vec<String>, Vec<Array>) {
    match saved {
        Saved::Named(named) => named.into_iter().unzip(),
        list => (Vec::new(), list.into_arrays()),
    }
}

unsafe fn put_saved(
    saved: Saved,
    count: *mut u32,
    out: *mut *mut NDArrayHandle,
    name_count: *mut u32,
    out_names: *mut *mut *const c_char,
) -> Result<()> {
    let (names, arrays) = names_and_arrays(saved);
    (arrays.iter()).try_for_each(|array| array.dtype().in_mxnet().map(drop))?;
    let mut returned = Returned::new(Slot::Arrays);
    put(count, arrays.len() as u32)?;
    put(name_count, names.len() as u32)?;
    put(out_names, returned.texts(&names))?;
    place(out)?.write(returned.arrays(arrays));
    Ok(())
}

unsafe fn put_bytes(bytes: Vec<u8>, size: *mut usize, out: *mut *const c_char) -> Result<()> {
    put(size, bytes.len())?;
    put(out, Returned::new(Slot::Bytes).list(bytes).cast())
}

/// Saves arrays in MXNet's format, to a path or a URL. `keys` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySave(
    path: *const c_char,
    count: u32,
    handles: *mut NDArrayHandle,
    keys: *mut *const c_char,
) -> c_int {
    guard("MXNDArraySave", || {
        ndweave_io::save_as(
            Path::new(text(path)?),
            &saved(count, handles, keys)?,
            Some(Format::Params),
            is_np_shape(),
        )
    })
}

/// Loads a file of MXNet's, NumPy's or safetensors. A list has no names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayLoad(
    path: *const c_char,
    count: *mut u32,
    out: *mut *mut NDArrayHandle,
    name_count: *mut u32,
    names: *mut *mut *const c_char,
) -> c_int {
    guard("MXNDArrayLoad", || {
        put_saved(
            ndweave_io::load(text(path)?)?,
            count,
            out,
            name_count,
            names,
        )
    })
}

/// As `MXNDArrayLoad`, from the contents of a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayLoadFromBuffer(
    bytes: *const c_void,
    size: usize,
    count: *mut u32,
    out: *mut *mut NDArrayHandle,
    name_count: *mut u32,
    names: *mut *mut *const c_char,
) -> c_int {
    guard("MXNDArrayLoadFromBuffer", || {
        put_saved(
            ndweave_io::read(list(bytes.cast::<u8>(), size)?)?,
            count,
            out,
            name_count,
            names,
        )
    })
}

/// One array's bytes, as a pickle holds them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySaveRawBytes(
    handle: NDArrayHandle,
    size: *mut usize,
    out: *mut *const c_char,
) -> c_int {
    guard("MXNDArraySaveRawBytes", || {
        let mut bytes = Vec::new();
        ndweave_io::params::write_record(&mut bytes, array(handle)?, is_np_shape())?;
        put_bytes(bytes, size, out)
    })
}

/// The reverse of `MXNDArraySaveRawBytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayLoadFromRawBytes(
    bytes: *const c_void,
    size: usize,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayLoadFromRawBytes", || {
        put_array(
            out,
            ndweave_io::read_array(list(bytes.cast::<u8>(), size)?)?,
        )
    })
}

/// As `MXNDArraySave`, to memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArraySaveToBuffer(
    count: u32,
    handles: *const NDArrayHandle,
    keys: *const *const c_char,
    size: *mut usize,
    out: *mut *const c_char,
) -> c_int {
    guard("NDWNDArraySaveToBuffer", || {
        let mut bytes = Vec::new();
        ndweave_io::write_as(
            &mut bytes,
            &saved(count, handles, keys)?,
            Format::Params,
            is_np_shape(),
        )?;
        put_bytes(bytes, size, out)
    })
}

/// Fills up to `size` bytes, and returns how many. It returns 0 at the end of the stream.
pub type NDWRead = Option<unsafe extern "C" fn(*mut c_void, *mut c_char, usize) -> usize>;

struct Stream(NDWRead, *mut c_void);

impl std::io::Read for Stream {
    fn read(&mut self, to: &mut [u8]) -> std::io::Result<usize> {
        let read = self.0.ok_or_else(|| std::io::Error::other(null()))?;
        // SAFETY: `to` is writable for the length that is passed. The client keeps its function and
        // its context valid until the call that received them returns, and the stream ends within it.
        Ok(unsafe { read(self.1, to.as_mut_ptr().cast(), to.len()) }.min(to.len()))
    }
}

/// As `MXNDArrayLoad`, from a stream. What follows a file in MXNet's format is left unread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayLoadFromStream(
    read: NDWRead,
    context: *mut c_void,
    count: *mut u32,
    out: *mut *mut NDArrayHandle,
    name_count: *mut u32,
    names: *mut *mut *const c_char,
) -> c_int {
    guard("NDWNDArrayLoadFromStream", || {
        put_saved(
            ndweave_io::read(Stream(read, context))?,
            count,
            out,
            name_count,
            names,
        )
    })
}

/// As `MXNDArrayLoadFromRawBytes`, from a stream. What follows the array is left unread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayLoadOneFromStream(
    read: NDWRead,
    context: *mut c_void,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("NDWNDArrayLoadOneFromStream", || {
        put_array(out, ndweave_io::read_array(Stream(read, context))?)
    })
}
