//! Running an elementwise call: it is put on the tape if this thread records, and then computed.

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, Result};

use super::{Arg, COPY, Call, Types};
use crate::tape::{self, Trace};
use crate::{Array, with_device};

impl Call<'_> {
    /// Computes into a new array, in the shape to which the operands broadcast. It has no gaps,
    /// and is contiguous only if its axes lie in row-major order in the largest operand.
    #[inline(always)]
    pub fn evaluate(&self) -> Result<Array> {
        match tape::is_recording() {
            true => self.record_elementwise(None, &|| self.compute()),
            false => self.compute(),
        }
    }

    /// Computes into a new contiguous array, of a shape to which the operands broadcast.
    pub fn evaluate_over(&self, shape: &[usize]) -> Result<Array> {
        let compute = || self.compute_over(shape);
        if tape::is_recording() {
            self.record_elementwise(Some(shape), &compute)
        } else {
            compute()
        }
    }

    /// Computes into `target`, converting to its dtype. Operands that overlap it are read first.
    #[inline]
    pub fn write_to(&self, target: &Array) -> Result<()> {
        target.check_exists(self.op.name)?;
        if !tape::is_recording() || target.size() == 0 {
            self.store(target)
        } else if target.records_writes() || tape::watches(self.arrays()) {
            self.record_write(target)
        } else {
            self.write_constant(target)
        }
    }

    #[inline(never)]
    fn record_elementwise(
        &self,
        shape: Option<&[usize]>,
        forward: &dyn Fn() -> Result<Array>,
    ) -> Result<Array> {
        let trace = Trace::begin(self.arrays());
        let result = self.record(None, forward)?;
        if let Some(trace) = trace {
            trace.finish(self.as_operation(shape), [&result]);
        }
        Ok(result)
    }

    /// A write that has no gradient is still part of any graph that reads its target.
    #[inline(never)]
    fn write_constant(&self, target: &Array) -> Result<()> {
        let Some(trace) = Trace::begin(self.arrays()) else {
            return self.store(target);
        };
        let operation = self.as_operation(Some(target.shape()));
        let value = trace.unstored(operation, target.shape(), self.types.result);
        value.assign(target, || self.store(target))
    }

    /// On the tape, a write is an operator and then an assignment.
    #[inline(never)]
    fn record_write(&self, target: &Array) -> Result<()> {
        let is_assignment = self.is(&COPY) && self.types.result == target.dtype();
        let value = match self.args {
            [Arg::Array(value)] if is_assignment => value,
            // A sparse result would skip the elements that are not stored, as in 0 / 0.
            _ if self.sparse_ops().is_some() && !target.is_sparse() => {
                &self.record_elementwise(Some(target.shape()), &|| {
                    let result = target.new_result(target.shape(), self.types.result)?;
                    self.store(&result).map(|()| result)
                })?
            }
            _ => &with_device(target.device(), || self.evaluate_over(target.shape()))?,
        };
        let store = || {
            COPY.typed(&[Arg::Array(value)], Types::all(target.dtype()))
                .store(target)
        };
        let write = || self.named(|| tape::record_assignment(target, value, Assignment, store));
        match Trace::begin([value]) {
            Some(trace) => trace.assign(target, write),
            None => write(),
        }
    }

    /// Computes, and reduces over `axes`, which remain with length 1. The result's dtype is wide.
    /// Only a sum is differentiated here.
    pub fn reduce(&self, combine: Reduce, axes: AxisSet) -> Result<Array> {
        if !tape::is_recording() {
            return self.fold(combine, axes);
        }
        debug_assert!(combine == Reduce::Sum || !tape::watches(self.arrays()));
        let trace = Trace::begin(self.arrays());
        let result = self.record(Some(self.named(|| self.shape())?), &|| {
            self.fold(combine, axes)
        })?;
        if let Some(trace) = trace {
            trace.finish(self.as_reduction(combine, axes), [&result]);
        }
        Ok(result)
    }

    /// Computes into `target`, after the tape has copied any values that it has saved from there.
    #[inline]
    fn store(&self, target: &Array) -> Result<()> {
        self.compute_into(target, || target.preserve_saved_values())
    }
}

/// A plain write, as the backward pass undoes it.
struct Assignment;

impl tape::Undo for Assignment {
    fn read(&self, gradient: &Array, _: &[Array]) -> Result<Array> {
        gradient.copy()
    }

    fn clear(&self, gradient: &Array, _: &[Array]) -> Result<()> {
        gradient.fill(0)
    }
}
