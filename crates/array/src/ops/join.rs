//! Larger arrays from copies of smaller ones. Each copy is a step, so it fuses with its producer.

use std::borrow::Borrow;

use ndweave_layout::{
    Layout, Result, Scalar, Shape, checked_size, ensure, error, resolve_axis, rules,
};

use crate::array::operator;
use crate::{Array, tape};

/// What [`Array::pad`] puts around an array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// One value.
    Constant(Scalar),
    /// The nearest element.
    Edge,
    /// The elements mirrored about the edge, which is not repeated.
    Reflect,
}

fn concatenate(arrays: &[&Array], axis: isize) -> Result<Array> {
    let (first, others) = arrays
        .split_first()
        .ok_or_else(|| error!(Value, "there are no arrays to join"))?;
    let at = resolve_axis(axis, first.ndim())?;
    let shape = others
        .iter()
        .try_fold(first.layout().shape.clone(), |shape, next| {
            rules::joined(&shape, next.shape(), axis)
        })?;
    let result = first.new_result(
        &shape,
        others
            .iter()
            .fold(first.dtype(), |dtype, next| dtype.promote(next.dtype())),
    )?;
    let mut start = 0;
    for &array in arrays {
        let end = start + array.shape()[at];
        result.slice_axis(axis, start..end)?.assign(array)?;
        start = end;
    }
    Ok(result)
}

impl Array {
    /// The arrays joined along an existing axis, in their promoted dtype.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, b) = (Array::from_slice(&[1, 2], &[2])?, Array::from_slice(&[3, 4], &[2])?);
    /// assert_eq!(Array::concatenate(&[&a, &b], 0)?.to_vec::<i32>()?, [1, 2, 3, 4]);
    /// assert_eq!(Array::stack(&[a, b], 1)?.to_vec::<i32>()?, [1, 3, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn concatenate(arrays: &[impl Borrow<Self>], axis: isize) -> Result<Self> {
        let arrays: Vec<&Self> = arrays.iter().map(Borrow::borrow).collect();
        let forward = || match arrays.iter().any(|array| array.is_sparse()) {
            true => crate::sparse::concatenate(&arrays, axis),
            false => operator("concatenate", &arrays, || concatenate(&arrays, axis)),
        };
        tape::record("concatenate", &arrays, forward, |entry, result| {
            let (at, mut start) = (axis.rem_euclid(result.ndim() as isize) as usize, 0);
            for (input, array) in arrays.iter().enumerate() {
                let range = start..start + array.shape()[at];
                start = range.end;
                entry.gradient(input, [], move |seed, []| {
                    seed.slice_axis(axis, range.clone())
                });
            }
        })
    }

    /// Arrays of one shape joined along a new axis. See [`Array::concatenate`].
    pub fn stack(arrays: &[impl Borrow<Self>], axis: isize) -> Result<Self> {
        let arrays: Vec<&Self> = arrays.iter().map(Borrow::borrow).collect();
        operator("stack", &arrays, || {
            let slice = |array: &&Self| {
                rules::same(arrays[0].shape(), array.shape()).and_then(|_| array.expand_dims(axis))
            };
            Self::concatenate(&arrays.iter().map(slice).collect::<Result<Vec<_>>>()?, axis)
        })
    }

    /// Copies the view with these extents and strides into a new array of `shape`.
    fn spread(&self, axes: impl Iterator<Item = (usize, isize)>, shape: &[usize]) -> Result<Self> {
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
            self.spread(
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
            self.spread(layout.axes(), &shape)
        })
    }

    /// The array with `(before, after)` more elements on each axis.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3], &[3])?;
    /// assert_eq!(a.pad(&[(2, 1)], Padding::Reflect)?.to_vec::<i32>()?, [3, 2, 1, 2, 3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pad(&self, widths: &[(usize, usize)], padding: Padding) -> Result<Self> {
        operator("pad", &[self], || {
            let result = self.new_result(&rules::padded(self.shape(), widths)?, self.dtype())?;
            // The filled part grows to its full length one axis at a time.
            let mut filled = result.layout().clone();
            for (axis, (&(before, after), &extent)) in widths.iter().zip(self.shape()).enumerate() {
                let (width, most) = (before.max(after), padding.widest(extent));
                ensure!(
                    width <= most,
                    Value,
                    "axis {axis} has length {extent}, so {padding:?} can add at most {most} elements, not {width}"
                );
                filled.narrow(axis, before, extent, 1);
            }
            result.view(filled.clone()).assign(self)?;
            for (axis, (&(before, after), &extent)) in widths.iter().zip(self.shape()).enumerate() {
                let inner = result.view(filled.clone());
                filled.offset -= if extent > 0 {
                    before as isize * filled.strides[axis]
                } else {
                    0
                };
                filled.shape[axis] = result.shape()[axis];
                let (outer, axis) = (result.view(filled.clone()), axis as isize);
                padding.fill(
                    &outer.slice_axis(axis, ..before)?.flip(&[axis])?,
                    &inner,
                    axis,
                )?;
                let end = before + extent;
                padding.fill(
                    &outer.slice_axis(axis, end..end + after)?,
                    &inner.flip(&[axis])?,
                    axis,
                )?;
            }
            Ok(result)
        })
    }
}

impl Padding {
    fn widest(self, extent: usize) -> usize {
        match self {
            Self::Reflect => extent.saturating_sub(1),
            Self::Edge if extent == 0 => 0,
            _ => usize::MAX,
        }
    }

    /// Fills `border` from `inner`. Both run away from the edge that they share.
    fn fill(self, border: &Array, inner: &Array, axis: isize) -> Result<()> {
        match self {
            _ if border.size() == 0 => Ok(()),
            Self::Constant(value) => border.fill(value),
            Self::Edge => border.assign(inner.slice_axis(axis, ..1)?),
            Self::Reflect => {
                border.assign(inner.slice_axis(axis, 1..1 + border.shape()[axis as usize])?)
            }
        }
    }
}
