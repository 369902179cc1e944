//! The algorithms that give each weight a step size of its own, from the squares of its gradients.

use ndweave_kernel::Value;
use ndweave_layout::{AxisSet, Result, ensure};

use super::{
    CLIP, CLIP_THEN_DECAY, Conditioning, DECAY_THEN_CLIP, MIX_SQUARE, bias_correction, clipped,
    evaluate, or_negative, root, track_mean, track_square, write,
};
use crate::ops::composite::args;
use crate::{Array, Axes, Operand, elementwise_ops};

/// Dynamic loss scaling skips a step by giving a factor of zero, infinity or NaN.
fn is_usable(rescale: Value<'_>) -> Value<'_> {
    rescale.abs().lt(f64::INFINITY) & rescale.ne(0.0)
}

elementwise_ops! {
    ADAM = "update", Float, |weight, mean, square, rate, epsilon| weight - rate * mean / (root(square) + epsilon);
    ADAMW_MEAN = "update", Float, |old, new, rescale, share| is_usable(rescale).select(old * share + new * (1.0 - share), old);
    ADAMW = "update", Float, |weight, mean, square, rescale, rate, decay, epsilon| {
        is_usable(rescale).select(weight - (rate * mean / (root(square) + epsilon) + decay * weight), weight)
    };
    RMSPROP = "update", Float, |weight, grad, square, rate, epsilon, limit| clipped(weight - rate * grad / root(square + epsilon), limit);
    CENTRED_VELOCITY = "update", Float, |velocity, grad, mean, square, momentum, rate, epsilon| {
        velocity * momentum - rate * grad / root(square - mean * mean + epsilon)
    };
    CLAMPED_VELOCITY = "update", Float, |velocity, grad, mean, square, momentum, rate, epsilon| {
        velocity * momentum - rate * grad / root((square - mean * mean).max(0.0) + epsilon)
    };
    CLIPPED_SUM = "update", Float, |weight, velocity, limit| clipped(weight + velocity, limit);
    FTRL_LINEAR = "update", Float, |z, grad, squares, weight, rate| z + grad - (root(squares + grad * grad) - root(squares)) * weight / rate;
    FTRL = "update", Float, |z, squares, sparsity, beta, rate, decay| {
        (z.max(-sparsity).min(sparsity) - z) / ((beta + root(squares)) / rate + decay)
    };
    FTML_DIVISOR = "update", Float, |square, scale, correction, epsilon| scale * (root(square / correction) + epsilon);
    FTML_LINEAR = "update", Float, |z, grad, divisor, earlier, weight, share| z * share + grad * (1.0 - share) - (divisor - share * earlier) * weight;
    FTML = "update", Float, |z, divisor| -z / divisor;
}

/// Adam. The caller folds any bias correction into the learning rate and the epsilon.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// The size of a step.
    pub learning_rate: f64,
    /// The shares of the mean and of the mean square that stay.
    pub betas: [f64; 2],
    /// What is added to the root of the mean square.
    pub epsilon: f64,
    /// The weight decay is added before the gradient is clipped.
    pub gradient: Conditioning,
}

impl Adam {
    /// One step.
    pub fn apply(
        &self,
        weight: &Array,
        grad: &Array,
        [mean, square]: [&Array; 2],
    ) -> Result<Array> {
        let grad = self.gradient.apply(&DECAY_THEN_CLIP, weight, grad)?;
        track_mean(mean, &grad, self.betas[0])?;
        track_square(square, &grad, self.betas[1])?;
        evaluate(
            &ADAM,
            args![weight, mean, square, self.learning_rate, self.epsilon],
        )
    }
}

/// [`Adam`] with decoupled weight decay.
#[derive(Clone, Copy, Debug)]
pub struct AdamW {
    /// The size of a step.
    pub learning_rate: f64,
    /// The shares of the mean and of the mean square that stay.
    pub betas: [f64; 2],
    /// What is added to the root of the mean square.
    pub epsilon: f64,
    /// The share of the weights that a step removes. The learning rate does not scale it.
    pub decay: f64,
    /// A bound on the size of each element of the gradient.
    pub clip: Option<f64>,
}

impl AdamW {
    /// One step. `rescale` multiplies the gradient; if it is zero, infinite or NaN, nothing changes.
    pub fn apply<'a>(
        &self,
        weight: &Array,
        grad: &Array,
        [mean, square]: [&Array; 2],
        rescale: impl Into<Operand<'a>>,
    ) -> Result<Array> {
        let rescale = &rescale.into();
        let grad = evaluate(&CLIP, args![grad, rescale, or_negative(self.clip)])?;
        write(
            mean,
            &ADAMW_MEAN,
            args![mean, &grad, rescale, self.betas[0]],
        )?;
        write(
            square,
            &ADAMW_MEAN,
            args![square, grad.square()?, rescale, self.betas[1]],
        )?;
        evaluate(
            &ADAMW,
            args![
                weight,
                mean,
                square,
                rescale,
                self.learning_rate,
                self.decay,
                self.epsilon
            ],
        )
    }
}

/// RMSProp.
#[derive(Clone, Copy, Debug)]
pub struct RmsProp {
    /// The size of a step.
    pub learning_rate: f64,
    /// The share of the moving averages that stays.
    pub decay: f64,
    /// What is added to the mean square, under the root.
    pub epsilon: f64,
    /// A bound on the size of each new weight.
    pub clip_weights: Option<f64>,
    /// The weight decay is added before the gradient is clipped.
    pub gradient: Conditioning,
}

impl RmsProp {
    /// One step.
    pub fn apply(&self, weight: &Array, grad: &Array, square: &Array) -> Result<Array> {
        let grad = self.gradient.apply(&DECAY_THEN_CLIP, weight, grad)?;
        track_square(square, &grad, self.decay)?;
        let limit = or_negative(self.clip_weights);
        evaluate(
            &RMSPROP,
            args![
                weight,
                grad,
                square,
                self.learning_rate,
                self.epsilon,
                limit
            ],
        )
    }

    /// One step of Graves's form, which divides by the gradient's standard deviation and has momentum.
    ///
    /// Under a steady gradient the variance can round to less than 0, which makes the weights NaN.
    /// `clamps_variance` prevents that. MXNet does not clamp it.
    pub fn apply_centred(
        &self,
        weight: &Array,
        grad: &Array,
        [square, mean, velocity]: [&Array; 3],
        momentum: f64,
        clamps_variance: bool,
    ) -> Result<Array> {
        let grad = self.gradient.apply(&DECAY_THEN_CLIP, weight, grad)?;
        track_square(square, &grad, self.decay)?;
        track_mean(mean, &grad, self.decay)?;
        let (rate, epsilon) = (self.learning_rate, self.epsilon);
        let op = match clamps_variance {
            true => &CLAMPED_VELOCITY,
            false => &CENTRED_VELOCITY,
        };
        write(
            velocity,
            op,
            args![velocity, grad, mean, square, momentum, rate, epsilon],
        )?;
        evaluate(
            &CLIPPED_SUM,
            args![weight, velocity, or_negative(self.clip_weights)],
        )
    }
}

/// AdaGrad.
#[derive(Clone, Copy, Debug)]
pub struct Adagrad {
    /// The size of a step.
    pub learning_rate: f64,
    /// What is added to the sum of squares, under the root.
    pub epsilon: f64,
    /// The gradient is clipped before the weight decay is added.
    pub gradient: Conditioning,
}

impl Adagrad {
    /// One step.
    pub fn apply(&self, weight: &Array, grad: &Array, squares: &Array) -> Result<Array> {
        let grad = self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?;
        write(squares, &MIX_SQUARE, args![squares, &grad, 1.0, 1.0])?;
        self.step(weight, grad, squares)
    }

    /// One step of group AdaGrad, in which `squares` has one sum for each row of the weights. It grows
    /// by the mean square of the row's gradient.
    pub fn apply_by_rows(&self, weight: &Array, grad: &Array, squares: &Array) -> Result<Array> {
        let grad = self.gradient.apply(&CLIP_THEN_DECAY, weight, grad)?;
        let means = grad
            .square()?
            .mean(Axes::from(AxisSet::all(1).complement(grad.ndim())).keepdims())?;
        squares.assign(squares.add(means.reshape(squares.shape())?)?)?;
        self.step(weight, grad, &squares.reshape(means.shape())?)
    }

    fn step(&self, weight: &Array, grad: Array, squares: &Array) -> Result<Array> {
        evaluate(
            &RMSPROP,
            args![
                weight,
                grad,
                squares,
                self.learning_rate,
                self.epsilon,
                or_negative(None)
            ],
        )
    }
}

/// FTRL-Proximal, "follow the regularised leader".
#[derive(Clone, Copy, Debug)]
pub struct Ftrl {
    /// The size of a step.
    pub learning_rate: f64,
    /// The L1 penalty.
    pub l1: f64,
    /// What is added to the root of the sum of squares.
    pub beta: f64,
    /// The weight decay is the L2 penalty of the closed form, and is not added to the gradient.
    pub gradient: Conditioning,
}

impl Ftrl {
    /// One step. `linear` is the paper's `z`.
    pub fn apply(
        &self,
        weight: &Array,
        grad: &Array,
        [linear, squares]: [&Array; 2],
    ) -> Result<Array> {
        let (rate, l2) = (self.learning_rate, self.gradient.weight_decay);
        let undecayed = Conditioning {
            weight_decay: 0.0,
            ..self.gradient
        };
        let grad = undecayed.apply(&CLIP_THEN_DECAY, weight, grad)?;
        write(
            linear,
            &FTRL_LINEAR,
            args![linear, &grad, squares, weight, rate],
        )?;
        write(squares, &MIX_SQUARE, args![squares, grad, 1.0, 1.0])?;
        evaluate(&FTRL, args![linear, squares, self.l1, self.beta, rate, l2])
    }
}

/// FTML, "follow the moving leader".
#[derive(Clone, Copy, Debug)]
pub struct Ftml {
    /// The size of a step.
    pub learning_rate: f64,
    /// The shares of the mean and of the mean square that stay.
    pub betas: [f64; 2],
    /// What is added to the root of the mean square.
    pub epsilon: f64,
    /// The number of this step, from 1.
    pub step: usize,
    /// The weight decay is added before the gradient is clipped.
    pub gradient: Conditioning,
}

impl Ftml {
    /// One step. The state is the paper's `d`, `v` and `z`.
    pub fn apply(
        &self,
        weight: &Array,
        grad: &Array,
        [last_divisor, square, linear]: [&Array; 3],
    ) -> Result<Array> {
        ensure!(
            self.step > 0,
            Value,
            "the updates are counted from 1, not from 0"
        );
        let grad = self.gradient.apply(&DECAY_THEN_CLIP, weight, grad)?;
        let [of_mean, of_square] = self.betas.map(|beta| bias_correction(beta, self.step));
        track_square(square, &grad, self.betas[1])?;
        let divisor = evaluate(
            &FTML_DIVISOR,
            args![
                square,
                of_mean / self.learning_rate,
                of_square,
                self.epsilon
            ],
        )?;
        write(
            linear,
            &FTML_LINEAR,
            args![linear, grad, &divisor, last_divisor, weight, self.betas[0]],
        )?;
        last_divisor.assign(&divisor)?;
        evaluate(&FTML, args![linear, divisor])
    }
}
