//! Writing, in the layouts that MXNet 1.9.1 writes.

use std::io::Write;

use ndweave_array::Array;
use ndweave_layout::{Result, error};

use super::{CONTAINER_MAGIC, DENSE, DTYPES, V2_MAGIC, V3_MAGIC};
use crate::entry::{Entry, Kind, Listing};
use crate::values::{self, Values};

/// Whether only the layout for NumPy's shapes can express the array's.
fn needs_np_shape(entry: &Entry) -> bool {
    entry.kind != Kind::None && (entry.shape.is_empty() || entry.shape.contains(&0))
}

/// Writes a file. MXNet reads one layout under `np_shape` and another outside it, so all records
/// get the same: the former if it is asked for or any array needs it.
pub(crate) fn write(to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
    let entries = &listing.entries;
    let np_shape = listing.np_shape || entries.iter().any(needs_np_shape);
    for field in [CONTAINER_MAGIC, 0, entries.len() as u64] {
        to.write_all(&field.to_le_bytes())?;
    }
    for (index, entry) in entries.iter().enumerate() {
        to.write_all(&header(entry, index, np_shape)?)?;
        values(index, to)?;
    }
    let names = || entries.iter().filter_map(Entry::name);
    to.write_all(&(names().count() as u64).to_le_bytes())?;
    for name in names() {
        to.write_all(&(name.len() as u64).to_le_bytes())?;
        to.write_all(name.as_bytes())?;
    }
    Ok(())
}

/// Writes one array with no container, as a pickle holds it.
pub fn write_record(to: &mut dyn Write, array: &Array, np_shape: bool) -> Result<()> {
    let entry = Entry::of(None, array);
    let header = header(&entry, 0, np_shape || needs_np_shape(&entry))?;
    if array.is_none() {
        return Ok(to.write_all(&header)?);
    }
    array.wait_to_read()?;
    to.write_all(&header)?;
    values::write(array, to, &mut Vec::new())
}

fn header(entry: &Entry, index: usize, np_shape: bool) -> Result<Vec<u8>> {
    let mut header = Vec::from(if np_shape { V3_MAGIC } else { V2_MAGIC }.to_le_bytes());
    header.extend(DENSE.to_le_bytes());
    let Some(dtype) = entry.readable(index)? else {
        header.extend((-i32::from(np_shape)).to_le_bytes());
        return Ok(header);
    };
    let code = DTYPES.iter().position(|&known| known == dtype);
    let code = code.ok_or_else(|| error!(DType, "MXNet's format has no {dtype}"))?;
    header.extend((entry.shape.len() as u32).to_le_bytes());
    for &extent in &entry.shape {
        header.extend((extent as u64).to_le_bytes());
    }
    let (kind, id) = entry.device.to_codes();
    for field in [kind, id, code as u32] {
        header.extend(field.to_le_bytes());
    }
    Ok(header)
}
