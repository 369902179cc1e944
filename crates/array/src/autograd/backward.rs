//! Starting a backward pass, and delivering its gradients.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ndweave_layout::{Result, Tuple, ensure};
use rustc_hash::FxHashMap;

use super::engine::{Head, anchor, differentiate};
use super::{GradReq, not_a_variable};
use crate::Array;
use crate::array::grad_mode::Scope;
use crate::array::{quietly, sparse_operator};
use crate::elementwise;
use crate::runtime::op_scope;
use crate::tape::{self, unrecorded};

/// A backward pass, from one or more heads.
///
/// ```
/// # use ndweave_array::{*, autograd::*};
/// let x = Array::full(&[], 2, DType::F64)?;
/// x.attach_grad()?;
/// let cube = record(|| x.pow(3))?;
/// let slope = Backward::new().head(&cube).create_graph(true).grad(&[&x])?.remove(0);
/// assert_eq!(slope.item::<f64>()?, 12.);
///
/// let ten = x.full_like(10)?;
/// Backward::new().head_with_grad(&slope, &ten).retain_graph(true).train_mode(false).run()?;
/// assert_eq!(x.grad().unwrap().item::<f64>()?, 120.);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Backward {
    heads: Vec<(Array, Option<Array>)>,
    retain_graph: Option<bool>,
    create_graph: bool,
    predicts: bool,
}

impl Backward {
    /// A pass with no head yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a head whose gradient is all ones.
    pub fn head(mut self, head: &Array) -> Self {
        self.heads.push((head.clone(), None));
        self
    }

    /// Adds a head, with a gradient of its shape.
    pub fn head_with_grad(mut self, head: &Array, gradient: &Array) -> Self {
        self.heads.push((head.clone(), Some(gradient.clone())));
        self
    }

    /// Keeps the tape for another pass. By default it is kept only with `create_graph`.
    pub fn retain_graph(self, retain: bool) -> Self {
        Self {
            retain_graph: Some(retain),
            ..self
        }
    }

    /// Records the pass, so that what [`Backward::grad`] returns can be differentiated.
    pub fn create_graph(self, create_graph: bool) -> Self {
        Self {
            create_graph,
            ..self
        }
    }

    /// What [`is_training`](super::is_training) says during the pass, which is true by default. Operators go by the mode
    /// in which they were recorded.
    pub fn train_mode(self, training: bool) -> Self {
        Self {
            predicts: !training,
            ..self
        }
    }

    /// Writes or adds the gradient of every variable that the heads depend on.
    pub fn run(&self) -> Result<()> {
        let _scope = Scope::enter(self.create_graph, !self.predicts);
        let heads = self.with_output_grads("backward")?;
        let mut reached = op_scope::within(|| differentiate(&heads, None, self.retains()))
            .map_err(|error| error.named("backward"))?;
        unrecorded(|| {
            // A head's gradient may itself be one of the arrays that are about to be written.
            let is_given = |gradient: &&mut Array| {
                self.heads
                    .iter()
                    .flat_map(|head| &head.1)
                    .any(|output_grad| output_grad.shares_buffer(gradient))
            };
            for gradient in reached
                .iter_mut()
                .flat_map(|(_, gradient)| gradient)
                .filter(is_given)
            {
                *gradient = gradient.copy()?;
            }
            for (node, gradient) in reached {
                let Some(variable) = node.variable() else {
                    continue;
                };
                match (variable.request, gradient) {
                    (GradReq::Write, Some(gradient)) => variable.gradient.assign(gradient)?,
                    (GradReq::Write, None) => variable.gradient.fill(0)?,
                    (_, Some(gradient)) => quietly(|| variable.gradient.accumulate(&gradient))?,
                    (_, None) => {}
                }
                variable.version.fetch_add(1, Ordering::Relaxed);
            }
            Ok(())
        })
    }

    /// Returns the gradients of these variables, and leaves their `grad` arrays alone.
    pub fn grad(&self, variables: &[&Array]) -> Result<Vec<Array>> {
        let _scope = Scope::enter(self.create_graph, !self.predicts);
        let node_of = |&array: &&Array| {
            array
                .grad()
                .and(array.variable_node())
                .ok_or_else(|| not_a_variable(array).named("grad"))
        };
        let nodes = variables.iter().map(node_of).collect::<Result<Vec<_>>>()?;
        let heads = self.with_output_grads("grad")?;
        let reached = op_scope::within(|| differentiate(&heads, Some(&nodes), self.retains()))
            .map_err(|error| error.named("grad"))?;
        // A gradient has a derivative for every variable, even for those that it does not involve.
        let involved = reached.iter().map(|(node, _)| node).chain(&nodes);
        let anchor = anchor(involved.cloned())?;
        let reached: FxHashMap<_, _> = reached
            .into_iter()
            .map(|(node, gradient)| (Arc::as_ptr(&node), gradient))
            .collect();
        // Each gradient is stored as its variable's `grad` array is.
        let model = |variable: &Array| variable.grad().unwrap_or_else(|| variable.clone());
        let gradient_of = |(node, variable): (_, &&Array)| match reached.get(&Arc::as_ptr(node)) {
            Some(Some(gradient)) => {
                let copy = || {
                    gradient
                        .to_device(variable.device())?
                        .into_storage_of(&model(variable))
                };
                elementwise::traced_copy(gradient, || {
                    tape::record("grad", &[gradient, &anchor], copy, |entry, _| {
                        entry.gradient(0, [], |output_grad, []| Ok(output_grad.clone()));
                    })
                })
            }
            _ => tape::record(
                "grad",
                &[&anchor],
                || variable.zeros_stored_as(&model(variable)),
                |_, _| (),
            )
            .inspect(elementwise::trace_zeros),
        };
        nodes.iter().zip(variables).map(gradient_of).collect()
    }

    fn retains(&self) -> bool {
        self.retain_graph.unwrap_or(self.create_graph)
    }

    fn with_output_grads(&self, name: &'static str) -> Result<Vec<Head>> {
        let with_output_grads = |(array, given): &(Array, Option<Array>)| {
            let output_grad = given.clone().map_or_else(|| array.full_like(1), Ok)?;
            sparse_operator(name, &[array, &output_grad], || {
                ensure!(
                    given.is_some() || !array.dtype().is_complex(),
                    DType,
                    "a loss must be real, not {}; take `abs` or `real`, or give the head a gradient",
                    array.dtype()
                );
                let (needed, given) = (Tuple(array.shape()), Tuple(output_grad.shape()));
                ensure!(
                    array.shape() == output_grad.shape(),
                    Shape,
                    "a head of shape {needed} needs a gradient of that shape, not {given}"
                );
                Ok(Head {
                    array: array.clone(),
                    output_grad: output_grad.clone(),
                })
            })
        };
        self.heads.iter().map(with_output_grads).collect()
    }
}
