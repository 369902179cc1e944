//! The open files behind `ndweave.recordio`. Their locks are only waited for without the GIL.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ndweave_io::recordio::{self, Reader, Writer};
use ndweave_layout::{Error, error};
use pyo3::prelude::*;

use crate::error::guard;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyclass(frozen, module = "ndweave._core")]
pub struct RecordReader {
    reader: Mutex<Reader>,
    /// Outside the lock, since a child that was forked in the middle of a read can never take that.
    position: AtomicU64,
}

#[pymethods]
impl RecordReader {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, position: u64) -> PyResult<Self> {
        let reader = guard(|| py.detach(|| Reader::open(path)))?.into();
        Ok(Self {
            reader,
            position: position.into(),
        })
    }

    /// The record at `position`, or else the next.
    fn read(&self, py: Python<'_>, position: Option<u64>) -> PyResult<Option<Vec<u8>>> {
        let read = || {
            let mut reader = lock(&self.reader);
            reader.seek(self.tell());
            let record = match position {
                Some(position) => Some(reader.read_at(position)?),
                None => reader.read()?,
            };
            self.seek(reader.position());
            Ok(record)
        };
        guard(|| py.detach(read))
    }

    fn seek(&self, position: u64) {
        self.position.store(position, Ordering::Relaxed);
    }

    fn tell(&self) -> u64 {
        self.position.load(Ordering::Relaxed)
    }

    fn is_busy(&self) -> bool {
        self.reader.try_lock().is_err()
    }
}

#[pyclass(frozen, module = "ndweave._core")]
pub struct RecordWriter(Mutex<Option<Writer>>);

fn closed() -> Error {
    error!(Value, "the file is closed").named("recordio")
}

#[pymethods]
impl RecordWriter {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, index: Option<PathBuf>) -> PyResult<Self> {
        let create = || match index {
            Some(index) => Writer::create_indexed(path, index),
            None => Writer::create(path),
        };
        Ok(Self(Some(guard(|| py.detach(create))?).into()))
    }

    fn write(&self, py: Python<'_>, record: &[u8], key: Option<&str>) -> PyResult<u64> {
        let write = || match (lock(&self.0).as_mut().ok_or_else(closed)?, key) {
            (writer, Some(key)) => writer.write_keyed(key, record),
            (writer, None) => writer.write(record),
        };
        guard(|| py.detach(write))
    }

    fn tell(&self, py: Python<'_>) -> PyResult<u64> {
        guard(|| {
            py.detach(|| {
                lock(&self.0)
                    .as_ref()
                    .map(Writer::position)
                    .ok_or_else(closed)
            })
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        guard(|| py.detach(|| lock(&self.0).take().ok_or_else(closed)?.finish()))
    }
}

#[pyfunction]
pub fn read_index(py: Python<'_>, path: PathBuf) -> PyResult<Vec<(String, u64)>> {
    guard(|| py.detach(|| recordio::read_index(path)))
}
