//! Products of tiny complex matrices, for which a kernel takes longer to set up than to run.

use std::ops::{Add, Mul};

use ndweave_layout::{Complex, DType};

use crate::Array;
use crate::runtime::{self, Access};

/// # Safety
///
/// The addresses are the origins of these matrices of `T`, and of their contiguous product. The inner
/// extent is not 0. Nothing writes the first two meanwhile, and nothing else uses the third.
unsafe fn multiply<T: Copy + Add<Output = T> + Mul<Output = T>>(
    [a, b]: [&Array; 2],
    [left, right, result]: [*mut u8; 3],
) {
    let (depth, columns) = (b.shape()[0], b.shape()[1]);
    let element = |origin: *mut u8, strides: &[isize], row: usize, column: usize| {
        let offset = row as isize * strides[0] + column as isize * strides[1];
        // SAFETY: both indices are within the shape of the matrix that the caller vouches for.
        unsafe { origin.cast::<T>().offset(offset).read() }
    };
    for row in 0..a.shape()[0] {
        for column in 0..columns {
            let term =
                |at| element(left, a.strides(), row, at) * element(right, b.strides(), at, column);
            let total = (1..depth).fold(term(0), |total, at| total + term(at));
            // SAFETY: the result has a place for each row and column.
            unsafe { result.cast::<T>().add(row * columns + column).write(total) };
        }
    }
}

impl Array {
    /// The product of two small matrices of one complex dtype. Each sum adds its terms in order.
    pub(crate) fn complex_product_directly(&self, other: &Self) -> Option<Self> {
        let (&[rows, depth], &[other_depth, columns]) = (self.shape(), other.shape()) else {
            return None;
        };
        let is_usable = |it: &Self| it.is_dense_on_host() && it.dtype() == self.dtype();
        (is_usable(self) && is_usable(other) && depth == other_depth && depth > 0).then_some(())?;
        let result = Self::small_result(&[rows, columns], self.dtype(), self.device()).ok()?;
        let reads = || [self, other].map(|it| (it.buffer(), Access::Read));
        let _access = runtime::direct_access(result.size() * depth, reads)?;
        let origins = [
            self.origin(false).ok()?,
            other.origin(false).ok()?,
            result.origin(true).ok()?,
        ];
        // SAFETY: the shapes and dtypes were checked above. The access covers the operands, and nothing
        // else knows of the result yet.
        unsafe {
            match self.dtype() {
                DType::C64 => multiply::<Complex<f32>>([self, other], origins),
                DType::C128 => multiply::<Complex<f64>>([self, other], origins),
                _ => return None,
            }
        }
        Some(result)
    }
}
