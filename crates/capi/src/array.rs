//! Making, describing, copying and freeing arrays.

use ndweave_array::{host, tape};
use ndweave_mxnet::is_np_shape;
use smallvec::SmallVec;

use crate::ffi::*;
use crate::shared;

/// What an `NDArrayHandle` points to.
pub struct Held {
    pub array: Array,
    pub extras: Option<Box<Extras>>,
}

/// State that few handles have, kept apart so that the others stay small.
#[derive(Default)]
pub struct Extras {
    /// The parts of a sparse array that have arrived so far: its values, then its indices.
    pub parts: [Option<Array>; 3],
    /// The copy in shared memory that another process has been told of.
    pub shared: Option<Array>,
}

impl From<Array> for Held {
    fn from(array: Array) -> Self {
        Self {
            array,
            extras: None,
        }
    }
}

#[inline]
pub fn new_handle(array: Array) -> NDArrayHandle {
    Box::into_raw(Box::new(Held::from(array))).cast()
}

pub unsafe fn put_array(out: *mut NDArrayHandle, array: Array) -> Result<()> {
    array.dtype().in_mxnet()?;
    give(out, Held::from(array))
}

#[inline]
pub unsafe fn array<'a>(handle: NDArrayHandle) -> Result<&'a Array> {
    Ok(&behind::<Held>(handle)?.array)
}

#[inline]
pub unsafe fn arrays<'a>(
    handles: *const NDArrayHandle,
    count: impl TryInto<usize>,
) -> Result<SmallVec<[&'a Array; 4]>> {
    let mut arrays = SmallVec::new();
    for &handle in list(handles, count)? {
        arrays.push(array(handle)?);
    }
    Ok(arrays)
}

/// Overwrites `target` with an array of the same shape, from any device, dtype and storage type.
pub fn copy_into(target: &Array, source: &Array) -> Result<()> {
    let [from, to] = [source, target].map(|it| ndweave_layout::Tuple(it.shape()));
    ensure!(
        from.0 == to.0,
        Shape,
        "an array of the shape {from} cannot be copied to one of {to}"
    );
    match source.device() == target.device() {
        true => target.assign(source),
        false => target.assign(source.to_device(target.device())?),
    }
}

unsafe fn create(
    shape: &[usize],
    device: Device,
    delays: c_int,
    dtype: DType,
    out: *mut NDArrayHandle,
) -> Result<()> {
    let array = match device {
        _ if shape.is_empty() && !is_np_shape() => Array::none(),
        Device::CpuShared(_) => shared::allocate(shape, dtype, device)?,
        _ => with_device(device, || Array::empty(shape, dtype))?,
    };
    if delays == 0 && !array.is_none() {
        array.allocate()?;
    }
    put_array(out, array)
}

/// Makes a handle with no data. It takes on the first result that is written to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreateNone(out: *mut NDArrayHandle) -> c_int {
    guard("MXNDArrayCreateNone", || put_array(out, Array::none()))
}

/// As `MXNDArrayCreateEx`, in float32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreate(
    extents: *const u32,
    ndim: u32,
    dev_type: c_int,
    dev_id: c_int,
    delay_alloc: c_int,
    out: *mut NDArrayHandle,
) -> c_int {
    MXNDArrayCreateEx(extents, ndim, dev_type, dev_id, delay_alloc, 0, out)
}

/// Makes an array with unspecified values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreateEx(
    extents: *const u32,
    ndim: u32,
    dev_type: c_int,
    dev_id: c_int,
    delay_alloc: c_int,
    type_code: c_int,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayCreateEx", || {
        create(
            &shape(extents, ndim)?,
            device(dev_type, dev_id)?,
            delay_alloc,
            dtype(type_code)?,
            out,
        )
    })
}

/// As `MXNDArrayCreateEx`, with wide extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayCreateEx64(
    extents: *const i64,
    ndim: c_int,
    dev_type: c_int,
    dev_id: c_int,
    delay_alloc: c_int,
    type_code: c_int,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXNDArrayCreateEx64", || {
        create(
            &shape(extents, ndim)?,
            device(dev_type, dev_id)?,
            delay_alloc,
            dtype(type_code)?,
            out,
        )
    })
}

/// Frees a handle, which may be null. Work on the array goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayFree(handle: NDArrayHandle) -> c_int {
    guard("MXNDArrayFree", || free::<Held>(handle))
}

/// Another handle to the same array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXShallowCopyNDArray(
    handle: NDArrayHandle,
    out: *mut NDArrayHandle,
) -> c_int {
    guard("MXShallowCopyNDArray", || {
        put_array(out, array(handle)?.clone())
    })
}

unsafe fn get_shape<R: Code, T: Code>(
    handle: NDArrayHandle,
    rank: *mut R,
    out: *mut *const T,
) -> Result<()> {
    let array = array(handle)?;
    let shape = if array.is_none() { &[] } else { array.shape() };
    let extents = shape
        .iter()
        .map(|&extent| narrow(extent as i64))
        .collect::<Result<_>>()?;
    let is_unknown = array.is_none() && is_np_shape();
    put(
        rank,
        narrow(if is_unknown { -1 } else { shape.len() as i64 })?,
    )?;
    put(out, Returned::new(Slot::Shape).list(extents))
}

/// The old form of `MXNDArrayGetShapeEx`, which refuses an unknown rank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetShape(
    handle: NDArrayHandle,
    ndim: *mut u32,
    out: *mut *const u32,
) -> c_int {
    guard("MXNDArrayGetShape", || get_shape(handle, ndim, out))
}

/// The shape. With NumPy's shapes, a handle with no data has the rank -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetShapeEx(
    handle: NDArrayHandle,
    ndim: *mut c_int,
    out: *mut *const c_int,
) -> c_int {
    guard("MXNDArrayGetShapeEx", || get_shape(handle, ndim, out))
}

/// As `MXNDArrayGetShapeEx`, with wide extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetShapeEx64(
    handle: NDArrayHandle,
    ndim: *mut c_int,
    out: *mut *const i64,
) -> c_int {
    guard("MXNDArrayGetShapeEx64", || get_shape(handle, ndim, out))
}

/// The code of the dtype, or -1 for a handle with no data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetDType(handle: NDArrayHandle, out: *mut c_int) -> c_int {
    guard("MXNDArrayGetDType", || {
        let array = array(handle)?;
        put(out, dtype_code((!array.is_none()).then(|| array.dtype())))
    })
}

/// 0 for dense, 1 for row-sparse, 2 for csr, or -1 for a handle with no data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetStorageType(handle: NDArrayHandle, out: *mut c_int) -> c_int {
    guard("MXNDArrayGetStorageType", || {
        put(out, storage_code(array(handle)?))
    })
}

/// The device, or zeros for a handle with no data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetContext(
    handle: NDArrayHandle,
    dev_type: *mut c_int,
    dev_id: *mut c_int,
) -> c_int {
    guard("MXNDArrayGetContext", || {
        let array = array(handle)?;
        let (kind, id) = if array.is_none() {
            (0, 0)
        } else {
            array.device().to_codes()
        };
        put(dev_type, kind as c_int)?;
        put(dev_id, id as c_int)
    })
}

/// Waits for the array, and gives the address of its elements, which lasts as long as the array.
/// Wait again before using it after any other call on the array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayGetData(handle: NDArrayHandle, out: *mut *mut c_void) -> c_int {
    guard("MXNDArrayGetData", || {
        let array = array(handle)?;
        if array.is_none() {
            return put(out, std::ptr::null_mut());
        }
        if !crate::task::is_in_task() {
            array.wait_to_write()?;
        }
        put(out, host::address(array)?.cast())
    })
}

fn bytes_in(array: &Array, size: usize) -> Result<usize> {
    let held = array.size();
    ensure!(
        size == held,
        Shape,
        "the array has {held} elements, and the memory has {size}"
    );
    Ok(size * array.dtype().size())
}

/// Overwrites the array with `size` elements. The memory is free again on return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySyncCopyFromCPU(
    handle: NDArrayHandle,
    data: *const c_void,
    size: usize,
) -> c_int {
    guard("MXNDArraySyncCopyFromCPU", || {
        let array = array(handle)?;
        let bytes = list(data.cast::<u8>(), bytes_in(array, size)?)?;
        let values = with_device(array.device(), || {
            host::from_bytes(bytes, array.shape(), array.dtype())
        })?;
        tape::unrecorded(|| array.assign(values))?;
        // Whoever shares the memory may look at it next.
        if host::is_foreign(array) {
            array.wait_to_read()
        } else {
            Ok(())
        }
    })
}

/// Waits for the array, and copies its `size` elements out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArraySyncCopyToCPU(
    handle: NDArrayHandle,
    data: *mut c_void,
    size: usize,
) -> c_int {
    guard("MXNDArraySyncCopyToCPU", || {
        let array = array(handle)?;
        host::read_bytes(array, list_mut(data.cast(), bytes_in(array, size)?)?)
    })
}

/// Waits for every earlier write to the array, and fails if one did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayWaitToRead(handle: NDArrayHandle) -> c_int {
    guard("MXNDArrayWaitToRead", || {
        let array = array(handle)?;
        if array.is_none() {
            Ok(())
        } else {
            array.wait_to_read()
        }
    })
}

/// Waits for every earlier read and write of the array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayWaitToWrite(handle: NDArrayHandle) -> c_int {
    guard("MXNDArrayWaitToWrite", || {
        let array = array(handle)?;
        if array.is_none() {
            Ok(())
        } else {
            array.wait_to_write()
        }
    })
}

/// Waits for all work, and reports a failure that nothing has reported yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MXNDArrayWaitAll() -> c_int {
    guard("MXNDArrayWaitAll", ndweave_array::waitall)
}

/// Allocates the memory of an array that was made with `delay_alloc`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn NDWNDArrayCheckAndAlloc(handle: NDArrayHandle) -> c_int {
    guard("NDWNDArrayCheckAndAlloc", || array(handle)?.allocate())
}
