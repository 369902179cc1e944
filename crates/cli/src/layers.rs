//! `ndweave inspect` for a model, which lists its layers with their shapes and parameter counts.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use ndweave_layout::{ErrorKind, PartialShape, Result, error};
use ndweave_mxnet::model::{checkpoint_paths, parameter_name};
use ndweave_mxnet::{Meta, Symbol};
use serde::Serialize;

use crate::text;

#[derive(clap::Args)]
pub struct Layers {
    /// For a model, the shape of an input, such as data=1,3,224,224. May be repeated
    #[arg(long, value_name = "NAME=SHAPE", value_parser = named_shape)]
    shape: Vec<(String, Vec<usize>)>,
    /// For a model, the number in the name of the parameters' file
    #[arg(long, default_value_t = 0)]
    epoch: usize,
}

fn named_shape(text: &str) -> Result<(String, Vec<usize>), String> {
    let (name, extents) = text.rsplit_once('=').unwrap_or(("data", text));
    let extents = extents.split([',', 'x']).map(|it| it.trim().parse());
    let extents = extents
        .collect::<Result<_, _>>()
        .map_err(|_| "write it as data=1,3,224,224")?;
    Ok((name.into(), extents))
}

#[derive(Serialize)]
struct Layer {
    name: String,
    operator: String,
    /// Of each result. An unknown rank or extent is `null`.
    shapes: Vec<Option<Vec<Option<usize>>>>,
    parameters: Option<usize>,
}

pub fn is_missing<T>(outcome: &Result<T>) -> bool {
    outcome
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::Io(std::io::ErrorKind::NotFound))
}

impl Layers {
    /// The symbol, if `file` is one or is the prefix of one.
    pub fn symbol(&self, file: &Path) -> Result<Symbol> {
        match file.extension().is_some_and(|it| it == "json") {
            true => Symbol::load(file),
            false => Symbol::load(&checkpoint_paths(file, self.epoch)[0]),
        }
    }

    fn describe(&self, file: &Path, symbol: &Symbol) -> Result<Vec<Layer>> {
        let listed = ndweave_io::list(&checkpoint_paths(file, self.epoch)[1]);
        let entries = if is_missing(&listed) {
            Vec::new()
        } else {
            listed?
        };
        let saved: HashMap<_, _> = entries
            .iter()
            .filter_map(|it| Some((parameter_name(it.name()?), it.shape())))
            .collect();
        let variables = symbol.list_inputs();
        let known = variables
            .iter()
            .filter_map(|name| Some((name.as_str(), *saved.get(name.as_str())?)));
        let known = known.chain(
            self.shape
                .iter()
                .map(|(name, shape)| (name.as_str(), &shape[..])),
        );
        let known: Vec<_> = known
            .map(|(name, shape)| {
                (
                    name,
                    Meta {
                        shape: shape.into(),
                        dtype: None,
                    },
                )
            })
            .collect();
        let internals = symbol.internals();
        let inferred = internals.infer_either(&known, true)?;
        let names = [symbol.list_arguments(), symbol.list_auxiliary_states()].concat();
        let shapes: HashMap<_, _> = names
            .iter()
            .zip(inferred.arguments.iter().chain(&inferred.auxiliary_states))
            .collect();
        // Without a file of parameters, the inputs are told by their names.
        let is_parameter = |name: &String| match saved.is_empty() {
            true => {
                !(name.starts_with("data")
                    || name.ends_with("label")
                    || self.shape.iter().any(|it| it.0 == *name))
            }
            false => saved.contains_key(name.as_str()),
        };
        let (mut layers, mut counted, mut at) = (Vec::new(), HashSet::new(), 0);
        while at < internals.count() {
            let node = internals.output(at)?;
            let (name, operator) = (
                node.name().unwrap_or_default().to_owned(),
                node.operator().unwrap_or_default(),
            );
            let results = &inferred.outputs[at..at + node.siblings()];
            at += results.len();
            if operator == "null" && is_parameter(&name) {
                continue;
            }
            let children = node.children();
            let children = (0..children.count())
                .map(|at| children.output(at))
                .collect::<Result<Vec<_>>>()?;
            let variables = children
                .iter()
                .filter(|it| it.operator() == Some("null"))
                .flat_map(Symbol::list_outputs);
            let mut own =
                variables.filter(|name| is_parameter(name) && counted.insert(name.clone()));
            let parameters = own.try_fold(0, |sum: usize, name| {
                sum.checked_add(shapes[&name].shape.known()?.iter().product())
            });
            let shapes = results
                .iter()
                .map(|it| Some(it.shape.dims()?.iter().map(|dim| dim.0).collect()));
            let operator = if operator == "null" {
                "input"
            } else {
                operator
            };
            layers.push(Layer {
                name,
                operator: operator.into(),
                shapes: shapes.collect(),
                parameters,
            });
        }
        Ok(layers)
    }

    pub fn print(
        &self,
        out: &mut dyn Write,
        file: &Path,
        symbol: &Symbol,
        as_json: bool,
    ) -> Result<()> {
        let layers = self.describe(file, symbol)?;
        let total = layers
            .iter()
            .try_fold(0, |sum: usize, layer| sum.checked_add(layer.parameters?));
        if as_json {
            let json = serde_json::json!({ "layers": layers, "parameters": total });
            let json = serde_json::to_string_pretty(&json).map_err(|why| error!(Value, "{why}"))?;
            return Ok(writeln!(out, "{}", text::printable_json(&json))?);
        }
        let count = |count: Option<usize>| {
            count.map_or("?".into(), |it| {
                indicatif::HumanCount(it as u64).to_string()
            })
        };
        let shape = |shape: &Option<Vec<_>>| {
            shape
                .clone()
                .map(PartialShape::from_iter)
                .unwrap_or_default()
                .to_string()
        };
        let mut table = vec![
            ["name", "operator", "shape", "parameters"]
                .map(String::from)
                .to_vec(),
        ];
        table.extend(layers.iter().map(|layer| {
            let shapes: Vec<_> = layer.shapes.iter().map(shape).collect();
            vec![
                text::printable(&layer.name),
                layer.operator.clone(),
                shapes.join(" "),
                count(layer.parameters),
            ]
        }));
        text::table(out, &table, 3)?;
        let operators = layers
            .iter()
            .filter(|layer| layer.operator != "input")
            .count();
        Ok(writeln!(
            out,
            "{operators} layers, {} parameters",
            count(total)
        )?)
    }
}
