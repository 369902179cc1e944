//! Saving and loading. `ndweave.ndarray.save` and `load` choose among these.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use ndweave_io::{Saved, params};
use ndweave_mxnet::is_np_shape;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::array::NDArray;
use crate::error::{guard, pass};

fn gather(arrays: Vec<Bound<'_, NDArray>>, names: Option<Vec<String>>) -> Saved {
    let arrays = arrays.iter().map(|array| array.get().array().clone());
    match names {
        Some(names) => Saved::Named(names.into_iter().zip(arrays).collect()),
        None => Saved::List(arrays.collect()),
    }
}

fn scatter(py: Python<'_>, saved: Saved) -> PyResult<Bound<'_, PyAny>> {
    let Saved::Named(entries) = saved else {
        return PyList::new(py, saved.into_arrays().into_iter().map(NDArray::from))
            .map(Bound::into_any);
    };
    let dict = PyDict::new(py);
    entries
        .into_iter()
        .try_for_each(|(name, array)| dict.set_item(name, NDArray::from(array)))?;
    Ok(dict.into_any())
}

#[pyfunction]
pub fn save_path(
    py: Python<'_>,
    path: PathBuf,
    arrays: Vec<Bound<'_, NDArray>>,
    names: Option<Vec<String>>,
) -> PyResult<()> {
    let saved = gather(arrays, names);
    guard(|| py.detach(|| ndweave_io::save_as(&path, &saved, is_np_shape())))
}

/// A Python file object.
struct Stream<'a, 'py>(&'a Bound<'py, PyAny>);

impl Write for Stream<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self
            .0
            .call_method1("write", (PyBytes::new(self.0.py(), bytes),));
        // Some file objects return nothing, and mean that they took it all.
        let count = written
            .map_err(|exception| io::Error::other(pass(exception)))?
            .extract()
            .unwrap_or(bytes.len());
        Ok(count.min(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyfunction]
pub fn save_stream(
    stream: &Bound<'_, PyAny>,
    arrays: Vec<Bound<'_, NDArray>>,
    names: Option<Vec<String>>,
) -> PyResult<()> {
    guard(|| {
        let mut buffered = BufWriter::new(Stream(stream));
        let outcome = params::write(&mut buffered, &gather(arrays, names), is_np_shape())
            .and_then(|()| Ok(buffered.flush()?));
        // After a failure, dropping it whole would try to write again.
        drop(buffered.into_parts());
        outcome
    })
}

#[pyfunction]
pub fn load_path(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    scatter(py, guard(|| py.detach(|| ndweave_io::load(path)))?)
}

#[pyfunction]
pub fn load_bytes<'py>(py: Python<'py>, contents: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    scatter(
        py,
        guard(|| params::read(&mut &*contents, contents.len() as u64))?,
    )
}
