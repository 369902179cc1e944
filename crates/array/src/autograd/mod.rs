//! The public face of the [tape](crate::tape).

mod backward;
mod function;

use std::sync::atomic::Ordering;

pub use backward::Backward;
pub use function::{Function, record_function};

use ndweave_layout::{Result, Tuple, ensure, error, rules};

use crate::Array;
use crate::sparse::operator;
use crate::tape::{self, Lineage, Scope, Variable};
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
        operator("attach_grad", &[self], || {
            self.mark_variable(&self.zeros_like_in(self.storage())?, GradReq::Write)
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
    /// assert!(x.has_fresh_grad());
    /// x.set_fresh_grad(false)?;
    /// assert!(!x.has_fresh_grad());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mark_variable(&self, gradient: &Self, request: GradReq) -> Result<()> {
        operator("mark_variable", &[self, gradient], || {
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
            let gradient = gradient.with_lineage(Lineage::default());
            self.become_variable(Variable {
                gradient,
                request,
                is_fresh: false.into(),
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

    /// Whether a backward pass has written this variable's gradient since the flag was cleared.
    /// See [`Array::mark_variable`].
    pub fn has_fresh_grad(&self) -> bool {
        let flag = || {
            Some(
                self.variable_node()?
                    .variable()?
                    .is_fresh
                    .load(Ordering::Relaxed),
            )
        };
        flag() == Some(true)
    }

    /// Sets the flag that [`Array::has_fresh_grad`] reads.
    pub fn set_fresh_grad(&self, is_fresh: bool) -> Result<()> {
        let set = || {
            self.variable_node()?
                .variable()
                .map(|variable| variable.is_fresh.store(is_fresh, Ordering::Relaxed))
        };
        set().ok_or_else(|| not_a_variable(self).named("set_fresh_grad"))
    }

    /// Writes the gradient of this array's sum to the variables that it depends on, and frees the
    /// tape. [`Backward`] has the options.
    pub fn backward(&self) -> Result<()> {
        Backward::new().head(self).run()
    }

    /// A view of the same elements that counts as a constant.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let x = Array::full(&[1], 3, DType::F32)?;
    /// x.attach_grad()?;
    /// autograd::record(|| Ok::<_, Error>(&x * x.detach() + x.stop_gradient()?))?.backward()?;
    /// assert_eq!(x.grad().unwrap().item::<f32>()?, 3.);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn detach(&self) -> Self {
        self.with_lineage(Lineage::detached())
    }

    /// A copy whose gradient with respect to this array is zero. See [`Array::detach`].
    pub fn stop_gradient(&self) -> Result<Self> {
        operator("stop_gradient", &[self], || {
            let copy = || tape::record("stop_gradient", &[self], || self.copy(), |_, _| ());
            tape::traced(|| StopGradient {}, &[self], copy)
        })
    }
}

/// Copies `values` into the array that receives a variable's gradient.
pub fn assign_grad(variable: &Array, values: &Array) -> Result<()> {
    operator("grad", &[variable, values], || {
        let gradient = variable.grad().ok_or_else(|| not_a_variable(variable))?;
        rules::same(gradient.shape(), values.shape())?;
        match gradient.is_same_view(values) {
            true => Ok(()),
            false => tape::unrecorded(|| gradient.assign(values)),
        }
    })
}

fn not_a_variable(array: &Array) -> crate::Error {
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
