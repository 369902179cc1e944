//! The builder for an operator's definition. It joins a typed shape rule to a computation, and makes
//! each result match what the rule predicted.

use ndweave_array::ops::{check_keeps_fractions, on_behalf_of};
use ndweave_array::tensor::keeps_order;
use ndweave_array::{Array, Storage};
use ndweave_layout::{Result, Tuple, ensure};
use smallvec::smallvec;

use super::{Arity, Effects, Given, Infer, Metas, Operator, Outputs, Run, describe};
use crate::Meta;
use crate::attribute::Attributes;

/// Starts the definition of an operator.
pub(crate) fn define(
    names: &'static [&'static str],
    inputs: &'static [&'static str],
    summary: &'static str,
) -> OpBuilder {
    OpBuilder {
        names,
        inputs,
        summary,
        example: None,
        arity: Arity::Fixed,
        is_method: false,
        takes_numbers: false,
        takes_sparse: false,
        effects: Effects::default(),
    }
}

/// The definition of an operator that still lacks its rule and its computation.
pub(crate) struct OpBuilder {
    names: &'static [&'static str],
    inputs: &'static [&'static str],
    summary: &'static str,
    example: Option<(&'static str, &'static str)>,
    arity: Arity,
    is_method: bool,
    takes_numbers: bool,
    takes_sparse: bool,
    effects: Effects,
}

impl OpBuilder {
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

    /// Its computation writes to its inputs. If a sparse input had to be made dense for the call,
    /// the changed values are copied back to it.
    pub fn changing_inputs(mut self) -> Self {
        self.effects.changes_inputs = true;
        self
    }

    /// Its computation draws random numbers.
    pub fn random(mut self) -> Self {
        self.effects.draws = Some(Box::new(|_, _| true));
        self
    }

    /// It draws random numbers if `draws` says so of the attributes and of whether it is training.
    pub fn random_if<A: Attributes>(mut self, draws: fn(&A, bool) -> bool) -> Self {
        self.effects.draws = Some(Box::new(move |given, is_training| {
            A::read(given.0, given.1).is_ok_and(|attributes| draws(&attributes, is_training))
        }));
        self
    }

    /// Its second input is a label, which only its gradient reads.
    pub fn loss(mut self) -> Self {
        self.effects.is_loss = true;
        self
    }

    /// An operator with one result. `rule` infers its shape and dtype in a graph, and also checks
    /// each eager call. What `run` returns is reshaped and converted to match the rule, and is
    /// copied if it is a view of an input.
    pub fn one<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array], &[usize]) -> Result<Array> + Send + Sync + 'static,
    ) -> Operator {
        self.one_seeing_out(rule, move |attributes, inputs, shape, _| {
            run(attributes, inputs, shape)
        })
    }

    /// As [`OpBuilder::one`], for a computation that depends on where its result will go.
    pub fn one_seeing_out<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array], &[usize], &[&Array]) -> Result<Array> + Send + Sync + 'static,
    ) -> Operator {
        let name = plain_name(self.names);
        let run = move |given: Given<'_>, inputs: &[&Array], out: &[&Array]| {
            let attributes = A::read(given.0, given.1)?;
            let meta = rule(&attributes, &describe(inputs)?)?;
            check_out(std::slice::from_ref(&meta), out)?;
            let shape = meta.shape.known().unwrap_or_default();
            let result = on_behalf_of(name, || run(&attributes, inputs, &shape, out))?;
            deliver(smallvec![result], &[meta], inputs, out)
        };
        self.finish::<A>(false, single_rule(rule), Box::new(run))
    }

    /// As [`OpBuilder::one`], for any number of results.
    pub fn several<A: Attributes>(
        self,
        rule: impl Fn(&A, &[Meta]) -> Result<Metas> + Copy + Send + Sync + 'static,
        run: impl Fn(&A, &[&Array]) -> Result<Outputs> + Send + Sync + 'static,
    ) -> Operator {
        let name = plain_name(self.names);
        let infer =
            move |given: Given<'_>, inputs: &[Meta]| rule(&A::read(given.0, given.1)?, inputs);
        let run = move |given: Given<'_>, inputs: &[&Array], out: &[&Array]| {
            let attributes = A::read(given.0, given.1)?;
            let metas = rule(&attributes, &describe(inputs)?)?;
            check_out(&metas, out)?;
            let results = on_behalf_of(name, || run(&attributes, inputs))?;
            deliver(results, &metas, inputs, out)
        };
        self.finish::<A>(true, Box::new(infer), Box::new(run))
    }

    /// An operator that is one elementwise op. `run` writes straight to `out` if there is one. To
    /// keep small calls fast, only graphs use `rule`, so `run` must make the same checks itself.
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
        Operator {
            is_elementwise: true,
            ..self.finish::<A>(false, single_rule(rule), Box::new(run))
        }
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
            effects,
        } = self;
        Operator {
            names,
            inputs,
            arity,
            attributes: A::declare(),
            summary,
            example,
            has_several_outputs,
            is_elementwise: false,
            is_method,
            takes_numbers,
            takes_sparse,
            effects,
            infer,
            run,
        }
    }
}

pub(super) fn plain_name(names: &[&'static str]) -> &'static str {
    let is_plain = |name: &&str| name.starts_with(|first: char| first.is_ascii_lowercase());
    let plain = names.iter().copied().find(is_plain);
    plain.unwrap_or(names[0].trim_start_matches('_'))
}

fn single_rule<A: Attributes>(
    rule: impl Fn(&A, &[Meta]) -> Result<Meta> + Send + Sync + 'static,
) -> Box<Infer> {
    Box::new(move |given, inputs| Ok(smallvec![rule(&A::read(given.0, given.1)?, inputs)?]))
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

/// Checks that `out` can take the results. This runs before the computation, so that a refused call
/// of an optimiser has not yet changed its state.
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
        // MXNet's results are row-major. Another layout is kept only if an input had it.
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
