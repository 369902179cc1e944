//! The operators, one family to a file or a folder.

mod along_axis;
mod axes;
pub mod binary;
mod composite;
pub mod construct;
mod convert;
mod create;
mod cumulative;
pub mod einsum;
mod elements;
pub mod fused;
pub mod gather;
pub mod linalg;
pub mod nn;
mod operators;
pub mod optim;
mod options;
pub mod product;
pub mod random;
pub mod reduce;
mod selection;
pub mod shape;
mod sort;
pub mod stats;
pub mod transfers;
pub mod ufunc;
pub mod unary;
pub mod vision;

use std::borrow::Cow;

pub use axes::Axes;
pub use convert::WHERE;
pub use create::arange_length;
pub use elements::AxisIter;
use ndweave_kernel::Primitive;
use ndweave_layout::{Result, Scalar};
pub use operators::check_keeps_fractions;
pub use shape::Padding;
pub use sort::{Order, Side, Unique, UniqueOptions};
pub use stats::{Bins, Histogram, QuantileMethod};

use crate::Array;
use crate::formula::Arg;
pub use crate::runtime::op_scope::on_behalf_of;
use crate::runtime::{self, PrimitiveCall, check_together, op_scope};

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
pub struct Operand<'a>(Kind<'a>);

enum Kind<'a> {
    Array(Cow<'a, Array>),
    Scalar(Scalar),
}

impl Operand<'_> {
    /// The same operand, with a handle of its own.
    #[doc(hidden)]
    pub fn into_owned(self) -> Operand<'static> {
        match self.0 {
            Kind::Array(array) => array.into_owned().into(),
            Kind::Scalar(value) => value.into(),
        }
    }

    /// The operand as a formula takes it.
    #[doc(hidden)]
    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        match &self.0 {
            Kind::Array(array) => Arg::Array(array),
            Kind::Scalar(value) => Arg::Scalar(*value),
        }
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self(Kind::Array(Cow::Borrowed(array)))
    }
}

impl<'a> From<&'a Operand<'_>> for Operand<'a> {
    fn from(operand: &'a Operand<'_>) -> Self {
        match &operand.0 {
            Kind::Array(array) => Self::from(&**array),
            Kind::Scalar(value) => Self::from(*value),
        }
    }
}

impl From<Array> for Operand<'_> {
    fn from(array: Array) -> Self {
        Self(Kind::Array(Cow::Owned(array)))
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self(Kind::Scalar(value.into()))
    }
}

/// Issues a primitive, unless its outputs are empty. The operands must be as it describes them.
pub(crate) fn run_primitive(
    name: &'static str,
    primitive: Primitive,
    inputs: &[&Array],
    outputs: &[&Array],
    cost: usize,
) -> Result<()> {
    inputs
        .iter()
        .try_for_each(|input| check_together(input.device(), outputs[0].device()))?;
    if outputs[0].size() == 0 {
        return Ok(());
    }
    outputs
        .iter()
        .copied()
        .for_each(crate::tape::forget_producer);
    let call = PrimitiveCall {
        name,
        caller: op_scope::caller_or(name),
        primitive,
        inputs: inputs.iter().copied().map(Into::into).collect(),
        outputs: outputs.iter().copied().map(Into::into).collect(),
        cost,
    };
    runtime::issue_primitive(call)
}

impl From<&Array> for runtime::Operand {
    fn from(array: &Array) -> Self {
        Self {
            buffer: array.buffer().clone(),
            dtype: array.dtype(),
            layout: array.layout().clone(),
        }
    }
}

/// As [`operator`](crate::array::operator), and labels the results with `operation`, which stands
/// for the whole call in a recorded graph.
#[inline]
pub(crate) fn traced_operator<R: crate::tape::Results>(
    name: &'static str,
    operation: impl crate::tape::Label,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    crate::array::operator(name, operands, || {
        crate::tape::traced(|| operation, operands, body)
    })
}
