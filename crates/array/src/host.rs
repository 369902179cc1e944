//! Copies between arrays and the caller's memory.

use std::sync::{Arc, Mutex, PoisonError};

use ndweave_kernel::{Serial, Threads};
use ndweave_layout::{
    Complex, DType, Device, Element, MAX_RANK, Result, Scalar, Shape, Tuple, checked_size, ensure,
    error,
};
use smallvec::SmallVec;

use crate::array::{operator, sparse_operator};
use crate::runtime::{self, Buffer, EngineThreads, Origin, SMALL_AT_MOST, backend};
use crate::tape::{Bytes, Trace};
use crate::{Array, current_device, tape, with_device};

/// Up to this many bytes are copied by the calling thread alone.
const SMALL_COPY: usize = 256 << 10;

/// An array from the caller's memory is part of the graph up to this size, and an input beyond it.
const LARGEST_LITERAL: usize = 1024;

tape::operations! {
    /// A small array whose values were given from the caller's memory.
    pub(crate) Literal = "literal" { shape: Shape, dtype: DType, bytes: Bytes }
        => |[]| from_bytes(&bytes.0, &shape, dtype);
}

/// Labels a new array whose elements are these bytes, unless it is too large to be worth a copy.
#[inline]
fn trace_literal(array: &Array, bytes: &[u8]) {
    if let Some(trace) = Trace::begin([]).filter(|_| array.size() <= LARGEST_LITERAL) {
        let (shape, dtype) = (Shape::from_slice(array.shape()), array.dtype());
        let bytes = Bytes(bytes.into());
        trace.finish(
            Literal {
                shape,
                dtype,
                bytes,
            },
            [array],
        );
    }
}

/// Makes an array on the current device from its elements' bytes, in row-major order.
pub fn from_bytes(bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Array> {
    let (size, given) = (checked_size(shape)?, bytes.len() / dtype.size());
    ensure!(
        size * dtype.size() == bytes.len(),
        Shape,
        "{given} values cannot fill the shape {}",
        Tuple(shape)
    );
    let device = current_device();
    let backend = backend(device)?;
    if backend.queue().is_some() {
        // The device may be busy for a long while, and the bytes have to be free on return.
        return with_device(Device::default(), || from_bytes(bytes, shape, dtype))?
            .to_device(device);
    }
    if size <= SMALL_AT_MOST {
        let array = Array::small_result(shape, dtype, device)?;
        // SAFETY: the array's buffer is that long, and nothing else knows of it yet.
        unsafe { address(&array)?.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        trace_literal(&array, bytes);
        return Ok(array);
    }
    let memory = backend.allocate(bytes.len(), false)?;
    // SAFETY: the block is that long, and nothing else knows of it yet.
    let upload =
        |threads: &dyn Threads| unsafe { backend.upload(bytes, memory.address(), threads) };
    if bytes.len() <= SMALL_COPY {
        upload(&Serial)
    } else {
        upload(&EngineThreads(&runtime::engine()))
    }?;
    Array::new(
        Shape::from_slice(shape),
        dtype,
        device,
        Origin::Result,
        Some(memory),
    )
    .inspect(|array| trace_literal(array, bytes))
}

/// Makes an array whose bytes `fill` writes, in place if it is in main memory.
pub fn from_writer(
    shape: &[usize],
    dtype: DType,
    device: Device,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<Array> {
    if !device.is_host() {
        return from_writer(shape, dtype, Device::default(), fill)?.to_device(device);
    }
    let bytes = checked_size(shape)? * dtype.size();
    let memory = backend(device)?.allocate(bytes, false)?;
    // SAFETY: the block is that long and initialised, and nothing else knows of it yet.
    fill(unsafe { std::slice::from_raw_parts_mut(memory.address(), bytes) })?;
    Array::new(
        Shape::from_slice(shape),
        dtype,
        device,
        Origin::Result,
        Some(memory),
    )
}

/// The caller's memory, lent to a task for as long as the caller waits.
struct Destination(*mut [u8]);

// SAFETY: the slice is used only under its mutex, while the thread that owns it is blocked in `read_bytes`.
unsafe impl Send for Destination {}

/// Takes the destination back however the wait ends. If the copy is under way, it waits for that.
struct Borrow(Arc<Mutex<Option<Destination>>>);

impl Drop for Borrow {
    fn drop(&mut self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Waits for the array, and copies its elements' bytes to `to` in row-major order.
pub fn read_bytes(array: &Array, to: &mut [u8]) -> Result<()> {
    if array.is_sparse() {
        return read_bytes(&tape::unrecorded(|| array.clone().into_dense())?, to);
    }
    array.check_usable("read")?;
    let (size, room) = (array.size(), to.len() / array.dtype().size());
    ensure!(
        to.len() == array.nbytes(),
        Shape,
        "the array has {size} elements, but there is room for {room}"
    );
    if to.is_empty() {
        return array.wait_to_read();
    }
    if !array.is_contiguous() {
        return read_bytes(&array.copy()?, to);
    }
    let start = array.layout().offset as usize * array.dtype().size();
    // SAFETY: the array is these bytes of its buffer. Both calls below hold it for reading: one
    // through a lock of the runtime, the other through the engine.
    let download = move |buffer: &Buffer, to: &mut [u8], threads: &dyn Threads| unsafe {
        buffer
            .backend()
            .download(buffer.address(false)?.add(start), to, threads)
    };
    let buffer = array.buffer();
    if buffer.queue().is_some() {
        // Waiting here keeps the device's download thread free for other downloads.
        array.wait_to_read()?;
        // A blank array is zeroed by queued work, which the download must know of.
        buffer.address(false)?;
    }
    if to.len() <= SMALL_COPY {
        if let Some(outcome) = runtime::if_readable(buffer, || download(buffer, to, &Serial)) {
            return outcome;
        }
        array.wait_to_read()?;
        if let Some(outcome) = runtime::if_readable(buffer, || download(buffer, to, &Serial)) {
            return outcome;
        }
    }
    let cost = to.len() / 4;
    let borrow = Borrow(Arc::new(Mutex::new(Some(Destination(to)))));
    let (destination, source) = (borrow.0.clone(), buffer.clone());
    runtime::read_in_task(buffer, cost, move |threads| {
        match &*destination.lock().unwrap_or_else(PoisonError::into_inner) {
            // SAFETY: the destination has not been taken back, so `to` is still borrowed exclusively.
            Some(Destination(to)) => download(&source, unsafe { &mut **to }, threads),
            None => Ok(()),
        }
    })
}

/// Where a contiguous array in main memory has its elements, for as long as it lives. It does not wait.
pub fn address(array: &Array) -> Result<*mut u8> {
    array.check_usable("address")?;
    ensure!(
        array.device().is_host() && array.is_contiguous(),
        Value,
        "only a contiguous array in main memory has an address, and this is {array:?}"
    );
    let start = array.layout().offset as usize * array.dtype().size();
    Ok(array.buffer().address(false)?.wrapping_add(start))
}

/// The array's buffer, if another library allocated it.
pub fn foreign_buffer(array: &Array) -> Option<&std::sync::Arc<crate::runtime::Buffer>> {
    Some(array.buffer()).filter(|it| it.is_foreign())
}

/// Whether the array is on memory that something else may read.
pub fn is_foreign(array: &Array) -> bool {
    array.buffer().is_exposed()
}

/// The element at `index`, if it can be read on the spot. Positions may count from the end.
///
/// `None` says nothing of why: the array may be sparse, on a GPU or not ready, or the index wrong.
#[inline]
pub fn try_get(array: &Array, index: &[i64]) -> Option<Scalar> {
    match array.dtype() {
        complex if complex.is_complex() => array.load_complex_directly(index).map(Scalar::Complex),
        real => try_get_bits(array, index).map(|bits| Scalar::from_bits(bits, real)),
    }
}

/// As [`try_get`], as the bits of the array's dtype.
#[inline(always)]
pub fn try_get_bits(array: &Array, index: &[i64]) -> Option<u64> {
    array.load_directly(index)
}

/// The position of a short vector's first greatest or least value, if it can be found on the spot.
#[inline]
pub fn try_arg_extreme(vector: &Array, greatest: bool) -> Option<i64> {
    vector.arg_extreme_directly(greatest)
}

/// The inverse of [`Scalar::to_bits`], for a dtype that is known.
#[inline]
pub(crate) fn element_from_bits<T: Element>(bits: u64) -> T {
    assert!(
        !T::DTYPE.is_complex(),
        "only a real element is read as bits"
    );
    let bits = if T::DTYPE == DType::Bool {
        u64::from(bits != 0)
    } else {
        bits
    };
    let unused = if cfg!(target_endian = "big") {
        64 - 8 * size_of::<T>()
    } else {
        0
    };
    // SAFETY: no real element is longer than 8 bytes, and any bits are valid, now that a `bool` is 0 or 1.
    unsafe { std::mem::transmute_copy(&(bits << unused)) }
}

/// Gives the element at `index` these bits if that can be done on the spot, and says whether it has.
#[inline(always)]
pub fn try_set(array: &Array, index: &[i64], bits: u64) -> bool {
    !tape::is_recording()
        && array.prepare_to_write().is_ok()
        && array.store_directly(index, bits).is_some()
}

/// As [`try_set`], for a number of any kind and an array of any dtype.
#[inline]
pub fn try_set_number(array: &Array, index: &[i64], value: Scalar) -> bool {
    match array.dtype() {
        complex if complex.is_complex() => {
            !tape::is_recording()
                && array.prepare_to_write().is_ok()
                && array
                    .store_complex_directly(index, value.to_complex())
                    .is_some()
        }
        real => !value.is_complex() && try_set(array, index, value.to_bits(real)),
    }
}

/// The value of an array with one element.
pub fn scalar(array: &Array) -> Result<Scalar> {
    if array.size() == 1
        && let Some(value) = try_get(array, &[0; MAX_RANK][..array.ndim()])
    {
        return Ok(value);
    }
    array.check_exists("item")?;
    let (size, shape) = (array.size(), Tuple(array.shape()));
    ensure!(
        size == 1,
        Shape,
        "an array of shape {shape} has {size} elements, not one; index or reduce it first"
    );
    match array.dtype() {
        DType::C64 => return array.item::<Complex<f32>>().map(Scalar::from),
        DType::C128 => return array.item::<Complex<f64>>().map(Scalar::from),
        _ => {}
    }
    let (mut bytes, used) = ([0; 8], array.dtype().size());
    let start = if cfg!(target_endian = "big") {
        8 - used
    } else {
        0
    };
    read_bytes(array, &mut bytes[start..start + used])?;
    Ok(Scalar::from_bits(u64::from_ne_bytes(bytes), array.dtype()))
}

/// As [`scalar`], for the `result` of a call that still holds its `operands`. Those are not stored for
/// the result's sake, since they may be temporaries that nothing else holds.
#[inline]
pub fn peek(result: &Array, operands: &[&Array]) -> Result<Scalar> {
    if !operands.is_empty() {
        let operands: SmallVec<[_; 4]> = operands.iter().map(|it| it.buffer()).collect();
        runtime::start_without_storing(result.buffer(), &operands)?;
    }
    scalar(result)
}

pub(crate) fn check_element<T: Element>(dtype: DType) -> Result<()> {
    ensure!(
        T::DTYPE == dtype,
        DType,
        "the array holds {dtype}, not {}; convert it with `astype`",
        T::DTYPE
    );
    Ok(())
}

impl Array {
    /// Copies row-major values into a new array.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1u8, 2, 3, 4, 5, 6], &[2, 3])?;
    /// assert_eq!((a.shape(), a.dtype()), (&[2, 3][..], DType::U8));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        // SAFETY: no element type has padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        operator("from_slice", &[], || from_bytes(bytes, shape, T::DTYPE))
    }

    /// Overwrites the array with row-major values. The slice is free again when this returns.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, mut back) = (Array::empty(&[2], DType::I32)?, [0; 2]);
    /// a.copy_from_slice(&[7, 8])?;
    /// a.copy_to_slice(&mut back)?;
    /// assert_eq!(back, [7, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn copy_from_slice<T: Element>(&self, values: &[T]) -> Result<()> {
        sparse_operator("copy_from_slice", &[self], || {
            check_element::<T>(self.dtype())?;
            self.assign(Self::from_slice(values, self.shape())?)
        })
    }

    /// Waits for the array, and copies its elements out in row-major order.
    /// See [`Array::copy_from_slice`].
    pub fn copy_to_slice<T: Element>(&self, values: &mut [T]) -> Result<()> {
        /// Reinterpreted or foreign memory can hold any byte where a `bool` belongs.
        struct Bools<'a>(&'a mut [u8]);
        impl Drop for Bools<'_> {
            fn drop(&mut self) {
                self.0
                    .iter_mut()
                    .for_each(|byte| *byte = u8::from(*byte != 0));
            }
        }
        sparse_operator("copy_to_slice", &[self], || {
            check_element::<T>(self.dtype())
        })?;
        // SAFETY: any bits are a valid element, except for `bool`, which `Bools` repairs before
        // `values` can be seen again.
        let bytes = unsafe {
            std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values))
        };
        if T::DTYPE == DType::Bool {
            read_bytes(self, Bools(bytes).0)
        } else {
            read_bytes(self, bytes)
        }
    }

    /// Waits for the array, and returns its elements in row-major order.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::arange(0, 3, 1, DType::I64)?.to_vec::<i64>()?, [0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let mut values = Vec::new();
        sparse_operator("to_vec", &[self], || {
            check_element::<T>(self.dtype())?;
            let refused = |_| error!(OutOfMemory, "cannot allocate {} bytes", self.nbytes());
            values.try_reserve_exact(self.size()).map_err(refused)
        })?;
        values.resize(self.size(), T::default());
        self.copy_to_slice(&mut values)?;
        Ok(values)
    }

    /// Waits for an array with one element, and returns that.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::ones(&[2, 3], DType::F64)?.sum(..)?.item::<f64>()?, 6.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn item<T: Element>(&self) -> Result<T> {
        let mut value = [T::default()];
        self.copy_to_slice(&mut value)?;
        Ok(value[0])
    }
}
