//! The two sums that adding up gradients takes. The other reductions are in `ops`.

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, DType, Result};

use super::binary::ADD;
use super::{Arg, Types};
use crate::{Array, elementwise_ops};

elementwise_ops! {
    pub(crate) SUM = "sum", Arithmetic + Complex, |x| x => |y, g| [g];
}

/// The dtype of a sum or a product of `dtype`: integers widen to 64 bits.
pub fn total_dtype(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_inexact() => dtype,
        _ if dtype.is_signed() || dtype == DType::Bool => DType::I64,
        _ => DType::U64,
    }
}

impl Array {
    /// The sum over `axes`, which remain with length 1.
    pub(crate) fn sum_keeping_axes(&self, axes: AxisSet) -> Result<Self> {
        let (args, dtype) = ([Arg::Array(self)], total_dtype(self.dtype()));
        let call = SUM.typed(&args, Types::all(dtype.wide()));
        call.reduce(Reduce::Sum, axes)?.into_dtype(dtype)
    }

    /// Adds `other` in place, converting the sum to this array's dtype whatever that loses.
    pub(crate) fn accumulate(&self, other: &Self) -> Result<()> {
        ADD.with(&[self, other].map(Arg::Array))?.write_to(self)
    }
}
