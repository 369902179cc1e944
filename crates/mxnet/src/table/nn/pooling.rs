//! Pooling.

use ndweave_array::nn::{PoolKind, WindowParams, global_pool, pool};
use ndweave_array::{Array, Padding};
use ndweave_layout::{Dims, Result, Shape, ensure, rules};

use super::check_rank;
use super::window::{Channels, Layout, slack, window_params};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Meta, Operator};

choices! {
    PoolType { Avg = "avg", Lp = "lp", Max = "max", Sum = "sum" }
    Convention { Full = "full", Same = "same", Valid = "valid" }
    OldPoolType { Avg = "avg", Max = "max", Sum = "sum" }
    OldConvention { Full = "full", Valid = "valid" }
}

attributes! {
    pub(crate) Pooling {
        kernel: Shape = "()", pool_type: PoolType = "max", global_pool: bool = "False", _cudnn as "cudnn_off": bool = "False",
        pooling_convention: Convention = "valid", stride: Shape = "()", pad: Shape = "()", p_value: Option<usize> = "None",
        count_include_pad: Option<bool> = "None", layout: Option<Layout> = "None",
    }
    OldPooling {
        kernel: Shape = "()", pool_type: OldPoolType = "max", global_pool: bool = "False",
        pooling_convention: OldConvention = "valid", stride: Shape = "()", pad: Shape = "()",
    }
}

impl Pooling {
    fn window_params(&self) -> Result<Dims<WindowParams>> {
        // MXNet ignores spare values, and saved models have them.
        let [stride, pad] =
            [&self.stride, &self.pad].map(|it| &it[..it.len().min(self.kernel.len())]);
        window_params(&self.kernel, stride, &[], pad)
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

    pub fn rule(&self, x: &[Meta]) -> Result<Meta> {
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

    pub fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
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

impl OldPooling {
    /// Today's operator with this `pad`. It adds up the windows of a mean.
    fn pooling(&self, pad: &[usize]) -> Pooling {
        Pooling {
            kernel: self.kernel.clone(),
            pool_type: match self.pool_type {
                OldPoolType::Max => PoolType::Max,
                OldPoolType::Avg if self.global_pool => PoolType::Avg,
                OldPoolType::Avg | OldPoolType::Sum => PoolType::Sum,
            },
            global_pool: self.global_pool,
            _cudnn: false,
            pooling_convention: match self.pooling_convention {
                OldConvention::Full => Convention::Full,
                OldConvention::Valid => Convention::Valid,
            },
            stride: self.stride.clone(),
            pad: pad.into(),
            p_value: None,
            count_include_pad: None,
            layout: None,
        }
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if self.global_pool {
            return self.pooling(&[]).run(x, shape);
        }
        let window_params = self.pooling(&self.pad).window_params()?;
        let widths = [0, 0]
            .into_iter()
            .chain(window_params.iter().map(|it| it.padding));
        let widths: Vec<_> = widths.map(|width| (width, width)).collect();
        let padded = x[0].pad(&widths, Padding::Constant(0.into()))?;
        let pooled = self.pooling(&[]).run(&[&padded], shape)?;
        match self.pool_type {
            OldPoolType::Avg => pooled.div(rules::size(&self.kernel) as f64),
            _ => Ok(pooled),
        }
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Pooling"], DATA, "The greatest value, mean, sum or Lp norm of each window over (batch, channels, ...). 'full' keeps a last window that overhangs.")
            .example("x[None, None], kernel=(2, 1), pool_type='avg'", "[[[[2.0, 3.0]]]]")
            .one(Pooling::rule, Pooling::run),
        define(&["Pooling_v1"], DATA, "An old form of `Pooling`. The padding counts as zeros in a maximum too, and a mean is always over the whole kernel.")
            .example("-x[None, None], kernel=(2, 1), pad=(0, 1)", "[[[[0.0, -1.0, -2.0, 0.0]]]]")
            .one(|a: &OldPooling, x| a.pooling(&a.pad).rule(x), OldPooling::run),
    ]
}
