//! A symbol that is bound to arrays.

use std::sync::{Arc, Mutex, PoisonError};

use ndweave_array::autograd::{self, Backward, GradReq};
use ndweave_array::sparse::quietly;
use ndweave_array::{Array, Device, Storage, current_device, tape, with_device};
use ndweave_layout::{Result, Tuple, ensure, error};
use rustc_hash::FxHashMap;

use crate::cached::Instances;
use crate::{Aspect, CachedOp, Graph, Meta, Monitor, Node, Operator, by_name, infer};

/// Where an argument's gradient goes, and how.
pub type GradientTarget = Option<(Array, GradReq)>;

/// A symbol with arrays for its variables, their gradients and its outputs.
pub struct Executor<O> {
    plan: Arc<CachedOp<O>>,
    instances: Instances<O>,
    device: Device,
    arguments: Vec<Array>,
    gradients: Vec<GradientTarget>,
    states: Vec<Array>,
    /// The arrays in the plan's order. Those with a gradient are variables of their own.
    inputs: Vec<Array>,
    latest: Mutex<Latest>,
}

/// What the last forward pass has left.
#[derive(Default)]
struct Latest {
    outputs: Vec<Array>,
    /// Its recorded results, until a backward pass frees their tape.
    pass: Option<ForwardPass>,
    is_training: bool,
}

/// A forward pass.
#[derive(Clone)]
struct ForwardPass {
    results: Vec<Array>,
    /// The operands of each loss that is a result, by node.
    losses: FxHashMap<usize, Vec<Array>>,
}

/// `arguments` and `states` together, in the order of the graph's variables.
fn interleaved<T: Clone>(graph: &Graph<impl Operator>, arguments: &[T], states: &[T]) -> Vec<T> {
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
pub(crate) fn blank(meta: &Meta, storage: Storage) -> Option<Result<Array>> {
    let (shape, dtype) = (meta.shape.known()?, meta.dtype?);
    Some(match storage {
        Storage::Dense => Array::empty(&shape, dtype),
        _ => Array::zeros_in(&shape, dtype, storage),
    })
}

/// Results that have the storage types of the true ones, if the graph can be run without effects.
fn trial_run<O: Operator>(plan: &CachedOp<O>, inputs: &[Array]) -> Option<Vec<Array>> {
    let nodes = plan.graph.nodes.iter().enumerate();
    let stand_ins = nodes
        .filter(|(_, node)| !node.operator.is_repeatable(false))
        .map(|(at, node)| Some((at, node.operator.stand_in()?)));
    let (stand_ins, inputs) = (stand_ins.collect::<Option<_>>()?, Vec::from_iter(inputs));
    quietly(|| autograd::pause(|| plan.call_with(&inputs, &stand_ins, &mut |_, _, _| Ok(())))).ok()
}

impl<O: Operator> Executor<O> {
    pub(crate) fn new(
        plan: Arc<CachedOp<O>>,
        arguments: Vec<Array>,
        mut gradients: Vec<GradientTarget>,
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
        let mut by_name = FxHashMap::<&str, usize>::default();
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
        // Only running the graph tells which outputs are sparse. Nothing waits for that trial run.
        let is_sparse = |node: &Arc<Node<O>>| node.operator.makes_sparse();
        let may_be_sparse =
            inputs.iter().any(Array::is_sparse) || graph.nodes.iter().any(is_sparse);
        let tried = may_be_sparse.then(|| trial_run(&plan, &inputs));
        let tried = tried.flatten().unwrap_or_default();
        let output = |(at, &value): (usize, &usize)| {
            let storage = tried.get(at).map(Array::storage).unwrap_or_default();
            blank(&inference.values[value], storage).unwrap_or_else(|| Ok(Array::none()))
        };
        let outputs = graph
            .heads
            .iter()
            .enumerate()
            .map(output)
            .collect::<Result<_>>()?;
        Ok(Self {
            latest: Mutex::new(Latest {
                outputs,
                ..Latest::default()
            }),
            device: current_device(),
            instances: plan.instantiate()?,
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

    fn run(
        &self,
        records: bool,
        is_training: bool,
        monitor: &mut Monitor<'_, O>,
    ) -> Result<ForwardPass> {
        let (graph, inputs): (_, Vec<_>) = (&self.plan.graph, self.inputs.iter().collect());
        let mut losses = FxHashMap::default();
        let mut watch = |at: usize, operands: &[&Array], results: &[Array]| {
            if records
                && graph.nodes[at].operator.is_loss()
                && graph.readers[graph.outputs(at).start].is_empty()
            {
                losses.insert(at, operands.iter().copied().cloned().collect());
            }
            monitor(&graph.nodes[at], operands, results)
        };
        let call = || self.plan.call_with(&inputs, &self.instances, &mut watch);
        let results = with_device(self.device, || tape::in_mode(records, is_training, call))?;
        Ok(ForwardPass { results, losses })
    }

    fn is_repeatable(&self, is_training: bool) -> bool {
        self.plan
            .graph
            .nodes
            .iter()
            .all(|node| node.operator.is_repeatable(is_training))
    }

    /// Computes the outputs, with operators such as dropout in training mode or not.
    pub fn forward(&self, is_training: bool) -> Result<Vec<Array>> {
        self.forward_monitored(is_training, &mut |_, _, _| Ok(()))
    }

    /// As [`Executor::forward`], showing each node to `monitor`.
    pub fn forward_monitored(
        &self,
        is_training: bool,
        monitor: &mut Monitor<'_, O>,
    ) -> Result<Vec<Array>> {
        // Bound to a name, so that it is dropped after the lock is released.
        let earlier = self.latest().pass.take();
        drop(earlier);
        let records = self.gradients.iter().any(Option::is_some)
            && (is_training || !self.is_repeatable(false));
        let (pass, mut outputs) = (self.run(records, is_training, monitor)?, self.outputs());
        for (output, result) in outputs.iter_mut().zip(&pass.results) {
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
            pass: records.then_some(pass),
            is_training,
        };
        let _earlier = std::mem::replace(&mut *self.latest(), latest);
        Ok(outputs)
    }

    /// Computes the gradients, from those of the first outputs. The others count as ones, and
    /// spare gradients are ignored.
    ///
    /// If the last forward pass was not for training, or a backward pass has followed it, it is
    /// run again if that gives the same results. So no tape is kept without need.
    pub fn backward(&self, head_gradients: &[&Array]) -> Result<()> {
        if self.gradients.iter().all(Option::is_none) {
            return Ok(());
        }
        let is_training = self.latest().is_training;
        let retains = !self.is_repeatable(is_training);
        let kept = if retains {
            self.latest().pass.clone()
        } else {
            self.latest().pass.take()
        };
        let ForwardPass {
            results: mut heads,
            losses,
        } = kept.map_or_else(|| self.run(true, is_training, &mut |_, _, _| Ok(())), Ok)?;
        // A program may write its labels after the forward pass, so each loss is recorded again.
        let graph = &self.plan.graph;
        for (head, &value) in heads.iter_mut().zip(&graph.heads) {
            if let Some(operands) = losses.get(&graph.makers[value]) {
                let (loss, operands): (_, Vec<_>) = (graph.maker(value), operands.iter().collect());
                *head = autograd::record(|| loss.run(&operands, None))?.remove(0);
            }
        }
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
        let gradient = |(old, &value): (&GradientTarget, &usize)| {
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
        let new = with_device(self.device, || {
            Self::new(self.plan.clone(), arguments, gradients, states)
        })?;
        for (output, old) in new.latest().outputs.iter_mut().zip(self.outputs()) {
            if let Some(shared) = (!output.is_sparse() && !output.is_none())
                .then(|| old.reinterpret(output.shape(), output.dtype()).ok())
                .flatten()
            {
                *output = shared;
            }
        }
        Ok(new)
    }
}
