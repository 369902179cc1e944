//! What all the optimisers share: their trait, and the state that they keep for each parameter.

use ndweave_layout::{Result, Storage, ensure, error};

use super::update::sum_of_squares;
use crate::autograd::Backward;
use crate::ops::composite::{check_floats, composite};
use crate::ops::on_behalf_of;
use crate::{Array, tape};

/// Moves parameters in place against their gradients.
///
/// ```
/// # use ndweave_array::{*, optim::*};
/// let w = Array::zeros(&[], DType::F32)?;
/// w.attach_grad()?;
/// let mut sgd = Sgd::new([w.clone()], 0.25)?;
/// let loss = || autograd::record(|| (&w - 4).square());
/// sgd.backward_step(&loss()?)?;
/// assert_eq!(w.item::<f32>()?, 2.);
///
/// // The same in two calls, between which the gradients can be read or changed.
/// loss()?.backward()?;
/// sgd.step()?;
/// assert_eq!(w.item::<f32>()?, 3.);
/// # Ok::<(), Error>(())
/// ```
pub trait Optimiser {
    /// Takes a step with the gradients that the parameters hold.
    ///
    /// A backward pass overwrites gradients, so they need not be zeroed between steps. But it leaves
    /// alone those of parameters that the loss does not depend on. For a model that skips some,
    /// call [`Optimiser::zero_grad`] before each pass, or use [`Optimiser::backward_step`].
    fn step(&mut self) -> Result<()>;

    /// Takes a step with the gradients of `loss`, and frees its tape. The gradients are not stored in
    /// the parameters, and are zero for those that the loss does not depend on.
    fn backward_step(&mut self, loss: &Array) -> Result<()>;

    /// Fills the parameters' gradients with zeros.
    fn zero_grad(&self) -> Result<()>;

    /// The learning rate of the next step.
    fn learning_rate(&self) -> f64;

    /// Changes the learning rate, which must be finite and not negative.
    fn set_learning_rate(&mut self, learning_rate: f64) -> Result<()>;

    /// The number of steps so far.
    fn steps(&self) -> usize;

    /// Handles to the arrays of its state, parameter by parameter. A checkpoint saves these and
    /// [`Optimiser::steps`].
    fn state(&self) -> Vec<Array>;

    /// Resumes from the [`Optimiser::steps`] and [`Optimiser::state`] of an optimiser of the same kind
    /// and options, for parameters of the same shapes and dtypes.
    fn restore(&mut self, steps: usize, state: &[Array]) -> Result<()>;
}

/// What tells one optimiser from another. The structs of options implement it.
pub(super) trait Algorithm: Copy {
    const NAME: &'static str;

    fn check(&self) -> Result<()>;

    /// How many arrays of state each parameter has. They start as zeros.
    fn states(&self) -> usize;

    /// The weights after the step with this number, which counts from 1.
    fn update(&self, step: usize, weight: &Array, grad: &Array, state: &[Array]) -> Result<Array>;
}

/// A parameter and its state.
#[derive(Debug)]
struct Slot {
    parameter: Array,
    /// A `float32` copy of a 16-bit parameter, in which steps too small for 16 bits still add up.
    master: Option<Array>,
    state: Vec<Array>,
}

impl Slot {
    fn new(parameter: Array, states: usize) -> Result<Self> {
        gradient_of(&parameter)?;
        check_floats(&parameter, "parameters")?;
        let wide = parameter.dtype().wide();
        let master = (wide != parameter.dtype())
            .then(|| parameter.astype(wide))
            .transpose()?;
        let state = (0..states)
            .map(|_| Array::zeros(parameter.shape(), wide))
            .collect::<Result<_>>()?;
        Ok(Self {
            parameter,
            master,
            state,
        })
    }

    /// The weights to step from. An element that the user has overwritten since the last step, for
    /// example by loading a checkpoint, no longer matches its master copy, and replaces it.
    fn weights(&self) -> Result<Array> {
        let Some(master) = &self.master else {
            return Ok(self.parameter.clone());
        };
        let is_unchanged = master.astype(self.parameter.dtype())?.eq(&self.parameter)?;
        is_unchanged.select(master, &self.parameter)
    }
}

fn gradient_of(parameter: &Array) -> Result<Array> {
    parameter.grad().ok_or_else(|| {
        error!(Value, "{parameter:?} has no gradient; call `attach_grad` on it, or leave it out of the parameters")
    })
}

/// The parameters without repeats, so that tied weights count once.
fn distinct(parameters: impl IntoIterator<Item = Array>) -> Vec<Array> {
    let mut distinct = Vec::<Array>::new();
    for parameter in parameters {
        if !distinct.iter().any(|other| other.is_same_view(&parameter)) {
            distinct.push(parameter);
        }
    }
    distinct
}

/// An algorithm, with the parameters that it trains.
#[derive(Debug)]
pub(super) struct Training<A> {
    pub options: A,
    pub steps: usize,
    slots: Vec<Slot>,
}

impl<A: Algorithm> Training<A> {
    /// Runs `body` unrecorded, so that an optimiser also works inside `autograd::record`.
    fn named<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
        tape::unrecorded(body).map_err(|error| error.named(A::NAME))
    }

    pub fn new(parameters: impl IntoIterator<Item = Array>, options: A) -> Result<Self> {
        let parameters = distinct(parameters);
        Self::named(|| {
            options.check()?;
            ensure!(
                !parameters.is_empty(),
                Value,
                "there are no parameters to optimise"
            );
            let slot = |parameter: &Array| {
                composite(A::NAME, &[parameter], || {
                    Slot::new(parameter.clone(), options.states())
                })
            };
            let slots = parameters.iter().map(slot).collect::<Result<_>>()?;
            Ok(Self {
                options,
                steps: 0,
                slots,
            })
        })
    }

    pub fn set_options(&mut self, options: A) -> Result<()> {
        Self::named(|| options.check()).map(|()| self.options = options)
    }

    fn parameters(&self) -> impl Iterator<Item = &Array> {
        self.slots.iter().map(|slot| &slot.parameter)
    }

    pub fn step(&mut self) -> Result<()> {
        let gradients = Self::named(|| self.parameters().map(gradient_of).collect())?;
        self.apply(gradients)
    }

    pub fn backward_step(&mut self, loss: &Array) -> Result<()> {
        let parameters: Vec<_> = self.parameters().collect();
        let gradients = Backward::new().head(loss).grad(&parameters)?;
        self.apply(gradients)
    }

    fn apply(&mut self, gradients: Vec<Array>) -> Result<()> {
        self.steps = self.steps.saturating_add(1);
        let update = |(slot, grad): (&Slot, Array)| {
            let grad = grad.into_storage(Storage::Dense)?;
            let weights = self
                .options
                .update(self.steps, &slot.weights()?, &grad, &slot.state)?;
            slot.master
                .iter()
                .chain([&slot.parameter])
                .try_for_each(|target| target.assign(&weights))
        };
        Self::named(|| {
            on_behalf_of(A::NAME, || {
                self.slots.iter().zip(gradients).try_for_each(update)
            })
        })
    }

    pub fn zero_grad(&self) -> Result<()> {
        Self::named(|| {
            self.parameters()
                .try_for_each(|parameter| gradient_of(parameter)?.assign(0))
        })
    }

    pub fn state(&self) -> Vec<Array> {
        let arrays = self
            .slots
            .iter()
            .flat_map(|slot| slot.state.iter().chain(&slot.master));
        arrays.cloned().collect()
    }

    pub fn restore(&mut self, steps: usize, state: &[Array]) -> Result<()> {
        let own = self.state();
        Self::named(|| {
            ensure!(
                own.iter()
                    .map(Array::shape)
                    .eq(state.iter().map(Array::shape)),
                Shape,
                "the state must be arrays like {own:?}, not {state:?}"
            );
            own.iter()
                .zip(state)
                .try_for_each(|(own, saved)| own.assign(saved.to_device(own.device())?))
        })?;
        self.steps = steps;
        Ok(())
    }
}

/// Scales the gradients of `parameters` in place so that their joint L2 norm is at most `max_norm`,
/// and returns the norm before. It waits for nothing. The parameters must be on one device.
///
/// ```
/// # use ndweave_array::{*, optim::*};
/// let w = Array::from_slice(&[3f32, 4.], &[2])?;
/// w.attach_grad()?;
/// autograd::record(|| w.square())?.backward()?;
/// assert_eq!(clip_grad_norm([w.clone()], 5.0)?.item::<f32>()?, 10.);
/// assert_eq!(w.grad().unwrap().to_vec::<f32>()?, [3., 4.]);
/// # Ok::<(), Error>(())
/// ```
pub fn clip_grad_norm(parameters: impl IntoIterator<Item = Array>, max_norm: f64) -> Result<Array> {
    let clip = || {
        ensure!(
            max_norm > 0.0,
            Value,
            "`max_norm` must be positive, not {max_norm}"
        );
        let gradients = distinct(parameters)
            .iter()
            .map(gradient_of)
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            !gradients.is_empty(),
            Value,
            "there are no parameters to clip"
        );
        let sums = gradients
            .iter()
            .map(sum_of_squares)
            .collect::<Result<Vec<_>>>()?;
        let norm = Array::stack(&sums, 0)?.sum(..)?.sqrt()?;
        let excess = norm.div(max_norm)?.maximum(1)?;
        gradients
            .iter()
            .try_for_each(|gradient| gradient.div_assign(&excess))?;
        Ok(norm)
    };
    tape::unrecorded(clip).map_err(|error: crate::Error| error.named("clip_grad_norm"))
}
