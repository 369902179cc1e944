//! Dispatches each [`Primitive`] to its GPU implementation. Where they can, those are built from
//! fused kernels.
//!
//! Any of them may be postponed half way, and is then run again from the start. So one that changes
//! its output in place does so with its last kernel alone.

mod convolve;
mod index;
mod matmul;
mod resample;
mod sample;
mod scan;
mod sort;
mod sparse;
mod tensor;
mod windows;

use ndweave_kernel::{Primitive, RawOperand, Sparse};
use ndweave_layout::{Result, error};
use smallvec::SmallVec;
use tensor::DeviceArray;

use crate::job::Job;

pub fn has_kernel(primitive: &Primitive) -> bool {
    use Primitive::*;
    use ndweave_kernel::Sparse::{Distinct, Product, Search};
    matches!(
        primitive,
        Check(_)
            | Sample { .. }
            | Matmul
            | Convolve { .. }
            | Pool(..)
            | Unpool(..)
            | Resample { .. }
            | Sort { .. }
            | ArgExtreme { .. }
            | Cumulative { .. }
            | Nonzero
            | Gather { .. }
            | Scatter { .. }
            | ScatterAdd { .. }
            | Sparse(Search | Distinct { .. } | Product { .. })
    )
}

/// # Safety
///
/// The contract of `Backend::run`.
pub unsafe fn run(
    job: &Job,
    primitive: &Primitive,
    inputs: &[RawOperand<'_>],
    outputs: &[RawOperand<'_>],
) -> Result<()> {
    let [inputs, outputs]: [SmallVec<[DeviceArray; 3]>; 2] =
        [inputs, outputs].map(|operands| operands.iter().map(DeviceArray::from).collect());
    let (input, others, output) = (&inputs[0], &inputs[1..], &outputs[0]);
    // SAFETY: each routine assumes the number, ranks, shapes, dtypes and layouts that its
    // `Primitive` states, and operands in bounds. The runtime has checked those with `validate`,
    // and the engine and the stream keep other work off the outputs.
    unsafe {
        match *primitive {
            Primitive::Check(bounds) => sample::check(job, input, output, bounds),
            Primitive::Sample {
                distribution,
                first,
                key,
            } => sample::run(job, input, output, distribution, (first, key)),
            Primitive::Matmul => matmul::run(job, input, &others[0], output),
            Primitive::Convolve {
                ref window_params,
                groups,
                wanted,
            } => convolve::run(job, &inputs, output, (window_params, groups, wanted)),
            Primitive::Pool(pooled, ref window_params) => {
                windows::pool(job, &inputs, output, pooled, window_params)
            }
            Primitive::Unpool(pooled, ref window_params) => {
                windows::unpool(job, &inputs, output, pooled, window_params)
            }
            Primitive::Resample {
                resampling,
                adjoint,
            } => resample::run(job, input, output, resampling, adjoint),
            Primitive::Sort {
                descending,
                values,
                positions,
            } => {
                let wanted = [
                    values.then_some(output),
                    outputs.last().filter(|_| positions),
                ];
                sort::run(job, input, wanted, descending)
            }
            Primitive::ArgExtreme { greatest } => scan::arg_extreme(job, input, output, greatest),
            Primitive::Cumulative { product } => scan::cumulative(job, input, output, product),
            Primitive::Nonzero => scan::nonzero(job, input, output),
            Primitive::Gather { ref axes, mode } => {
                index::Picks::new(job, others, axes, mode)?.gather(input, output)
            }
            Primitive::Scatter { ref axes, mode } => {
                index::Picks::new(job, others, axes, mode)?.scatter(input, output, false)
            }
            Primitive::ScatterAdd { ref axes, mode } => {
                index::Picks::new(job, others, axes, mode)?.scatter(input, output, true)
            }
            Primitive::Sparse(Sparse::Search) => sparse::search(job, input, &others[0], output),
            Primitive::Sparse(Sparse::Distinct { .. }) => sparse::distinct(job, input, &outputs),
            Primitive::Sparse(Sparse::Product { transposed, .. }) => {
                sparse::product(job, &inputs, output, transposed)
            }
            _ => Err(error!(Device, "{primitive:?} has no GPU kernel")),
        }
    }
}
