//! Elementwise operators, copies and assignments: the operators that all others are built from.
//!
//! To add one, add an entry to [`unary`] or [`binary`]. An operator elsewhere that needs an
//! elementwise step of its own defines one with [`elementwise_ops!`](crate::elementwise_ops), and runs it with
//! `OP.with(&args)?.evaluate()`.

pub mod binary;
pub mod complex;
mod convert;
mod dispatch;
mod expand;
mod fill;
mod gradient;
mod operand;
mod operation;
mod sum;
mod traced_copies;
pub mod unary;

pub use convert::WHERE;
pub(crate) use gradient::broadcast_axes;
pub use operand::Operand;
pub use operation::{OperandSlot, OperandSlots};
pub(crate) use sum::SUM;
pub use sum::total_dtype;
pub use traced_copies::View;
pub(crate) use traced_copies::{trace_saved, trace_zeros, traced_copy};

pub use crate::array::{Arg, Call};
pub use crate::elementwise_op::{COPY, ElementwiseOp, Gradient, Types, Typing};
