//! Formulas at particular dtypes, each built and compiled once.

use ndweave_kernel::{Backend, Builder, Executable, Op, Program, Reduce};
use ndweave_layout::{DType, Result};
use rustc_hash::FxHashMap;

use super::Formula;

/// The most operands that a formula has.
pub(super) const MAX_OPERANDS: usize = 8;

/// The dtypes of the operands, a byte each, so that they are built and compared in one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DTypes(u64);

impl FromIterator<DType> for DTypes {
    #[inline]
    fn from_iter<I: IntoIterator<Item = DType>>(dtypes: I) -> Self {
        Self(
            dtypes
                .into_iter()
                .fold(0, |bytes, dtype| bytes << 8 | (dtype as u64 + 1)),
        )
    }
}

impl DTypes {
    fn iter(self) -> impl Iterator<Item = DType> {
        let bytes: [u8; MAX_OPERANDS] = self.0.to_be_bytes();
        bytes.into_iter().filter_map(|byte| {
            DType::ALL
                .iter()
                .copied()
                .find(|&dtype| dtype as u8 + 1 == byte)
        })
    }
}

/// Everything that the program of a step depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Signature {
    pub formula: usize,
    pub backend: usize,
    pub inputs: DTypes,
    pub wide: DType,
    pub result: DType,
    pub stored: DType,
    pub reduce: Option<Reduce>,
}

// Every call looks one up, and the derived hash would take each dtype on its own.
impl std::hash::Hash for Signature {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_usize(self.formula ^ self.stored as usize);
        state.write_u64(self.inputs.0);
    }
}

/// A formula at particular dtypes: its IR, for fusing, and its code, for running alone.
pub(crate) struct Kernel {
    pub name: &'static str,
    pub program: Program,
    pub executable: Box<dyn Executable>,
    /// Cheap operations for each element.
    pub cost: usize,
    pub is_copy: bool,
}

/// The kernels that have been used. There are only so many formulas and dtypes, so they are kept.
#[derive(Default)]
pub(crate) struct Kernels(FxHashMap<Signature, &'static Kernel>);

impl Kernels {
    #[inline]
    pub(super) fn get(
        &mut self,
        formula: &Formula,

        signature: Signature,
        backend: &dyn Backend,
    ) -> Result<&'static Kernel> {
        if let Some(kernel) = self.0.get(&signature) {
            return Ok(kernel);
        }
        let kernel = Box::leak(Box::new(Kernel::new(formula, signature, backend)?));
        Ok(*self.0.entry(signature).or_insert(kernel))
    }
}

impl Kernel {
    #[cold]
    fn new(formula: &Formula, signature: Signature, backend: &dyn Backend) -> Result<Self> {
        let builder = Builder::default();
        let mut operands: Vec<_> = signature
            .inputs
            .iter()
            .map(|dtype| builder.input(dtype))
            .collect();
        operands[formula.untyped..]
            .iter_mut()
            .for_each(|operand| *operand = operand.cast(signature.wide));
        builder.output(
            (formula.build)(&operands)
                .cast(signature.result)
                .cast(signature.stored),
            signature.reduce,
        );
        let program = builder.finish();
        let cost = program
            .nodes
            .iter()
            .map(|node| node.op.cost())
            .sum::<usize>()
            + 1;
        let is_copy = matches!(program.nodes[..], [node] if node.op == Op::Input(0))
            && signature.reduce.is_none();
        Ok(Self {
            name: formula.name,
            executable: backend.compile(&program)?,
            program,
            cost,
            is_copy,
        })
    }
}
