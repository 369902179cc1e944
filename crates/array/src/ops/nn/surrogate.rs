//! Operators whose gradient is by design not their derivative.

use ndweave_layout::Result;

use crate::{Array, tape};

/// Gives `forward`'s result, which has the shape of `x`, and passes its gradient to `x` times `factor`.
///
/// With a factor of 1 this is the straight-through estimator of a step function. With a copy for the
/// result and a negative factor, it is the gradient reversal of adversarial training.
pub fn with_scaled_gradient(
    name: &'static str,
    x: &Array,
    factor: f64,
    forward: impl FnOnce() -> Result<Array>,
) -> Result<Array> {
    tape::record(name, &[x], forward, |entry, _| {
        entry.gradient(0, [], move |grad, []| grad.mul(factor));
    })
}
