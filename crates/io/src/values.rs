//! Reads and writes an array's values in the order that every format uses: row-major and
//! little-endian. Large arrays are passed on in pieces.

use std::io::Write;

use ndweave_array::{Array, host};
use ndweave_layout::{DType, Result, Shape};

use crate::entry::{Contents, Entry, Placement};
use crate::sparse;

/// Values are passed on in pieces of about this many bytes.
pub(crate) const PIECE: usize = 4 << 20;

/// Reads exactly the next bytes of an array's values.
pub(crate) type Fill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<()>;

/// Writes the values of the array with this index.
pub(crate) type Values<'a> = &'a mut dyn FnMut(usize, &mut dyn Write) -> Result<()>;

pub(crate) fn swap_bytes(bytes: &mut [u8], dtype: DType) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        let (elements, _) = bytes.as_chunks_mut::<N>();
        elements.iter_mut().for_each(|element| element.reverse());
    }
    match dtype.to_real().size() {
        1 => {}
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        _ => swap::<8>(bytes),
    }
}

/// Reads the array at position `index` of its file.
pub(crate) fn read(entry: &Entry, index: usize, place: Placement, fill: Fill) -> Result<Array> {
    match (&entry.kind, entry.readable(index)?) {
        (Contents::Sparse(storage, parts), _) => {
            let parts = parts.iter().map(|part| read(part, index, place, fill));
            sparse::assemble(entry, index, *storage, &parts.collect::<Result<Vec<_>>>()?)
        }
        (_, Some(dtype)) => read_dense(entry, dtype, place, fill),
        (_, None) => Ok(Array::none()),
    }
}

/// Reads values straight into a new array's memory. Column-major ones give a transposed view.
fn read_dense(entry: &Entry, dtype: DType, place: Placement, fill: Fill) -> Result<Array> {
    let mut shape = Shape::from_slice(entry.shape());
    if place.is_column_major {
        shape.reverse();
    }
    let array = host::from_writer(&shape, dtype, entry.destination(), |bytes| {
        fill(bytes)?;
        if place.is_big_endian != cfg!(target_endian = "big") {
            swap_bytes(bytes, dtype);
        }
        Ok(())
    })?;
    Ok(match place.is_column_major {
        true => array.transpose(),
        false => array,
    })
}

/// Writes an array's values, in little memory whatever its strides.
pub(crate) fn write(array: &Array, to: &mut dyn Write, scratch: &mut Vec<u8>) -> Result<()> {
    let nbytes = array.nbytes();
    if nbytes <= PIECE {
        if scratch.len() < nbytes {
            scratch.resize(nbytes, 0);
        }
        let bytes = &mut scratch[..nbytes];
        host::read_bytes(array, bytes)?;
        if cfg!(target_endian = "big") {
            swap_bytes(bytes, array.dtype());
        }
        return Ok(to.write_all(bytes)?);
    } else if array.ndim() > 1 && array.is_contiguous() {
        return write(&array.reshape(&[array.size()])?, to, scratch);
    }
    let rows = array.shape()[0];
    match PIECE / (nbytes / rows) {
        0 => (0..rows).try_for_each(|row| write(&array.at(row as i64)?, to, scratch)),
        step => (0..rows)
            .step_by(step)
            .try_for_each(|row| write(&array.slice(row..row + step)?, to, scratch)),
    }
}
