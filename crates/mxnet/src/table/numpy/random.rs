//! The operators of MXNet's `np.random`. Each parameter is an attribute or, if that is `None`, the
//! next input. A value is mostly a function of fixed noise, so its parameters get gradients.

use ndweave_array::{Array, Order, random};
use ndweave_layout::{DType, Device, Dim, Dims, Result, Shape, ensure, error, rules};

use super::{float, of_all, require};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::create::on;
use crate::{Arity, Meta, Operator};

attributes! {
    Bernoulli {
        prob: Option<f64> = "None", logit: Option<f64> = "None", size: Option<Shape> = "None",
        ctx: Option<Device> = "None", dtype: DType = "float32", is_logit: bool = "False",
    }
    Choice { a: Option<usize> = "None", size: Option<Shape> = "None", ctx: Option<Device> = "None", replace: bool = "True", weighted: bool = "False" }
    Multinomial { n: usize, pvals: Option<Vec<f64>> = "None", size: Option<Shape> = "None" }
}

const INPUTS: &[&str] = &["input1", "input2"];

fn check_count(needed: usize, given: usize) -> Result<()> {
    ensure!(
        needed == given,
        Argument,
        "its attributes call for {needed} arrays, not {given}"
    );
    Ok(())
}

/// The result has the shape `size`, or else that of the parameters. A batch has both, in that order.
fn draws(
    numbers: &[Option<f64>],
    x: &[Meta],
    size: &Option<Shape>,
    is_batch: bool,
) -> Result<Meta> {
    check_count(numbers.iter().filter(|it| it.is_none()).count(), x.len())?;
    let meta = of_all(x, |shapes| {
        let each = shapes
            .iter()
            .try_fold(Dims::new(), |all, next| rules::broadcast(&all, next))?;
        let size = size
            .as_ref()
            .map(|it| Dims::from_iter(it.iter().map(|&it| Dim::from(it))));
        match size {
            Some(size) if is_batch => Ok(size.into_iter().chain(each).collect()),
            Some(size) => rules::broadcasts_to(&each, &size).map(|()| size),
            None => Ok(each),
        }
    })?;
    Ok(meta.retyped(float))
}

/// The parameters as arrays, and the dtype to draw in.
fn parameters<const N: usize>(
    numbers: [Option<f64>; N],
    x: &[&Array],
    wanted: Option<DType>,
) -> Result<([Array; N], DType)> {
    let given = x
        .iter()
        .map(|it| float(it.dtype()))
        .chain(wanted.map(float));
    let (dtype, mut arrays) = (given.fold(DType::F32, DType::promote), x.iter());
    let mut result = numbers.map(|_| Array::none());
    for (parameter, number) in result.iter_mut().zip(numbers) {
        *parameter = match number {
            Some(number) => Array::full(&[], number, dtype)?,
            None => arrays
                .next()
                .map_or(Ok(Array::none()), |it| it.astype(dtype))?,
        };
    }
    Ok((result, dtype))
}

fn not_negative(name: &str, values: &Array) -> Result<()> {
    require(|| values.ge(0), &format!("`{name}` must not be negative"))
}

fn positive(name: &str, values: &Array) -> Result<()> {
    require(|| values.gt(0), &format!("`{name}` must be positive"))
}

/// Defines an operator for each line. `$draw` gets the parameters as arrays, once `$check` has
/// accepted each. `typed` is for the operators that have a `dtype`, and `batch` is as in [`draws`].
macro_rules! distributions {
    ($($name:literal $summary:literal ($($parameter:ident $(: $check:ident)?),*) $(typed $typed:ident)? $(batch $batch:literal)?
        => |$shape:ident, $dtype:ident| $draw:expr;)*) => {
        [$({
            attributes! {
                Given { $($parameter: Option<f64> = "None",)* size: Option<Shape> = "None", ctx: Option<Device> = "None", $($typed: DType = "float32")? }
            }
            let count = [$(stringify!($parameter)),*].len();
            let wanted = |_a: &Given| None::<DType>$(.or(Some(_a.$typed)))?;
            define(&[$name], &INPUTS[..count], $summary).arity(Arity::Optional(count)).random().one(
                move |a: &Given, x| {
                    let meta = draws(&[$(a.$parameter),*], x, &a.size, [$($batch,)? false][0])?;
                    Ok(Meta { dtype: wanted(a).or(meta.dtype), ..meta })
                },
                move |a, x, $shape| {
                    on(a.ctx, || {
                        let ([$($parameter),*], $dtype) = parameters([$(a.$parameter),*], x, wanted(a))?;
                        $($($check(stringify!($parameter), &$parameter)?;)?)*
                        $draw
                    })
                },
            )
        }),*]
    };
}

/// Standard exponential values. None is zero, since most uses take their logarithm.
fn waits(shape: &[usize], dtype: DType) -> Result<Array> {
    random::exponential(1, shape, dtype)?.maximum(f32::MIN_POSITIVE)
}

fn normal(loc: &Array, scale: &Array, shape: &[usize], dtype: DType) -> Result<Array> {
    random::normal(0, 1, shape, dtype)?.mul(scale)?.add(loc)
}

impl Bernoulli {
    fn number(&self) -> [Option<f64>; 1] {
        [if self.is_logit { self.logit } else { self.prob }]
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let ([given], dtype) = parameters(self.number(), x, None)?;
        let chance = if self.is_logit {
            given.sigmoid()?
        } else {
            given
        };
        require(
            || chance.ge(0)?.bitand(chance.le(1)?),
            "`prob` must lie from 0 to 1",
        )?;
        random::uniform(0, 1, shape, dtype)?.lt(chance)
    }
}

impl Choice {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_count(
            usize::from(self.a.is_none()) + usize::from(self.weighted),
            x.len(),
        )?;
        Ok(Meta::known(self.size.as_deref().unwrap_or(&[]), DType::I64))
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let length = self.a.or_else(|| x[0].shape().first().copied());
        let length = length
            .ok_or_else(|| error!(Shape, "an array with no axes has nothing to choose from"))?;
        let (count, weights) = (rules::size(shape), x.last().filter(|_| self.weighted));
        if let Some(weights) = weights {
            Meta::from(*weights).expect("p", &[length.into()], None)?;
        }
        if !self.replace {
            rules::chosen(length, count)?;
        }
        match (weights, self.replace) {
            (None, true) => random::randint(0, length as i64, shape, DType::I64),
            (None, false) => random::permutation(length)?.slice(..count),
            (Some(weights), true) => random::multinomial(weights, count),
            // Each item waits for a time whose rate is its weight, and the first to finish win.
            (Some(weights), false) => Ok(waits(&[length], DType::F64)?
                .div(weights.detach())?
                .topk(count, 0, Order::Ascending)?
                .1),
        }
    }
}

impl Multinomial {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_count(usize::from(self.pvals.is_none()), x.len())?;
        let outcomes = match &self.pvals {
            Some(chances) => chances.len().into(),
            None => {
                x[0].expect("pvals", &[Dim::UNKNOWN], None)?;
                x[0].shape.dims().map_or(Dim::UNKNOWN, |dims| dims[0])
            }
        };
        let shape: Dims<_> = self
            .size
            .iter()
            .flatten()
            .map(|&it| it.into())
            .chain([outcomes])
            .collect();
        Ok(Meta {
            shape: shape.into(),
            dtype: Some(DType::I64),
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let chances = match &self.pvals {
            Some(chances) => Array::from_slice(chances, &[chances.len()])?,
            None => x[0].detach().astype(DType::F64)?,
        };
        // As in NumPy, the last outcome has whatever chance the others leave.
        let others = chances.slice(..-1)?;
        let rest = others.sum(..)?.neg()?.add(1)?.reshape(&[1])?;
        require(
            || rest.ge(-1e-6),
            "the chances before the last must not sum to more than 1",
        )?;
        let (trials, outcomes) = (rules::size(&shape[..shape.len() - 1]), chances.size());
        let chances = Array::concatenate(&[others, rest.maximum(0)?], 0)?;
        let drawn = random::multinomial(&chances, trials.saturating_mul(self.n))?
            .reshape(&[trials, 1, self.n])?;
        drawn
            .eq(Array::arange(0, outcomes, 1, DType::I64)?.expand_dims(1)?)?
            .sum(-1)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let distributions = distributions! {
        "_npi_uniform" "NumPy's `random.uniform`." (low, high) typed dtype => |extents, float| random::uniform(low, high, extents, float);
        "_npi_uniform_n" "Uniform values, with `size` before the shape of the parameters." (low, high) typed dtype batch true
            => |extents, float| random::uniform(low, high, extents, float);
        "_npi_normal" "NumPy's `random.normal`." (loc, scale: not_negative) typed dtype => |extents, float| normal(&loc, &scale, extents, float);
        "_npi_normal_n" "Normal values, with `size` before the shape of the parameters." (loc, scale: not_negative) typed dtype batch true
            => |extents, float| normal(&loc, &scale, extents, float);
        "_npi_gamma" "NumPy's `random.gamma`." (shape, scale) typed dtype => |extents, float| random::gamma(shape, scale, extents, float);
        "_npi_logistic" "NumPy's `random.logistic`." (loc, scale: not_negative) => |extents, float| waits(extents, float)?.expm1()?.log()?.mul(scale)?.add(loc);
        "_npi_gumbel" "NumPy's `random.gumbel`." (loc, scale: not_negative) => |extents, float| loc.sub(waits(extents, float)?.log()?.mul(scale)?);
        "_npi_exponential" "NumPy's `random.exponential`." (scale: not_negative) => |extents, float| waits(extents, float)?.mul(scale);
        "_npi_rayleigh" "NumPy's `random.rayleigh`." (scale: not_negative) => |extents, float| waits(extents, float)?.mul(2)?.sqrt()?.mul(scale);
        "_npi_weibull" "NumPy's `random.weibull`." (a: positive) => |extents, float| waits(extents, float)?.log()?.div(a)?.exp();
        "_npi_pareto" "NumPy's `random.pareto`." (a: positive) => |extents, float| waits(extents, float)?.div(a)?.expm1();
        "_npi_powerd" "NumPy's `random.power`." (a: positive) => |extents, float| waits(extents, float)?.div(a)?.neg()?.exp();
    };
    let others = [
        define(
            &["_npi_bernoulli"],
            &INPUTS[..1],
            "1 with a probability, or with the sigmoid of a logit, and otherwise 0.",
        )
        .arity(Arity::Optional(1))
        .random()
        .one(
            |a: &Bernoulli, x| Ok(draws(&a.number(), x, &a.size, false)?.of(a.dtype)),
            |a, x, shape| on(a.ctx, || a.run(x, shape)),
        ),
        define(
            &["_npi_choice"],
            INPUTS,
            "The positions that NumPy's `random.choice` would take.",
        )
        .arity(Arity::Optional(2))
        .random()
        .one(Choice::rule, |a, x, shape| on(a.ctx, || a.run(x, shape))),
        define(
            &["_npi_multinomial"],
            super::A,
            "NumPy's `random.multinomial`.",
        )
        .arity(Arity::Optional(1))
        .random()
        .one(Multinomial::rule, Multinomial::run),
    ];
    distributions.into_iter().chain(others).collect()
}
