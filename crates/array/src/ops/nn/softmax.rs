//! Softmax, its logarithm and its masked form.

use ndweave_layout::{Result, rules};

use crate::array::operator;
use crate::ops::reduce::mean_dtype;
use crate::{Array, Axes, tape};

tape::operations! {
    /// See [`Array::softmax`].
    Softmax = "softmax" { axis: isize } => |[x]| x.softmax(axis);
    /// See [`Array::log_softmax`].
    LogSoftmax = "log_softmax" { axis: isize } => |[x]| x.log_softmax(axis);
}

impl Array {
    /// Runs `finish` on the values less their greatest along `axis`, whose exponentials cannot
    /// overflow. 16-bit floats are rounded only at the end.
    fn shifted(
        &self,
        name: &'static str,
        axis: isize,
        finish: impl FnOnce(Self, Axes) -> Result<Self>,
    ) -> Result<Self> {
        operator(name, &[self], || {
            let dtype = mean_dtype(self.dtype());
            let axes = Axes::from(axis).keepdims();
            axes.resolve(self.ndim())?;
            if self.size() == 0 {
                return self.astype(dtype);
            }
            let greatest = self.max(axes.clone())?.into_dtype(dtype.wide())?;
            finish(self.sub(greatest)?, axes)?.into_dtype(dtype)
        })
    }

    /// The exponentials, scaled to sum to 1 along an axis.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let scores = Array::from_slice(&[1000f32, 1000.], &[2])?;
    /// assert_eq!(scores.softmax(0)?.to_vec::<f32>()?, [0.5, 0.5]);
    /// assert!((scores.log_softmax(0)?.at(0)?.item::<f32>()? - 0.5f32.ln()).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn softmax(&self, axis: isize) -> Result<Self> {
        let forward = || {
            self.shifted("softmax", axis, |shifted, axes| {
                let weights = shifted.exp()?;
                weights.div(weights.sum(axes)?)
            })
        };
        let label = || Softmax { axis };
        tape::record_op(label, "softmax", &[self], forward, |entry, y| {
            entry.gradient(0, [y], move |grad, [y]| {
                let y = y.in_dtype(y.dtype().wide())?;
                y.mul(grad.sub(y.mul(grad)?.sum(Axes::from(axis).keepdims())?)?)
            });
        })
    }

    /// The logarithm of [`Array::softmax`], accurate where that is tiny.
    pub fn log_softmax(&self, axis: isize) -> Result<Self> {
        let forward = || {
            self.shifted("log_softmax", axis, |shifted, axes| {
                let total = shifted.exp()?.sum(axes)?;
                shifted.sub(total.log()?)
            })
        };
        let label = || LogSoftmax { axis };
        tape::record_op(label, "log_softmax", &[self], forward, |entry, y| {
            entry.gradient(0, [y], move |grad, [y]| {
                let wide = y.dtype().wide();
                let (grad, y) = (grad.in_dtype(wide)?, y.in_dtype(wide)?);
                grad.sub(y.exp()?.mul(grad.sum(Axes::from(axis).keepdims())?)?)
            });
        })
    }
}

/// The softmax along `axis` of the scores at which `mask` is true, and 0 at the others. The mask
/// broadcasts to the scores. A line that is wholly masked is all zeros.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let scores = Array::from_slice(&[1f32, 9., 1.], &[3])?;
/// let weights = masked_softmax(&scores, &scores.lt(5)?, 0)?;
/// assert_eq!(weights.to_vec::<f32>()?, [0.5, 0., 0.5]);
/// # Ok::<(), Error>(())
/// ```
pub fn masked_softmax(scores: &Array, mask: &Array, axis: isize) -> Result<Array> {
    operator("masked_softmax", &[scores, mask], || {
        rules::broadcasts_to(mask.shape(), scores.shape())?;
        let weights = mask.select(scores, f64::NEG_INFINITY)?.softmax(axis)?;
        mask.select(weights, 0)
    })
}
