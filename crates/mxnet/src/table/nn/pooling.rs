//! Pooling.

use ndweave_array::Array;
use ndweave_array::nn::{PoolKind, Slide, global_pool, pool};
use ndweave_layout::{Dims, Result, Shape, ensure};

use super::check_rank;
use super::window::{Channels, Layout, slack, slides};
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
    fn slides(&self) -> Result<Dims<Slide>> {
        slides(&self.kernel, &self.stride, &[], &self.pad)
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

    fn windows(&self, slide: &Slide, extent: usize) -> Result<usize> {
        let slack = slack(slide, extent)?;
        Ok(match self.pooling_convention {
            Convention::Valid => slack / slide.stride + 1,
            Convention::Full => slack.div_ceil(slide.stride) + 1,
            Convention::Same => (slack + slide.taps).div_ceil(slide.stride),
        })
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let has_power = self.pool_type != PoolType::Lp || self.p_value.is_some_and(|p| p > 0);
        ensure!(
            has_power,
            Value,
            "'lp' pooling needs a `p_value` of at least 1"
        );
        let slides = if self.global_pool {
            Dims::new()
        } else {
            self.slides()?
        };
        x[0].reshaped(|dims| {
            check_rank(dims, 3, "(batch, channels, ...)")?;
            let channels = self.channels(dims.len())?;
            let mut dims = channels.of_data(dims)?;
            for (axis, dim) in dims[2..].iter_mut().enumerate() {
                dim.0 = match slides.get(axis) {
                    Some(slide) => dim
                        .0
                        .map(|extent| self.windows(slide, extent))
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
            false => pool(&data, kind, &self.slides()?, &channels.second(shape)[2..])?,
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
