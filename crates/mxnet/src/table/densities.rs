//! The densities of the distributions, as differentiable functions.

use std::f64::consts::TAU;

use ndweave_array::Array;
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_layout::{Dims, PartialShape, Result, Shape, Tuple, ensure, rules};

use super::promoted;
use crate::attribute::attributes;
use crate::legacy::at_least_one_axis;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Density { is_log: bool = "False" }
}

/// The logarithm of a density, from the samples and then the parameters, which broadcast.
type Logarithm = fn(&[Array]) -> Result<Array>;

/// The last `event` axes of each array hold one sample, or the parameters of one distribution.
/// The parameters' other axes are the first of the samples'.
fn rule(x: &[Meta], event: usize) -> Result<Meta> {
    let parameters = x[2..]
        .iter()
        .try_fold(x[1].clone(), |all, next| all.unified(next))?;
    let shape = x[0].shape.dims().map(|samples| {
        let kept = samples.len().checked_sub(event);
        let fits = kept
            .zip(parameters.shape.dims())
            .is_none_or(|(kept, given)| {
                let leading = given
                    .len()
                    .checked_sub(event)
                    .filter(|&leading| leading <= kept);
                leading.is_some_and(|leading| {
                    rules::same(given, &[&samples[..leading], &samples[kept..]].concat()).is_ok()
                })
            });
        let also = if event > 0 {
            ", and their last axis"
        } else {
            ""
        };
        ensure!(
            fits && kept.is_some(),
            Shape,
            "parameters of the shape {} must have the first axes of the samples {}{also}",
            parameters.shape,
            Tuple(samples)
        );
        let shape = Dims::from_slice(&samples[..samples.len() - event]);
        Result::<_>::Ok(if event > 0 {
            at_least_one_axis(shape)
        } else {
            shape
        })
    });
    Ok(Meta {
        shape: PartialShape(shape.transpose()?),
        dtype: promoted(x).map(mean_dtype),
    })
}

fn run(a: &Density, x: &[&Array], event: usize, logarithm: Logarithm) -> Result<Array> {
    let dtype = x
        .iter()
        .fold(x[0].dtype(), |dtype, next| dtype.promote(next.dtype()));
    let aligned = |&array: &&Array| {
        let mut shape = Shape::from_slice(array.shape());
        let missing = std::iter::repeat_n(1, x[0].ndim() - array.ndim());
        shape.insert_many(array.ndim() - event, missing);
        array
            .clone()
            .into_dtype(working_dtype(dtype))?
            .reshape(&shape)
    };
    let result = logarithm(&x.iter().map(aligned).collect::<Result<Vec<_>>>()?)?;
    if a.is_log { Ok(result) } else { result.exp() }
}

/// `factor * log`, which is 0 for a factor of 0 even where the logarithm is infinite.
fn times_log(factor: &Array, log: Array) -> Result<Array> {
    let is_void = factor.eq(0)?.logical_and(log.is_infinite()?)?;
    factor.mul(is_void.select(0, log)?)
}

fn uniform(x: &[Array]) -> Result<Array> {
    x[2].sub(&x[1])?.log()?.neg()?.broadcast_to(x[0].shape())
}

fn normal(x: &[Array]) -> Result<Array> {
    let exponent = x[0].sub(&x[1])?.div(&x[2])?.square()?.mul(-0.5)?;
    exponent.sub(x[2].mul(TAU.sqrt())?.log()?)
}

fn exponential(x: &[Array]) -> Result<Array> {
    x[1].log()?.sub(x[1].mul(&x[0])?)
}

fn gamma(x: &[Array]) -> Result<Array> {
    let (alpha, rate) = (&x[1], &x[2]);
    let constant = alpha.mul(rate.log()?)?.sub(alpha.lgamma()?)?;
    times_log(&alpha.sub(1)?, x[0].log()?)?
        .sub(rate.mul(&x[0])?)?
        .add(constant)
}

fn poisson(x: &[Array]) -> Result<Array> {
    let count = x[0].stop_gradient()?;
    times_log(&count, x[1].log()?)?
        .sub(count.add(1)?.lgamma()?)?
        .sub(&x[1])
}

fn negative_binomial(x: &[Array]) -> Result<Array> {
    let (count, k, p) = (x[0].stop_gradient()?, &x[1], &x[2]);
    let ways = count
        .add(k)?
        .lgamma()?
        .sub(count.add(1)?.lgamma()?)?
        .sub(k.lgamma()?)?;
    ways.add(k.mul(p.log()?)?)?
        .add(times_log(&count, p.neg()?.log1p()?)?)
}

fn generalized_negative_binomial(x: &[Array]) -> Result<Array> {
    let p = x[1].mul(&x[2])?.add(1)?.reciprocal()?;
    negative_binomial(&[x[0].clone(), x[2].reciprocal()?, p])
}

fn dirichlet(x: &[Array]) -> Result<Array> {
    let constant = x[1].sum(-1)?.lgamma()?.sub(x[1].lgamma()?.sum(-1)?)?;
    times_log(&x[1].sub(1)?, x[0].log()?)?
        .sum(-1)?
        .add(constant)
}

pub(super) fn definitions() -> Vec<Operator> {
    macro_rules! densities {
        ($($name:ident($($parameter:literal),*), $event:literal, $what:literal, $example:literal => $answer:literal;)*) => {vec![$(
            define(
                &[concat!("_random_pdf_", stringify!($name)), concat!("random_pdf_", stringify!($name))],
                &["sample", $($parameter),*],
                concat!($what, " The parameters have the first axes of `sample`. `is_log` gives the logarithm."),
            )
            .example($example, $answer)
            .one(|_: &Density, x| rule(x, $event), |a, x, _| run(a, x, $event, $name))
        ),*]};
    }
    densities! {
        uniform("low", "high"), 0, "`1 / (high - low)` for each sample, wherever it lies.", "x[:1], x[0, :1], x[0, 1:]" => "[[1.0, 1.0]]";
        normal("mu", "sigma"), 0, "The normal density.", "x[0] * 1000, x[0], x[0]" => "[0.0, 0.0]";
        exponential("lam"), 0, "The exponential density with the rate `lam`.", "x[:1], nd.ones(1), is_log=True" => "[[-1.0, -2.0]]";
        gamma("alpha", "beta"), 0, "The gamma density with the shape `alpha` and the rate `beta`.", "x[:1], nd.ones(1), nd.ones(1), is_log=True" => "[[-1.0, -2.0]]";
        poisson("lam"), 0, "The Poisson probability of each count.", "nd.zeros(2), x[0], is_log=True" => "[-1.0, -2.0]";
        negative_binomial("k", "p"), 0, "The probability of each count of failures before `k` successes of probability `p`.", "nd.arange(2), x[0], nd.ones(2)" => "[1.0, 0.0]";
        generalized_negative_binomial("mu", "alpha"), 0, "The probability of each count, for the mean `mu` and the variance `mu + alpha * mu**2`.", "nd.arange(2), nd.zeros(2), x[0]" => "[1.0, 0.0]";
        dirichlet("alpha"), 1, "The Dirichlet density of each vector along the last axis, which `alpha` has too.", "nd.array([0.25, 0.75]), nd.ones(2)" => "[1.0]";
    }
}
