//! From the attributes of each of MXNet's updates to the typed update that it stands for.

use ndweave_array::Array;
use ndweave_array::optim::update::{self, Conditioning};
use ndweave_layout::{Result, ensure};

use super::{
    Adagrad, Adam, AdamW, CentredRmsProp, Ftml, Ftrl, GroupAdagrad, Momentum, Nesterov, RmsProp,
    Sgd, SignSgd, Signum,
};

/// The arrays of one update.
pub(super) struct UpdateArrays<'a> {
    pub weight: &'a Array,
    pub grad: &'a Array,
    pub state: &'a [&'a Array],
    /// Whether the new weights will replace `weight`.
    pub is_in_place: bool,
}

impl<'a> UpdateArrays<'a> {
    /// The first `N` arrays of the state.
    pub fn state<const N: usize>(&self) -> [&'a Array; N] {
        std::array::from_fn(|at| self.state[at])
    }

    /// Plain descent, or with a velocity if the state has one.
    pub fn descend(
        &self,
        learning_rate: f64,
        momentum: f64,
        gradient: Conditioning,
    ) -> Result<Array> {
        let sgd = update::Sgd {
            learning_rate,
            momentum,
            gradient,
        };
        sgd.apply(self.weight, self.grad, self.state.first().copied())
    }
}

/// MXNet switches a bound off with a negative number.
pub(super) fn bound(value: f64) -> Option<f64> {
    if value < 0.0 { None } else { Some(value) }
}

pub(super) fn conditioning(rescale: f64, clip: f64, weight_decay: f64) -> Conditioning {
    Conditioning {
        rescale,
        clip: bound(clip),
        weight_decay,
    }
}

pub(super) fn sgd(a: &Sgd, x: UpdateArrays<'_>) -> Result<Array> {
    x.descend(
        a.lr,
        0.0,
        conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    )
}

pub(super) fn momentum(a: &Momentum, x: UpdateArrays<'_>) -> Result<Array> {
    x.descend(
        a.lr,
        a.momentum,
        conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    )
}

pub(super) fn nesterov(a: &Nesterov, x: UpdateArrays<'_>) -> Result<Array> {
    let sgd = update::Sgd {
        learning_rate: a.lr,
        momentum: a.momentum,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    let weight = sgd.look_ahead(x.weight, x.grad, x.state[0])?;
    // MXNet reads the weights again for the velocity's decay, after it has written the result.
    let decayed = if x.is_in_place { &weight } else { x.weight };
    sgd.accelerate(decayed, x.grad, x.state[0])?;
    Ok(weight)
}

pub(super) fn adam(a: &Adam, x: UpdateArrays<'_>) -> Result<Array> {
    let adam = update::Adam {
        learning_rate: a.lr,
        betas: [a.beta1, a.beta2],
        epsilon: a.epsilon,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    adam.apply(x.weight, x.grad, x.state())
}

/// The third array of the state is the gradient's factor.
pub(super) fn adamw(a: &AdamW, x: UpdateArrays<'_>) -> Result<Array> {
    let adamw = update::AdamW {
        learning_rate: a.eta * a.lr,
        betas: [a.beta1, a.beta2],
        epsilon: a.epsilon,
        decay: a.eta * a.wd,
        clip: bound(a.clip_gradient),
    };
    adamw.apply(x.weight, x.grad, x.state(), x.state[2].reshape(&[])?)
}

pub(super) fn rmsprop(a: &RmsProp, x: UpdateArrays<'_>) -> Result<Array> {
    let rmsprop = update::RmsProp {
        learning_rate: a.lr,
        decay: a.gamma1,
        epsilon: a.epsilon,
        clip_weights: bound(a.clip_weights),
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    rmsprop.apply(x.weight, x.grad, x.state[0])
}

pub(super) fn centred_rmsprop(a: &CentredRmsProp, x: UpdateArrays<'_>) -> Result<Array> {
    let rmsprop = update::RmsProp {
        learning_rate: a.lr,
        decay: a.gamma1,
        epsilon: a.epsilon,
        clip_weights: bound(a.clip_weights),
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    rmsprop.apply_centred(x.weight, x.grad, x.state(), a.gamma2, false)
}

pub(super) fn adagrad(a: &Adagrad, x: UpdateArrays<'_>) -> Result<Array> {
    let adagrad = update::Adagrad {
        learning_rate: a.lr,
        epsilon: a.epsilon,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    adagrad.apply(x.weight, x.grad, x.state[0])
}

pub(super) fn group_adagrad(a: &GroupAdagrad, x: UpdateArrays<'_>) -> Result<Array> {
    let adagrad = update::Adagrad {
        learning_rate: a.lr,
        epsilon: a.epsilon,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, 0.0),
    };
    adagrad.apply_by_rows(x.weight, x.grad, x.state[0])
}

pub(super) fn ftrl(a: &Ftrl, x: UpdateArrays<'_>) -> Result<Array> {
    let ftrl = update::Ftrl {
        learning_rate: a.lr,
        l1: a.lamda1,
        beta: a.beta,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    ftrl.apply(x.weight, x.grad, x.state())
}

pub(super) fn ftml(a: &Ftml, x: UpdateArrays<'_>) -> Result<Array> {
    ensure!(
        a.t > 0,
        Value,
        "`t` counts the updates from 1, and cannot be 0"
    );
    let ftml = update::Ftml {
        learning_rate: a.lr,
        betas: [a.beta1, a.beta2],
        epsilon: a.epsilon,
        step: a.t,
        gradient: conditioning(a.rescale_grad, a.clip_grad, a.wd),
    };
    ftml.apply(x.weight, x.grad, x.state())
}

/// MXNet ignores `rescale_grad` and `clip_gradient` here, as if neither could change a sign.
pub(super) fn sign_sgd(a: &SignSgd, x: UpdateArrays<'_>) -> Result<Array> {
    update::sign_descent(x.weight, x.grad, a.lr, a.wd)
}

pub(super) fn signum(a: &Signum, x: UpdateArrays<'_>) -> Result<Array> {
    let signum = update::Signum {
        learning_rate: a.lr,
        momentum: a.momentum,
        decoupled_decay: a.wd_lh,
        gradient: conditioning(a.rescale_grad, a.clip_gradient, a.wd),
    };
    signum.apply(x.weight, x.grad, x.state[0])
}
