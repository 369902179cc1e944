//! Copies between layouts, dtypes and devices, and the descriptors and movable views that they use.
//!
//! Users know this family as `ndweave::tensor`. It follows Deep Diamond's tensor model, on ordinary
//! arrays. A transfer is one elementwise kernel, preceded by a gather if it shuffles, so no back end
//! needs any code for it.

mod batcher;
mod descriptor;
mod epoch;
mod host_values;
mod plan;
mod sampling;
mod shuffler;
mod transformer;
mod views;

pub use batcher::{Batcher, batcher};
pub use descriptor::{Layout, batch_size, default_desc, desc, keeps_order, layout, tensor};
pub use epoch::Epoch;
pub use host_values::{fill_from, fold, map, transfer_values};
pub use ndweave_layout::Desc;
pub use plan::transfer;
pub use shuffler::{Shuffler, shuffler};
pub use transformer::{End, Transformer, connector, transformer};
pub use views::{Part, offset, storage, view};
