//! The same elements under another shape. Unlike the other views, this may have to make a copy.

use ndweave_layout::{Dims, Layout, Result, Shape, checked_size, copy_dims, rules};

use crate::Array;
use crate::array::operator;

/// In the shape given to [`Array::reshape`], the extent that makes the number of elements come out
/// right. It is NumPy's -1, and error messages show it as that.
///
/// ```
/// # use ndweave_array::*;
/// let images = Array::zeros(&[10, 3, 4, 4], DType::F32)?;
/// assert_eq!(images.reshape(&[images.shape()[0], INFER])?.shape(), [10, 48]);
/// # Ok::<(), Error>(())
/// ```
// No array has such an extent, and neither saturating arithmetic nor a cast of -1 gives it by accident.
pub const INFER: usize = usize::MAX / 4 * 3;

impl Array {
    /// The same elements in the same order under another shape: a view if strides allow, and
    /// otherwise a copy. One extent may be [`INFER`].
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::arange(0, 6, 1, DType::I32)?;
    /// a.reshape(&[2, 3])?.at(1)?.fill(9)?;
    /// assert_eq!(a.to_vec::<i32>()?, [0, 1, 2, 9, 9, 9]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let is_plain = self.is_contiguous() && self.contents().is_none();
        if is_plain && checked_size(shape).is_ok_and(|size| size == self.size()) {
            return Ok(self.view_inline(Layout {
                offset: self.layout().offset,
                ..Layout::dense(copy_dims(shape))
            }));
        }
        operator("reshape", &[self], || {
            if !checked_size(shape).is_ok_and(|size| size == self.size()) {
                return self.reshape(&self.inferred_shape(shape)?);
            }
            match self.layout().reshaped(shape) {
                Some(layout) => Ok(self.view(layout)),
                None => self.copy()?.reshape(shape),
            }
        })
    }

    /// `shape` with its [`INFER`] replaced, or why the array cannot have that shape.
    #[cold]
    fn inferred_shape(&self, shape: &[usize]) -> Result<Shape> {
        let given = |&extent: &usize| (extent != INFER).then_some(extent);
        let extents: Dims<_> = shape.iter().map(given).collect();
        checked_size(&extents.iter().map(|it| it.unwrap_or(1)).collect::<Shape>())?;
        rules::reshaped(self.shape(), &extents)
    }

    /// A new axis of length 1, at that position in the result.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let column = Array::zeros(&[3], DType::F32)?.expand_dims(-1)?;
    /// assert_eq!(column.shape(), [3, 1]);
    /// assert_eq!(column.squeeze(&[1])?.shape(), [3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn expand_dims(&self, axis: isize) -> Result<Self> {
        operator("expand_dims", &[self], || {
            self.reshape(&rules::inserted(self.shape(), axis, 1)?)
        })
    }

    /// Without the given axes, which have length 1. See [`Array::expand_dims`].
    pub fn squeeze(&self, axes: &[isize]) -> Result<Self> {
        operator("squeeze", &[self], || {
            self.reshape(&rules::squeezed(self.shape(), Some(axes))?)
        })
    }
}
