//! LAMB and LARS, which scale each layer's step by the ratio of two norms.

use ndweave_array::tape::unrecorded;
use ndweave_array::{Array, formulas};
use ndweave_layout::{DType, Result, Shape, ensure};

use super::grouped::check_groups;
use super::updates::{ADAMW_GRADIENT, MIX, MIX_SQUARE, Step, change, new, root};
use super::{Arrays, HALVED, LOWERED};
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::table::precision::check_count;
use crate::{Arity, Meta, Operator, Outputs};

attributes! {
    Direction {
        beta1: f64 = "0.9", beta2: f64 = "0.999", epsilon: f64 = "1e-06", t: usize, bias_correction: bool = "True",
        wd: f64, rescale_grad: f64 = "1", clip_gradient: f64 = "-1",
    }
    Stride { lr: f64, lower_bound: f64 = "-1", upper_bound: f64 = "-1" }
    Lambs {
        learning_rates: Vec<f64>, beta1: f64 = "0.9", beta2: f64 = "0.999", epsilon: f64 = "1e-06", wds: Vec<f64>,
        rescale_grad: f64 = "1", lower_bound: f64 = "-1", upper_bound: f64 = "-1", clip_gradient: f64 = "-1",
        bias_correction: bool = "True", step_count: Shape, num_tensors: usize = "1",
    }
    Lars { eta: f64, eps: f64, rescale_grad: f64 = "1" }
    Counted { num_arrays: usize }
}

formulas! {
    DIRECTION = "update", Float, |mean, square, weight, of_mean, of_square, epsilon, decay| {
        mean / of_mean / (root(square / of_square) + epsilon) + decay * weight
    };
    TRUSTED_RATE = "update", Float, |of_weight, of_step, rate, least, most| {
        let of_weight = least.lt(0.0).select(of_weight, of_weight.max(least));
        let of_weight = most.lt(0.0).select(of_weight, of_weight.min(most));
        (of_weight.eq(0.0) | of_step.eq(0.0)).select(rate, rate * of_weight / of_step)
    };
    LARS = "multi_lars", Float, |rate, weights, grads, decay, eta, epsilon, rescale| {
        let scaled = rate * eta * root(weights) / (root(grads) * rescale + decay * root(weights) + epsilon);
        (weights.gt(0.0) & grads.gt(0.0)).select(scaled, rate)
    };
}

impl Direction {
    fn find(&self, weight: &Array, grad: &Array, [mean, square]: [&Array; 2]) -> Result<Array> {
        ensure!(
            self.t > 0 || !self.bias_correction,
            Value,
            "the updates are counted from 1, not from 0"
        );
        let grad = new(
            &ADAMW_GRADIENT,
            &[grad],
            &[self.rescale_grad, self.clip_gradient],
        )?;
        change(&MIX, &[mean, &grad], &[self.beta1, 1.0 - self.beta1])?;
        change(
            &MIX_SQUARE,
            &[square, &grad],
            &[self.beta2, 1.0 - self.beta2],
        )?;
        let warmed = |beta: f64| {
            if self.bias_correction {
                1.0 - beta.powf(self.t as f64)
            } else {
                1.0
            }
        };
        new(
            &DIRECTION,
            &[mean, square, weight],
            &[
                warmed(self.beta1),
                warmed(self.beta2),
                self.epsilon,
                self.wd,
            ],
        )
    }

    /// The result has the dtype of `weight32`, if that is the last of the arrays.
    fn define(
        names: &'static [&'static str],
        arrays: Arrays,
        summary: &'static str,
        example: &'static str,
    ) -> Operator {
        let master = if arrays.0.len() > 4 { 4 } else { 0 };
        define(names, arrays.0, summary)
            .changing_inputs()
            .example(example, "[[1.0, 1.0], [1.0, 1.0]]")
            .one(
                move |_: &Self, x| {
                    Ok(Meta {
                        dtype: x[master].dtype,
                        ..arrays.rule(x)?
                    })
                },
                move |a, x, _| unrecorded(|| a.find(x[master], x[1], [x[2], x[3]])),
            )
    }
}

impl Stride {
    /// The state holds the norms of the weights and of the direction.
    fn take(&self, step: Step<'_>) -> Result<Array> {
        let norms = [step.state[0].reshape(&[])?, step.state[1].reshape(&[])?];
        let rate = new(
            &TRUSTED_RATE,
            &norms.each_ref(),
            &[self.lr, self.lower_bound, self.upper_bound],
        )?;
        step.weight.sub(step.grad.mul(rate)?)
    }
}

fn sum_of_squares(x: &Array) -> Result<Array> {
    x.clone()
        .into_dtype(x.dtype().promote(DType::F32))?
        .square()?
        .sum(..)
}

impl Lambs {
    fn update(&self, at: usize, step: Step<'_>) -> Result<Array> {
        let &Self {
            beta1,
            beta2,
            epsilon,
            rescale_grad,
            lower_bound,
            upper_bound,
            clip_gradient,
            bias_correction,
            ..
        } = self;
        let (t, wd, lr) = (self.step_count[at], self.wds[at], self.learning_rates[at]);
        let direction = Direction {
            beta1,
            beta2,
            epsilon,
            t,
            bias_correction,
            wd,
            rescale_grad,
            clip_gradient,
        };
        let grad = &direction.find(step.weight, step.grad, [step.state[0], step.state[1]])?;
        let state = &[
            &sum_of_squares(step.weight)?.sqrt()?,
            &sum_of_squares(grad)?.sqrt()?,
        ];
        Stride {
            lr,
            lower_bound,
            upper_bound,
        }
        .take(Step {
            grad,
            state,
            ..step
        })
    }

    fn define(names: &'static [&'static str], arrays: Arrays) -> Operator {
        let rule = move |a: &Self, x: &[Meta]| {
            let lists = [
                ("learning_rates", a.learning_rates.len()),
                ("wds", a.wds.len()),
                ("step_count", a.step_count.len()),
            ];
            check_groups(arrays, ("num_tensors", a.num_tensors), &lists, &[], x)
        };
        define(names, &["data"], "See `contrib.multi_lamb_update`.")
            .changing_inputs()
            .arity(Arity::Variadic)
            .several(rule, move |a, x| {
                arrays.run_each(x, |at, step| a.update(at, step))
            })
    }
}

fn lars_rule(_: &Lars, x: &[Meta]) -> Result<Meta> {
    let all = x[1..]
        .iter()
        .try_fold(x[0].clone(), |all, next| all.unified(next))?;
    Ok(all.retyped(|dtype| dtype.promote(DType::F32)))
}

fn reset(_: &Counted, x: &[&Array]) -> Result<Outputs> {
    unrecorded(|| x.iter().try_for_each(|array| array.assign(0))).map(|()| Outputs::new())
}

pub(super) fn definitions() -> Vec<Operator> {
    let (plain, mixed) = (
        Arrays(&["weight", "grad", "mean", "var"]),
        Arrays(&["weight", "grad", "mean", "var", "weight32"]),
    );
    vec![
        Direction::define(&["lamb_update_phase1"], plain, "The direction of step `t` of LAMB, which is Adam's plus `wd * weight`. `mean` and `var` change in place.", "x, x, x * 0, x * 0, beta1=0, beta2=0, epsilon=0, t=1, wd=0"),
        Direction::define(&["mp_lamb_update_phase1"], mixed, "`lamb_update_phase1` of `weight32`, in its dtype.", "x, x, x * 0, x * 0, x, beta1=0, beta2=0, epsilon=0, t=1, wd=0"),
        Arrays(&["weight", "g", "r1", "r2"]).define(&["lamb_update_phase2"], "`weight - lr * r1 / r2 * g`, where `r1` is the norm of `weight`, within the bounds, and `r2` that of `g`. If either is 0, their ratio is 1.", ["x, x, x[0, :1], x[0, 1:], lr=1", HALVED], Stride::take),
        Arrays(&["weight", "g", "r1", "r2", "weight32"]).define(&["mp_lamb_update_phase2"], "`lamb_update_phase2` of `weight32` in place, returned in the dtype of `weight`.", ["x, x / x, x[0, :1], x[0, 1:], x.copy(), lr=1", LOWERED], Stride::take),
        Lambs::define(&["_multi_lamb_update"], plain),
        Lambs::define(&["_multi_mp_lamb_update"], mixed),
        define(&["multi_lars"], &["lrs", "weights_sum_sq", "grads_sum_sq", "wds"], "The learning rates of LARS: `lrs * eta * |w| / (|g| * rescale_grad + wds * |w| + eps)`, or `lrs` where a norm is 0.")
            .example("x[0], nd.array([4, 0]), nd.ones(2), nd.zeros(2), eta=3, eps=0", "[6.0, 2.0]")
            .one(lars_rule, |a, x, _| unrecorded(|| new(&LARS, x, &[a.eta, a.eps, a.rescale_grad]))),
        define(&["multi_sum_sq"], &["data"], "The sum of the squares in each array, as float32.").arity(Arity::Variadic).example("x, x[0], num_arrays=2", "[30.0, 5.0]").one(
            |a: &Counted, x| check_count("num_arrays", a.num_arrays, x).map(|()| Meta::known(&[x.len()], DType::F32)),
            |_, x, _| unrecorded(|| Array::stack(&x.iter().map(|x| sum_of_squares(x)).collect::<Result<Vec<_>>>()?, 0)),
        ),
        define(&["reset_arrays"], &["data"], "Fills each array with zeros, in place. It has no result.").changing_inputs().sparse().arity(Arity::Variadic).example("x, num_arrays=1", "[]")
            .several(|a: &Counted, x| check_count("num_arrays", a.num_arrays, x).map(|()| Metas::new()), reset),
    ]
}
