//! Spreading what is known of shapes and dtypes through a graph, in both directions.
//!
//! A node is visited again only when one of its values has gained something, and a value can gain
//! only its rank, its extents and its dtype. So the time is linear in the size of the graph.

use std::collections::BTreeSet;

use ndweave_layout::{DType, Dim, PartialShape, Result, checked_size, error};

use super::graph::Graph;
use super::node::{Node, Work};
use super::probe::Probe;
use super::{Symbol, by_name};
use crate::Meta;
use crate::meta::with_demands;

/// A node with more inputs has only its first few probed, since each probe reads them all.
const MOST_PROBED: usize = 32;

/// What is known of a symbol's variables and outputs, in the order in which it lists them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inferred {
    /// See [`Symbol::list_arguments`].
    pub arguments: Vec<Meta>,
    /// See [`Symbol::list_outputs`].
    pub outputs: Vec<Meta>,
    /// See [`Symbol::list_auxiliary_states`].
    pub auxiliary_states: Vec<Meta>,
}

/// Which part of a [`Meta`] is inferred. The other is left unknown, so it can cause no error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aspect {
    Shapes,
    DTypes,
    Both,
}

pub(crate) struct Inference<'a> {
    graph: &'a Graph,
    aspect: Aspect,
    pub values: Vec<Meta>,
    /// The nodes that have something new around them.
    waiting: BTreeSet<usize>,
}

/// Infers every value from what is given for each variable, or else declared for it.
pub(crate) fn infer<'a>(
    graph: &'a Graph,
    given: &[Option<&Meta>],
    aspect: Aspect,
) -> Result<Inference<'a>> {
    let mut inference = Inference {
        graph,
        aspect,
        values: vec![Meta::default(); graph.makers.len()],
        waiting: (0..graph.nodes.len()).collect(),
    };
    for (value, given) in graph.variables().into_iter().zip(given) {
        let node = graph.maker(value);
        let (declared, given) = (node.declared()?.0, given.cloned().unwrap_or_default());
        // A declared shape is a hint, as in MXNet, where a model exported for one batch takes any.
        let shape = if given.shape.ndim_is_known() {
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

impl Inference<'_> {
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

    /// Sweeps forwards and backwards in turn, so that a node with many values sees their news at once.
    /// What follows from the inputs is known first, before anything is guessed.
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

    pub fn of(&self, values: &[usize]) -> Vec<Meta> {
        values
            .iter()
            .map(|&value| self.values[value].clone())
            .collect()
    }

    fn visit(&mut self, at: usize, node: &Node) -> Result<()> {
        let (sources, results) = (&self.graph.inputs[at], self.graph.outputs(at));
        let inputs = self.of(sources);
        let (outputs, demands) = match &node.work {
            Work::Custom(custom) => custom
                .infer(&inputs)
                .map(|(outputs, learnt)| (outputs, learnt.into_iter().enumerate().collect()))?,
            _ => with_demands(&inputs, || node.infer(&inputs))?,
        };
        for (value, output) in results.clone().zip(&outputs) {
            if !self.learn(value, output) {
                let needed = &self.values[value].shape;
                return Err(error!(
                    Shape,
                    "it gives the shape {}, but the nodes after it need {needed}", output.shape
                ));
            }
        }
        let outputs = self.values[results].to_vec();
        // As in MXNet, a layer says nothing of its weights while its data is a mystery.
        let has_clue = inputs
            .iter()
            .take(1)
            .chain(&outputs)
            .any(|it| it.shape.ndim_is_known());
        for (input, demand) in demands {
            let shape = if has_clue {
                demand.shape
            } else {
                PartialShape::UNKNOWN
            };
            self.learn(sources[input], &Meta { shape, ..demand });
        }
        let Work::Row(row, _) = node.work else {
            return Ok(());
        };
        let mut probe = Probe {
            node,
            inputs: self.of(sources),
            outputs,
        };
        if has_clue {
            probe.share_out_parameters();
            (0..sources.len().min(MOST_PROBED)).for_each(|input| probe.find_shape(input));
        }
        if self.aspect != Aspect::Shapes {
            probe.find_dtypes(row.arity);
        }
        for (&value, found) in sources.iter().zip(&probe.inputs) {
            self.learn(value, found);
        }
        // The rule has seen these inputs, so only a change in them calls for another visit.
        if probe.inputs == inputs {
            self.waiting.remove(&at);
        }
        Ok(())
    }
}

impl Probe<'_> {
    /// The directions of a recurrent layer's first weights have one length, which no rule can say.
    fn share_out_parameters(&mut self) {
        let length = |meta: &Meta| {
            meta.shape
                .known()
                .filter(|it| it.len() == 1)
                .map(|it| it[0])
        };
        let total =
            length(&self.outputs[0]).filter(|_| self.node.operator() == "_rnn_param_concat");
        let known: Vec<_> = self.inputs.iter().filter_map(length).collect();
        let rest = total.and_then(|total| {
            known
                .iter()
                .try_fold(total, |rest, &it| rest.checked_sub(it))
        });
        if let (Some(rest), 2) = (rest, self.inputs.len() - known.len()) {
            let half = PartialShape(Some([Dim::from(rest / 2)][..].into()));
            let unknown = self
                .inputs
                .iter_mut()
                .filter(|input| length(input).is_none());
            unknown.for_each(|input| input.shape = half.clone());
        }
    }
}

impl Symbol {
    /// All that follows from what is `known` of some variables, forwards and backwards.
    ///
    /// ```
    /// # use ndweave_array::*; use ndweave_mxnet::*; use ndweave_layout::*;
    /// let layer = Symbol::apply("FullyConnected", "fc", &[&Symbol::variable("x")], &[("num_hidden", 3.into())])?;
    /// let any_batch = PartialShape::from_iter([None, Some(8)]);
    /// let inferred = layer.infer(&[("x", Meta { shape: any_batch, dtype: Some(DType::F16) })])?;
    /// assert_eq!(inferred.arguments[1], Meta::known(&[3, 8], DType::F16));
    /// assert_eq!(inferred.outputs[0].shape.to_string(), "(?, 3)");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn infer(&self, known: &[(&str, Meta)]) -> Result<Inferred> {
        self.infer_aspect(known, Aspect::Both)
    }

    /// As [`Symbol::infer`], for the shapes alone or the dtypes alone.
    #[doc(hidden)]
    pub fn infer_either(&self, known: &[(&str, Meta)], wants_shapes: bool) -> Result<Inferred> {
        self.infer_aspect(
            known,
            if wants_shapes {
                Aspect::Shapes
            } else {
                Aspect::DTypes
            },
        )
    }

    fn infer_aspect(&self, known: &[(&str, Meta)], aspect: Aspect) -> Result<Inferred> {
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
