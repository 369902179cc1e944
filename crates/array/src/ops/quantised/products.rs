//! The sums of products of 8-bit integers. Every quantised layer gets its sums here.
//!
//! They are exact. No back end has a primitive for them, so they are computed in `float64`, whose 53
//! bits hold any sum that `int32` does.

use ndweave_layout::{DType, Result, ensure};

use crate::Array;
use crate::nn::{ConvOperand, Convolution, linear};
use crate::ops::composite::composite;

fn exactly(
    name: &'static str,
    operands: [&Array; 2],
    product: impl FnOnce(&Array, &Array) -> Result<Array>,
) -> Result<Array> {
    composite(name, &operands, || {
        let dtypes = operands.map(Array::dtype);
        ensure!(
            dtypes.iter().all(|it| matches!(it, DType::I8 | DType::U8)),
            DType,
            "the data and the weights must be int8 or uint8, not {} and {}",
            dtypes[0],
            dtypes[1]
        );
        let [x, weight] = operands.map(|it| it.astype(DType::F64));
        product(&x?, &weight?)?.astype(DType::I32)
    })
}

/// [`linear`] without a bias, in `int32`.
pub fn integer_linear(x: &Array, weight: &Array) -> Result<Array> {
    exactly("integer_linear", [x, weight], |x, weight| {
        linear(x, weight, None)
    })
}

/// The `convolution` of `x` with `weight`, in `int32`. The caller has worked out its `shape`.
pub fn integer_conv(
    x: &Array,
    weight: &Array,
    convolution: &Convolution,
    shape: &[usize],
) -> Result<Array> {
    exactly("integer_conv", [x, weight], |x, weight| {
        convolution.compute(ConvOperand::Output, shape, [x, weight], None)
    })
}
