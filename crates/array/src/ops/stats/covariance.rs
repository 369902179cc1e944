//! Weighted means, covariances and correlations.

use ndweave_layout::{Dims, Result, Tuple, ensure, error, resolve_axis};

use crate::Array;
use crate::array::operator;
use crate::ops::Axes;
use crate::ops::reduce::mean_dtype;

/// [`Array::average`], and the sum of the weights that each of its elements was divided by.
pub fn average_and_total(x: &Array, weights: &Array, axes: Axes) -> Result<[Array; 2]> {
    operator("average", &[x, weights], || {
        axes.resolve(x.ndim())?;
        let dtype = mean_dtype(x.dtype()).promote(weights.dtype());
        let weights = aligned(weights, x, &axes)?
            .cast(dtype)?
            .broadcast_to(x.shape())?;
        let total = weights.sum(axes.clone())?;
        Ok([x.mul(&weights)?.sum(axes)?.div(&total)?, total])
    })
}

/// The weights in the rank of `x`. They have its shape, or the extents of `axes` in their order.
fn aligned(weights: &Array, x: &Array, axes: &Axes) -> Result<Array> {
    if weights.shape() == x.shape() {
        return Ok(weights.clone());
    }
    let (given, whole) = (Tuple(weights.shape()), Tuple(x.shape()));
    let listed = axes.listed().ok_or_else(|| {
        error!(
            Argument,
            "weights of the shape {given} differ from {whole}, so name the axes that they lie along"
        )
    })?;
    let places = listed.iter().map(|&axis| resolve_axis(axis, x.ndim()));
    let places: Dims<_> = places.collect::<Result<_>>()?;
    ensure!(
        places.iter().map(|&at| &x.shape()[at]).eq(weights.shape()),
        Shape,
        "weights of the shape {given} fit neither {whole} nor its axes {}",
        Tuple(listed)
    );
    let mut order: Dims<_> = (0..places.len()).collect();
    order.sort_by_key(|&nth| places[nth]);
    let mut layout = weights.layout().permuted(&order);
    for axis in (0..x.ndim()).filter(|axis| !places.contains(axis)) {
        layout.insert_axis(axis, 1);
    }
    Ok(weights.view(layout))
}

impl Array {
    /// The weighted mean. The weights have the shape of this array, or the extents of `axes`.
    /// Integers and `bool` give `float64`. Where the weights add up to 0, the result is not finite.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1., 5., 2., 2.], &[2, 2])?;
    /// assert_eq!(a.average(&Array::from_slice(&[3, 1], &[2])?, 1)?.to_vec::<f64>()?, [2., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn average(&self, weights: &Self, axes: impl Into<Axes>) -> Result<Self> {
        average_and_total(self, weights, axes.into()).map(|[mean, _]| mean)
    }

    /// The covariance matrix of variables, each of which is a row of this matrix. The divisor is the
    /// number of columns less `ddof`, so 1 gives the unbiased estimate. Integers give `float64`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[0, 1, 2, 4, 2, 0], &[2, 3])?;
    /// assert_eq!(a.cov(1)?.to_vec::<f64>()?, [1., -2., -2., 4.]);
    /// assert_eq!(a.corrcoef()?.to_vec::<f64>()?, [1., -1., -1., 1.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cov(&self, ddof: i64) -> Result<Self> {
        widened("cov", self, |x| cov_unwidened(x, ddof))
    }

    /// The matrix of Pearson's correlations between the rows of this matrix. See [`Array::cov`].
    pub fn corrcoef(&self) -> Result<Self> {
        widened("corrcoef", self, corrcoef_unwidened)
    }
}

/// Computes in `float32` for 16-bit floats, whose sums of squares overflow, and rounds once.
fn widened(
    name: &'static str,
    x: &Array,
    compute: impl Fn(&Array) -> Result<Array>,
) -> Result<Array> {
    let dtype = mean_dtype(x.dtype());
    if dtype.wide() == dtype {
        return compute(x);
    }
    operator(name, &[x], || {
        compute(&x.astype(dtype.wide())?)?.astype(dtype)
    })
}

/// [`Array::cov`] with every step in the dtype of the result, as the NumPy dialect computes it.
pub fn cov_unwidened(x: &Array, ddof: i64) -> Result<Array> {
    operator("cov", &[x], || {
        ensure!(
            x.ndim() == 2,
            Shape,
            "expected a matrix with a row for each variable, not the shape {}",
            Tuple(x.shape())
        );
        let centred = x.sub(x.mean(Axes::from(1).keepdims())?)?;
        let divisor = (x.shape()[1] as i64).saturating_sub(ddof).max(0);
        centred
            .matmul(&centred.conj_if_complex()?.transpose())?
            .div(divisor)
    })
}

/// [`Array::corrcoef`] with every step in the dtype of the result. See [`cov_unwidened`].
pub fn corrcoef_unwidened(x: &Array) -> Result<Array> {
    operator("corrcoef", &[x], || {
        let covariances = cov_unwidened(x, 1)?;
        if covariances.size() == 1 {
            // This is exactly 1, which dividing by two square roots might miss.
            return covariances.div(&covariances);
        }
        let deviations = covariances.diagonal(0, 0, 1)?.real()?.sqrt()?;
        let scaled = covariances
            .div(deviations.expand_dims(1)?)?
            .div(&deviations)?;
        match scaled.dtype().is_complex() {
            true => (scaled.real()?.clip(-1, 1)?).complex(scaled.imag()?.clip(-1, 1)?),
            false => scaled.clip(-1, 1),
        }
    })
}
