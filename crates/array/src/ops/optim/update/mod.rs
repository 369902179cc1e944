//! One step of each optimisation algorithm.
//!
//! An update changes its state arrays in place and returns the new weights. It is a few elementwise
//! ops over one index space, which fuse into one pass over memory. The arrays have one shape, and
//! the caller has switched recording off.

mod adaptive;
mod descent;
mod layerwise;

pub use adaptive::{Adagrad, Adam, AdamW, Ftml, Ftrl, RmsProp};
pub use descent::{ScheduledSgd, Sgd, Signum, sign_descent};
pub use layerwise::{LambDirection, LambStep, Lars, sum_of_squares};
use ndweave_kernel::{Unary, Value};
use ndweave_layout::{DType, Result};

use crate::elementwise::{Arg, ElementwiseOp, Types};
use crate::ops::composite::args;
use crate::{Array, elementwise_ops};

fn root(x: Value<'_>) -> Value<'_> {
    x.unary(Unary::Sqrt)
}

/// `x` held within `limit` of zero, unless the limit is negative.
fn clipped<'a>(x: Value<'a>, limit: Value<'a>) -> Value<'a> {
    limit.lt(0.0).select(x, x.max(-limit).min(limit))
}

/// An optional bound as the elementwise ops take it. With one op for both cases, a kernel is
/// compiled once.
fn or_negative(bound: Option<f64>) -> f64 {
    bound.unwrap_or(-1.0)
}

elementwise_ops! {
    CLIP = "gradient", Float, |grad, rescale, limit| clipped(grad * rescale, limit);
    CLIP_THEN_DECAY = "gradient", Float, |grad, weight, rescale, limit, decay| clipped(grad * rescale, limit) + weight * decay;
    DECAY_THEN_CLIP = "gradient", Float, |grad, weight, rescale, limit, decay| clipped(grad * rescale + weight * decay, limit);
    MIX = "update", Float, |old, new, of_old, of_new| old * of_old + new * of_new;
    MIX_SQUARE = "update", Float, |old, new, of_old, of_new| old * of_old + new * new * of_new;
}

/// At least `float32`, since a 16-bit float would round a small epsilon or learning rate to zero.
fn types(operands: &[Arg<'_>]) -> Types {
    let dtypes = operands.iter().filter_map(Arg::array).map(Array::dtype);
    Types::all(dtypes.fold(DType::F32, DType::promote))
}

fn evaluate(op: &'static ElementwiseOp, operands: &[Arg<'_>]) -> Result<Array> {
    op.typed(operands, types(operands)).evaluate()
}

fn write(state: &Array, op: &'static ElementwiseOp, operands: &[Arg<'_>]) -> Result<()> {
    op.typed(operands, types(operands)).write_to(state)
}

/// Moves `mean` towards the gradient, and keeps the share `decay` of its old value.
fn track_mean(mean: &Array, grad: &Array, decay: f64) -> Result<()> {
    write(mean, &MIX, args![mean, grad, decay, 1.0 - decay])
}

/// As [`track_mean`], towards the square of the gradient.
fn track_square(square: &Array, grad: &Array, decay: f64) -> Result<()> {
    write(square, &MIX_SQUARE, args![square, grad, decay, 1.0 - decay])
}

/// The factor by which a moving average that started at zero is too small after `step` updates.
pub(super) fn bias_correction(decay: f64, step: usize) -> f64 {
    1.0 - decay.powf(step as f64)
}

/// What is done to a gradient before an algorithm uses it.
#[derive(Clone, Copy, Debug)]
pub struct Conditioning {
    /// A factor, which comes first.
    pub rescale: f64,
    /// A bound on the size of each element.
    pub clip: Option<f64>,
    /// How much of the weights is added, as the gradient of an L2 penalty.
    pub weight_decay: f64,
}

impl Default for Conditioning {
    fn default() -> Self {
        Self {
            rescale: 1.0,
            clip: None,
            weight_decay: 0.0,
        }
    }
}

impl Conditioning {
    /// `order` is [`CLIP_THEN_DECAY`] or [`DECAY_THEN_CLIP`], which differ only if there is a bound.
    fn apply(self, order: &'static ElementwiseOp, weight: &Array, grad: &Array) -> Result<Array> {
        evaluate(
            order,
            args![
                grad,
                weight,
                self.rescale,
                or_negative(self.clip),
                self.weight_decay
            ],
        )
    }
}
