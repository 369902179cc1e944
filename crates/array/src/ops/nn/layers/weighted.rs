//! The layers that multiply by weights: linear, convolutional, embedding and recurrent.

use ndweave_layout::{DType, Result, ensure, rules};

use super::{Module, named, uniform, variable};
use crate::ops::nn::convolution::{ConvOptions, conv, conv_transpose};
use crate::ops::nn::linear::{embedding, linear};
use crate::ops::nn::recurrent::{RnnCell, RnnOptions, RnnWeights, rnn};
use crate::ops::nn::window::PerAxis;
use crate::{Array, random};

/// A fully connected layer, which calls [`linear`].
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// assert_eq!(Linear::new(3, 5)?.forward(&Array::ones(&[2, 7, 3], DType::F32)?)?.shape(), [2, 7, 5]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Linear {
    /// In the shape (outputs, inputs).
    pub weight: Array,
    /// Set it to `None` for a layer without one.
    pub bias: Option<Array>,
}

impl Linear {
    /// With random weights and a random bias.
    pub fn new(inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            weight: uniform(&[outputs, inputs], inputs)?,
            bias: Some(uniform(&[outputs], inputs)?),
        })
    }
}

impl Module for Linear {
    fn forward(&self, x: &Array) -> Result<Array> {
        linear(x, &self.weight, self.bias.as_ref())
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        named([("weight", Some(&self.weight)), ("bias", self.bias.as_ref())])
    }
}

/// The weight of a convolution whose first two axes are `whole` and one group's share of `shared`.
fn filters<const AXES: usize>(
    [whole, shared]: [usize; 2],
    kernel: PerAxis,
    groups: usize,
) -> Result<Array> {
    const {
        assert!(
            1 <= AXES && AXES <= 3,
            "a convolution has 1 to 3 spatial axes"
        )
    };
    ensure!(
        groups > 0 && whole.is_multiple_of(groups) && shared.is_multiple_of(groups),
        Value,
        "{whole} and {shared} channels cannot both be cut into {groups} equal groups; change `groups`"
    );
    let shape = [
        &[whole, shared / groups],
        kernel.resolve("kernel", AXES, 1)?,
    ]
    .concat();
    uniform(&shape, rules::size(&shape[1..]))
}

macro_rules! convolution_layers {
    ($($(#[$doc:meta])* $name:ident($($alias:ident = $axes:literal),*): $function:ident, |$inputs:ident, $outputs:ident| $channels:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<const AXES: usize> {
            #[doc = concat!("In the shape that [`", stringify!($function), "`] takes.")]
            pub weight: Array,
            /// Set it to `None` for a layer without one.
            pub bias: Option<Array>,
            /// The stride, the padding and so on.
            pub options: ConvOptions,
        }

        $(
            #[doc = concat!("A [`", stringify!($name), "`] whose kernel is ", $axes, "-dimensional.")]
            pub type $alias = $name<$axes>;
        )*

        impl<const AXES: usize> $name<AXES> {
            /// From `inputs` channels to `outputs`, with random weights and a random bias.
            pub fn new($inputs: usize, $outputs: usize, kernel: impl Into<PerAxis>, options: ConvOptions) -> Result<Self> {
                let weight = filters::<AXES>($channels, kernel.into(), options.groups)
                    .map_err(|error| error.named(stringify!($name)))?;
                let bias = Some(uniform(&[$outputs], rules::size(&weight.shape()[1..]))?);
                Ok(Self { weight, bias, options })
            }
        }

        impl<const AXES: usize> Module for $name<AXES> {
            fn forward(&self, x: &Array) -> Result<Array> {
                $function(x, &self.weight, self.bias.as_ref(), self.options)
            }

            fn named_arrays(&self) -> Vec<(String, Array)> {
                named([("weight", Some(&self.weight)), ("bias", self.bias.as_ref())])
            }
        }
    )*};
}

convolution_layers! {
    /// A convolutional layer over 1 to 3 spatial axes, which calls [`conv`].
    ///
    /// ```
    /// # use ndweave_array::{*, nn::*};
    /// let layer = Conv2d::new(3, 16, 3, ConvOptions::default().stride(2).padding(1))?;
    /// assert_eq!(layer.forward(&Array::ones(&[1, 3, 8, 8], DType::F32)?)?.shape(), [1, 16, 4, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    Conv(Conv1d = 1, Conv2d = 2, Conv3d = 3): conv, |inputs, outputs| [outputs, inputs];
    /// A transposed convolutional layer over 1 to 3 spatial axes, which calls [`conv_transpose`].
    ///
    /// ```
    /// # use ndweave_array::{*, nn::*};
    /// let layer = ConvTranspose2d::new(16, 3, 2, ConvOptions::default().stride(2))?;
    /// assert_eq!(layer.forward(&Array::ones(&[1, 16, 4, 4], DType::F32)?)?.shape(), [1, 3, 8, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    ConvTranspose(ConvTranspose1d = 1, ConvTranspose2d = 2, ConvTranspose3d = 3): conv_transpose, |inputs, outputs| [inputs, outputs];
}

/// A table of vectors, which calls [`embedding`].
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// assert_eq!(Embedding::new(100, 8)?.forward(&Array::from_slice(&[7, 42], &[2])?)?.shape(), [2, 8]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Embedding {
    /// In the shape (entries, features).
    pub weight: Array,
}

impl Embedding {
    /// With standard normal weights.
    pub fn new(entries: usize, features: usize) -> Result<Self> {
        let weight = variable(random::normal(0, 1, &[entries, features], DType::F32)?)?;
        Ok(Self { weight })
    }
}

impl Module for Embedding {
    fn forward(&self, indices: &Array) -> Result<Array> {
        embedding(indices, &self.weight)
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        named([("weight", Some(&self.weight))])
    }
}

/// Recurrent layers. As a module it starts from zeros and returns the outputs of all steps; for the
/// states, or for sequences of different lengths, pass its fields to [`rnn`].
///
/// ```
/// # use ndweave_array::{*, nn::*};
/// let layers = Rnn::new(3, 4, 2, RnnOptions::default().cell(RnnCell::Gru).bidirectional(true))?;
/// assert_eq!(layers.forward(&Array::ones(&[5, 2, 3], DType::F32)?)?.shape(), [5, 2, 8]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rnn {
    /// For each layer, and within it for each direction.
    pub weights: Vec<RnnWeights>,
    /// The cell, the directions and so on.
    pub options: RnnOptions,
}

impl Rnn {
    /// A stack of `layers` with random weights, each with `hidden` units in each direction.
    pub fn new(features: usize, hidden: usize, layers: usize, options: RnnOptions) -> Result<Self> {
        let (directions, rows) = (
            options.directions(),
            hidden.saturating_mul(options.cell.gates()),
        );
        let weights = |at: usize| {
            let inputs = if at < directions {
                features
            } else {
                hidden * directions
            };
            Ok(RnnWeights {
                input: uniform(&[rows, inputs], hidden)?,
                hidden: uniform(&[rows, hidden], hidden)?,
                input_bias: uniform(&[rows], hidden)?,
                hidden_bias: uniform(&[rows], hidden)?,
                projection: None,
            })
        };
        let build = || {
            ensure!(layers > 0, Value, "`layers` must be at least 1, not 0");
            options.check()?;
            (0..layers.saturating_mul(directions))
                .map(weights)
                .collect::<Result<_>>()
        };
        let weights = build().map_err(|error| error.named("Rnn"))?;
        Ok(Self { weights, options })
    }

    /// One LSTM layer that runs forwards.
    pub fn lstm(features: usize, hidden: usize) -> Result<Self> {
        Self::new(
            features,
            hidden,
            1,
            RnnOptions::default().cell(RnnCell::Lstm),
        )
    }

    /// One GRU layer that runs forwards.
    pub fn gru(features: usize, hidden: usize) -> Result<Self> {
        Self::new(
            features,
            hidden,
            1,
            RnnOptions::default().cell(RnnCell::Gru),
        )
    }
}

impl Module for Rnn {
    fn forward(&self, x: &Array) -> Result<Array> {
        Ok(rnn(x, &self.weights, None, None, self.options)?.0)
    }

    fn named_arrays(&self) -> Vec<(String, Array)> {
        let directions = self.options.directions();
        let each = |(at, weights): (usize, &RnnWeights)| {
            let (layer, direction) = (at / directions, ["", "_reverse"][at % directions]);
            let arrays = named([
                ("weight_ih", Some(&weights.input)),
                ("weight_hh", Some(&weights.hidden)),
                ("bias_ih", Some(&weights.input_bias)),
                ("bias_hh", Some(&weights.hidden_bias)),
                ("weight_hr", weights.projection.as_ref()),
            ]);
            arrays
                .into_iter()
                .map(move |(name, array)| (format!("{name}_l{layer}{direction}"), array))
        };
        self.weights.iter().enumerate().flat_map(each).collect()
    }
}
