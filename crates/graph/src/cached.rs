//! Running a graph. Each node is an ordinary call, so the engine fuses and the tape records them.

use std::sync::{Arc, Mutex, PoisonError};

use ndweave_array::{Array, with_device};
use ndweave_layout::{Result, ensure};
use smallvec::SmallVec;

use crate::{Aspect, Graph, Meta, Node, Operator, Symbol, abridged, infer};

/// The operators that have been [instantiated](Operator::instantiate), by the position of their node.
pub(crate) type Instances<O> = rustc_hash::FxHashMap<usize, O>;

/// Sees a node once it has run, with its operands and its results.
pub type Monitor<'a, O> = dyn FnMut(&Arc<Node<O>>, &[&Array], &[Array]) -> Result<()> + 'a;

/// As a [`Monitor`], with the node's position.
type Watch<'a> = dyn FnMut(usize, &[&Array], &[Array]) -> Result<()> + 'a;

/// The inputs, and what they imply for every value.
type InferredShapes = (Vec<Meta>, Vec<Meta>);

/// A symbol, prepared to be called like an operator. It records gradients as one does, and frees
/// each intermediate result at its last use.
pub struct CachedOp<O> {
    /// The nodes.
    pub graph: Graph<O>,
    pub(crate) variables: Vec<usize>,
    /// The inputs that must have one shape and dtype, by position.
    exact: Vec<(usize, Meta)>,
    steps: Vec<PlannedNode>,
    /// Kept for the last inputs, if some node needs its shape to be inferred.
    inferred: Mutex<Option<Arc<InferredShapes>>>,
    has_open_nodes: bool,
}

struct PlannedNode {
    node: usize,
    is_open: bool,
    /// The values that nothing needs afterwards.
    last_uses: SmallVec<[usize; 4]>,
}

impl<O: Operator> CachedOp<O> {
    /// Prepares a symbol.
    pub fn new(symbol: &Symbol<O>) -> Self {
        let graph = Graph::of(symbol);
        let mut last_uses = vec![SmallVec::new(); graph.nodes.len()];
        let mut is_head = vec![false; graph.makers.len()];
        graph.heads.iter().for_each(|&value| is_head[value] = true);
        for value in (0..is_head.len()).filter(|&value| !is_head[value]) {
            last_uses[*graph.readers[value].last().unwrap_or(&graph.makers[value])].push(value);
        }
        let mut steps = Vec::new();
        for ((at, node), last_uses) in graph.nodes.iter().enumerate().zip(last_uses) {
            if node.is_variable() {
                continue;
            }
            let is_open = node.operator.has_open_shape();
            steps.push(PlannedNode {
                node: at,
                is_open,
                last_uses,
            });
        }
        let variables = graph.variables();
        let exact = variables.iter().enumerate().filter_map(|(at, &value)| {
            let declaration = graph.maker(value).operator.declaration().ok()?;
            declaration.is_exact.then_some((at, declaration.meta))
        });
        Self {
            exact: exact.collect(),
            variables,
            has_open_nodes: steps.iter().any(|step| step.is_open),
            inferred: Mutex::default(),
            graph,
            steps,
        }
    }

    fn infer(&self, inputs: &[&Array]) -> Result<Arc<InferredShapes>> {
        let given: Vec<_> = inputs.iter().map(|&input| Meta::from(input)).collect();
        let latest = || self.inferred.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(inferred) = latest().clone().filter(|inferred| inferred.0 == given) {
            return Ok(inferred);
        }
        let values = infer(
            &self.graph,
            &given.iter().map(Some).collect::<Vec<_>>(),
            Aspect::Shapes,
        )?
        .values;
        Ok(latest().insert(Arc::new((given, values))).clone())
    }

    /// Computes the outputs from an array for each of [`Symbol::list_inputs`].
    pub fn call(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        self.call_with(inputs, &self.instantiate()?, &mut |_, _, _| Ok(()))
    }

    /// As [`CachedOp::call`], showing each node to `monitor`.
    pub fn call_monitored(
        &self,
        inputs: &[&Array],
        monitor: &mut Monitor<'_, O>,
    ) -> Result<Vec<Array>> {
        let nodes = &self.graph.nodes;
        let mut watch = |at: usize, operands: &[&Array], results: &[Array]| {
            monitor(&nodes[at], operands, results)
        };
        self.call_with(inputs, &self.instantiate()?, &mut watch)
    }

    /// A user's operator may keep a state from its forward to its backward pass, so each call and
    /// each executor has operators of its own.
    pub(crate) fn instantiate(&self) -> Result<Instances<O>> {
        let nodes = self.graph.nodes.iter().enumerate();
        let fresh = nodes.filter_map(|(at, node)| {
            let instance = node.operator.instantiate().transpose()?;
            Some(
                instance
                    .map(|it| (at, it))
                    .map_err(|error| node.blame(error)),
            )
        });
        fresh.collect()
    }

    pub(crate) fn call_with(
        &self,
        inputs: &[&Array],
        instances: &Instances<O>,
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Array>> {
        let (graph, given) = (&self.graph, inputs.len());
        ensure!(
            given == self.variables.len(),
            Argument,
            "the symbol has the {} inputs {}, and was given {given} arrays",
            self.variables.len(),
            abridged(&graph.names(&self.variables))
        );
        for (at, declared) in &self.exact {
            let check = declared.check_exact(&inputs[*at].into());
            check.map_err(|error| graph.maker(self.variables[*at]).blame(error))?;
        }
        let inferred = self
            .has_open_nodes
            .then(|| self.infer(inputs))
            .transpose()?;
        let mut values: Vec<Option<Array>> = vec![None; graph.makers.len()];
        for (&value, &input) in self.variables.iter().zip(inputs) {
            values[value] = Some(input.clone());
        }
        let device = inputs
            .first()
            .map_or_else(ndweave_array::current_device, |it| it.device());
        for PlannedNode {
            node,
            is_open,
            last_uses,
        } in &self.steps
        {
            let (operands, results) = (graph.inputs[*node].iter(), graph.outputs(*node));
            let operands: SmallVec<[_; 5]> = operands
                .filter_map(|&value| values[value].as_ref())
                .collect();
            let shape = inferred
                .as_ref()
                .filter(|_| *is_open)
                .map(|it| &it.1[results.start].shape);
            let operator = instances.get(node).unwrap_or(&graph.nodes[*node].operator);
            let outputs = with_device(device, || operator.run(&operands, shape))
                .map_err(|error| graph.nodes[*node].blame(error))?;
            watch(*node, &operands, &outputs)?;
            drop(operands);
            results
                .zip(outputs)
                .for_each(|(value, output)| values[value] = Some(output));
            last_uses.iter().for_each(|&value| values[value] = None);
        }
        // An output is an array of its own, even if it is an input or is listed twice.
        let mut is_taken = vec![false; values.len()];
        let output = |&value: &usize| {
            let array = values[value].clone().unwrap_or_default();
            let is_shared =
                std::mem::replace(&mut is_taken[value], true) || graph.maker(value).is_variable();
            if is_shared { array.copy() } else { Ok(array) }
        };
        graph.heads.iter().map(output).collect()
    }
}
