//! A call of a primitive: an operation such as a matrix product or a sort, which does not fuse.

use std::sync::Arc;

use ndweave_engine::Failure;
use ndweave_kernel::{Allocation, Epilogue, OperandSpec, Primitive, Threads};
use ndweave_layout::{DType, Error, Layout, Result, Tuple};
use smallvec::SmallVec;

use super::{Access, Work, address, failure_before_writing};
use crate::buffer::Buffer;

/// An operand of a primitive. Unlike an array, it has no handle on its buffer.
pub struct Operand {
    /// The memory that the elements lie in.
    pub buffer: Arc<Buffer>,
    /// Their type.
    pub dtype: DType,
    /// Where they lie.
    pub layout: Layout,
}

impl Operand {
    #[inline]
    fn spec(&self) -> OperandSpec<'_> {
        let buffer = &*self.buffer;
        let shared = buffer
            .is_exposed()
            .then(|| buffer.address_if_allocated())
            .flatten();
        OperandSpec {
            dtype: self.dtype,
            layout: &self.layout,
            allocation: Allocation {
                id: Arc::as_ptr(&self.buffer).addr(),
                bytes: buffer.bytes,
                shared_address: shared.map(|address| address.addr()),
                is_read_only: buffer.is_read_only(),
                gpu: buffer.queue().map(|queue| queue.number()),
            },
        }
    }
}

/// A primitive with its operands.
pub struct PrimitiveCall {
    /// The name in traces and warnings.
    pub name: &'static str,
    /// The operator that the user called, of which this may be a part. Failures name that.
    pub caller: &'static str,
    /// What to compute.
    pub primitive: Primitive,
    /// What it reads, in the order in which the primitive describes them.
    pub inputs: SmallVec<[Operand; 2]>,
    /// What it writes.
    pub outputs: SmallVec<[Operand; 1]>,
    /// Roughly how many cheap operations on one element it takes.
    pub cost: usize,
}

impl PrimitiveCall {
    /// Fails unless a back end can run this call without touching memory outside its operands.
    pub(crate) fn validate(&self) -> Result<()> {
        let verdict = match (&self.inputs[..], &self.outputs[..]) {
            // A small product or gather would notice the cost of building a list.
            ([a, b], [c]) => {
                ndweave_kernel::validate(&self.primitive, &[a.spec(), b.spec()], &[c.spec()])
            }
            (inputs, outputs) => {
                let specs: SmallVec<[_; 4]> =
                    inputs.iter().chain(outputs).map(Operand::spec).collect();
                let (inputs, outputs) = specs.split_at(inputs.len());
                ndweave_kernel::validate(&self.primitive, inputs, outputs)
            }
        };
        verdict.map_err(|error| error.named(self.caller))
    }

    /// Whether an input's shape and strides say all that the primitive will read of it.
    pub(crate) fn takes_any_strides(&self) -> bool {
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
    fn op_name(&self) -> &'static str {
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
        // SAFETY: the obligations of `run_into` concern only a moved output, and there is none.
        unsafe { self.run_into(None, threads) }
    }

    fn failure(&self, error: Error) -> Failure {
        let error = error.named(self.op_name());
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
    pub(crate) unsafe fn run_into(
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
            operands.push(ndweave_kernel::RawOperand {
                address,
                dtype: *dtype,
                shape,
                strides,
            });
        }
        let (inputs, outputs) = operands.split_at(self.inputs.len());
        // SAFETY:
        // - Valid: `issue_primitive` has validated the operands against the primitive's description
        //   and their buffers. A moved output and its epilogue are our caller's to answer for.
        // - Exclusive: only the launcher runs work, once the engine or the scheduler's lock has
        //   given it these accesses.
        unsafe {
            self.outputs[0].buffer.backend().run(
                &self.primitive,
                inputs,
                outputs,
                moved.map(|(_, epilogue)| epilogue),
                threads,
            )
        }
    }
}
