//! A symbol that is bound to arrays.

use std::sync::{Arc, Mutex, PoisonError};

use ndweave_array::autograd::{self, Backward, GradReq};
use ndweave_array::{Array, Device, Storage, current_device, tape, with_device};
use ndweave_layout::{Result, Tuple, ensure, error};

use super::graph::Graph;
use super::infer::{Aspect, infer};
use super::{CachedOp, Symbol, abridged, by_name};
use crate::Meta;

/// Where an argument's gradient goes, and how.
type Gradient = Option<(Array, GradReq)>;

/// A symbol with arrays for its variables, their gradients and its outputs.
///
/// ```
/// # use ndweave_array::{*, autograd::GradReq}; use ndweave_mxnet::*;
/// let net = Symbol::apply("square", "y", &[&Symbol::variable("x")], &[])?;
/// let executor = net.simple_bind(&[("x", Meta::known(&[2], DType::F32))], |_| GradReq::Write)?;
/// executor.arguments()[0].fill(3)?;
/// assert_eq!(executor.forward(true)?[0].to_vec::<f32>()?, [9., 9.]);
/// executor.backward(&[])?;
/// assert_eq!(executor.gradients()[0].unwrap().to_vec::<f32>()?, [6., 6.]);
///
/// let smaller = executor.reshape(&[("x", &[1])], false, false)?;
/// assert!(smaller.arguments()[0].shares_buffer(&executor.arguments()[0]));
/// assert!(smaller.outputs()[0].shape() == [1] && smaller.auxiliary_states().is_empty());
///
/// let bound = net.bind(&[Array::ones(&[3], DType::F32)?], &[None], &[])?;
/// assert_eq!(bound.forward(false)?[0].shape(), [3]);
/// # Ok::<(), Error>(())
/// ```
pub struct Executor {
    plan: Arc<CachedOp>,
    device: Device,
    arguments: Vec<Array>,
    gradients: Vec<Gradient>,
    states: Vec<Array>,
    /// The arrays in the plan's order. Those with a gradient are variables of their own.
    inputs: Vec<Array>,
    latest: Mutex<Latest>,
}

#[derive(Default)]
struct Latest {
    outputs: Vec<Array>,
    /// The outputs on the tape, until a backward pass has used it up.
    heads: Option<Vec<Array>>,
    is_training: bool,
}

/// `arguments` and `states` together, in the order of the graph's variables.
fn interleaved<T: Clone>(graph: &Graph, arguments: &[T], states: &[T]) -> Vec<T> {
    let places = graph.arguments_and_states();
    let mut all: Vec<_> = places
        .0
        .iter()
        .zip(arguments)
        .chain(places.1.iter().zip(states))
        .collect();
    all.sort_by_key(|(place, _)| **place);
    all.into_iter().map(|(_, item)| item.clone()).collect()
}

/// An array of zeros that takes no memory until it is used.
fn blank(meta: &Meta, storage: Storage) -> Option<Result<Array>> {
    let (shape, dtype) = (meta.shape.known()?, meta.dtype?);
    Some(match storage {
        Storage::Dense => Array::empty(&shape, dtype),
        _ => Array::zeros_in(&shape, dtype, storage),
    })
}

/// Whether every use of a variable gives it a row-sparse gradient.
fn has_sparse_gradient(graph: &Graph, value: usize, storage_of: impl Fn(usize) -> Storage) -> bool {
    let is_sparse = |&reader: &usize| {
        let (node, inputs) = (&graph.nodes[reader], &graph.inputs[reader]);
        inputs.get(1) == Some(&value)
            && match node.operator() {
                "dot" => {
                    storage_of(inputs[0]) == Storage::Csr
                        && node.attribute("transpose_b") == Some(false)
                }
                name => {
                    name == "_contrib_SparseEmbedding"
                        || node.attribute("sparse_grad") == Some(true)
                }
            }
    };
    !graph.readers[value].is_empty() && graph.readers[value].iter().all(is_sparse)
}

impl Symbol {
    /// Binds arrays to the arguments and the auxiliary states, in the order in which they are
    /// listed. Each argument has an array for its gradient, or none. See [`Executor`].
    pub fn bind(
        &self,
        arguments: &[Array],
        gradients: &[Gradient],
        auxiliary_states: &[Array],
    ) -> Result<Executor> {
        Executor::new(
            Arc::new(CachedOp::new(self)?),
            arguments.to_vec(),
            gradients.to_vec(),
            auxiliary_states.to_vec(),
        )
    }

    /// Binds new zeros, whose shapes and dtypes follow from what is `known`. An argument gets a
    /// gradient as `request` says for its name. See [`Executor`].
    pub fn simple_bind(
        &self,
        known: &[(&str, Meta)],
        request: impl Fn(&str) -> GradReq,
    ) -> Result<Executor> {
        self.simple_bind_in(known, &[], &request)
    }

    /// As [`Symbol::simple_bind`], with storage types for some variables.
    #[doc(hidden)]
    pub fn simple_bind_in(
        &self,
        known: &[(&str, Meta)],
        storages: &[(&str, Storage)],
        request: &dyn Fn(&str) -> GradReq,
    ) -> Result<Executor> {
        let plan = Arc::new(CachedOp::new(self)?);
        let (graph, variables) = (&plan.graph, plan.graph.variables());
        let names = graph.names(&variables);
        let named = |error: ndweave_layout::Error| error.named("simple_bind");
        let mut inference = infer(graph, &by_name(&names, known).map_err(named)?, Aspect::Both)?;
        inference.assume_floats()?;
        let mut storage = vec![Storage::Dense; graph.makers.len()];
        for (&value, given) in variables
            .iter()
            .zip(by_name(&names, storages).map_err(named)?)
        {
            storage[value] = given.copied().unwrap_or(graph.maker(value).declared()?.1);
        }
        let unknown = variables
            .iter()
            .filter(|&&value| !inference.values[value].shape.shape_is_known());
        let unknown: Vec<_> = unknown
            .map(|&it| format!("{} {}", graph.maker(it).name, inference.values[it].shape))
            .collect();
        if !unknown.is_empty() {
            return Err(named(error!(
                Shape,
                "these shapes cannot be inferred, so give them: {}",
                abridged(&unknown)
            )));
        }
        let zeros = |value: usize, storage| {
            blank(&inference.values[value], storage).unwrap_or_else(|| Ok(Array::none()))
        };
        let all = |values: &[usize]| {
            values
                .iter()
                .map(|&value| zeros(value, storage[value]))
                .collect::<Result<Vec<_>>>()
        };
        let gradient = |&value: &usize| match request(&graph.maker(value).name) {
            GradReq::Null => Ok(None),
            request => {
                let is_sparse = has_sparse_gradient(graph, value, |it| storage[it]);
                Ok(Some((
                    zeros(
                        value,
                        if is_sparse {
                            Storage::RowSparse
                        } else {
                            storage[value]
                        },
                    )?,
                    request,
                )))
            }
        };
        let (arguments, states) = graph.arguments_and_states();
        let gradients = arguments.iter().map(gradient).collect::<Result<_>>()?;
        Executor::new(plan.clone(), all(&arguments)?, gradients, all(&states)?)
    }
}

impl Executor {
    fn new(
        plan: Arc<CachedOp>,
        arguments: Vec<Array>,
        mut gradients: Vec<Gradient>,
        states: Vec<Array>,
    ) -> Result<Self> {
        let graph = &plan.graph;
        let (argument_values, state_values) = graph.arguments_and_states();
        let counts = [arguments.len(), gradients.len(), states.len()];
        ensure!(
            counts
                == [
                    argument_values.len(),
                    argument_values.len(),
                    state_values.len()
                ],
            Value,
            "bind: the symbol has {} arguments and {} auxiliary states, but the numbers of arguments, gradients and states are {}",
            argument_values.len(),
            state_values.len(),
            Tuple(&counts)
        );
        let mut variables: Vec<Array> = Vec::new();
        let mut by_name = rustc_hash::FxHashMap::<&str, usize>::default();
        for (at, (argument, &value)) in arguments.iter().zip(&argument_values).enumerate() {
            let node = graph.maker(value);
            gradients[at].take_if(|(_, request)| *request == GradReq::Null);
            // Two variables of one name that are bound to one array add up their gradients.
            let first = *by_name.entry(&node.name).or_insert(at);
            if first < at && arguments[first].is_same_view(argument) {
                variables.push(variables[first].clone());
                continue;
            }
            variables.push(argument.detach());
            if let Some((gradient, request)) = &gradients[at] {
                variables[at]
                    .mark_variable(gradient, *request)
                    .map_err(|error| node.blame(error))?;
            }
        }
        let inputs = interleaved(
            graph,
            &variables,
            &states.iter().map(Array::detach).collect::<Vec<_>>(),
        );
        let given: Vec<_> = inputs.iter().map(Meta::from).collect();
        let inference = infer(
            graph,
            &given.iter().map(Some).collect::<Vec<_>>(),
            Aspect::Both,
        )?;
        let output = |&value: &usize| {
            blank(&inference.values[value], Storage::Dense).unwrap_or_else(|| Ok(Array::none()))
        };
        let outputs = graph.heads.iter().map(output).collect::<Result<_>>()?;
        Ok(Self {
            latest: Mutex::new(Latest {
                outputs,
                ..Latest::default()
            }),
            device: current_device(),
            plan,
            arguments,
            gradients,
            states,
            inputs,
        })
    }

    fn latest(&self) -> std::sync::MutexGuard<'_, Latest> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The arrays of the arguments. Writing them changes what the next pass reads.
    pub fn arguments(&self) -> &[Array] {
        &self.arguments
    }

    /// The array that receives each argument's gradient, if it has one.
    pub fn gradients(&self) -> Vec<Option<&Array>> {
        self.gradients
            .iter()
            .map(|it| it.as_ref().map(|(array, _)| array))
            .collect()
    }

    /// The arrays of the auxiliary states.
    pub fn auxiliary_states(&self) -> &[Array] {
        &self.states
    }

    /// The arrays that each forward pass overwrites.
    pub fn outputs(&self) -> Vec<Array> {
        self.latest().outputs.clone()
    }

    fn run(&self, records: bool, is_training: bool) -> Result<Vec<Array>> {
        let inputs: Vec<_> = self.inputs.iter().collect();
        with_device(self.device, || {
            tape::in_mode(records, is_training, || self.plan.call(&inputs))
        })
    }

    /// Computes the outputs, with operators such as dropout in training mode or not.
    pub fn forward(&self, is_training: bool) -> Result<Vec<Array>> {
        // Bound to a name, so that it is dropped after the lock is released.
        let earlier = self.latest().heads.take();
        drop(earlier);
        let records = is_training && self.gradients.iter().any(Option::is_some);
        let (results, mut outputs) = (self.run(records, is_training)?, self.outputs());
        for (output, result) in outputs.iter_mut().zip(&results) {
            let fits = |it: &Array| {
                (
                    it.shape().to_vec(),
                    it.dtype(),
                    it.storage(),
                    it.device(),
                    it.is_none(),
                )
            };
            match fits(output) == fits(result) {
                true => autograd::pause(|| output.assign(result))?,
                false => *output = autograd::pause(|| result.copy())?,
            }
        }
        let latest = Latest {
            outputs: outputs.clone(),
            heads: records.then_some(results),
            is_training,
        };
        let _earlier = std::mem::replace(&mut *self.latest(), latest);
        Ok(outputs)
    }

    /// Computes the gradients, from those of the first outputs. The others count as ones.
    ///
    /// If the last forward pass was not for training, or a backward pass has followed it, it is
    /// run again, which spares inference and ordinary training the memory of a kept tape.
    pub fn backward(&self, head_gradients: &[&Array]) -> Result<()> {
        let (given, count) = (head_gradients.len(), self.plan.graph.heads.len());
        ensure!(
            given <= count,
            Value,
            "backward: there are {given} gradients for {count} outputs"
        );
        if self.gradients.iter().all(Option::is_none) {
            return Ok(());
        }
        let retains = self
            .plan
            .graph
            .nodes
            .iter()
            .any(|node| !node.is_repeatable());
        let (heads, is_training) = {
            let mut latest = self.latest();
            (
                if retains {
                    latest.heads.clone()
                } else {
                    latest.heads.take()
                },
                latest.is_training,
            )
        };
        let heads = heads.map_or_else(|| self.run(true, is_training), Ok)?;
        let is_on_tape = |(_, head): &(usize, &Array)| autograd::record(|| tape::watches([*head]));
        let add = |pass: Backward, (at, head)| match head_gradients.get(at) {
            Some(&gradient) => pass.head_with_grad(head, gradient),
            None => pass.head(head),
        };
        let pass = heads
            .iter()
            .enumerate()
            .filter(is_on_tape)
            .fold(Backward::new(), add);
        pass.retain_graph(retains).train_mode(is_training).run()
    }

    /// An executor for other shapes, on the same memory as far as that is large enough.
    ///
    /// An array that is not among `shapes` may change its shape only with `partial_shaping`, and an
    /// array may grow, into new zeros, only with `allow_up_sizing`.
    pub fn reshape(
        &self,
        shapes: &[(&str, &[usize])],
        partial_shaping: bool,
        allow_up_sizing: bool,
    ) -> Result<Self> {
        let graph = &self.plan.graph;
        let names = graph.names(&graph.variables());
        let known: Vec<_> = shapes
            .iter()
            .map(|&(name, shape)| {
                (
                    name,
                    Meta {
                        shape: shape.into(),
                        dtype: None,
                    },
                )
            })
            .collect();
        let given = by_name(&names, &known).map_err(|error| error.named("reshape"))?;
        let inference = infer(graph, &given, Aspect::Shapes)?;
        let reshaped = |old: &Array, value: usize| {
            let (node, new) = (graph.maker(value), inference.values[value].shape.known());
            let Some(new) = new.filter(|new| **new != *old.shape()) else {
                return Ok(old.clone());
            };
            let refuse = |way_out: &str| {
                let (old, new) = (Tuple(old.shape()), Tuple(&new));
                Err(error!(
                    Shape,
                    "{:?} would go from the shape {old} to {new}; pass {way_out}", node.name
                )
                .named("reshape"))
            };
            let grows = new.iter().product::<usize>() > old.size();
            if !partial_shaping && !shapes.iter().any(|(name, _)| *name == node.name) {
                refuse("that shape, or `partial_shaping`")
            } else if grows && !allow_up_sizing {
                refuse("`allow_up_sizing`")
            } else if grows || !old.is_contiguous() {
                with_device(old.device(), || {
                    Array::zeros_in(&new, old.dtype(), old.storage())
                })
            } else {
                old.reinterpret(&new, old.dtype())
            }
        };
        let all = |arrays: &[Array], values: &[usize]| {
            arrays
                .iter()
                .zip(values)
                .map(|(old, &value)| reshaped(old, value))
                .collect::<Result<Vec<_>>>()
        };
        let (arguments, states) = graph.arguments_and_states();
        let gradient = |(old, &value): (&Gradient, &usize)| {
            old.as_ref()
                .map(|(old, request)| Ok((reshaped(old, value)?, *request)))
                .transpose()
        };
        let gradients = self
            .gradients
            .iter()
            .zip(&arguments)
            .map(gradient)
            .collect::<Result<_>>()?;
        let (arguments, states) = (
            all(&self.arguments, &arguments)?,
            all(&self.states, &states)?,
        );
        with_device(self.device, || {
            Self::new(self.plan.clone(), arguments, gradients, states)
        })
    }
}
