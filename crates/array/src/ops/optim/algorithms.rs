//! The optimisers: each one's options, and the update that those stand for.

use ndweave_layout::{Result, ensure};

use super::optimiser::{Algorithm, Optimiser, Training};
use super::update::{self, Conditioning, bias_correction};
use crate::Array;
use crate::ops::options::options;

options! {
    /// The options of [`Sgd`], which has an example.
    SgdOptions {
        /// The size of a step. The default is 0.01.
        learning_rate: f64 = 0.01,
        /// The share of the last step that is repeated. The default is 0.
        momentum: f64 = 0.0,
        /// Whether the momentum is Nesterov's. By default it is not.
        nesterov: bool = false,
        /// The L2 penalty, which adds that much of the weights to the gradient. The default is 0.
        weight_decay: f64 = 0.0,
    }
    /// The options of [`Adam`], which has an example.
    AdamOptions {
        /// The size of a step. The default is 0.001.
        learning_rate: f64 = 0.001,
        /// The decay rates of the gradient's mean and mean square. The defaults are 0.9 and 0.999.
        betas: [f64; 2] = [0.9, 0.999],
        /// What is added to the root of the mean square. The default is 1e-8.
        epsilon: f64 = 1e-8,
        /// The L2 penalty, which adds that much of the weights to the gradient. The default is 0.
        weight_decay: f64 = 0.0,
    }
    /// The options of [`AdamW`], which has an example.
    AdamWOptions {
        /// The size of a step. The default is 0.001.
        learning_rate: f64 = 0.001,
        /// The decay rates of the gradient's mean and mean square. The defaults are 0.9 and 0.999.
        betas: [f64; 2] = [0.9, 0.999],
        /// What is added to the root of the mean square. The default is 1e-8.
        epsilon: f64 = 1e-8,
        /// Times the learning rate, the share of the weights that a step removes. The default is 0.01.
        weight_decay: f64 = 0.01,
    }
    /// The options of [`RmsProp`], which has an example.
    RmsPropOptions {
        /// The size of a step. The default is 0.001.
        learning_rate: f64 = 0.001,
        /// The decay rate of the gradient's mean square. The default is 0.9.
        decay: f64 = 0.9,
        /// What is added to the mean square, under the root. The default is 1e-8.
        epsilon: f64 = 1e-8,
        /// Whether the gradient's variance replaces its mean square. By default it does not.
        centred: bool = false,
        /// The L2 penalty, which adds that much of the weights to the gradient. The default is 0.
        weight_decay: f64 = 0.0,
    }
    /// The options of [`Adagrad`], which has an example.
    AdagradOptions {
        /// The size of a step. The default is 0.01.
        learning_rate: f64 = 0.01,
        /// What is added to the sum of the gradient's squares, under the root. The default is 1e-10.
        epsilon: f64 = 1e-10,
        /// The L2 penalty, which adds that much of the weights to the gradient. The default is 0.
        weight_decay: f64 = 0.0,
    }
    /// The options of [`Lamb`], which has an example.
    LambOptions {
        /// The length of a step, as a share of the norm of the weights. The default is 0.001.
        learning_rate: f64 = 0.001,
        /// The decay rates of the gradient's mean and mean square. The defaults are 0.9 and 0.999.
        betas: [f64; 2] = [0.9, 0.999],
        /// What is added to the root of the mean square. The default is 1e-6.
        epsilon: f64 = 1e-6,
        /// How much of the weights is added to the direction of a step. The default is 0.
        weight_decay: f64 = 0.0,
    }
}

/// Checks that the `amounts` are finite and not negative, and that the `rates` are from 0 to below 1.
fn check_ranges(amounts: &[(&str, f64)], (of_rates, rates): (&str, &[f64])) -> Result<()> {
    for (name, value) in amounts {
        ensure!(
            (0.0..f64::INFINITY).contains(value),
            Value,
            "`{name}` must be finite and not negative, not {value}"
        );
    }
    for rate in rates {
        ensure!(
            (0.0..1.0).contains(rate),
            Value,
            "`{of_rates}` must be at least 0 and less than 1, not {rate}"
        );
    }
    Ok(())
}

/// [`check_ranges`], for the options that all the adaptive algorithms have.
fn check_adaptive(
    [learning_rate, epsilon, weight_decay]: [f64; 3],
    rates: (&str, &[f64]),
) -> Result<()> {
    check_ranges(
        &[
            ("learning_rate", learning_rate),
            ("epsilon", epsilon),
            ("weight_decay", weight_decay),
        ],
        rates,
    )
}

fn penalised(weight_decay: f64) -> Conditioning {
    Conditioning {
        weight_decay,
        ..Conditioning::default()
    }
}

/// The learning rate and the epsilon with which Adam's uncorrected averages give the corrected step.
fn corrected(learning_rate: f64, epsilon: f64, betas: [f64; 2], step: usize) -> (f64, f64) {
    let [of_mean, of_square] = betas.map(|beta| bias_correction(beta, step));
    (
        learning_rate * of_square.sqrt() / of_mean,
        epsilon * of_square.sqrt(),
    )
}

impl Algorithm for SgdOptions {
    const NAME: &'static str = "Sgd";

    fn check(&self) -> Result<()> {
        ensure!(
            !self.nesterov || self.momentum > 0.0,
            Value,
            "`nesterov` needs a `momentum` above 0"
        );
        let amounts = [
            ("learning_rate", self.learning_rate),
            ("weight_decay", self.weight_decay),
        ];
        check_ranges(&amounts, ("momentum", &[self.momentum]))
    }

    fn states(&self) -> usize {
        usize::from(self.momentum > 0.0)
    }

    fn update(&self, _: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let sgd = update::Sgd {
            learning_rate: self.learning_rate,
            momentum: self.momentum,
            gradient: penalised(self.weight_decay),
        };
        if !self.nesterov {
            return sgd.apply(weight, grad, state.first());
        }
        let new = sgd.look_ahead(weight, grad, &state[0])?;
        sgd.accelerate(weight, grad, &state[0]).map(|()| new)
    }
}

impl Algorithm for AdamOptions {
    const NAME: &'static str = "Adam";

    fn check(&self) -> Result<()> {
        check_adaptive(
            [self.learning_rate, self.epsilon, self.weight_decay],
            ("betas", &self.betas),
        )
    }

    fn states(&self) -> usize {
        2
    }

    fn update(&self, step: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let (learning_rate, epsilon) =
            corrected(self.learning_rate, self.epsilon, self.betas, step);
        let adam = update::Adam {
            learning_rate,
            betas: self.betas,
            epsilon,
            gradient: penalised(self.weight_decay),
        };
        adam.apply(weight, grad, [&state[0], &state[1]])
    }
}

impl Algorithm for AdamWOptions {
    const NAME: &'static str = "AdamW";

    fn check(&self) -> Result<()> {
        check_adaptive(
            [self.learning_rate, self.epsilon, self.weight_decay],
            ("betas", &self.betas),
        )
    }

    fn states(&self) -> usize {
        2
    }

    fn update(&self, step: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let (learning_rate, epsilon) =
            corrected(self.learning_rate, self.epsilon, self.betas, step);
        let decay = self.learning_rate * self.weight_decay;
        let adamw = update::AdamW {
            learning_rate,
            betas: self.betas,
            epsilon,
            decay,
            clip: None,
        };
        adamw.apply(weight, grad, [&state[0], &state[1]], 1.0)
    }
}

impl Algorithm for RmsPropOptions {
    const NAME: &'static str = "RmsProp";

    fn check(&self) -> Result<()> {
        check_adaptive(
            [self.learning_rate, self.epsilon, self.weight_decay],
            ("decay", &[self.decay]),
        )
    }

    fn states(&self) -> usize {
        if self.centred { 3 } else { 1 }
    }

    fn update(&self, _: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let &Self {
            learning_rate,
            decay,
            epsilon,
            ..
        } = self;
        let rmsprop = update::RmsProp {
            learning_rate,
            decay,
            epsilon,
            clip_weights: None,
            gradient: penalised(self.weight_decay),
        };
        match state {
            [square, mean, velocity] => {
                rmsprop.apply_centred(weight, grad, [square, mean, velocity], 0.0, true)
            }
            _ => rmsprop.apply(weight, grad, &state[0]),
        }
    }
}

impl Algorithm for AdagradOptions {
    const NAME: &'static str = "Adagrad";

    fn check(&self) -> Result<()> {
        check_adaptive(
            [self.learning_rate, self.epsilon, self.weight_decay],
            ("", &[]),
        )
    }

    fn states(&self) -> usize {
        1
    }

    fn update(&self, _: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let adagrad = update::Adagrad {
            learning_rate: self.learning_rate,
            epsilon: self.epsilon,
            gradient: penalised(self.weight_decay),
        };
        adagrad.apply(weight, grad, &state[0])
    }
}

impl Algorithm for LambOptions {
    const NAME: &'static str = "Lamb";

    fn check(&self) -> Result<()> {
        check_adaptive(
            [self.learning_rate, self.epsilon, self.weight_decay],
            ("betas", &self.betas),
        )
    }

    fn states(&self) -> usize {
        2
    }

    fn update(&self, step: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array> {
        let direction = update::LambDirection {
            betas: self.betas,
            epsilon: self.epsilon,
            corrected_for: Some(step),
            gradient: penalised(self.weight_decay),
        };
        let direction = direction.apply(weight, grad, [&state[0], &state[1]])?;
        update::LambStep {
            learning_rate: self.learning_rate,
            norm_bounds: [None; 2],
        }
        .apply(weight, &direction)
    }
}

/// Each entry gives an optimiser, its options, and for its example some options and where their first
/// step takes a weight of 2 whose gradient is 4.
macro_rules! optimisers {
    ($($(#[$doc:meta])* $name:ident($options:ident), $sample:literal gives $answer:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use ndweave_array::{*, optim::*};
        /// let w = Array::full(&[1], 2, DType::F32)?;
        /// w.attach_grad()?;
        #[doc = concat!("let mut optimiser = ", stringify!($name), "::new([w.clone()], ", stringify!($options), "::default()", $sample, ")?;")]
        /// optimiser.backward_step(&autograd::record(|| w.square())?)?;
        #[doc = concat!("assert!((w.item::<f32>()? - ", $answer, ").abs() < 1e-4);")]
        /// # Ok::<(), Error>(())
        /// ```
        #[derive(Debug)]
        pub struct $name(Training<$options>);

        impl $name {
            /// An optimiser of `parameters`, which are dense floating-point variables. One that is
            /// listed twice counts once. A number as the `options` is the learning rate.
            pub fn new(parameters: impl IntoIterator<Item = Array>, options: impl Into<$options>) -> Result<Self> {
                Training::new(parameters, options.into()).map(Self)
            }
        }

        /// The defaults, with this learning rate.
        impl From<f64> for $options {
            fn from(learning_rate: f64) -> Self {
                Self::default().learning_rate(learning_rate)
            }
        }

        impl Optimiser for $name {
            fn step(&mut self) -> Result<()> {
                self.0.step()
            }

            fn backward_step(&mut self, loss: &Array) -> Result<()> {
                self.0.backward_step(loss)
            }

            fn zero_grad(&self) -> Result<()> {
                self.0.zero_grad()
            }

            fn learning_rate(&self) -> f64 {
                self.0.options.learning_rate
            }

            fn set_learning_rate(&mut self, learning_rate: f64) -> Result<()> {
                self.0.set_options(self.0.options.learning_rate(learning_rate))
            }

            fn steps(&self) -> usize {
                self.0.steps
            }

            fn state(&self) -> Vec<Array> {
                self.0.state()
            }

            fn restore(&mut self, steps: usize, state: &[Array]) -> Result<()> {
                self.0.restore(steps, state)
            }
        }
    )*};
}

optimisers! {
    /// Stochastic gradient descent. The velocity is in units of the weights, so a new learning rate
    /// applies only to later gradients.
    Sgd(SgdOptions), ".learning_rate(0.1).momentum(0.9)" gives "1.6";
    /// Adam, with bias correction.
    Adam(AdamOptions), ".learning_rate(0.1)" gives "1.9";
    /// Adam with decoupled weight decay.
    AdamW(AdamWOptions), ".learning_rate(0.1).weight_decay(0.5)" gives "1.8";
    /// RMSProp.
    RmsProp(RmsPropOptions), ".learning_rate(0.1).decay(0.75)" gives "1.8";
    /// AdaGrad.
    Adagrad(AdagradOptions), ".learning_rate(0.1)" gives "1.9";
    /// LAMB, which rescales Adam's step for each parameter array, for training with large batches.
    Lamb(LambOptions), ".learning_rate(0.1)" gives "1.8";
}
