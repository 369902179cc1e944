//! MXNet's file format, which `tests/conformance/FORMAT.md` describes.

mod read;
mod write;

pub use read::read_record;
pub(crate) use read::{list, read};
pub(crate) use write::write;
pub use write::write_record;

pub(crate) const CONTAINER_MAGIC: u64 = 0x112;
/// A record that starts with none of these is of the oldest kind, and starts with its rank.
pub(crate) const RECORD_MAGICS: [u32; 3] = [V1_MAGIC, V2_MAGIC, V3_MAGIC];
const V1_MAGIC: u32 = 0xF993_FAC8;
const V2_MAGIC: u32 = 0xF993_FAC9;
const V3_MAGIC: u32 = 0xF993_FACA;
