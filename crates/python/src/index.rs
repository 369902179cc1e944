//! Converts a Python subscript into the library's `Index`, and gives `NDArray` its `[]`.

use ndweave_array::Index;
use ndweave_layout::{Slice, error};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PySlice, PyTuple};
use smallvec::SmallVec;

use crate::array::operand;
use crate::array::{NDArray, Wrapped};
use crate::error::{guard, raise, type_name};
use crate::numpy;
use crate::once::intern;

type Advanced = fn(&Bound<'_, PyAny>) -> PyResult<Index>;

/// Calls `body` with the parts of `key`. `advanced` has a dialect's rules for arrays and lists.
#[inline]
pub fn with_parts<R>(
    key: &Bound<'_, PyAny>,
    advanced: Advanced,
    body: impl FnOnce(&[Index]) -> PyResult<R>,
) -> PyResult<R> {
    match key.cast::<PyTuple>() {
        Ok(parts) => body(
            &parts
                .iter()
                .map(|key| part(&key, advanced))
                .collect::<PyResult<SmallVec<[_; 4]>>>()?,
        ),
        Err(_) => body(&[part(key, advanced)?]),
    }
}

#[inline]
fn part(key: &Bound<'_, PyAny>, advanced: Advanced) -> PyResult<Index> {
    let py = key.py();
    if key.is_instance_of::<PyInt>() && !key.is_instance_of::<PyBool>() {
        Ok(Index::At(position(key)?))
    } else if key.is_instance_of::<PySlice>() {
        let bound = |name| {
            key.getattr(name)
                .and_then(|bound| (!bound.is_none()).then(|| position(&bound)).transpose())
        };
        let (start, stop, step) = (
            bound(intern!(py, "start"))?,
            bound(intern!(py, "stop"))?,
            bound(intern!(py, "step"))?,
        );
        Ok(Index::Slice(Slice {
            start,
            stop,
            step: step.unwrap_or(1),
        }))
    } else if key.is_none() {
        Ok(Index::NewAxis)
    } else if key.is_instance_of::<PyEllipsis>() {
        Ok(Index::Ellipsis)
    } else {
        advanced(key)
    }
}

/// An integer, saturated: Python's own slices take bounds of any size.
#[inline]
fn position(key: &Bound<'_, PyAny>) -> PyResult<i64> {
    key.extract()
        .or_else(|_| match key.is_instance_of::<PyInt>() {
            true => Ok(if key.lt(0)? { i64::MIN } else { i64::MAX }),
            false => Err(raise(
                error!(
                    Argument,
                    "the bounds of a slice must be integers, not {}",
                    type_name(key)
                )
                .named("index"),
            )),
        })
}

/// An array, a list, a range or a NumPy scalar, by MXNet's rules.
pub fn from_values(key: &Bound<'_, PyAny>) -> PyResult<Index> {
    if let Ok(array) = key.cast::<NDArray>() {
        return Ok(Index::Array(array.get().array().clone()));
    }
    let refusal = || {
        let given = type_name(key);
        raise(error!(Index, "an index is an integer, a slice, None, `...`, or an array of integers or bools, not this {given}").named("index"))
    };
    let values = numpy::as_array(key).map_err(|_| refusal())?;
    let (shape, kind) = numpy::shape_and_kind(&values)?;
    match (kind, shape.is_empty()) {
        // In MXNet, as in a Python list, `True` is 1.
        ('b', true) => Ok(Index::At(values.is_truthy()?.into())),
        ('b', false) => Ok(Index::Array(numpy::copy_in(&values)?)),
        ('i' | 'u', true) => Ok(Index::At(position(&values.call_method0("item")?)?)),
        // `asnumpy` of an `argmax` gives floats, so MXNet takes them.
        ('i' | 'u' | 'f', false) => Ok(Index::List(
            numpy::int64_values(&values.call_method1("astype", ("int64",))?)?,
            shape,
        )),
        _ => Err(refusal()),
    }
}

#[pymethods]
impl NDArray {
    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Wrapped> {
        with_parts(key, from_values, |index| {
            guard(|| ndweave_mxnet::get_item(self.array(), index))
        })
        .map(Wrapped)
    }

    fn __setitem__(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = operand::operand(value, Default::default)?
            .map_or_else(|| numpy::copy_in(value).map(Into::into), Ok)?;
        with_parts(key, from_values, |index| {
            guard(|| ndweave_mxnet::set_item(self.array(), index, value))
        })
    }
}
