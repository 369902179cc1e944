//! Batch, layer, instance and group normalisation, which differ only in their axes.

use ndweave_kernel::{Reduce, Unary, Value};
use ndweave_layout::{AxisSet, DType, Result};

use super::working_dtype;
use crate::formula::{Arg, Formula, Types, broadcast_axes};
use crate::tape::{self, Pass, unrecorded};
use crate::{Array, Axes, formulas};

/// `(x - mean) * scale`. Halving is exact, and keeps the difference of huge values finite.
fn centred<'a>(x: Value<'a>, mean: Value<'a>, scale: Value<'a>) -> Value<'a> {
    (x * 0.5 - mean * 0.5) * (scale * 2.0)
}

formulas! {
    RESCALE = "rescale", Float, |x, mean, scale, offset| centred(x, mean, scale) + offset
        => |y, g| [g * scale, -g * scale, centred(x, mean, g), g];
    STANDARDISE = "standardise", Float, |x, mean, scale, gain, offset| centred(x, mean, scale) * gain + offset;
    CENTRED = "standardise", Float, |x, mean, scale| centred(x, mean, scale)
        => |y, g| [g * scale, -g * scale, centred(x, mean, g)];
    MAGNITUDE = "standardise", Float, |x| x.abs();
    SHRINKAGE = "standardise", Float, |largest, limit, greatest_float| {
        largest.gt(limit).select(limit / largest.min(greatest_float), 1.0)
    };
    SHARES = "mean", Float, |x, share| x * share => |y, g| [g * share];
    SQUARES = "var", Float, |x, mean, shrinkage| centred(x, mean, shrinkage) * centred(x, mean, shrinkage)
        => |y, g| [g * 2.0 * centred(x, mean, shrinkage) * shrinkage, g * -2.0 * centred(x, mean, shrinkage) * shrinkage];
    VARIANCE = "var", Float, |squares, count, shrinkage| squares / count / shrinkage / shrinkage;
    SCALE = "standardise", Float, |squares, count, shrinkage, epsilon| {
        let variance = squares / count / shrinkage / shrinkage;
        variance.lt(f64::INFINITY).select(
            1.0 / (variance + epsilon).unary(Unary::Sqrt),
            shrinkage / (squares / count).unary(Unary::Sqrt),
        )
    } => |y, g| [g * -0.5 * y * (y / shrinkage) * (y / shrinkage) / count];
}

/// A factor for each run of `x` over `axes`, after which the squares of `terms` of its values, or
/// of their differences, have a finite sum. It is 1 unless the values are huge, and is a constant.
pub fn shrinkage(x: &Array, axes: AxisSet, terms: usize) -> Result<Array> {
    let dtype = working_dtype(x.dtype());
    let greatest_float = match dtype {
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    let limit = (greatest_float / (8.0 * terms as f64)).sqrt();
    // An empty run has no greatest value, and its sum is 0.
    let op = if x.size() == 0 {
        Reduce::Sum
    } else {
        Reduce::Max
    };
    unrecorded(|| {
        let types = Types::all(dtype);
        let largest = MAGNITUDE.typed(&[Arg::Array(x)], types).reduce(op, axes)?;
        let [limit, greatest_float] = [limit, greatest_float].map(|it| Arg::Scalar(it.into()));
        SHRINKAGE
            .typed(&[Arg::Array(&largest), limit, greatest_float], types)
            .evaluate()
    })
}

/// `(x - mean) * scale + offset`, in the dtype of `x`.
pub fn rescale(x: &Array, mean: &Array, scale: &Array, offset: &Array) -> Result<Array> {
    let args = [x, mean, scale, offset].map(Arg::Array);
    let dtype = working_dtype(x.dtype().promote(scale.dtype()));
    RESCALE
        .typed(&args, Types::all(dtype).giving(x.dtype()))
        .evaluate()
}

/// Averages of the statistics, which each backward pass moves towards those of its batch.
pub struct Running {
    /// In the shape of [`Standardised::mean`], as is the variance.
    pub mean: Array,
    /// Without Bessel's correction.
    pub variance: Array,
    /// The share of the old value that stays.
    pub momentum: f64,
}

/// The result of [`standardise`]. The statistics are constants, with length 1 on their axes.
pub struct Standardised {
    /// In the dtype of the input.
    pub values: Array,
    /// The mean.
    pub mean: Array,
    /// The reciprocal of `sqrt(variance + epsilon)`.
    pub scale: Array,
}

#[derive(Clone, Copy)]
struct Over {
    axes: AxisSet,
    epsilon: f64,
}

impl Over {
    fn kept(self) -> Axes {
        Axes::from(self.axes).keepdims()
    }

    /// The mean, the variance and the scale. Only the variance can overflow.
    fn statistics(self, x: &Array) -> Result<[Array; 3]> {
        let (count, types) = (
            x.count_over(self.axes),
            Types::all(working_dtype(x.dtype())),
        );
        let number = |value: f64| Arg::Scalar(value.into());
        let sum = |formula: &'static Formula, args: &[Arg<'_>]| {
            formula.typed(args, types).reduce(Reduce::Sum, self.axes)
        };
        // A power of two, which changes no digit of the terms.
        let share = (count.next_power_of_two() as f64).recip();
        let shrinkage = shrinkage(x, self.axes, count)?;
        let mean = sum(&SHARES, &[Arg::Array(x), number(share)])?.div(count as f64 * share)?;
        let squares = sum(&SQUARES, &[x, &mean, &shrinkage].map(Arg::Array))?;
        let args = [
            Arg::Array(&squares),
            number(count as f64),
            Arg::Array(&shrinkage),
            number(self.epsilon),
        ];
        let variance = VARIANCE.typed(&args[..3], types).evaluate()?;
        Ok([mean, variance, SCALE.typed(&args, types).evaluate()?])
    }

    /// Whether the gain is the same wherever the statistics are, and so can join their scale.
    fn shares(self, gain: &Array, x: &Array) -> bool {
        let repeated = broadcast_axes(gain.shape(), x.shape());
        self.axes
            .iter()
            .all(|axis| repeated.contains(axis) || x.shape()[axis] == 1)
    }

    fn backward(self, pass: &mut Pass<'_>, [x, gain, mean, scale]: [&Array; 4]) -> Result<()> {
        let (seed, count) = (pass.seed().in_dtype(mean.dtype())?, x.count_over(self.axes));
        // Computed again for each of two passes over `x`, since storing it would cost more.
        let standard = || CENTRED.with(&[x, mean, scale].map(Arg::Array))?.evaluate();
        let is_shared = self.shares(gain, x);
        let weighted = || {
            if is_shared {
                Ok(seed.clone())
            } else {
                seed.mul(gain)
            }
        };
        let (total, moment) = (
            weighted()?.sum(self.kept())?,
            weighted()?.mul(standard()?)?.sum(self.kept())?,
        );
        if pass.wants(0) {
            let factor = if is_shared { &scale.mul(gain)? } else { scale };
            let (level, slope) = (total.div(count)?, moment.div(count)?);
            pass.give(
                0,
                weighted()?
                    .sub(level)?
                    .sub(standard()?.mul(slope)?)?
                    .mul(factor)?,
            )?;
        }
        if pass.wants(1) {
            pass.give(
                1,
                if is_shared {
                    moment
                } else {
                    seed.mul(standard()?)?
                },
            )?;
        }
        pass.give(2, if is_shared { total } else { seed })
    }
}

/// Gives `x` a mean of 0 and a variance of 1 over `axes`, then multiplies by `gain` and adds
/// `offset`. Those two have one shape, which broadcasts to that of `x`. The tape keeps `x` and the
/// statistics alone.
pub fn standardise(
    x: &Array,
    axes: AxisSet,
    epsilon: f64,
    [gain, offset]: [&Array; 2],
    running: Option<Running>,
) -> Result<Standardised> {
    let over = Over { axes, epsilon };
    let [mean, variance, scale] = unrecorded(|| over.statistics(x))?;
    let forward = || {
        if over.shares(gain, x) {
            return rescale(x, &mean, &scale.mul(gain)?, offset);
        }
        let args = [x, &mean, &scale, gain, offset].map(Arg::Array);
        STANDARDISE
            .typed(&args, Types::all(mean.dtype()).giving(x.dtype()))
            .evaluate()
    };
    let values = tape::record("normalisation", &[x, gain, offset], forward, |entry, _| {
        entry.gradients(
            &[x, gain, &mean, &scale],
            move |pass, kept| match tape::is_recording() {
                // To a second derivative, the statistics are not constants.
                true => over.statistics(&kept[0]).and_then(|[mean, _, scale]| {
                    over.backward(pass, [&kept[0], &kept[1], &mean, &scale])
                }),
                false => over.backward(pass, std::array::from_fn(|at| &kept[at])),
            },
        );
        if let Some(running) = running.filter(|_| x.size() > 0) {
            entry.gradients(&[&mean, &variance], move |_, batch| {
                unrecorded(|| running.update(batch))
            });
        }
    })?;
    Ok(Standardised {
        values,
        mean,
        scale,
    })
}

impl Running {
    fn update(&self, batch: &[Array]) -> Result<()> {
        for (average, latest) in [&self.mean, &self.variance].into_iter().zip(batch) {
            let old = average
                .in_dtype(working_dtype(average.dtype()))?
                .mul(self.momentum)?;
            average.assign(old.add(latest.mul(1.0 - self.momentum)?)?)?;
        }
        Ok(())
    }
}
