//! Repeating a whole array, or each of its elements.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Layout, Result, Shape, checked_size, ensure, resolve_axis, rules};

use crate::array::operator;
use crate::ops::{is_plain_on_host, run_primitive};
use crate::{Array, IndexMode, with_device};

impl Array {
    /// Copies the view with these extents and strides into a new array of `shape`.
    fn copy_strided(
        &self,
        axes: impl Iterator<Item = (usize, isize)>,
        shape: &[usize],
    ) -> Result<Self> {
        if checked_size(shape)? == 0 {
            return self.new_result(shape, self.dtype());
        }
        let (extents, strides) = axes.filter(|&(extent, _)| extent != 1).unzip();
        self.view(Layout {
            offset: self.layout().offset,
            shape: extents,
            strides,
        })
        .copy()?
        .reshape(shape)
    }

    /// The whole array repeated along each axis. The shorter of the shape and `counts` is padded
    /// with leading ones.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2], &[2])?;
    /// assert_eq!(a.tile(&[2])?.to_vec::<i32>()?, [1, 2, 1, 2]);
    /// assert_eq!(a.repeat(2, 0)?.to_vec::<i32>()?, [1, 1, 2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tile(&self, counts: &[usize]) -> Result<Self> {
        operator("tile", &[self], || {
            let shape = rules::tiled(self.shape(), counts);
            let counts =
                std::iter::repeat_n(1, shape.len() - counts.len()).chain(counts.iter().copied());
            let axes =
                std::iter::repeat_n((1, 0), shape.len() - self.ndim()).chain(self.layout().axes());
            self.copy_strided(
                counts
                    .zip(axes)
                    .flat_map(|(count, axis)| [(count, 0), axis]),
                &shape,
            )
        })
    }

    /// Each element repeated along an axis. See [`Array::tile`].
    pub fn repeat(&self, count: usize, axis: isize) -> Result<Self> {
        operator("repeat", &[self], || {
            let (axis, mut shape) = (
                resolve_axis(axis, self.ndim())?,
                Shape::from_slice(self.shape()),
            );
            shape[axis] = shape[axis].saturating_mul(count);
            let mut layout = self.layout().clone();
            layout.insert_axis(axis + 1, count);
            self.copy_strided(layout.axes(), &shape)
        })
    }

    /// Each element repeated along an axis as often as its entry in `counts` says. The call waits
    /// for the counts, since the length of the result is their sum.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, counts) = (Array::from_slice(&[5, 6, 7], &[3])?, Array::from_slice(&[1, 0, 2], &[3])?);
    /// assert_eq!(a.repeat_each(&counts, 0)?.to_vec::<i32>()?, [5, 7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn repeat_each(&self, counts: &Self, axis: isize) -> Result<Self> {
        operator("repeat", &[self, counts], || {
            let (length, dtype) = (self.extent(axis)?, counts.dtype());
            ensure!(
                !dtype.is_float(),
                Argument,
                "the counts must be integers, not {dtype}"
            );
            let counts = counts.in_dtype(DType::I64)?;
            if counts.size() > 0 {
                let least = counts.min(..)?.item::<i64>()?;
                ensure!(
                    least >= 0,
                    Value,
                    "a count is {least}; none may be negative"
                );
            }
            let counts = counts.broadcast_to(&[length])?;
            if is_plain_on_host(&[self, &counts]) {
                if self.ndim() == 1 {
                    return repeat_vector(self, &counts);
                }
                let positions =
                    with_device(self.device(), || Self::arange(0, length, 1, DType::I64))?;
                return self.take(&repeat_vector(&positions, &counts)?, axis, IndexMode::Clip);
            }
            // An element of the result comes from the position that equals the number of runs
            // that have ended by then.
            let run_ends = counts.cumsum(0)?;
            let sources = run_ends.bincount(None, 1)?.slice(..-1)?.cumsum(0)?;
            self.take(&sources, axis, IndexMode::Clip)
        })
    }
}

fn repeat_vector(values: &Array, counts: &Array) -> Result<Array> {
    // A sum of floats cannot wrap around, and is exact for any length that could be allocated.
    let length = counts.astype(DType::F64)?.sum(..)?.item::<f64>()? as usize;
    let result = values.new_result_in_operator(&[length], values.dtype())?;
    let inputs = [
        &values.dense_in(values.dtype())?,
        &counts.dense_in(DType::I64)?,
    ];
    let cost = length.saturating_add(values.size().saturating_mul(8));
    run_primitive("repeat", Primitive::Repeat, &inputs, &[&result], cost).map(|()| result)
}
