//! Converting between row-major positions in a shape and coordinates along its axes.

use std::borrow::Borrow;

use ndweave_layout::{DType, Result, Tuple, ensure};

use crate::array::operator;
use crate::{Array, host};

/// The coordinates of `int64` positions, in a shape whose extents after the first are `inner`.
/// Nothing is checked, so the call does not wait.
pub fn unravel_unchecked(mut positions: Array, inner: &[usize]) -> Result<Vec<Array>> {
    let mut coordinates = Vec::with_capacity(inner.len() + 1);
    for &extent in inner.iter().rev() {
        coordinates.push(positions.rem(extent)?);
        positions = positions.floor_divide(extent)?;
    }
    coordinates.push(positions);
    coordinates.reverse();
    Ok(coordinates)
}

/// The reverse of [`unravel_unchecked`], for the coordinates along the `first` axis and the `others`.
pub fn ravel_unchecked(first: &Array, others: &[Array], inner: &[usize]) -> Result<Array> {
    let mut axes = inner.iter().zip(others);
    axes.try_fold(first.clone(), |positions, (&extent, next)| {
        positions.mul(extent)?.add(next)
    })
}

/// The coordinates of each element of `shape` along `axes`, in a new last axis. They are `int64`.
pub fn coordinates_along(shape: &[usize], axes: &[usize]) -> Result<Array> {
    let coordinates = Array::zeros(&[shape, &[axes.len()]].concat(), DType::I64)?;
    for (at, &axis) in axes.iter().enumerate().filter(|_| coordinates.size() > 0) {
        let along = coordinates
            .slice_axis(-1, at..at + 1)?
            .move_axis(axis as isize, -1)?;
        along.assign(Array::arange(0, shape[axis], 1, DType::I64)?)?;
    }
    Ok(coordinates)
}

/// A new `int64` array of the `indices`, after waiting to check that all are from 0 to below `limit`.
fn checked_indices(indices: &Array, limit: u128, shape: &[usize]) -> Result<Array> {
    let dtype = indices.dtype();
    ensure!(
        !dtype.is_float(),
        Argument,
        "the indices must be integers, not {dtype}"
    );
    if indices.size() > 0 {
        // Both are issued before either is read, so that they share one pass.
        let (least, most) = (indices.min(..)?, indices.max(..)?);
        let (least, most) = (
            host::scalar(&least)?.to_i128(),
            host::scalar(&most)?.to_i128(),
        );
        ensure!(
            least >= 0 && most.unsigned_abs() < limit,
            Value,
            "indices from {least} to {most} do not all lie in the shape {}",
            Tuple(shape)
        );
    }
    indices.astype_in_layout(DType::I64)
}

impl Array {
    /// For each axis of `shape`, the `int64` coordinates of these row-major positions in it. The
    /// call waits to check that they are in range.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let coordinates = Array::from_slice(&[5, 1], &[2])?.unravel_index(&[2, 3])?;
    /// assert_eq!((coordinates[0].to_vec::<i64>()?, coordinates[1].to_vec::<i64>()?), (vec![1, 0], vec![2, 1]));
    /// assert_eq!(Array::ravel_multi_index(&coordinates, &[2, 3])?.to_vec::<i64>()?, [5, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unravel_index(&self, shape: &[usize]) -> Result<Vec<Self>> {
        operator("unravel_index", &[self], || {
            let size = (shape.iter()).fold(1u128, |size, &it| size.saturating_mul(it as u128));
            let positions = checked_indices(self, size, shape)?;
            match shape {
                [] => Ok(Vec::new()),
                [_, inner @ ..] => unravel_unchecked(positions, inner),
            }
        })
    }

    /// The `int64` row-major positions in `shape` of points whose coordinates are given as one array
    /// for each axis. Those broadcast, and the call waits to check that they are in range. See
    /// [`Array::unravel_index`].
    pub fn ravel_multi_index(coordinates: &[impl Borrow<Self>], shape: &[usize]) -> Result<Self> {
        let coordinates: Vec<&Self> = coordinates.iter().map(Borrow::borrow).collect();
        operator("ravel_multi_index", &coordinates, || {
            ensure!(
                coordinates.len() == shape.len() && !shape.is_empty(),
                Shape,
                "give an array of coordinates for each axis of {}, and at least one, not {}",
                Tuple(shape),
                coordinates.len()
            );
            let size = shape
                .iter()
                .try_fold(1i64, |size, &it| size.checked_mul(it.try_into().ok()?));
            ensure!(
                size.is_some(),
                Shape,
                "positions in the shape {} do not fit int64",
                Tuple(shape)
            );
            let checked = (coordinates.iter().zip(shape))
                .map(|(indices, &extent)| checked_indices(indices, extent as u128, shape))
                .collect::<Result<Vec<_>>>()?;
            ravel_unchecked(&checked[0], &checked[1..], &shape[1..])
        })
    }

    /// For each axis, the `int64` coordinates of the elements that are not zero, in row-major order.
    /// The call waits for the array, as [`Array::flat_nonzero`] does.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let found = Array::from_slice(&[0, 5, 6, 0], &[2, 2])?.nonzero()?;
    /// assert_eq!((found[0].to_vec::<i64>()?, found[1].to_vec::<i64>()?), (vec![0, 1], vec![1, 0]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nonzero(&self) -> Result<Vec<Self>> {
        operator("nonzero", &[self], || {
            ensure!(
                self.ndim() > 0,
                Shape,
                "an array with no axes has no coordinates; reshape it to a vector"
            );
            unravel_unchecked(self.flat_nonzero()?, &self.shape()[1..])
        })
    }
}
