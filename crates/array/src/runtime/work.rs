//! Units of work, and the call that hands a primitive's operands to a back end.

use std::sync::Arc;
use std::time::Duration;

use ndweave_engine::{Failure, Progress, Task};
use ndweave_kernel::{Epilogue, Primitive, Queue, Threads};
use ndweave_layout::{DType, Error, Layout, Result, Tuple};
use smallvec::SmallVec;

use super::{Lane, Pointwise};
use crate::Array;
use crate::buffer::Buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Changes a part, or uses the old value.
    Update,
    /// Replaces every byte.
    Overwrite,
}

impl Access {
    /// The access of writing `bytes` distinct bytes of `buffer`.
    #[inline]
    pub fn writing(bytes: usize, buffer: &Buffer) -> Self {
        if bytes == buffer.bytes {
            Self::Overwrite
        } else {
            Self::Update
        }
    }
}

/// The task for these accesses. `keeps` says which targets have old values that outlast a failure.
pub(super) fn declare<'a>(
    name: &'static str,
    accesses: impl Iterator<Item = (&'a Arc<Buffer>, Access)> + Clone,
    keeps: impl Fn(&Buffer) -> bool,
) -> Task {
    let mut task = Task::new(name);
    // First, since a buffer that the engine knows counts as having values.
    for (buffer, access) in accesses.clone() {
        if access != Access::Read && keeps(buffer) {
            task.keep(buffer.var(), 0);
        }
    }
    for (buffer, access) in accesses {
        if access != Access::Overwrite {
            task.read(buffer.var());
        }
        if access != Access::Read {
            task.write(buffer.var());
        }
    }
    task
}

/// The failure of a write that has left `target` as it was.
pub(crate) fn failure_before_writing(error: Error, target: &Buffer) -> Failure {
    let progress = Progress {
        intact: vec![target.var().clone()],
        ..Progress::default()
    };
    Failure::after(error, progress)
}

/// A kernel or a primitive, with its operands.
pub(crate) trait Work: Send + 'static {
    /// The operator to blame for a failure.
    fn culprit(&self) -> &'static str;

    /// A line for the trace.
    fn describe(&self) -> String;

    /// Roughly how many cheap operations on one element it takes.
    fn cost(&self) -> usize;

    /// Every buffer that `run` touches.
    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone;

    /// Does the work. Only the launcher calls this, once it holds the accesses.
    fn run(&self, threads: &dyn Threads) -> Result<()>;

    /// The device that the work is for, unless that is the host, and the lane that can wait for it.
    #[inline]
    fn route(&self) -> Option<(&'static dyn Queue, Lane)> {
        Some((self.accesses().next()?.0.queue()?, Lane::Launch))
    }

    /// The work as a kernel that could be a product's epilogue.
    fn as_pointwise(&self) -> Option<Pointwise<'_>> {
        None
    }

    /// What an error from `run` means for the buffers that were to be written.
    fn failure(&self, error: Error) -> Failure {
        Failure::new(error.named(self.culprit()))
    }

    /// Whether a buffer that the work writes has old values, which stay if an input has failed.
    fn keeps(&self, target: &Buffer) -> bool {
        target.has_old_values()
    }

    fn declare(&self) -> Task {
        declare(self.culprit(), self.accesses(), |target| self.keeps(target))
    }

    /// Roughly how long it takes on a core or two: its operations, and its traffic to memory.
    fn estimate(&self) -> Duration {
        const OPERATIONS_PER_NANOSECOND: usize = 16;
        const BYTES_PER_NANOSECOND: usize = 10;
        // It may use only a small view of a large buffer.
        let (cost, most_bytes) = (self.cost(), self.cost().saturating_mul(8));
        let bytes = self.accesses().map(|(it, _)| it.bytes.min(most_bytes));
        let bytes = bytes.fold(0, usize::saturating_add);
        Duration::from_nanos(
            (cost / OPERATIONS_PER_NANOSECOND + bytes / BYTES_PER_NANOSECOND) as u64,
        )
    }

    #[inline]
    fn touches_exposed_memory(&self) -> bool {
        self.accesses().any(|(buffer, _)| buffer.is_exposed())
    }
}

#[inline]
pub(super) fn address(
    buffer: &Buffer,
    offset: isize,
    dtype: DType,
    access: Access,
) -> Result<*mut u8> {
    Ok(buffer
        .address(access == Access::Overwrite)?
        .wrapping_offset(offset * dtype.size() as isize))
}

/// An array as a primitive's operand. Unlike an array, it does not count as holding the buffer.
pub(crate) struct Operand {
    pub buffer: Arc<Buffer>,
    pub dtype: DType,
    pub layout: Layout,
}

impl From<&Array> for Operand {
    fn from(array: &Array) -> Self {
        Self {
            buffer: array.buffer().clone(),
            dtype: array.dtype(),
            layout: array.layout().clone(),
        }
    }
}

/// A primitive, with operands that meet its description.
pub(crate) struct PrimitiveCall {
    pub name: &'static str,
    /// The operator that the user called, of which this may be a part.
    pub caller: &'static str,
    pub primitive: Primitive,
    pub inputs: SmallVec<[Operand; 2]>,
    pub outputs: SmallVec<[Operand; 1]>,
    pub cost: usize,
}

impl PrimitiveCall {
    /// Whether an input's shape and strides say all that the primitive will read of it.
    pub fn takes_any_strides(&self) -> bool {
        use Primitive::*;
        matches!(
            self.primitive,
            Matmul | Sort { .. } | ArgExtreme { .. } | Cumulative { .. } | Sample { .. }
        )
    }

    fn scatters(&self) -> bool {
        matches!(
            self.primitive,
            Primitive::Scatter { .. } | Primitive::ScatterAdd { .. }
        )
    }

    fn access_to(&self, output: &Operand) -> Access {
        match self.scatters() {
            true => Access::Update,
            false => Access::writing(output.layout.size() * output.dtype.size(), &output.buffer),
        }
    }
}

impl Work for PrimitiveCall {
    fn culprit(&self) -> &'static str {
        self.caller
    }

    fn describe(&self) -> String {
        let shapes: Vec<_> = self
            .inputs
            .iter()
            .map(|input| Tuple(&input.layout.shape).to_string())
            .collect();
        format!("{} of {}", self.name, shapes.join(" and "))
    }

    fn cost(&self) -> usize {
        self.cost
    }

    fn accesses(&self) -> impl Iterator<Item = (&Arc<Buffer>, Access)> + Clone {
        let reads = self
            .inputs
            .iter()
            .map(|input| (&input.buffer, Access::Read));
        reads.chain(
            self.outputs
                .iter()
                .map(|output| (&output.buffer, self.access_to(output))),
        )
    }

    fn run(&self, threads: &dyn Threads) -> Result<()> {
        // SAFETY: there is no epilogue to answer for.
        unsafe { self.run_into(None, threads) }
    }

    fn failure(&self, error: Error) -> Failure {
        let error = error.named(self.culprit());
        match self.scatters() {
            // It checks every index before it writes.
            true => failure_before_writing(error, &self.outputs[0].buffer),
            false => Failure::new(error),
        }
    }
}

impl PrimitiveCall {
    /// [`Work::run`], perhaps with the only output at another address and an epilogue there.
    ///
    /// # Safety
    ///
    /// That address has room for the output and is clear of the inputs, and the epilogue meets the
    /// contract of `Backend::run`.
    pub(super) unsafe fn run_into(
        &self,
        moved: Option<(*mut u8, &Epilogue<'_>)>,
        threads: &dyn Threads,
    ) -> Result<()> {
        let mut operands = SmallVec::<[_; 4]>::new();
        for (operand, (_, access)) in self.inputs.iter().chain(&self.outputs).zip(self.accesses()) {
            let Operand {
                buffer,
                dtype,
                layout:
                    Layout {
                        offset,
                        shape,
                        strides,
                    },
            } = operand;
            let address = match moved {
                Some((address, _)) if access != Access::Read => address,
                _ => address(buffer, *offset, *dtype, access)?,
            };
            operands.push(ndweave_kernel::Operand {
                address,
                dtype: *dtype,
                shape,
                strides,
            });
        }
        let (inputs, outputs) = operands.split_at(self.inputs.len());
        // SAFETY: as in `KernelCall::launch`. The operators in `ops` build operands as each primitive
        // describes them, with outputs in buffers of their own.
        unsafe {
            self.outputs[0].buffer.backend.run(
                &self.primitive,
                inputs,
                outputs,
                moved.map(|(_, epilogue)| epilogue),
                threads,
            )
        }
    }
}
