//! Other ways of looking at the same elements. A write through a view shows in the original.

use ndweave_layout::{
    AxisSet, DType, Dims, Layout, Result, Shape, Slice, Tuple, checked_size, ensure, resolve_axis,
    resolve_index, rules,
};

use crate::Array;
use crate::array::operator;

#[inline(always)]
fn reversed<T: Copy + Default>(values: &[T]) -> Dims<T> {
    match *values {
        [rows, columns] => Dims::from_buf_and_len([columns, rows, T::default(), T::default()], 2),
        _ => values.iter().rev().copied().collect(),
    }
}

impl Array {
    #[inline]
    fn viewed(
        &self,
        name: &'static str,
        change: impl FnOnce(&mut Layout) -> Result<()>,
    ) -> Result<Self> {
        operator(name, &[self], || {
            let mut layout = self.layout().clone();
            change(&mut layout)?;
            Ok(self.view(layout))
        })
    }

    /// A contiguous array's leading bytes, as elements of another shape and dtype.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let bits = Array::ones(&[4], DType::F32)?.reinterpret(&[2], DType::U32)?;
    /// assert_eq!(bits.to_vec::<u32>()?, [1f32.to_bits(); 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reinterpret(&self, shape: &[usize], dtype: DType) -> Result<Self> {
        operator("reinterpret", &[self], || {
            let (needed, available) = (checked_size(shape)? * dtype.size(), self.nbytes());
            ensure!(
                self.is_contiguous(),
                Value,
                "{self:?} is not contiguous; reinterpret a copy"
            );
            ensure!(
                needed <= available,
                Shape,
                "{} of {dtype} takes {needed} bytes, and the array has {available}",
                Tuple(shape)
            );
            let start = if needed == 0 {
                0
            } else {
                self.layout().offset as usize * self.dtype().size()
            };
            let base = if self.buffer().is_foreign() {
                self.buffer().address(false)?.addr()
            } else {
                0
            };
            let is_aligned =
                start.is_multiple_of(dtype.size()) && base.is_multiple_of(dtype.alignment());
            ensure!(
                is_aligned,
                Value,
                "the array does not start on a boundary of {dtype}; reinterpret a copy"
            );
            let layout = Layout {
                offset: (start / dtype.size()) as isize,
                ..Layout::dense(Shape::from_slice(shape))
            };
            Ok(self.view_as(layout, dtype))
        })
    }

    /// One position of the first axis, without that axis. Negative positions count from the end.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(a.at(-1)?.to_vec::<i32>()?, [3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn at(&self, position: i64) -> Result<Self> {
        self.viewed("at", |layout| {
            ensure!(
                self.ndim() > 0,
                Index,
                "an array with no axes cannot be indexed; use `item`"
            );
            layout.select(0, resolve_index(position, 0, self.shape()[0])?);
            Ok(())
        })
    }

    /// A range of the first axis.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::arange(0, 5, 1, DType::I32)?;
    /// assert_eq!(a.slice(1..3)?.to_vec::<i32>()?, [1, 2]);
    /// assert_eq!(a.slice_axis(0, Slice::from(..).step(-2))?.to_vec::<i32>()?, [4, 2, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice(&self, range: impl Into<Slice>) -> Result<Self> {
        self.slice_axis(0, range)
    }

    /// A range of any axis. See [`Array::slice`].
    pub fn slice_axis(&self, axis: isize, range: impl Into<Slice>) -> Result<Self> {
        let range = range.into();
        if let Some(sparse) = self.sparse_ops() {
            let axis = resolve_axis(axis, self.ndim()).map_err(|error| error.named("slice"))?;
            return (sparse.slice)(self, &[vec![(..).into(); axis], vec![range]].concat());
        }
        self.viewed("slice", |layout| {
            layout.slice(resolve_axis(axis, self.ndim())?, range)
        })
    }

    /// The axes in reverse order.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros(&[2, 3, 4], DType::F32)?;
    /// assert_eq!(a.transpose().shape(), [4, 3, 2]);
    /// assert_eq!(a.permute(&[1, 2, 0])?.shape(), [3, 4, 2]);
    /// assert_eq!(a.swap_axes(0, 1)?.shape(), [3, 2, 4]);
    /// assert_eq!(a.move_axis(-1, 0)?.shape(), [4, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn transpose(&self) -> Self {
        if let Some(sparse) = self.sparse_ops() {
            return (sparse.transpose)(self).unwrap_or_else(Self::refused);
        }
        self.view_inline(Layout {
            offset: self.layout().offset,
            shape: reversed(self.shape()),
            strides: reversed(self.strides()),
        })
    }

    /// The view whose axis `i` is this array's axis `axes[i]`. See [`Array::transpose`].
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        operator("permute", &[self], || {
            Ok(self.view(
                self.layout()
                    .permuted(&rules::permutation(axes, self.ndim())?),
            ))
        })
    }

    /// Two axes exchanged. See [`Array::transpose`].
    pub fn swap_axes(&self, first: isize, second: isize) -> Result<Self> {
        self.viewed("swap_axes", |layout| {
            let (first, second) = (
                resolve_axis(first, self.ndim())?,
                resolve_axis(second, self.ndim())?,
            );
            layout.shape.swap(first, second);
            layout.strides.swap(first, second);
            Ok(())
        })
    }

    /// One axis moved, with the others kept in order. See [`Array::transpose`].
    pub fn move_axis(&self, from: isize, to: isize) -> Result<Self> {
        self.viewed("move_axis", |layout| {
            let (from, to) = (
                resolve_axis(from, self.ndim())?,
                resolve_axis(to, self.ndim())?,
            );
            let (extent, stride) = (layout.shape.remove(from), layout.strides.remove(from));
            layout.shape.insert(to, extent);
            layout.strides.insert(to, stride);
            Ok(())
        })
    }

    /// The elements repeated to fill `shape`. The view cannot be written.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let rows = Array::from_slice(&[1, 2], &[2])?.broadcast_to(&[2, 2])?;
    /// assert_eq!(rows.to_vec::<i32>()?, [1, 2, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        operator("broadcast_to", &[self], || {
            Ok(self.view(self.layout().broadcast_to(shape)?))
        })
    }

    /// The given axes reversed.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(a.flip(&[-1])?.to_vec::<i32>()?, [2, 1, 4, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn flip(&self, axes: &[isize]) -> Result<Self> {
        self.viewed("flip", |layout| {
            AxisSet::resolve(axes, self.ndim())?
                .iter()
                .try_for_each(|axis| layout.slice(axis, Slice::from(..).step(-1)))
        })
    }

    /// Diagonal `k` of the matrices that two axes form, as a new last axis in their place.
    /// A positive `k` is above the main diagonal.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros(&[2, 2], DType::I32)?;
    /// a.diagonal(0, 0, 1)?.fill(5)?;
    /// assert_eq!(a.to_vec::<i32>()?, [5, 0, 0, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diagonal(&self, k: isize, row_axis: isize, column_axis: isize) -> Result<Self> {
        self.viewed("diagonal", |layout| {
            AxisSet::resolve(&[row_axis, column_axis], self.ndim())?;
            let (rows, columns) = (
                resolve_axis(row_axis, self.ndim())?,
                resolve_axis(column_axis, self.ndim())?,
            );
            let length = rules::diagonal(self.shape()[rows], self.shape()[columns], k);
            layout.narrow(
                if k < 0 { rows } else { columns },
                k.unsigned_abs(),
                length,
                1,
            );
            layout.select(rows.max(columns), 0);
            layout.select(rows.min(columns), 0);
            layout.shape.push(length);
            layout
                .strides
                .push(self.strides()[rows] + self.strides()[columns]);
            Ok(())
        })
    }

    /// Equal parts along an axis.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let halves = Array::arange(0, 4, 1, DType::I32)?.split(2, 0)?;
    /// assert_eq!(halves[1].to_vec::<i32>()?, [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn split(&self, parts: usize, axis: isize) -> Result<Vec<Self>> {
        operator("split", &[self], || {
            let length = rules::part(self.shape()[resolve_axis(axis, self.ndim())?], parts)?;
            (0..parts)
                .map(|part| self.slice_axis(axis, part * length..(part + 1) * length))
                .collect()
        })
    }
}
