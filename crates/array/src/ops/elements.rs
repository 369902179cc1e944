//! Single elements, iteration, and comparisons of whole arrays.

use std::iter::FusedIterator;

use ndweave_layout::{Dims, Element, Result, Scalar, Tuple, ensure, resolve_axis};

use super::Operand;
use crate::array::sparse_operator;
use crate::{Array, host};

#[inline]
fn positions(index: &[usize]) -> Option<Dims<i64>> {
    index.iter().map(|&at| at.try_into().ok()).collect()
}

impl Array {
    /// The element at `index` alone. It is a view, unless the array is sparse.
    fn element_at(&self, index: &[usize]) -> Result<Self> {
        let (given, shape) = (Tuple(index), Tuple(self.shape()));
        ensure!(
            index.len() == self.ndim(),
            Index,
            "the index {given} needs one position for each axis of the shape {shape}; \
             use `index` to select more than one element"
        );
        ensure!(
            index.iter().zip(self.shape()).all(|(at, end)| at < end),
            Index,
            "the index {given} is out of range for the shape {shape}"
        );
        if self.is_sparse() {
            let row = self.slice(index[0]..index[0] + 1)?;
            let row = row.to_storage(crate::Storage::Dense)?.at(0)?;
            return row.element_at(&index[1..]);
        }
        let mut layout = self.layout().clone();
        index.iter().for_each(|&at| layout.select(0, at));
        Ok(self.view(layout))
    }

    /// Waits for the array, and returns one element. To read many, use [`Array::as_slice`] or
    /// [`Array::iter`], which wait only once.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = array![[1, 2], [3, 4]];
    /// a.set(&[0, 1], 9)?;
    /// assert_eq!(a.get::<i32>(&[0, 1])?, 9);
    /// assert_eq!(a.get::<i32>(&[2, 0]).unwrap_err().kind(), ErrorKind::Index);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get<T: Element>(&self, index: &[usize]) -> Result<T> {
        let direct = positions(index).and_then(|index| host::try_get_bits(self, &index));
        match direct.filter(|_| T::DTYPE == self.dtype()) {
            Some(bits) => Ok(host::element_from_bits(bits)),
            None => sparse_operator("get", &[self], || self.element_at(index)?.item()),
        }
    }

    /// Writes one element of a dense array, converted as by [`Array::fill`]. See [`Array::get`].
    pub fn set(&self, index: &[usize], value: impl Into<Scalar>) -> Result<()> {
        let value = value.into();
        if positions(index).is_some_and(|index| host::try_set_number(self, &index, value)) {
            return Ok(());
        }
        crate::array::operator("set", &[self], || self.element_at(index)?.fill(value))
    }

    /// Waits for the array, and iterates over a copy of its elements in row-major order. The loop
    /// may write to the array. To iterate without a copy, use [`Array::as_slice`].
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = array![[1, 2], [3, 4]].transpose();
    /// assert_eq!(a.iter::<i32>()?.rev().collect::<Vec<_>>(), [4, 2, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    #[allow(clippy::iter_not_returning_iterator)]
    pub fn iter<T: Element>(&self) -> Result<std::vec::IntoIter<T>> {
        sparse_operator("iter", &[self], || self.to_vec()).map(Vec::into_iter)
    }

    /// The view at each position of an axis, without that axis. It does not wait.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros(&[2, 3], DType::I32)?;
    /// for (number, column) in a.axis_iter(1)?.enumerate() {
    ///     column.fill(number)?;
    /// }
    /// assert_eq!(a.to_vec::<i32>()?, [0, 1, 2, 0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn axis_iter(&self, axis: isize) -> Result<AxisIter> {
        crate::array::operator("axis_iter", &[self], || AxisIter::new(self, axis, None))
    }

    /// Views of `size` consecutive positions of an axis each. The last may be shorter.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let samples = Array::zeros(&[5, 8], DType::F32)?;
    /// let sizes = samples.axis_chunks(0, 2)?.map(|batch| batch.shape()[0]);
    /// assert_eq!(sizes.collect::<Vec<_>>(), [2, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn axis_chunks(&self, axis: isize, size: usize) -> Result<AxisIter> {
        crate::array::operator("axis_chunks", &[self], || {
            ensure!(size > 0, Value, "the size of a chunk must be at least 1");
            AxisIter::new(self, axis, Some(size))
        })
    }

    /// Waits for both arrays, and says whether they have the same shape and equal elements. Their
    /// dtypes may differ. NaN equals nothing.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert!(array![1, 2].array_equal(&array![1., 2.])?);
    /// assert!(!array![1, 1].array_equal(&array![1])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn array_equal(&self, other: &Self) -> Result<bool> {
        sparse_operator("array_equal", &[self, other], || {
            if self.shape() != other.shape() {
                return Ok(false);
            }
            let all = self.eq(other)?.all(..)?;
            all.item()
        })
    }

    /// Waits, and says whether [`Array::is_close`] holds for every element. The operands broadcast.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let third = array![1f32, 1.] / 3;
    /// assert!(third.allclose(0.333_33, 1e-4, 0.0)? && !third.allclose(0.333_33, 1e-6, 0.0)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn allclose<'a>(
        &self,
        other: impl Into<Operand<'a>>,
        relative: f64,
        absolute: f64,
    ) -> Result<bool> {
        sparse_operator("allclose", &[self], || {
            // The mask is dropped before the wait, so it is never stored.
            let all = self.is_close(other, relative, absolute)?.all(..)?;
            all.item()
        })
    }
}

/// An iterator over views along one axis. See [`Array::axis_iter`] and [`Array::axis_chunks`].
#[derive(Clone, Debug)]
pub struct AxisIter {
    array: Array,
    axis: usize,
    /// The positions in each view, or `None` if it has one and the axis is removed.
    chunk: Option<usize>,
    /// The numbers of the views that have not been given yet.
    remaining: std::ops::Range<usize>,
}

impl AxisIter {
    fn new(array: &Array, axis: isize, chunk: Option<usize>) -> Result<Self> {
        let axis = resolve_axis(axis, array.ndim())?;
        Ok(Self {
            array: array.clone(),
            axis,
            chunk,
            remaining: 0..array.shape()[axis].div_ceil(chunk.unwrap_or(1)),
        })
    }

    fn view(&self, number: usize) -> Array {
        let mut layout = self.array.layout().clone();
        match self.chunk {
            None => layout.select(self.axis, number),
            Some(size) => {
                let left = layout.shape[self.axis] - number * size;
                layout.narrow(self.axis, number * size, size.min(left), 1);
            }
        }
        self.array.view(layout)
    }
}

impl Iterator for AxisIter {
    type Item = Array;

    fn next(&mut self) -> Option<Array> {
        self.remaining.next().map(|number| self.view(number))
    }

    fn nth(&mut self, skipped: usize) -> Option<Array> {
        self.remaining.nth(skipped).map(|number| self.view(number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl DoubleEndedIterator for AxisIter {
    fn next_back(&mut self) -> Option<Array> {
        self.remaining.next_back().map(|number| self.view(number))
    }
}

impl ExactSizeIterator for AxisIter {}
impl FusedIterator for AxisIter {}
