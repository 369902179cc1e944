//! The nodes of a graph. They never change, but for attributes that no operator reads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ndweave_array::{Array, Storage};
use ndweave_layout::{DType, Dim, Error, ErrorKind, PartialShape, Result, ensure, error};

use super::conventions;
use crate::custom::Custom;
use crate::habits::{ShapeMode, shape_from_codes};
use crate::{Arity, Attr, Meta, Operator, Outputs, find};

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
    texts: Mutex<Texts>,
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
    pub fn is_repeatable(&self) -> bool {
        let name = self.operator();
        let is_random = ["random", "_sample", "shuffle", "Dropout"]
            .iter()
            .any(|part| name.contains(part))
            || name == "RNN" && self.attribute("p") != Some(0.0)
            || self.texts().get("act_type").is_some_and(|it| it == "rrelu");
        !(is_random || name.ends_with("_update") || name == Custom::NAME)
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

    fn partial(&self, extents: &[Option<i64>]) -> PartialShape {
        let extents: Vec<_> = extents.iter().map(|extent| extent.unwrap_or(-1)).collect();
        shape_from_codes(&extents, self.np_shape)
    }

    /// What a variable's attributes say of it.
    pub fn declared(&self) -> Result<(Meta, Storage)> {
        let texts = self.texts();
        let read = |key: &str| texts.get(key).map(|text| (text, Attr::parse(text)));
        let refusal =
            |key: &str, text: &str| self.blame(error!(Value, "`{key}` cannot be {text:?}"));
        let shape = match read("__shape__") {
            None | Some((_, Some(Attr::None))) => PartialShape::UNKNOWN,
            Some((_, Some(Attr::Tuple(extents)))) => self.partial(&extents),
            Some((_, Some(Attr::Number(extent)))) => {
                self.partial(&[i64::try_from(extent.to_i128()).ok()])
            }
            Some((text, _)) => return Err(refusal("__shape__", text)),
        };
        let code = |key: &str| {
            read(key)
                .filter(|(text, _)| *text != "-1")
                .map(|(text, _)| (text, text.parse::<usize>().ok()))
        };
        let dtype = code("__dtype__").map(|(text, code)| {
            code.and_then(DType::from_code)
                .ok_or_else(|| refusal("__dtype__", text))
        });
        let storage = code("__storage_type__").map(|(text, code)| {
            code.and_then(Storage::from_code)
                .ok_or_else(|| refusal("__storage_type__", text))
        });
        Ok((
            Meta {
                shape,
                dtype: dtype.transpose()?,
            },
            storage.transpose()?.unwrap_or_default(),
        ))
    }

    /// For a node without inputs that leaves some of its shape to be inferred, the rest of it.
    pub fn open_shape(&self) -> Option<PartialShape> {
        let Work::Row(row, given) = &self.work else {
            return None;
        };
        if !row.inputs.is_empty() {
            return None;
        } else if self.attribute("infer_range") == Some(true) {
            let is_open = self.attribute::<Option<f64>>("stop") == Some(None);
            return is_open.then(|| PartialShape(Some([Dim::UNKNOWN][..].into())));
        }
        let at = row.attributes.iter().position(|it| it.name == "shape")?;
        let shape = match &given[at] {
            Some(Attr::Tuple(extents)) => self.partial(extents),
            Some(Attr::Number(extent)) => self.partial(&[i64::try_from(extent.to_i128()).ok()]),
            Some(Attr::None) | None => PartialShape::UNKNOWN,
            Some(_) => return None,
        };
        (!shape.shape_is_known()).then_some(shape)
    }

    /// The attributes that give an open node this shape.
    fn closed(
        &self,
        row: &Operator,
        given: &[Option<Attr>],
        shape: &[usize],
    ) -> Result<Vec<Option<Attr>>> {
        let mut given = given.to_vec();
        if self.attribute("infer_range") == Some(true) {
            let [start, step, repeat] =
                ["start", "step", "repeat"].map(|key| self.attribute::<f64>(key).unwrap_or(1.0));
            // Half a step short, so that rounding cannot add a value.
            let steps = (shape[0] as f64 / repeat).ceil() - 0.5;
            given[row.attribute("stop")?] = Some((start + step * steps).into());
        } else {
            given[row.attribute("shape")?] = Some(Attr::Tuple(
                shape.iter().map(|&it| Some(it as i64)).collect(),
            ));
        }
        Ok(given)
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
