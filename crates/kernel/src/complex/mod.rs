//! Complex numbers in fused kernels, of which no back end knows.
//!
//! Ops are written, and steps are fused, with complex values in the IR. Just before a program is
//! compiled, `lower` replaces each such value with a [`Pair`] of real ones. At each launch, `split`
//! replaces each complex operand with two real ones that interleave.

mod arithmetic;
mod functions;
mod lower;
#[allow(unsafe_code)]
mod split;

pub use arithmetic::Pair;
use ndweave_layout::Result;
pub use split::{SplitKernel, SplitOperands};

use crate::{Backend, Executable, Program};

/// A program's code.
pub struct Compiled {
    /// It takes the operands that the program lists, complex ones included.
    pub executable: Box<dyn Executable>,
    /// Cheap operations for each element.
    pub cost: usize,
}

/// Compiles a program that may have complex values.
pub fn compile(backend: &dyn Backend, program: &Program) -> Result<Compiled> {
    let compile_real = |program: &Program| {
        Ok(Compiled {
            executable: backend.compile(program)?,
            cost: program.nodes.iter().map(|node| node.op.cost()).sum(),
        })
    };
    if !program.nodes.iter().any(|node| node.dtype.is_complex()) {
        return compile_real(program);
    }
    let lowered = lower::lower(program)?;
    let Compiled { executable, cost } = compile_real(&lowered.program)?;
    let executable = Box::new(SplitKernel {
        real: executable,
        inputs: lowered.inputs,
        outputs: lowered.outputs,
    });
    Ok(Compiled { executable, cost })
}
