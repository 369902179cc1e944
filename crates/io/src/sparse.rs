//! Converts between a sparse array and the dense arrays that MXNet's format stores for it.

use ndweave_array::{Array, tape, with_device};
use ndweave_layout::{DType, ErrorKind, Result, Storage, error};

use crate::entry::Entry;

/// The dense arrays that are written for an array: its values, and then any indices. Unlike a
/// sparse array, which another thread may assign to, they cannot change their sizes.
pub(crate) fn parts(array: &Array) -> Result<Vec<Array>> {
    if array.is_none() {
        return Ok(Vec::new());
    } else if !array.is_sparse() {
        return Ok(vec![array.clone()]);
    }
    let array = tape::unrecorded(|| array.copy())?;
    array.check_format()?;
    ndweave_array::sparse::parts(&array)
}

/// The array with these parts, which are checked now, so that a fault is blamed on the file.
pub(crate) fn assemble(
    entry: &Entry,
    index: usize,
    storage: Storage,
    parts: &[Array],
) -> Result<Array> {
    let shape = entry.shape();
    let checked = |array: Array| array.check_format().map(|()| array);
    let array = with_device(entry.destination(), || match parts {
        [values, indices @ ..] if indices.iter().all(|it| it.size() == 0) => {
            Array::zeros_in(shape, values.dtype(), storage)
        }
        [rows, indices] => Array::row_sparse(rows, indices, shape).and_then(checked),
        [values, indptr, indices] => {
            let matrix = Array::csr(values, indices, indptr, shape)?;
            checked(matrix).or_else(|fault| {
                with_sorted_columns(values, indices, indptr, shape).map_err(|_| fault)
            })
        }
        _ => unreachable!("a sparse array has one or two index arrays"),
    });
    array.map_err(|fault| match fault.kind() {
        ErrorKind::Shape | ErrorKind::Index | ErrorKind::Value => {
            error!(
                Format,
                "{} is damaged: {}",
                entry.title(index),
                fault.message()
            )
        }
        _ => fault,
    })
}

/// Repairs a csr matrix that MXNet's arithmetic left with unsorted columns or unused values at the
/// end.
fn with_sorted_columns(
    values: &Array,
    indices: &Array,
    indptr: &Array,
    shape: &[usize],
) -> Result<Array> {
    let used = indptr.at(-1)?.astype(DType::I64)?.item::<i64>()?.max(0);
    let (values, columns) = (values.slice(..used)?, indices.slice(..used)?);
    // With each value in a column of its own, only `indptr` can be at fault.
    let numbers = Array::arange(0, values.size(), 1, DType::I64)?;
    let rows = Array::csr(&values, &numbers, indptr, &[shape[0], values.size()])?;
    Array::csr_from_coordinates(
        &values,
        &ndweave_array::sparse::row_numbers(&rows)?,
        &columns,
        shape,
    )
}
