//! MXNet's file format, which `tests/conformance/FORMAT.md` describes.

mod read;
mod write;

use ndweave_layout::DType;
pub use read::{read, read_record};
pub use write::{write, write_record};

pub(crate) const CONTAINER_MAGIC: u64 = 0x112;
/// A record that starts with none of these is of the oldest kind, and starts with its rank.
const V1_MAGIC: u32 = 0xF993_FAC8;
const V2_MAGIC: u32 = 0xF993_FAC9;
const V3_MAGIC: u32 = 0xF993_FACA;
const DENSE: i32 = 0;

/// The dtypes, by their number in a file.
const DTYPES: [DType; 13] = {
    use DType::*;
    [
        F32, F64, F16, U8, I32, I8, I64, Bool, I16, U16, U32, U64, BF16,
    ]
};

/// Converts elements between the file's byte order and the machine's.
fn swap_if_big_endian(bytes: &mut [u8], dtype: DType) {
    if cfg!(target_endian = "big") {
        bytes
            .chunks_exact_mut(dtype.size())
            .for_each(<[u8]>::reverse);
    }
}
