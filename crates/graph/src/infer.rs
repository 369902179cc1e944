//! Spreading what is known of shapes and dtypes through a graph, in both directions.
//!
//! A node is visited again only when one of its values has gained something, and a value can gain
//! only its rank, its extents and its dtype. So the time is linear in the size of the graph.

use std::collections::BTreeSet;

use ndweave_layout::{DType, Error, PartialShape, Result, checked_size, error};

use crate::meta::with_demands;
use crate::{Graph, Meta, Node, Operator, Symbol, by_name, dtypes};

/// What is known of a symbol's variables and outputs, in the order in which it lists them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inferred {
    /// The variables that are not auxiliary states.
    pub arguments: Vec<Meta>,
    /// The outputs.
    pub outputs: Vec<Meta>,
    /// The variables in which operators keep a state.
    pub auxiliary_states: Vec<Meta>,
}

/// Which part of a [`Meta`] is inferred. The other is left unknown, so it can cause no error.
#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    /// The shapes alone.
    Shapes,
    /// The dtypes alone.
    DTypes,
    /// Shapes and dtypes.
    Both,
}

/// What has been inferred for a graph.
pub struct Inference<'a, O> {
    graph: &'a Graph<O>,
    aspect: Aspect,
    /// What is known of each value.
    pub values: Vec<Meta>,
    /// The nodes to visit, because more is known of one of their inputs or results.
    waiting: BTreeSet<usize>,
}

/// Infers every value from what is given for each variable, or else declared for it.
pub fn infer<'a, O: Operator>(
    graph: &'a Graph<O>,
    given: &[Option<&Meta>],
    aspect: Aspect,
) -> Result<Inference<'a, O>> {
    let mut inference = Inference {
        graph,
        aspect,
        values: vec![Meta::default(); graph.makers.len()],
        waiting: (0..graph.nodes.len()).collect(),
    };
    for (value, given) in graph.variables().into_iter().zip(given) {
        let node = graph.maker(value);
        let (declared, given) = (node.declaration()?, given.cloned().unwrap_or_default());
        let (is_exact, declared) = (declared.is_exact, declared.meta);
        if is_exact {
            declared
                .check_exact(&given)
                .map_err(|error| node.blame(error))?;
        }
        let shape = if given.shape.ndim_is_known() && !is_exact {
            given.shape
        } else {
            declared.shape
        };
        let extents: Vec<_> = shape
            .dims()
            .into_iter()
            .flatten()
            .map(|dim| dim.0.unwrap_or(1))
            .collect();
        checked_size(&extents).map_err(|error| node.blame(error))?;
        inference.learn(
            value,
            &Meta {
                shape,
                dtype: given.dtype.or(declared.dtype),
            },
        );
    }
    inference.settle()?;
    Ok(inference)
}

fn conflict(given: &Meta, needed: &Meta) -> Error {
    error!(
        Shape,
        "it gives the shape {}, but the nodes after it need {}", given.shape, needed.shape
    )
}

impl<O: Operator> Inference<'_, O> {
    /// Adds to what is known of a value. Returns `false` if the shapes conflict.
    fn learn(&mut self, value: usize, more: &Meta) -> bool {
        let known = &self.values[value];
        let shape = match self.aspect {
            Aspect::DTypes => Some(PartialShape::UNKNOWN),
            _ => known.shape.unify(&more.shape),
        };
        let Some(shape) = shape else {
            return false;
        };
        let dtype = known
            .dtype
            .or(more.dtype)
            .filter(|_| self.aspect != Aspect::Shapes);
        let learnt = Meta { shape, dtype };
        if learnt != *known {
            self.values[value] = learnt;
            self.waiting.insert(self.graph.makers[value]);
            self.waiting.extend(&self.graph.readers[value]);
        }
        true
    }

    /// Sweeps forwards and backwards in turn, so that a node with many inputs is visited once after
    /// all of them have changed.
    fn settle(&mut self) -> Result<()> {
        while !self.waiting.is_empty() {
            let mut from = 0;
            while let Some(&at) = self.waiting.range(from..).next() {
                self.attend(at)?;
                from = at + 1;
            }
            while let Some(&at) = self.waiting.range(..from).next_back() {
                self.attend(at)?;
                from = at;
            }
        }
        Ok(())
    }

    fn attend(&mut self, at: usize) -> Result<()> {
        self.waiting.remove(&at);
        match &self.graph.nodes[at] {
            node if node.is_variable() => Ok(()),
            node => self.visit(at, node).map_err(|error| node.blame(error)),
        }
    }

    /// Gives `float32` to each variable in turn whose dtype nothing has decided.
    pub fn assume_floats(&mut self) -> Result<()> {
        for value in self.graph.variables() {
            self.learn(value, &Meta::default().of(DType::F32));
            self.settle()?;
        }
        Ok(())
    }

    /// Adds what is known of the graph's outputs, and all that follows from it.
    pub(crate) fn require_outputs(&mut self, outputs: &[Meta]) -> Result<()> {
        for (&value, needed) in self.graph.heads.iter().zip(outputs) {
            if !self.learn(value, needed) {
                let error = conflict(&self.values[value], needed);
                return Err(self.graph.maker(value).blame(error));
            }
        }
        self.settle()
    }

    /// What is known of these values.
    pub fn of(&self, values: &[usize]) -> Vec<Meta> {
        values
            .iter()
            .map(|&value| self.values[value].clone())
            .collect()
    }

    fn visit(&mut self, at: usize, node: &Node<O>) -> Result<()> {
        let (sources, results) = (&self.graph.inputs[at], self.graph.outputs(at));
        let inputs = self.of(sources);
        let operator = &node.operator;
        let (outputs, demands) = with_demands(&inputs, || operator.infer(&inputs))?;
        for (value, output) in results.clone().zip(&outputs) {
            if !self.learn(value, output) {
                return Err(conflict(output, &self.values[value]));
            }
        }
        let outputs = self.values[results].to_vec();
        // A layer's weights stay unknown until the rank of its data or of a result is known.
        let has_rank = inputs
            .iter()
            .take(1)
            .chain(&outputs)
            .any(|it| it.shape.ndim_is_known());
        for (input, demand) in demands {
            let shape = if has_rank {
                demand.shape
            } else {
                PartialShape::UNKNOWN
            };
            self.learn(sources[input], &Meta { shape, ..demand });
        }
        let mut found = self.of(sources);
        operator.infer_inputs(&mut found, &outputs)?;
        if self.aspect != Aspect::Shapes {
            dtypes::complete(operator, &mut found, &outputs);
        }
        for (&value, found) in sources.iter().zip(&found) {
            self.learn(value, found);
        }
        // The rule has seen these inputs, so only a change in them calls for another visit.
        if self.of(sources) == inputs {
            self.waiting.remove(&at);
        }
        Ok(())
    }
}

impl<O: Operator> Symbol<O> {
    /// All that follows from what is `known` of some variables, forwards and backwards.
    pub fn infer(&self, known: &[(&str, Meta)], aspect: Aspect) -> Result<Inferred> {
        let graph = Graph::of(self);
        let given = by_name(&graph.names(&graph.variables()), known)
            .map_err(|error| error.named("infer"))?;
        let (inference, (arguments, states)) =
            (infer(&graph, &given, aspect)?, graph.arguments_and_states());
        Ok(Inferred {
            arguments: inference.of(&arguments),
            outputs: inference.of(&graph.heads),
            auxiliary_states: inference.of(&states),
        })
    }
}
