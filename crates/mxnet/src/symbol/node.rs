//! The nodes of a graph. They never change, but for attributes that no operator reads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ndweave_array::Array;
use ndweave_layout::{Error, ErrorKind, PartialShape, Result, error};

use super::conventions;
use crate::custom::Custom;
use crate::legacy::ShapeMode;
use crate::{Attr, Meta, Operator, Outputs};

/// Attributes as a file holds them.
pub type Texts = BTreeMap<String, String>;

/// One result of a node.
#[derive(Clone)]
pub(crate) struct Port {
    pub node: Arc<Node>,
    pub index: usize,
}

#[derive(Clone)]
pub(crate) enum Work {
    Variable,
    Row(&'static Operator, Vec<Option<Attr>>),
    Custom(Custom),
}

pub(crate) struct Node {
    pub name: String,
    pub work: Work,
    pub inputs: Vec<Port>,
    pub outputs: usize,
    /// Whether an extent of 0 in its attributes is a length. Otherwise it stands for unknown.
    pub np_shape: bool,
    pub(super) texts: Mutex<Texts>,
}

// A node owns a chain of any length, so each is taken apart before it is dropped.
impl Drop for Node {
    fn drop(&mut self) {
        let mut doomed = std::mem::take(&mut self.inputs);
        while let Some(port) = doomed.pop() {
            if let Some(mut node) = Arc::into_inner(port.node) {
                doomed.append(&mut node.inputs);
            }
        }
    }
}

/// Puts a node's name into an error.
pub(crate) fn blame(name: &str, operator: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        kind => Error::new(kind, format!("in node {name:?}: {}", error.message()))
            .named(operator.to_owned()),
    }
}

impl Node {
    pub fn variable(name: String, texts: Texts, np_shape: bool) -> Arc<Self> {
        Arc::new(Self {
            name,
            work: Work::Variable,
            inputs: Vec::new(),
            outputs: 1,
            np_shape,
            texts: Mutex::new(texts),
        })
    }

    /// The same node, on other inputs.
    pub fn with_inputs(&self, name: &str, inputs: Vec<Port>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            work: self.work.clone(),
            inputs,
            texts: Mutex::new(self.texts().clone()),
            ..*self
        })
    }

    pub fn ports(self: &Arc<Self>) -> Vec<Port> {
        (0..self.outputs)
            .map(|index| Port {
                node: self.clone(),
                index,
            })
            .collect()
    }

    pub fn texts(&self) -> MutexGuard<'_, Texts> {
        self.texts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.work, Work::Variable)
    }

    /// The operator's name in a file.
    pub fn operator(&self) -> &'static str {
        match self.work {
            Work::Variable => "null",
            Work::Row(row, _) => row.names[0],
            Work::Custom(_) => Custom::NAME,
        }
    }

    /// The value of one of the operator's attributes, which may be its default.
    pub fn attribute<T: crate::attribute::FromAttr>(&self, keyword: &str) -> Option<T> {
        let Work::Row(row, given) = &self.work else {
            return None;
        };
        let at = row.attributes.iter().position(|it| it.name == keyword)?;
        row.attributes[at].read(given[at].as_ref()).ok()
    }

    pub fn blame(&self, error: Error) -> Error {
        blame(
            &self.name,
            if self.is_variable() {
                ""
            } else {
                self.operator()
            },
            error,
        )
    }

    /// Whether running it again gives the same results, and changes nothing.
    pub fn is_repeatable(&self, is_training: bool) -> bool {
        match &self.work {
            Work::Variable => true,
            Work::Row(row, given) => row.is_repeatable(given, is_training),
            Work::Custom(_) => false,
        }
    }

    /// Whether it is a loss whose result ignores its second input, the label.
    pub fn is_loss(&self) -> bool {
        matches!(self.work, Work::Row(row, _) if row.is_loss())
    }

    /// Whether the operator keeps a state in this input.
    pub fn is_state(&self, input: usize) -> bool {
        match &self.work {
            Work::Row(row, _) => row
                .inputs
                .get(input)
                .is_some_and(|name| conventions::is_state(name)),
            Work::Custom(custom) => input >= custom.arguments,
            Work::Variable => false,
        }
    }

    pub fn output_name(&self, index: usize) -> String {
        let suffix = match &self.work {
            Work::Variable => return self.name.clone(),
            Work::Custom(custom) => custom.outputs[index].clone(),
            Work::Row(row, _) => conventions::output_name(row, index, self.outputs),
        };
        if self.name.is_empty() {
            suffix
        } else {
            format!("{}_{suffix}", self.name)
        }
    }

    /// A row reads its attributes in the mode that they were written in, on whatever thread. A
    /// user's operator is spoken to in the user's.
    fn enter_mode(&self) -> Option<ShapeMode> {
        matches!(self.work, Work::Row(..)).then(|| ShapeMode::enter(self.np_shape))
    }

    /// The operator's rule.
    pub fn infer(&self, inputs: &[Meta]) -> Result<Vec<Meta>> {
        let _mode = self.enter_mode();
        match (&self.work, self.open_shape()) {
            (Work::Row(row, given), Some(shape)) => {
                let dtype = row.infer(inputs, &self.closed(row, given, &[1])?)?[0].dtype;
                Ok(vec![Meta { shape, dtype }])
            }
            (Work::Row(row, given), None) => row.infer(inputs, given),
            (Work::Custom(custom), _) => Ok(custom.infer(inputs)?.0),
            (Work::Variable, _) => Ok(vec![Meta::default()]),
        }
    }

    /// Computes the results of `work`, which is this node's or a fresh copy of it.
    pub fn run(
        &self,
        work: &Work,
        inputs: &[&Array],
        inferred: Option<&PartialShape>,
    ) -> Result<Outputs> {
        let _mode = self.enter_mode();
        let outcome = match (work, inferred) {
            (Work::Row(row, given), Some(shape)) if shape.ndim_is_known() => {
                let unknown = || {
                    error!(
                        Shape,
                        "the rest of the graph does not tell its shape, {shape}; give all of it"
                    )
                };
                let closed = shape
                    .known()
                    .ok_or_else(unknown)
                    .and_then(|shape| self.closed(row, given, &shape));
                closed.and_then(|given| row.invoke(inputs, &given, &[]))
            }
            (Work::Row(row, given), _) => row.invoke(inputs, given, &[]),
            (Work::Custom(custom), _) => custom.invoke(inputs).map(Into::into),
            (Work::Variable, _) => Ok(Outputs::new()),
        };
        outcome.map_err(|error| self.blame(error))
    }
}
