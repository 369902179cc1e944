//! Operators whose gradient the user gives.

use std::sync::Arc;

use ndweave_layout::{Result, ensure, error};

use crate::Array;
use crate::tape::{self, Operation, Parameters, Trace, is_recording, unrecorded};

/// An operator with a gradient of the user's own.
///
/// ```
/// # use ndweave_array::{*, autograd::*};
/// /// Rounds, and lets the gradient through where the input is small.
/// struct Quantise;
///
/// impl Function for Quantise {
///     fn forward(&self, inputs: &[&Array], saved: &mut Vec<Array>) -> Result<Vec<Array>> {
///         saved.push(inputs[0].clone());
///         Ok(vec![inputs[0].round()?])
///     }
///
///     fn backward(&self, gradients: &[Array], saved: &[Array]) -> Result<Vec<Option<Array>>> {
///         Ok(vec![Some(saved[0].abs()?.le(1)?.select(&gradients[0], 0)?)])
///     }
/// }
///
/// let x = Array::from_slice(&[0.4f32, 2.6], &[2])?;
/// x.attach_grad()?;
/// record(|| Quantise.apply(&[&x]))?[0].backward()?;
/// assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [1., 0.]);
/// # Ok::<(), Error>(())
/// ```
pub trait Function: Send + Sync + Sized + 'static {
    /// Computes the outputs, without recording. `backward` gets the values that the `saved` arrays
    /// have at the end of this call.
    fn forward(&self, inputs: &[&Array], saved: &mut Vec<Array>) -> Result<Vec<Array>>;

    /// From the gradient of each output, that of each input in its shape, or `None` for zero.
    fn backward(&self, gradients: &[Array], saved: &[Array]) -> Result<Vec<Option<Array>>>;

    /// Calls the function, as one step of the tape.
    fn apply(self, inputs: &[&Array]) -> Result<Vec<Array>> {
        SharedFunction(Arc::new(self)).run(inputs)
    }
}

/// A user's function, which the tape and any symbol that is made from it share.
struct SharedFunction<F>(Arc<F>);

impl<F> Clone for SharedFunction<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<F: Function> Operation for SharedFunction<F> {
    fn name(&self) -> &'static str {
        NAME
    }

    fn parameters(&self) -> Option<Parameters> {
        None
    }

    fn run(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        let trace = Trace::begin(inputs.iter().copied()).filter(Trace::is_on_tape);
        let mut saved = Vec::new();
        let mut outputs = unrecorded(|| self.0.forward(inputs, &mut saved))?;
        if is_recording() {
            let function = self.0.clone();
            let backward =
                move |gradients: &[Array], saved: &[Array]| function.backward(gradients, saved);
            record_function(inputs, &mut outputs, &saved, Box::new(backward))?;
        }
        if let Some(trace) = trace {
            trace.finish(self.clone(), &outputs);
        }
        Ok(outputs)
    }

    fn is_repeatable(&self) -> bool {
        false
    }
}

const NAME: &str = "Function";

type UsersGradient = dyn Fn(&[Array], &[Array]) -> Result<Vec<Option<Array>>> + Send + Sync;

/// The part of [`Function::apply`] that follows `forward`, for a front end that has run that itself.
pub fn record_function(
    inputs: &[&Array],
    outputs: &mut [Array],
    saved: &[Array],
    backward: Box<UsersGradient>,
) -> Result<()> {
    outputs
        .iter()
        .chain(saved)
        .try_for_each(|array| array.check_exists(NAME))?;
    let count = inputs.len();
    tape::enter(NAME, inputs, outputs, |entry, _| {
        entry.gradients(&saved.iter().collect::<Vec<_>>(), move |pass, saved| {
            pass.settle()?;
// Copies, since the user may write to either and other nodes may share them.
            let copies = |arrays: &mut dyn Iterator<Item = &Array>| arrays.map(Array::copy).collect::<Result<Vec<_>>>();
            let gradients = backward(&copies(&mut pass.output_grads())?, &copies(&mut saved.iter())?)?;
            let given = gradients.len();
            ensure!(given == count, Value, "`backward` must return one gradient for each of the {count} input arrays, not {given}");
            for (input, gradient) in gradients.into_iter().enumerate() {
                if let Some((gradient, (shape, dtype))) = gradient.zip(pass.describe(input)) {
                    let fitted = gradient.new_result(shape, dtype)?;
                    fitted.assign(&gradient).map_err(|error| error!(Shape, "the gradient of input {input} does not fit: {}", error.message()))?;
                    pass.add_grad(input, fitted)?;
                }
            }
            Ok(())
        });
    })
}
