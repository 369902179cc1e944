//! Running a primitive that works on each line along one axis, as sorts and running totals do.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result, resolve_axis};
use smallvec::SmallVec;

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
        let at = resolve_axis(axis, self.ndim())?;
        shape[at] = length;
        let as_lines = |array: &Self| match at + 1 == self.ndim() {
            true => Ok(array.clone()),
            false => array.move_axis(axis, -1),
        };
        let (mut results, mut lines) = (SmallVec::<[_; N]>::new(), SmallVec::<[_; N]>::new());
        for dtype in outputs {
            let result = self.new_result_in_operator(&shape, dtype)?;
            lines.push(as_lines(&result)?);
            results.push(result);
        }
        run_primitive(
            name,
            primitive,
            &[&as_lines(&self.in_dtype(dtype)?)?],
            &std::array::from_fn::<_, N, _>(|nth| &lines[nth]),
            self.size().saturating_mul(cost),
        )?;
        Ok(results
            .into_inner()
            .expect("there is a result for each output"))
    }

    /// The length of an axis, which may count from the end.
    pub(super) fn extent(&self, axis: isize) -> Result<usize> {
        Ok(self.shape()[resolve_axis(axis, self.ndim())?])
    }
}
