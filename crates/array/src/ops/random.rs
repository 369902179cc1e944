//! Random arrays, on the current device.
//!
//! The generator is Philox, which computes its bits from a counter. Each call reserves one counter
//! for each element, so a seed gives the same numbers however the work is fused or shared out.
//!
//! A parameter is a number, or an array that broadcasts to the shape. A bad one is not refused by
//! the call: as with any failure that may depend on data, reading the result returns the error.
//!
//! ```
//! # use ndweave_array::*;
//! let draw = || random::uniform(0, 1, &[5], DType::F32)?.to_vec::<f32>();
//! random::seed(7);
//! let (first, second) = (draw()?, draw()?);
//! random::seed(7);
//! assert!(draw()? == first && first != second);
//! # Ok::<(), Error>(())
//! ```

use std::cell::RefCell;
use std::f64::consts::TAU;

use ndweave_kernel::{Binary, Bounds, Distribution, Function, IndexMode, Primitive, Unary, Value};
use ndweave_layout::{DType, Result, Tuple, checked_size, dense_strides, ensure};

use super::{Operand, Order, Side, run_primitive};
use crate::array::operator;
use crate::formula::{Arg, COPY, Formula, Types};
use crate::runtime::RngState;
use crate::{Array, formulas, runtime, tape};

/// `count` numbers of 64 random bits for the calling thread itself, which need no wait.
pub(crate) fn host_bits(count: usize) -> Result<impl Iterator<Item = u64>> {
    let RngState { counter, key, .. } = reserve(&[count])?;
    Ok(
        (0..count as u64)
            .map(move |nth| RngState::split_mix(key.into(), counter.wrapping_add(nth))),
    )
}

/// Takes a counter for each element of `shape`, and returns the generator's state from before.
fn reserve(shape: &[usize]) -> Result<RngState> {
    let count = checked_size(shape)? as u64;
    let advance = |state: &mut RngState| state.advance(count);
    let own = OWN.with_borrow_mut(|own| own.as_mut().map(advance));
    Ok(own.unwrap_or_else(|| runtime::with_rng(advance)))
}

thread_local! {
    /// What this thread draws on in place of the process's generator.
    static OWN: RefCell<Option<RngState>> = const { RefCell::new(None) };
}

/// The counter and the key of a generator that was given this seed.
#[doc(hidden)]
pub fn state_for(seed: u64) -> (u64, u32) {
    let RngState { counter, key, .. } = RngState::from_seed(seed);
    (counter, key)
}

/// Makes this thread draw on a generator in this state, or on the process's. Returns the state of
/// the one that it drew on until now.
#[doc(hidden)]
pub fn swap_state(state: Option<(u64, u32)>) -> Option<(u64, u32)> {
    let before = OWN.replace(state.map(|(counter, key)| RngState {
        counter,
        key,
        is_seeded: true,
    }));
    before.map(|RngState { counter, key, .. }| (counter, key))
}

/// Restarts the generator, which all threads share. Without a seed, each run has other numbers,
/// and so has each forked child.
/// See the [module](self) for an example.
pub fn seed(seed: u64) {
    runtime::with_rng(|generator| *generator = RngState::from_seed(seed));
}

fn bits<'a>(position: Value<'a>, first: Value<'a>, key: Value<'a>) -> Value<'a> {
    (position.cast(DType::U64) + first).binary(Binary::Philox, key)
}

/// Uniform on `0..1` in steps that `dtype` holds exactly, from the low bits.
fn below_one(bits: Value<'_>, dtype: DType) -> Value<'_> {
    let (integer, steps) = if dtype == DType::F32 {
        (DType::I32, 2f64.powi(24))
    } else {
        (DType::I64, 2f64.powi(53))
    };
    (bits.cast(integer) & (steps - 1.0)).cast(dtype) * steps.recip()
}

/// The logarithm of a uniform value above 0, from bits that `below_one` leaves alone in `float32`.
/// There are more than the dtype has digits, so that tails are long.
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

formulas! {
    UNIFORM = "uniform", Float[3], |position, first, key, low, high| {
        let (share, span) = (below_one(bits(position, first, key), low.dtype()), high - low);
        // The span of two finite bounds may overflow, and the span of their halves cannot.
        let by_halves = (low * 0.5 + share * (high * 0.5 - low * 0.5)) * 2.0;
        span.abs().lt(f64::INFINITY).select(low + share * span, by_halves)
    };
    ROUND_DOWN = "uniform", Float, |x, nearest, relative_gap, least_gap| {
        nearest.gt(x).select(nearest - (nearest.abs() * relative_gap).max(least_gap), nearest)
    };
    EXCLUDE_HIGH = "uniform", Float, |x, low, high| x.eq(high).select(low, x);
    NORMAL = "normal", Float[3], |position, first, key, mean, deviation| {
        let (dtype, for_radius) = (mean.dtype(), bits(position, first, key));
        let for_angle = if dtype == DType::F32 { for_radius } else { bits(position, first, key + 1.0) };
        // Box and Muller's transform.
        let radius = (log_of_uniform(for_radius, dtype) * -2.0).unary(Unary::Sqrt);
        mean + deviation * (radius * (below_one(for_angle, dtype) * TAU).call(Function::Cos))
    };
    EXPONENTIAL = "exponential", Float[3], |position, first, key, scale| {
        scale * log_of_uniform(bits(position, first, key), scale.dtype()).abs()
    };
    INTEGER = "randint", Arithmetic[3], |position, first, key, low, count| low + bits(position, first, key) % count;
    // 128 random bits, taken as a fraction, times the count.
    WIDE_INTEGER = "randint", Arithmetic[3], |position, first, key, low, count| {
        let (upper, lower) = (bits(position, first, key), bits(position, first, key + 1.0));
        let fraction = upper * count;
        let carry = (fraction + high_product(lower, count)).lt(fraction);
        low + high_product(upper, count) + carry.cast(DType::U64)
    };
}

/// The upper 64 bits of the product of two `uint64` values.
fn high_product<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let upper = |x: Value<'a>| x.binary(Binary::ShiftRight, 32.0);
    let lower = |x: Value<'a>| x & f64::from(u32::MAX);
    let one = upper(a) * lower(b) + upper(lower(a) * lower(b));
    let other = lower(a) * upper(b) + lower(one);
    upper(a) * upper(b) + upper(one) + upper(other)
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

/// Evaluates a formula of the generator's state and `parameters`.
fn draw(
    formula: &'static Formula,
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
    formula
        .typed(&[&state, parameters].concat(), types)
        .evaluate_over(shape)
}

/// The frame of a distribution of real numbers.
fn real(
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

const fn not_negative(requirement: &'static str) -> Bounds {
    Bounds {
        least: 0.0,
        greatest: f64::MAX,
        requirement,
    }
}

const fn positive(requirement: &'static str) -> Bounds {
    Bounds {
        least: f64::MIN_POSITIVE,
        ..not_negative(requirement)
    }
}

/// The parameter as `float64`, in an array that fails if a value is out of bounds.
fn checked(name: &'static str, parameter: &Operand<'_>, bounds: Bounds) -> Result<Array> {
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

/// As [`checked`], leaving a good number as it is.
fn checked_operand<'a>(
    name: &'static str,
    parameter: &'a Operand<'_>,
    bounds: Bounds,
) -> Result<Operand<'a>> {
    match parameter.arg() {
        Arg::Scalar(value) if bounds.contains(value.to_f64()) => Ok(parameter.into()),
        _ => checked(name, parameter, bounds).map(Operand::from),
    }
}

/// `parameter` has passed a check.
fn by_rejection(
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

fn counts(name: &'static str, mean: &Operand<'_>, shape: &[usize]) -> Result<Array> {
    let mean = checked(
        name,
        mean,
        not_negative("the mean must be finite and not negative"),
    )?;
    by_rejection(name, Distribution::Poisson, &mean, shape)
}

/// Standard gamma values times `scale`.
fn scaled_gamma(
    name: &'static str,
    alpha: &Array,
    scale: &Array,
    shape: &[usize],
) -> Result<Array> {
    by_rejection(name, Distribution::Gamma, alpha, shape)?.mul(scale.broadcast_to(shape)?)
}

/// Each line gives a function, its parameters, a call for its example with that call's mean, and
/// its body.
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
            real($name, &[$($parameter),*], dtype, || $body)
        }
    )*};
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
    /// Poisson counts with that mean.
    poisson(mean), (4) => 4.0, |name, shape, _| counts(name, mean, shape);
    /// The failures before `k` successes, each of probability `p`.
    negative_binomial(k, p), (3, 0.5) => 3.0, |name, shape, _| {
        let k = checked(name, k, not_negative("k must be finite and not negative"))?;
        let p = checked(name, p, Bounds { greatest: 1.0, ..positive("p must be above 0 and at most 1") })?;
        counts(name, &scaled_gamma(name, &k, &((1.0 - &p) / &p), shape)?.into(), shape)
    };
    /// Negative binomial counts with that mean, and a variance of `mean + dispersion * mean²`.
    generalized_negative_binomial(mean, dispersion), (4, 0.5) => 4.0, |name, shape, _| {
        let mean = checked(name, mean, not_negative("the mean must be finite and not negative"))?;
        let dispersion = checked(name, dispersion, not_negative("the dispersion must be finite and not negative"))?;
        // Below this the gamma values do not vary, so 0 gives Poisson counts.
        let dispersion = dispersion.maximum(1e-40)?;
        counts(name, &scaled_gamma(name, &dispersion.reciprocal()?, &mean.mul(&dispersion)?, shape)?.into(), shape)
    };
}

/// Integers from `low` up to `high`, which is left out. Over any range, the probability of no set
/// of them is off by more than 2⁻³².
///
/// ```
/// # use ndweave_array::*;
/// let dice = random::randint(1, 7, &[1000], DType::U8)?;
/// assert_eq!((dice.min(..)?.item::<u8>()?, dice.max(..)?.item::<u8>()?), (1, 6));
/// # Ok::<(), Error>(())
/// ```
pub fn randint(low: i64, high: i64, shape: &[usize], dtype: DType) -> Result<Array> {
    operator("randint", &[], || {
        let (least, greatest) = dtype.exact_integers();
        ensure!(
            low < high,
            Value,
            "there are no integers from {low} up to {high}; `high` must be greater"
        );
        let fits = least <= low.into() && i128::from(high) - 1 <= greatest;
        ensure!(
            fits,
            DType,
            "{dtype} cannot hold every integer from {low} up to {high}; use int64"
        );
        let count = high.abs_diff(low);
        let parameters = [Arg::Scalar(low.into()), Arg::Scalar(count.into())];
        // 64 bits modulo the count give this many of the values one chance more than the others.
        let favoured = count.wrapping_neg() % count;
        draw(
            if favoured >> 32 == 0 {
                &INTEGER
            } else {
                &WIDE_INTEGER
            },
            &parameters,
            shape,
            Types::all(DType::U64).giving(DType::I64),
        )?
        .into_dtype(dtype)
    })
}

/// `count` draws, with replacement, of a position on the last axis, whose values are the weights.
/// The draws, as `int64`, replace that axis.
///
/// ```
/// # use ndweave_array::*;
/// let weights = Array::from_slice(&[0., 3., 0.], &[3])?;
/// assert_eq!(random::multinomial(&weights, 2)?.to_vec::<i64>()?, [1, 1]);
/// # Ok::<(), Error>(())
/// ```
pub fn multinomial(weights: &Array, count: usize) -> Result<Array> {
    const NAME: &str = "multinomial";
    operator(NAME, &[weights], || {
        let (&choices, lines) = weights.shape().split_last().unwrap_or((&0, &[]));
        ensure!(
            choices > 0,
            Shape,
            "weights of shape {} leave nothing to choose from",
            Tuple(weights.shape())
        );
        let shape = [lines, &[count]].concat();
        let running = checked(
            NAME,
            &weights.detach().into(),
            not_negative("each weight must be finite and not negative"),
        )?
        .cumsum(-1)?;
        let total = checked(
            NAME,
            &running.slice_axis(-1, -1..)?.into(),
            positive("the weights must have a finite, positive sum"),
        )?;
        let level = uniform(0, &total, &shape, DType::F64)?;
        running.search_sorted(&level, Side::After)
    })
}

/// A copy with the first axis in a random order.
///
/// ```
/// # use ndweave_array::*;
/// let shuffled = random::shuffle(&Array::arange(0, 4, 1, DType::I32)?)?;
/// assert_eq!(shuffled.sort(0, Order::Ascending)?.to_vec::<i32>()?, [0, 1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub fn shuffle(array: &Array) -> Result<Array> {
    operator("shuffle", &[array], || {
        ensure!(
            array.ndim() > 0,
            Shape,
            "an array with no axes has no order"
        );
        let keys = crate::with_device(array.device(), || {
            randint(i64::MIN, i64::MAX, &array.shape()[..1], DType::I64)
        })?;
        array.take(&keys.argsort(0, Order::Ascending)?, 0, IndexMode::Clip)
    })
}
