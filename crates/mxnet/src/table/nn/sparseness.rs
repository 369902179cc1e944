//! A penalty that keeps the units of a sigmoid layer seldom active.

use ndweave_array::{Array, tape};
use ndweave_layout::{Result, rules};

use super::{check_floats, check_rank};
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    #[derive(Clone, Copy)]
    Sparseness { sparseness_target: f64 = "0.1", penalty: f64 = "0.001", momentum: f64 = "0.9" }
}

impl Sparseness {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_floats("data", &x[0])?;
        x.get(1)
            .map_or(Ok(()), |mean| check_floats("moving_avg", mean))?;
        x[0].reshaped(|dims| {
            check_rank(dims, 2, "(batch, units)")?;
            if let Some(mean) = x.get(1) {
                mean.expect(
                    "moving_avg",
                    &dims[dims.len() - 1..],
                    Some("one for each unit"),
                )?;
            }
            Ok(dims.into())
        })
    }

    /// The slope of the divergence of each unit's mean from the target, times the penalty.
    fn slopes(self, data: &Array, moving: Option<&Array>) -> Result<Array> {
        let (batch, units) = data.shape().split_at(data.ndim() - 1);
        let mut mean = data.reshape(&[rules::size(batch), units[0]])?.mean(0)?;
        if let Some(moving) = moving {
            mean = moving
                .mul(self.momentum)?
                .add(mean.mul(1.0 - self.momentum)?)?;
            moving.assign(&mean)?;
        }
        let (target, idle) = (self.sparseness_target, mean.neg()?.add(1)?);
        let slopes = idle
            .reciprocal()?
            .mul(1.0 - target)?
            .sub(mean.reciprocal()?.mul(target)?)?;
        slopes.mul(self.penalty)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (this, moving) = (*self, x.get(1).map(|moving| moving.detach()));
        tape::record(
            "IdentityAttachKLSparseReg",
            x,
            || x[0].copy(),
            |entry, _| {
                entry.gradient(0, [x[0]], move |output_grad, [data]| {
                    output_grad.add(tape::unrecorded(|| this.slopes(data, moving.as_ref()))?)
                });
            },
        )
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["IdentityAttachKLSparseReg"], &["data", "moving_avg"],
            "A copy, whose gradient also draws each unit's mean towards `sparseness_target`. The backward pass updates `moving_avg` in place and uses that; without it, the mean is the batch's.")
            .arity(Arity::Optional(1)).example("x", "[[1.0, 2.0], [3.0, 4.0]]").one(Sparseness::rule, Sparseness::run),
    ]
}
