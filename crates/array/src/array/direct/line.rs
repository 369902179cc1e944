//! The position of the greatest or least value of a short vector.

use std::iter::once;

use ndweave_kernel::{Primitive, RawOperand};
use ndweave_layout::DType;

use super::is_small;
use crate::Array;
use crate::runtime::{self, Access};

impl Array {
    /// `Primitive::ArgExtreme` of a vector, which has elements.
    #[inline]
    pub(crate) fn arg_extreme_directly(&self, greatest: bool) -> Option<i64> {
        (self.is_dense_on_host() && self.ndim() == 1 && is_small(self.size())).then_some(())?;
        (!self.dtype().is_complex()).then_some(())?;
        let read = || once((self.buffer(), Access::Read));
        let (mut access, mut position) = (runtime::direct_access(self.size(), read)?, 0i64);
        let input = RawOperand {
            address: self.origin(false).ok()?,
            dtype: self.dtype(),
            shape: self.shape(),
            strides: self.strides(),
        };
        let output = RawOperand {
            address: (&raw mut position).cast(),
            dtype: DType::I64,
            shape: &[1],
            strides: &[1],
        };
        let (backend, primitive) = (self.buffer().backend(), Primitive::ArgExtreme { greatest });
        // SAFETY: the primitive takes a vector of any real dtype and stride that is not empty, and gives one
        // `int64`. The access covers the input, and the output is a local variable.
        unsafe { access.run(backend, &primitive, &[input], &[output]) }.then_some(position)
    }
}
