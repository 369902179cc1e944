//! MXNet's RecordIO files, and the text files that index them.
//!
//! A record is one or more parts. Each has a magic number, a word with its place and its length,
//! and its bytes, padded to a multiple of four. A record is cut wherever it holds the magic number
//! at such a multiple, so that a reader that starts anywhere can find the next part.

mod index;
mod labelled;
mod read;
mod spool;
mod write;

use std::io::Write;

pub use index::{parse_index, read_index};
pub use labelled::Labelled;
use ndweave_layout::{Result, ensure};
pub use read::Reader;
pub use spool::{Leftover, leftovers};
pub use write::Writer;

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

/// Writes one record to a stream, and returns how many bytes that took.
pub fn write_record(to: &mut dyn Write, record: &[u8]) -> Result<u64> {
    ensure!(
        record.len() <= MAX_RECORD,
        Value,
        "a record of {} bytes is too long; the format's limit is {MAX_RECORD}",
        record.len()
    );
    let (mut start, mut written) = (0, 0);
    let mut part = |place: u32, bytes: &[u8]| {
        let word = (place << LENGTH_BITS | bytes.len() as u32).to_le_bytes();
        let fields = [&MAGIC[..], &word, bytes, &[0; 3][..padding(bytes.len())]];
        written += fields.iter().map(|field| field.len() as u64).sum::<u64>();
        fields.iter().try_for_each(|field| to.write_all(field))
    };
    let words = record.as_chunks::<4>().0.iter().enumerate();
    for (at, _) in words.filter(|&(_, word)| *word == MAGIC) {
        part(
            if start == 0 { FIRST } else { MIDDLE },
            &record[start..at * 4],
        )?;
        start = at * 4 + 4;
    }
    part(if start == 0 { WHOLE } else { LAST }, &record[start..])?;
    Ok(written)
}
