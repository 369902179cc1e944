//! What each optimiser computes. It changes its state in place and gives the new weights, in a few
//! formulas over one index space, which the window fuses into one pass.

use ndweave_array::formula::{Arg, Formula, Types};
use ndweave_array::{Array, formulas};
use ndweave_kernel::{Unary, Value};
use ndweave_layout::{DType, Result, ensure};
use smallvec::SmallVec;

use super::{
    Adagrad, Adam, AdamW, CentredRmsProp, Ftml, Ftrl, Momentum, Nesterov, RmsProp, Sgd, SignSgd,
    Signum,
};

pub(super) fn root(x: Value<'_>) -> Value<'_> {
    x.unary(Unary::Sqrt)
}

/// A negative limit is none.
pub(super) fn clipped<'a>(x: Value<'a>, limit: Value<'a>) -> Value<'a> {
    limit.lt(0.0).select(x, x.max(-limit).min(limit))
}

/// Loss scaling skips a step by giving a factor of zero, infinity or NaN.
fn goes_ahead(rescale: Value<'_>) -> Value<'_> {
    rescale.abs().lt(f64::INFINITY) & rescale.ne(0.0)
}

formulas! {
    CLIP_THEN_DECAY = "gradient", Float, |grad, weight, rescale, limit, decay| clipped(grad * rescale, limit) + weight * decay;
    DECAY_THEN_CLIP = "gradient", Float, |grad, weight, rescale, limit, decay| clipped(grad * rescale + weight * decay, limit);
    pub(super) MIX = "update", Float, |old, new, of_old, of_new| old * of_old + new * of_new;
    pub(super) MIX_SQUARE = "update", Float, |old, new, of_old, of_new| old * of_old + new * new * of_new;
    MIX_SIGN = "update", Float, |old, new, of_old, of_new| old * of_old + new.gt(0.0).select(of_new, new.lt(0.0).select(-of_new, 0.0));
    NESTEROV = "update", Float, |weight, velocity, grad, momentum, rate| weight + (velocity * momentum - grad * rate) * momentum - grad * rate;
    ADAM = "update", Float, |weight, mean, square, rate, epsilon| weight - rate * mean / (root(square) + epsilon);
    pub(super) ADAMW_GRADIENT = "gradient", Float, |grad, rescale, limit| clipped(grad * rescale, limit);
    ADAMW_MEAN = "update", Float, |old, new, rescale, share| goes_ahead(rescale).select(old * share + new * (1.0 - share), old);
    ADAMW = "update", Float, |weight, mean, square, rescale, rate, decay, epsilon| {
        goes_ahead(rescale).select(weight - (rate * mean / (root(square) + epsilon) + decay * weight), weight)
    };
    RMSPROP = "update", Float, |weight, grad, square, rate, epsilon, limit| clipped(weight - rate * grad / root(square + epsilon), limit);
    CENTRED_VELOCITY = "update", Float, |velocity, grad, mean, square, momentum, rate, epsilon| {
        velocity * momentum - rate * grad / root(square - mean * mean + epsilon)
    };
    CLIPPED_SUM = "update", Float, |weight, velocity, limit| clipped(weight + velocity, limit);
    FTRL_PULL = "update", Float, |z, grad, squares, weight, rate| z + grad - (root(squares + grad * grad) - root(squares)) * weight / rate;
    FTRL = "update", Float, |z, squares, sparsity, beta, rate, decay| {
        (z.max(-sparsity).min(sparsity) - z) / ((beta + root(squares)) / rate + decay)
    };
    FTML_DIVISOR = "update", Float, |square, scale, correction, epsilon| scale * (root(square / correction) + epsilon);
    FTML_PULL = "update", Float, |z, grad, divisor, earlier, weight, share| z * share + grad * (1.0 - share) - (divisor - share * earlier) * weight;
    FTML = "update", Float, |z, divisor| -z / divisor;
}

/// Applies a formula to arrays and then numbers. 16-bit floats would lose the small ones.
fn apply(
    formula: &'static Formula,
    arrays: &[&Array],
    numbers: &[f64],
    out: Option<&Array>,
) -> Result<Array> {
    let dtype = arrays
        .iter()
        .fold(DType::F32, |dtype, array| dtype.promote(array.dtype()));
    let numbers = numbers.iter().map(|&number| Arg::Scalar(number.into()));
    let args: SmallVec<[_; 8]> = arrays
        .iter()
        .copied()
        .map(Arg::Array)
        .chain(numbers)
        .collect();
    let call = formula.typed(&args, Types::all(dtype));
    out.map_or_else(
        || call.evaluate(),
        |out| call.write_to(out).map(|()| out.clone()),
    )
}

pub(super) fn new(formula: &'static Formula, arrays: &[&Array], numbers: &[f64]) -> Result<Array> {
    apply(formula, arrays, numbers, None)
}

/// Writes to the first array.
pub(super) fn change(formula: &'static Formula, arrays: &[&Array], numbers: &[f64]) -> Result<()> {
    apply(formula, arrays, numbers, Some(arrays[0])).map(drop)
}

/// The arrays of one update.
pub(super) struct Step<'a> {
    pub weight: &'a Array,
    pub grad: &'a Array,
    pub state: &'a [&'a Array],
    /// Whether the new weights will replace `weight`.
    pub is_in_place: bool,
}

impl Step<'_> {
    fn gradient(
        &self,
        order: &'static Formula,
        rescale: f64,
        limit: f64,
        decay: f64,
    ) -> Result<Array> {
        new(order, &[self.grad, self.weight], &[rescale, limit, decay])
    }

    /// Plain descent, or with a velocity in the state.
    pub fn descend(&self, [lr, momentum, wd, rescale, limit]: [f64; 5]) -> Result<Array> {
        let grad = self.gradient(&CLIP_THEN_DECAY, rescale, limit, wd)?;
        let Some(&velocity) = self.state.first() else {
            return new(&MIX, &[self.weight, &grad], &[1.0, -lr]);
        };
        change(&MIX, &[velocity, &grad], &[momentum, -lr])?;
        self.weight.add(velocity)
    }
}

pub(super) fn sgd(a: &Sgd, step: Step<'_>) -> Result<Array> {
    step.descend([a.lr, 0.0, a.wd, a.rescale_grad, a.clip_gradient])
}

pub(super) fn momentum(a: &Momentum, step: Step<'_>) -> Result<Array> {
    step.descend([a.lr, a.momentum, a.wd, a.rescale_grad, a.clip_gradient])
}

pub(super) fn nesterov(a: &Nesterov, step: Step<'_>) -> Result<Array> {
    let gradient = |weight| {
        Step { weight, ..step }.gradient(&CLIP_THEN_DECAY, a.rescale_grad, a.clip_gradient, a.wd)
    };
    let velocity = step.state[0];
    let weight = new(
        &NESTEROV,
        &[step.weight, velocity, &gradient(step.weight)?],
        &[a.momentum, a.lr],
    )?;
    // MXNet reads the weights again for the velocity's decay, after it has written the result.
    let decayed = if step.is_in_place {
        &weight
    } else {
        step.weight
    };
    change(&MIX, &[velocity, &gradient(decayed)?], &[a.momentum, -a.lr])?;
    Ok(weight)
}

pub(super) fn adam(a: &Adam, step: Step<'_>) -> Result<Array> {
    let (grad, mean, square) = (
        step.gradient(&DECAY_THEN_CLIP, a.rescale_grad, a.clip_gradient, a.wd)?,
        step.state[0],
        step.state[1],
    );
    change(&MIX, &[mean, &grad], &[a.beta1, 1.0 - a.beta1])?;
    change(&MIX_SQUARE, &[square, &grad], &[a.beta2, 1.0 - a.beta2])?;
    new(&ADAM, &[step.weight, mean, square], &[a.lr, a.epsilon])
}

pub(super) fn adamw(a: &AdamW, step: Step<'_>) -> Result<Array> {
    let (mean, square, rescale) = (step.state[0], step.state[1], &step.state[2].reshape(&[])?);
    let grad = new(&ADAMW_GRADIENT, &[step.grad, rescale], &[a.clip_gradient])?;
    change(&ADAMW_MEAN, &[mean, &grad, rescale], &[a.beta1])?;
    change(&ADAMW_MEAN, &[square, &grad.square()?, rescale], &[a.beta2])?;
    new(
        &ADAMW,
        &[step.weight, mean, square, rescale],
        &[a.eta * a.lr, a.eta * a.wd, a.epsilon],
    )
}

pub(super) fn rmsprop(a: &RmsProp, step: Step<'_>) -> Result<Array> {
    let (grad, square) = (
        step.gradient(&DECAY_THEN_CLIP, a.rescale_grad, a.clip_gradient, a.wd)?,
        step.state[0],
    );
    change(&MIX_SQUARE, &[square, &grad], &[a.gamma1, 1.0 - a.gamma1])?;
    new(
        &RMSPROP,
        &[step.weight, &grad, square],
        &[a.lr, a.epsilon, a.clip_weights],
    )
}

pub(super) fn centred_rmsprop(a: &CentredRmsProp, step: Step<'_>) -> Result<Array> {
    let grad = step.gradient(&DECAY_THEN_CLIP, a.rescale_grad, a.clip_gradient, a.wd)?;
    let (square, mean, velocity) = (step.state[0], step.state[1], step.state[2]);
    change(&MIX_SQUARE, &[square, &grad], &[a.gamma1, 1.0 - a.gamma1])?;
    change(&MIX, &[mean, &grad], &[a.gamma1, 1.0 - a.gamma1])?;
    change(
        &CENTRED_VELOCITY,
        &[velocity, &grad, mean, square],
        &[a.gamma2, a.lr, a.epsilon],
    )?;
    new(&CLIPPED_SUM, &[step.weight, velocity], &[a.clip_weights])
}

pub(super) fn adagrad(a: &Adagrad, step: Step<'_>) -> Result<Array> {
    let grad = step.gradient(&CLIP_THEN_DECAY, a.rescale_grad, a.clip_gradient, a.wd)?;
    change(&MIX_SQUARE, &[step.state[0], &grad], &[1.0, 1.0])?;
    new(
        &RMSPROP,
        &[step.weight, &grad, step.state[0]],
        &[a.lr, a.epsilon, -1.0],
    )
}

pub(super) fn ftrl(a: &Ftrl, step: Step<'_>) -> Result<Array> {
    let (grad, z, squares) = (
        step.gradient(&CLIP_THEN_DECAY, a.rescale_grad, a.clip_gradient, 0.0)?,
        step.state[0],
        step.state[1],
    );
    change(&FTRL_PULL, &[z, &grad, squares, step.weight], &[a.lr])?;
    change(&MIX_SQUARE, &[squares, &grad], &[1.0, 1.0])?;
    new(&FTRL, &[z, squares], &[a.lamda1, a.beta, a.lr, a.wd])
}

pub(super) fn ftml(a: &Ftml, step: Step<'_>) -> Result<Array> {
    ensure!(
        a.t > 0,
        Value,
        "`t` counts the updates from 1, and cannot be 0"
    );
    let grad = step.gradient(&DECAY_THEN_CLIP, a.rescale_grad, a.clip_grad, a.wd)?;
    let (earlier, square, z) = (step.state[0], step.state[1], step.state[2]);
    let warmed = |beta: f64| 1.0 - beta.powf(a.t as f64);
    change(&MIX_SQUARE, &[square, &grad], &[a.beta2, 1.0 - a.beta2])?;
    let divisor = new(
        &FTML_DIVISOR,
        &[square],
        &[warmed(a.beta1) / a.lr, warmed(a.beta2), a.epsilon],
    )?;
    change(
        &FTML_PULL,
        &[z, &grad, &divisor, earlier, step.weight],
        &[a.beta1],
    )?;
    earlier.assign(&divisor)?;
    new(&FTML, &[z, &divisor], &[])
}

/// Rescaling and clipping are taken to leave the sign alone, as in MXNet.
pub(super) fn sign_sgd(a: &SignSgd, step: Step<'_>) -> Result<Array> {
    new(
        &MIX_SIGN,
        &[step.weight, step.grad],
        &[1.0 - a.lr * a.wd, -a.lr],
    )
}

pub(super) fn signum(a: &Signum, step: Step<'_>) -> Result<Array> {
    let (grad, velocity) = (
        step.gradient(&CLIP_THEN_DECAY, a.rescale_grad, a.clip_gradient, a.wd)?,
        step.state[0],
    );
    change(&MIX, &[velocity, &grad], &[a.momentum, a.momentum - 1.0])?;
    new(
        &MIX_SIGN,
        &[step.weight, velocity],
        &[1.0 - a.lr * a.wd_lh, a.lr],
    )
}
