//! Stochastic gradient descent: plain, with momentum, and on the gradient's sign.

use ndweave_layout::Result;

use super::{CLIP_THEN_DECAY, Conditioning, MIX, clipped, evaluate, or_negative, write};
use crate::ops::composite::args;
use crate::{Array, elementwise_ops};

elementwise_ops! {
    MIX_SIGN = "update", Float, |old, new, of_old, of_new| old * of_old + new.gt(0.0).select(of_new, new.lt(0.0).select(-of_new, 0.0));
    NESTEROV = "update", Float, |weight, velocity, grad, momentum, rate| weight + (velocity * momentum - grad * rate) * momentum - grad * rate;
    DESCENT = "update", Float, |grad, weight, rate, decay, rescale, limit| -rate * (clipped(grad * rescale, limit) + weight * decay);
}

/// Gradient descent. Its velocity includes the learning rate.
#[derive(Clone, Copy, Debug)]
pub struct Sgd {
    /// The size of a step.
    pub learning_rate: f64,
    /// The share of the velocity that stays.
    pub momentum: f64,
    /// The gradient is clipped before the weight decay is added.
    pub gradient: Conditioning,
}

impl Sgd {
    /// A step along the gradient or, given a `velocity`, along that once it has been updated.
    pub fn apply(&self, weight: &Array, grad: &Array, velocity: Option<&Array>) -> Result<Array> {
        if let Some(velocity) = velocity {
            self.accelerate(weight, grad, velocity)?;
            return weight.add(velocity);
        }
        let grad = self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?;
        evaluate(&MIX, args![weight, grad, 1.0, -self.learning_rate])
    }

    /// Updates the velocity alone.
    pub fn accelerate(&self, weight: &Array, grad: &Array, velocity: &Array) -> Result<()> {
        let grad = self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?;
        write(
            velocity,
            &MIX,
            args![velocity, grad, self.momentum, -self.learning_rate],
        )
    }

    /// The weights after a step with Nesterov's momentum. [`Sgd::accelerate`] must follow.
    pub fn look_ahead(&self, weight: &Array, grad: &Array, velocity: &Array) -> Result<Array> {
        let grad = self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?;
        evaluate(
            &NESTEROV,
            args![weight, velocity, grad, self.momentum, self.learning_rate],
        )
    }
}

/// [`Sgd`] with a learning rate and a weight decay that are arrays with no axes, so that a schedule
/// can compute them without waiting.
pub struct ScheduledSgd<'a> {
    /// The size of a step.
    pub learning_rate: &'a Array,
    /// See [`Conditioning`].
    pub weight_decay: &'a Array,
    /// The share of the velocity that stays.
    pub momentum: f64,
    /// See [`Conditioning`].
    pub rescale: f64,
    /// See [`Conditioning`].
    pub clip: Option<f64>,
}

impl ScheduledSgd<'_> {
    /// As [`Sgd::apply`].
    pub fn apply(&self, weight: &Array, grad: &Array, velocity: Option<&Array>) -> Result<Array> {
        let (rate, decay, limit) = (
            self.learning_rate,
            self.weight_decay,
            or_negative(self.clip),
        );
        let descent = evaluate(
            &DESCENT,
            args![grad, weight, rate, decay, self.rescale, limit],
        )?;
        let Some(velocity) = velocity else {
            return weight.add(descent);
        };
        write(velocity, &MIX, args![velocity, descent, self.momentum, 1.0])?;
        weight.add(velocity)
    }
}

/// signSGD: a step of `learning_rate` against the sign of the gradient, with decoupled weight decay.
pub fn sign_descent(
    weight: &Array,
    grad: &Array,
    learning_rate: f64,
    weight_decay: f64,
) -> Result<Array> {
    evaluate(
        &MIX_SIGN,
        args![
            weight,
            grad,
            1.0 - learning_rate * weight_decay,
            -learning_rate
        ],
    )
}

/// Signum: signSGD on a moving average of the gradient.
#[derive(Clone, Copy, Debug)]
pub struct Signum {
    /// The size of a step.
    pub learning_rate: f64,
    /// The share of the average that stays.
    pub momentum: f64,
    /// A weight decay that does not pass through the average.
    pub decoupled_decay: f64,
    /// The gradient is clipped before the weight decay is added.
    pub gradient: Conditioning,
}

impl Signum {
    /// One step. `velocity` is the average of the negated gradient.
    pub fn apply(&self, weight: &Array, grad: &Array, velocity: &Array) -> Result<Array> {
        let (grad, rate) = (
            self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?,
            self.learning_rate,
        );
        write(
            velocity,
            &MIX,
            args![velocity, grad, self.momentum, self.momentum - 1.0],
        )?;
        evaluate(
            &MIX_SIGN,
            args![weight, velocity, 1.0 - rate * self.decoupled_decay, rate],
        )
    }
}
