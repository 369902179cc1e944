//! Automatic differentiation: variables, the backward pass, and operators with a user's own gradient.
//!
//! It reads what the [tape](crate::tape) has recorded. A backward pass issues ordinary operators, so they
//! fuse like any others, and can be recorded in their turn for higher derivatives.

mod accumulate;
mod arrivals;
mod backward;
mod engine;
mod function;
mod products;

pub use arrivals::{Arrival, arrival, watch_arrivals};
pub use backward::Backward;
pub use function::{Function, record_function};

use ndweave_layout::{Result, Tuple, ensure, error, rules};

use crate::Array;
use crate::array::grad_mode::Scope;
use crate::array::{AutogradMeta, sparse_operator};
use crate::tape::{self, Variable};
pub use crate::tape::{GradReq, is_recording, is_training, set_recording, set_training};

/// Runs `body` with recording and training on.
///
/// ```
/// # use ndweave_array::*;
/// let x = Array::full(&[], 3, DType::F32)?;
/// x.attach_grad()?;
/// autograd::record(|| &x * &x).backward()?;
/// assert_eq!(x.grad().unwrap().item::<f32>()?, 6.);
/// # Ok::<(), Error>(())
/// ```
pub fn record<R>(body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(true, true);
    body()
}

/// Runs `body` with recording and training off. What it computes is a constant.
///
/// ```
/// # use ndweave_array::autograd::*;
/// assert!(!record(|| pause(|| is_recording() || is_training())));
/// ```
pub fn pause<R>(body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(false, false);
    body()
}

/// Runs `body` with training on, and recording as it is.
///
/// ```
/// # use ndweave_array::autograd::*;
/// assert!(train_mode(|| is_training() && !is_recording()));
/// assert!(record(|| predict_mode(|| is_recording() && !is_training())));
/// ```
pub fn train_mode<R>(body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(is_recording(), true);
    body()
}

/// Runs `body` with training off, and recording as it is. See [`train_mode`].
pub fn predict_mode<R>(body: impl FnOnce() -> R) -> R {
    let _scope = Scope::enter(is_recording(), false);
    body()
}

/// Gradients.
impl Array {
    /// Makes this array a variable, with a new gradient of zeros, in its own storage type, that each
    /// backward pass overwrites.
    /// How it was computed is forgotten. Its clones are the same variable, and its views are not.
    /// See [`record`] for an example.
    pub fn attach_grad(&self) -> Result<()> {
        sparse_operator("attach_grad", &[self], || {
            self.mark_variable(&self.zeros_stored_as(self)?, GradReq::Write)
        })
    }

    /// Makes this array a variable whose gradient goes to `gradient`, which has its shape.
    ///
    /// ```
    /// # use ndweave_array::{*, autograd::*};
    /// let (x, total) = (Array::ones(&[1], DType::F32)?, Array::full(&[1], 10, DType::F32)?);
    /// x.mark_variable(&total, GradReq::Add)?;
    /// record(|| &x * 3).backward()?;
    /// assert_eq!(total.item::<f32>()?, 13.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mark_variable(&self, gradient: &Self, request: GradReq) -> Result<()> {
        sparse_operator("mark_variable", &[self, gradient], || {
            let (needed, given) = (Tuple(self.shape()), Tuple(gradient.shape()));
            ensure!(
                self.shape() == gradient.shape(),
                Shape,
                "a variable of shape {needed} cannot have a gradient of shape {given}"
            );
            let repeats = self.layout().repeats_elements() || gradient.layout().repeats_elements();
            ensure!(
                !repeats,
                Value,
                "a broadcast view repeats elements, so it cannot be a variable or a gradient; use a copy"
            );
            ensure!(
                self.dtype() != crate::DType::Bool,
                DType,
                "a bool array has no gradient; convert it with `astype`"
            );
            let gradient = gradient.with_autograd_meta(AutogradMeta::default());
            self.become_variable(Variable {
                gradient,
                request,
                version: 0.into(),
                extension: Default::default(),
            });
            Ok(())
        })
    }

    /// The array that receives this variable's gradient. See [`record`].
    pub fn grad(&self) -> Option<Self> {
        let node = self.variable_node()?;
        let variable = node
            .variable()
            .filter(|variable| variable.request != GradReq::Null)?;
        // The variable owns this buffer, so a write recorded on the buffer would own itself.
        Some(variable.gradient.detach())
    }

    /// Writes the gradient of this array's sum to the variables that it depends on, and frees the
    /// tape. [`Backward`] has the options.
    pub fn backward(&self) -> Result<()> {
        Backward::new().head(self).run()
    }

    /// A copy whose gradient with respect to this array is zero. See [`Array::detach`].
    pub fn stop_gradient(&self) -> Result<Self> {
        sparse_operator("stop_gradient", &[self], || {
            let copy = || tape::record("stop_gradient", &[self], || self.copy(), |_, _| ());
            tape::traced(|| StopGradient {}, &[self], copy)
        })
    }
}

/// Copies `values` into the array that receives a variable's gradient.
pub fn assign_grad(variable: &Array, values: &Array) -> Result<()> {
    sparse_operator("grad", &[variable, values], || {
        let gradient = variable.grad().ok_or_else(|| not_a_variable(variable))?;
        rules::same(gradient.shape(), values.shape())?;
        match gradient.is_same_view(values) {
            true => Ok(()),
            false => tape::unrecorded(|| gradient.assign(values)),
        }
    })
}

pub(crate) fn not_a_variable(array: &Array) -> crate::Error {
    error!(
        Value,
        "{array:?} is not a variable; call `attach_grad` on it before recording"
    )
}

tape::operations! {
    /// See [`Array::stop_gradient`].
    StopGradient = "stop_gradient" {} => |[x]| x.stop_gradient();
}

/// The values of `array` as a constant, for an operator that is composed of others. Unlike the
/// result of [`Array::detach`], which a recorded graph takes as an input, they follow `array` there.
pub fn constant(array: &Array) -> Result<Array> {
    if !tape::is_recording() {
        return Ok(array.detach());
    }
    let copy = || tape::unrecorded(|| array.copy());
    tape::traced(|| StopGradient {}, &[array], copy)
}
