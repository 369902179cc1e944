//! The store for files on a local disk.

mod read;
mod write;

pub(super) use read::open;
pub use write::Visibility;
pub(super) use write::{create, leftover};
