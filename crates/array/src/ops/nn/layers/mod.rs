//! Layers: structs that own their parameters and call the operators of the parent module.
//!
//! A layer is created in `float32` on the current device, with PyTorch's initial distributions and
//! names for its arrays. Its parameters are variables, and its fields are public.

mod module;
mod normalising;
mod weighted;

pub use module::{Module, Sequential};
use ndweave_layout::{DType, Result};
pub use normalising::{BatchNorm, Dropout, GroupNorm, LayerNorm};
pub use weighted::{
    Conv, Conv1d, Conv2d, Conv3d, ConvTranspose, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d,
    Embedding, Linear, Rnn,
};

use crate::{Array, random};

fn variable(values: Array) -> Result<Array> {
    values.attach_grad().map(|()| values)
}

/// A parameter that is uniform within `1 / sqrt(fan_in)` of zero.
fn uniform(shape: &[usize], fan_in: usize) -> Result<Array> {
    let bound = (fan_in.max(1) as f64).sqrt().recip();
    variable(random::uniform(-bound, bound, shape, DType::F32)?)
}

/// The arrays that are present, with their names.
fn named<const N: usize>(arrays: [(&str, Option<&Array>); N]) -> Vec<(String, Array)> {
    let present = |(name, array): (&str, Option<&Array>)| Some((name.to_owned(), array?.clone()));
    arrays.into_iter().filter_map(present).collect()
}
