//! A recorded computation as a symbol. Each call labels its results on the tape with its row.

use std::sync::Arc;

use ndweave_array::Array;
use ndweave_array::tape::{self, Label, Maker, Source};
use ndweave_layout::{DType, Layout, Result, ensure, error};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Symbol;
use crate::custom::Custom;
use crate::{Attr, find};

pub(crate) type Sources = SmallVec<[Source; 2]>;

/// A call of a row.
struct Call {
    name: &'static str,
    /// In the row's order. A user's operator has no row, so it has each key and then its value.
    attributes: SmallVec<[Option<Attr>; 2]>,
    inputs: Sources,
    /// The identity and the layout of each result.
    outputs: SmallVec<[((u64, usize), Layout); 1]>,
}

impl Call {
    fn in_mxnets_terms(&self) -> Result<(&'static str, Vec<(String, Attr)>)> {
        if self.name == Custom::NAME {
            let pair =
                |[key, value]: &[Option<Attr>; 2]| Some((key.as_ref()?.to_text(), value.clone()?));
            return Ok((
                self.name,
                self.attributes
                    .as_chunks()
                    .0
                    .iter()
                    .filter_map(pair)
                    .collect(),
            ));
        }
        let given = find(self.name)?.attributes.iter().zip(&self.attributes);
        let given =
            given.filter_map(|(declared, value)| Some((declared.name.into(), value.clone()?)));
        // MXNet has no `matmul`.
        let is_dot =
            self.name == "matmul" && self.inputs.iter().all(|it| it.layout().shape.len() <= 2);
        Ok((if is_dot { "dot" } else { self.name }, given.collect()))
    }
}

/// Where the inputs of a call come from, if it is about to be recorded.
#[inline]
pub(crate) fn sources<'a>(inputs: impl Iterator<Item = &'a Array> + Clone) -> Option<Sources> {
    tape::watches(inputs.clone()).then(|| inputs.map(Source::of).collect())
}

/// Labels the results of a call.
#[inline(never)]
pub(crate) fn label(
    name: &'static str,
    attributes: &[Option<Attr>],
    inputs: Sources,
    outputs: &mut dyn Iterator<Item = &Array>,
) {
    let mut results: SmallVec<[_; 1]> = outputs.map(Source::of).collect();
    let outputs = results
        .iter()
        .map(|it| (it.identity(), it.layout().clone()))
        .collect();
    // A result that was written to part of an array is not all that its step made.
    results.retain(|it| {
        it.is_after(&inputs)
            && it
                .whole()
                .is_some_and(|(whole, _)| whole.size() == it.layout().size())
    });
    let label: Label = Arc::new(Call {
        name,
        attributes: attributes.into(),
        inputs,
        outputs,
    });
    results
        .iter()
        .for_each(|result| result.set_label(label.clone()));
}

#[derive(Default)]
struct Builder {
    /// The symbol of each thing that was made, and the layout in which that has its elements.
    made: FxHashMap<(u64, usize), (Symbol, Layout)>,
    constants: FxHashMap<(u64, Vec<isize>), Symbol>,
    variables: usize,
    nodes: usize,
}

fn tuple<T: TryInto<i64> + Copy>(items: &[T]) -> Attr {
    Attr::Tuple(items.iter().map(|&item| item.try_into().ok()).collect())
}

impl Builder {
    fn variable(&mut self) -> Symbol {
        self.variables += 1;
        Symbol::variable(&format!("var{}", self.variables - 1))
    }

    fn apply(
        &mut self,
        operator: &str,
        inputs: &[&Symbol],
        attributes: &[(&str, Attr)],
    ) -> Result<Symbol> {
        self.nodes += 1;
        Symbol::apply(
            operator,
            &format!("node_{}", self.nodes - 1),
            inputs,
            attributes,
        )
    }

    /// The symbol of a source that has been made, or is a constant.
    fn read(&mut self, source: &Source) -> Result<Symbol> {
        let view = source.layout();
        if source.whole().is_none() {
            let extents = view.shape.iter().map(|&extent| extent as isize);
            let key = (
                source.identity().0,
                extents
                    .chain(view.strides.iter().copied())
                    .chain([view.offset])
                    .collect(),
            );
            let symbol = self
                .constants
                .get(&key)
                .cloned()
                .unwrap_or_else(|| self.variable());
            return Ok(self.constants.entry(key).or_insert(symbol).clone());
        }
        let (symbol, whole) = self.made[&source.identity()].clone();
        if *view == whole {
            return Ok(symbol);
        }
        let axis_of = |(extent, stride)| whole.axes().position(|it| it == (extent, stride));
        let order = view.axes().map(axis_of).collect::<Option<Vec<_>>>();
        let is_permutation = |order: &Vec<usize>| {
            order.len() == whole.shape.len() && (0..order.len()).all(|axis| order.contains(&axis))
        };
        if let Some(order) = order.filter(is_permutation) {
            return self.apply("transpose", &[&symbol], &[("axes", tuple(&order))]);
        }
        ensure!(
            whole.is_dense(),
            Value,
            "a view of an array that is not row-major has no operator"
        );
        let start = view.offset - whole.offset;
        let mut flat = self.apply("Reshape", &[&symbol], &[("shape", [-1].into())])?;
        if !view.is_dense() {
            // Any strided view is a gather, at positions that are sums of ranges.
            let mut positions = self.apply(
                "_full",
                &[],
                &[
                    ("shape", [1].into()),
                    ("value", (start as i64).into()),
                    ("dtype", DType::F64.into()),
                ],
            )?;
            for (extent, stride) in view.axes() {
                let range = self.apply(
                    "_arange",
                    &[],
                    &[
                        ("start", 0.into()),
                        ("stop", extent.into()),
                        ("dtype", DType::F64.into()),
                    ],
                )?;
                let steps = self.apply(
                    "_mul_scalar",
                    &[&range],
                    &[("scalar", (stride as i64).into())],
                )?;
                let column = self.apply("Reshape", &[&positions], &[("shape", [-1, 1].into())])?;
                positions = self.apply("broadcast_add", &[&column, &steps], &[])?;
            }
            flat = self.apply("take", &[&flat, &positions], &[])?;
        } else if view.size() < whole.size() {
            flat = self.apply(
                "slice",
                &[&flat],
                &[
                    ("begin", tuple(&[start])),
                    ("end", tuple(&[start + view.size() as isize])),
                ],
            )?;
        }
        self.apply("Reshape", &[&flat], &[("shape", tuple(&view.shape))])
    }

    /// Makes a source whose inputs have been made.
    fn make(&mut self, source: &Source, maker: Maker) -> Result<()> {
        let Some((whole, dtype)) = source.whole() else {
            return Ok(());
        };
        let symbol = match maker {
            Maker::Nothing => self.variable(),
            Maker::Labelled(label) => {
                let call = as_call(&label)?;
                let inputs = call
                    .inputs
                    .iter()
                    .map(|input| self.read(input))
                    .collect::<Result<Vec<_>>>()?;
                let (name, attributes) = call.in_mxnets_terms()?;
                let attributes: Vec<_> = attributes
                    .iter()
                    .map(|(key, it)| (key.as_str(), it.clone()))
                    .collect();
                let results = self.apply(name, &inputs.iter().collect::<Vec<_>>(), &attributes)?;
                for (index, (identity, layout)) in call.outputs.iter().enumerate() {
                    self.made
                        .insert(*identity, (results.output(index)?, layout.clone()));
                }
                ensure!(
                    self.made.contains_key(&source.identity()),
                    Value,
                    "an inner result of {} has no operator",
                    call.name
                );
                return Ok(());
            }
            Maker::Step(name, inputs) => {
                let refusal = || {
                    error!(
                        Value,
                        "the recorded step `{name}` has no operator; use the functions in `nd` instead"
                    )
                };
                let input = inputs
                    .first()
                    .cloned()
                    .flatten()
                    .filter(|it| it.layout().shape == whole.shape)
                    .ok_or_else(refusal)?;
                let is_cast = input.whole().is_some_and(|(_, from)| from != dtype);
                let (operator, attributes) = match name {
                    "copy" | "assign" if is_cast => ("Cast", vec![("dtype", dtype.into())]),
                    "copy" | "assign" => ("_copy", vec![]),
                    "neg" => ("negative", vec![]),
                    "abs" => ("abs", vec![]),
                    _ => return Err(refusal()),
                };
                let input = self.read(&input)?;
                self.apply(operator, &[&input], &attributes)?
            }
        };
        self.made.insert(source.identity(), (symbol, whole.clone()));
        Ok(())
    }

    fn build(&mut self, head: Source) -> Result<Symbol> {
        let mut waiting = vec![(head.clone(), None)];
        while let Some((source, maker)) = waiting.pop() {
            if self.made.contains_key(&source.identity()) {
                continue;
            } else if let Some(maker) = maker {
                self.make(&source, maker)?;
                continue;
            }
            let maker = source.maker();
            let inputs = match &maker {
                Maker::Nothing => Vec::new(),
                Maker::Labelled(label) => as_call(label)?.inputs.to_vec(),
                Maker::Step(_, inputs) => inputs.iter().take(1).flatten().cloned().collect(),
            };
            waiting.push((source, Some(maker)));
            waiting.extend(inputs.into_iter().rev().map(|input| (input, None)));
        }
        self.read(&head)
    }
}

fn as_call(label: &Label) -> Result<&Call> {
    label
        .downcast_ref()
        .ok_or_else(|| error!(Value, "a recorded step has a foreign label"))
}

impl Symbol {
    /// The calls of MXNet's operators that made an array while they were recorded. The variables,
    /// and whatever depends on none of them, are the inputs.
    ///
    /// ```
    /// # use ndweave_array::*; use ndweave_mxnet::*;
    /// let x = Array::ones(&[2], DType::F32)?;
    /// x.attach_grad()?;
    /// let y = autograd::record(|| invoke("relu", &[&x], &[]))?;
    /// assert_eq!(Symbol::recorded(&y[0])?.list_arguments(), ["var0"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn recorded(array: &Array) -> Result<Self> {
        let head = Source::of(array);
        let built = match head.whole() {
            Some(_) => Builder::default().build(head),
            None => Err(error!(
                Value,
                "{array:?} is not on the tape; compute it from a variable under `autograd.record`, and before `backward`"
            )),
        };
        built.map_err(|error| error.named("get_symbol"))
    }
}
