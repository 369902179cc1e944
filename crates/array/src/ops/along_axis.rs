//! Running a primitive that works on each line along one axis, as sorts and running totals do.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, resolve_axis};

use super::run_primitive;
use crate::Array;

impl Array {
    /// Runs a primitive along `axis`, on the values in `dtype`. Its outputs have the given dtypes,
    /// and `length` along that axis.
    pub(super) fn along_axis<const N: usize>(
        &self,
        (name, primitive, cost): (&'static str, Primitive, usize),
        (axis, length): (isize, usize),
        dtype: DType,
        outputs: [DType; N],
    ) -> Result<[Self; N]> {
        let mut shape = self.layout().shape.clone();
        shape[resolve_axis(axis, self.ndim())?] = length;
        let (mut results, mut lines) = (Vec::with_capacity(N), Vec::with_capacity(N));
        for dtype in outputs {
            let result = self.new_result(&shape, dtype)?;
            lines.push(result.move_axis(axis, -1)?);
            results.push(result);
        }
        let input = self.in_dtype(dtype)?.move_axis(axis, -1)?;
        run_primitive(
            name,
            primitive,
            &[&input],
            &lines.iter().collect::<Vec<_>>(),
            self.size().saturating_mul(cost),
        )?;
        Ok(results
            .try_into()
            .expect("there is a result for each output"))
    }

    /// The length of an axis, which may count from the end.
    pub(super) fn extent(&self, axis: isize) -> Result<usize> {
        Ok(self.shape()[resolve_axis(axis, self.ndim())?])
    }
}
