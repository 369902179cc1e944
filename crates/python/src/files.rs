//! Saving and loading, behind `ndweave.ndarray.save` and its neighbours.

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use ndweave_io::store::{InMemory, Location, Opened, Reader};
use ndweave_io::{Archive, Entry, Format, Key, Saved};
use ndweave_layout::{Error, ErrorKind, Result};
use ndweave_mxnet::is_np_shape;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use crate::array::{NDArray, Wrapped};
use crate::error::guard;
use crate::numpy::Numpy;
use crate::stream::FileObject;

fn gather(arrays: Vec<Bound<'_, NDArray>>, names: Option<Vec<String>>) -> Saved {
    let arrays = arrays.iter().map(|array| array.get().array().clone());
    match names {
        Some(names) => Saved::Named(names.into_iter().zip(arrays).collect()),
        None => Saved::List(arrays.collect()),
    }
}

fn scatter(py: Python<'_>, saved: Saved) -> PyResult<Bound<'_, PyAny>> {
    let Saved::Named(entries) = saved else {
        return PyList::new(py, saved.into_arrays().into_iter().map(Wrapped)).map(Bound::into_any);
    };
    let dict = PyDict::new(py);
    entries
        .into_iter()
        .try_for_each(|(name, array)| dict.set_item(name, Wrapped(array)))?;
    Ok(dict.into_any())
}

/// Saves to a path or URL, given as a string, or to a file object.
#[pyfunction]
pub fn save(
    file: &Bound<'_, PyAny>,
    arrays: Vec<Bound<'_, NDArray>>,
    names: Option<Vec<String>>,
    format: Option<&str>,
) -> PyResult<()> {
    let (saved, np_shape) = (gather(arrays, names), is_np_shape());
    let format = format.map(str::parse::<Format>).transpose();
    let format = guard(|| format.map_err(|error| error.named("save")))?;
    if file.is_instance_of::<PyString>() {
        let path: PathBuf = file.extract()?;
        let save = || ndweave_io::save_as(&path, &saved, format, np_shape);
        return guard(|| file.py().detach(save));
    }
    guard(|| {
        let mut buffered = BufWriter::new(FileObject(file.clone().unbind()));
        let format = format.unwrap_or(Format::Params);
        let outcome = ndweave_io::write_as(&mut buffered, &saved, format, np_shape)
            .and_then(|()| Ok(buffered.flush()?));
        // Dropping the writer after a failure would flush it again, so it is taken apart.
        drop(buffered.into_parts());
        outcome
    })
}

/// Saves parameters together with the JSON of their symbol.
#[pyfunction]
pub fn save_checkpoint(
    py: Python<'_>,
    paths: [PathBuf; 2],
    symbol: &str,
    arrays: Vec<Bound<'_, NDArray>>,
    names: Vec<String>,
) -> PyResult<()> {
    let (saved, np_shape) = (gather(arrays, Some(names)), is_np_shape());
    let save = || {
        let (symbol_location, location) =
            (Location::parse(&paths[0])?, Location::parse(&paths[1])?);
        let mut parameters = location.create()?;
        ndweave_io::write_draft(&mut parameters, &saved, Format::Params, np_shape)?;
        // Every epoch shares the symbol's file, so it is left alone unless it changes.
        let old = symbol_location.open().and_then(Opened::into_text);
        match old {
            Ok(old) if old == symbol => return parameters.commit(),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        let mut companion = symbol_location.create()?;
        companion.write_all(symbol.as_bytes())?;
        parameters.commit_with(companion)
    };
    guard(|| {
        py.detach(save)
            .map_err(|error| error.named("save_checkpoint"))
    })
}

/// Opens a path or URL given as a string, contents given as bytes, or a file object.
fn with_opened<R: Send>(
    operator: &'static str,
    file: &Bound<'_, PyAny>,
    may_seek: bool,
    read: impl FnOnce(Opened) -> Result<R> + Send,
) -> PyResult<R> {
    let py = file.py();
    let named = |error: Error| error.named(operator);
    if file.is_instance_of::<PyString>() {
        let path: PathBuf = file.extract()?;
        let open_and_read = || read(Location::parse(path)?.open()?);
        guard(|| py.detach(open_and_read).map_err(named))
    } else if file.is_instance_of::<PyBytes>() {
        let source = Box::new(InMemory(file.extract::<PyBackedBytes>()?));
        let opened = Opened::Ranged(Reader::new(source, String::new()));
        guard(|| py.detach(|| read(opened)).map_err(named))
    } else {
        let object = FileObject(file.clone().unbind());
        let opened = match may_seek {
            true => object.into_ranged(py)?,
            false => object.into_stream(),
        };
        // Every read of a file object needs the GIL, so the GIL is not released here.
        guard(|| read(opened).map_err(named))
    }
}

#[derive(FromPyObject)]
pub enum NameOrPosition {
    Name(String),
    Position(usize),
}

#[pyfunction]
pub fn load<'py>(
    file: &Bound<'py, PyAny>,
    may_seek: bool,
    keys: Option<Vec<NameOrPosition>>,
) -> PyResult<Bound<'py, PyAny>> {
    let key = |key| match key {
        NameOrPosition::Name(name) => Key::Name(name),
        NameOrPosition::Position(position) => Key::Position(position),
    };
    let keys: Option<Vec<_>> = keys.map(|keys| keys.into_iter().map(key).collect());
    let saved = with_opened("load", file, may_seek, |opened| match keys {
        Some(keys) => ndweave_io::load_keys(opened, Some(&keys)),
        None => ndweave_io::load_opened(opened),
    })?;
    scatter(file.py(), saved)
}

/// The name, shape, dtype and storage type of each array.
#[pyfunction]
pub fn list_arrays<'py>(
    file: &Bound<'py, PyAny>,
    may_seek: bool,
) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let (py, archive) = (
        file.py(),
        with_opened("list_arrays", file, may_seek, Archive::new)?,
    );
    let numpy = Numpy::get(py)?;
    let describe = |entry: &Entry| {
        let shape = PyTuple::new(py, entry.shape())?;
        let dtype = entry.dtype().map(|dtype| numpy.type_of(dtype));
        (entry.name(), shape, dtype, entry.stype()).into_pyobject(py)
    };
    archive.entries().iter().map(describe).collect()
}

/// Runs the `ndweave` command, and returns its exit status.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    guard(|| Ok(py.detach(|| ndweave_cli::run(arguments))))
}
