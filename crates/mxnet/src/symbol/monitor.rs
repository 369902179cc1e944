//! Showing a user's callback each value of a graph as it runs, under MXNet's names.

use std::sync::Arc;

use ndweave_array::{Array, autograd};
use ndweave_graph::Operator as _;
use ndweave_layout::Result;

use super::conventions::qualified;
use super::node::{Implementation, Node, output_name};
use crate::operator::Arity;

/// A callback for the values of a graph.
#[doc(hidden)]
pub struct Monitor<'a> {
    /// Gets the name of a value, the operator of its node, and the value. It is not recorded.
    pub callback: &'a dyn Fn(&str, &str, Array) -> Result<()>,
    /// Whether it sees each node's inputs as well as its results.
    pub sees_inputs: bool,
}

fn input_name(node: &Node, input: usize) -> String {
    match (
        &node.operator.implementation,
        node.operator.input_name(input),
    ) {
        (Implementation::Table(operator, _), _) if operator.arity == Arity::Variadic => {
            format!("arg{input}")
        }
        // MXNet gives the input of an activation no name.
        (_, Some(name)) if !node.operator.name().ends_with("Activation") => name.into(),
        _ => format!("input{input}"),
    }
}

impl Monitor<'_> {
    pub(super) fn show(
        &self,
        node: &Arc<Node>,
        operands: &[&Array],
        results: &[Array],
    ) -> Result<()> {
        let show = |name: &str, value: &Array| {
            autograd::pause(|| (self.callback)(name, node.operator.name(), value.detach()))
        };
        let inputs = node.inputs.iter().zip(operands).enumerate();
        for (at, (port, operand)) in inputs.filter(|_| self.sees_inputs) {
            if port.node.is_variable() {
                show(&port.node.name, operand)?;
            }
            show(&qualified(&node.name, &input_name(node, at)), operand)?;
        }
        let mut outputs = node.ports().into_iter().zip(results);
        outputs.try_for_each(|(port, result)| show(&output_name(&port), result))
    }
}
