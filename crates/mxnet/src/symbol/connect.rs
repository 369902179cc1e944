//! Making a node from an operator's name, its attributes as text, and some of its inputs.

use std::sync::{Arc, Mutex};

use ndweave_layout::{Result, ensure};

use super::conventions;
use super::node::{Node, Port, Texts, Work, blame};
use crate::custom::Custom;
use crate::{Arity, Attr, Meta, Operator, find};

fn parse_attributes(operator: &Operator, texts: &Texts) -> Result<Vec<Option<Attr>>> {
    let mut parsed = vec![None; operator.attributes.len()];
    for (key, text) in texts {
        if let Some((at, value)) = operator.parse(key, text)? {
            parsed[at] = Some(value);
        }
    }
    Ok(parsed)
}

impl Node {
    /// A call of an operator. Each input has a keyword or takes the next place, and a new variable
    /// stands for any that is needed and missing.
    pub fn call(
        operator: &str,
        name: String,
        texts: Texts,
        inputs: Vec<(Option<&str>, Option<Port>)>,
        np_shape: bool,
    ) -> Result<Arc<Self>> {
        let make = || {
            let work = match operator {
                Custom::NAME => Work::Custom(Custom::new(&texts)?),
                _ => find(operator)
                    .and_then(|row| Ok(Work::Row(row, parse_attributes(row, &texts)?)))?,
            };
            let mut node = Self {
                name: name.clone(),
                work,
                inputs: Vec::new(),
                outputs: 0,
                np_shape,
                texts: Mutex::new(texts),
            };
            node.connect(inputs)?;
            Ok(Arc::new(node))
        };
        make().map_err(|error| blame(&name, operator, error))
    }

    fn input_names(&self) -> Vec<&str> {
        match &self.work {
            Work::Row(row, _) => conventions::input_names(row, &self.texts()),
            Work::Custom(custom) => custom.inputs.iter().map(String::as_str).collect(),
            Work::Variable => Vec::new(),
        }
    }

    /// The keyword of an input.
    pub fn input_name(&self, input: usize) -> Option<&str> {
        self.input_names().get(input).copied()
    }

    fn connect(&mut self, given: Vec<(Option<&str>, Option<Port>)>) -> Result<()> {
        let names = self.input_names();
        let (arity, required, declared) = match &self.work {
            Work::Row(row, _) => (row.arity, row.required_inputs(), row.inputs),
            _ => (Arity::Fixed, names.len(), &[][..]),
        };
        let mut slots = vec![None; names.len()];
        for (at, (keyword, port)) in given
            .into_iter()
            .enumerate()
            .filter(|(_, it)| it.1.is_some())
        {
            // As in a call on arrays, one that these attributes leave out lets the next move up.
            let place = |keyword| {
                [&names[..], declared]
                    .into_iter()
                    .find_map(|all| all.iter().position(|&it| it == keyword))
            };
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
                let texts = conventions::inherited(self.operator(), names[at], &self.texts());
                let name = if self.name.is_empty() {
                    names[at].into()
                } else {
                    format!("{}_{}", self.name, names[at])
                };
                Port {
                    node: Self::variable(name, texts, self.np_shape),
                    index: 0,
                }
            })
        };
        (self.inputs, self.outputs) = (used.into_iter().map(input).collect(), outputs);
        if let Work::Row(row, _) = self.work
            && conventions::counts_inputs(row)
        {
            self.texts()
                .entry("num_args".into())
                .or_insert(self.inputs.len().to_string());
        }
        Ok(())
    }

    fn count_outputs(&self, inputs: usize) -> Result<usize> {
        match &self.work {
            Work::Custom(custom) => Ok(custom.outputs.len()),
            _ => Ok(self.infer(&vec![Meta::default(); inputs])?.len()),
        }
    }
}
