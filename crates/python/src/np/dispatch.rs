//! Which arguments ndweave takes. A call with any other goes to NumPy, before any work is issued.

use ndweave_layout::{DType, MAX_RANK};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple, PyType};

use super::array::NpArray;
use super::values::{Object, as_array};
use crate::array::NDArray;
use crate::cast::small_int;
use crate::numpy::{self, Numpy};
use crate::once::{Once, intern};

/// The kind of numbers that an argument holds or asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Numbers {
    Real,
    Complex,
}

impl From<DType> for Numbers {
    #[inline]
    fn from(dtype: DType) -> Self {
        if dtype.is_complex() {
            Self::Complex
        } else {
            Self::Real
        }
    }
}

/// What a parameter is for. Its annotation in Python says which.
pub enum Role {
    /// Values that are only read, and so can be copied.
    Operand,
    /// An array of which the result may be a view.
    Viewed,
    /// An array that is written.
    Target,
    DType,
    Integer,
    /// An integer, or a sequence of no more integers than an array can have axes.
    Integers,
    /// A real number or a flag.
    Number,
    Text,
    /// One of these values.
    Choice(Py<PyTuple>),
    Anything,
}

impl Role {
    pub fn described(description: &Object<'_>) -> PyResult<Self> {
        if let Ok(choices) = description.cast::<PyTuple>() {
            return Ok(Self::Choice(choices.clone().unbind()));
        }
        Ok(match description.extract()? {
            "operand" => Self::Operand,
            "viewed" => Self::Viewed,
            "target" => Self::Target,
            "dtype" => Self::DType,
            "integer" => Self::Integer,
            "integers" => Self::Integers,
            "number" => Self::Number,
            "text" => Self::Text,
            _ => Self::Anything,
        })
    }

    pub fn takes(&self, given: &Object<'_>) -> PyResult<bool> {
        Ok(self.numbers_of(given)?.is_some())
    }

    /// `None` unless it takes the argument. What is no array and no dtype counts as real.
    pub fn numbers_of(&self, given: &Object<'_>) -> PyResult<Option<Numbers>> {
        let is_taken = match self {
            Self::Viewed if numpy::is_array_or_scalar(given)? => false,
            Self::Target if !given.is_exact_instance_of::<NpArray>() => false,
            Self::Operand | Self::Viewed | Self::Target => return numbers_in(given),
            Self::DType => return Ok(own_dtype(given)?.map(Numbers::from)),
            Self::Integer => is_integer(given)?,
            Self::Integers => match given.cast::<PyTuple>() {
                Ok(items) => items.len() <= MAX_RANK && all(items.iter(), is_integer)?,
                Err(_) => is_integer(given)? || are_integers(given)?,
            },
            Self::Number => is_number(given)?,
            Self::Text => given.is_instance_of::<PyString>(),
            Self::Choice(choices) => {
                let is_simple = given.is_instance_of::<PyString>() || is_integer(given)?;
                (is_simple || given.is_none()) && choices.bind(given.py()).contains(given)?
            }
            Self::Anything => {
                return Ok(Some(
                    as_array(given).map_or(Numbers::Real, |it| it.dtype().into()),
                ));
            }
        };
        Ok(is_taken.then_some(Numbers::Real))
    }
}

fn all<'py>(
    items: impl Iterator<Item = Object<'py>>,
    test: impl Fn(&Object<'py>) -> PyResult<bool>,
) -> PyResult<bool> {
    for item in items {
        if !test(&item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether it is Python's float, bool or integer of up to 64 bits, or NumPy's real scalar of our dtypes.
#[inline]
pub fn is_number(given: &Object<'_>) -> PyResult<bool> {
    if given.is_instance_of::<PyInt>() {
        return Ok(given.extract::<i64>().is_ok() || given.extract::<u64>().is_ok());
    }
    let is_real = |dtype: DType| !dtype.is_complex();
    Ok(given.is_instance_of::<PyFloat>()
        || Numpy::get(given.py())?
            .scalar_dtype(given)
            .is_some_and(is_real))
}

fn is_integer(given: &Object<'_>) -> PyResult<bool> {
    if given.is_instance_of::<PyInt>() {
        return Ok(!given.is_instance_of::<PyBool>() && given.extract::<i64>().is_ok());
    }
    let dtype = match given.cast::<NDArray>().map(|it| it.get().array()) {
        Ok(array) => (array.ndim() == 0).then(|| array.dtype()),
        Err(_) => Numpy::get(given.py())?.scalar_dtype(given),
    };
    Ok(dtype.is_some_and(DType::is_integer))
}

/// For a list, a range or a vector.
fn are_integers(given: &Object<'_>) -> PyResult<bool> {
    let is_sequence = given.is_instance_of::<PyList>()
        || given.is_instance_of::<PyRange>()
        || given.is_instance_of::<NDArray>()
        || numpy::is_array(given)?;
    if !is_sequence || !given.len().is_ok_and(|length| length <= MAX_RANK) {
        return Ok(false);
    }
    let items = given.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    all(items.into_iter(), is_integer)
}

/// Whether it stands for one of our dtypes.
#[pyfunction]
pub fn is_dtype(given: &Object<'_>) -> PyResult<bool> {
    Ok(own_dtype(given)?.is_some())
}

fn own_dtype(given: &Object<'_>) -> PyResult<Option<DType>> {
    let numpy = Numpy::get(given.py())?;
    if let Some(at) = numpy.types.iter().position(|it| it.is(given)) {
        return Ok(Some(DType::ALL[at]));
    } else if let Some(dtype) = numpy.own_dtype(given)? {
        return Ok(Some(dtype));
    } else if let Ok(name) = given.cast::<PyString>()
        && name.to_str()? == DType::BF16.name()
    {
        return Ok(Some(DType::BF16));
    }
    // NumPy has the better message for what is no dtype at all.
    match numpy.dtype.bind(given.py()).call1((given,)) {
        Ok(described) => numpy.own_dtype(&described),
        Err(_) => Ok(None),
    }
}

/// Whether it is one of our arrays, or converts to one with nothing lost: a number, a plain NumPy
/// array of our dtypes, or lists of those.
#[inline]
#[pyfunction]
pub fn is_operand(given: &Object<'_>) -> PyResult<bool> {
    Ok(is_common_operand(given) || nested_numbers(given, 0)?.is_some())
}

/// What an operand holds, or `None` if it [is none](is_operand).
#[inline]
pub fn numbers_in(given: &Object<'_>) -> PyResult<Option<Numbers>> {
    match as_array(given) {
        Some(array) => Ok(Some(array.dtype().into())),
        None if given.is_exact_instance_of::<PyFloat>() => Ok(Some(Numbers::Real)),
        None => nested_numbers(given, 0),
    }
}

/// Whether none of these holds complex numbers.
#[inline]
pub fn are_real(operands: &[&Object<'_>]) -> PyResult<bool> {
    operands.iter().try_fold(true, |all, it| {
        Ok(all && numbers_in(it)? != Some(Numbers::Complex))
    })
}

/// Whether it is one of the common operands, which are quickly told: an `ndarray` or a plain number.
#[inline(always)]
pub fn is_common_operand(given: &Object<'_>) -> bool {
    given.is_exact_instance_of::<NpArray>() || is_common_number(given)
}

/// Whether it is Python's `float`, its `int` of up to 63 bits, or NumPy's scalar of our dtypes.
#[inline(always)]
pub fn is_common_number(given: &Object<'_>) -> bool {
    given.is_exact_instance_of::<PyFloat>()
        || small_int(given).is_some()
        || Numpy::loaded().scalar_dtype(given).is_some()
}

fn nested_numbers(given: &Object<'_>, depth: usize) -> PyResult<Option<Numbers>> {
    static MEMMAP: Once<Py<PyType>> = Once::new();
    let (py, numpy) = (given.py(), Numpy::get(given.py())?);
    let of_items = |items: &mut dyn Iterator<Item = Object<'_>>| {
        let mut widest = Numbers::Real;
        for item in items {
            match nested_numbers(&item, depth + 1)? {
                Some(numbers) => widest = widest.max(numbers),
                None => return Ok(None),
            }
        }
        Ok(Some(widest))
    };
    let of_array = |dtype: Option<DType>, rank| {
        dtype
            .filter(|_| depth + rank <= MAX_RANK)
            .map(Numbers::from)
    };
    if is_number(given)? {
        Ok(Some(Numbers::Real))
    } else if given.is_exact_instance_of::<PyComplex>() || numpy.scalar_dtype(given).is_some() {
        Ok(Some(Numbers::Complex))
    } else if let Some(array) = as_array(given) {
        Ok(Some(array.dtype().into()))
    } else if let (Ok(items), true) = (given.cast::<PyList>(), depth < MAX_RANK) {
        of_items(&mut items.iter())
    } else if let (Ok(items), true) = (given.cast::<PyTuple>(), depth < MAX_RANK) {
        of_items(&mut items.iter())
    } else if let Some(array) = numpy.plain_array(given)
        && array.dtype.is_some()
    {
        Ok(of_array(array.dtype, array.shape().len()))
    } else if given.is_instance_of::<PyRange>() {
        let ends = [intern!(py, "start"), intern!(py, "stop")].map(|it| given.getattr(it));
        Ok(all(ends.into_iter().flatten(), is_number)?.then_some(Numbers::Real))
    } else if numpy::is_plain_array(given)?
        || given.get_type().is(MEMMAP.import(py, "numpy", "memmap")?)
    {
        let dtype = numpy.own_dtype(&given.getattr(intern!(py, "dtype"))?)?;
        Ok(of_array(
            dtype,
            given.getattr(intern!(py, "ndim"))?.extract()?,
        ))
    } else {
        Ok(None)
    }
}
