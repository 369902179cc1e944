//! Python's binary file objects, as streams and as sources. Their exceptions pass through.

use std::io::{self, Read, Write};

use ndweave_io::store::{Opened, Reader, Source};
use ndweave_layout::{Error, Result, error};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::error::{pass, type_name};

/// The most that one call of `read` is asked for, since its result is a copy.
const MAX_READ: usize = 1 << 20;

pub struct FileObject(pub Py<PyAny>);

impl FileObject {
    /// The file from its position on, to be read once.
    pub fn into_stream(self) -> Opened {
        Opened::Stream {
            label: String::new(),
            bytes: Box::new(self),
        }
    }

    /// The file from its position on, to be read in any order.
    pub fn into_ranged(self, py: Python<'_>) -> PyResult<Opened> {
        let tell = || self.0.call_method0(py, "tell")?.extract::<u64>(py);
        let start = tell()?;
        self.0.call_method1(py, "seek", (0, 2))?;
        let size = tell()?.saturating_sub(start);
        let source = Box::new(Seekable {
            file: self,
            start,
            size,
        });
        Ok(Opened::Ranged(Reader::new(source, String::new())))
    }

    fn read_some(&self, to: &mut [u8]) -> Result<usize> {
        Python::attach(|py| {
            let wanted = to.len().min(MAX_READ);
            let got = self.0.bind(py).call_method1("read", (wanted,));
            let got = got.map_err(pass)?;
            let bytes = got.extract::<PyBackedBytes>().map_err(|_| {
                let kind = type_name(&got);
                error!(Argument, "expected bytes, not {kind}; open files with 'rb'")
            })?;
            let too_many = || error!(Value, "`read({wanted})` gave {} bytes", bytes.len());
            let to = to.get_mut(..bytes.len()).ok_or_else(too_many)?;
            to.copy_from_slice(&bytes);
            Ok(bytes.len())
        })
    }
}

impl Read for FileObject {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        self.read_some(to).map_err(io::Error::other)
    }
}

impl Write for FileObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let written = self.0.call_method1(py, "write", (PyBytes::new(py, bytes),));
            let written = written.map_err(|exception| io::Error::other(pass(exception)))?;
            // Some file objects return nothing, and mean that they took it all.
            Ok(written.extract(py).unwrap_or(bytes.len()).min(bytes.len()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Seekable {
    file: FileObject,
    start: u64,
    size: u64,
}

impl Source for Seekable {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, mut to: &mut [u8]) -> Result<()> {
        let position = (self.start + offset,);
        Python::attach(|py| self.file.0.call_method1(py, "seek", position).map(drop))
            .map_err(pass)?;
        while !to.is_empty() {
            match self.file.read_some(to)? {
                0 => return Err(Error::from(io::Error::from(io::ErrorKind::UnexpectedEof))),
                count => to = &mut to[count..],
            }
        }
        Ok(())
    }
}
