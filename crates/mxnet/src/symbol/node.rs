//! What a node of one of MXNet's graphs holds, and how that meets the graph crate's interface.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ndweave_array::{Array, Storage};
use ndweave_graph::{Declaration, InputDTypes, Meta, Operator as _, Outputs, Replay};
use ndweave_layout::{PartialShape, Result, error};

use super::conventions;
use super::subgraphs::Nested;
use crate::attribute::{Attr, FromAttr};
use crate::custom::Custom;
use crate::legacy::ShapeMode;
use crate::operator::{Arity, Operator};

/// Attributes as a file holds them.
pub type Texts = BTreeMap<String, String>;

pub(crate) type Node = ndweave_graph::Node<NodeOperator>;
pub(crate) type Port = ndweave_graph::Port<NodeOperator>;
pub(crate) type Graph = ndweave_graph::Graph<NodeOperator>;

/// What runs in a node.
#[derive(Clone)]
pub(crate) enum Implementation {
    Variable,
    /// An operator of the table, with its attributes in their order there.
    Table(&'static Operator, Vec<Option<Attr>>),
    Custom(Custom),
    /// A user's operator in a trial run, where it gives zeros.
    StandIn(Custom),
    /// An operator that holds subgraphs.
    Nested(Nested),
    /// A recorded operation that MXNet has no operator for, with its name in files.
    Replay(Replay, String),
}

/// A node's operator and attributes. Only attributes that no operator reads may change.
pub(crate) struct NodeOperator {
    pub implementation: Implementation,
    /// Whether an extent of 0 in its attributes is a length. Otherwise it stands for unknown.
    pub np_shape: bool,
    texts: Mutex<Texts>,
}

impl Clone for NodeOperator {
    fn clone(&self) -> Self {
        Self::new(
            self.implementation.clone(),
            self.texts().clone(),
            self.np_shape,
        )
    }
}

/// The node of a variable.
pub(crate) fn variable(name: String, texts: Texts, np_shape: bool) -> Arc<Node> {
    let operator = NodeOperator::new(Implementation::Variable, texts, np_shape);
    Node::new(name, operator, Vec::new(), 1)
}

impl NodeOperator {
    pub fn new(implementation: Implementation, texts: Texts, np_shape: bool) -> Self {
        Self {
            implementation,
            np_shape,
            texts: Mutex::new(texts),
        }
    }

    pub fn texts(&self) -> MutexGuard<'_, Texts> {
        self.texts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The operator, if it holds subgraphs.
    pub fn nested(&self) -> Option<&Nested> {
        match &self.implementation {
            Implementation::Nested(nested) => Some(nested),
            _ => None,
        }
    }

    /// The value of one of the operator's attributes, which may be its default.
    pub fn attribute<T: FromAttr>(&self, keyword: &str) -> Option<T> {
        let Implementation::Table(operator, given) = &self.implementation else {
            return None;
        };
        let at = operator
            .attributes
            .iter()
            .position(|it| it.name == keyword)?;
        operator.attributes[at].read(given[at].as_ref()).ok()
    }

    /// An operator of the table reads its attributes in the shape mode that they were written in,
    /// on whatever thread. A user's operator runs in the mode that the user has set.
    fn enter_shape_mode(&self) -> Option<ShapeMode> {
        matches!(self.implementation, Implementation::Table(..))
            .then(|| ShapeMode::enter(self.np_shape))
    }
}

impl ndweave_graph::Operator for NodeOperator {
    /// The operator's name in a file.
    fn name(&self) -> &str {
        match &self.implementation {
            Implementation::Variable => "null",
            Implementation::Table(operator, _) => operator.names[0],
            Implementation::Custom(_) | Implementation::StandIn(_) => Custom::NAME,
            Implementation::Nested(nested) => nested.name,
            Implementation::Replay(_, name) => name,
        }
    }

    fn is_variable(&self) -> bool {
        matches!(self.implementation, Implementation::Variable)
    }

    fn declaration(&self) -> Result<Declaration> {
        self.declared()
    }

    fn infer(&self, inputs: &[Meta]) -> Result<Vec<Meta>> {
        let _mode = self.enter_shape_mode();
        match (&self.implementation, self.open_shape()) {
            (Implementation::Table(operator, given), Some(shape)) => {
                let dtype = operator.infer(inputs, &self.closed(operator, given, &[1])?)?[0].dtype;
                Ok(vec![Meta { shape, dtype }])
            }
            (Implementation::Table(operator, given), None) => operator.infer(inputs, given),
            (Implementation::Custom(custom) | Implementation::StandIn(custom), _) => {
                custom.infer(inputs)
            }
            (Implementation::Nested(nested), _) => nested.infer(inputs),
            (Implementation::Replay(replay, _), _) => Ok(replay.outputs.clone()),
            (Implementation::Variable, _) => Ok(vec![Meta::default()]),
        }
    }

    fn input_dtypes(&self) -> InputDTypes {
        match self.implementation {
            Implementation::Table(it, _) if it.arity == Arity::Variadic => InputDTypes::Uniform,
            Implementation::Table(..) => InputDTypes::FollowedByResult,
            _ => InputDTypes::Independent,
        }
    }

    fn infer_inputs(&self, inputs: &mut [Meta], outputs: &[Meta]) -> Result<()> {
        match &self.implementation {
            Implementation::Nested(nested) => nested.infer_inputs(inputs, outputs)?,
            Implementation::Table(operator, _) => _ = self.invert(operator, inputs, outputs),
            _ => {}
        }
        Ok(())
    }

    fn has_open_shape(&self) -> bool {
        self.open_shape().is_some()
    }

    fn run(&self, inputs: &[&Array], shape: Option<&PartialShape>) -> Result<Outputs> {
        let _mode = self.enter_shape_mode();
        match (&self.implementation, shape) {
            (Implementation::Table(operator, given), Some(shape)) if shape.ndim_is_known() => {
                let known = shape.known().ok_or_else(|| {
                    error!(
                        Shape,
                        "the rest of the graph does not tell its shape, {shape}; give all of it"
                    )
                })?;
                operator.invoke(inputs, &self.closed(operator, given, &known)?, &[])
            }
            (Implementation::Table(operator, given), _) => operator.invoke(inputs, given, &[]),
            (Implementation::Custom(custom), _) => custom.invoke(inputs).map(Into::into),
            (Implementation::StandIn(custom), _) => custom.blank_results(inputs).map(Into::into),
            (Implementation::Nested(nested), _) => nested.run(inputs),
            (Implementation::Replay(replay, _), _) => replay.run(inputs),
            (Implementation::Variable, _) => Ok(Outputs::new()),
        }
    }

    fn is_repeatable(&self, is_training: bool) -> bool {
        match &self.implementation {
            Implementation::Variable | Implementation::StandIn(_) => true,
            Implementation::Table(operator, given) => operator.is_repeatable(given, is_training),
            Implementation::Custom(_) => false,
            Implementation::Nested(nested) => nested
                .subgraphs
                .iter()
                .all(|it| it.is_repeatable(is_training)),
            Implementation::Replay(replay, _) => replay.operation.is_repeatable(),
        }
    }

    fn is_state(&self, input: usize) -> bool {
        match &self.implementation {
            Implementation::Table(operator, _) => {
                (operator.inputs.get(input)).is_some_and(|name| conventions::is_state(name))
            }
            Implementation::Custom(custom) => input >= custom.arguments,
            Implementation::Nested(nested) => nested.operator.is_state(input),
            _ => false,
        }
    }

    fn is_loss(&self) -> bool {
        matches!(self.implementation, Implementation::Table(operator, _) if operator.is_loss())
    }

    fn instantiate(&self) -> Result<Option<Self>> {
        let Implementation::Custom(custom) = &self.implementation else {
            return Ok(None);
        };
        let custom = Implementation::Custom(custom.instantiate()?);
        Ok(Some(Self::new(custom, Texts::new(), self.np_shape)))
    }

    fn stand_in(&self) -> Option<Self> {
        let Implementation::Custom(custom) = &self.implementation else {
            return None;
        };
        Some(Self::new(
            Implementation::StandIn(custom.clone()),
            Texts::new(),
            self.np_shape,
        ))
    }

    fn makes_sparse(&self) -> bool {
        match &self.implementation {
            Implementation::Custom(custom) => custom.makes_sparse(),
            _ => self.name() == "cast_storage",
        }
    }

    fn has_sparse_gradient(&self, input: usize, storages: &[Storage]) -> bool {
        input == 1
            && match self.name() {
                "dot" => {
                    storages[0] == Storage::Csr && self.attribute("transpose_b") == Some(false)
                }
                "_contrib_SparseEmbedding" => true,
                _ => self.attribute("sparse_grad") == Some(true),
            }
    }
}

/// The name of one of a node's outputs.
pub(crate) fn output_name(Port { node, index }: &Port) -> String {
    let suffix = match &node.operator.implementation {
        Implementation::Variable => return node.name.clone(),
        Implementation::Custom(custom) => custom.outputs[*index].clone(),
        Implementation::Nested(nested) => nested.operator.output_name(*index),
        _ => conventions::output_name(node.operator.name(), *index, node.outputs),
    };
    conventions::qualified(&node.name, &suffix)
}
