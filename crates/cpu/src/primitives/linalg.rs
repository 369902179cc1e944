//! Takes each matrix of a stack through `ndweave-linalg`.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use ndweave_kernel::{Linalg, RawOperand, Serial, Threads};
use ndweave_layout::{Error, Result, error};
use ndweave_linalg::{Buffers, Float, LinalgFailure, Problem};

use super::micro::Scratch;
use super::{offset_of, try_share};

/// From about this cost, one matrix keeps several threads busy.
const LARGE: usize = 1 << 24;

/// # Safety
///
/// The contract of `Primitive::Linalg`, and `T` is the operands' type.
pub(super) unsafe fn run<T: Float>(
    linalg: Linalg,
    inputs: &[RawOperand<'_>],
    outputs: &[RawOperand<'_>],
    threads: &dyn Threads,
) -> Result<()> {
    let (stack, &[m, n]) = (inputs[0].shape.split_last_chunk()).expect("it holds matrices");
    let length = |operand: &RawOperand<'_>| operand.shape[stack.len()..].iter().product::<usize>();
    let batch = stack.iter().product::<usize>();
    let problem = Problem {
        linalg,
        shape: [m, n],
        lengths: std::array::from_fn(|at| outputs.get(at).map_or(0, length)),
    };
    let bytes = T::scratch(problem);

    let each = |items: Range<usize>, threads: &dyn Threads| {
        let mut scratch = Scratch::<MaybeUninit<u8>>::new();
        let scratch = scratch.reserve(bytes)?.0;
        for item in items {
            let matrix = |operand: &RawOperand<'_>| {
                let offset = offset_of(operand, stack.len(), item);
                operand.address.cast::<T>().wrapping_offset(offset)
            };
            // SAFETY: each matrix is dense. Those of the outputs are this item's own, and the scratch
            // is this closure's.
            let call = unsafe {
                Buffers {
                    inputs: std::array::from_fn(|at| match inputs.get(at) {
                        Some(input) => slice::from_raw_parts(matrix(input), length(input)),
                        None => &[],
                    }),
                    outputs: std::array::from_fn(|at| match outputs.get(at) {
                        Some(output) => slice::from_raw_parts_mut(matrix(output), length(output)),
                        None => &mut [],
                    }),
                    scratch: slice::from_raw_parts_mut(scratch, bytes),
                }
            };
            // Ctrl-C would be kept waiting by a piece of a huge matrix.
            let split =
                |count, body: &(dyn Fn(usize) + Sync)| threads.split(count, m * n <= 1 << 24, body);
            T::solve(problem, call, &split).map_err(|failure| describe(failure, stack, item))?;
        }
        Ok(())
    };
    let cost = linalg.cost([m, n], problem.lengths.iter().sum());
    match batch == 1 || cost >= LARGE && batch < threads.count() {
        true => each(0..batch, threads),
        false => try_share(batch, batch.saturating_mul(cost), threads, &|items| {
            each(items, &Serial)
        }),
    }
}

#[cold]
fn describe(failure: LinalgFailure, stack: &[usize], mut item: usize) -> Error {
    let mut place = vec![0; stack.len()];
    for (position, extent) in place.iter_mut().zip(stack).rev() {
        (*position, item) = (item % extent, item / extent);
    }
    let matrix = match stack {
        [] => "the matrix".into(),
        _ => format!("the matrix at {place:?} in the batch"),
    };
    match failure {
        LinalgFailure::Singular(at) => error!(
            Linalg,
            "{matrix} is singular: the pivot in column {at} is 0. `svd` works on any matrix"
        ),
        LinalgFailure::Indefinite(at) => error!(
            Linalg,
            "{matrix} is not positive definite: the pivot in column {at} is not above 0. If rounding \
             is to blame, add a small number to the diagonal or use float64"
        ),
        LinalgFailure::NoConvergence => {
            error!(Linalg, "the iteration did not converge on {matrix}")
        }
    }
}
