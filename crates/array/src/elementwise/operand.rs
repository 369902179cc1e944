//! The argument type of the public elementwise methods.

use std::borrow::Cow;

use ndweave_layout::Scalar;

use super::Arg;
use crate::Array;

/// An array or a number, as the operand of an elementwise operator.
///
/// A number has no dtype of its own: beside `float16` it is `float16`, and only a fraction beside
/// integers, or an integer beside `bool`, changes the dtype of the result.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::ones(&[2], DType::U8)?;
/// assert_eq!([a.add(&a)?, a.add(1)?, a.add(0.5)?].map(|sum| sum.dtype()), [DType::U8, DType::U8, DType::F64]);
/// # Ok::<(), Error>(())
/// ```
pub struct Operand<'a>(ArrayOrScalar<'a>);

enum ArrayOrScalar<'a> {
    Array(Cow<'a, Array>),
    Scalar(Scalar),
}

impl Operand<'_> {
    /// The same operand, with a handle of its own.
    #[doc(hidden)]
    pub fn into_owned(self) -> Operand<'static> {
        match self.0 {
            ArrayOrScalar::Array(array) => array.into_owned().into(),
            ArrayOrScalar::Scalar(value) => value.into(),
        }
    }

    /// The operand as an elementwise op takes it.
    #[doc(hidden)]
    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        match &self.0 {
            ArrayOrScalar::Array(array) => Arg::Array(array),
            ArrayOrScalar::Scalar(value) => Arg::Scalar(*value),
        }
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self(ArrayOrScalar::Array(Cow::Borrowed(array)))
    }
}

impl<'a> From<&'a Operand<'_>> for Operand<'a> {
    fn from(operand: &'a Operand<'_>) -> Self {
        match &operand.0 {
            ArrayOrScalar::Array(array) => Self::from(&**array),
            ArrayOrScalar::Scalar(value) => Self::from(*value),
        }
    }
}

impl From<Array> for Operand<'_> {
    fn from(array: Array) -> Self {
        Self(ArrayOrScalar::Array(Cow::Owned(array)))
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self(ArrayOrScalar::Scalar(value.into()))
    }
}
