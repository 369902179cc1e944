//! Symbols in MXNet's JSON, as every version since 0.8 has written it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use ndweave_graph::{Operator as _, blame};
use ndweave_io::store::{Location, locate};
use ndweave_layout::{Error, Result, ensure, error};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::node::{self, Graph, Implementation, Node, Port, Texts};
use super::{Symbol, connect, nested, operations};
use crate::custom::{self, Custom};
use crate::hints::{self, split_hint};
use crate::table::find;

/// The version of MXNet whose files these are, as it numbers them.
const VERSION: i64 = 10901;
/// The version of a file that does not give one. Its nodes do not list their auxiliary states.
const OLDEST: i64 = 800;
/// Before this version, `argmax` took an axis of -1 to mean all.
const NEGATIVE_AXES: i64 = 905;

/// A node, an output of it, and perhaps a count of writes to it.
type Reference = Vec<usize>;

#[derive(Deserialize)]
struct File {
    nodes: Vec<Listed>,
    heads: Vec<Reference>,
    #[serde(default)]
    attrs: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Listed {
    op: String,
    name: String,
    #[serde(default)]
    inputs: Vec<Reference>,
    attrs: Option<BTreeMap<String, Value>>,
    attr: Option<BTreeMap<String, Value>>,
    param: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    subgraphs: Vec<File>,
}

#[derive(Serialize)]
struct Written<'a> {
    op: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Texts::is_empty")]
    attrs: Texts,
    inputs: Vec<[usize; 3]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subgraphs: Vec<WrittenGraph<'a>>,
}

#[derive(Serialize)]
struct WrittenGraph<'a> {
    nodes: Vec<Written<'a>>,
    arg_nodes: Vec<usize>,
    node_row_ptr: Vec<usize>,
    heads: Vec<[usize; 3]>,
}

impl<'a> WrittenGraph<'a> {
    fn of(graph: &'a Graph) -> Self {
        let reference = |value: usize, is_written: bool| {
            let node = graph.makers[value];
            [
                node,
                value - graph.outputs(node).start,
                usize::from(is_written),
            ]
        };
        let written = |(node, inputs): (&'a Arc<Node>, &Vec<usize>)| Written {
            op: node.operator.name(),
            name: &node.name,
            attrs: node.operator.texts().clone(),
            inputs: (inputs.iter().enumerate())
                .map(|(at, &value)| reference(value, node.operator.is_state(at)))
                .collect(),
            subgraphs: subgraphs(node).map(Self::of).collect(),
        };
        let starts = (0..graph.nodes.len()).map(|at| graph.outputs(at).start);
        Self {
            nodes: graph.nodes.iter().zip(&graph.inputs).map(written).collect(),
            arg_nodes: graph
                .variables()
                .iter()
                .map(|&it| graph.makers[it])
                .collect(),
            node_row_ptr: starts.chain([graph.makers.len()]).collect(),
            heads: graph.heads.iter().map(|&it| reference(it, false)).collect(),
        }
    }
}

fn subgraphs(node: &Node) -> impl Iterator<Item = &Graph> {
    let held = node.operator.nested().into_iter();
    held.flat_map(|it| &it.subgraphs).map(|it| it.graph())
}

/// The nodes of a graph, and those of all the graphs within it.
fn all_nodes(graph: &Graph) -> Vec<&Arc<Node>> {
    let within = graph
        .nodes
        .iter()
        .flat_map(|node| subgraphs(node))
        .flat_map(all_nodes);
    graph.nodes.iter().chain(within).collect()
}

impl File {
    /// The operators that it uses and ndweave lacks.
    fn missing(&self) -> BTreeSet<String> {
        let within = self
            .nodes
            .iter()
            .flat_map(|node| &node.subgraphs)
            .flat_map(Self::missing);
        self.nodes
            .iter()
            .filter_map(Listed::missing)
            .chain(within)
            .collect()
    }

    /// `attrs` are those of the whole file, which hold for its subgraphs too.
    fn build(&self, attrs: &BTreeMap<String, Value>) -> Result<Symbol> {
        ensure!(
            !self.heads.is_empty(),
            Format,
            "`heads` is empty, so the symbol has no outputs"
        );
        let mut is_on_path = vec![false; self.nodes.len()];
        let mut builder = Builder {
            file: self,
            attrs,
            built: vec![None; self.nodes.len()],
        };
        let port = |head: &Reference| {
            builder.build(builder.target(head, None)?, &mut is_on_path)?;
            builder.port(head, None)
        };
        self.heads
            .iter()
            .map(port)
            .collect::<Result<_>>()
            .map(Symbol::of_ports)
    }
}

impl Listed {
    fn texts(&self) -> Texts {
        // In old files that have `param`, `attr` holds only the user's own attributes. Newer
        // versions of MXNet put double underscores around those.
        let are_notes = self.param.is_some() && self.op != "null";
        let key = |key: &str, is_note: bool| match is_note && !hints::is_hidden(key) {
            true => format!("__{key}__"),
            false => hints::stored_key(key),
        };
        let all = [
            (&self.attr, are_notes),
            (&self.attrs, false),
            (&self.param, false),
        ];
        let entries = all
            .into_iter()
            .flat_map(|(map, is_note)| map.iter().flatten().map(move |it| (it, is_note)));
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        entries
            .map(|((name, value), is_note)| (key(name, is_note), text(value)))
            .collect()
    }

    /// The name of the node's operator for an error message, if ndweave lacks that operator.
    fn missing(&self) -> Option<String> {
        match self.op.as_str() {
            "null" => None,
            Custom::NAME => {
                let op_type = self.texts().remove("op_type")?;
                (!custom::is_registered(&op_type))
                    .then(|| format!("Custom ({op_type}, which must be registered first)"))
            }
            name if nested::find(name).is_some() => None,
            name => (find(name).is_err() && operations::find(name).is_none()).then(|| name.into()),
        }
    }
}

struct Builder<'a> {
    file: &'a File,
    attrs: &'a BTreeMap<String, Value>,
    built: Vec<Option<Arc<Node>>>,
}

impl Builder<'_> {
    fn number(&self, key: &str) -> Option<i64> {
        self.attrs.get(key)?.get(1)?.as_i64()
    }

    /// The node that is referred to, by a node or by the list of heads.
    fn target(&self, reference: &Reference, by: Option<&Listed>) -> Result<usize> {
        let count = self.file.nodes.len();
        match reference[..] {
            [node, _] | [node, _, _] if node < count => Ok(node),
            _ => Err(dangling(
                by,
                format!("{reference:?}, which is not an output of one of the {count} nodes"),
            )),
        }
    }

    fn port(&self, reference: &Reference, by: Option<&Listed>) -> Result<Port> {
        let node = self.built[self.target(reference, by)?].clone();
        let (node, index) = (node.expect("inputs are built first"), reference[1]);
        match index < node.outputs {
            true => Ok(Port { node, index }),
            false => Err(dangling(
                by,
                format!(
                    "output {index} of {:?}, which has {}",
                    node.name, node.outputs
                ),
            )),
        }
    }

    fn node(&self, listed: &Listed) -> Result<Arc<Node>> {
        let (name, mut texts) = (listed.name.clone(), listed.texts());
        let (version, np_shape) = (
            self.number("mxnet_version").unwrap_or(OLDEST),
            self.number("is_np_shape") > Some(0),
        );
        if listed.op == "null" {
            ensure!(
                listed.inputs.is_empty(),
                Format,
                "the variable {name:?} has inputs"
            );
            let node = node::variable(name, texts, np_shape);
            return node.declaration().map(|_| node);
        } else if version < NEGATIVE_AXES && ["argmax", "argmin"].contains(&listed.op.as_str()) {
            texts.retain(|key, text| (key.as_str(), text.as_str()) != ("axis", "-1"));
        }
        let inputs = listed
            .inputs
            .iter()
            .map(|it| Ok((None, Some(self.port(it, Some(listed))?))));
        let subgraphs = listed
            .subgraphs
            .iter()
            .map(|it| Ok(it.build(self.attrs)?.0));
        let subgraphs = subgraphs.collect::<Result<_>>();
        let node = connect::call_nested(
            &listed.op,
            name,
            texts,
            subgraphs.map_err(|error| blame(&listed.name, &listed.op, error))?,
            inputs.collect::<Result<_>>()?,
            np_shape,
        )?;
        let mut added = listed.inputs.len()..node.inputs.len();
        if let Some(input) = added.find(|&input| !node.operator.is_state(input)) {
            let name = node.operator.input_name(input).unwrap_or_default();
            return Err(node.blame(error!(Format, "its input `{name}` is missing")));
        }
        hand_hints_to_inputs(&node);
        Ok(node)
    }

    /// Builds a node and all that it needs, in whatever order the file has them.
    fn build(&mut self, head: usize, is_on_path: &mut [bool]) -> Result<()> {
        let mut path = vec![(head, 0)];
        while let Some((at, next)) = path.pop() {
            let listed = &self.file.nodes[at];
            if self.built[at].is_some() {
                continue;
            }
            ensure!(
                next > 0 || !is_on_path[at],
                Format,
                "node {:?} is in a cycle: it depends on its own output",
                listed.name
            );
            is_on_path[at] = true;
            match listed.inputs.get(next) {
                Some(input) => {
                    path.extend([(at, next + 1), (self.target(input, Some(listed))?, 0)])
                }
                None => self.built[at] = Some(self.node(listed)?),
            }
        }
        Ok(())
    }
}

fn dangling(by: Option<&Listed>, what: String) -> Error {
    match by {
        Some(node) => error!(Format, "node {:?} refers to {what}", node.name),
        None => error!(Format, "`heads` refers to {what}"),
    }
}

/// Old files give `weight_lr_mult` on a layer, for `lr_mult` on its weight.
fn hand_hints_to_inputs(node: &Node) {
    let texts = node.operator.texts().clone();
    for (key, text) in texts {
        let Some((input, hint)) = split_hint(&key) else {
            continue;
        };
        let mut ports = node.inputs.iter().enumerate();
        if let Some((_, port)) = ports.find(|(at, port)| {
            node.operator.input_name(*at) == Some(input) && port.node.is_variable()
        }) {
            port.node.operator.texts().insert(hint, text);
            node.operator.texts().remove(&key);
        }
    }
}

/// MXNet's JSON.
///
/// ```
/// # use ndweave_array::*; use ndweave_mxnet::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("net-symbol.json");
/// let net = Symbol::apply("exp", "e", &[&Symbol::variable("x")], &[])?;
/// net.save(&path)?;
/// assert_eq!(Symbol::load(&path)?.to_json(), net.try_to_json()?);
///
/// let error = Symbol::from_json(&net.to_json().replace("exp", "exq")).unwrap_err();
/// assert!(error.to_string().contains("operators that ndweave lacks: exq"));
/// # Ok::<(), Error>(())
/// ```
impl Symbol {
    /// Reads JSON from any version of MXNet.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = ndweave_io::text::decode(text.as_bytes())?;
        let file: File = serde_json::from_str(&text)
            .map_err(|why| error!(Format, "this is not a symbol's JSON: {why}"))?;
        let names = Vec::from_iter(file.missing()).join(", ");
        ensure!(
            names.is_empty(),
            Format,
            "the model uses operators that ndweave lacks: {names}"
        );
        file.build(&file.attrs)
    }

    /// As [`Symbol::to_json`], but a node that cannot be saved is an error.
    pub fn try_to_json(&self) -> Result<String> {
        for node in all_nodes(&Graph::of(&self.0)) {
            if let Implementation::Replay(replay, _) = &node.operator.implementation {
                ensure!(
                    replay.operation.parameters().is_some(),
                    Value,
                    "node {:?} cannot be saved, because its `{}` is code of your own; \
                     register that as a custom operator, which is saved by name",
                    node.name,
                    replay.operation.name()
                );
            }
        }
        Ok(self.to_json())
    }

    /// JSON that MXNet 1.9.1 reads, if it has the operators. Each node takes one line.
    ///
    /// A [recorded](Symbol::recorded) call of a function of one's own is listed, but cannot be loaded
    /// again. [`Symbol::try_to_json`] and [`Symbol::save`] refuse it.
    pub fn to_json(&self) -> String {
        let graph = Graph::of(&self.0);
        let written = WrittenGraph::of(&graph);
        let line =
            |node| serde_json::to_string(node).expect("strings and numbers have a form in JSON");
        let nodes: Vec<_> = written.nodes.iter().map(line).collect();
        let mut attrs = json!({ "mxnet_version": ["int", VERSION] });
        if all_nodes(&graph).iter().any(|node| node.operator.np_shape) {
            attrs["is_np_shape"] = json!(["int", 1]);
        }
        format!(
            "{{\n  \"nodes\": [\n    {}\n  ],\n  \"arg_nodes\": {},\n  \"node_row_ptr\": {},\n  \"heads\": {},\n  \"attrs\": {attrs}\n}}\n",
            nodes.join(",\n    "),
            json!(written.arg_nodes),
            json!(written.node_row_ptr),
            json!(written.heads),
        )
    }

    /// Reads a path or a URL.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let load = || {
            let opened = Location::parse(path)?.open()?;
            let label = opened.label().to_owned();
            Self::from_json(&opened.into_text()?).map_err(|error| locate(error, &label))
        };
        load().map_err(|error| error.named("load"))
    }

    /// Writes a path or a URL. If that fails, an existing file is intact.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let save = || {
            let text = self.try_to_json()?;
            let mut draft = Location::parse(path)?.create()?;
            draft.write_all(text.as_bytes())?;
            draft.commit()
        };
        save().map_err(|error| error.named("save"))
    }
}
