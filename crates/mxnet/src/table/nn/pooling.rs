//! Pooling.

use ndweave_array::formula::Arg;
use ndweave_array::ops::binary::unless_zero;
use ndweave_array::ops::nn::{Slide, max_pool, sum_pool};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, Axes, formulas, with_device};
use ndweave_kernel::Binary;
use ndweave_layout::{AxisSet, DType, Dims, Result, Shape, ensure, rules};

use super::check_rank;
use super::window::{Channels, Layout, room, slides};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::table::DATA;
use crate::{Meta, Operator};

choices! {
    Kind { Avg = "avg", Lp = "lp", Max = "max", Sum = "sum" }
    Convention { Full = "full", Same = "same", Valid = "valid" }
}

attributes! {
    Pooling {
        kernel: Shape = "()", pool_type: Kind = "max", global_pool: bool = "False", _cudnn as "cudnn_off": bool = "False",
        pooling_convention: Convention = "valid", stride: Shape = "()", pad: Shape = "()", p_value: Option<usize> = "None",
        count_include_pad: Option<bool> = "None", layout: Option<Layout> = "None",
    }
}

formulas! {
    ROOT = "pooling", Float, |total, p| total.abs().binary(Binary::Pow, 1.0 / p).binary(Binary::CopySign, total)
        => |y, g| [g * y / (p * unless_zero(total))];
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
        let room = room(slide, extent)?;
        Ok(match self.pooling_convention {
            Convention::Valid => room / slide.stride + 1,
            Convention::Full => room.div_ceil(slide.stride) + 1,
            Convention::Same => (room + slide.taps).div_ceil(slide.stride),
        })
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let has_power = self.pool_type != Kind::Lp || self.p_value.is_some_and(|p| p > 0);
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

    /// Each sum divided by the number of its taps: those in the image and, unless that is left out,
    /// those in its padding.
    fn averaged(&self, mut sums: Array, image: &[usize]) -> Result<Array> {
        let mut common = 1.0;
        for (axis, slide) in (2..).zip(self.slides()?) {
            let (windows, margin) = (
                sums.shape()[axis],
                if self.count_include_pad == Some(false) {
                    slide.padding
                } else {
                    0
                },
            );
            let end = image[axis] + 2 * slide.padding - margin;
            if margin == 0 && windows.saturating_sub(1) * slide.stride + slide.taps <= end {
                common *= slide.taps as f64;
                continue;
            }
            let starts = with_device(sums.device(), || Array::arange(0, windows, 1, DType::I64))?
                .mul(slide.stride)?;
            let counts = starts
                .add(slide.taps)?
                .minimum(end)?
                .sub(starts.maximum(margin)?)?
                .maximum(1)?;
            let along = rules::reduced(
                sums.shape(),
                AxisSet::default().with(axis).complement(sums.ndim()),
                true,
            );
            sums = sums.div(counts.astype(sums.dtype())?.reshape(&along)?)?;
        }
        if common == 1.0 {
            Ok(sums)
        } else {
            sums.div(common)
        }
    }

    fn pool(&self, x: &Array, windows: &[usize]) -> Result<Array> {
        let whole =
            || Axes::from(AxisSet::default().with(0).with(1).complement(x.ndim())).keepdims();
        let widened = || x.clone().into_dtype(working_dtype(x.dtype()));
        let sum = |x: &Array| {
            if self.global_pool {
                x.sum(whole())
            } else {
                sum_pool(x, &self.slides()?, windows)
            }
        };
        match (self.pool_type, self.p_value) {
            (Kind::Max, _) if self.global_pool => {
                let (planes, pixels) = x.shape().split_at(2);
                let pixels = rules::size(pixels);
                let slide = Slide {
                    taps: pixels.max(1),
                    stride: 1,
                    dilation: 1,
                    padding: 0,
                };
                max_pool(&x.reshape(&[planes[0], planes[1], pixels])?, &[slide], &[1])?
                    .reshape(&[planes, windows].concat())
            }
            (Kind::Max, _) => max_pool(x, &self.slides()?, windows),
            (Kind::Avg, _) if self.global_pool => x.mean(whole()),
            (Kind::Avg, _) => self.averaged(sum(x)?, x.shape()),
            (Kind::Lp, Some(p @ 2..)) => ROOT
                .with(&[
                    Arg::Array(&sum(&widened()?.pow(p)?)?),
                    Arg::Scalar(p.into()),
                ])?
                .evaluate(),
            _ => sum(x),
        }
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let channels = self.channels(shape.len())?;
        channels.to_user(&self.pool(&channels.to_core(x[0])?, &channels.second(shape)[2..])?)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Pooling"], DATA, "The greatest value, mean, sum or Lp norm of each window over (batch, channels, ...). 'full' keeps a last window that overhangs.")
            .example("x[None, None], kernel=(2, 1), pool_type='avg'", "[[[[2.0, 3.0]]]]")
            .one(Pooling::rule, Pooling::run),
    ]
}
