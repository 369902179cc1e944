//! The indices that loops use, on their shortest paths: one element, a view, and a few elements that
//! one array selects. Whatever is declined here, every error included, goes on to [`super::index`].

use ndweave_array::elementwise::Arg;
use ndweave_array::ops::{ViewBuilder, try_assign_selected, try_select};
use ndweave_array::{Array, host, tape};
use ndweave_layout::{DType, Scalar, Slice};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PySlice, PyTuple};

use super::array::{NpArray, This, array, view_or_copy, wrap_derived};
use super::dialect::{check_fits, drops_imaginary};
use super::scalar::scalars_stay_arrays;
use super::values::{Object, python_complex, wrap};
use crate::cast::{exactly, slice_bounds, small_int};
use crate::convert::plain_int;
use crate::error::guard;
use crate::numpy::Numpy;

/// An element of an array with more axes goes the long way.
const MOST_AXES: usize = 8;

/// The key's positions, if it has an integer for each axis of the array, which has some.
#[inline(always)]
fn positions<'a>(
    array: &Array,
    key: &Object<'_>,
    room: &'a mut [i64; MOST_AXES],
) -> Option<&'a [i64]> {
    let position = |part: &Object<'_>| match part.is_instance_of::<PySlice>() {
        true => None,
        false => plain_int(part),
    };
    let positions = room.get_mut(..array.ndim())?;
    match (exactly::<PyTuple>(key), &mut *positions) {
        (Some(parts), places @ [_, ..]) if parts.len() == places.len() => {
            for (at, place) in places.iter_mut().enumerate() {
                *place = position(&*parts.get_borrowed_item(at).ok()?)?;
            }
        }
        (None, [place]) => *place = position(key)?,
        _ => return None,
    }
    Some(positions)
}

/// NumPy's scalar for an element, if that is what indexing gives here and it can be read on the spot.
#[inline(always)]
pub fn element<'py>(this: &This<'py>, positions: &[i64]) -> Option<Object<'py>> {
    let array = array(this);
    if array.dtype() == DType::BF16
        || scalars_stay_arrays()
        || NpArray::is_array_api(this)
        || tape::is_recording()
    {
        return None;
    }
    let Some(bits) = host::try_get_bits(array, positions) else {
        return complex_element(this, positions);
    };
    Numpy::loaded()
        .new_scalar(this.py(), bits, array.dtype())
        .ok()
}

#[inline(never)]
fn complex_element<'py>(this: &This<'py>, positions: &[i64]) -> Option<Object<'py>> {
    let (value, dtype) = (host::try_get(array(this), positions)?, array(this).dtype());
    Numpy::loaded().scalar_from(this.py(), value, dtype).ok()
}

#[inline(always)]
fn apply(view: &mut ViewBuilder<'_>, part: &Object<'_>) -> Option<()> {
    let bound = |given: &Object<'_>| match given.is_none() {
        true => Some(None),
        false => plain_int(given).map(Some),
    };
    match slice_bounds(part) {
        Some([start, stop, step]) => view.slice(Slice {
            start: bound(&start)?,
            stop: bound(&stop)?,
            step: bound(&step)?.unwrap_or(1),
        }),
        None if part.is_none() => view.new_axis(),
        None => view.select(plain_int(part)?),
    }
}

/// The view for a key of integers, slices and `None`, if it has axes.
#[inline(never)]
fn view(array: &Array, key: &Object<'_>) -> Option<Array> {
    let mut view = ViewBuilder::new(array)?;
    match exactly::<PyTuple>(key) {
        Some(parts) => {
            for at in 0..parts.len() {
                apply(&mut view, &*parts.get_borrowed_item(at).ok()?)?;
            }
        }
        None => apply(&mut view, key)?,
    }
    view.finish().filter(|view| view.ndim() > 0)
}

#[inline(never)]
fn selected<'py>(this: &This<'py>, selector: &Array) -> Option<Object<'py>> {
    let selected = guard(|| Ok(try_select(array(this), selector))).ok()??;
    wrap(this.py(), selected).ok()
}

#[inline(always)]
pub fn get<'py>(this: &This<'py>, key: &Object<'py>) -> Option<Object<'py>> {
    let whole = array(this);
    if let Some(selector) = exactly::<NpArray>(key) {
        return selected(this, array(selector));
    } else if let Some(positions) = positions(whole, key, &mut [0; MOST_AXES]) {
        return element(this, positions);
    }
    ndweave_array::runtime::check_memory().ok()?;
    match view(whole, key)? {
        part if part.is_contiguous() => wrap_derived(this, part).ok(),
        part => view_or_copy(this, part).ok(),
    }
}

/// A number that an array of `dtype` takes as it is.
#[inline(never)]
fn number(value: &Object<'_>, dtype: DType) -> Option<Scalar> {
    let number = (exactly::<PyFloat>(value).map(|it| Scalar::Float(it.value())))
        .or_else(|| small_int(value).map(Scalar::Int))
        .or_else(|| Some(Numpy::loaded().scalar(value)?.0))
        .or_else(|| python_complex(value))?;
    check_fits(number, dtype).is_ok().then_some(number)
}

/// As [`number`], as the bits of an element. Most need no conversion.
#[inline(always)]
fn bits(value: &Object<'_>, dtype: DType) -> Option<u64> {
    if let (Some(float), DType::F64) = (exactly::<PyFloat>(value), dtype) {
        return Some(float.value().to_bits());
    } else if Numpy::loaded().type_of(dtype).as_ptr() == value.get_type_ptr().cast() {
        return Some(Numpy::loaded().scalar_bits(value)?.0);
    }
    Some(number(value, dtype)?.to_bits(dtype))
}

/// Says whether it has written one element.
#[inline(always)]
pub fn set_element(whole: &Array, key: &Object<'_>, value: &Object<'_>) -> bool {
    positions(whole, key, &mut [0; MOST_AXES]).is_some_and(|positions| {
        if whole.dtype().is_complex() {
            return number(value, whole.dtype())
                .is_some_and(|it| host::try_set_number(whole, positions, it));
        }
        bits(value, whole.dtype()).is_some_and(|bits| host::try_set(whole, positions, bits))
    })
}

/// Says whether it has written a view, or the few elements that an array selects.
#[inline(never)]
pub fn set_several(whole: &Array, key: &Object<'_>, value: &Object<'_>) -> PyResult<bool> {
    let values = exactly::<NpArray>(value).map(|it| Arg::Array(array(it)));
    // NumPy warns when it drops imaginary parts.
    let values = values.filter(|it| {
        it.array()
            .is_some_and(|it| !drops_imaginary(it.dtype(), whole.dtype()))
    });
    let Some(value) = values.or_else(|| number(value, whole.dtype()).map(Arg::Scalar)) else {
        return Ok(false);
    };
    if let Some(selector) = exactly::<NpArray>(key) {
        return guard(|| Ok(try_assign_selected(whole, array(selector), value)));
    }
    match (view(whole, key), value) {
        (Some(part), Arg::Scalar(number)) => guard(|| part.fill(number)).map(|()| true),
        (Some(part), Arg::Array(values)) => guard(|| part.assign(values)).map(|()| true),
        _ => Ok(false),
    }
}
