//! Arrays, their operators, and the window that fuses them.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.
//! `Array`'s methods are public there; what only the other crates need is in free functions.

mod array;
pub mod autograd;
#[allow(unsafe_code)]
mod backup;
mod device;
mod display;
#[allow(unsafe_code)]
pub mod exchange;
#[allow(unsafe_code)]
mod foreign;
pub mod formula;
#[allow(unsafe_code)]
pub mod host;
pub mod image;
mod index;
#[allow(unsafe_code)]
pub mod loan;
pub mod ops;
pub mod sparse;
mod sync;
pub mod tape;
#[allow(unsafe_code)]
mod task;
mod views;

pub use array::{Array, buffer_id, check_usable, set_read_only, whole_buffer};
pub use device::{
    current_device, empty_cache, gpu_memory_info, is_available, num_gpus, set_current_device,
    with_device,
};
pub use exchange::SliceGuard;
pub use index::{Index, basic_view, check_index, check_range};
pub use ndweave_kernel::IndexMode;
pub use ndweave_layout::{
    DType, Device, Element, Error, ErrorKind, Result, Scalar, Slice, Storage, bf16, f16,
};
pub use ndweave_runtime as runtime;
pub use ops::linalg::{Basis, Triangle};
pub use ops::{Axes, AxisIter, Operand, Order, Padding, Side, fused, random, transfers as tensor};
pub use ops::{Bins, Histogram, QuantileMethod, Unique, UniqueOptions};
pub use ops::{nn, optim, vision};
pub use runtime::gpu::search_packages_in;
pub use runtime::warning;
pub use sync::{flush, waitall};
pub use task::{Completion, Inputs, Outputs, Task};
pub use views::INFER;
