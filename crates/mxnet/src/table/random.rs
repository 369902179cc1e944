//! Random numbers. Each distribution has three operators: one with numbers as its parameters, one
//! that also takes its shape from an array, and one with arrays as its parameters.

use ndweave_array::{Array, IndexMode, random};
use ndweave_layout::{DType, Device, Dim, Dims, Result, Shape, Tuple, ensure, rules};
use smallvec::smallvec;

use super::DATA;
use super::create::on;
use crate::attribute::attributes;
use crate::legacy::{at_least_one_axis, position_dtype};
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

attributes! {
    Each { shape: Shape = "()", dtype: DType = "float32" }
    Integers { low: i64, high: i64, shape: Shape = "(1,)", ctx: Option<Device> = "None", dtype: DType = "int32" }
    Multinomial { shape: Shape = "()", get_prob: bool = "False", dtype: DType = "int32" }
}

fn extended(dims: &[Dim], extents: &[usize]) -> Dims<Dim> {
    dims.iter()
        .copied()
        .chain(extents.iter().map(|&extent| extent.into()))
        .collect()
}

impl Each {
    /// `shape` draws for each element of the parameters.
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let parameters = x[1..]
            .iter()
            .try_fold(x[0].clone(), |all, next| all.unified(next))?;
        Ok(parameters
            .reshaped(|dims| Ok(extended(dims, &self.shape)))?
            .of(self.dtype))
    }

    fn aligned(&self, parameter: &Array) -> Result<Array> {
        parameter.reshape(&[parameter.shape(), &vec![1; self.shape.len()]].concat())
    }
}

/// Defines the operators of each distribution. `$draw` gets its parameters as numbers or as arrays.
macro_rules! distributions {
    ($($name:literal $(or $alias:literal)?, $summary:literal, ($($number:ident = $default:literal or $array:literal),*),
        |$shape:ident, $dtype:ident| $draw:expr;)*) => {
        [$({
            attributes! {
                Shaped { $($number: f64 = $default,)* shape: Shape = "(1,)", ctx: Option<Device> = "None", dtype: DType = "float32" }
                Alike { $($number: f64 = $default),* }
            }
            [
                define(&[concat!("_random_", $name), concat!("random_", $name), $($alias)?], &[], $summary).random().one(
                    |a: &Shaped, _| Ok(Meta::known(&a.shape, a.dtype)),
                    |&Shaped { $($number,)* ctx, dtype: $dtype, .. }, _, $shape| on(ctx, || $draw),
                ),
                define(&[concat!("_random_", $name, "_like")], DATA, concat!($summary, " They take the shape and dtype of `data`.")).random().one(
                    |_: &Alike, x| Ok(x[0].clone()),
                    |&Alike { $($number),* }, x, $shape| {
                        let $dtype = x[0].dtype();
                        on(Some(x[0].device()), || $draw)
                    },
                ),
                define(&[concat!("_sample_", $name), concat!("sample_", $name)], &[$($array),*], concat!($summary, " There are `shape` for each element of the parameters."))
                    .random().one(Each::rule, |a, x, $shape| {
                        let [$($number),*] = std::array::from_fn(|at| a.aligned(x[at]));
                        let ($($number,)* $dtype) = ($($number?,)* a.dtype);
                        $draw
                    }),
            ]
        }),*]
    };
}

impl Multinomial {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let mut choices = Dim::UNKNOWN;
        let draws = x[0].reshaped(|dims| {
            ensure!(
                !dims.is_empty(),
                Shape,
                "weights of shape {} have no axis to choose along",
                Tuple(dims)
            );
            choices = dims[dims.len() - 1];
            Ok(at_least_one_axis(extended(
                &dims[..dims.len() - 1],
                &self.shape,
            )))
        })?;
        let positions = draws.clone().of(position_dtype(self.dtype, choices));
        Ok(if self.get_prob {
            smallvec![positions, draws]
        } else {
            smallvec![positions]
        })
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let positions = random::multinomial(x[0], rules::size(&self.shape))?;
        let logarithms = self
            .get_prob
            .then(|| x[0].take_along_axis(&positions, -1, IndexMode::Clip)?.log())
            .transpose()?;
        Ok([positions].into_iter().chain(logarithms).collect())
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let distributions = distributions! {
        "uniform" or "uniform", "Uniform values from `low` up to `high`.", (low = "0" or "low", high = "1" or "high"),
            |shape, dtype| random::uniform(low, high, shape, dtype);
        "normal" or "normal", "Normal values with a mean and a standard deviation.", (loc = "0" or "mu", scale = "1" or "sigma"),
            |shape, dtype| random::normal(loc, scale, shape, dtype);
        "exponential", "Exponential values with the rate `lam`.", (lam = "1" or "lam"),
            |shape, dtype| random::exponential(1.0 / lam, shape, dtype);
        "gamma", "Gamma values with the shape `alpha` and the scale `beta`.", (alpha = "1" or "alpha", beta = "1" or "beta"),
            |shape, dtype| random::gamma(alpha, beta, shape, dtype);
        "poisson", "Poisson counts with the mean `lam`.", (lam = "1" or "lam"),
            |shape, dtype| random::poisson(lam, shape, dtype);
        "negative_binomial", "The failures before `k` successes, each of probability `p`.", (k = "1" or "k", p = "1" or "p"),
            |shape, dtype| random::negative_binomial(k, p, shape, dtype);
        "generalized_negative_binomial", "Counts with the mean `mu` and the variance `mu + alpha * mu**2`.", (mu = "1" or "mu", alpha = "1" or "alpha"),
            |shape, dtype| random::generalized_negative_binomial(mu, alpha, shape, dtype);
    };
    let others = [
        define(&["_random_randint", "random_randint"], &[], "Integers from `low` up to `high`.").example("4, 5, shape=2", "[4, 4]").random().one(
            |a: &Integers, _| Ok(Meta::known(&a.shape, a.dtype)),
            |a, _, shape| on(a.ctx, || random::randint(a.low, a.high, shape, a.dtype)),
        ),
        define(&["_sample_multinomial", "sample_multinomial"], DATA, "`shape` positions on the last axis, drawn with its values as weights. `get_prob` adds the logarithms of those weights.")
            .random().several(Multinomial::rule, Multinomial::run),
        define(&["_shuffle", "shuffle"], DATA, "A copy with the first axis in a random order.").random().one(|_: &(), x| Ok(x[0].clone()), |_, x, _| random::shuffle(x[0])),
    ];
    distributions.into_iter().flatten().chain(others).collect()
}
