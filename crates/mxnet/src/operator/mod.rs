//! An operator of the table, and how a call goes through it.

mod builder;
mod effects;

pub(crate) use builder::define;
use effects::Effects;
use ndweave_array::sparse::fall_back;
use ndweave_array::{Array, current_device, tape, with_device};
pub use ndweave_graph::Outputs;
use ndweave_layout::{ErrorKind, Result, Tuple, error};
use smallvec::SmallVec;

use crate::hints;
use crate::label::{self, OperatorLabel};
use crate::{Attr, Attribute, AttributeKind, Meta};

pub(crate) type Metas = SmallVec<[Meta; 1]>;

type Given<'a> = (&'a [Attribute], &'a [Option<Attr>]);
type Infer = dyn Fn(Given<'_>, &[Meta]) -> Result<Metas> + Send + Sync;
type Run = dyn Fn(Given<'_>, &[&Array], &[&Array]) -> Result<Outputs> + Send + Sync;

/// How many arrays an operator takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// One for each name.
    Fixed,
    /// This many at the end may be left out. Those that are given are passed without gaps.
    Optional(usize),
    /// One or more, under one name.
    Variadic,
}

/// An operator: its names, its arguments, its rule for shapes and dtypes, and its computation.
pub struct Operator {
    /// Its name in MXNet, then its aliases.
    pub names: &'static [&'static str],
    /// The names of its arrays.
    pub inputs: &'static [&'static str],
    /// See [`Arity`].
    pub arity: Arity,
    /// Its other arguments, in positional order.
    pub attributes: Vec<Attribute>,
    /// What it does, in a sentence or two.
    pub summary: &'static str,
    /// Arguments in Python, where `x` is `[[1, 2], [3, 4]]`, and the result as lists. Without one,
    /// passing `x` for every input is an example.
    pub example: Option<(&'static str, &'static str)>,
    /// Whether it can have several results.
    pub has_several_outputs: bool,
    /// Whether `NDArray` has it as a method, under each name in lower case.
    pub is_method: bool,
    /// Whether a front end may turn a number into an input.
    pub takes_numbers: bool,
    /// Whether it has a sparse form. Otherwise sparse inputs are made dense, with a warning.
    pub takes_sparse: bool,
    /// Whether a call is one elementwise step.
    pub(crate) is_elementwise: bool,
    effects: Effects,
    infer: Box<Infer>,
    run: Box<Run>,
}

fn describe(inputs: &[&Array]) -> Result<SmallVec<[Meta; 2]>> {
    inputs
        .iter()
        .map(|&input| ndweave_array::check_usable(input).map(|()| input.into()))
        .collect()
}

impl Operator {
    /// The name for messages: the one that users write.
    pub fn name(&self) -> &'static str {
        builder::plain_name(self.names)
    }

    /// Whether a second call with these attributes gives the same results, and changes nothing.
    pub(crate) fn is_repeatable(&self, attributes: &[Option<Attr>], is_training: bool) -> bool {
        let draws = self.effects.draws.as_ref();
        !self.effects.changes_inputs
            && !draws.is_some_and(|draws| draws((&self.attributes, attributes), is_training))
    }

    /// Whether it is a loss whose result ignores its second input, the label.
    pub(crate) fn is_loss(&self) -> bool {
        self.effects.is_loss
    }

    /// How many of the named inputs must be given.
    pub fn required_inputs(&self) -> usize {
        match self.arity {
            Arity::Optional(optional) => self.inputs.len() - optional,
            _ => self.inputs.len(),
        }
    }

    /// The position of the attribute with this keyword.
    pub fn attribute(&self, keyword: &str) -> Result<usize> {
        self.attributes
            .iter()
            .position(|attribute| attribute.name == keyword)
            .ok_or_else(|| {
                let known: Vec<_> = self
                    .inputs
                    .iter()
                    .copied()
                    .chain(self.attributes.iter().map(|known| known.name))
                    .collect();
                error!(
                    Argument,
                    "there is no argument `{keyword}`; there are {}",
                    known.join(", ")
                )
                .named(self.name())
            })
    }

    /// Puts attributes that are given by keyword in their positions.
    pub fn arrange(&self, attributes: &[(&str, Attr)]) -> Result<Vec<Option<Attr>>> {
        let mut arranged = vec![None; self.attributes.len()];
        for (keyword, value) in attributes
            .iter()
            .filter(|(keyword, _)| !self.ignores(keyword))
        {
            arranged[self.attribute(keyword)?] = Some(value.clone());
        }
        Ok(arranged)
    }

    /// The position and the value of an attribute that is given as text, or `None` if it is
    /// ignored.
    pub fn parse(&self, keyword: &str, text: &str) -> Result<Option<(usize, Attr)>> {
        // If an operator declares no attributes, MXNet ignores any that it is given.
        if self.attributes.is_empty() || hints::is_hidden(keyword) || self.ignores(keyword) {
            return Ok(None);
        }
        let at = self.attribute(keyword)?;
        let is_word = matches!(
            self.attributes[at].kind,
            AttributeKind::Choice(_)
                | AttributeKind::DType
                | AttributeKind::Device
                | AttributeKind::Text
        );
        let value = Attr::parse(text).filter(|value| !is_word || *value == Attr::None);
        Ok(Some((at, value.unwrap_or_else(|| text.into()))))
    }

    /// Whether MXNet takes this keyword, and it has no effect on arrays.
    pub fn ignores(&self, keyword: &str) -> bool {
        match keyword {
            "num_args" => self.arity == Arity::Variadic,
            "quantized" => self.names[0] == "_contrib_quantized_rnn",
            _ => keyword == "name",
        }
    }

    /// Computes the results. Given `out`, it writes them there and returns none.
    /// `attributes` has a place for each declared attribute.
    #[inline]
    pub fn invoke(
        &self,
        inputs: &[&Array],
        attributes: &[Option<Attr>],
        out: &[&Array],
    ) -> Result<Outputs> {
        for array in inputs.iter().chain(out) {
            (array.dtype().in_mxnet()).map_err(|error| error.named(self.name()))?;
        }
        let trace = label::begin(inputs.iter().copied(), !out.is_empty(), self.is_elementwise);
        let mut results = self.checked(inputs.len(), || match (inputs, out) {
            ([], [target]) => (self.run)(
                (&self.attributes, &self.described_by(target, attributes)),
                inputs,
                out,
            ),
            ([first, ..], _) if first.device() != current_device() => {
                self.run_beside(first, inputs, attributes, out)
            }
            _ if !self.takes_sparse && inputs.iter().any(|input| input.is_sparse()) => {
                self.run_densely(inputs, attributes, out)
            }
            _ => (self.run)((&self.attributes, attributes), inputs, out),
        })?;
        tape::link(self.names[0], inputs, &mut results)?;
        let is_changed = |out: &&Array| {
            label::may_change_result(inputs.iter().copied(), out, self.is_elementwise)
        };
        if let Some(trace) = trace.filter(|_| !out.iter().any(is_changed)) {
            let label = OperatorLabel::table(self.names[0], attributes);
            trace.finish(label, results.iter().chain(out.iter().copied()));
        }
        Ok(results)
    }

    /// Runs the call with its first input's device as the current one, so that any temporary arrays
    /// are made there.
    #[inline(never)]
    fn run_beside(
        &self,
        first: &Array,
        inputs: &[&Array],
        attributes: &[Option<Attr>],
        out: &[&Array],
    ) -> Result<Outputs> {
        with_device(first.device(), || self.invoke(inputs, attributes, out))
    }

    #[cold]
    fn run_densely(
        &self,
        inputs: &[&Array],
        attributes: &[Option<Attr>],
        out: &[&Array],
    ) -> Result<Outputs> {
        let given = (&self.attributes[..], attributes);
        // A bad call is refused before any memory is spent on it.
        (self.infer)(given, &describe(inputs)?)?;
        let dense = inputs.iter().map(|input| fall_back(self.name(), input));
        let dense = dense.collect::<Result<Vec<_>>>()?;
        let results = (self.run)(given, &dense.iter().collect::<Vec<_>>(), out)?;
        for (input, copy) in inputs
            .iter()
            .zip(&dense)
            .filter(|_| self.effects.changes_inputs)
        {
            if input.is_sparse() && !out.iter().any(|out| out.shares_buffer(input)) {
                tape::unrecorded(|| input.assign(copy))?;
            }
        }
        Ok(results)
    }

    /// An operator without inputs takes from `out` the shape, dtype and device that it was not given.
    #[cold]
    fn described_by(&self, out: &Array, attributes: &[Option<Attr>]) -> Vec<Option<Attr>> {
        let complete = |(declared, given): (&Attribute, &Option<Attr>)| {
            given
                .clone()
                .filter(|given| *given != Attr::None)
                .or(match declared.kind {
                    AttributeKind::Shape => Some(Attr::Tuple(
                        out.shape()
                            .iter()
                            .map(|&extent| Some(extent as i64))
                            .collect(),
                    )),
                    AttributeKind::DType => Some(out.dtype().into()),
                    AttributeKind::Device => Some(out.device().into()),
                    _ => given.clone(),
                })
        };
        self.attributes
            .iter()
            .zip(attributes)
            .map(complete)
            .collect()
    }

    /// The shapes and dtypes of the results, as far as those of the inputs reveal them.
    pub fn infer(&self, inputs: &[Meta], attributes: &[Option<Attr>]) -> Result<Vec<Meta>> {
        self.checked(inputs.len(), || {
            Ok((self.infer)((&self.attributes, attributes), inputs)?.into_vec())
        })
    }

    #[inline]
    fn checked<R>(&self, given: usize, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let named = self.inputs.len();
        let fits = match self.arity {
            Arity::Fixed => given == named,
            Arity::Optional(_) => (self.required_inputs()..=named).contains(&given),
            Arity::Variadic => given > 0,
        };
        let miscounted = || {
            Err(error!(
                Argument,
                "it takes the arrays {}, and was given {given}",
                Tuple(self.inputs)
            ))
        };
        let outcome = if fits { body() } else { miscounted() };
        outcome.map_err(|error| {
            if error.kind() == ErrorKind::Interrupted {
                error
            } else {
                error.named(self.name())
            }
        })
    }
}
