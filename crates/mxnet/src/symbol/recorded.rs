//! `get_symbol`: gives each step of a recorded computation one of MXNet's nodes.

use std::any::Any;

use ndweave_array::Array;
use ndweave_array::tape::{Placement, TracedCall};
use ndweave_graph::{Action, Meta, Recording, Replay, Step, StepOutput};
use ndweave_layout::{DType, Layout, Result, ensure, error};

use super::equivalents::{Recorded, tuple};
use super::node::{self, Node, NodeOperator, Port, Texts};
use super::{Symbol, connect, declared, operations};
use crate::attribute::Attr;
use crate::custom::Custom;
use crate::label::OperatorLabel;
use crate::legacy::is_np_shape;
use crate::table::find;

struct Builder<'a> {
    recording: &'a Recording,
    /// Whether the symbol holds only for the recorded shapes and dtypes of its inputs. That is so
    /// unless every step is a call of one of MXNet's operators, a copy or a view.
    is_exact: bool,
    /// The results of each step so far.
    results: Vec<Vec<Port>>,
    variables: usize,
    nodes: usize,
}

fn recorded<'a>(recording: &Recording, step: &Step, replay: &'a Replay) -> Option<Recorded<'a>> {
    let inputs: Vec<_> = step.inputs.iter().map(|&it| recording.meta(it)).collect();
    Recorded::new(replay, &inputs)
}

impl<'a> Builder<'a> {
    fn new(recording: &'a Recording) -> Self {
        let needs_exact_shapes = |step: &Step| match &step.action {
            Action::Replay(replay) => recorded(recording, step, replay)
                .is_none_or(|it| it.for_any_shape().is_none() && it.flat_view().is_none()),
            _ => false,
        };
        Self {
            recording,
            is_exact: recording.steps.iter().any(needs_exact_shapes),
            results: Vec::new(),
            variables: 0,
            nodes: 0,
        }
    }

    fn build(mut self) -> Result<Symbol> {
        for step in &self.recording.steps {
            let inputs = step.inputs.iter().map(|&input| self.port(input)).collect();
            let results = match &step.action {
                Action::Input => self.variable(&step.outputs[0]),
                Action::Replay(replay) => self.replay(step, replay, inputs)?,
                Action::Dialect(call) => self.dialect_call(call, inputs)?,
            };
            let (made, needed) = (results.len(), step.outputs.len());
            ensure!(
                made >= needed,
                Value,
                "a node has {made} results, and its call had {needed}"
            );
            self.results.push(results);
        }
        let outputs = self.recording.outputs.iter();
        Ok(Symbol::of_ports(outputs.map(|&it| self.port(it)).collect()))
    }

    fn port(&self, value: StepOutput) -> Port {
        self.results[value.step][value.index].clone()
    }

    fn variable(&mut self, meta: &Meta) -> Vec<Port> {
        let texts = if self.is_exact {
            declared::exactly(meta)
        } else {
            Texts::new()
        };
        let names = &self.recording.names;
        let mut numbered = std::iter::repeat_with(|| {
            self.variables += 1;
            format!("var{}", self.variables - 1)
        });
        let name = (names.get(&self.results.len()).cloned())
            .or_else(|| numbered.find(|name| names.values().all(|given| given != name)));
        node::variable(name.unwrap_or_default(), texts, is_np_shape()).ports()
    }

    fn next_name(&mut self) -> String {
        self.nodes += 1;
        format!("node_{}", self.nodes - 1)
    }

    fn call(
        &mut self,
        operator: &str,
        inputs: Vec<Port>,
        texts: Texts,
        np_shape: bool,
    ) -> Result<Vec<Port>> {
        let inputs = inputs.into_iter().map(|port| (None, Some(port))).collect();
        Ok(connect::call(operator, self.next_name(), texts, inputs, np_shape)?.ports())
    }

    /// Adds a call of an operator that has one result.
    fn apply(
        &mut self,
        operator: &str,
        inputs: Vec<Port>,
        attributes: &[(&str, Attr)],
    ) -> Result<Port> {
        let texts = attributes
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_text()));
        Ok(self
            .call(operator, inputs, texts.collect(), is_np_shape())?
            .remove(0))
    }

    fn dialect_call(&mut self, call: &TracedCall, inputs: Vec<Port>) -> Result<Vec<Port>> {
        let label: &dyn Any = &call.label;
        match label.downcast_ref() {
            Some(OperatorLabel::Table {
                name,
                attributes,
                np_shape,
            }) => {
                let given = find(name)?.attributes.iter().zip(attributes);
                let texts = given.filter_map(|(declared, value)| {
                    Some((declared.name.into(), value.as_ref()?.to_text()))
                });
                // MXNet has no `matmul`.
                let is_dot =
                    *name == "matmul" && call.inputs.iter().all(|it| it.layout().shape.len() <= 2);
                let np_shape = is_np_shape() || *np_shape && self.is_exact;
                self.call(
                    if is_dot { "dot" } else { name },
                    inputs,
                    texts.collect(),
                    np_shape,
                )
            }
            Some(OperatorLabel::Custom(texts)) => {
                self.call(Custom::NAME, inputs, texts.clone(), is_np_shape())
            }
            None => Err(error!(
                Value,
                "a recorded step has the label of another dialect"
            )),
        }
    }

    fn replay(&mut self, step: &Step, replay: &Replay, inputs: Vec<Port>) -> Result<Vec<Port>> {
        if let Some(it) = recorded(self.recording, step, replay) {
            if let Some((name, attributes)) =
                it.for_any_shape().or_else(|| it.for_recorded_shapes())
            {
                return Ok(vec![self.apply(name, inputs, &attributes)?]);
            }
            // A gather needs an array of positions, so it serves only where MXNet's operators must.
            let is_worth_it = |view: &(&Placement, usize)| is_dense(view.0) || !self.is_exact;
            if let Some((placement, size)) = it.flat_view().filter(is_worth_it) {
                return Ok(vec![self.view(placement, size, inputs)?]);
            }
        }
        let (implementation, texts) = operations::describe(replay);
        let operator = NodeOperator::new(implementation, texts, is_np_shape());
        Ok(Node::new(self.next_name(), operator, inputs, replay.outputs.len()).ports())
    }

    /// A view of an array of `size` elements, as a slice of the flattened array or a gather from it.
    fn view(&mut self, view: &Placement, size: usize, inputs: Vec<Port>) -> Result<Port> {
        let (start, length) = (view.offset as i64, view.shape.iter().product::<usize>());
        let mut flat = self.apply("Reshape", inputs, &[("shape", [-1].into())])?;
        if !is_dense(view) {
            let positions = self.positions(view)?;
            flat = self.apply("take", vec![flat, positions], &[])?;
        } else if length < size {
            let bounds = [
                ("begin", [start].into()),
                ("end", [start + length as i64].into()),
            ];
            flat = self.apply("slice", vec![flat], &bounds)?;
        }
        self.apply("Reshape", vec![flat], &[("shape", tuple(&view.shape))])
    }

    /// The position of each element of a view: its offset, plus a range for each axis.
    fn positions(&mut self, view: &Placement) -> Result<Port> {
        let dtype = || ("dtype", DType::F64.into());
        let start = [
            ("shape", [1].into()),
            ("value", (view.offset as i64).into()),
            dtype(),
        ];
        let mut positions = self.apply("_full", Vec::new(), &start)?;
        for (&extent, &stride) in view.shape.iter().zip(&view.strides) {
            let bounds = [("start", 0.into()), ("stop", extent.into()), dtype()];
            let range = self.apply("_arange", Vec::new(), &bounds)?;
            let steps = self.apply(
                "_mul_scalar",
                vec![range],
                &[("scalar", (stride as i64).into())],
            )?;
            let column = self.apply("Reshape", vec![positions], &[("shape", [-1, 1].into())])?;
            positions = self.apply("broadcast_add", vec![column, steps], &[])?;
        }
        Ok(positions)
    }
}

fn is_dense(view: &Placement) -> bool {
    let (shape, strides) = (view.shape.clone(), view.strides.clone());
    Layout {
        offset: view.offset,
        shape,
        strides,
    }
    .is_dense()
}

impl Symbol {
    /// The computation that made an array while it was recorded. Its inputs are the variables, and
    /// the arrays that were made without recording.
    ///
    /// If it is made of MXNet's operators, it takes other shapes as they do, and anything else that
    /// depends on no variable is an input too. Otherwise it takes only the shapes and dtypes that
    /// were recorded.
    ///
    /// ```
    /// # use ndweave_array::*; use ndweave_mxnet::*;
    /// let x = Array::ones(&[2], DType::F32)?;
    /// x.attach_grad()?;
    /// let y = autograd::record(|| invoke("relu", &[&x], &[]))?;
    /// assert_eq!(Symbol::recorded(&y[0])?.list_arguments(), ["var0"]);
    ///
    /// let y = autograd::record(|| x.sort(0, Order::Descending)?.cumsum(0))?;
    /// let symbol = Symbol::from_json(&Symbol::recorded(&y)?.to_json())?;
    /// let other = Array::from_slice(&[2f32, 5.], &[2])?;
    /// assert_eq!(symbol.eval(&[("var0", &other)])?[0].to_vec::<f32>()?, [5., 7.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn recorded(array: &Array) -> Result<Self> {
        Self::recorded_with_names(&[array], &[])
    }

    /// As [`Symbol::recorded`], for several results. Each array of `named` is an input of that name.
    ///
    /// ```
    /// # use ndweave_array::*; use ndweave_mxnet::*;
    /// let (x, weight) = (Array::ones(&[1, 2], DType::F32)?, Array::ones(&[2, 3], DType::F32)?);
    /// weight.attach_grad()?;
    /// let y = autograd::record(|| x.matmul(&weight))?;
    /// let symbol = Symbol::recorded_with_names(&[&y], &[("data", &x), ("weight", &weight)])?;
    /// assert_eq!(symbol.list_arguments(), ["data", "weight"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn recorded_with_names(arrays: &[&Array], named: &[(&str, &Array)]) -> Result<Self> {
        ensure!(
            !arrays.is_empty(),
            Value,
            "get_symbol: give at least one recorded array"
        );
        Recording::of(arrays, named)
            .and_then(|recording| Builder::new(&recording).build())
            .map_err(|error| error.named("get_symbol"))
    }
}
