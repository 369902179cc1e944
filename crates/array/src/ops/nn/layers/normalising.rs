//! The layers that normalise or regularise.

use ndweave_layout::{DType, Result};

use super::{Module, named, variable};
use crate::Array;
use crate::ops::nn::dropout::dropout;
use crate::ops::nn::normalisation::{BatchNormOptions, batch_norm, group_norm, layer_norm};

const EPSILON: f64 = 1e-5;

/// A weight of ones and a bias of zeros.
fn identity(length: usize) -> Result<(Array, Array)> {
    let filled = |value: i32| variable(Array::full(&[length], value, DType::F32)?);
    Ok((filled(1)?, filled(0)?))
}

/// Batch normalisation of inputs with any number of spatial axes, which calls [`batch_norm`].
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let layer = BatchNorm::new(1)?;
/// autograd::train_mode(|| layer.forward(&Array::full(&[4, 1], 10, DType::F32)?))?;
/// assert!((layer.running_mean.item::<f32>()? - 1.).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BatchNorm {
    /// The scale of each channel.
    pub weight: Array,
    /// The shift of each channel.
    pub bias: Array,
    /// The mean that is used outside training.
    pub running_mean: Array,
    /// The variance that is used outside training.
    pub running_var: Array,
    /// The epsilon, the momentum and the axis.
    pub options: BatchNormOptions,
}

impl BatchNorm {
    /// With the default options, a weight and a variance of 1, and a bias and a mean of 0.
    pub fn new(channels: usize) -> Result<Self> {
        let (weight, bias) = identity(channels)?;
        Ok(Self {
            weight,
            bias,
            running_mean: Array::zeros(&[channels], DType::F32)?,
            running_var: Array::ones(&[channels], DType::F32)?,
            options: BatchNormOptions::default(),
        })
    }
}

impl Module for BatchNorm {
    fn forward(&self, x: &Array) -> Result<Array> {
        batch_norm(
            x,
            &self.weight,
            &self.bias,
            &self.running_mean,
            &self.running_var,
            self.options,
        )
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        named([
            ("weight", Some(&self.weight)),
            ("bias", Some(&self.bias)),
            ("running_mean", Some(&self.running_mean)),
            ("running_var", Some(&self.running_var)),
        ])
    }
}

/// Layer normalisation, which calls [`layer_norm`].
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// assert_eq!(LayerNorm::new(2)?.forward(&Array::ones(&[1, 2], DType::F32)?)?.to_vec::<f32>()?, [0., 0.]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LayerNorm {
    /// The scale of each feature.
    pub weight: Array,
    /// The shift of each feature.
    pub bias: Array,
    /// What is added to the variance.
    pub epsilon: f64,
}

impl LayerNorm {
    /// Over a last axis of this length, with a weight of 1, a bias of 0 and an epsilon of 1e-5.
    pub fn new(features: usize) -> Result<Self> {
        identity(features).map(|(weight, bias)| Self {
            weight,
            bias,
            epsilon: EPSILON,
        })
    }
}

impl Module for LayerNorm {
    fn forward(&self, x: &Array) -> Result<Array> {
        layer_norm(x, &self.weight, &self.bias, self.epsilon)
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        named([("weight", Some(&self.weight)), ("bias", Some(&self.bias))])
    }
}

/// Group normalisation, which calls [`group_norm`]. With a group for each channel, it is instance
/// normalisation.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// assert_eq!(GroupNorm::new(2, 4)?.forward(&Array::ones(&[1, 4], DType::F32)?)?.to_vec::<f32>()?, [0.; 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupNorm {
    /// The number of groups, which must divide that of the channels.
    pub groups: usize,
    /// The scale of each channel.
    pub weight: Array,
    /// The shift of each channel.
    pub bias: Array,
    /// What is added to the variance.
    pub epsilon: f64,
}

impl GroupNorm {
    /// With a weight of 1, a bias of 0 and an epsilon of 1e-5.
    pub fn new(groups: usize, channels: usize) -> Result<Self> {
        identity(channels).map(|(weight, bias)| Self {
            groups,
            weight,
            bias,
            epsilon: EPSILON,
        })
    }
}

impl Module for GroupNorm {
    fn forward(&self, x: &Array) -> Result<Array> {
        group_norm(x, self.groups, &self.weight, &self.bias, self.epsilon)
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        named([("weight", Some(&self.weight)), ("bias", Some(&self.bias))])
    }
}

/// Calls [`dropout`] with this probability.
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let x = Array::ones(&[2], DType::F32)?;
/// assert_eq!(autograd::train_mode(|| Dropout(1.0).forward(&x))?.to_vec::<f32>()?, [0., 0.]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Dropout(pub f64);

impl Module for Dropout {
    fn forward(&self, x: &Array) -> Result<Array> {
        dropout(x, self.0)
    }
}
