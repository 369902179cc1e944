//! Dispatches each [`Sparse`] primitive to its CPU implementation.

mod product;
mod structure;

use ndweave_kernel::{RawOperand, Sparse, Threads};
use ndweave_layout::{DType, Result};

use crate::SimdLevel;

/// # Safety
///
/// The contract of `Backend::run`.
pub(super) unsafe fn run(
    routine: Sparse,
    inputs: &[RawOperand<'_>],
    outputs: &[RawOperand<'_>],
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    // SAFETY: the operands are dense and of these types, and nothing else touches the outputs.
    unsafe {
        let first = elements(&inputs[0]);
        match routine {
            Sparse::Check { extent } => match inputs.get(1) {
                Some(starts) => structure::check_columns(elements(starts), first, extent, threads),
                None => structure::check_rows(first, extent),
            },
            Sparse::Search => {
                structure::search(first, elements(&inputs[1]), &outputs[0], threads);
                Ok(())
            }
            Sparse::Distinct { extent } => {
                let [ranks, distinct, count] = [0, 1, 2].map(|at| elements_mut(&outputs[at]));
                count[0] = structure::distinct(first, extent, ranks, distinct)? as i64;
                Ok(())
            }
            Sparse::Product { transposed, .. } => {
                let result = &outputs[0];
                match result.dtype {
                    DType::F32 => {
                        product::floats::<f32>(inputs, result, transposed, level, threads)
                    }
                    DType::F64 => {
                        product::floats::<f64>(inputs, result, transposed, level, threads)
                    }
                    _ => product::integers(inputs, result, transposed, threads),
                }
            }
        }
    }
}

/// # Safety
///
/// The operand is dense and of `T`, and nothing writes it meanwhile.
unsafe fn elements<'a, T>(operand: &RawOperand<'a>) -> &'a [T] {
    match operand.shape.iter().product() {
        0 => &[],
        // SAFETY: the caller gives a dense operand of `T`, so `size` elements follow its address,
        // and keeps writers away while the slice lives.
        size => unsafe { std::slice::from_raw_parts(operand.address.cast(), size) },
    }
}

/// # Safety
///
/// The operand is dense `int64` and not empty, and nothing else touches it meanwhile.
unsafe fn elements_mut<'a>(operand: &RawOperand<'a>) -> &'a mut [i64] {
    // SAFETY: the caller gives a dense operand of `int64` that is not empty, and sole access to it
    // while the slice lives.
    unsafe {
        std::slice::from_raw_parts_mut(operand.address.cast(), operand.shape.iter().product())
    }
}
