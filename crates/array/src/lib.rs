//! Arrays, the autograd tape and the operators.
//!
//! The modules form layers, and each uses only those before it in this table. That holds for the methods
//! that they add to [`Array`] too, and `scripts/layers.py` checks it.
//!
//! | Module | Its job |
//! |---|---|
//! | `device`, `sync` | The current device, and waiting for all work |
//! | [`elementwise_op`] | What an elementwise op is |
//! | `array` | The handle, and computing elementwise calls through the [`runtime`] |
//! | [`tape`], `views` | What is recorded for gradients; views, which need no recording |
//! | [`elementwise`], `reshape` | Elementwise operators, copies and assignments |
//! | [`autograd`] | The backward pass |
//! | [`host`], [`exchange`], `task`, `display` | Reading and sharing memory with code outside |
//! | [`ops`] | Every other operator, by family |
//! | `legacy` | Methods that exist only for MXNet's programs |
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.
//! `Array`'s methods are public there; what only the other crates need is in free functions.

mod array;
pub mod autograd;
mod device;
mod display;
pub mod elementwise;
pub mod elementwise_op;
#[allow(unsafe_code)]
pub mod exchange;
#[allow(unsafe_code)]
pub mod host;
mod legacy;
pub mod ops;
mod reshape;
mod sync;
pub mod tape;
#[allow(unsafe_code)]
mod task;
mod views;

pub use array::{Array, buffer_id, check_usable, set_read_only};
pub use device::{
    current_device, empty_cache, gpu_memory_info, is_available, num_gpus, set_current_device,
    with_device,
};
pub use elementwise::Operand;
pub use exchange::SliceGuard;
pub use ndweave_kernel::IndexMode;
pub use ndweave_layout::{
    Complex, DType, Device, Element, Error, ErrorKind, Result, Scalar, Slice, Storage, bf16, f16,
};
pub use ndweave_runtime as runtime;
pub use ops::image;
pub use ops::linalg::{Basis, Triangle};
pub use ops::sparse;
pub use ops::{Axes, AxisIter, Order, Padding, Side, fft, fused, random, transfers as tensor};
pub use ops::{Bins, Histogram, QuantileMethod, Unique, UniqueOptions};
pub use ops::{Index, basic_view, check_index, check_range};
pub use ops::{nn, optim, vision};
pub use reshape::INFER;
pub use runtime::gpu::search_packages_in;
pub use runtime::warning;
pub use sync::{flush, waitall};
pub use tape::whole_buffer;
pub use task::{Completion, Inputs, Outputs, Task, async_borrow};
