//! The cache of single-step kernels: one for each elementwise op at each combination of dtypes.

use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use ndweave_kernel::{Backend, Compiled, Executable, Op, Part, Program, Reduce};
use ndweave_layout::{DType, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The most operands that an elementwise op has.
pub const MAX_OPERANDS: usize = 8;

/// How a step gets an operand from its sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The source is the operand.
    Whole,
    /// The source is complex, and the operand is this part of it.
    Part(Part),
    /// The operand is a complex number, which is too large for one source. This one is its real part.
    /// The imaginary parts of such numbers follow the sources of all the operands.
    InTwo,
}

const READINGS: [Reading; 4] = [
    Reading::Whole,
    Reading::Part(Part::Real),
    Reading::Part(Part::Imaginary),
    Reading::InTwo,
];

/// The dtypes of the sources and their [`Reading`]s, a byte each, so that they are built and compared in one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DTypes(u64);

impl FromIterator<DType> for DTypes {
    #[inline]
    fn from_iter<I: IntoIterator<Item = DType>>(dtypes: I) -> Self {
        dtypes.into_iter().map(|it| (it, Reading::Whole)).collect()
    }
}

impl FromIterator<(DType, Reading)> for DTypes {
    #[inline]
    fn from_iter<I: IntoIterator<Item = (DType, Reading)>>(sources: I) -> Self {
        let append = |bytes, (dtype, reading)| {
            let reading = READINGS.iter().position(|&it| it == reading).unwrap_or(0);
            bytes << 8 | (reading as u64) << 6 | (dtype as u64 + 1)
        };
        Self(sources.into_iter().fold(0, append))
    }
}

impl DTypes {
    /// The dtypes and the readings, in order.
    pub fn iter(self) -> impl Iterator<Item = (DType, Reading)> {
        let bytes: [u8; MAX_OPERANDS] = self.0.to_be_bytes();
        let decode = |byte: u8| {
            let dtype = DType::ALL[usize::from(byte & 0x3f).checked_sub(1)?];
            Some((dtype, READINGS[usize::from(byte >> 6)]))
        };
        bytes.into_iter().filter_map(decode)
    }
}

/// Everything that the program of a step depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KernelKey {
    /// The address of the op's definition, which lives as long as the process.
    pub op: usize,
    /// The address of the back end.
    pub backend: usize,
    /// The dtype of each operand.
    pub inputs: DTypes,
    /// The dtype that the op computes in.
    pub wide: DType,
    /// The dtype that its result is rounded to.
    pub result: DType,
    /// The dtype of the target.
    pub stored: DType,
    /// How values are combined, if the step is a reduction.
    pub reduce: Option<Reduce>,
}

// Every call looks one up, and the derived hash would take each dtype on its own.
impl std::hash::Hash for KernelKey {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_usize(self.op ^ self.stored as usize);
        state.write_u64(self.inputs.0);
    }
}

/// An elementwise op, as the runtime needs to know it.
pub trait KernelSource {
    /// The name in errors and traces.
    fn name(&self) -> &'static str;

    /// The IR for these dtypes. It is asked for once for each key, unless the op refuses them.
    fn program(&self, key: KernelKey) -> Result<Program>;
}

/// An op at particular dtypes: its IR, for fusing, and its code, for running alone.
pub struct Kernel {
    pub(crate) name: &'static str,
    pub(crate) program: Program,
    /// The compiled program.
    pub executable: Box<dyn Executable>,
    /// Cheap operations for each element.
    pub(crate) cost: usize,
    pub(crate) is_copy: bool,
}

type Kernels = FxHashMap<KernelKey, &'static Kernel>;

/// Every kernel that has been used. There are only so many ops and dtypes, so none is evicted.
/// Its users hold the scheduler's lock or a shard's, so a `fork` never finds it locked.
static COMPILED: Mutex<Kernels> = Mutex::new(Kernels::with_hasher(FxBuildHasher));

/// The kernels that the holder of one lock has used.
pub(crate) struct KernelCache(Kernels);

impl KernelCache {
    pub const fn new() -> Self {
        Self(Kernels::with_hasher(FxBuildHasher))
    }

    #[inline(always)]
    pub fn get(
        &mut self,
        op: &dyn KernelSource,
        key: KernelKey,
        backend: &dyn Backend,
    ) -> Result<&'static Kernel> {
        match self.0.get(&key) {
            Some(kernel) => Ok(kernel),
            None => self.fetch(op, key, backend),
        }
    }

    #[cold]
    fn fetch(
        &mut self,
        op: &dyn KernelSource,
        key: KernelKey,
        backend: &dyn Backend,
    ) -> Result<&'static Kernel> {
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let kernel = match compiled.entry(key) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(Box::leak(Box::new(compile(op, key, backend)?))),
        };
        Ok(*self.0.entry(key).or_insert(kernel))
    }
}

fn compile(op: &dyn KernelSource, key: KernelKey, backend: &dyn Backend) -> Result<Kernel> {
    let program = op.program(key)?;
    let is_copy = matches!(program.nodes[..], [node] if node.op == Op::Input(0))
        && key.reduce.is_none()
        && program.running_total.is_none();
    let Compiled { executable, cost } = ndweave_kernel::compile(backend, &program)?;
    Ok(Kernel {
        name: op.name(),
        executable,
        cost: 1 + cost,
        program,
        is_copy,
    })
}
