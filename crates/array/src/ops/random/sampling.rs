//! What the distributions share: checking their parameters, and issuing the work that samples them.

use ndweave_kernel::{Binary, Bounds, Distribution, Primitive, Value};
use ndweave_layout::{DType, Result, dense_strides, ensure};

use super::state::reserve;
use crate::array::operator;
use crate::elementwise::{Arg, COPY, ElementwiseOp, Types};
use crate::ops::{Operand, run_primitive};
use crate::runtime::RngState;
use crate::{Array, tape};

/// The 64 random bits of the element at `position`, in a call whose first counter is `first`.
pub(super) fn bits<'a>(position: Value<'a>, first: Value<'a>, key: Value<'a>) -> Value<'a> {
    (position.cast(DType::U64) + first).binary(Binary::Philox, key)
}

/// Evaluates an elementwise operator whose operands are the element's position, the first counter,
/// the key, and then `parameters`.
pub(super) fn draw(
    op: &'static ElementwiseOp,
    parameters: &[Arg<'_>],
    shape: &[usize],
    types: Types,
) -> Result<Array> {
    let (RngState { counter, key, .. }, strides) = (reserve(shape)?, dense_strides(shape));
    let state = [
        Arg::Position(&strides),
        Arg::Scalar(counter.into()),
        Arg::Scalar(key.into()),
    ];
    op.typed(&[&state, parameters].concat(), types)
        .evaluate_over(shape)
        // A graph that held this call would repeat the very same numbers on every run.
        .inspect(tape::forget_producer)
}

/// Runs the `body` of a distribution whose values are floats, and converts them to `dtype`. They
/// have a gradient of zero.
pub(super) fn float_distribution(
    name: &'static str,
    parameters: &[&Operand<'_>],
    dtype: DType,
    body: impl FnOnce() -> Result<Array>,
) -> Result<Array> {
    let arrays: Vec<_> = parameters
        .iter()
        .filter_map(|parameter| parameter.arg().array())
        .collect();
    operator(name, &arrays, || {
        ensure!(
            dtype.is_float(),
            DType,
            "the dtype must be a float, not {dtype}; convert the result, or use randint"
        );
        tape::record(name, &arrays, || body()?.into_dtype(dtype), |_, _| ())
    })
}

pub(super) const fn not_negative(requirement: &'static str) -> Bounds {
    Bounds {
        least: 0.0,
        greatest: f64::MAX,
        requirement,
    }
}

pub(super) const fn positive(requirement: &'static str) -> Bounds {
    Bounds {
        least: f64::MIN_POSITIVE,
        ..not_negative(requirement)
    }
}

/// The parameter as a `float64` array. If a value is out of bounds, reading that array or anything
/// computed from it returns the error.
pub(super) fn checked(
    name: &'static str,
    parameter: &Operand<'_>,
    bounds: Bounds,
) -> Result<Array> {
    let values = match parameter.arg() {
        Arg::Array(values) => values.astype(DType::F64)?,
        number => COPY.typed(&[number], Types::all(DType::F64)).evaluate()?,
    };
    let result = values.new_result(values.shape(), DType::F64)?;
    run_primitive(
        name,
        Primitive::Check(bounds),
        &[&values],
        &[&result],
        values.size().saturating_mul(4),
    )?;
    Ok(result)
}

/// As [`checked`], except that a number within the bounds stays a number, which fuses more cheaply.
pub(super) fn checked_operand<'a>(
    name: &'static str,
    parameter: &'a Operand<'_>,
    bounds: Bounds,
) -> Result<Operand<'a>> {
    match parameter.arg() {
        Arg::Scalar(value) if bounds.contains(value.to_f64()) => Ok(parameter.into()),
        _ => checked(name, parameter, bounds).map(Operand::from),
    }
}

/// Samples a distribution that needs rejection, which cannot be an elementwise operator. The result
/// is `float64`, and `parameter` must have been [`checked`].
pub(super) fn by_rejection(
    name: &'static str,
    distribution: Distribution,
    parameter: &Array,
    shape: &[usize],
) -> Result<Array> {
    let (parameter, result) = (
        parameter.broadcast_to(shape)?,
        parameter.new_result(shape, DType::F64)?,
    );
    let RngState {
        counter: first,
        key,
        ..
    } = reserve(shape)?;
    let cost = result.size().saturating_mul(500);
    run_primitive(
        name,
        Primitive::Sample {
            distribution,
            first,
            key,
        },
        &[&parameter],
        &[&result],
        cost,
    )?;
    Ok(result)
}

/// Defines public functions for distributions. Each entry has the name and parameters, arguments
/// for the example with the mean that they give, and the body.
macro_rules! distributions {
    ($($(#[$doc:meta])* $function:ident($($parameter:ident),*), ($($given:literal),*) => $mean:literal,
        |$name:ident, $shape:ident, $dtype:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use ndweave_array::*;
        /// # random::seed(1);
        #[doc = concat!("let x = random::", stringify!($function), "(", $(stringify!($given), ", ",)* "&[100_000], DType::F32)?;")]
        #[doc = concat!("assert!((x.mean(..)?.item::<f32>()? - ", stringify!($mean), ").abs() < 0.1);")]
        /// # Ok::<(), Error>(())
        /// ```
        pub fn $function<'a>($($parameter: impl Into<Operand<'a>>,)* shape: &[usize], dtype: DType) -> Result<Array> {
            $(let $parameter = &$parameter.into();)*
            let ($name, $shape, $dtype) = (stringify!($function), shape, dtype);
            float_distribution($name, &[$($parameter),*], dtype, || $body)
        }
    )*};
}

pub(super) use distributions;
