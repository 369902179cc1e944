//! A symbol's nodes in a list, each after its inputs, with a number for each value.

use std::ops::Range;
use std::sync::Arc;

use ndweave_layout::Result;
use rustc_hash::FxHashMap;

use crate::{Node, Operator, Port, Symbol};

/// A symbol's nodes in topological order. A *value* is the number of one result of one node.
pub struct Graph<O> {
    /// In the order of a depth-first search, which is also the order of the arguments.
    pub nodes: Vec<Arc<Node<O>>>,
    /// The values that each node reads.
    pub inputs: Vec<Vec<usize>>,
    /// The values that are the symbol's outputs.
    pub heads: Vec<usize>,
    /// The node that makes each value.
    pub makers: Vec<usize>,
    /// The nodes that read each value, once for each reading.
    pub readers: Vec<Vec<usize>>,
    /// The first value of each node, and then the number of values.
    starts: Vec<usize>,
}

impl<O: Operator> Graph<O> {
    /// Lists the nodes that the symbol depends on.
    pub fn of(symbol: &Symbol<O>) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            inputs: Vec::new(),
            heads: Vec::new(),
            makers: Vec::new(),
            readers: Vec::new(),
            starts: vec![0],
        };
        let mut starts = FxHashMap::<*const Node<O>, usize>::default();
        for head in &symbol.ports {
            let mut path = vec![(&head.node, head.node.inputs.iter())];
            while let Some((node, rest)) = path.last_mut() {
                let node = *node;
                let is_new = |node: &Arc<Node<O>>| !starts.contains_key(&Arc::as_ptr(node));
                if !is_new(node) {
                    path.pop();
                } else if let Some(next) = rest.find(|port| is_new(&port.node)) {
                    path.push((&next.node, next.node.inputs.iter()));
                } else {
                    let value = |port: &Port<O>| starts[&Arc::as_ptr(&port.node)] + port.index;
                    let inputs = node.inputs.iter().map(value).collect();
                    starts.insert(Arc::as_ptr(node), graph.makers.len());
                    graph.push(node, inputs);
                }
            }
            graph
                .heads
                .push(starts[&Arc::as_ptr(&head.node)] + head.index);
        }
        graph
    }

    fn push(&mut self, node: &Arc<Node<O>>, inputs: Vec<usize>) {
        let (at, values) = (self.nodes.len(), self.makers.len() + node.outputs);
        inputs
            .iter()
            .for_each(|&value| self.readers[value].push(at));
        self.makers.resize(values, at);
        self.readers.resize(values, Vec::new());
        self.starts.push(values);
        self.nodes.push(node.clone());
        self.inputs.push(inputs);
    }

    /// The values that a node makes.
    pub fn outputs(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    /// The node that makes a value.
    pub fn maker(&self, value: usize) -> &Arc<Node<O>> {
        &self.nodes[self.makers[value]]
    }

    /// The values of all the variables.
    pub fn variables(&self) -> Vec<usize> {
        let nodes = (0..self.nodes.len()).filter(|&at| self.nodes[at].is_variable());
        nodes.map(|at| self.starts[at]).collect()
    }

    /// The variables that are arguments, and those that are auxiliary states.
    pub fn arguments_and_states(&self) -> (Vec<usize>, Vec<usize>) {
        let mut is_state = vec![false; self.makers.len()];
        for (node, inputs) in self.nodes.iter().zip(&self.inputs) {
            for (input, &value) in inputs.iter().enumerate() {
                is_state[value] |= node.operator.is_state(input);
            }
        }
        self.variables()
            .into_iter()
            .partition(|&value| !is_state[value])
    }

    /// The names of the nodes that make these values.
    pub fn names(&self, variables: &[usize]) -> Vec<String> {
        variables
            .iter()
            .map(|&value| self.maker(value).name.clone())
            .collect()
    }

    /// A new symbol, in which each node is replaced. `replace` gets the node's position and the
    /// replacements of its inputs, and gives those of its results.
    pub fn rewrite(
        &self,
        mut replace: impl FnMut(usize, Vec<Port<O>>) -> Result<Vec<Port<O>>>,
    ) -> Result<Symbol<O>> {
        let mut ports: Vec<Port<O>> = Vec::with_capacity(self.makers.len());
        for (at, inputs) in self.inputs.iter().enumerate() {
            let inputs = inputs.iter().map(|&value| ports[value].clone()).collect();
            ports.extend(replace(at, inputs)?);
        }
        Ok(Symbol {
            ports: self
                .heads
                .iter()
                .map(|&value| ports[value].clone())
                .collect(),
        })
    }

    /// A node's results in a copy of it that has these inputs.
    pub fn copied(&self, node: usize, inputs: Vec<Port<O>>) -> Vec<Port<O>> {
        let node = &self.nodes[node];
        node.with_inputs(&node.name, inputs).ports()
    }
}
