//! The two states that an array is pickled as: MXNet's record, and from protocol 5 on, a buffer.

use std::borrow::Cow;

use ndweave_array::exchange::Copying;
use ndweave_array::{Array, is_available};
use ndweave_layout::{DType, Device, error};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict, PyTuple};

use super::buffer::ImportedBuffer;
use crate::array::NDArray;
use crate::convert;
use crate::error::{guard, raise};
use crate::once::Once;

/// The state as MXNet has it.
fn record_state<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyDict>> {
    let parts = ndweave_array::sparse::parts(array);
    let stored = |parts: Vec<Array>| parts.iter().map(Array::nbytes).sum();
    let (mut record, bytes) = (Vec::new(), parts.map_or(array.nbytes(), stored));
    // Room for the header is reserved too, since a vector that fails to grow ends the process.
    let refusal = |_| {
        raise(error!(
            OutOfMemory,
            "cannot allocate {bytes} bytes for a pickle"
        ))
    };
    record.try_reserve_exact(bytes + 1024).map_err(refusal)?;
    guard(|| ndweave_io::params::write_record(&mut record, array, ndweave_mxnet::is_np_shape()))?;
    let state = PyDict::new(py);
    let copy = |bytes: &mut [u8]| {
        bytes.copy_from_slice(&record);
        Ok(())
    };
    state.set_item("handle", PyByteArray::new_with(py, record.len(), copy)?)?;
    Ok(state)
}

/// The state for protocol 5, which lends the memory of a contiguous array on the CPU. Sparse arrays
/// and the none array keep their record.
#[pyfunction]
pub fn buffer_state<'py>(array: &Bound<'py, NDArray>) -> PyResult<Bound<'py, PyDict>> {
    static PICKLE_BUFFER: Once<Py<PyAny>> = Once::new();
    let (py, array) = (array.py(), array.get().array().detach());
    match array.is_sparse() || array.is_none() {
        true => record_state(py, &array),
        false => bytes_state(&array, PICKLE_BUFFER.import(py, "pickle", "PickleBuffer")?),
    }
}

/// The state in which an instance of `class`, made from a buffer, holds the elements.
fn bytes_state<'py>(array: &Array, class: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    let py = class.py();
    let bytes = guard(|| {
        let rows = match array.is_contiguous() && array.device().is_host() {
            true => array.clone(),
            false => array.to_device(Device::default())?,
        };
        rows.reinterpret(&[array.nbytes()], DType::U8)
    })?;
    let state = PyDict::new(py);
    state.set_item("buffer", class.call1((NDArray::from(bytes),))?)?;
    state.set_item("shape", PyTuple::new(py, array.shape())?)?;
    state.set_item("dtype", array.dtype().name())?;
    state.set_item("device", array.device().to_string())?;
    Ok(state)
}

/// The array for either state, unless that is MXNet's for an `NDArray(None)`.
fn restore(state: &Bound<'_, PyAny>) -> PyResult<Option<Array>> {
    if state.contains("buffer")? {
        return from_buffer(state).map(Some);
    }
    let handle = state.get_item("handle")?;
    if handle.is_none() {
        return Ok(None);
    }
    let record: Cow<'_, [u8]> = handle.extract()?;
    guard(|| ndweave_io::params::read_record(&mut &record[..], Some(record.len() as u64))).map(Some)
}

fn from_buffer(state: &Bound<'_, PyAny>) -> PyResult<Array> {
    let shape = convert::shape(&state.get_item("shape")?)?;
    let dtype = crate::numpy::dtype(&state.get_item("dtype")?)?;
    let saved_on = convert::device(&state.get_item("device")?)?;
    let device = if is_available(saved_on) {
        saved_on
    } else {
        Device::default()
    };
    let source = state.get_item("buffer")?;
    let borrowed = ImportedBuffer::new(&source, ffi::PyBUF_SIMPLE)?;
    // In band, a buffer comes back as `bytes` or a `bytearray`, and the array should be lazy.
    let is_shared = !borrowed.is_read_only() && !source.is_exact_instance_of::<PyByteArray>();
    let import = || {
        let mut region = borrowed.as_rows(&shape, dtype)?;
        let is_ordinary = matches!(device, Device::Cpu(_));
        if is_ordinary {
            region.device = device;
        }
        let copying = if is_shared || !is_ordinary {
            Copying::IfNeeded
        } else {
            Copying::Always
        };
        // SAFETY: the region must describe this buffer. `borrowed.as_rows` made it above, and
        // checked that the shape and dtype take exactly the buffer's bytes.
        let array = unsafe { borrowed.import(region, copying) }?;
        if is_ordinary {
            Ok(array)
        } else {
            array.to_device(device)
        }
    };
    guard(|| import().map_err(|error| error.named("unpickle")))
}

#[pymethods]
impl NDArray {
    fn __getstate__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        // MXNet's record has no number for a complex dtype.
        match self.array().dtype().is_complex() {
            true => bytes_state(&self.array().detach(), &py.get_type::<PyByteArray>()),
            false => record_state(py, self.array()),
        }
    }

    fn __setstate__(&self, state: &Bound<'_, PyAny>) -> PyResult<()> {
        restore(state)?.map_or(Ok(()), |array| self.fill_in(array))
    }
}
