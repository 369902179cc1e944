//! Dtypes, shapes, strides and the rules that relate them, as pure functions.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod desc;
mod device;
mod dtype;
mod error;
mod packing;
mod partial;
pub mod rules;
mod scalar;
mod shape;
mod storage;
mod strided;

pub use desc::Desc;
pub use device::Device;
pub use dtype::{DType, Element};
pub use error::{Error, ErrorKind, Result, panic_message};
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use partial::{Dim, Extent, PartialShape};
pub use scalar::{Scalar, round_to_odd};
pub use shape::{
    AxisSet, Dims, MAX_ELEMENTS, MAX_RANK, Shape, Strides, Tuple, are_equal, checked_size,
    copy_dims, resolve_axis,
};
pub use storage::Storage;
pub use strided::{Layout, Slice, Survey, dense_strides, index_error, resolve_index};
