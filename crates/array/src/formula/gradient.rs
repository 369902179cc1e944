//! The gradients of formulas.
//!
//! Each derivative is a formula in its turn, so a backward pass takes one step for each operand.
//! The tape keeps only those operands, or the result, that the derivative's IR reads.

use std::sync::OnceLock;

use ndweave_kernel::{Builder, Op, Reduce, Value};
use ndweave_layout::{AxisSet, DType, Result, Scalar, Shape, Storage};
use smallvec::SmallVec;

use super::{Arg, Call, Formula, Types, Typing, expand::expand};
use crate::Array;
use crate::tape::{self, Entry, Pass};

/// From the operands, the result and the result's gradient, the gradient of the nth typed operand.
type Build = &'static (dyn for<'a> Fn(&[Value<'a>], usize) -> Value<'a> + Sync);

/// The derivatives of a [`Formula`]. [`formulas!`](crate::formulas) makes this.
pub struct Gradient {
    /// How many typed operands have one. The others have a gradient of zero.
    count: usize,
    build: Build,
    derivatives: OnceLock<&'static [Derivative]>,
}

impl Gradient {
    #[doc(hidden)]
    pub const fn new(count: usize, build: Build) -> Self {
        Self {
            count,
            build,
            derivatives: OnceLock::new(),
        }
    }

    /// For a formula that is constant wherever it is continuous.
    pub const fn zero() -> Self {
        Self::new(0, &|values, _| values[0].constant(0.0))
    }

    /// Builds the gradient of the `nth` typed operand from the operands, the result and the result's
    /// gradient. Returns `None` if it is zero.
    pub(crate) fn build_derivative<'a>(
        &self,
        values: &[Value<'a>],
        nth: usize,
    ) -> Option<Value<'a>> {
        (nth < self.count).then(|| (self.build)(values, nth))
    }
}

struct Derivative {
    /// Its operands are the values that it `reads`, and then the seed.
    formula: Formula,
    /// Positions among the operands of the original, after which comes its result.
    reads: Vec<usize>,
    is_seed: bool,
}

impl Derivative {
    fn new(original: &'static Formula, arity: usize, nth: usize) -> Self {
        let (build, builder, seed) = (original.gradient.build, Builder::default(), arity + 1);
        let values: Vec<_> = (0..=seed).map(|_| builder.input(DType::F64)).collect();
        builder.output(build(&values, nth), None);
        let program = builder.finish();
        let result = program.outputs[0].node;
        let is_read = |&value: &usize| {
            let mut operands = program.nodes.iter().flat_map(|node| node.op.operands());
            value == result || operands.any(|operand| operand == value)
        };
        let reads: Vec<_> = (0..seed).filter(is_read).collect();
        let positions = reads.clone();
        let build = Box::leak(Box::new(builds(move |given| {
            let mut values = vec![given[positions.len()]; seed + 1];
            positions
                .iter()
                .zip(given)
                .for_each(|(&at, &value)| values[at] = value);
            build(&values, nth)
        })));
        let formula = Formula {
            name: Box::leak(format!("{} gradient", original.name).into_boxed_str()),
            typing: if original.typing == Typing::Move {
                Typing::Move
            } else {
                Typing::Float
            },
            untyped: reads.iter().filter(|&&at| at < original.untyped).count(),
            build,
            gradient: Gradient::zero(),
        };
        Self {
            formula,
            reads,
            is_seed: program.nodes[result].op == Op::Input(seed),
        }
    }
}

/// Gives a closure the signature of [`Formula::build`].
fn builds<F: for<'a> Fn(&[Value<'a>]) -> Value<'a>>(closure: F) -> F {
    closure
}

/// An operand or the result, as the backward pass finds it.
#[derive(Clone, Copy)]
enum Recalled {
    Scalar(Scalar),
    Kept(usize),
    Unread,
}

/// A recorded call of a formula.
struct Recorded {
    /// Each array that has a derivative, by its position among the arrays.
    derivatives: SmallVec<[(usize, &'static Derivative); 2]>,
    values: SmallVec<[Recalled; 4]>,
    types: Types,
    /// The index space, if the values were summed over some of it.
    summed: Option<Shape>,
}

impl Call<'_> {
    /// Runs `forward`, which makes this very call, as a step of the tape.
    #[inline(never)]
    pub(super) fn record(
        &self,
        summed: Option<Shape>,
        forward: &dyn Fn() -> Result<Array>,
    ) -> Result<Array> {
        let inputs: SmallVec<[_; 4]> = self.arrays().collect();
        tape::record(self.formula.name, &inputs, forward, |entry, result| {
            self.describe(entry, result, summed)
        })
    }

    fn describe(&self, entry: &mut Entry<'_>, result: &Array, summed: Option<Shape>) {
        let Self {
            formula,
            args,
            mut types,
        } = *self;
        let all = formula.gradient.derivatives.get_or_init(|| {
            Vec::from_iter(
                (0..formula.gradient.count).map(|nth| Derivative::new(formula, args.len(), nth)),
            )
            .leak()
        });
        let arrays = (0..args.len()).filter(|&at| args[at].array().is_some());
        let derivatives: SmallVec<[_; 2]> = arrays
            .enumerate()
            .filter(|&(input, _)| entry.wants(input))
            .filter_map(|(input, at)| Some((input, all.get(at.checked_sub(formula.untyped)?)?)))
            .collect();
        if derivatives.is_empty() || types.result == DType::Bool {
            return;
        }
        let mut needed = SmallVec::<[&Array; 4]>::new();
        let recall = |(at, arg): (usize, Arg<'_>)| match arg {
            Arg::Scalar(value) => Recalled::Scalar(value),
            _ if !derivatives
                .iter()
                .any(|(_, derivative)| derivative.reads.contains(&at)) =>
            {
                Recalled::Unread
            }
            _ => {
                debug_assert!(
                    at < args.len() || summed.is_none(),
                    "a sum does not keep its terms"
                );
                needed.push(args.get(at).and_then(Arg::array).unwrap_or(result));
                Recalled::Kept(needed.len() - 1)
            }
        };
        let values = args
            .iter()
            .copied()
            .chain([Arg::Array(result)])
            .enumerate()
            .map(recall)
            .collect();
        if !types.compute.is_float() && formula.typing != Typing::Move {
            types = Types::all(DType::F64);
        }
        let recorded = Recorded {
            derivatives,
            values,
            types,
            summed,
        };
        entry.gradients(&needed, move |pass, kept| recorded.backward(pass, kept));
    }
}

impl Recorded {
    fn backward(&self, pass: &mut Pass<'_>, kept: &[Array]) -> Result<()> {
        // A derivative that is recorded node by node broadcasts views of its operands.
        if tape::is_recording() && kept.iter().any(Array::is_sparse) {
            let dense = kept
                .iter()
                .map(|it| it.clone().into_storage(Storage::Dense));
            return self.backward(pass, &dense.collect::<Result<Vec<_>>>()?);
        }
        let seed = match &self.summed {
            Some(shape) => pass.seed().broadcast_to(shape)?,
            None => pass.seed().clone(),
        };
        for &(input, derivative) in &self.derivatives {
            let Some((shape, dtype)) = pass.describe(input) else {
                continue;
            };
            if derivative.is_seed {
                pass.give(input, seed.clone())?;
                continue;
            }
            let arg = |&at: &usize| match self.values[at] {
                Recalled::Scalar(value) => Arg::Scalar(value),
                Recalled::Kept(at) => Arg::Array(&kept[at]),
                Recalled::Unread => unreachable!("what a derivative reads is kept"),
            };
            let args: SmallVec<[_; 4]> = derivative
                .reads
                .iter()
                .map(arg)
                .chain([Arg::Array(&seed)])
                .collect();
            let call = |result| derivative.formula.typed(&args, self.types.giving(result));
            let broadcast = broadcast_axes(shape, seed.shape());
            let gradient = if tape::is_recording() {
                expand(&call(dtype))?
            } else if broadcast.is_empty() {
                call(dtype).evaluate()?
            } else {
                call(self.types.compute.wide()).reduce(Reduce::Sum, broadcast)?
            };
            pass.give(input, gradient)?;
        }
        Ok(())
    }
}

/// The axes of `wide` along which `shape` is repeated to fill it.
pub(crate) fn broadcast_axes(shape: &[usize], wide: &[usize]) -> AxisSet {
    let own = shape.iter().rev().chain(std::iter::repeat(&1));
    let axes = wide.iter().enumerate().rev().zip(own);
    axes.filter(|((_, wide), own)| wide != own)
        .fold(AxisSet::default(), |set, ((axis, _), _)| set.with(axis))
}
