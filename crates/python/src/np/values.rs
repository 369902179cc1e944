//! Arguments as NumPy understands them, and results as `ndarray`s.

use std::ops::Deref;

use ndweave_array::ops::gather::as_indices;
use ndweave_array::{Array, Index, Operand, with_device};
use ndweave_layout::{DType, Device, Dims, Result, Scalar, Shape, error};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyRange, PyTuple};

use super::array::NpArray;
use crate::array::NDArray;
use crate::convert;
use crate::error::{guard, raise, type_name};
use crate::numpy::{self, Numpy};
use crate::once::{Once, intern};

pub type Object<'py> = Bound<'py, PyAny>;

#[inline]
pub fn wrap(py: Python<'_>, array: Array) -> PyResult<Object<'_>> {
    if array.is_sparse() {
        return Err(raise(error!(
            Argument,
            "ndweave.np has no sparse arrays; use `nd.sparse`, or convert with `tostype(\"default\")`"
        )));
    }
    let array = ndweave_array::tape::np_view(array);
    let parts = PyClassInitializer::from(NDArray::from(array)).add_subclass(NpArray);
    Bound::new(py, parts).map(Bound::into_any)
}

#[inline]
fn as_array<'a>(object: &'a Object<'_>) -> Option<&'a Array> {
    match object.cast_exact::<NpArray>() {
        Ok(array) => Some(array.as_super().get().array()),
        Err(_) => object.cast::<NDArray>().ok().map(|it| it.get().array()),
    }
}

/// A copy of anything else that NumPy would make an array of.
#[cold]
fn copied(object: &Object<'_>, home: Device, dtype: Option<DType>) -> PyResult<Array> {
    static CONVERT: Once<Py<PyAny>> = Once::new();
    let (py, numpy) = (object.py(), Numpy::get(object.py())?);
    if object.is_instance(numpy.generic.bind(py))?
        && let Some(value) = convert::number(object)?
    {
        // Unlike Python's numbers, NumPy's have a dtype.
        let dtype = convert::dtype(&object.getattr(intern!(py, "dtype"))?)?;
        return guard(|| with_device(home, || Array::full(&[], value, dtype)));
    }
    let convert = CONVERT.import(py, "ndweave.np._conversion", "array")?;
    let converted = with_device(home, || convert.call1((object, dtype.map(DType::name))))?;
    Ok(converted.cast::<NDArray>()?.get().array().clone())
}

/// An array, a Python number, or a copy of anything else on the device that `home` gives.
#[inline]
pub fn operand<'a>(object: &'a Object<'_>, home: impl FnOnce() -> Device) -> PyResult<Operand<'a>> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        Ok(float.value().into())
    } else if let Some(array) = as_array(object) {
        Ok(array.into())
    } else if object.is_instance_of::<PyInt>()
        && let Some(number) = convert::number(object)?
    {
        Ok(number.into())
    } else {
        copied(object, home(), None).map(Into::into)
    }
}

/// A value to be written to `target`. The numbers in a list are read in its dtype.
#[inline]
pub fn assigned<'a>(object: &'a Object<'_>, target: &Array) -> PyResult<Operand<'a>> {
    match object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        true => copied(object, target.device(), Some(target.dtype())).map(Into::into),
        false => operand(object, || target.device()),
    }
}

/// An integer array with no axes stands for NumPy's scalar, with which `m[k]` is a view. This waits
/// for the values of such arrays, if they are all that keeps an index from giving one.
#[inline]
pub fn as_positions(index: &[Index], ndim: usize) -> Result<Option<Vec<Index>>> {
    let is_scalar = |part: &Index| matches!(part, Index::Array(it) if it.ndim() == 0 && it.dtype().is_integer());
    if !index.iter().any(is_scalar) {
        return Ok(None);
    }
    let is_position = |part: &Index| is_scalar(part) || matches!(part, Index::At(_));
    let gathers =
        |part: &Index| matches!(part, Index::Array(_) | Index::List(..)) && !is_scalar(part);
    if index.iter().any(gathers) || (index.len() == ndim && index.iter().all(is_position)) {
        return Ok(None);
    }
    let read = |part: &Index| match part {
        Index::Array(it) => as_indices(it)?.item().map(Index::At),
        other => Ok(other.clone()),
    };
    index.iter().map(read).collect::<Result<_>>().map(Some)
}

/// Whether an operator takes this, or should leave the operation to it.
#[inline]
pub fn is_operand(object: &Object<'_>) -> PyResult<bool> {
    let is_plain = object.is_exact_instance_of::<NpArray>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<NDArray>()
        || object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PyRange>();
    Ok(is_plain || convert::number(object)?.is_some() || numpy::is_array(object)?)
}

/// One part of an index that is not an integer, a slice, `None` or `...`.
pub fn index_part(key: &Object<'_>) -> PyResult<Index> {
    let refusal = |given: &dyn std::fmt::Display| {
        let rule = "an index is an integer, a slice, None, `...`, or an array of integers or bools";
        raise(error!(Index, "{rule}, not {given}").named("index"))
    };
    if let Some(array) = as_array(key) {
        return match array.dtype().is_float() {
            true => Err(refusal(&format_args!("one of {}", array.dtype()))),
            false => Ok(Index::Array(array.clone())),
        };
    }
    let values = numpy::as_array(key).map_err(|_| refusal(&type_name(key)))?;
    let (shape, kind) = numpy::shape_and_kind(&values)?;
    match kind {
        'b' => Ok(Index::Array(numpy::copy_in(&values)?)),
        'i' | 'u' => crate::index::from_values(&values),
        'f' if shape.contains(&0) && !numpy::is_array(key)? => crate::index::from_values(&values),
        'O' if shape.is_empty()
            && let Ok(at) = key.extract() =>
        {
            Ok(Index::At(at))
        }
        _ => Err(refusal(&format_args!("this {}", type_name(key)))),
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
    Given(Array) = |it| as_array(it).map_or_else(|| copied(it, ndweave_array::current_device(), None), |it| Ok(it.clone()));
    Value(Operand<'static>) = |it| operand(it, ndweave_array::current_device).map(Operand::into_owned);
    Number(Scalar) = |it| convert::number(it)?.ok_or_else(|| raise(error!(Argument, "expected a number, not {it:?}")));
    Type(DType) = |it| match it.is_none() {
        true => Ok(ndweave_array::ops::ufunc::default_float()),
        false => convert::dtype(it),
    };
    Place(Device) = |it| convert::device(it);
    Extents(Shape) = |it| convert::shape(it);
    /// One integer or a sequence of them.
    Ints(Dims<isize>) = |it| convert::ints(it).ok_or_else(|| raise(error!(Argument, "expected an integer or a tuple of them, not {it:?}")));
}

/// What a function may give.
pub trait Returned {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>>;
}

impl Returned for Array {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        wrap(py, self)
    }
}

impl<const N: usize> Returned for [Array; N] {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        let arrays = self.into_iter().map(|array| wrap(py, array));
        PyTuple::new(py, arrays.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
    }
}

/// A result that is no array of `ndweave.np`.
pub struct Plain<T>(pub T);

impl<T: for<'py> IntoPyObject<'py>> Returned for Plain<T> {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        self.0.into_bound_py_any(py)
    }
}

impl Returned for () {
    fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        Ok(py.None().into_bound(py))
    }
}
