//! Steps that read more than the element at their own point: rolls, gathers and running totals. Only main
//! memory has them, and the tape is not told of them.

use ndweave_kernel::{Builder, Program, Reduce};
use ndweave_layout::{AxisSet, DType, Result, Shape, copy_dims};

use super::{Arg, Array};
use crate::elementwise_op::{COPY, Types};
use crate::runtime::{self, KernelKey, KernelSource, Origin, Source, StepOperands, View};

/// A kernel whose program is not that of an elementwise op.
struct Special {
    name: &'static str,
    program: fn(KernelKey) -> Result<Program>,
}

impl KernelSource for Special {
    fn name(&self) -> &'static str {
        self.name
    }

    fn program(&self, key: KernelKey) -> Result<Program> {
        (self.program)(key)
    }
}

/// Its inputs are a buffer's address, an offset in elements, and the last offset that the buffer has.
static GATHER: Special = Special {
    name: "gather",
    program: |key| {
        let builder = Builder::default();
        let [table, offset, last] =
            [DType::U64, DType::I64, DType::U64].map(|it| builder.input(it));
        // As an unsigned number, a negative offset is beyond the end too.
        let offset = offset.cast(DType::U64).min(last);
        // Doubling has a vector instruction everywhere, which a product of 64 bits has not.
        let bytes = (0..key.stored.size().ilog2()).fold(offset, |it, _| it + it);
        builder.output((table + bytes).load(key.stored), None);
        Ok(builder.finish())
    },
};
static RUNNING_SUM: Special = Special {
    name: "cumsum",
    program: |key| running_total(key, Reduce::Sum),
};
static RUNNING_PRODUCT: Special = Special {
    name: "cumprod",
    program: |key| running_total(key, Reduce::Product),
};

fn running_total(key: KernelKey, op: Reduce) -> Result<Program> {
    Ok(Program {
        running_total: Some(op),
        ..COPY.program(key)?
    })
}

impl Array {
    /// Issues a step over `shape` into a new contiguous array of this one's dtype and device.
    ///
    /// # Safety
    ///
    /// The sources stay inside their buffers over `shape`, which is not empty, and are in main memory, as
    /// is this array. They have the `inputs` dtypes, which are those that the op's program expects.
    unsafe fn issue_into_new(
        &self,
        op: &'static dyn KernelSource,
        (shape, along): (&[usize], AxisSet),
        sources: &[Source],
        inputs: &[DType],
    ) -> Result<Self> {
        let dtype = self.dtype();
        let result = Self::new(copy_dims(shape), dtype, self.device(), Origin::Result, None)?;
        let args = [Arg::Array(self)];
        let key = KernelKey {
            op: std::ptr::from_ref(op).addr(),
            inputs: inputs.iter().copied().collect(),
            ..(COPY.typed(&args, Types::all(dtype))).kernel_key(
                result.buffer().backend(),
                dtype,
                None,
            )
        };
        let target = View::contiguous(result.buffer(), dtype, 0);
        let operands = StepOperands::new(
            shape,
            along,
            sources.iter().cloned().collect(),
            target,
            result.nbytes(),
        );
        // SAFETY: our caller vouches for the sources, and the target is a new array of that shape.
        unsafe { runtime::issue_step(op, key, operands) }.map(|()| result)
    }

    /// The array as a source over its own shape. It is dense, in main memory, and has several elements.
    fn as_source(&self) -> View {
        assert!(self.device().is_host() && self.sparse_ops().is_none() && self.size() > 1);
        match self.is_contiguous() {
            true => View::contiguous(self.buffer(), self.dtype(), self.layout().offset),
            false => View::strided(self.buffer(), self.dtype(), self.layout(), self.shape()),
        }
    }

    /// A copy in which index `i` along an axis has the element `(i + shift) % extent`.
    pub(crate) fn rolled_in_kernel(&self, axis: usize, shift: usize) -> Result<Self> {
        let mut shifts = Shape::from_elem(0, self.ndim());
        shifts[axis] = shift;
        let source = Source::View(self.as_source().rolled(self.shape(), &shifts));
        // SAFETY: the rolled view has the elements of this array, which does not leave its buffer.
        unsafe {
            self.issue_into_new(
                &COPY,
                (self.shape(), AxisSet::default()),
                &[source],
                &[self.dtype()],
            )
        }
    }

    /// The elements of this array's buffer at `int64` offsets, which are clipped to the buffer.
    pub(crate) fn gathered_in_kernel(&self, offsets: &Self) -> Result<Self> {
        assert!(
            self.device().is_host() && self.sparse_ops().is_none() && offsets.dtype() == DType::I64
        );
        let elements = self.buffer().bytes / self.dtype().size();
        let sources = [
            Source::View(View::table(self.buffer(), offsets.shape())),
            Source::View(offsets.as_source()),
            Source::Scalar(elements.checked_sub(1).expect("the array is not empty") as u64),
        ];
        let inputs = [DType::U64, DType::I64, DType::U64];
        // SAFETY: the offsets do not leave their buffer, and the program clips each to the table's.
        unsafe {
            self.issue_into_new(
                &GATHER,
                (offsets.shape(), AxisSet::default()),
                &sources,
                &inputs,
            )
        }
    }

    /// The running sums or products along the last axis, which has several elements of a wide dtype.
    pub(crate) fn accumulated_in_kernel(&self, is_product: bool) -> Result<Self> {
        assert!(self.dtype() == self.dtype().wide() && self.shape().last() > Some(&1));
        let op = if is_product {
            &RUNNING_PRODUCT
        } else {
            &RUNNING_SUM
        };
        let (along, source) = (
            AxisSet::default().with(self.ndim() - 1),
            Source::View(self.as_source()),
        );
        // SAFETY: the source has the elements of this array, which does not leave its buffer.
        unsafe { self.issue_into_new(op, (self.shape(), along), &[source], &[self.dtype()]) }
    }
}
