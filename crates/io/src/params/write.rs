//! Writes MXNet's `.params` format, in the two record layouts that MXNet 1.9.1 writes.

use std::io::Write;

use ndweave_array::Array;
use ndweave_layout::{DType, Result, Storage};

use super::{CONTAINER_MAGIC, V2_MAGIC, V3_MAGIC};
use crate::entry::{Contents, Entry, Listing};
use crate::values::{self, Values};

/// Whether only the layout for NumPy's shapes can express the array's.
fn needs_np_shape(entry: &Entry) -> bool {
    matches!(entry.kind, Contents::Dense(_)) && (entry.shape.is_empty() || entry.shape.contains(&0))
}

/// Writes a file. MXNet reads one layout under `np_shape` and another outside it, so all records
/// get the same: the former if it is asked for or any array needs it.
pub(crate) fn write(to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
    let entries = &listing.entries;
    let np_shape = listing.np_shape || entries.iter().any(needs_np_shape);
    entries
        .iter()
        .try_for_each(|entry| dtype_code(entry).map(drop))?;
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
    let parts = crate::sparse::parts(array)?;
    parts.iter().try_for_each(Array::wait_to_read)?;
    let entry = Entry::of(None, array, &parts);
    to.write_all(&header(&entry, 0, np_shape || needs_np_shape(&entry))?)?;
    let mut scratch = Vec::new();
    parts
        .iter()
        .try_for_each(|part| values::write(part, to, &mut scratch))
}

fn header(entry: &Entry, index: usize, np_shape: bool) -> Result<Vec<u8>> {
    let (storage, parts) = match &entry.kind {
        Contents::Sparse(storage, parts) => (*storage, &parts[..]),
        _ => (Storage::Dense, &[][..]),
    };
    // The layout for NumPy's shapes has no sparse records.
    let magic = if np_shape && storage == Storage::Dense {
        V3_MAGIC
    } else {
        V2_MAGIC
    };
    let mut header = [magic.to_le_bytes(), (storage as u32).to_le_bytes()].concat();
    if entry.readable(index)?.is_none() {
        header.extend((-i32::from(np_shape)).to_le_bytes());
        return Ok(header);
    }
    header.extend(parts.iter().take(1).chain([entry]).flat_map(shape));
    let (kind, id) = entry.device.to_codes();
    header.extend(
        [kind, id, dtype_code(entry)?]
            .map(u32::to_le_bytes)
            .concat(),
    );
    for indices in parts.iter().skip(1) {
        header.extend(dtype_code(indices)?.to_le_bytes());
        header.extend(shape(indices));
    }
    Ok(header)
}

fn shape(entry: &Entry) -> impl Iterator<Item = u8> {
    let extents = entry.shape.iter().flat_map(|&it| (it as u64).to_le_bytes());
    (entry.shape.len() as u32)
        .to_le_bytes()
        .into_iter()
        .chain(extents)
}

fn dtype_code(entry: &Entry) -> Result<u32> {
    let dtype = entry.dtype().map(DType::in_mxnet).transpose()?;
    Ok(dtype.and_then(DType::code).unwrap_or(0) as u32)
}
