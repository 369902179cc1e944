//! The uniform, normal, exponential and gamma distributions.

use std::f64::consts::TAU;

use ndweave_kernel::{Distribution, Function, Unary, Value};
use ndweave_layout::{DType, Result};

use super::sampling::{
    bits, by_rejection, checked, checked_operand, distributions, draw, float_distribution,
    not_negative, positive,
};
use crate::elementwise::{Arg, Types};
use crate::ops::Operand;
use crate::{Array, elementwise_ops};

/// Uniform on `0..1` in steps that `dtype` holds exactly, from the low bits.
fn unit_uniform(bits: Value<'_>, dtype: DType) -> Value<'_> {
    let (integer, steps) = if dtype == DType::F32 {
        (DType::I32, 2f64.powi(24))
    } else {
        (DType::I64, 2f64.powi(53))
    };
    (bits.cast(integer) & (steps - 1.0)).cast(dtype) * steps.recip()
}

/// The logarithm of a uniform value above 0. In `float32` it uses the bits above those that
/// `unit_uniform` uses, so one counter can serve both. It uses more bits than the dtype has digits,
/// so that very small values can occur and the distribution's tail is not cut short.
fn log_of_uniform(bits: Value<'_>, dtype: DType) -> Value<'_> {
    let (end, step) = (
        2f64.powi(63),
        if dtype == DType::F32 {
            2f64.powi(24)
        } else {
            2f64.powi(10)
        },
    );
    let uniform = ((bits.cast(DType::I64) & (end - step)).cast(dtype) + step / 2.0) * end.recip();
    uniform.call(Function::Log)
}

elementwise_ops! {
    UNIFORM = "uniform", Float[3], |position, first, key, low, high| {
        let (fraction, span) = (unit_uniform(bits(position, first, key), low.dtype()), high - low);
        // The span of two finite bounds may overflow, and the span of their halves cannot.
        let by_halves = (low * 0.5 + fraction * (high * 0.5 - low * 0.5)) * 2.0;
        span.abs().lt(f64::INFINITY).select(low + fraction * span, by_halves)
    };
    ROUND_DOWN = "uniform", Float, |x, nearest, relative_gap, least_gap| {
        nearest.gt(x).select(nearest - (nearest.abs() * relative_gap).max(least_gap), nearest)
    };
    EXCLUDE_HIGH = "uniform", Float, |x, low, high| x.eq(high).select(low, x);
    NORMAL = "normal", Float[3], |position, first, key, mean, deviation| {
        let (dtype, for_radius) = (mean.dtype(), bits(position, first, key));
        let for_angle = if dtype == DType::F32 { for_radius } else { bits(position, first, key + 1.0) };
        // The Box-Muller transform.
        let radius = (log_of_uniform(for_radius, dtype) * -2.0).unary(Unary::Sqrt);
        mean + deviation * (radius * (unit_uniform(for_angle, dtype) * TAU).call(Function::Cos))
    };
    EXPONENTIAL = "exponential", Float[3], |position, first, key, scale| {
        scale * log_of_uniform(bits(position, first, key), scale.dtype()).abs()
    };
}

/// `float32` values, rounded down to a 16-bit float. Rounding to the nearest would carry a
/// noticeable share of them up to the end of their range.
fn rounded_down(values: &Array, dtype: DType) -> Result<Array> {
    let (digits, least_gap) = match dtype {
        DType::F16 => (11, 2f64.powi(-24)),
        _ => (8, 2f64.powi(-133)),
    };
    // Whatever the significand, a step of this size lands nearest to the float below.
    let relative_gap = 1.25 * 2f64.powi(-digits);
    let nearest = values.astype(dtype)?;
    let args = [
        Arg::Array(values),
        Arg::Array(&nearest),
        Arg::Scalar(relative_gap.into()),
        Arg::Scalar(least_gap.into()),
    ];
    ROUND_DOWN
        .typed(&args, Types::all(DType::F32).giving(dtype))
        .evaluate()
}

/// Standard gamma values times `scale`.
pub(super) fn scaled_gamma(
    name: &'static str,
    alpha: &Array,
    scale: &Array,
    shape: &[usize],
) -> Result<Array> {
    by_rejection(name, Distribution::Gamma, alpha, shape)?.mul(scale.broadcast_to(shape)?)
}

distributions! {
    /// Uniform values from `low` up to `high`, which is left out.
    uniform(low, high), (2, 4) => 3.0, |_name, shape, dtype| {
        let mut values = draw(&UNIFORM, &[low.arg(), high.arg()], shape, Types::all(dtype).giving(dtype.wide()))?;
        if dtype != dtype.wide() {
            values = rounded_down(&values, dtype)?;
        }
        // Rounding can carry the greatest values up to `high`.
        EXCLUDE_HIGH.typed(&[Arg::Array(&values), low.arg(), high.arg()], Types::all(dtype)).evaluate()
    };
    /// Normal values with that mean and standard deviation.
    normal(mean, deviation), (2, 4) => 2.0, |name, shape, dtype| {
        let deviation = checked_operand(name, deviation, not_negative("the scale must be finite and not negative"))?;
        draw(&NORMAL, &[mean.arg(), deviation.arg()], shape, Types::all(dtype))
    };
    /// Exponential values with the mean `scale`.
    exponential(scale), (2) => 2.0, |name, shape, dtype| {
        let scale = checked_operand(name, scale, not_negative("the scale, 1 / rate, must be finite and not negative"))?;
        draw(&EXPONENTIAL, &[scale.arg()], shape, Types::all(dtype))
    };
    /// Gamma values with the shape `alpha` and the scale `beta`.
    gamma(alpha, beta), (2, 3) => 6.0, |name, shape, _| {
        let alpha = checked(name, alpha, positive("alpha must be finite and positive"))?;
        scaled_gamma(name, &alpha, &checked(name, beta, positive("beta must be finite and positive"))?, shape)
    };
}
