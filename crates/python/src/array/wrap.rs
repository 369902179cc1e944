//! Passes arrays between Python and the library. A sparse result gets its Python subclass here.

use ndweave_array::{Array, Storage};
use ndweave_layout::Result;
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::NDArray;
use crate::error::guard;
use crate::once::Once;

pub type Given<'py> = Bound<'py, NDArray>;

pub fn arrays<'a>(given: &'a [Given<'_>]) -> Vec<&'a Array> {
    given.iter().map(|array| array.get().array()).collect()
}

/// An array on its way to Python, where its class follows from its storage type.
pub struct Wrapped(pub Array);

impl<'py> IntoPyObject<'py> for Wrapped {
    type Target = NDArray;
    type Output = Bound<'py, NDArray>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0.is_sparse() {
            true => wrap_sparse(py, self.0),
            false => Bound::new(py, NDArray::from(self.0)),
        }
    }
}

#[cold]
fn wrap_sparse(py: Python<'_>, array: Array) -> PyResult<Bound<'_, NDArray>> {
    static CLASSES: [Once<Py<PyType>>; 2] = [const { Once::new() }; 2];
    let (class, name) = match array.storage() {
        Storage::Csr => (&CLASSES[0], "CSRNDArray"),
        _ => (&CLASSES[1], "RowSparseNDArray"),
    };
    let class = class.import(py, "ndweave.ndarray.sparse", name)?;
    let object = class.call1((py.None(),))?.cast_into::<NDArray>()?;
    object.get().fill_in(array)?;
    Ok(object)
}

pub fn wrapped(arrays: impl IntoIterator<Item = Array>) -> Vec<Wrapped> {
    arrays.into_iter().map(Wrapped).collect()
}

/// Wraps the result of a call that was given no `out`.
#[inline]
pub fn fresh(call: impl FnOnce() -> Result<Option<Array>>) -> PyResult<Wrapped> {
    guard(call).map(|array| Wrapped(array.unwrap_or_default()))
}
