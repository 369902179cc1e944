//! `_core.np`, on which `ndweave.np` is written: its array class, its elementwise functions, and the
//! library's other methods as plain functions.

// The code that PyO3 generates inside our own macro counts as ours.
#[allow(unsafe_op_in_unsafe_fn)]
mod array;
mod functions;
mod ufunc;
mod values;

use pyo3::prelude::*;

pub fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let module = PyModule::new(py, "ndweave.np._native")?;
    module.add_class::<array::NpArray>()?;
    module.add_class::<ufunc::Ufunc>()?;
    functions::add_to(&module)?;
    Ok(module)
}
