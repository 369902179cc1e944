//! Which arguments ndweave takes. A call with any other goes to NumPy, before any work is issued.

use ndweave_layout::{DType, MAX_RANK};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple, PyType};

use super::array::NpArray;
use super::values::Object;
use crate::array::NDArray;
use crate::cast::small_int;
use crate::numpy::{self, Numpy};
use crate::once::{Once, intern};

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
        Ok(match self {
            Self::Operand => is_operand(given)?,
            Self::Viewed => !numpy::is_array_or_scalar(given)? && is_operand(given)?,
            Self::Target => given.is_exact_instance_of::<NpArray>(),
            Self::DType => is_dtype(given)?,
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
            Self::Anything => true,
        })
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

/// Whether it is Python's float, bool or integer of up to 64 bits, or NumPy's scalar of our dtypes.
#[inline]
pub fn is_number(given: &Object<'_>) -> PyResult<bool> {
    if given.is_instance_of::<PyInt>() {
        return Ok(given.extract::<i64>().is_ok() || given.extract::<u64>().is_ok());
    }
    Ok(given.is_instance_of::<PyFloat>() || Numpy::get(given.py())?.scalar_dtype(given).is_some())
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
    let numpy = Numpy::get(given.py())?;
    if numpy.types.iter().any(|it| it.is(given)) || numpy.own_dtype(given)?.is_some() {
        return Ok(true);
    } else if let Ok(name) = given.cast::<PyString>()
        && name.to_str()? == DType::BF16.name()
    {
        return Ok(true);
    }
    // NumPy has the better message for what is no dtype at all.
    match numpy.dtype.bind(given.py()).call1((given,)) {
        Ok(described) => Ok(numpy.own_dtype(&described)?.is_some()),
        Err(_) => Ok(false),
    }
}

/// Whether it is one of our arrays, or converts to one with nothing lost: a number, a plain NumPy
/// array of our dtypes, or lists of those.
#[inline]
#[pyfunction]
pub fn is_operand(given: &Object<'_>) -> PyResult<bool> {
    Ok(is_common_operand(given) || is_nested_operand(given, 0)?)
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

fn is_nested_operand(given: &Object<'_>, depth: usize) -> PyResult<bool> {
    static MEMMAP: Once<Py<PyType>> = Once::new();
    let py = given.py();
    let is_item = |item: &Object<'_>| is_nested_operand(item, depth + 1);
    if is_number(given)? || given.is_instance_of::<NDArray>() {
        Ok(true)
    } else if let Ok(items) = given.cast::<PyList>() {
        Ok(depth < MAX_RANK && all(items.iter(), is_item)?)
    } else if let Ok(items) = given.cast::<PyTuple>() {
        Ok(depth < MAX_RANK && all(items.iter(), is_item)?)
    } else if let Some(array) = Numpy::get(py)?.plain_array(given)
        && array.dtype.is_some()
    {
        Ok(depth + array.shape().len() <= MAX_RANK)
    } else if given.is_instance_of::<PyRange>() {
        let ends = [intern!(py, "start"), intern!(py, "stop")].map(|it| given.getattr(it));
        all(ends.into_iter().flatten(), is_number)
    } else if numpy::is_plain_array(given)?
        || given.get_type().is(MEMMAP.import(py, "numpy", "memmap")?)
    {
        let dtype = Numpy::get(py)?.own_dtype(&given.getattr(intern!(py, "dtype"))?)?;
        let rank: usize = given.getattr(intern!(py, "ndim"))?.extract()?;
        Ok(dtype.is_some() && depth + rank <= MAX_RANK)
    } else {
        Ok(false)
    }
}
