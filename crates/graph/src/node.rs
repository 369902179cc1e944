//! The nodes of a graph. Each owns its inputs, and never changes once it is made.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_layout::{Error, ErrorKind, PartialShape, Result};

use crate::{Operator, Outputs};

/// One result of a node.
pub struct Port<O> {
    /// The node.
    pub node: Arc<Node<O>>,
    /// Which of its results.
    pub index: usize,
}

impl<O> Clone for Port<O> {
    fn clone(&self) -> Self {
        Self {
            node: self.node.clone(),
            index: self.index,
        }
    }
}

/// An operator that is applied to the results of other nodes, or a variable.
pub struct Node<O> {
    /// Its name, by which a variable is bound. It need not be unique.
    pub name: String,
    /// What it does.
    pub operator: O,
    /// What it reads.
    pub inputs: Vec<Port<O>>,
    /// How many results it has.
    pub outputs: usize,
}

// A chain of nodes can be any length, so it is dropped in a loop and not by recursion.
impl<O> Drop for Node<O> {
    fn drop(&mut self) {
        let mut waiting = std::mem::take(&mut self.inputs);
        while let Some(port) = waiting.pop() {
            if let Some(mut node) = Arc::into_inner(port.node) {
                waiting.append(&mut node.inputs);
            }
        }
    }
}

/// Puts the names of a node and of its operator into an error.
pub fn blame(name: &str, operator: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        kind => Error::new(kind, format!("in node {name:?}: {}", error.message()))
            .named(operator.to_owned()),
    }
}

impl<O: Operator> Node<O> {
    /// A node with these parts.
    pub fn new(name: String, operator: O, inputs: Vec<Port<O>>, outputs: usize) -> Arc<Self> {
        Arc::new(Self {
            name,
            operator,
            inputs,
            outputs,
        })
    }

    /// A copy with another name and other inputs.
    pub fn with_inputs(&self, name: &str, inputs: Vec<Port<O>>) -> Arc<Self> {
        Self::new(name.into(), self.operator.clone(), inputs, self.outputs)
    }

    /// All its results.
    pub fn ports(self: &Arc<Self>) -> Vec<Port<O>> {
        let port = |index| Port {
            node: self.clone(),
            index,
        };
        (0..self.outputs).map(port).collect()
    }

    /// See [`Operator::is_variable`].
    pub fn is_variable(&self) -> bool {
        self.operator.is_variable()
    }

    /// Puts the node's name into an error.
    pub fn blame(&self, error: Error) -> Error {
        let operator = if self.is_variable() {
            ""
        } else {
            self.operator.name()
        };
        blame(&self.name, operator, error)
    }

    /// [`Operator::declaration`], with the node's name in any error.
    pub fn declaration(&self) -> Result<crate::Declaration> {
        self.operator
            .declaration()
            .map_err(|error| self.blame(error))
    }

    /// [`Operator::run`], with the node's name in any error.
    pub fn run(&self, inputs: &[&Array], shape: Option<&PartialShape>) -> Result<Outputs> {
        self.operator
            .run(inputs, shape)
            .map_err(|error| self.blame(error))
    }
}
