//! Reads and writes `.npy`, which holds one array: a magic number, a version, a header and the
//! values.

use std::io::{Read, Write};

use ndweave_layout::{Result, error};

use super::header;
use crate::entry::{Entry, Listing, Placement};
use crate::fields::Fields;
use crate::values::Values;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER: usize = 1 << 20;
/// The values start at a multiple of this.
const ALIGNMENT: usize = 64;

/// Reads up to the values, and checks that an input of `size` bytes holds them.
pub(crate) fn read_header(input: &mut dyn Read, size: u64) -> Result<(Entry, Placement)> {
    let mut fields = Fields::new(input, Some(size));
    if fields.bytes::<6>("the magic number")? != MAGIC {
        return Err(fields.damaged("it does not start as a .npy file does"));
    }
    let what = "the length of the header";
    let length = match fields.bytes("the version")? {
        [1, 0] => u16::from_le_bytes(fields.bytes(what)?).into(),
        [2 | 3, 0] => fields.u32(what)? as usize,
        [major, minor] => {
            let what = format_args!(".npy version {major}.{minor}, where 3.0 is the last known");
            return Err(fields.unsupported(what));
        }
    };
    if length > MAX_HEADER {
        return Err(fields.unsupported(format_args!(
            "the header has {length} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    let start = fields.position();
    let (entry, place) = header::parse(&fields.vec(length, "the header")?, start)?;
    fields.expect(entry.nbytes().unwrap_or(0), &|| entry.summary())?;
    Ok((entry, place))
}

/// All that comes before the values.
pub(super) fn header(entry: &Entry, index: usize) -> Result<Vec<u8>> {
    let text = header::format(entry.shape(), entry.dense(index)?);
    let start = MAGIC.len() + 4;
    let end = (start + text.len() + 1).next_multiple_of(ALIGNMENT);
    let length = ((end - start) as u16).to_le_bytes();
    let mut bytes = [MAGIC, &[1, 0], &length, text.as_bytes()].concat();
    bytes.resize(end, b' ');
    bytes[end - 1] = b'\n';
    Ok(bytes)
}

pub(crate) fn write(to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
    let [entry] = &listing.entries[..] else {
        let count = listing.entries.len();
        return Err(error!(
            Value,
            "a .npy file holds one array, and there are {count}; use .npz"
        ));
    };
    to.write_all(&header(entry, 0)?)?;
    values(0, to)
}
