//! LAMB and LARS, which scale each layer's step by the ratio of two norms.

use ndweave_layout::{DType, Result, ensure};

use super::{
    CLIP, Conditioning, bias_correction, evaluate, or_negative, root, track_mean, track_square,
};
use crate::ops::composite::args;
use crate::{Array, elementwise_ops};

elementwise_ops! {
    DIRECTION = "update", Float, |mean, square, weight, of_mean, of_square, epsilon, decay| {
        mean / of_mean / (root(square / of_square) + epsilon) + decay * weight
    };
    TRUSTED_RATE = "update", Float, |of_weight, of_step, rate, least, most| {
        let of_weight = least.lt(0.0).select(of_weight, of_weight.max(least));
        let of_weight = most.lt(0.0).select(of_weight, of_weight.min(most));
        (of_weight.eq(0.0) | of_step.eq(0.0)).select(rate, rate * of_weight / of_step)
    };
    LARS = "lars", Float, |rate, weights, grads, decay, eta, epsilon, rescale| {
        let scaled = rate * eta * root(weights) / (root(grads) * rescale + decay * root(weights) + epsilon);
        (weights.gt(0.0) & grads.gt(0.0)).select(scaled, rate)
    };
}

/// The sum of the squares of all elements, in at least `float32`.
pub fn sum_of_squares(x: &Array) -> Result<Array> {
    x.in_dtype(x.dtype().promote(DType::F32))?.square()?.sum(..)
}

/// The first half of LAMB: Adam's direction, plus the decay of the weights.
#[derive(Clone, Copy, Debug)]
pub struct LambDirection {
    /// The shares of the mean and of the mean square that stay.
    pub betas: [f64; 2],
    /// What is added to the root of the mean square.
    pub epsilon: f64,
    /// The number of this step, from 1, if the averages are to be corrected for their bias.
    pub corrected_for: Option<usize>,
    /// The weight decay is added to the direction, and not to the gradient.
    pub gradient: Conditioning,
}

impl LambDirection {
    /// Updates the averages, and returns the direction.
    pub fn apply(
        &self,
        weight: &Array,
        grad: &Array,
        [mean, square]: [&Array; 2],
    ) -> Result<Array> {
        ensure!(
            self.corrected_for != Some(0),
            Value,
            "the updates are counted from 1, not from 0"
        );
        let Conditioning {
            rescale,
            clip,
            weight_decay,
        } = self.gradient;
        let grad = evaluate(&CLIP, args![grad, rescale, or_negative(clip)])?;
        track_mean(mean, &grad, self.betas[0])?;
        track_square(square, &grad, self.betas[1])?;
        let correction = |beta| {
            self.corrected_for
                .map_or(1.0, |step| bias_correction(beta, step))
        };
        let [of_mean, of_square] = self.betas.map(correction);
        evaluate(
            &DIRECTION,
            args![
                mean,
                square,
                weight,
                of_mean,
                of_square,
                self.epsilon,
                weight_decay
            ],
        )
    }
}

/// The second half of LAMB: a step whose length is the learning rate times the norm of the weights.
#[derive(Clone, Copy, Debug)]
pub struct LambStep {
    /// The size of a step.
    pub learning_rate: f64,
    /// The least and the greatest value that is taken for the norm of the weights.
    pub norm_bounds: [Option<f64>; 2],
}

impl LambStep {
    /// The new weights.
    pub fn apply(&self, weight: &Array, direction: &Array) -> Result<Array> {
        let norms = [
            &sum_of_squares(weight)?.sqrt()?,
            &sum_of_squares(direction)?.sqrt()?,
        ];
        self.apply_with_norms(weight, direction, norms)
    }

    /// The same, given the two norms as arrays with no axes. If either is 0, their ratio is 1.
    pub fn apply_with_norms(
        &self,
        weight: &Array,
        direction: &Array,
        [of_weight, of_direction]: [&Array; 2],
    ) -> Result<Array> {
        let [least, most] = self.norm_bounds.map(or_negative);
        let rate = evaluate(
            &TRUSTED_RATE,
            args![of_weight, of_direction, self.learning_rate, least, most],
        )?;
        weight.sub(direction.mul(rate)?)
    }
}

/// LARS, which only chooses learning rates.
#[derive(Clone, Copy, Debug)]
pub struct Lars {
    /// The trust coefficient.
    pub trust: f64,
    /// What is added to the divisor.
    pub epsilon: f64,
    /// The factor by which the gradients will be multiplied.
    pub rescale: f64,
}

impl Lars {
    /// Each layer's rate, from its base rate, the [`sum_of_squares`] of its weights and of its
    /// gradient, and its weight decay. Where a sum is 0, it is the base rate.
    pub fn rates(
        &self,
        base: &Array,
        [weights, grads]: [&Array; 2],
        decays: &Array,
    ) -> Result<Array> {
        evaluate(
            &LARS,
            args![
                base,
                weights,
                grads,
                decays,
                self.trust,
                self.epsilon,
                self.rescale
            ],
        )
    }
}
