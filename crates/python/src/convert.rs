//! Converts Python's numbers, dtypes, contexts, shapes and attributes into the library's types.

use ndweave_array::autograd::GradReq;
use ndweave_layout::{DType, Device, Dims, MAX_RANK, Scalar, Shape, error};
use ndweave_mxnet::{Attr, Attribute, AttributeKind};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};

use crate::cast::{exactly, small_int};
use crate::error::raise;
use crate::numpy::{self, Numpy};
use crate::once::{Once, intern};

/// A Python or NumPy number.
#[inline]
pub fn number(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    if let Ok(float) = object.cast::<PyFloat>() {
        Ok(Some(float.value().into()))
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(Some(flag.is_true().into()))
    } else if object.is_instance_of::<PyInt>() {
        let wider = |_| {
            object
                .extract::<u64>()
                .map(Scalar::from)
                .or_else(|_| object.extract::<f64>().map(Scalar::from))
        };
        object
            .extract::<i64>()
            .map(Scalar::from)
            .or_else(wider)
            .map(Some)
    } else {
        numpy_number(object)
    }
}

/// A dtype that MXNet has. See [`numpy::dtype`].
pub fn dtype(object: &Bound<'_, PyAny>) -> PyResult<DType> {
    numpy::dtype(object)?.in_mxnet().map_err(raise)
}

fn numpy_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    let numpy = Numpy::get(object.py())?;
    if let Some((value, _)) = numpy.scalar(object) {
        return Ok((!value.is_complex()).then_some(value));
    } else if !object.is_instance(numpy.generic.bind(object.py()))? {
        return Ok(None);
    }
    let item = object.call_method0(intern!(object.py(), "item"))?;
    // A long double is its own item.
    if item.get_type().is(object.get_type()) {
        Ok(item.extract::<f64>().ok().map(Scalar::from))
    } else {
        number(&item)
    }
}

/// A flag, for which Python programs pass 0 and 1 too.
pub fn flag(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    object.is_truthy()
}

/// A `Context` or its text. `None` is the current one.
pub fn device(object: &Bound<'_, PyAny>) -> PyResult<Device> {
    let py = object.py();
    if object.is_none() {
        return Ok(ndweave_array::current_device());
    } else if let Ok(text) = object.cast::<PyString>() {
        return text.to_str()?.parse().map_err(raise);
    }
    let code = |name| object.getattr(name).ok()?.extract().ok();
    let codes = code(intern!(py, "device_typeid")).zip(code(intern!(py, "device_id")));
    let refusal = || {
        raise(error!(
            Argument,
            "expected a context such as cpu(0), not {object:?}"
        ))
    };
    codes
        .and_then(|(kind, id)| Device::from_codes(kind, id))
        .ok_or_else(refusal)
}

/// The `Context` for a device.
pub fn context(py: Python<'_>, device: Device) -> PyResult<Bound<'_, PyAny>> {
    static FROM_CODES: Once<Py<PyAny>> = Once::new();
    FROM_CODES
        .import(py, "ndweave.context", "_from_codes")?
        .call1(device.to_codes())
}

/// An integer, or a float without a fraction, as old programs get from `/`.
fn integer(object: &Bound<'_, PyAny>) -> Option<i64> {
    let whole = || {
        Some(
            object
                .extract::<f64>()
                .ok()
                .filter(|value| value.fract() == 0.0)? as i64,
        )
    };
    object.extract().ok().or_else(whole)
}

/// A sequence of integers and `None`s.
fn integers(object: &Bound<'_, PyAny>) -> Option<Vec<Option<i64>>> {
    // No attribute has more than two entries for each axis, except the points of a split.
    const LONGEST: usize = 1 << 22;
    object.len().ok().filter(|&length| length <= LONGEST)?;
    let item = |item: Bound<'_, PyAny>| {
        if item.is_none() {
            Some(None)
        } else {
            integer(&item).map(Some)
        }
    };
    object
        .try_iter()
        .ok()?
        .map(|next| item(next.ok()?))
        .collect()
}

/// Python's integer or NumPy's, if it fits. A `bool` is none.
#[inline(always)]
pub fn plain_int(object: &Bound<'_, PyAny>) -> Option<i64> {
    if object.is_exact_instance_of::<PyInt>() {
        return small_int(object);
    }
    numpy_int(object)
}

#[inline(never)]
fn numpy_int(object: &Bound<'_, PyAny>) -> Option<i64> {
    match Numpy::loaded().scalar(object)? {
        (Scalar::Int(value), _) => Some(value),
        _ => None,
    }
}

/// As [`ints`], for just a [`plain_int`] or a tuple with one for each axis of some array.
#[inline(always)]
pub fn plain_ints<T: TryFrom<i64>>(object: &Bound<'_, PyAny>) -> Option<Dims<T>> {
    let mut values = Dims::new();
    match exactly::<PyTuple>(object) {
        Some(items) if items.len() <= MAX_RANK => {
            for item in items.iter_borrowed() {
                values.push(plain_int(&item)?.try_into().ok()?);
            }
        }
        _ => values.push(plain_int(object)?.try_into().ok()?),
    }
    Some(values)
}

/// One integer or a sequence of them.
pub fn ints<T: TryFrom<i64>>(object: &Bound<'_, PyAny>) -> Option<Dims<T>> {
    if let Some(values) = plain_ints(object) {
        return Some(values);
    }
    let items = if object.is_instance_of::<PyInt>() {
        None
    } else {
        integers(object)
    };
    let items = items.or_else(|| Some(vec![Some(integer(object)?)]))?;
    items
        .into_iter()
        .map(|item| item?.try_into().ok())
        .collect()
}

pub fn shape(object: &Bound<'_, PyAny>) -> PyResult<Shape> {
    ints(object).ok_or_else(|| {
        raise(error!(
            Value,
            "a shape is {}, not {object:?}",
            AttributeKind::Shape
        ))
    })
}

/// The value of an attribute. The table checks it against the attribute's kind.
pub fn attr(
    object: &Bound<'_, PyAny>,
    attribute: &Attribute,
    operator: &'static str,
) -> PyResult<Attr> {
    if object.is_none() {
        return Ok(Attr::None);
    }
    let value = match attribute.kind {
        AttributeKind::DType => dtype(object).ok().map(Attr::DType),
        AttributeKind::Device => device(object).ok().map(Attr::Device),
        AttributeKind::Text => Some(Attr::Text(object.str()?.extract()?)),
        _ if object.is_instance_of::<PyString>() => Some(Attr::Text(object.extract()?)),
        AttributeKind::Numbers => object
            .extract()
            .map(Attr::Numbers)
            .or_else(|_| object.extract::<f64>().map(Attr::from))
            .ok(),
        AttributeKind::Ints | AttributeKind::Shape | AttributeKind::Bounds
            if !object.is_instance_of::<PyInt>() =>
        {
            integers(object)
                .map(Attr::Tuple)
                .or_else(|| integer(object).map(Attr::from))
        }
        _ => (number(object).ok().flatten())
            .map(Attr::Number)
            .or_else(|| Some(object.extract::<f64>().ok()?.into())),
    };
    value.ok_or_else(|| {
        raise(
            attribute
                .refusal(format_args!("{object:?}"))
                .named(operator),
        )
    })
}

pub fn grad_req(request: &Bound<'_, PyAny>) -> PyResult<GradReq> {
    match request.extract::<&str>() {
        Ok("write") => Ok(GradReq::Write),
        Ok("add") => Ok(GradReq::Add),
        Ok("null") => Ok(GradReq::Null),
        _ => Err(raise(error!(
            Value,
            "`grad_req` must be 'write', 'add' or 'null', not {request:?}"
        ))),
    }
}
