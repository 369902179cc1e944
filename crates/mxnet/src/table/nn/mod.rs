//! The layers, losses and optimisers of neural networks.

mod activation;
mod convolution;
mod correlation;
mod ctc;
mod deformable;
mod dense;
mod loss;
mod normalisation;
mod optimiser;
mod patches;
mod pooling;
#[cfg(test)]
pub(super) mod samples;
mod sparseness;
mod window;

use ndweave_array::Array;
use ndweave_layout::{Dim, Result, Tuple, ensure, error};

pub(crate) use convolution::Convolution;
pub(super) use dense::Embedding;
pub(crate) use dense::FullyConnected;
pub(super) use normalisation::BatchNorm;
pub(super) use pooling::Pooling;

use super::promoted;
use crate::{Meta, Operator};

const WEIGHTED: &[&str] = &["data", "weight", "bias"];

/// The attributes of a layer that multiplies its data by weights, with one row of those for each filter.
pub(crate) trait Product: Send + Sync {
    fn has_bias(&self) -> bool;

    /// The float layer's rule, for the data, the weights and any bias.
    fn float_rule(&self, x: &[Meta]) -> Result<Meta>;

    /// The `int32` sums for 8-bit operands, and their axis along which the filters lie.
    fn sums(&self, data: &Array, weight: &Array) -> Result<(Array, usize)>;
}

/// Checks the shape of a parameter, as far as it is known.
fn expect(name: &str, given: &Meta, needed: &[Dim]) -> Result<()> {
    given.expect(name, needed, None)
}

fn check_rank(dims: &[Dim], least: usize, meaning: &str) -> Result<()> {
    ensure!(
        dims.len() >= least,
        Shape,
        "`data` must have the shape {meaning}, not {}",
        Tuple(dims)
    );
    Ok(())
}

fn check_floats(name: &str, array: &Meta) -> Result<()> {
    match array.dtype.filter(|dtype| !dtype.is_float()) {
        Some(dtype) => Err(error!(
            DType,
            "`{name}` must hold floats, not {dtype}; convert it with `astype`"
        )),
        None => Ok(()),
    }
}

/// The bias among the `parameters` of a layer, which follows its weight.
fn bias(parameters: &[Meta], no_bias: bool) -> Result<Option<&Meta>> {
    ensure!(
        no_bias || parameters.len() == 2,
        Value,
        "`bias` is missing; give it, or pass no_bias=True"
    );
    ensure!(
        !no_bias || parameters.len() == 1,
        Value,
        "a `bias` is given, so pass no_bias=False"
    );
    Ok(parameters.get(1))
}

pub(super) fn definitions() -> Vec<Operator> {
    let families = [
        dense::definitions,
        convolution::definitions,
        deformable::definitions,
        pooling::definitions,
        normalisation::definitions,
        activation::definitions,
        loss::definitions,
        optimiser::definitions,
        correlation::definitions,
        ctc::definitions,
        patches::definitions,
        sparseness::definitions,
    ];
    families
        .iter()
        .flat_map(|definitions| definitions())
        .collect()
}
