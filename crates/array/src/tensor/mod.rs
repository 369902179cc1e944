//! Deep Diamond's tensor model on ordinary arrays: descriptors, views that move, and transfers.
//!
//! A transfer is a fused kernel, after a gather if it shuffles, so every back end has all of them.

mod batcher;
mod chosen;
mod describe;
mod epoch;
mod route;
mod scalars;
mod shuffler;
mod transformer;
mod views;

pub use batcher::{Batcher, batcher};
pub use describe::{Layout, batch_size, default_desc, desc, keeps_order, layout, tensor};
pub use epoch::Epoch;
pub use ndweave_layout::Desc;
pub use route::transfer;
pub use scalars::{fill_from, fold, map, transfer_values};
pub use shuffler::{Shuffler, shuffler};
pub use transformer::{End, Transformer, connector, transformer};
pub use views::{Part, offset, storage, view};
