//! Batch, layer, instance and group normalisation, which differ only in their axes.

use ndweave_layout::{AxisSet, Result};

use super::working_dtype;
use crate::formula::{Arg, Types, broadcast_axes};
use crate::tape::{self, Pass, unrecorded};
use crate::{Array, Axes, formulas};

formulas! {
    RESCALE = "rescale", Float, |x, mean, scale, offset| (x - mean) * scale + offset
        => |y, g| [g * scale, -g * scale, g * (x - mean), g];
    STANDARDISE = "standardise", Float, |x, mean, scale, gain, offset| (x - mean) * scale * gain + offset;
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

    /// The mean, the variance and the scale.
    fn statistics(self, x: &Array) -> Result<[Array; 3]> {
        let mean = x.wide_mean(self.axes)?;
        let variance = x.variance_about(&mean, self.axes, 0)?;
        let scale = variance.add(self.epsilon)?.rsqrt()?;
        Ok([mean, variance, scale])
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
        let standard = || x.sub(mean)?.mul(scale);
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
