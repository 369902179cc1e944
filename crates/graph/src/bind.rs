//! Finding the arrays for an executor.

use std::sync::Arc;

use ndweave_array::autograd::GradReq;
use ndweave_array::{Array, Storage};
use ndweave_layout::{Result, error};

use crate::executor::blank;
use crate::{
    Aspect, CachedOp, Executor, GradientTarget, Graph, Meta, Operator, Symbol, abridged, by_name,
    infer,
};

/// Whether every use of a variable gives it a row-sparse gradient.
fn has_sparse_gradient(graph: &Graph<impl Operator>, value: usize, storages: &[Storage]) -> bool {
    let is_sparse = |&reader: &usize| {
        let (operator, inputs) = (&graph.nodes[reader].operator, &graph.inputs[reader]);
        let storages: Vec<_> = inputs.iter().map(|&input| storages[input]).collect();
        (0..inputs.len())
            .any(|at| inputs[at] == value && operator.has_sparse_gradient(at, &storages))
    };
    !graph.readers[value].is_empty() && graph.readers[value].iter().all(is_sparse)
}

impl<O: Operator> Symbol<O> {
    /// Binds arrays to the arguments and the auxiliary states, in the order in which they are
    /// listed. Each argument has an array for its gradient, or none. See [`Executor`].
    pub fn bind(
        &self,
        arguments: &[Array],
        gradients: &[GradientTarget],
        auxiliary_states: &[Array],
    ) -> Result<Executor<O>> {
        Executor::new(
            Arc::new(CachedOp::new(self)),
            arguments.to_vec(),
            gradients.to_vec(),
            auxiliary_states.to_vec(),
        )
    }

    /// Binds new zeros, whose shapes and dtypes follow from what is `known`. An argument gets a
    /// gradient as `request` says for its name. `storages` overrides what variables declare.
    pub fn simple_bind(
        &self,
        known: &[(&str, Meta)],
        storages: &[(&str, Storage)],
        request: &dyn Fn(&str) -> GradReq,
    ) -> Result<Executor<O>> {
        let plan = Arc::new(CachedOp::new(self));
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
            storage[value] = given
                .copied()
                .unwrap_or(graph.maker(value).declaration()?.storage);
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
                let is_sparse = has_sparse_gradient(graph, value, &storage);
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
