//! Matrices that are made from a diagonal or cut down to a triangle.
//!
//! Diagonal `k` holds the elements whose column is `k` more than their row, so a positive `k` is
//! above the main diagonal.

use std::ops::RangeInclusive;

use ndweave_layout::{DType, Result, Shape, Tuple, ensure, error};

use crate::array::operator;
use crate::elementwise::{Arg, Types};
use crate::{Array, IndexMode, elementwise_ops, with_device};

elementwise_ops! {
    IS_IN_BAND = "tri", Predicate[1], |diagonal, first, last| diagonal.ge(first) & diagonal.le(last);
}

/// A matrix with ones on a range of diagonals, and zeros elsewhere.
fn band(shape: [usize; 2], diagonals: RangeInclusive<i64>, dtype: DType) -> Result<Array> {
    let [first, last] = [diagonals.start(), diagonals.end()].map(|&k| Arg::Scalar(k.into()));
    let args = [Arg::Position(&[-1, 1]), first, last];
    IS_IN_BAND
        .typed(&args, Types::all(DType::I64).giving(dtype))
        .evaluate_over(&shape)
}

/// A mask of a range of diagonals, for each matrix of `x`. A vector counts as every row of a square.
pub(crate) fn triangle_mask(x: &Array, diagonals: RangeInclusive<i64>) -> Result<Array> {
    let shape = match *x.shape() {
        [] => return Err(error!(Shape, "an array with no axes has no triangles")),
        [length] => [length, length],
        [.., rows, columns] => [rows, columns],
    };
    with_device(x.device(), || band(shape, diagonals, DType::Bool))
}

impl Array {
    /// A matrix with ones on and below diagonal `k`, which is above the main one if positive.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::tri(2, 3, 0, DType::U8)?.to_vec::<u8>()?, [1, 0, 0, 1, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tri(rows: usize, columns: usize, k: i64, dtype: DType) -> Result<Self> {
        band([rows, columns], i64::MIN..=k, dtype)
    }

    /// Each matrix with zeros above diagonal `k`, which is above the main one if positive.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(a.tril(0)?.to_vec::<i32>()?, [1, 0, 3, 4]);
    /// assert_eq!(a.triu(1)?.to_vec::<i32>()?, [0, 2, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tril(&self, k: i64) -> Result<Self> {
        operator("tril", &[self], || {
            triangle_mask(self, i64::MIN..=k)?.select(self, false)
        })
    }

    /// Each matrix with zeros below diagonal `k`. See [`Array::tril`].
    pub fn triu(&self, k: i64) -> Result<Self> {
        operator("triu", &[self], || {
            triangle_mask(self, k..=i64::MAX)?.select(self, false)
        })
    }

    /// For each vector along the last axis, the square matrix that has it as diagonal `k` and zeros
    /// elsewhere. [`Array::diagonal`] is the reverse.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2], &[2])?;
    /// assert_eq!(a.diag_embed(0)?.to_vec::<i32>()?, [1, 0, 0, 2]);
    /// assert_eq!(a.expand_dims(1)?.diag_embed(1)?.to_vec::<i32>()?, [0, 1, 0, 0, 0, 2, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diag_embed(&self, k: isize) -> Result<Self> {
        operator("diag_embed", &[self], || {
            let order = self.extent(-1)?.saturating_add(k.unsigned_abs());
            let result = zeros_for(self, 1, &[order, order])?;
            result.diagonal(k, -2, -1)?.assign(self)?;
            Ok(result)
        })
    }

    /// NumPy's `diag`: a view of diagonal `k` of a matrix, or for a vector a new matrix that has it
    /// as that diagonal.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let matrix = Array::from_slice(&[1, 2], &[2])?.diag(0)?;
    /// assert_eq!((matrix.shape(), matrix.diag(0)?.to_vec::<i32>()?), (&[2, 2][..], vec![1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diag(&self, k: isize) -> Result<Self> {
        operator("diag", &[self], || match self.ndim() {
            1 => self.diag_embed(k),
            2 => self.diagonal(k, 0, 1),
            _ => Err(error!(
                Shape,
                "expected a vector or a matrix, not the shape {}",
                Tuple(self.shape())
            )),
        })
    }
}

/// The shape of `x`, with `last` in place of its last `replaced` axes.
fn with_last_axes(x: &Array, replaced: usize, last: &[usize]) -> Shape {
    let stack = &x.shape()[..x.ndim() - replaced];
    stack.iter().chain(last).copied().collect()
}

/// Zeros in the dtype and on the device of `x`, in the shape that [`with_last_axes`] gives.
fn zeros_for(x: &Array, replaced: usize, last: &[usize]) -> Result<Array> {
    let shape = with_last_axes(x, replaced, last);
    with_device(x.device(), || Array::zeros(&shape, x.dtype()))
}

/// The lower triangle of each square matrix as a vector, row by row.
pub fn pack_lower_triangle(matrices: &Array) -> Result<Array> {
    let order = matrices.extent(-1)?;
    ensure!(
        matrices.extent(-2)? == order,
        Shape,
        "the matrices must be square, but the shape is {}",
        Tuple(matrices.shape())
    );
    let size = order * (order + 1) / 2;
    if matrices.size() == 0 {
        return zeros_for(matrices, 2, &[size]);
    }
    // Row `r` starts at position `r (r + 1) / 2` of the vector. Solving that gives each row.
    let positions = with_device(matrices.device(), || Array::arange(0, size, 1, DType::F64))?;
    let rows = positions.mul(2)?.add(0.25)?.sqrt()?.sub(0.5)?.floor()?;
    let columns = positions.sub(rows.add(1)?.mul(&rows)?.div(2)?)?;
    let flat = matrices.reshape(&with_last_axes(matrices, 2, &[order * order]))?;
    flat.take(&rows.mul(order)?.add(columns)?, -1, IndexMode::Clip)
}

/// The reverse of [`pack_lower_triangle`], for matrices of that `order`, with zeros above it.
pub fn unpack_lower_triangle(vectors: &Array, order: usize) -> Result<Array> {
    let columns = with_device(vectors.device(), || Array::arange(0, order, 1, DType::I64))?;
    let rows = columns.expand_dims(1)?;
    let positions = rows.add(1)?.mul(&rows)?.floor_divide(2)?.add(&columns)?;
    vectors.take(&positions, -1, IndexMode::Clip)?.tril(0)
}
