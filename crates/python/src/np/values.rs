//! Arguments as NumPy understands them, and results as `ndarray`s.

use std::ops::Deref;

use ndweave_array::{Array, Operand, with_device};
use ndweave_layout::{Complex, DType, Device, Dims, Scalar, Shape, error};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyList, PyTuple};

use super::array::NpArray;
use super::dialect::is_mxnet_dialect;
use super::literal::copy_quickly;
use super::scalar::as_nested_call;
use crate::array::NDArray;
use crate::array::operand;
use crate::cast::{exactly, small_int};
use crate::convert;
use crate::error::{guard, raise};
use crate::numpy::Numpy;
use crate::once::{Once, intern};

pub type Object<'py> = Bound<'py, PyAny>;

#[inline]
pub fn wrap(py: Python<'_>, array: Array) -> PyResult<Object<'_>> {
    wrap_as(py, array, NpArray::default())
}

#[inline(never)]
pub fn wrap_as(py: Python<'_>, mut array: Array, subclass: NpArray) -> PyResult<Object<'_>> {
    if array.is_sparse() {
        return Err(raise(error!(
            Argument,
            "ndweave.np has no sparse arrays; use `nd.sparse`, or convert with `tostype(\"default\")`"
        )));
    }
    // In MXNet's dialect, a view that was taken without recording is a constant.
    if !is_mxnet_dialect() {
        ndweave_array::tape::follow_variable(&mut array);
    }
    let parts = PyClassInitializer::from(NDArray::from(array)).add_subclass(subclass);
    let object = Bound::new(py, parts).inspect(super::cpython::untrack);
    object.map(Bound::into_any)
}

#[inline(always)]
pub fn as_array<'a>(object: &'a Object<'_>) -> Option<&'a Array> {
    match exactly::<NpArray>(object) {
        Some(array) => Some(array.as_super().get().array()),
        None if !object.is_instance_of::<NDArray>() => None,
        None => object.cast::<NDArray>().ok().map(|it| it.get().array()),
    }
}

/// A copy of anything else that NumPy would make an array of.
pub fn copy_to_array(object: &Object<'_>, home: Device, dtype: Option<DType>) -> PyResult<Array> {
    static CONVERT: Once<Py<PyAny>> = Once::new();
    let py = object.py();
    if let Some((value, dtype)) = Numpy::get(py)?.scalar(object) {
        // Unlike Python's numbers, NumPy's have a dtype.
        return guard(|| with_device(home, || Array::full(&[], value, dtype)));
    } else if let Some(copy) = with_device(home, || copy_quickly(object, dtype))? {
        return Ok(copy);
    }
    let convert = CONVERT.import(py, "ndweave.np._conversion", "from_values")?;
    let convert = || as_nested_call(|| convert.call1((object, dtype.map(DType::name), py.None())));
    Ok(with_device(home, convert)?
        .cast::<NDArray>()?
        .get()
        .array()
        .clone())
}

/// An array, a Python number, or a copy of anything else on the device that `home` gives.
#[inline]
pub fn operand<'a>(object: &'a Object<'_>, home: impl FnOnce() -> Device) -> PyResult<Operand<'a>> {
    if let Some(float) = exactly::<PyFloat>(object) {
        Ok(float.value().into())
    } else if let Some(array) = as_array(object) {
        Ok(array.into())
    } else if object.is_instance_of::<PyInt>()
        && let Some(number) = convert::number(object)?
    {
        Ok(number.into())
    } else if let Some(number) = python_complex(object) {
        Ok(number.into())
    } else {
        copy_to_array(object, home(), None).map(Into::into)
    }
}

/// As [`operand`], for arithmetic with `other`. A NumPy scalar that leaves the dtype of that array as
/// it is needs no array of its own. In MXNet's dialect, its dtype never counts.
#[inline(always)]
pub fn operand_paired_with<'a>(
    object: &'a Object<'_>,
    other: &Object<'_>,
) -> PyResult<Operand<'a>> {
    if let Some(number) = exactly::<PyFloat>(object) {
        return Ok(number.value().into());
    } else if let Some(number) = small_int(object) {
        return Ok(number.into());
    } else if let Some(array) = exactly::<NpArray>(object) {
        return Ok(array.as_super().get().array().into());
    } else if let Some(array) = as_array(other)
        && let Some((value, dtype)) = Numpy::loaded().scalar(object)
        && (array.dtype().promote(dtype) == array.dtype() || is_mxnet_dialect())
    {
        return Ok(value.into());
    }
    operand(object, || operand::home_of(&[other]))
}

/// The value of Python's own `complex`, which has no dtype.
pub fn python_complex(object: &Object<'_>) -> Option<Scalar> {
    exactly::<PyComplex>(object).map(|it| Complex::new(it.real(), it.imag()).into())
}

/// A list or a tuple of the same class, with `change` applied to each item.
pub fn map_items<'py>(
    items: &Object<'py>,
    change: impl Fn(&Object<'py>) -> PyResult<Object<'py>>,
) -> PyResult<Object<'py>> {
    let (py, class) = (items.py(), items.get_type());
    let changed = items.try_iter()?.map(|item| change(&item?));
    let changed = PyList::new(py, changed.collect::<PyResult<Vec<_>>>()?)?;
    // A named tuple's constructor takes its fields one by one.
    match class.getattr_opt(intern!(py, "_make"))? {
        Some(make) => make.call1((changed,)),
        None => class.call1((changed,)),
    }
}

/// Defines an argument type: what it holds, and how that is had from a Python object.
macro_rules! arguments {
    ($($(#[$doc:meta])* $name:ident($inner:ty) = |$object:ident| $extract:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub $inner);

        impl Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl<'py> FromPyObject<'_, 'py> for $name {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                let $object: &Object<'py> = &object;
                $extract.map(Self)
            }
        }
    )*};
}

arguments! {
    /// An array, or a copy of anything else on the current device.
    ArrayArg(Array) = |it| as_array(it).map_or_else(|| copy_to_array(it, ndweave_array::current_device(), None), |it| Ok(it.clone()));
    /// As `ArrayArg`, but a Python number stays a number, with no dtype of its own.
    OperandArg(Operand<'static>) = |it| operand(it, ndweave_array::current_device).map(Operand::into_owned);
    ScalarArg(Scalar) = |it| convert::number(it)?.or_else(|| python_complex(it)).ok_or_else(|| raise(error!(Argument, "expected a number, not {it:?}")));
    /// A dtype. `None` is the default float.
    DTypeArg(DType) = |it| match it.is_none() {
        true => Ok(super::dialect::default_float()),
        false => crate::numpy::dtype(it),
    };
    DeviceArg(Device) = |it| convert::device(it);
    ShapeArg(Shape) = |it| convert::shape(it);
    /// One integer or a sequence of them.
    IntsArg(Dims<isize>) = |it| convert::ints(it).ok_or_else(|| raise(error!(Argument, "expected an integer or a tuple of them, not {it:?}")));
}

/// A result that a function can return to Python.
pub trait IntoResultObject {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>>;
}

impl IntoResultObject for Array {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        wrap(py, self)
    }
}

impl IntoResultObject for Vec<Array> {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        let arrays = self.into_iter().map(|array| wrap(py, array));
        PyTuple::new(py, arrays.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
    }
}

impl<const N: usize> IntoResultObject for [Array; N] {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        Vec::from(self).into_object(py)
    }
}

/// A result that is no array of `ndweave.np`.
pub struct Plain<T>(pub T);

impl<T: for<'py> IntoPyObject<'py>> IntoResultObject for Plain<T> {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        self.0.into_bound_py_any(py)
    }
}

impl IntoResultObject for () {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        Ok(py.None().into_bound(py))
    }
}
