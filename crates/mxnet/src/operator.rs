//! One row of the operator table, and how a call goes through it.

use ndweave_array::ops::check_keeps_fractions;
use ndweave_array::sparse::fall_back;
use ndweave_array::tensor::keeps_order;
use ndweave_array::{Array, Storage, current_device, tape, with_device};
use ndweave_layout::{ErrorKind, Result, Tuple, ensure, error};
use smallvec::{SmallVec, smallvec};

use crate::attribute::Attributes;
use crate::symbol::{conventions, recorded};
use crate::{Attr, Attribute, Kind, Meta};

/// The results of an operator.
pub type Outputs = SmallVec<[Array; 1]>;
pub(crate) type Metas = SmallVec<[Meta; 1]>;

type Given<'a> = (&'a [Attribute], &'a [Option<Attr>]);
type Infer = dyn Fn(Given<'_>, &[Meta]) -> Result<Metas> + Send + Sync;
type Run = dyn Fn(Given<'_>, &[&Array], &[&Array]) -> Result<Outputs> + Send + Sync;

/// How many arrays an operator takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// One for each name.
    Fixed,
    /// This many at the end may be left out. Those that are given move up.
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
    infer: Box<Infer>,
    run: Box<Run>,
}

/// Starts a row.
pub(crate) fn row(
    names: &'static [&'static str],
    inputs: &'static [&'static str],
    summary: &'static str,
) -> Row {
    Row {
        names,
        inputs,
        summary,
        example: None,
        arity: Arity::Fixed,
        is_method: false,
        takes_numbers: false,
        takes_sparse: false,
    }
}

/// A row that still lacks its rule and its computation.
pub(crate) struct Row {
    names: &'static [&'static str],
    inputs: &'static [&'static str],
    summary: &'static str,
    example: Option<(&'static str, &'static str)>,
    arity: Arity,
    is_method: bool,
    takes_numbers: bool,
    takes_sparse: bool,
}

impl Row {
    pub fn method(self) -> Self {
        Self {
            is_method: true,
            ..self
        }
    }

    pub fn arity(self, arity: Arity) -> Self {
        Self { arity, ..self }
    }

    pub fn example(self, arguments: &'static str, result: &'static str) -> Self {
        Self {
            example: Some((arguments, result)),
            ..self
        }
    }

    pub fn takes_numbers(self) -> Self {
        Self {
            takes_numbers: true,
            ..self
        }
    }

    /// Its computation gets sparse inputs as they are.
    pub fn sparse(self) -> Self {
        Self {
            takes_sparse: true,
            ..self
        }
    }

    /// An operator with one result. `rule` is the check of an eager call too, and has the last
    /// word: what `run` returns is reshaped and converted to match, and copied if it is a view.
    pub fn one<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array], &[usize]) -> Result<Array> + Send + Sync + 'static,
    ) -> Operator {
        self.one_seeing_out(rule, move |attributes, inputs, shape, _| {
            run(attributes, inputs, shape)
        })
    }

    /// As [`Row::one`], for a computation that depends on where its result will go.
    pub fn one_seeing_out<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array], &[usize], &[&Array]) -> Result<Array> + Send + Sync + 'static,
    ) -> Operator {
        let run = move |given: Given<'_>, inputs: &[&Array], out: &[&Array]| {
            let attributes = A::read(given.0, given.1)?;
            let meta = rule(&attributes, &describe(inputs)?)?;
            check_out(std::slice::from_ref(&meta), out)?;
            let result = run(
                &attributes,
                inputs,
                &meta.shape.known().unwrap_or_default(),
                out,
            )?;
            deliver(smallvec![result], &[meta], inputs, out)
        };
        self.finish::<A>(false, single_rule(rule), Box::new(run))
    }

    /// As [`Row::one`], for any number of results.
    pub fn several<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Metas> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array]) -> Result<Outputs> + Send + Sync + 'static,
    ) -> Operator {
        let infer =
            move |given: Given<'_>, inputs: &[Meta]| rule(&A::read(given.0, given.1)?, inputs);
        let run = move |given: Given<'_>, inputs: &[&Array], out: &[&Array]| {
            let attributes = A::read(given.0, given.1)?;
            let metas = rule(&attributes, &describe(inputs)?)?;
            check_out(&metas, out)?;
            deliver(run(&attributes, inputs)?, &metas, inputs, out)
        };
        self.finish::<A>(true, Box::new(infer), Box::new(run))
    }

    /// An operator that is one formula. `run` writes straight to `out` if there is one, and checks
    /// its arrays with the functions that `rule` is made of, so a call need not describe them.
    pub fn elementwise<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array], Option<&Array>) -> Result<Option<Array>> + Send + Sync + 'static,
    ) -> Operator {
        let run = move |given: Given<'_>, inputs: &[&Array], out: &[&Array]| {
            check_out_count(1, out)?;
            let result = run(&A::read(given.0, given.1)?, inputs, out.first().copied())?;
            Ok(result.map_or_else(Outputs::new, |result| Outputs::from_buf([result])))
        };
        self.finish::<A>(false, single_rule(rule), Box::new(run))
    }

    fn finish<A: Attributes>(
        self,
        has_several_outputs: bool,
        infer: Box<Infer>,
        run: Box<Run>,
    ) -> Operator {
        let Self {
            names,
            inputs,
            summary,
            example,
            arity,
            is_method,
            takes_numbers,
            takes_sparse,
        } = self;
        Operator {
            names,
            inputs,
            arity,
            attributes: A::declare(),
            summary,
            example,
            has_several_outputs,
            is_method,
            takes_numbers,
            takes_sparse,
            infer,
            run,
        }
    }
}

fn single_rule<A: Attributes>(
    rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Send + Sync + 'static,
) -> Box<Infer> {
    Box::new(move |given, inputs| Ok(smallvec![rule(&A::read(given.0, given.1)?, inputs)?]))
}

fn describe(inputs: &[&Array]) -> Result<SmallVec<[Meta; 2]>> {
    inputs
        .iter()
        .map(|&input| ndweave_array::check_usable(input).map(|()| input.into()))
        .collect()
}

fn check_out_count(results: usize, out: &[&Array]) -> Result<()> {
    let given = out.len();
    ensure!(
        given == 0 || given == results,
        Value,
        "there are {results} results, but `out` has {given} arrays"
    );
    Ok(())
}

/// Comes before the computation, which may change its inputs, as an optimiser's does.
fn check_out(metas: &[Meta], out: &[&Array]) -> Result<()> {
    check_out_count(metas.len(), out)?;
    for (Meta { shape, dtype }, out) in metas.iter().zip(out) {
        let fits = shape.known().is_none_or(|shape| *shape == *out.shape());
        ensure!(
            fits,
            Shape,
            "the result has the shape {shape}, but `out` has {}",
            Tuple(out.shape())
        );
        dtype.map_or(Ok(()), |dtype| check_keeps_fractions(dtype, out))?;
    }
    Ok(())
}

/// Makes the results what the rule said they are, in arrays of their own or in `out`.
fn deliver(
    mut results: Outputs,
    metas: &[Meta],
    inputs: &[&Array],
    out: &[&Array],
) -> Result<Outputs> {
    let may_stay_a_view = out.len() == 1;
    for (at, (result, meta)) in results.iter_mut().zip(metas).enumerate() {
        let (shape, dtype) = (
            // A length that depends on the data is unknown to the rule.
            meta.shape.known().unwrap_or_else(|| result.shape().into()),
            meta.dtype.unwrap_or(result.dtype()),
        );
        // Only an input in another layout, which no MXNet program has, gives a result in one.
        let is_in_order = result.is_contiguous()
            || result.is_sparse()
            || inputs.iter().any(|input| keeps_order(result, input));
        let is_view = !is_in_order || inputs.iter().any(|input| input.shares_buffer(result));
        if dtype != result.dtype() || is_view && !may_stay_a_view {
            *result = match is_in_order {
                true => result.astype_in_layout(dtype)?,
                false => result.astype(dtype)?,
            };
        }
        if *shape != *result.shape() {
            *result = result
                .clone()
                .into_storage(Storage::Dense)?
                .reshape(&shape)?;
        }
        if let Some(out) = out.get(at).filter(|_| meta.shape.known().is_none()) {
            check_out(&[Meta::from(&*result)], &[out])?;
        }
    }
    if out.is_empty() {
        return Ok(results);
    }
    out.iter()
        .zip(results)
        .try_for_each(|(out, result)| out.assign(result))?;
    Ok(Outputs::new())
}

impl Operator {
    /// The name for messages: the one that users write.
    pub fn name(&self) -> &'static str {
        let is_plain = |name: &&str| name.starts_with(|first: char| first.is_ascii_lowercase());
        self.names
            .iter()
            .copied()
            .find(is_plain)
            .unwrap_or(self.names[0].trim_start_matches('_'))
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

    /// The position and the value of an attribute that is given as text, unless it is not read.
    pub fn parse(&self, keyword: &str, text: &str) -> Result<Option<(usize, Attr)>> {
        // MXNet looks at no attribute of an operator that has none.
        if self.attributes.is_empty() || conventions::is_hidden(keyword) || self.ignores(keyword) {
            return Ok(None);
        }
        let at = self.attribute(keyword)?;
        let is_word = matches!(
            self.attributes[at].kind,
            Kind::Choice(_) | Kind::DType | Kind::Device
        );
        let value = Attr::parse(text).filter(|value| !is_word || *value == Attr::None);
        Ok(Some((at, value.unwrap_or_else(|| text.into()))))
    }

    /// Whether MXNet takes this keyword, and it has no effect on arrays.
    pub fn ignores(&self, keyword: &str) -> bool {
        keyword == "name" || keyword == "num_args" && self.arity == Arity::Variadic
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
        let sources = recorded::sources(inputs.iter().copied());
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
        if let Some(sources) = sources {
            recorded::label(
                self.names[0],
                attributes,
                sources,
                &mut results.iter().chain(out.iter().copied()),
            );
        }
        Ok(results)
    }

    /// Whatever a computation makes on the way belongs on the device of its inputs.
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
        (self.run)(given, &dense.iter().collect::<Vec<_>>(), out)
    }

    /// An operator without inputs takes from `out` the shape, dtype and device that it was not given.
    #[cold]
    fn described_by(&self, out: &Array, attributes: &[Option<Attr>]) -> Vec<Option<Attr>> {
        let complete = |(declared, given): (&Attribute, &Option<Attr>)| {
            given
                .clone()
                .filter(|given| *given != Attr::None)
                .or(match declared.kind {
                    Kind::Shape => Some(Attr::Tuple(
                        out.shape()
                            .iter()
                            .map(|&extent| Some(extent as i64))
                            .collect(),
                    )),
                    Kind::DType => Some(out.dtype().into()),
                    Kind::Device => Some(out.device().into()),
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
