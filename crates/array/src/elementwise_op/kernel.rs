//! Building the IR of an elementwise op at particular dtypes, which the runtime compiles and caches.

use ndweave_kernel::{Builder, Program};

use super::ElementwiseOp;
use crate::runtime::{KernelKey, KernelSource};

impl KernelSource for ElementwiseOp {
    fn name(&self) -> &'static str {
        self.name
    }

    fn program(&self, key: KernelKey) -> Program {
        let builder = Builder::default();
        let mut operands: Vec<_> = key.inputs.iter().map(|it| builder.input(it)).collect();
        for operand in &mut operands[self.untyped..] {
            *operand = operand.cast(key.wide);
        }
        let result = (self.build)(&operands).cast(key.result);
        builder.output(result.cast(key.stored), key.reduce);
        builder.finish()
    }
}
