//! Python's operators on an `ndarray`.

use ndweave_array::elementwise::Arg;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::PyInt;

use super::array::{NpArray, This, array};
use super::dispatch::{are_real, is_common_operand, is_operand};
use super::errstate::traps_errors;
use super::fallback::call_fallback;
use super::scalar::{finish, is_nested_call};
use super::ufunc_table::{Ufunc, named};
use super::values::{ArrayArg, Object, operand_paired_with};
use crate::array::infix_methods;
use crate::error::guard;

/// NumPy's result, if the operator is for NumPy to compute. `name` is that of its ufunc.
#[inline(always)]
fn numpy_fallback<'py>(
    this: &This<'py>,
    (name, takes_complex): (&str, bool),
    operands: &[&Object<'py>; 2],
    is_in_place: bool,
) -> PyResult<Option<Object<'py>>> {
    match is_common_operand(operands[0])
        && is_common_operand(operands[1])
        && (takes_complex || are_real(operands)?)
        && !traps_errors(this.py())?
    {
        true => Ok(None),
        false => numpy_fallback_slow_path(this, (name, takes_complex), operands, is_in_place),
    }
}

#[inline(never)]
fn numpy_fallback_slow_path<'py>(
    this: &This<'py>,
    (name, takes_complex): (&str, bool),
    operands: &[&Object<'py>],
    is_in_place: bool,
) -> PyResult<Option<Object<'py>>> {
    if is_nested_call() {
        return Ok(None);
    }
    let mut is_taken = takes_complex || are_real(operands)?;
    for &given in operands {
        // Beside floats, an integer of any size is a float.
        is_taken &= is_operand(given)?
            || given.is_instance_of::<PyInt>() && array(this).dtype().is_inexact();
    }
    let py = this.py();
    if is_taken && !traps_errors(py)? {
        return Ok(None);
    }
    let result = call_fallback(py, "operate", (name, operands, is_in_place, is_taken))?;
    Ok((!(is_taken && result.is(py.NotImplemented()))).then_some(result))
}

#[inline]
fn unary<'py>(this: &This<'py>, function: &Ufunc) -> PyResult<Object<'py>> {
    let result = guard(|| function.apply(&[Arg::Array(array(this))], None))?;
    finish(this.py(), result.unwrap_or_default(), &[this])
}

#[inline]
fn in_order<T>(own: T, other: T, reversed: bool) -> [T; 2] {
    if reversed { [other, own] } else { [own, other] }
}

/// The function that an operator stands for between these operands.
#[inline(always)]
fn meant<'a>(function: &'a Ufunc, operands: &[&Object<'_>]) -> &'a Ufunc {
    match std::ptr::eq(function, &named::floor_divide) && NpArray::any_is_array_api(operands) {
        true => &named::standard_floor_divide,
        false => function,
    }
}

#[inline]
fn binary<'py>(
    this: &This<'py>,
    function: &Ufunc,
    other: &Object<'py>,
    reversed: bool,
) -> PyResult<Object<'py>> {
    let operands = in_order(this.as_any(), other, reversed);
    if let Some(result) = numpy_fallback(
        this,
        (function.name, function.takes_complex()),
        &operands,
        false,
    )? {
        return Ok(result);
    }
    let other = operand_paired_with(other, this)?;
    let args = in_order(Arg::Array(array(this)), other.arg(), reversed);
    let result = guard(|| meant(function, &operands).apply(&args, None))?;
    finish(this.py(), result.unwrap_or_default(), &operands)
}

#[inline]
fn in_place<'py>(this: &This<'py>, function: &Ufunc, other: &Object<'py>) -> PyResult<()> {
    if numpy_fallback(
        this,
        (function.name, function.takes_complex()),
        &[this, other],
        true,
    )?
    .is_some()
    {
        return Ok(());
    }
    let function = meant(function, &[this, other]);
    let (array, other) = (array(this), operand_paired_with(other, this)?);
    guard(|| function.apply(&[Arg::Array(array), other.arg()], Some(array))).map(drop)
}

fn matmul<'py>(this: &This<'py>, other: &Object<'py>, reversed: bool) -> PyResult<Object<'py>> {
    let operands = in_order(this.as_any(), other, reversed);
    if let Some(result) = numpy_fallback(this, ("matmul", true), &operands, false)? {
        return Ok(result);
    }
    let other: ArrayArg = ndweave_array::with_device(array(this).device(), || other.extract())?;
    let [a, b] = in_order(array(this), &*other, reversed);
    finish(this.py(), guard(|| a.matmul(b))?, &operands)
}

infix_methods! {
    NpArray, binary, in_place;
    named::power: __pow__ __rpow__;
    named::add: __add__ __radd__ __iadd__,
    named::subtract: __sub__ __rsub__ __isub__,
    named::multiply: __mul__ __rmul__ __imul__,
    named::divide: __truediv__ __rtruediv__ __itruediv__,
    named::floor_divide: __floordiv__ __rfloordiv__ __ifloordiv__,
    named::remainder: __mod__ __rmod__ __imod__,
    named::bitwise_and: __and__ __rand__ __iand__,
    named::bitwise_or: __or__ __ror__ __ior__,
    named::bitwise_xor: __xor__ __rxor__ __ixor__,
    named::left_shift: __lshift__ __rlshift__ __ilshift__,
    named::right_shift: __rshift__ __rrshift__ __irshift__,
}

#[pymethods]
impl NpArray {
    fn __ipow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        _modulo: Option<Object<'_>>,
    ) -> PyResult<()> {
        in_place(this, &named::power, other)
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        matmul(this, other, false)
    }

    fn __rmatmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        matmul(this, other, true)
    }

    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        comparison: CompareOp,
    ) -> PyResult<Object<'py>> {
        let function = match comparison {
            CompareOp::Lt => &named::less,
            CompareOp::Le => &named::less_equal,
            CompareOp::Eq => &named::equal,
            CompareOp::Ne => &named::not_equal,
            CompareOp::Gt => &named::greater,
            CompareOp::Ge => &named::greater_equal,
        };
        binary(this, function, other, false)
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::negative)
    }

    fn __pos__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::positive)
    }

    fn __abs__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::absolute)
    }

    fn __invert__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        unary(this, &named::invert)
    }
}
