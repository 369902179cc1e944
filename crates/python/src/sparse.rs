//! The calls behind `ndweave.ndarray.sparse`, which build sparse arrays and give their parts.

use ndweave_array::{Array, with_device};
use pyo3::prelude::*;

use crate::array::{Given, Wrapped};
use crate::convert;
use crate::error::guard;

#[pyfunction]
pub fn zeros_in(
    stype: &str,
    shape: &Bound<'_, PyAny>,
    ctx: &Bound<'_, PyAny>,
    dtype: &Bound<'_, PyAny>,
) -> PyResult<Wrapped> {
    let (shape, device, dtype) = (
        convert::shape(shape)?,
        convert::device(ctx)?,
        crate::numpy::dtype(dtype)?,
    );
    let zeros = || Array::zeros_in(&shape, dtype, stype.parse()?);
    guard(|| with_device(device, zeros).map_err(|error| error.named("zeros"))).map(Wrapped)
}

/// From values, and then indices and `indptr`, or rows and columns.
#[pyfunction]
pub fn csr(
    parts: [Given<'_>; 3],
    shape: &Bound<'_, PyAny>,
    are_coordinates: bool,
) -> PyResult<Wrapped> {
    let ([a, b, c], shape) = (
        parts.each_ref().map(|it| it.get().array()),
        convert::shape(shape)?,
    );
    let make = if are_coordinates {
        Array::csr_from_coordinates
    } else {
        Array::csr
    };
    guard(|| make(a, b, c, &shape)).map(Wrapped)
}

#[pyfunction]
pub fn row_sparse(
    rows: Given<'_>,
    indices: Given<'_>,
    shape: &Bound<'_, PyAny>,
) -> PyResult<Wrapped> {
    let shape = convert::shape(shape)?;
    guard(|| Array::row_sparse(rows.get().array(), indices.get().array(), &shape)).map(Wrapped)
}

#[pyfunction]
pub fn sparse_part(array: Given<'_>, name: &str) -> PyResult<Wrapped> {
    let part = match name {
        "indptr" => Array::indptr,
        "indices" => Array::indices,
        _ => Array::stored_values,
    };
    guard(|| part(array.get().array())).map(Wrapped)
}

#[pyfunction]
pub fn check_format(array: Given<'_>) -> PyResult<()> {
    guard(|| array.get().array().check_format())
}
