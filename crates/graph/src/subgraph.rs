//! A graph that a node of another graph holds, such as the body of a loop.

use std::sync::{Mutex, PoisonError};

use ndweave_array::Array;
use ndweave_layout::{Result, ensure};

use crate::{Aspect, CachedOp, Graph, Meta, Operator, Symbol, infer};

/// How many of its latest inferences a subgraph remembers. A loop infers its body a few times for
/// each time that it is inferred itself, so without them the work would multiply with each level.
const REMEMBERED: usize = 8;

/// A symbol that is prepared to be inferred and run from within an operator. Its *inputs* are its
/// variables, in the order of [`Symbol::list_inputs`].
pub struct Subgraph<O> {
    symbol: Symbol<O>,
    plan: CachedOp<O>,
    /// What was known of the inputs and then the outputs, before and after each inference.
    inferred: Mutex<Vec<[Vec<Meta>; 2]>>,
}

impl<O: Operator> Subgraph<O> {
    /// Prepares a symbol.
    pub fn new(symbol: Symbol<O>) -> Self {
        Self {
            plan: CachedOp::new(&symbol),
            symbol,
            inferred: Mutex::default(),
        }
    }

    /// The symbol that it was made from.
    pub fn symbol(&self) -> &Symbol<O> {
        &self.symbol
    }

    /// Its nodes.
    pub fn graph(&self) -> &Graph<O> {
        &self.plan.graph
    }

    /// The number of its inputs.
    pub fn inputs(&self) -> usize {
        self.plan.variables.len()
    }

    /// The number of its outputs.
    pub fn outputs(&self) -> usize {
        self.symbol.ports.len()
    }

    /// Whether all its nodes are [repeatable](Operator::is_repeatable).
    pub fn is_repeatable(&self, is_training: bool) -> bool {
        let mut nodes = self.graph().nodes.iter();
        nodes.all(|node| node.operator.is_repeatable(is_training))
    }

    /// Computes the outputs. They are recorded on the tape as those of any other call are.
    pub fn call(&self, inputs: &[&Array]) -> Result<Vec<Array>> {
        self.plan.call(inputs)
    }

    /// Adds all that follows from what is known of the inputs and the outputs to both of them.
    pub fn infer(&self, inputs: &mut [Meta], outputs: &mut [Meta]) -> Result<()> {
        ensure!(
            (inputs.len(), outputs.len()) == (self.inputs(), self.outputs()),
            Value,
            "its subgraph has {} inputs and {} outputs, not {} and {}",
            self.inputs(),
            self.outputs(),
            inputs.len(),
            outputs.len()
        );
        let before = [&*inputs, &*outputs].concat();
        let latest = || self.inferred.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = latest().iter().find(|it| it.contains(&before)).cloned();
        let after = match remembered {
            Some([_, after]) => after,
            None => {
                let given: Vec<_> = inputs.iter().map(Some).collect();
                let mut inference = infer(self.graph(), &given, Aspect::Both)?;
                inference.require_outputs(outputs)?;
                let after = inference.of(&[&self.plan.variables[..], &self.graph().heads].concat());
                let mut latest = latest();
                latest.insert(0, [before, after.clone()]);
                latest.truncate(REMEMBERED);
                after
            }
        };
        let (found_inputs, found_outputs) = after.split_at(inputs.len());
        inputs.clone_from_slice(found_inputs);
        outputs.clone_from_slice(found_outputs);
        Ok(())
    }
}
