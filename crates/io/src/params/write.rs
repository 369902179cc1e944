//! Writing, in the layouts that MXNet 1.9.1 writes.

use std::io::Write;

use ndweave_array::{Array, host};
use ndweave_layout::{Result, error};

use super::{CONTAINER_MAGIC, DENSE, DTYPES, V2_MAGIC, V3_MAGIC, swap_if_big_endian};
use crate::Saved;

/// Arrays leave their device in pieces of this many bytes.
const PIECE: usize = 4 << 20;

/// Whether only the layout for NumPy's shapes can express the array's.
fn needs_np_shape(array: &Array) -> bool {
    !array.is_none() && (array.ndim() == 0 || array.size() == 0)
}

/// Writes a file. MXNet reads one layout under `np_shape` and another outside it, so all records
/// get the same: the former if `np_shape` is set or any array needs it.
pub fn write(to: &mut dyn Write, saved: &Saved, np_shape: bool) -> Result<()> {
    let (names, arrays): (Vec<&String>, Vec<&Array>) = match saved {
        Saved::List(arrays) => (Vec::new(), arrays.iter().collect()),
        Saved::Named(entries) => entries.iter().map(|(name, array)| (name, array)).unzip(),
    };
    // A failed array is found before the first byte is written.
    arrays
        .iter()
        .filter(|array| !array.is_none())
        .try_for_each(|array| array.wait_to_read())?;
    let np_shape = np_shape || arrays.iter().copied().any(needs_np_shape);
    for field in [CONTAINER_MAGIC, 0, arrays.len() as u64] {
        to.write_all(&field.to_le_bytes())?;
    }
    arrays
        .iter()
        .try_for_each(|array| write_record(to, array, np_shape))?;
    to.write_all(&(names.len() as u64).to_le_bytes())?;
    for name in names {
        to.write_all(&(name.len() as u64).to_le_bytes())?;
        to.write_all(name.as_bytes())?;
    }
    Ok(())
}

/// Writes one array with no container, as a pickle holds it.
pub fn write_record(to: &mut dyn Write, array: &Array, np_shape: bool) -> Result<()> {
    let np_shape = np_shape || needs_np_shape(array);
    let mut header = Vec::from(if np_shape { V3_MAGIC } else { V2_MAGIC }.to_le_bytes());
    header.extend(DENSE.to_le_bytes());
    if array.is_none() {
        header.extend((-i32::from(np_shape)).to_le_bytes());
        return Ok(to.write_all(&header)?);
    }
    let (dtype, (kind, id)) = (array.dtype(), array.device().to_codes());
    let code = DTYPES.iter().position(|&known| known == dtype);
    let code = code.ok_or_else(|| error!(DType, "MXNet's format has no {dtype}").named("save"))?;
    header.extend((array.ndim() as u32).to_le_bytes());
    header.extend(
        array
            .shape()
            .iter()
            .flat_map(|&extent| (extent as u64).to_le_bytes()),
    );
    header.extend(
        [kind, id, code as u32]
            .iter()
            .flat_map(|field| field.to_le_bytes()),
    );
    to.write_all(&header)?;

    let (flat, step) = (array.reshape(&[array.size()])?, PIECE / dtype.size());
    let mut bytes = vec![0; array.nbytes().min(PIECE)];
    for start in (0..flat.size()).step_by(step) {
        let piece = flat.slice(start..start + step)?;
        let bytes = &mut bytes[..piece.nbytes()];
        host::read_bytes(&piece, bytes)?;
        swap_if_big_endian(bytes, dtype);
        to.write_all(bytes)?;
    }
    Ok(())
}
