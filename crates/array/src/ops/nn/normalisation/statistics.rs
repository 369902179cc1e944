//! Normalising by a mean and a variance over any axes, with its gradient. Batch, layer, instance
//! and group normalisation differ only in those axes.
//!
//! Any finite input gives a finite result, even where its sum or its squares would overflow.

use ndweave_kernel::{Reduce, Unary, Value};
use ndweave_layout::{AxisSet, DType, Result};

use crate::elementwise::{Arg, ElementwiseOp, Types, broadcast_axes};
use crate::ops::composite::args;
use crate::ops::reduce::working_dtype;
use crate::tape::{self, BackwardContext, unrecorded};
use crate::{Array, Axes, Operand, elementwise_ops};

/// `(x - mean) * scale`. Halving is exact, and keeps the difference of huge values finite.
fn centred<'a>(x: Value<'a>, mean: Value<'a>, scale: Value<'a>) -> Value<'a> {
    (x * 0.5 - mean * 0.5) * (scale * 2.0)
}

elementwise_ops! {
    RESCALE = "rescale", Float, |x, mean, scale, offset| centred(x, mean, scale) + offset
        => |y, g| [g * scale, -g * scale, centred(x, mean, g), g];
    NORMALISE = "normalise", Float, |x, mean, scale, gain, offset| centred(x, mean, scale) * gain + offset;
    CENTRED = "normalise", Float, |x, mean, scale| centred(x, mean, scale)
        => |y, g| [g * scale, -g * scale, centred(x, mean, g)];
    MAGNITUDE = "normalise", Float, |x| x.abs();
    SHRINKAGE = "normalise", Float, |largest, limit, greatest_float| {
        largest.gt(limit).select(limit / largest.min(greatest_float), 1.0)
    };
    SCALED_TERMS = "mean", Float, |x, share| x * share => |y, g| [g * share];
    SQUARES = "var", Float, |x, mean, shrinkage| centred(x, mean, shrinkage) * centred(x, mean, shrinkage)
        => |y, g| [g * 2.0 * centred(x, mean, shrinkage) * shrinkage, g * -2.0 * centred(x, mean, shrinkage) * shrinkage];
    INVERSE_DEVIATION = "batch_norm", Float, |gain, variance, epsilon| gain / (variance + epsilon).unary(Unary::Sqrt)
        => |y, g| [g / (variance + epsilon).unary(Unary::Sqrt)];
    VARIANCE = "var", Float, |squares, count, shrinkage| squares / count / shrinkage / shrinkage;
    SCALE = "normalise", Float, |squares, count, shrinkage, epsilon| {
        let variance = squares / count / shrinkage / shrinkage;
        variance.lt(f64::INFINITY).select(
            1.0 / (variance + epsilon).unary(Unary::Sqrt),
            shrinkage / (squares / count).unary(Unary::Sqrt),
        )
    } => |y, g| [g * -0.5 * y * (y / shrinkage) * (y / shrinkage) / count];
}

/// A factor that guards against overflow, with one value for each slice of `x` over `axes`. Once the
/// slice is multiplied by it, the squares of `terms` of its values, or of their differences, have a
/// finite sum. It is 1 unless the values are huge, and no gradient passes through it.
pub(super) fn shrinkage(x: &Array, axes: AxisSet, terms: usize) -> Result<Array> {
    let dtype = working_dtype(x.dtype());
    let greatest_float = match dtype {
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    let limit = (greatest_float / (8.0 * terms as f64)).sqrt();
    // An empty slice has no maximum, so its sum, which is 0, stands in.
    let op = if x.size() == 0 {
        Reduce::Sum
    } else {
        Reduce::Max
    };
    tape::traced(
        || Shrinkage { axes, terms },
        &[x],
        || {
            unrecorded(|| {
                let types = Types::all(dtype);
                let largest = MAGNITUDE.typed(&[Arg::Array(x)], types).reduce(op, axes)?;
                let [limit, greatest_float] =
                    [limit, greatest_float].map(|it| Arg::Scalar(it.into()));
                SHRINKAGE
                    .typed(&[Arg::Array(&largest), limit, greatest_float], types)
                    .evaluate()
            })
        },
    )
}

/// `(x - mean) * scale + offset`, in the dtype of `x`.
fn rescale(x: &Array, mean: &Array, scale: &Array, offset: &Array) -> Result<Array> {
    let args = [x, mean, scale, offset].map(Arg::Array);
    let dtype = working_dtype(x.dtype().promote(scale.dtype()));
    RESCALE
        .typed(&args, Types::all(dtype).giving(x.dtype()))
        .evaluate()
}

/// `gain / sqrt(variance + epsilon)`, in the dtype in which `x` is normalised.
pub fn inverse_deviation<'a>(
    x: &Array,
    gain: impl Into<Operand<'a>>,
    variance: &Array,
    epsilon: f64,
) -> Result<Array> {
    let variance = variance.in_dtype(working_dtype(x.dtype().promote(variance.dtype())))?;
    INVERSE_DEVIATION
        .with(args![gain.into(), &variance, epsilon])?
        .evaluate()
}

/// As [`normalise`], by statistics that are given. All the arrays broadcast to `x`.
pub fn normalise_by(
    x: &Array,
    [mean, variance]: [&Array; 2],
    epsilon: f64,
    [gain, offset]: [&Array; 2],
) -> Result<Array> {
    rescale(
        x,
        mean,
        &inverse_deviation(x, gain, variance, epsilon)?,
        offset,
    )
}

/// The result of [`normalise`]. The statistics are constants, with length 1 on their axes.
pub struct Normalised {
    /// In the dtype of the input.
    pub values: Array,
    /// The mean.
    pub mean: Array,
    /// The variance, without Bessel's correction.
    pub variance: Array,
    /// The reciprocal of `sqrt(variance + epsilon)`.
    pub scale: Array,
}

/// The parameters of one normalisation, which its gradient needs too.
#[derive(Clone, Copy)]
struct Normaliser {
    axes: AxisSet,
    epsilon: f64,
}

impl Normaliser {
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
        let sum = |op: &'static ElementwiseOp, args: &[Arg<'_>]| {
            op.typed(args, types).reduce(Reduce::Sum, self.axes)
        };
        // Scaling the terms keeps their sum finite, and a power of two does so without rounding.
        let share = (count.next_power_of_two() as f64).recip();
        let shrinkage = shrinkage(x, self.axes, count)?;
        let mean =
            sum(&SCALED_TERMS, &[Arg::Array(x), number(share)])?.div(count as f64 * share)?;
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

    /// Whether the gain is constant along the normalised axes, and so can be folded into the scale.
    fn is_uniform(self, gain: &Array, x: &Array) -> bool {
        let repeated = broadcast_axes(gain.shape(), x.shape());
        self.axes
            .iter()
            .all(|axis| repeated.contains(axis) || x.shape()[axis] == 1)
    }

    fn backward(
        self,
        pass: &mut BackwardContext<'_>,
        [x, gain, mean, scale]: [&Array; 4],
    ) -> Result<()> {
        let (grad, count) = (
            pass.output_grad().in_dtype(mean.dtype())?,
            x.count_over(self.axes),
        );
        // Computed again for each of two passes over `x`, since storing it would cost more.
        let normalised = || CENTRED.with(&[x, mean, scale].map(Arg::Array))?.evaluate();
        let is_uniform = self.is_uniform(gain, x);
        let weighted = || {
            if is_uniform {
                Ok(grad.clone())
            } else {
                grad.mul(gain)
            }
        };
        let (total, moment) = (
            weighted()?.sum(self.kept())?,
            weighted()?.mul(normalised()?)?.sum(self.kept())?,
        );
        if pass.needs_grad(0) {
            let factor = if is_uniform { &scale.mul(gain)? } else { scale };
            let (level, slope) = (total.div(count)?, moment.div(count)?);
            pass.add_grad(
                0,
                weighted()?
                    .sub(level)?
                    .sub(normalised()?.mul(slope)?)?
                    .mul(factor)?,
            )?;
        }
        if pass.needs_grad(1) {
            pass.add_grad(
                1,
                if is_uniform {
                    moment
                } else {
                    grad.mul(normalised()?)?
                },
            )?;
        }
        pass.add_grad(2, if is_uniform { total } else { grad })
    }
}

/// Gives `x` a mean of 0 and a variance of 1 over `axes`, then multiplies by `gain` and adds
/// `offset`. Those two have one shape, which broadcasts to that of `x`. The tape keeps `x` and the
/// statistics alone.
pub fn normalise(
    x: &Array,
    axes: AxisSet,
    epsilon: f64,
    [gain, offset]: [&Array; 2],
) -> Result<Normalised> {
    let trace = tape::Trace::begin([x, gain, offset]);
    let normaliser = Normaliser { axes, epsilon };
    let [mean, variance, scale] = unrecorded(|| normaliser.statistics(x))?;
    let forward = || {
        if normaliser.is_uniform(gain, x) {
            return rescale(x, &mean, &scale.mul(gain)?, offset);
        }
        let args = [x, &mean, &scale, gain, offset].map(Arg::Array);
        NORMALISE
            .typed(&args, Types::all(mean.dtype()).giving(x.dtype()))
            .evaluate()
    };
    let values = tape::record("normalisation", &[x, gain, offset], forward, |entry, _| {
        entry.gradients(
            &[x, gain, &mean, &scale],
            move |pass, saved| match tape::is_recording() {
                // A second derivative needs the statistics as recorded functions of `x`.
                true => normaliser
                    .statistics(&saved[0])
                    .and_then(|[mean, _, scale]| {
                        normaliser.backward(pass, [&saved[0], &saved[1], &mean, &scale])
                    }),
                false => normaliser.backward(pass, std::array::from_fn(|at| &saved[at])),
            },
        );
    })?;
    if let Some(trace) = trace {
        trace.finish(
            Normalise { axes, epsilon },
            [&values, &mean, &variance, &scale],
        );
    }
    Ok(Normalised {
        values,
        mean,
        variance,
        scale,
    })
}

/// Moves `average` towards `latest` in place, and keeps the share `decay` of its old value.
pub fn update_moving_average(average: &Array, latest: &Array, decay: f64) -> Result<()> {
    unrecorded(|| {
        let old = average
            .in_dtype(working_dtype(average.dtype()))?
            .mul(decay)?;
        average.assign(old.add(latest.mul(1.0 - decay)?)?)
    })
}

tape::operations! {
    /// See [`normalise`]. The results are the fields of [`Normalised`].
    Normalise = "normalise" { axes: AxisSet, epsilon: f64 } => |[x, gain, offset]| {
        Axes::from(axes).resolve(x.ndim())?;
        let it = normalise(x, axes, epsilon, [gain, offset])?;
        Ok([it.values, it.mean, it.variance, it.scale])
    };
    /// See [`shrinkage`].
    Shrinkage = "shrinkage" { axes: AxisSet, terms: usize }
        => |[x]| Axes::from(axes).resolve(x.ndim()).and_then(|axes| shrinkage(x, axes, terms));
}
