//! The arguments of a shortcut. Each conversion gives `None` for what is not its usual case.

use ndweave_array::{Array, Axes, Operand};
use ndweave_layout::{DType, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyTuple};
use smallvec::SmallVec;

use crate::cast::{exactly, small_int};
use crate::convert::{plain_int, plain_ints};
use crate::np::array::{NpArray, This, array};
use crate::np::values::Object;
use crate::numpy::Numpy;

pub struct Arguments<'a, 'py> {
    pub args: &'a Bound<'py, PyTuple>,
    pub options: Option<&'a Bound<'py, PyDict>>,
}

/// An argument, which may have been left out.
pub struct Argument<'py>(Option<Object<'py>>);

impl<'py> Arguments<'_, 'py> {
    /// The arguments for these parameters, if there are no others. The first `positional` of them
    /// may be given by position. One whose name is empty has no keyword.
    #[inline(always)]
    pub fn bind<const N: usize>(
        &self,
        names: [&str; N],
        positional: usize,
    ) -> Option<[Argument<'py>; N]> {
        (self.args.len() <= positional).then_some(())?;
        let mut given = self.args.iter();
        let mut bound = std::array::from_fn(|_| Argument(given.next()));
        match self.options {
            Some(options) => bind_keywords(options, &names, &mut bound).map(|()| bound),
            None => Some(bound),
        }
    }
}

fn bind_keywords<'py>(
    options: &Bound<'py, PyDict>,
    names: &[&str],
    bound: &mut [Argument<'py>],
) -> Option<()> {
    for (name, value) in options {
        let name: &str = name.extract().ok().filter(|name: &&str| !name.is_empty())?;
        let place = &mut bound[names.iter().position(|&it| it == name)?];
        place.0.replace(value).is_none().then_some(())?;
    }
    Some(())
}

impl<'py> Argument<'py> {
    #[inline]
    pub fn object(&self) -> Option<&Object<'py>> {
        self.0.as_ref()
    }

    #[inline]
    fn unless_none(&self) -> Option<&Object<'py>> {
        self.object().filter(|it| !it.is_none())
    }

    /// One of our arrays, with at least one axis.
    #[inline]
    pub fn this(&self) -> Option<&This<'py>> {
        let this = exactly::<NpArray>(self.object()?)?;
        (array(this).ndim() > 0).then_some(this)
    }

    #[inline]
    pub fn array(&self) -> Option<&Array> {
        self.this().map(array)
    }

    /// A list or a tuple of our arrays.
    pub fn arrays(&self) -> Option<SmallVec<[Array; 4]>> {
        let ours = |item: Object<'_>| Some(array(item.cast_exact().ok()?).clone());
        match self.object()?.cast_exact::<PyList>() {
            Ok(items) => items.iter().map(ours).collect(),
            Err(_) => (self
                .object()?
                .cast_exact::<PyTuple>()
                .ok()?
                .iter()
                .map(ours))
            .collect(),
        }
    }

    /// One of our arrays, or Python's `float` or `int`.
    #[inline]
    pub fn operand(&self) -> Option<Operand<'_>> {
        (self.array().map(Operand::from)).or_else(|| self.number().map(Operand::from))
    }

    /// One of our arrays, or a number as an array with no axes in the dtype that NumPy gives it.
    pub fn array_or_number(&self) -> Option<Array> {
        if let Some(array) = self.array() {
            return Some(array.clone());
        }
        let (value, dtype) = match self.number() {
            Some(value @ Scalar::Float(_)) => (value, DType::F64),
            Some(value) => (value, DType::I64),
            None => Numpy::loaded().scalar(self.object()?)?,
        };
        Array::full(&[], value, dtype).ok()
    }

    #[inline]
    pub fn float_or(&self, default: f64) -> Option<f64> {
        (self.object()).map_or(Some(default), |_| self.number().map(Scalar::to_f64))
    }

    /// Python's `float` or `int`, which unlike NumPy's have no dtype.
    #[inline]
    pub fn number(&self) -> Option<Scalar> {
        let given = self.object()?;
        match exactly::<PyFloat>(given) {
            Some(float) => Some(float.value().into()),
            None => small_int(given).map(Scalar::Int),
        }
    }

    #[inline]
    pub fn int<T: TryFrom<i64>>(&self) -> Option<T> {
        plain_int(self.object()?)?.try_into().ok()
    }

    #[inline]
    pub fn int_or<T: TryFrom<i64>>(&self, default: T) -> Option<T> {
        self.object().map_or(Some(default), |_| self.int())
    }

    /// An integer, or else `None` as the default and given.
    #[inline]
    pub fn axis(&self) -> Option<Option<isize>> {
        self.unless_none()
            .map_or(Some(None), |_| self.int().map(Some))
    }

    #[inline]
    pub fn ints<T: TryFrom<i64>>(&self) -> Option<ndweave_layout::Dims<T>> {
        plain_ints(self.object()?)
    }

    /// The axes of a reduction, given its `keepdims`.
    #[inline]
    pub fn axes(&self, keepdims: &Self) -> Option<Axes> {
        let axes = match self.unless_none() {
            Some(given) => Axes::from(&plain_ints(given)?[..]),
            None => Axes::from(..),
        };
        match keepdims.object() {
            Some(flag) if flag.cast::<PyBool>().ok()?.is_true() => Some(axes.keepdims()),
            _ => Some(axes),
        }
    }

    /// A dtype as programs usually spell it, or else `None` as the default and given.
    #[inline]
    pub fn dtype(&self) -> Option<Option<DType>> {
        let Some(given) = self.unless_none() else {
            return Some(None);
        };
        let (py, numpy) = (given.py(), Numpy::loaded());
        let mut known = numpy.types.iter().zip(&numpy.dtypes).zip(DType::ALL);
        let found = known.find(|((class, described), _)| class.is(given) || described.is(given));
        Some(Some(match found {
            Some((_, &dtype)) => dtype,
            None if given.is(py.get_type::<PyFloat>()) => DType::F64,
            None if given.is(py.get_type::<PyComplex>()) => DType::C128,
            None if given.is(py.get_type::<PyBool>()) => DType::Bool,
            None if given.is(py.get_type::<PyInt>()) && cfg!(unix) => DType::I64,
            None => {
                let name: &str = given.extract().ok()?;
                *DType::ALL.iter().find(|it| it.name() == name)?
            }
        }))
    }
}
