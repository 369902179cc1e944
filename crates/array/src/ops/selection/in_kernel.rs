//! Gathers of single elements as steps, which fuse with what computes the indices and what uses the values.

use ndweave_layout::{DType, Result, rules};

use super::Selection;
use crate::elementwise::{Arg, ElementwiseOp, Types};
use crate::ops::is_plain_on_host;
use crate::runtime::SMALL_AT_MOST;
use crate::{Array, IndexMode, elementwise_ops};

elementwise_ops! {
    CLIPPED = "gather", Arithmetic, |index, last| index.max(0.0).min(last);
    FROM_THE_END = "gather", Arithmetic, |index, extent| index + index.lt(0.0).select(extent, 0.0);
}

impl Selection {
    /// Whether the gather can be elementwise steps, which fuse. They cannot fail, and are no use where
    /// whole rows are copied.
    pub(super) fn gathers_in_kernel(&self) -> bool {
        let operands: Vec<_> = [&self.source].into_iter().chain(&self.indices).collect();
        rules::size(&self.plan.shape) > SMALL_AT_MOST
            && self.plan.source_axes.iter().all(Option::is_none)
            && !self.source.dtype().is_complex()
            && is_plain_on_host(&operands)
            && operands.iter().all(|it| it.check_usable("index").is_ok())
    }

    /// `resolve` is an op of an index, and of its axis's extent less `margin`.
    fn gather_in_kernel(&self, resolve: &'static ElementwiseOp, margin: usize) -> Result<Array> {
        let (source, mut offsets) = (&self.source, None::<Array>);
        for (&[axis, _], indices) in self.plan.indexed_axes.iter().zip(&self.indices) {
            let args = [
                Arg::Array(indices),
                Arg::Scalar((source.shape()[axis] - margin).into()),
            ];
            let mut own = resolve
                .typed(&args, Types::all(DType::I64))
                .compute_over(&self.plan.shape)?;
            if source.strides()[axis] != 1 {
                own = own.mul(source.strides()[axis] as i64)?;
            }
            offsets = Some(offsets.map_or(Ok(own.clone()), |it| it.add(&own))?);
        }
        let offsets = offsets.expect("a selection has indices");
        match source.layout().offset as i64 {
            0 => source.gathered_in_kernel(&offsets),
            first => source.gathered_in_kernel(&offsets.add(first)?),
        }
    }

    /// As [`Selection::gather`] in the checked mode, for indices that have been found to be in range.
    pub(crate) fn gather_in_range(self, name: &'static str) -> Result<Array> {
        match self.gathers_in_kernel() {
            true => self.gather_in_kernel(&FROM_THE_END, 0),
            false => self.gather(name, IndexMode::Checked),
        }
    }

    pub(super) fn gather_clipped_in_kernel(&self) -> Result<Array> {
        self.gather_in_kernel(&CLIPPED, 1)
    }
}
