//! What neural networks need beyond compositions of other operators: a primitive, or a gradient of
//! its own. The operator table gives them their names and arguments.

mod convolution;
mod pooling;
mod standardise;

pub use convolution::Convolution;
pub use ndweave_kernel::{Convolved, Slide};
use ndweave_layout::{DType, Result, ensure};
pub use pooling::{max_pool, sum_pool};
pub use standardise::{Running, Standardised, rescale, shrinkage, standardise};

use super::reduce::working_dtype;
use crate::formula::{Arg, Types};
use crate::{Array, formulas, random, with_device};

formulas! {
    DROPOUT = "dropout", Arithmetic[1], |is_kept, x, scale| is_kept.cast(DType::Bool).select(x * scale, 0.0)
        => |y, g| [is_kept.cast(DType::Bool).select(g * scale, 0.0)];
}

/// The array as a primitive takes it.
pub(super) fn dense(array: &Array, dtype: DType) -> Result<Array> {
    match array.is_contiguous() {
        true => array.in_dtype(dtype),
        false => array.astype(dtype),
    }
}

/// Whether an array would be contiguous with its `channels` axis last, and is not as it stands.
fn has_channels_last(array: &Array, channels: usize) -> bool {
    let moved = || array.move_axis(channels as isize, -1);
    !array.is_contiguous() && moved().is_ok_and(|array| array.is_contiguous())
}

fn check_slides(slides: &[Slide]) -> Result<()> {
    let count = slides.len();
    ensure!(
        (1..=3).contains(&count),
        Value,
        "a window has 1 to 3 axes, not {count}"
    );
    let is_sound = |slide: &Slide| slide.taps.min(slide.stride).min(slide.dilation) > 0;
    ensure!(
        slides.iter().all(is_sound),
        Value,
        "a window's size, stride and dilation must be at least 1, unlike {slides:?}"
    );
    Ok(())
}

/// Zeroes each element with probability `rate`, and scales the others so that the mean stays.
/// One choice is made for each element of `choices`, a shape that broadcasts to that of `x`.
pub fn dropout(x: &Array, rate: f64, choices: &[usize]) -> Result<Array> {
    ensure!(
        (0.0..=1.0).contains(&rate),
        Value,
        "the probability must be from 0 to 1, not {rate}"
    );
    let is_kept =
        with_device(x.device(), || random::uniform(0, 1, choices, DType::F32))?.ge(rate)?;
    let scale = if rate < 1.0 { 1.0 / (1.0 - rate) } else { 0.0 };
    let args = [
        Arg::Array(&is_kept),
        Arg::Array(x),
        Arg::Scalar(scale.into()),
    ];
    DROPOUT
        .typed(
            &args,
            Types::all(working_dtype(x.dtype())).giving(x.dtype()),
        )
        .evaluate()
}
