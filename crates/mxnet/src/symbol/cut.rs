//! Cutting the body of a loop or a branch out of the graph in which it was written.
//!
//! A front end calls the user's function under a scope that marks each new node. Whatever else
//! those nodes read is captured from outside, and becomes a variable of the subgraph.

use std::sync::Arc;

use ndweave_graph::Operator as _;
use ndweave_layout::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Symbol;
use super::node::{self, Graph, Port, Texts};

/// The attribute that marks the nodes of a subgraph with its name.
const SCOPE: &str = "__subgraph_name__";

impl Symbol {
    /// The nodes that share the first output's `__subgraph_name__`, as a graph of their own. With
    /// it comes what each of its variables stands for, and whether that is from outside the scope.
    #[doc(hidden)]
    pub fn cut_subgraph(&self) -> Result<(Self, Vec<(Self, bool)>)> {
        let graph = Graph::of(&self.0);
        let scope_of = |at: usize| graph.nodes[at].operator.texts().get(SCOPE).cloned();
        let scope = graph
            .heads
            .first()
            .and_then(|&it| scope_of(graph.makers[it]));
        // Composing a symbol copies its nodes without marking them, so whatever reads a node of the
        // scope belongs to it too.
        let mut is_inside = Vec::with_capacity(graph.nodes.len());
        for (at, inputs) in graph.inputs.iter().enumerate() {
            let reads_inside = inputs.iter().any(|&value| is_inside[graph.makers[value]]);
            is_inside.push(reads_inside || scope.is_none() || scope_of(at) == scope);
        }
        let own = graph.variables().into_iter();
        let own: Vec<_> = own.filter(|&it| is_inside[graph.makers[it]]).collect();
        let mut names: FxHashSet<_> = graph.names(&own).into_iter().collect();
        let mut meanings = FxHashMap::default();
        let inner = graph.rewrite(|at, inputs| {
            let node = &graph.nodes[at];
            if is_inside[at] && !node.is_variable() {
                return Ok(graph.copied(at, inputs));
            }
            let stand_in = |(value, outer): (usize, Port)| {
                let is_read = graph.readers[value].iter().any(|&it| is_inside[it]);
                let mut name = node::output_name(&outer);
                while is_read && !is_inside[at] && !names.insert(name.clone()) {
                    name.push('0');
                }
                let texts = match node.operator.is_variable() {
                    true => node.operator.texts().clone(),
                    false => Texts::new(),
                };
                let inner = node::variable(name, texts, node.operator.np_shape);
                let meaning = (Self::of_ports(vec![outer]), !is_inside[at]);
                // The entry keeps the node alive, so that no later one gets its address.
                meanings.insert(Arc::as_ptr(&inner), (inner.clone(), meaning));
                inner.ports().remove(0)
            };
            Ok(graph.outputs(at).zip(node.ports()).map(stand_in).collect())
        })?;
        let cut = Graph::of(&inner);
        let meaning = |value| meanings[&Arc::as_ptr(cut.maker(value))].1.clone();
        let meanings = cut.variables().into_iter().map(meaning).collect();
        Ok((Self(inner), meanings))
    }

    /// Whether both have the same results of the same nodes.
    #[doc(hidden)]
    pub fn is_same(&self, other: &Self) -> bool {
        let identity = |port: &Port| (Arc::as_ptr(&port.node), port.index);
        (self.0.ports.iter().map(identity)).eq(other.0.ports.iter().map(identity))
    }

    /// Each variable, in the order of [`Symbol::list_inputs`].
    #[doc(hidden)]
    pub fn variables(&self) -> Vec<Self> {
        let nodes = Graph::of(&self.0).nodes.into_iter();
        let variables = nodes.filter(|node| node.is_variable());
        variables.map(|node| Self(node.into())).collect()
    }
}
