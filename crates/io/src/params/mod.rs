//! MXNet's file format, which `tests/conformance/FORMAT.md` describes.

mod read;
mod write;

use ndweave_layout::DType;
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

/// The storage types.
const DENSE: i32 = 0;
const ROW_SPARSE: i32 = 1;
const CSR: i32 = 2;

/// The dtypes, by their number in a file.
const DTYPES: [DType; 13] = {
    use DType::*;
    [
        F32, F64, F16, U8, I32, I8, I64, Bool, I16, U16, U32, U64, BF16,
    ]
};
