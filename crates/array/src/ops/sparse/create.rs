//! Making sparse arrays.

use ndweave_layout::{DType, Result, Storage, Tuple, checked_size, ensure};

use super::indices::{Distinct, contiguous};
use super::pattern::Pattern;
use super::product::sum_into;
use super::{Stored, on_parts};
use crate::Array;
use crate::array::operator;
use crate::ops::gather::as_indices;

pub(super) fn check_shape(shape: &[usize], storage: Storage) -> Result<()> {
    checked_size(shape)?;
    let (fits, needed) = match storage {
        Storage::Csr => (shape.len() == 2, "2 axes"),
        _ => (!shape.is_empty(), "at least 1 axis"),
    };
    ensure!(
        fits,
        Shape,
        "a {storage} array has {needed}, so it cannot have the shape {}",
        Tuple(shape)
    );
    Ok(())
}

/// A private copy of a vector of indices, on the device of `model`.
fn own_indices(
    name: &str,
    given: &Array,
    length: usize,
    why: &str,
    model: &Array,
) -> Result<Array> {
    ensure!(
        given.shape() == [length],
        Shape,
        "`{name}` must have the shape ({length},), {why}, not {}",
        Tuple(given.shape())
    );
    as_indices(given)?.to_device(model.device())
}

fn check_vector(values: &Array) -> Result<usize> {
    let shape = Tuple(values.shape());
    ensure!(
        values.ndim() == 1,
        Shape,
        "the values must have one axis, not the shape {shape}"
    );
    Ok(values.size())
}

impl Stored {
    pub(super) fn zeros(shape: &[usize], dtype: DType, storage: Storage) -> Result<Self> {
        check_shape(shape, storage)?;
        let starts = (storage == Storage::Csr).then(|| Array::empty(&[shape[0] + 1], DType::I64));
        let pattern = Pattern::new(shape, starts.transpose()?, Array::empty(&[0], DType::I64)?);
        let values = Array::empty(&pattern.values_shape(), dtype)?;
        Ok(Self::new(pattern, values))
    }

    /// From entries in any order, with those of one key added up.
    pub(super) fn summed(
        shape: &[usize],
        storage: Storage,
        keys: &Array,
        values: &Array,
    ) -> Result<Self> {
        let extent = shape[..shape.len() + 1 - values.ndim()].iter().product();
        let Distinct { keys, ranks } = Distinct::of(keys, extent)?;
        let values = sum_into(keys.size(), &ranks, values)?;
        Ok(Self::new(Pattern::from_keys(shape, storage, keys)?, values))
    }
}

impl Array {
    /// Zeros in any storage type. Sparse ones take no memory for their values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros_in(&[1 << 40, 64], DType::F32, Storage::RowSparse)?;
    /// assert_eq!(a.stored_values()?.shape(), [0, 64]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros_in(shape: &[usize], dtype: DType, storage: Storage) -> Result<Self> {
        match storage {
            Storage::Dense => Self::zeros(shape, dtype),
            _ => operator("zeros", &[], || {
                Stored::zeros(shape, dtype, storage)?.into_array()
            }),
        }
    }

    /// [`Array::zeros_in`], in this array's shape and dtype and on its device.
    #[doc(hidden)]
    pub fn zeros_like_in(&self, storage: Storage) -> Result<Self> {
        on_parts(self, || Self::zeros_in(self.shape(), self.dtype(), storage))
    }

    /// A csr matrix with copies of these parts. Row `i` has `values[indptr[i]..indptr[i + 1]]`, in
    /// the columns that `indices` has there, which must rise.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let vector = |values: &[i64]| Array::from_slice(values, &[values.len()]);
    /// let (values, indptr) = (vector(&[7, 8])?, vector(&[0, 1, 2])?);
    /// let a = Array::csr(&values, &vector(&[2, 0])?, &indptr, &[2, 3])?;
    /// assert_eq!(a.to_vec::<i64>()?, [0, 0, 7, 8, 0, 0]);
    /// let faulty = Array::csr(&values, &vector(&[2, 3])?, &indptr, &[2, 3])?;
    /// assert_eq!(faulty.check_format().unwrap_err().kind(), ErrorKind::Index);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn csr(values: &Self, indices: &Self, indptr: &Self, shape: &[usize]) -> Result<Self> {
        operator("csr_matrix", &[values, indices, indptr], || {
            on_parts(values, || {
                check_shape(shape, Storage::Csr)?;
                let indices = own_indices(
                    "indices",
                    indices,
                    check_vector(values)?,
                    "like the values",
                    values,
                )?;
                let starts = own_indices(
                    "indptr",
                    indptr,
                    shape[0] + 1,
                    "one more than the rows",
                    values,
                )?;
                let pattern = Pattern::new(shape, Some(starts), indices).doubted();
                Stored::new(pattern, values.copy()?).into_array()
            })
        })
    }

    /// A csr matrix from a row and a column for each value, in any order. Values in one place are
    /// added up.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let vector = |values: &[i64]| Array::from_slice(values, &[values.len()]);
    /// let (rows, columns) = (vector(&[1, 0, 1])?, vector(&[0, 1, 0])?);
    /// let a = Array::csr_from_coordinates(&vector(&[1, 2, 4])?, &rows, &columns, &[2, 2])?;
    /// assert_eq!(a.to_vec::<i64>()?, [0, 2, 5, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn csr_from_coordinates(
        values: &Self,
        rows: &Self,
        columns: &Self,
        shape: &[usize],
    ) -> Result<Self> {
        let checked = |name: &str, given: &Self, extent: usize| -> Result<Self> {
            let own = own_indices(
                name,
                given,
                check_vector(values)?,
                "like the values",
                values,
            )?;
            if own.size() > 0 {
                for extreme in [own.min(..)?, own.max(..)?] {
                    let index = extreme.item::<i64>()?;
                    ensure!(
                        (0..extent as i64).contains(&index),
                        Index,
                        "the {name} {index} is out of range for the shape {}",
                        Tuple(shape)
                    );
                }
            }
            Ok(own)
        };
        operator("csr_matrix", &[values, rows, columns], || {
            on_parts(values, || {
                check_shape(shape, Storage::Csr)?;
                let (rows, columns) = (
                    checked("row", rows, shape[0])?,
                    checked("column", columns, shape[1])?,
                );
                let keys = rows.mul(shape[1])?.add(columns)?;
                Stored::summed(shape, Storage::Csr, &keys, values)?.into_array()
            })
        })
    }

    /// A row-sparse array with copies of these rows, whose `indices` must rise. The other rows are
    /// zero.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let rows = Array::from_slice(&[7, 8], &[1, 2])?;
    /// let a = Array::row_sparse(&rows, &Array::from_slice(&[1], &[1])?, &[3, 2])?;
    /// assert_eq!(a.to_vec::<i32>()?, [0, 0, 7, 8, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn row_sparse(rows: &Self, indices: &Self, shape: &[usize]) -> Result<Self> {
        operator("row_sparse_array", &[rows, indices], || {
            on_parts(rows, || {
                check_shape(shape, Storage::RowSparse)?;
                ensure!(
                    rows.shape().get(1..) == shape.get(1..),
                    Shape,
                    "values of shape {} are not rows of an array of shape {}",
                    Tuple(rows.shape()),
                    Tuple(shape)
                );
                let indices = own_indices(
                    "indices",
                    indices,
                    rows.shape()[0],
                    "one for each row",
                    rows,
                )?;
                let pattern = Pattern::new(shape, None, indices).doubted();
                Stored::new(pattern, contiguous(&rows.copy()?)?).into_array()
            })
        })
    }
}
