//! Pooling.

use ndweave_array::Array;
use ndweave_array::nn::{PoolKind, WindowParams, global_pool, pool};
use ndweave_layout::{Dims, Result, Shape, ensure};

use super::check_rank;
use super::window::{Channels, Layout, slack, window_params};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Meta, Operator};

choices! {
    PoolType { Avg = "avg", Lp = "lp", Max = "max", Sum = "sum" }
    Convention { Full = "full", Same = "same", Valid = "valid" }
}

attributes! {
    Pooling {
        kernel: Shape = "()", pool_type: PoolType = "max", global_pool: bool = "False", _cudnn as "cudnn_off": bool = "False",
        pooling_convention: Convention = "valid", stride: Shape = "()", pad: Shape = "()", p_value: Option<usize> = "None",
        count_include_pad: Option<bool> = "None", layout: Option<Layout> = "None",
    }
}

impl Pooling {
    fn window_params(&self) -> Result<Dims<WindowParams>> {
        window_params(&self.kernel, &self.stride, &[], &self.pad)
    }

    fn channels(&self, rank: usize) -> Result<Channels> {
        Channels::new(
            self.layout,
            if self.global_pool {
                rank - 2
            } else {
                self.kernel.len()
            },
        )
    }

    fn windows(&self, axis_params: &WindowParams, extent: usize) -> Result<usize> {
        let slack = slack(axis_params, extent)?;
        Ok(match self.pooling_convention {
            Convention::Valid => slack / axis_params.stride + 1,
            Convention::Full => slack.div_ceil(axis_params.stride) + 1,
            Convention::Same => (slack + axis_params.kernel_size).div_ceil(axis_params.stride),
        })
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let has_power = self.pool_type != PoolType::Lp || self.p_value.is_some_and(|p| p > 0);
        ensure!(
            has_power,
            Value,
            "'lp' pooling needs a `p_value` of at least 1"
        );
        let window_params = if self.global_pool {
            Dims::new()
        } else {
            self.window_params()?
        };
        x[0].reshaped(|dims| {
            check_rank(dims, 3, "(batch, channels, ...)")?;
            let channels = self.channels(dims.len())?;
            let mut dims = channels.of_data(dims)?;
            for (axis, dim) in dims[2..].iter_mut().enumerate() {
                dim.0 = match window_params.get(axis) {
                    Some(axis_params) => dim
                        .0
                        .map(|extent| self.windows(axis_params, extent))
                        .transpose()?,
                    None => Some(1),
                };
            }
            Ok(channels.placed(dims))
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let kind = match self.pool_type {
            PoolType::Max => PoolKind::Max,
            PoolType::Avg => PoolKind::Mean {
                counts_padding: self.count_include_pad != Some(false),
            },
            PoolType::Sum => PoolKind::Lp(1),
            PoolType::Lp => PoolKind::Lp(self.p_value.unwrap_or(1)),
        };
        let channels = self.channels(shape.len())?;
        let data = channels.to_core(x[0])?;
        channels.to_user(&match self.global_pool {
            true => global_pool(&data, kind)?,
            false => pool(
                &data,
                kind,
                &self.window_params()?,
                &channels.second(shape)[2..],
            )?,
        })
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Pooling"], DATA, "The greatest value, mean, sum or Lp norm of each window over (batch, channels, ...). 'full' keeps a last window that overhangs.")
            .example("x[None, None], kernel=(2, 1), pool_type='avg'", "[[[[2.0, 3.0]]]]")
            .one(Pooling::rule, Pooling::run),
    ]
}
