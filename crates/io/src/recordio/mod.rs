//! MXNet's RecordIO files, and the text files that index them.
//!
//! A record is one or more parts. Each has a magic number, a word with its place and its length,
//! and its bytes, padded to a multiple of four. A record is cut wherever it holds the magic number
//! at such a multiple, so that a reader that starts anywhere can find the next part.

mod index;
mod read;
mod write;

pub use index::{parse_index, read_index};
pub use read::Reader;
pub use write::{Writer, write_record};

const NAME: &str = "recordio";
const MAGIC: [u8; 4] = 0xced7_230a_u32.to_le_bytes();
const LENGTH_BITS: u32 = 29;
const MAX_RECORD: usize = (1 << LENGTH_BITS) - 1;

/// The places of a part in its record.
const WHOLE: u32 = 0;
const FIRST: u32 = 1;
const MIDDLE: u32 = 2;
const LAST: u32 = 3;

fn padding(length: usize) -> usize {
    length.wrapping_neg() % 4
}
