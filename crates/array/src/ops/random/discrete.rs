//! Random integers, counts, choices and orders.

use ndweave_kernel::{Binary, Bounds, Distribution, IndexMode, Value};
use ndweave_layout::{DType, Result, Tuple, ensure};

use super::continuous::{scaled_gamma, uniform};
use super::sampling::{
    bits, by_rejection, checked, distributions, draw, float_distribution, not_negative, positive,
};
use crate::array::operator;
use crate::elementwise::{Arg, Types};
use crate::ops::{Operand, Order, Side};
use crate::{Array, elementwise_ops};

elementwise_ops! {
    INTEGER = "randint", Arithmetic[3], |position, first, key, low, count| low + bits(position, first, key) % count;
    // Multiplies the count by a fraction of 128 random bits, which leaves no measurable bias.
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

fn poisson_counts(name: &'static str, mean: &Operand<'_>, shape: &[usize]) -> Result<Array> {
    let mean = checked(
        name,
        mean,
        not_negative("the mean must be finite and not negative"),
    )?;
    by_rejection(name, Distribution::Poisson, &mean, shape)
}

distributions! {
    /// Poisson counts with that mean.
    poisson(mean), (4) => 4.0, |name, shape, _| poisson_counts(name, mean, shape);
    /// The failures before `k` successes, each of probability `p`.
    negative_binomial(k, p), (3, 0.5) => 3.0, |name, shape, _| {
        let k = checked(name, k, not_negative("k must be finite and not negative"))?;
        let p = checked(name, p, Bounds { greatest: 1.0, ..positive("p must be above 0 and at most 1") })?;
        poisson_counts(name, &scaled_gamma(name, &k, &((1.0 - &p) / &p), shape)?.into(), shape)
    };
    /// Negative binomial counts with that mean, and a variance of `mean + dispersion * mean²`.
    generalized_negative_binomial(mean, dispersion), (4, 0.5) => 4.0, |name, shape, _| {
        let mean = checked(name, mean, not_negative("the mean must be finite and not negative"))?;
        let dispersion = checked(name, dispersion, not_negative("the dispersion must be finite and not negative"))?;
        // With a dispersion this small the gamma values are all equal to the mean. So a dispersion of
        // 0 gives Poisson counts, and is not divided by.
        let dispersion = dispersion.maximum(1e-40)?;
        poisson_counts(name, &scaled_gamma(name, &dispersion.reciprocal()?, &mean.mul(&dispersion)?, shape)?.into(), shape)
    };
}

/// Integers from `low` up to `high`, which is left out. Whatever the range, the probability of any
/// set of them is within 2⁻³² of what it should be.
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
        // Taking 64 bits modulo the count makes this many of the values slightly likelier than the
        // rest. If they are few, the bias is below the documented bound and the cheaper way will do.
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
        let (&choices, batch) = weights.shape().split_last().unwrap_or((&0, &[]));
        ensure!(
            choices > 0,
            Shape,
            "weights of shape {} leave nothing to choose from",
            Tuple(weights.shape())
        );
        let shape = [batch, &[count]].concat();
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
        let threshold = uniform(0, &total, &shape, DType::F64)?;
        running.search_sorted(&threshold, Side::After)
    })
}

/// The integers from 0 up to `count` in a random order, as `int64`.
///
/// ```
/// # use ndweave_array::*;
/// let order = random::permutation(4)?;
/// assert_eq!(order.sort(0, Order::Ascending)?.to_vec::<i64>()?, [0, 1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub fn permutation(count: usize) -> Result<Array> {
    operator("permutation", &[], || {
        randint(i64::MIN, i64::MAX, &[count], DType::I64)?.argsort(0, Order::Ascending)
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
        let order = crate::with_device(array.device(), || permutation(array.shape()[0]))?;
        array.take(&order, 0, IndexMode::Clip)
    })
}
