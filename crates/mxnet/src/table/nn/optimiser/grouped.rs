//! Updates of several weights that share arrays of settings, which follow those of the last weight.

use ndweave_array::Array;
use ndweave_array::optim::update::ScheduledSgd;
use ndweave_layout::{Result, ensure, rules};

use super::updates::{UpdateArrays, adamw, bound};
use super::{AdamW, Arrays, HALVED};
use crate::attribute::{Attributes, attributes};
use crate::operator::{Metas, define};
use crate::{Arity, Meta, Operator, Outputs};

attributes! {
    Preloaded { rescale_grad: f64 = "1", clip_gradient: f64 = "-1", num_weights: usize = "1" }
    PreloadedMomentum { momentum: f64 = "0", rescale_grad: f64 = "1", clip_gradient: f64 = "-1", num_weights: usize = "1" }
    AdamWs {
        lrs: Vec<f64>, beta1: f64 = "0.9", beta2: f64 = "0.999", epsilon: f64 = "1e-08", wds: Vec<f64>, etas: Vec<f64>,
        clip_gradient: f64 = "-1", num_weights: usize = "1",
    }
}

/// The rule for `count` runs of `arrays`. Each of the attributes in `lists` has a value for each run,
/// and the last arrays are the `shared` ones, with the sizes given.
pub(super) fn check_groups(
    arrays: Arrays,
    (name, count): (&str, usize),
    lists: &[(&str, usize)],
    shared: &[(&str, usize)],
    x: &[Meta],
) -> Result<Metas> {
    let own = count.saturating_mul(arrays.0.len());
    let after: String = shared
        .iter()
        .map(|(name, _)| format!(", then {name}"))
        .collect();
    ensure!(
        count > 0 && own.saturating_add(shared.len()) == x.len(),
        Value,
        "`{name}` is {count}, so there must be that many runs of {}{after}, not {} arrays",
        arrays.0.join(", "),
        x.len()
    );
    let sizes = shared
        .iter()
        .zip(&x[own..])
        .filter_map(|(&(name, wanted), array)| {
            Some((name, rules::size(&array.shape.known()?), wanted))
        });
    for (name, given, wanted) in lists
        .iter()
        .map(|&(name, given)| (name, given, count))
        .chain(sizes)
    {
        ensure!(
            given == wanted,
            Value,
            "`{name}` must have {wanted} values, not {given}"
        );
    }
    x[..own]
        .chunks(arrays.0.len())
        .map(|x| arrays.rule(x))
        .collect()
}

impl Arrays {
    /// Updates each whole run of arrays, whose position `update` is told.
    pub(super) fn run_each(
        self,
        x: &[&Array],
        update: impl Fn(usize, UpdateArrays<'_>) -> Result<Array>,
    ) -> Result<Outputs> {
        let one = |(at, x)| self.run(x, &[], |step| update(at, step));
        x.chunks(self.0.len()).enumerate().map(one).collect()
    }

    /// `read` gives the number of weights, the momentum, and the gradient's scale and limit.
    fn preloaded<A: Attributes>(
        self,
        names: &'static [&'static str],
        example: &'static str,
        read: fn(&A) -> (usize, [f64; 3]),
    ) -> Operator {
        let rule = move |a: &A, x: &[Meta]| {
            let count = read(a).0;
            check_groups(
                self,
                ("num_weights", count),
                &[],
                &[("lrs", count), ("wds", count)],
                x,
            )
        };
        let run = move |a: &A, x: &[&Array]| {
            let ((count, [momentum, rescale, limit]), (x, shared)) =
                (read(a), x.split_at(x.len() - 2));
            self.run_each(x, |at, step| {
                let own = |values: &Array| values.reshape(&[count])?.at(at as i64);
                let sgd = ScheduledSgd {
                    learning_rate: &own(shared[0])?,
                    weight_decay: &own(shared[1])?,
                    momentum,
                    rescale,
                    clip: bound(limit),
                };
                sgd.apply(step.weight, step.grad, step.state.first().copied())
            })
        };
        define(names, &["data"], "The update without `preloaded_` in its name, with `lrs` and `wds` as the last two arrays.")
            .changing_inputs()
            .arity(Arity::Variadic)
            .example(example, HALVED)
            .several(rule, run)
    }

    fn adamws(self, names: &'static [&'static str]) -> Operator {
        let rule = move |a: &AdamWs, x: &[Meta]| {
            let lists = [
                ("lrs", a.lrs.len()),
                ("wds", a.wds.len()),
                ("etas", a.etas.len()),
            ];
            check_groups(
                self,
                ("num_weights", a.num_weights),
                &lists,
                &[("rescale_grad", 1)],
                x,
            )
        };
        let run = move |a: &AdamWs, x: &[&Array]| {
            let (
                &AdamWs {
                    beta1,
                    beta2,
                    epsilon,
                    clip_gradient,
                    ..
                },
                last,
            ) = (a, x.len() - 1);
            self.run_each(&x[..last], |at, step| {
                let one = AdamW {
                    lr: a.lrs[at],
                    beta1,
                    beta2,
                    epsilon,
                    wd: a.wds[at],
                    eta: a.etas[at],
                    clip_gradient,
                };
                adamw(
                    &one,
                    UpdateArrays {
                        state: &[step.state[0], step.state[1], x[last]],
                        ..step
                    },
                )
            })
        };
        define(names, &["data"], "See `contrib.multi_adamw_update`.")
            .changing_inputs()
            .arity(Arity::Variadic)
            .several(rule, run)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let plain = |a: &Preloaded| (a.num_weights, [0.0, a.rescale_grad, a.clip_gradient]);
    let moving =
        |a: &PreloadedMomentum| (a.num_weights, [a.momentum, a.rescale_grad, a.clip_gradient]);
    vec![
        Arrays(&["weight", "grad"]).preloaded(
            &["preloaded_multi_sgd_update"],
            "x, x, nd.array([0.5]), nd.zeros(1)",
            plain,
        ),
        Arrays(&["weight", "grad", "weight32"]).preloaded(
            &["preloaded_multi_mp_sgd_update"],
            "x, x, x.copy(), nd.array([0.5]), nd.zeros(1)",
            plain,
        ),
        Arrays(&["weight", "grad", "mom"]).preloaded(
            &["preloaded_multi_sgd_mom_update"],
            "x, x, x * 0, nd.array([0.5]), nd.zeros(1)",
            moving,
        ),
        Arrays(&["weight", "grad", "mom", "weight32"]).preloaded(
            &["preloaded_multi_mp_sgd_mom_update"],
            "x, x, x * 0, x.copy(), nd.array([0.5]), nd.zeros(1)",
            moving,
        ),
        Arrays(&["weight", "grad", "mean", "var"]).adamws(&["_multi_adamw_update"]),
        Arrays(&["weight", "grad", "mean", "var", "weight32"]).adamws(&["_multi_mp_adamw_update"]),
    ]
}
