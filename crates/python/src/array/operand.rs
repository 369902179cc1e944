//! Converts the Python objects that an operator is given into its operands: arrays or numbers.

use ndweave_array::{Operand, with_device};
use ndweave_layout::{Device, error};
use pyo3::prelude::*;

use super::NDArray;
use crate::convert::number;
use crate::error::{raise, type_name};
use crate::numpy;

/// An NDArray, a number, or a copy of a NumPy array on the device `home`. Nothing for other
/// objects.
#[inline]
pub fn operand<'a>(
    object: &'a Bound<'_, PyAny>,
    home: impl FnOnce() -> Device,
) -> PyResult<Option<Operand<'a>>> {
    if let Ok(array) = object.cast::<NDArray>() {
        Ok(Some(array.get().array().into()))
    } else if let Some(number) = number(object)? {
        Ok(Some(number.into()))
    } else if numpy::is_array(object)? {
        Ok(Some(with_device(home(), || numpy::copy_in(object))?.into()))
    } else {
        Ok(None)
    }
}

/// The device for operands that must be copied in: that of the first NDArray among them all.
pub fn home_of(operands: &[&Bound<'_, PyAny>]) -> Device {
    let first = operands.iter().find_map(|it| it.cast::<NDArray>().ok());
    first.map_or_else(ndweave_array::current_device, |it| {
        it.get().array().device()
    })
}

/// As [`operand`], for a place where anything else is an error.
#[inline]
pub fn required_operand<'a>(
    object: &'a Bound<'_, PyAny>,
    operator: &'static str,
    home: impl FnOnce() -> Device,
) -> PyResult<Operand<'a>> {
    let refusal = || {
        error!(
            Argument,
            "expected an array or a number, not {}; convert it with nd.array",
            type_name(object)
        )
    };
    operand(object, home)?.ok_or_else(|| raise(refusal().named(operator)))
}
