//! The reader and the atomic writer behind the file objects of `ndweave._stores`.
//!
//! Their locks are waited for only without the GIL, since a thread that holds one may need the GIL.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use ndweave_io::store::{self, Location, Opened, Reader};
use ndweave_layout::{Error, error};
use pyo3::prelude::*;

use crate::error::guard;
use crate::recordio::lock;

#[pyclass(frozen, module = "ndweave._core")]
pub struct Draft(Mutex<Option<store::Draft>>);

fn closed() -> Error {
    error!(Value, "the file is closed")
}

#[pymethods]
impl Draft {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let draft = guard(|| py.detach(|| Location::parse(path)?.create()))?;
        Ok(Self(Some(draft).into()))
    }

    fn write(&self, py: Python<'_>, contents: &[u8]) -> PyResult<()> {
        let write = || {
            Ok(lock(&self.0)
                .as_mut()
                .ok_or_else(closed)?
                .write_all(contents)?)
        };
        guard(|| py.detach(write))
    }

    fn commit(&self, py: Python<'_>) -> PyResult<()> {
        guard(|| py.detach(|| lock(&self.0).take().ok_or_else(closed)?.commit()))
    }

    fn discard(&self, py: Python<'_>) {
        py.detach(|| drop(lock(&self.0).take()));
    }
}

#[pyclass(frozen, module = "ndweave._core")]
pub struct StoredFile(Mutex<Reader>);

#[pymethods]
impl StoredFile {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let open = || {
            Location::parse(path)?
                .open()
                .and_then(Opened::into_buffered)
        };
        Ok(Self(guard(|| py.detach(open))?.into()))
    }

    fn size(&self, py: Python<'_>) -> u64 {
        py.detach(|| lock(&self.0).size())
    }

    /// `count` bytes from `position` on, or as many as there are.
    fn read(&self, py: Python<'_>, position: u64, count: u64) -> PyResult<Vec<u8>> {
        let read = || {
            let (mut reader, mut bytes) = (lock(&self.0), Vec::new());
            reader.set_position(position);
            let count = count.min(reader.left());
            reader.append(count, &mut bytes).map(|()| bytes)
        };
        guard(|| py.detach(read))
    }
}
