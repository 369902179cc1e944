//! Building the IR of an elementwise op at particular dtypes, which the runtime compiles and caches.

use ndweave_kernel::{Builder, Program, Value};
use ndweave_layout::{DType, Result};

use super::{ElementwiseOp, needs_real, would_drop_imaginary};
use crate::runtime::{KernelKey, KernelSource, Reading};

impl KernelSource for ElementwiseOp {
    fn name(&self) -> &'static str {
        self.name
    }

    /// Every call comes by here once for its dtypes, so this is what keeps complex values from an op that
    /// has no meaning for them, and their imaginary parts from being dropped.
    fn program(&self, key: KernelKey) -> Result<Program> {
        let builder = Builder::default();
        let sources: Vec<_> = (key.inputs.iter())
            .map(|(dtype, reading)| (builder.input(dtype), reading))
            .collect();
        let mut operands = Vec::new();
        for (nth, (source, reading)) in sources.into_iter().enumerate() {
            let operand = match reading {
                Reading::Whole => source,
                Reading::Part(part) => source.part(part),
                Reading::InTwo => source.with_imag(builder.input(source.dtype())),
            };
            let dtype = if nth < self.untyped {
                operand.dtype()
            } else {
                key.wide
            };
            let complex = [operand.dtype(), dtype]
                .into_iter()
                .find(|it| it.is_complex());
            if let (None, Some(complex)) = (self.complex, complex) {
                return Err(needs_real(complex));
            }
            operands.push(convert(operand, dtype)?);
        }
        let result = convert((self.build)(&operands), key.result)?;
        builder.output(convert(result, key.stored)?, key.reduce);
        Ok(builder.finish())
    }
}

fn convert(value: Value<'_>, dtype: DType) -> Result<Value<'_>> {
    match value.dtype().is_complex() && !dtype.is_complex() && dtype != DType::Bool {
        true => Err(would_drop_imaginary(value.dtype(), dtype)),
        false => Ok(value.cast(dtype)),
    }
}
