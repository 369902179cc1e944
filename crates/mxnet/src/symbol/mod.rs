//! Graphs of operators, over the same table as eager calls.

mod bind;
mod connect;
pub(crate) mod conventions;
mod declared;
mod executor;
pub(crate) mod graph;
mod infer;
mod json;
pub(crate) mod node;
mod plan;
mod probe;
pub(crate) mod recorded;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use executor::Executor;
use graph::Graph;
pub use infer::Inferred;
pub(crate) use infer::{Aspect, infer};
use ndweave_array::Array;
use ndweave_layout::{Result, Tuple, ensure, error};
use node::{Node, Port, Texts};
pub use plan::CachedOp;
use rustc_hash::FxHashMap;

use crate::{Attr, is_np_shape};

/// Some results of a graph of MXNet's operators, as a `-symbol.json` file holds.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::*;
/// let data = Symbol::variable("data");
/// let layer = Symbol::apply("FullyConnected", "fc", &[&data], &[("num_hidden", 3.into())])?;
/// let net = Symbol::apply("softmax", "out", &[&layer], &[])?;
/// assert_eq!(net.list_arguments(), ["data", "fc_weight", "fc_bias"]);
/// assert_eq!((net.name(), net.list_outputs()), (Some("out"), vec!["out_output".to_owned()]));
/// assert!(net.list_auxiliary_states().is_empty() && net.list_inputs() == net.list_arguments());
///
/// net.set_attr("lr_mult", "0.5")?;
/// assert_eq!(net.attr("lr_mult").as_deref(), Some("0.5"));
///
/// let both = Symbol::group(&[&net.internals().output(3)?, &net]);
/// assert_eq!(both.list_outputs(), ["fc_output", "out_output"]);
/// let shifted = both.compose(&[("data", &Symbol::variable("x"))])?;
/// assert_eq!(shifted.list_arguments()[0], "x");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Symbol {
    pub(crate) ports: Vec<Port>,
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<Symbol {}>", self.list_outputs().join(", "))
    }
}

#[doc(hidden)]
impl From<Arc<Node>> for Symbol {
    fn from(node: Arc<Node>) -> Self {
        Self {
            ports: node.ports(),
        }
    }
}

/// The value that each of `names` has in `given`. A name that is not among them is an error.
pub(crate) fn by_name<'a, T>(
    names: &[String],
    given: &'a [(&str, T)],
) -> Result<Vec<Option<&'a T>>> {
    let mut unused: FxHashMap<_, _> = given.iter().map(|(name, value)| (*name, value)).collect();
    let found = names
        .iter()
        .map(|name| unused.get(name.as_str()).copied())
        .collect();
    names
        .iter()
        .for_each(|name| _ = unused.remove(name.as_str()));
    match given.iter().find(|(name, _)| unused.contains_key(name)) {
        Some((name, _)) => Err(error!(
            Value,
            "there is no input {name:?}; there are {}",
            abridged(names)
        )),
        None => Ok(found),
    }
}

/// Some names for a message.
pub(crate) fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 10;
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

impl Symbol {
    /// An input.
    pub fn variable(name: &str) -> Self {
        Node::variable(name.into(), Texts::new(), is_np_shape()).into()
    }

    /// The results of an operator, in a node called `name`. An input that is left out at the end,
    /// such as a weight, becomes a variable that is named after the node.
    pub fn apply(
        operator: &str,
        name: &str,
        inputs: &[&Self],
        attributes: &[(&str, Attr)],
    ) -> Result<Self> {
        let inputs: Vec<_> = inputs.iter().map(|&input| (None, Some(input))).collect();
        let texts = attributes
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_text()));
        Self::apply_by_keyword(operator, name, &inputs, texts.collect())
    }

    /// As [`Symbol::apply`], with inputs that may have keywords or be left out anywhere.
    #[doc(hidden)]
    pub fn apply_by_keyword(
        operator: &str,
        name: &str,
        inputs: &[(Option<&str>, Option<&Self>)],
        attributes: BTreeMap<String, String>,
    ) -> Result<Self> {
        let port = |input: &Self| {
            input
                .only_port()
                .map_err(|error| node::blame(name, operator, error))
        };
        let inputs = inputs
            .iter()
            .map(|&(keyword, input)| Ok((keyword, input.map(port).transpose()?)));
        let texts = attributes
            .into_iter()
            .map(|(key, text)| (conventions::stored_key(&key), text));
        Node::call(
            operator,
            name.into(),
            texts.collect(),
            inputs.collect::<Result<_>>()?,
            is_np_shape(),
        )
        .map(Into::into)
    }

    fn only_port(&self) -> Result<Port> {
        let count = self.ports.len();
        ensure!(
            count == 1,
            Value,
            "an input must have one output, and {self:?} has {count}; index it"
        );
        Ok(self.ports[0].clone())
    }

    /// The outputs of all these symbols.
    pub fn group(symbols: &[&Self]) -> Self {
        Self {
            ports: symbols
                .iter()
                .flat_map(|symbol| symbol.ports.clone())
                .collect(),
        }
    }

    /// One of the outputs.
    pub fn output(&self, index: usize) -> Result<Self> {
        let count = self.ports.len();
        let port = self.ports.get(index).cloned();
        let port = port
            .ok_or_else(|| error!(Index, "there is no output {index}: the symbol has {count}"))?;
        Ok(Self { ports: vec![port] })
    }

    /// The number of outputs.
    #[doc(hidden)]
    pub fn count(&self) -> usize {
        self.ports.len()
    }

    /// How many outputs the first output's node has.
    #[doc(hidden)]
    pub fn siblings(&self) -> usize {
        self.ports.first().map_or(0, |port| port.node.outputs)
    }

    /// The node that makes all the outputs, if there is one.
    fn node(&self) -> Option<&Arc<Node>> {
        let node = &self.ports.first()?.node;
        self.ports
            .iter()
            .all(|port| Arc::ptr_eq(&port.node, node))
            .then_some(node)
    }

    /// The node's name, unless the outputs come from several.
    pub fn name(&self) -> Option<&str> {
        Some(&self.node()?.name)
    }

    /// The node's operator, or `null` for a variable.
    #[doc(hidden)]
    pub fn operator(&self) -> Option<&'static str> {
        Some(self.node()?.operator())
    }

    /// One of the node's attributes.
    pub fn attr(&self, key: &str) -> Option<String> {
        self.node()?
            .texts()
            .get(&conventions::stored_key(key))
            .cloned()
    }

    /// Sets an attribute that the node's operator does not read, such as `__shape__` or `lr_mult`.
    /// Every symbol that shares the node sees it.
    pub fn set_attr(&self, key: &str, value: &str) -> Result<()> {
        let node = self
            .node()
            .ok_or_else(|| error!(Value, "a group has no attributes of its own"))?;
        let is_read = matches!(node.work, node::Work::Custom(_) | node::Work::Row(..))
            && !conventions::is_hidden(key);
        ensure!(
            !is_read,
            Value,
            "{key:?} cannot be set on the finished node {:?}; a key of your own starts and ends with __",
            node.name
        );
        node.texts()
            .insert(conventions::stored_key(key), value.into());
        Ok(())
    }

    /// The name and the attributes of every node, the last output's last.
    #[doc(hidden)]
    pub fn attributes(&self, of_all: bool) -> Vec<(String, BTreeMap<String, String>)> {
        let nodes = if of_all {
            Graph::of(self).nodes
        } else {
            self.node().into_iter().cloned().collect()
        };
        let describe =
            |node: Arc<Node>| (node.name.clone(), conventions::listed(node.texts().clone()));
        nodes.into_iter().map(describe).collect()
    }

    /// The names of the variables, without the auxiliary states.
    pub fn list_arguments(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.arguments_and_states().0)
    }

    /// The names of the variables that operators change and no gradient does, such as running means.
    pub fn list_auxiliary_states(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.arguments_and_states().1)
    }

    /// The names of all the variables.
    pub fn list_inputs(&self) -> Vec<String> {
        let graph = Graph::of(self);
        graph.names(&graph.variables())
    }

    /// The names of the outputs.
    pub fn list_outputs(&self) -> Vec<String> {
        self.ports
            .iter()
            .map(|port| port.node.output_name(port.index))
            .collect()
    }

    /// The outputs of every node, variables included.
    #[must_use]
    pub fn internals(&self) -> Self {
        Self {
            ports: Graph::of(self).nodes.iter().flat_map(Node::ports).collect(),
        }
    }

    /// The inputs of the nodes that make the outputs.
    #[doc(hidden)]
    pub fn children(&self) -> Self {
        let mut seen = rustc_hash::FxHashSet::default();
        let nodes = self
            .ports
            .iter()
            .filter(|port| seen.insert(Arc::as_ptr(&port.node)));
        Self {
            ports: nodes.flat_map(|port| port.node.inputs.clone()).collect(),
        }
    }

    /// A copy in which other symbols take the places of some variables.
    pub fn compose(&self, replacements: &[(&str, &Self)]) -> Result<Self> {
        let compose = || {
            let graph = Graph::of(self);
            let mut given = by_name(&graph.names(&graph.variables()), replacements)?.into_iter();
            graph.rewrite(
                |at, inputs| match graph.nodes[at].is_variable().then(|| given.next()) {
                    Some(Some(Some(symbol))) => Ok(vec![symbol.only_port()?]),
                    _ => Ok(graph.copied(at, inputs)),
                },
            )
        };
        compose().map_err(|error| error.named("compose"))
    }

    /// The same outputs, from a node with another name.
    #[doc(hidden)]
    pub fn renamed(&self, name: &str) -> Self {
        let Some(node) = self
            .node()
            .map(|node| node.with_inputs(name, node.inputs.clone()))
        else {
            return self.clone();
        };
        let port = |port: &Port| Port {
            node: node.clone(),
            ..*port
        };
        Self {
            ports: self.ports.iter().map(port).collect(),
        }
    }

    /// A copy without the casts that automatic mixed precision has put in.
    #[doc(hidden)]
    pub fn without_amp_casts(&self) -> Result<Self> {
        let graph = Graph::of(self);
        graph.rewrite(|at, inputs| match graph.nodes[at].operator() {
            "amp_cast" | "amp_multicast" => Ok(inputs),
            _ => Ok(graph.copied(at, inputs)),
        })
    }

    /// Computes the outputs from an array for each variable. [`CachedOp`] does so repeatedly.
    pub fn eval(&self, inputs: &[(&str, &Array)]) -> Result<Vec<Array>> {
        let names = self.list_inputs();
        let given = by_name(&names, inputs).map_err(|error| error.named("eval"))?;
        let missing: Vec<_> = names
            .iter()
            .zip(&given)
            .filter(|(_, it)| it.is_none())
            .map(|(name, _)| name)
            .collect();
        ensure!(
            missing.is_empty(),
            Value,
            "eval: the inputs {} are missing",
            Tuple(&missing)
        );
        CachedOp::new(self)?.call(&given.into_iter().flatten().copied().collect::<Vec<_>>())
    }
}
