//! Recording an elementwise call on the tape, and its part in a backward pass.

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, DType, Result, Scalar, Shape};
use smallvec::SmallVec;

use super::expand::expand;
use super::{Arg, Call, Types, Typing};
use crate::Array;
use crate::elementwise_op::Derivative;
use crate::tape::{self, BackwardContext, NodeBuilder};

/// An operand or the result, as the backward pass finds it.
#[derive(Clone, Copy)]
enum Recalled {
    Scalar(Scalar),
    Saved(usize),
    Unread,
}

/// A recorded call of an elementwise op.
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
        tape::record(self.op.name, &inputs, forward, |entry, result| {
            self.describe(entry, result, summed)
        })
    }

    fn describe(&self, entry: &mut NodeBuilder<'_>, result: &Array, summed: Option<Shape>) {
        let Self {
            op,
            args,
            mut types,
        } = *self;
        let all = op.derivatives(args.len());
        let arrays = (0..args.len()).filter(|&at| args[at].array().is_some());
        let derivatives: SmallVec<[_; 2]> = arrays
            .enumerate()
            .filter(|&(input, _)| entry.needs_grad(input))
            .filter_map(|(input, at)| Some((input, all.get(at.checked_sub(op.untyped)?)?)))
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
                Recalled::Saved(needed.len() - 1)
            }
        };
        let values = args
            .iter()
            .copied()
            .chain([Arg::Array(result)])
            .enumerate()
            .map(recall)
            .collect();
        if !types.compute.is_inexact() && op.typing != Typing::Move {
            types = Types::all(DType::F64);
        }
        let recorded = Recorded {
            derivatives,
            values,
            types,
            summed,
        };
        entry.gradients(&needed, move |pass, saved| recorded.backward(pass, saved));
    }
}

impl Recorded {
    fn backward(&self, pass: &mut BackwardContext<'_>, saved: &[Array]) -> Result<()> {
        // A derivative that is recorded node by node broadcasts views of its operands.
        if tape::is_recording() && saved.iter().any(Array::is_sparse) {
            let dense = saved.iter().map(|it| it.clone().into_dense());
            return self.backward(pass, &dense.collect::<Result<Vec<_>>>()?);
        }
        let output_grad = match &self.summed {
            Some(shape) => pass.output_grad().broadcast_to(shape)?,
            None => pass.output_grad().clone(),
        };
        for &(input, derivative) in &self.derivatives {
            let Some((shape, dtype)) = pass.describe(input) else {
                continue;
            };
            if derivative.is_output_grad {
                pass.add_grad(input, output_grad.clone())?;
                continue;
            }
            let arg = |&at: &usize| match self.values[at] {
                Recalled::Scalar(value) => Arg::Scalar(value),
                Recalled::Saved(at) => Arg::Array(&saved[at]),
                Recalled::Unread => unreachable!("what a derivative reads is kept"),
            };
            let args: SmallVec<[_; 4]> = derivative
                .reads
                .iter()
                .map(arg)
                .chain([Arg::Array(&output_grad)])
                .collect();
            // The pass takes the real part of a real operand's gradient.
            let dtype = match self.types.compute {
                complex if complex.is_complex() && !dtype.is_complex() => complex,
                _ => dtype,
            };
            let call = |result| derivative.op.typed(&args, self.types.giving(result));
            let broadcast = broadcast_axes(shape, output_grad.shape());
            let gradient = if tape::is_recording() {
                expand(&call(dtype))?
            } else if broadcast.is_empty() {
                call(dtype).evaluate()?
            } else {
                call(self.types.compute.wide()).reduce(Reduce::Sum, broadcast)?
            };
            pass.add_grad(input, gradient)?;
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
