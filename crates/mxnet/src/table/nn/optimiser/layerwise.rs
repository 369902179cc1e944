//! LAMB and LARS, which scale each layer's step by the ratio of two norms.

use ndweave_array::Array;
use ndweave_array::optim::update::{self, LambDirection, LambStep, sum_of_squares};
use ndweave_array::tape::unrecorded;
use ndweave_layout::{DType, Result, Shape};

use super::grouped::check_groups;
use super::updates::{UpdateArrays, bound, conditioning};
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

impl Direction {
    fn find(&self, weight: &Array, grad: &Array, state: [&Array; 2]) -> Result<Array> {
        let direction = LambDirection {
            betas: [self.beta1, self.beta2],
            epsilon: self.epsilon,
            corrected_for: self.bias_correction.then_some(self.t),
            gradient: conditioning(self.rescale_grad, self.clip_gradient, self.wd),
        };
        direction.apply(weight, grad, state)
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
    fn take(&self, x: UpdateArrays<'_>) -> Result<Array> {
        let step = LambStep {
            learning_rate: self.lr,
            norm_bounds: [self.lower_bound, self.upper_bound].map(bound),
        };
        let norms = [&x.state[0].reshape(&[])?, &x.state[1].reshape(&[])?];
        step.apply_with_norms(x.weight, x.grad, norms)
    }
}

impl Lambs {
    fn update(&self, at: usize, x: UpdateArrays<'_>) -> Result<Array> {
        let direction = LambDirection {
            betas: [self.beta1, self.beta2],
            epsilon: self.epsilon,
            corrected_for: self.bias_correction.then_some(self.step_count[at]),
            gradient: conditioning(self.rescale_grad, self.clip_gradient, self.wds[at]),
        };
        let step = LambStep {
            learning_rate: self.learning_rates[at],
            norm_bounds: [self.lower_bound, self.upper_bound].map(bound),
        };
        step.apply(x.weight, &direction.apply(x.weight, x.grad, x.state())?)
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

fn lars(a: &Lars, x: &[&Array], _: &[usize]) -> Result<Array> {
    let lars = update::Lars {
        trust: a.eta,
        epsilon: a.eps,
        rescale: a.rescale_grad,
    };
    unrecorded(|| lars.rates(x[0], [x[1], x[2]], x[3]))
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
            .one(lars_rule, lars),
        define(&["multi_sum_sq"], &["data"], "The sum of the squares in each array, as float32.").arity(Arity::Variadic).example("x, x[0], num_arrays=2", "[30.0, 5.0]").one(
            |a: &Counted, x| check_count("num_arrays", a.num_arrays, x).map(|()| Meta::known(&[x.len()], DType::F32)),
            |_, x, _| unrecorded(|| Array::stack(&x.iter().map(|x| sum_of_squares(x)).collect::<Result<Vec<_>>>()?, 0)),
        ),
        define(&["reset_arrays"], &["data"], "Fills each array with zeros, in place. It has no result.").changing_inputs().sparse().arity(Arity::Variadic).example("x, num_arrays=1", "[]")
            .several(|a: &Counted, x| check_count("num_arrays", a.num_arrays, x).map(|()| Metas::new()), reset),
    ]
}
