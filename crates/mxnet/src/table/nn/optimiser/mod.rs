//! MXNet's names and attributes for the optimiser updates.

mod grouped;
mod layerwise;
mod sparse;
mod updates;

use ndweave_array::Array;
use ndweave_array::tape::unrecorded;
use ndweave_layout::{Result, ensure, error, resolve_axis};
use smallvec::SmallVec;
use sparse::SparseUpdate;
use updates::*;

use super::check_floats;
use crate::attribute::{Attributes, attributes};
use crate::operator::{Metas, define};
use crate::{Arity, Meta, Operator, Outputs};

attributes! {
    Sgd { lr: f64, wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1", lazy_update: bool = "True" }
    Momentum { lr: f64, momentum: f64 = "0", wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1", lazy_update: bool = "True" }
    Nesterov { lr: f64, momentum: f64 = "0", wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1" }
    MultiSgd { lrs: Vec<f64>, wds: Vec<f64>, rescale_grad: f64 = "1", clip_gradient: f64 = "-1", num_weights: usize = "1" }
    MultiMomentum { lrs: Vec<f64>, wds: Vec<f64>, momentum: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1", num_weights: usize = "1" }
    Adam {
        lr: f64, beta1: f64 = "0.9", beta2: f64 = "0.999", epsilon: f64 = "1e-08", wd: f64 = "0",
        rescale_grad: f64 = "1", clip_gradient: f64 = "-1", lazy_update: bool = "True",
    }
    AdamW { lr: f64, beta1: f64 = "0.9", beta2: f64 = "0.999", epsilon: f64 = "1e-08", wd: f64 = "0", eta: f64, clip_gradient: f64 = "-1" }
    RmsProp {
        lr: f64, gamma1: f64 = "0.95", epsilon: f64 = "1e-08", wd: f64 = "0",
        rescale_grad: f64 = "1", clip_gradient: f64 = "-1", clip_weights: f64 = "-1",
    }
    CentredRmsProp {
        lr: f64, gamma1: f64 = "0.95", gamma2: f64 = "0.9", epsilon: f64 = "1e-08", wd: f64 = "0",
        rescale_grad: f64 = "1", clip_gradient: f64 = "-1", clip_weights: f64 = "-1",
    }
    Adagrad { lr: f64, epsilon: f64 = "1e-07", wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1" }
    GroupAdagrad { lr: f64, rescale_grad: f64 = "1", clip_gradient: f64 = "-1", epsilon: f64 = "1e-05" }
    Ftrl { lr: f64, lamda1: f64 = "0.01", beta: f64 = "1", wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1" }
    Ftml { lr: f64, beta1: f64 = "0.6", beta2: f64 = "0.999", epsilon: f64 = "1e-08", t: usize, wd: f64 = "0", rescale_grad: f64 = "1", clip_grad: f64 = "-1" }
    SignSgd { lr: f64, wd: f64 = "0", _rescale as "rescale_grad": f64 = "1", _clip as "clip_gradient": f64 = "-1" }
    Signum { lr: f64, momentum: f64 = "0", wd: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1", wd_lh: f64 = "0" }
}

/// The names of one update's arrays: the weights, the gradient, and the state.
#[derive(Clone, Copy)]
struct Arrays(&'static [&'static str]);

impl Arrays {
    fn rule(self, x: &[Meta]) -> Result<Meta> {
        let mut weight = x[0].clone();
        for (&name, array) in self.0.iter().zip(x) {
            check_floats(name, array)?;
            // These inputs are single numbers. `r1` and `r2` are the norms that LAMB scales by.
            if matches!(name, "rescale_grad" | "r1" | "r2") {
                let is_one = array
                    .shape
                    .known()
                    .is_none_or(|shape| shape.iter().all(|&extent| extent == 1));
                ensure!(
                    is_one,
                    Shape,
                    "`{name}` must have one element, not the shape {}",
                    array.shape
                );
                continue;
            }
            let refusal = |_| {
                error!(
                    Shape,
                    "`{name}` must have the shape of `weight`, {}, not {}",
                    weight.shape,
                    array.shape
                )
            };
            weight.shape = weight.unified(array).map_err(refusal)?.shape;
        }
        Ok(weight)
    }

    /// The rule of an update whose state has one value for each row of the weights.
    fn rule_by_rows(self, x: &[Meta]) -> Result<Meta> {
        let (weight, name) = (self.rule(&x[..2])?, self.0[2]);
        check_floats(name, &x[2])?;
        weight.reshaped(|dims| {
            let rows = dims[resolve_axis(0, dims.len())?];
            let column = x[2].expect(
                name,
                &[rows, 1.into()],
                Some("a value for each row of `weight`"),
            );
            column.or_else(|error| x[2].expect(name, &[rows], None).or(Err(error)))?;
            Ok(dims.into())
        })
    }

    /// In mixed precision, `weight32` is what is updated, and the weights are a rounded copy.
    fn run(
        self,
        x: &[&Array],
        out: &[&Array],
        update: impl FnOnce(UpdateArrays<'_>) -> Result<Array>,
    ) -> Result<Array> {
        let mut state = SmallVec::<[&Array; 4]>::from_slice(&x[2..]);
        let master = self
            .0
            .iter()
            .position(|&name| name == "weight32")
            .map(|at| state.remove(at - 2));
        unrecorded(|| {
            let weight = update(UpdateArrays {
                weight: master.unwrap_or(x[0]),
                grad: x[1],
                state: &state,
                is_in_place: master.is_some() || out.iter().any(|out| out.shares_buffer(x[0])),
            })?;
            master.map_or(Ok(()), |master| master.assign(&weight))?;
            Ok(weight)
        })
    }

    fn define<A: Attributes>(
        self,
        names: &'static [&'static str],
        summary: &'static str,
        example: [&'static str; 2],
        update: fn(&A, UpdateArrays<'_>) -> Result<Array>,
    ) -> Operator {
        self.define_lazy(|_| SparseUpdate::DenseOnly, names, summary, example, update)
    }

    fn define_lazy<A: Attributes>(
        self,
        laziness: fn(&A) -> SparseUpdate,
        names: &'static [&'static str],
        summary: &'static str,
        example: [&'static str; 2],
        update: fn(&A, UpdateArrays<'_>) -> Result<Array>,
    ) -> Operator {
        let run = move |a: &A, x: &[&Array], _: &[usize], out: &[&Array]| {
            let dense = |x: &[&Array]| self.run(x, out, |step| update(a, step));
            match x.iter().any(|array| array.is_sparse()) {
                true => unrecorded(|| sparse::update(names[0], laziness(a), x, out, dense)),
                false => dense(x),
            }
        };
        let rule = move |_: &A, x: &[Meta]| match names {
            BY_ROWS => self.rule_by_rows(x),
            _ => self.rule(x),
        };
        define(names, self.0, summary)
            .changing_inputs()
            .sparse()
            .example(example[0], example[1])
            .one_seeing_out(rule, run)
    }

    /// An operator that makes `num_weights` SGD updates in one call. Its inputs are all the arrays of
    /// the first update, then all those of the second, and so on.
    fn several<A: Attributes>(
        self,
        names: &'static [&'static str],
        example: &'static str,
        read: fn(&A) -> SgdUpdates<'_>,
    ) -> Operator {
        let each = self.0.len();
        let rule = move |a: &A, x: &[Meta]| -> Result<Metas> {
            let SgdUpdates {
                count, lrs, wds, ..
            } = read(a);
            let fits =
                count.checked_mul(each) == Some(x.len()) && [lrs.len(), wds.len()] == [count; 2];
            ensure!(
                fits,
                Value,
                "`num_weights` is {count}, so there must be that many `lrs`, `wds` and runs of {}, not {}, {} and {} arrays",
                self.0.join(", "),
                lrs.len(),
                wds.len(),
                x.len()
            );
            x.chunks(each).map(|x| self.rule(x)).collect()
        };
        let run = move |a: &A, x: &[&Array]| -> Result<Outputs> {
            let SgdUpdates {
                lrs,
                wds,
                shared: [momentum, rescale, limit],
                ..
            } = read(a);
            self.run_each(x, |at, step| {
                step.descend(lrs[at], momentum, conditioning(rescale, limit, wds[at]))
            })
        };
        define(names, &["data"], "The update of the same name without `multi_`, for several weights in one call. Give each one's arrays in turn, and its rate and decay in `lrs` and `wds`.")
            .changing_inputs()
            .arity(Arity::Variadic)
            .example(example, HALVED)
            .several(rule, run)
    }
}

struct SgdUpdates<'a> {
    count: usize,
    lrs: &'a Vec<f64>,
    wds: &'a Vec<f64>,
    /// The momentum, and the gradient's scale and limit.
    shared: [f64; 3],
}

fn plain_updates(a: &MultiSgd) -> SgdUpdates<'_> {
    SgdUpdates {
        count: a.num_weights,
        lrs: &a.lrs,
        wds: &a.wds,
        shared: [0.0, a.rescale_grad, a.clip_gradient],
    }
}

fn momentum_updates(a: &MultiMomentum) -> SgdUpdates<'_> {
    SgdUpdates {
        count: a.num_weights,
        lrs: &a.lrs,
        wds: &a.wds,
        shared: [a.momentum, a.rescale_grad, a.clip_gradient],
    }
}

/// The names of the one update whose state is not in the shape of the weights.
const BY_ROWS: &[&str] = &["_contrib_group_adagrad_update"];

const HALVED: &str = "[[0.5, 1.0], [1.5, 2.0]]";
const LOWERED: &str = "[[0.5, 1.5], [2.5, 3.5]]";

pub(super) fn definitions() -> Vec<Operator> {
    let (plain, mixed) = (
        Arrays(&["weight", "grad"]),
        Arrays(&["weight", "grad", "weight32"]),
    );
    let (moving, mixed_moving) = (
        Arrays(&["weight", "grad", "mom"]),
        Arrays(&["weight", "grad", "mom", "weight32"]),
    );
    let updates = vec![
        plain.define_lazy(|a: &Sgd| a.lazy_update.into(), &["sgd_update"], "`weight - lr * (grad + wd * weight)`, with `grad` rescaled and clipped. Pass `out=weight` to update in place.", ["x, x, lr=0.5", HALVED], sgd),
        mixed.define(&["mp_sgd_update"], "`sgd_update` of `weight32` in place, returned in the dtype of `weight`.", ["x, x, x.copy(), lr=0.5", HALVED], sgd),
        moving.define_lazy(|a: &Momentum| a.lazy_update.into(), &["sgd_mom_update"], "`weight + mom`, after `mom = momentum * mom - lr * (grad + wd * weight)` in place.", ["x, x, x * 0, lr=0.5", HALVED], momentum),
        mixed_moving.define(&["mp_sgd_mom_update"], "`sgd_mom_update` of `weight32` in place, returned in the dtype of `weight`.", ["x, x, x * 0, x.copy(), lr=0.5", HALVED], momentum),
        moving.define(&["nag_mom_update"], "A step with Nesterov's momentum. `mom` changes in place.", ["x, x, x * 0, lr=0.25, momentum=1", HALVED], nesterov),
        mixed_moving.define(&["mp_nag_mom_update"], "`nag_mom_update` of `weight32` in place, returned in the dtype of `weight`.", ["x, x, x * 0, x.copy(), lr=0.5", HALVED], nesterov),
        Arrays(&["weight", "grad", "mean", "var"]).define_lazy(|a: &Adam| a.lazy_update.into(), &["adam_update"], "A step of Adam, whose bias correction is the caller's to put in `lr`. `mean` and `var` change in place.", ["x, x, x * 0, x * 0, lr=0.5, beta1=0, beta2=0", LOWERED], adam),
        Arrays(&["weight", "grad", "mean", "var", "rescale_grad"]).define(&["_adamw_update"], "See `contrib.adamw_update`.", ["", ""], adamw),
        Arrays(&["weight", "grad", "mean", "var", "weight32", "rescale_grad"]).define(&["_mp_adamw_update"], "See `contrib.mp_adamw_update`.", ["", ""], adamw),
        Arrays(&["weight", "grad", "n"]).define(&["rmsprop_update"], "A step of RMSProp. `n`, the mean square of the gradient, changes in place.", ["x, x, x * 0, lr=0.5, gamma1=0", LOWERED], rmsprop),
        Arrays(&["weight", "grad", "n", "g", "delta"]).define(&["rmspropalex_update"], "A step of Graves's centred RMSProp with momentum. `n`, `g` and `delta` change in place.", ["x, x, x * 0, x * 0, x * 0, lr=0.25, gamma1=0.5, epsilon=0", LOWERED], centred_rmsprop),
        Arrays(&["weight", "grad", "history"]).define_lazy(|_| SparseUpdate::Lazy, &["_sparse_adagrad_update"], "A step of AdaGrad. `history`, the sum of the gradient's squares, changes in place.", ["x, x, x * 0, lr=0.5, epsilon=0", LOWERED], adagrad),
        Arrays(&["weight", "grad", "history"]).define_lazy(|_| SparseUpdate::Lazy, BY_ROWS, "A step of AdaGrad with one step size for each row. `history`, which has a value for each, changes in place.", ["x, x * 0 + 2, nd.zeros((2, 1)), lr=0.5, epsilon=0", LOWERED], group_adagrad),
        Arrays(&["weight", "grad", "z", "n"]).define_lazy(|_| SparseUpdate::LazyInSparseWeights, &["ftrl_update"], "A step of FTRL, whose L1 penalty is `lamda1`. `z` and `n` change in place.", ["x, x, x * 0, x * 0, lr=0.5, lamda1=0, beta=0", LOWERED], ftrl),
        Arrays(&["weight", "grad", "d", "v", "z"]).define(&["ftml_update"], "Step `t` of FTML. `d`, `v` and `z` change in place.", ["x, x, x * 0, x * 0, x * 0, lr=0.5, beta1=0, beta2=0, t=1", LOWERED], ftml),
        plain.define(&["signsgd_update"], "`(1 - lr * wd) * weight - lr * sign(grad)`.", ["x, x, lr=0.5", LOWERED], sign_sgd),
        moving.define(&["signum_update"], "A step of `lr` against the sign of the gradient's moving mean. `mom` changes in place.", ["x, x, x * 0, lr=0.5", LOWERED], signum),
        plain.several(&["multi_sgd_update"], "x, x, lrs=[0.5], wds=[0]", plain_updates),
        mixed.several(&["multi_mp_sgd_update"], "x, x, x.copy(), lrs=[0.5], wds=[0]", plain_updates),
        moving.several(&["multi_sgd_mom_update"], "x, x, x * 0, lrs=[0.5], wds=[0]", momentum_updates),
        mixed_moving.several(&["multi_mp_sgd_mom_update"], "x, x, x * 0, x.copy(), lrs=[0.5], wds=[0]", momentum_updates),
    ];
    [updates, grouped::definitions(), layerwise::definitions()]
        .into_iter()
        .flatten()
        .collect()
}
