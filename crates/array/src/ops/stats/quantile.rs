//! Quantiles and the median, found by selection.

use ndweave_layout::{DType, Dims, Result, ensure, rules};

use crate::array::operator;
use crate::ops::reduce::mean_dtype;
use crate::ops::{Axes, order_statistics};
use crate::{Array, IndexMode, with_device};

/// What [`Array::quantile`] gives when the quantile lies between two values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The point on the line between them. Integers and `bool` give `float64`.
    #[default]
    Linear,
    /// The lesser of them.
    Lower,
    /// The greater of them.
    Higher,
    /// The nearer of them, or in a tie the one at an even position.
    Nearest,
    /// Their mean. Integers and `bool` give `float64`.
    Midpoint,
}

impl QuantileMethod {
    /// The position to read among the sorted values, for a quantile that lies at `exact`.
    fn position(self, exact: f64) -> f64 {
        match self {
            Self::Linear => exact,
            Self::Lower => exact.floor(),
            Self::Higher => exact.ceil(),
            Self::Nearest => exact.round_ties_even(),
            Self::Midpoint => exact.floor().midpoint(exact.ceil()),
        }
    }
}

impl Array {
    /// The value below which the fraction `q` of the values lies. It is NaN if there is a NaN among
    /// them, or if there are none.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[4, 1, 2], &[3])?;
    /// assert_eq!(a.quantile(0.75, .., QuantileMethod::Linear)?.item::<f64>()?, 3.0);
    /// assert_eq!(a.quantiles(&[0.25, 0.75], .., QuantileMethod::Lower)?.to_vec::<i32>()?, [1, 2]);
    /// assert_eq!(a.median(..)?.item::<f64>()?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantile(&self, q: f64, axes: impl Into<Axes>, method: QuantileMethod) -> Result<Self> {
        self.quantiles(&[q], axes, method)?.squeeze(&[0])
    }

    /// Several quantiles at once, along a new first axis. See [`Array::quantile`].
    pub fn quantiles(
        &self,
        q: &[f64],
        axes: impl Into<Axes>,
        method: QuantileMethod,
    ) -> Result<Self> {
        let float = mean_dtype(self.dtype());
        quantiles_in(self, q, &axes.into(), method, float, true)
    }

    /// The middle value, or the mean of the two in the middle. See [`Array::quantile`].
    pub fn median(&self, axes: impl Into<Axes>) -> Result<Self> {
        operator("median", &[self], || {
            self.quantile(0.5, axes, QuantileMethod::Linear)
        })
    }
}

/// [`Array::quantiles`], with `float` as the dtype of a result that is interpolated or has no values.
///
/// Without `keeps_infinities`, the line between two values is computed as NumPy computes it, which
/// mostly gives NaN at or beside an infinity.
pub fn quantiles_in(
    x: &Array,
    q: &[f64],
    axes: &Axes,
    method: QuantileMethod,
    float: DType,
    keeps_infinities: bool,
) -> Result<Array> {
    operator("quantile", &[x], || {
        for q in q {
            ensure!(
                (0.0..=1.0).contains(q),
                Value,
                "a quantile must be from 0 to 1, not {q}"
            );
        }
        let reduced = axes.resolve(x.ndim())?;
        let mut shape = rules::reduced(x.shape(), reduced, axes.keepdims);
        shape.insert(0, q.len());
        let count = x.count_over(reduced);
        if count == 0 {
            return with_device(x.device(), || Array::full(&shape, f64::NAN, float));
        }
        let kept = reduced.complement(x.ndim());
        let order: Dims<_> = kept.iter().chain(reduced.iter()).collect();
        let lines = x
            .view(x.layout().permuted(&order))
            .reshape(&[x.size() / count, count])?;
        let mut positions: Vec<_> = (q.iter())
            .map(|q| method.position(q * (count - 1) as f64))
            .collect();
        // Only the values around each position are needed, and the last, which shows any NaN.
        let around = positions
            .iter()
            .flat_map(|&at| [at as usize, at as usize + 1]);
        let mut ranks: Vec<_> = around.filter(|&it| it < count).chain([count - 1]).collect();
        ranks.sort_unstable();
        ranks.dedup();
        for at in &mut positions {
            *at = ranks.partition_point(|&it| it < *at as usize) as f64 + at.fract();
        }
        let mut sorted = order_statistics(&lines, &ranks, 1)?;
        let interpolates = matches!(method, QuantileMethod::Linear | QuantileMethod::Midpoint);
        if interpolates {
            sorted = sorted.into_dtype(float)?;
        }
        let keeps_infinities = keeps_infinities || !interpolates;
        read_between(&sorted.transpose(), &positions, keeps_infinities)?.reshape(&shape)
    })
}

/// The rows at `positions` of a matrix whose columns ascend. A position between two rows gives a
/// point between their values.
fn read_between(sorted: &Array, positions: &[f64], keeps_infinities: bool) -> Result<Array> {
    let per_position = |value: fn(f64) -> f64, shape: &[usize]| {
        let values: Vec<_> = positions.iter().map(|&at| value(at)).collect();
        with_device(sorted.device(), || Array::from_slice(&values, shape))
    };
    let rows = |round| {
        sorted.take(
            &per_position(round, &[positions.len()])?,
            0,
            IndexMode::Clip,
        )
    };
    let low = rows(f64::floor)?;
    if !sorted.dtype().is_float() {
        return Ok(low);
    }
    // NumPy takes the next row even at a whole position, where that row has a weight of 0.
    let high = match keeps_infinities {
        true => rows(f64::ceil)?,
        false => rows(|at| at.floor() + 1.0)?,
    };
    let fraction = per_position(f64::fract, &[positions.len(), 1])?.into_dtype(sorted.dtype())?;
    let (gap, rest) = (high.sub(&low)?, 1 - &fraction);
    // Starting from the nearer value keeps the result between the two, and exact at either.
    let mut result = (fraction.lt(0.5)?).select(&low + &gap * &fraction, &high - &gap * &rest)?;
    if keeps_infinities {
        // That gives NaN beside an infinity, where the weighted mean gives the infinity. The gap
        // between two finite values can also overflow, and their weighted mean does not.
        let between = (result.is_finite()?).select(&result, &low * &rest + &high * &fraction)?;
        result = low.eq(&high)?.select(&low, between)?;
    }
    sorted.at(-1)?.is_nan()?.select(f64::NAN, result)
}
