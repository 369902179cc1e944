//! A symbol: some results of a graph, which keep the nodes that they need alive.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_layout::{Result, Tuple, ensure, error};
use rustc_hash::FxHashSet;

use crate::{CachedOp, Graph, Node, Operator, Port, by_name};

/// Some results of a graph. Cloning it shares the nodes.
#[derive(Clone)]
pub struct Symbol<O> {
    /// The outputs.
    pub ports: Vec<Port<O>>,
}

impl<O: Operator> From<Arc<Node<O>>> for Symbol<O> {
    fn from(node: Arc<Node<O>>) -> Self {
        Self {
            ports: node.ports(),
        }
    }
}

impl<O: Operator> Symbol<O> {
    /// One of the outputs.
    pub fn output(&self, index: usize) -> Result<Self> {
        let count = self.ports.len();
        let port = self.ports.get(index).cloned();
        let port = port
            .ok_or_else(|| error!(Index, "there is no output {index}: the symbol has {count}"))?;
        Ok(Self { ports: vec![port] })
    }

    /// The node that makes all the outputs, if there is one.
    pub fn node(&self) -> Option<&Arc<Node<O>>> {
        let node = &self.ports.first()?.node;
        let is_shared = self.ports.iter().all(|port| Arc::ptr_eq(&port.node, node));
        is_shared.then_some(node)
    }

    /// The names of the variables, without the auxiliary states.
    pub fn list_arguments(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.arguments_and_states().0)
    }

    /// The names of the variables in which operators [keep a state](Operator::is_state).
    pub fn list_auxiliary_states(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.arguments_and_states().1)
    }

    /// The names of all the variables.
    pub fn list_inputs(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.variables())
    }

    /// The outputs of every node, variables included.
    #[must_use]
    pub fn internals(&self) -> Self {
        Self {
            ports: Graph::of(self).nodes.iter().flat_map(Node::ports).collect(),
        }
    }

    /// The inputs of the nodes that make the outputs.
    #[must_use]
    pub fn children(&self) -> Self {
        let mut seen = FxHashSet::default();
        let distinct = (self.ports.iter()).filter(|port| seen.insert(Arc::as_ptr(&port.node)));
        Self {
            ports: distinct.flat_map(|port| port.node.inputs.clone()).collect(),
        }
    }

    /// A copy of the whole graph, in which these values take the places of the named variables.
    pub fn compose(&self, replacements: &[(&str, Port<O>)]) -> Result<Self> {
        let graph = Graph::of(self);
        let mut given = by_name(&graph.names(&graph.variables()), replacements)?.into_iter();
        graph.rewrite(
            |at, inputs| match graph.nodes[at].is_variable().then(|| given.next()) {
                Some(Some(Some(port))) => Ok(vec![port.clone()]),
                _ => Ok(graph.copied(at, inputs)),
            },
        )
    }

    /// The same outputs, from a node with another name. Outputs of several nodes stay as they are.
    #[must_use]
    pub fn renamed(&self, name: &str) -> Self {
        let Some(node) = self.node() else {
            return self.clone();
        };
        let node = node.with_inputs(name, node.inputs.clone());
        let port = |port: &Port<O>| Port {
            node: node.clone(),
            index: port.index,
        };
        Self {
            ports: self.ports.iter().map(port).collect(),
        }
    }

    /// Computes the outputs from an array for each variable. [`CachedOp`] does so repeatedly.
    pub fn eval(&self, inputs: &[(&str, &Array)]) -> Result<Vec<Array>> {
        let names = self.list_inputs();
        let given = by_name(&names, inputs).map_err(|error| error.named("eval"))?;
        let missing = names.iter().zip(&given).filter(|(_, it)| it.is_none());
        let missing: Vec<_> = missing.map(|(name, _)| name).collect();
        ensure!(
            missing.is_empty(),
            Value,
            "eval: the inputs {} are missing",
            Tuple(&missing)
        );
        CachedOp::new(self).call(&given.into_iter().flatten().copied().collect::<Vec<_>>())
    }
}
