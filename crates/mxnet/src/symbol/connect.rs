//! Making a node from an operator's name, its attributes as text, and some of its inputs.

use std::sync::Arc;

use ndweave_graph::{Meta, Operator as _, blame};
use ndweave_layout::{Result, ensure, error};

use super::node::{self, Implementation, Node, NodeOperator, Port, Texts};
use super::subgraphs::Nested;
use super::{conventions, nested, operations};
use crate::attribute::{Attr, AttributeKind};
use crate::custom::Custom;
use crate::operator::{Arity, Operator};
use crate::table::find;

fn parse_attributes(operator: &Operator, texts: &Texts) -> Result<Vec<Option<Attr>>> {
    let mut parsed = vec![None; operator.attributes.len()];
    for (key, text) in texts {
        // A node runs where its graph is bound, whatever context was current when it was made.
        let is_used =
            |(at, _): &(usize, Attr)| operator.attributes[*at].kind != AttributeKind::Device;
        if let Some((at, value)) = operator.parse(key, text)?.filter(is_used) {
            parsed[at] = Some(value);
        }
    }
    Ok(parsed)
}

/// A call of an operator. Each input has a keyword or takes the next place, and a new variable
/// stands for any that is needed and missing.
pub(crate) fn call(
    operator: &str,
    name: String,
    texts: Texts,
    inputs: Vec<(Option<&str>, Option<Port>)>,
    np_shape: bool,
) -> Result<Arc<Node>> {
    call_nested(operator, name, texts, Vec::new(), inputs, np_shape)
}

/// As [`call`], for an operator that may hold subgraphs.
pub(crate) fn call_nested(
    operator: &str,
    name: String,
    texts: Texts,
    subgraphs: Vec<ndweave_graph::Symbol<NodeOperator>>,
    inputs: Vec<(Option<&str>, Option<Port>)>,
    np_shape: bool,
) -> Result<Arc<Node>> {
    let make = || {
        let implementation = match (operator, operations::find(operator), nested::find(operator)) {
            (_, _, Some(definition)) => {
                Implementation::Nested(Nested::new(definition, &texts, subgraphs)?)
            }
            _ if !subgraphs.is_empty() => return Err(error!(Value, "it holds no subgraphs")),
            (Custom::NAME, ..) => Implementation::Custom(Custom::new(&texts)?),
            (_, Some(definition), _) => operations::restore(definition, &texts)?,
            _ => find(operator)
                .and_then(|it| Ok(Implementation::Table(it, parse_attributes(it, &texts)?)))?,
        };
        let operator = NodeOperator::new(implementation, texts, np_shape);
        let (inputs, outputs) = operator.connect(&name, inputs)?;
        Ok(Node::new(name.clone(), operator, inputs, outputs))
    };
    make().map_err(|error| blame(&name, operator, error))
}

impl NodeOperator {
    fn input_names(&self) -> Vec<&str> {
        match &self.implementation {
            Implementation::Table(operator, _) => conventions::input_names(operator, &self.texts()),
            Implementation::Custom(custom) => custom.inputs.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// The keyword of an input.
    pub fn input_name(&self, input: usize) -> Option<&str> {
        self.input_names().get(input).copied()
    }

    /// The inputs of a node with this name, and the number of its results.
    fn connect(
        &self,
        name: &str,
        given: Vec<(Option<&str>, Option<Port>)>,
    ) -> Result<(Vec<Port>, usize)> {
        let names = self.input_names();
        let (arity, required, declared) = match &self.implementation {
            Implementation::Table(operator, _) => {
                (operator.arity, operator.required_inputs(), operator.inputs)
            }
            Implementation::Replay(..) | Implementation::Nested(_) => (Arity::Variadic, 0, &[][..]),
            _ => (Arity::Fixed, names.len(), &[][..]),
        };
        // Attributes may rule an optional input out. If one is given under its name all the same, the
        // inputs were given by position, and later ones move up as in a call on arrays.
        let mut keywords = given.iter().filter_map(|it| it.1.as_ref().and(it.0));
        let order = match keywords.all(|keyword| names.contains(&keyword)) {
            true => &names[..],
            false => declared,
        };
        let mut slots = vec![None; names.len()];
        for (at, (keyword, port)) in given
            .into_iter()
            .enumerate()
            .filter(|(_, it)| it.1.is_some())
        {
            let place = |keyword| order.iter().position(|&it| it == keyword);
            let known = keyword.and_then(place).filter(|&at| at < names.len());
            let is_free =
                arity == Arity::Variadic || keyword.map_or(at < names.len(), |_| known.is_some());
            ensure!(
                is_free,
                Argument,
                "it takes the symbols {}, and not {}",
                ndweave_layout::Tuple(&names),
                keyword.map_or(format!("{} of them", at + 1), |it| format!("`{it}`"))
            );
            let at = known.unwrap_or(at);
            slots.resize(slots.len().max(at + 1), None);
            ensure!(
                std::mem::replace(&mut slots[at], port).is_none(),
                Argument,
                "input {} is given twice",
                at + 1
            );
        }
        // The rule says which optional inputs these attributes call for, and how many results.
        let mut missing =
            (required..slots.len()).filter(|&at| slots[at].is_none() && at < names.len());
        let mut used: Vec<_> = (0..slots.len())
            .filter(|&at| at < required || slots[at].is_some())
            .collect();
        let outputs = match self.count_outputs(used.len()) {
            Ok(outputs) => outputs,
            Err(error) => loop {
                used.push(missing.next().ok_or_else(|| error.clone())?);
                if let Ok(outputs) = self.count_outputs(used.len()) {
                    break outputs;
                }
            },
        };
        used.sort_unstable();
        let input = |at: usize| {
            slots[at].clone().unwrap_or_else(|| {
                let texts = conventions::inherited(self.name(), names[at], &self.texts());
                let name = conventions::qualified(name, names[at]);
                Port {
                    node: node::variable(name, texts, self.np_shape),
                    index: 0,
                }
            })
        };
        let inputs: Vec<_> = used.into_iter().map(input).collect();
        if let Implementation::Table(operator, _) = self.implementation
            && conventions::counts_inputs(operator)
        {
            self.texts()
                .entry("num_args".into())
                .or_insert(conventions::argument_count(operator, inputs.len()).to_string());
        }
        if let Some(nested) = self.nested().filter(|it| it.operator.counts_arguments()) {
            let count = nested.subgraphs.len() + inputs.len();
            self.texts().insert("num_args".into(), count.to_string());
        }
        Ok((inputs, outputs))
    }

    fn count_outputs(&self, inputs: usize) -> Result<usize> {
        match &self.implementation {
            Implementation::Custom(custom) => Ok(custom.outputs.len()),
            Implementation::Nested(nested) => {
                let (needed, outputs) = nested.operator.counts();
                ensure!(
                    inputs == needed,
                    Argument,
                    "it takes {needed} inputs, and was given {inputs}"
                );
                Ok(outputs)
            }
            _ => Ok(self.infer(&vec![Meta::default(); inputs])?.len()),
        }
    }
}
