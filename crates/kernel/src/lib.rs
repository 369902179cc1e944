//! The seam between arrays and devices: the IR of fused kernels, the primitives that the IR cannot
//! express, and the [`Backend`] trait that runs both.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

#[allow(unsafe_code)]
mod backend;
mod builder;
mod ir;
mod linalg;
mod primitive;
#[allow(unsafe_code)]
mod queue;
pub mod recipes;
mod sparse;

pub use backend::{
    Backend, Epilogue, Executable, Input, Launch, Memory, Operand, Place, Rows, Serial, Stage,
    Threads,
};
pub use builder::{Builder, IntoValue, Value};
pub use ir::{Binary, Compare, Function, Node, NodeId, Op, Output, Program, Reduce, Unary};
pub use linalg::Linalg;
pub use primitive::{
    Bounds, Convolved, Distribution, IndexMode, IndexedAxis, Pooled, Primitive, Resampling, Slide,
};
pub use queue::{Mark, Queue, is_postponed, postponed};
pub use sparse::Sparse;
