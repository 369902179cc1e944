//! Adding a border around an array.

use ndweave_layout::{DType, Result, Scalar, ensure, rules};

use crate::array::operator;
use crate::ops::Operand;
use crate::{Array, IndexMode, with_device};

/// What [`Array::pad`] puts around an array. The examples add two elements on each side of `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// One value: `0 0 1 2 3 0 0`.
    Constant(Scalar),
    /// The nearest element: `1 1 1 2 3 3 3`.
    Edge,
    /// The elements mirrored about the edge, which is not repeated: `3 2 1 2 3 2 1`.
    Reflect,
    /// The elements mirrored, with the edge repeated: `2 1 1 2 3 3 2`.
    Symmetric,
    /// The elements from the other end: `2 3 1 2 3 1 2`.
    Wrap,
}

impl Array {
    /// The array with `(before, after)` more elements on each axis. A border that is wider than its
    /// axis is mirrored or wrapped as often as it takes.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3], &[3])?;
    /// assert_eq!(a.pad(&[(2, 1)], Padding::Reflect)?.to_vec::<i32>()?, [3, 2, 1, 2, 3, 2]);
    /// assert_eq!(a.pad(&[(0, 4)], Padding::Wrap)?.to_vec::<i32>()?, [1, 2, 3, 1, 2, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pad(&self, widths: &[(usize, usize)], padding: Padding) -> Result<Self> {
        operator("pad", &[self], || {
            let result = self.new_result(&rules::padded(self.shape(), widths)?, self.dtype())?;
            fill_padded(&result, self, widths, padding, &[]).map(|()| result)
        })
    }
}

/// [`Array::pad`] as NumPy has it: a column-major array gives a column-major result, and each axis
/// may have `constants` of its own for before and after it, which take the place of `padding`.
pub fn pad_keeping_order(
    array: &Array,
    widths: &[(usize, usize)],
    padding: Padding,
    constants: &[[Operand<'_>; 2]],
) -> Result<Array> {
    operator("pad", &[array], || {
        let mut shape = rules::padded(array.shape(), widths)?;
        let result = if !array.is_contiguous() && array.transpose().is_contiguous() {
            shape.reverse();
            array.new_result(&shape, array.dtype())?.transpose()
        } else {
            array.new_result(&shape, array.dtype())?
        };
        fill_padded(&result, array, widths, padding, constants).map(|()| result)
    })
}

/// Copies `array` into the middle of `result`, and then fills the borders one axis at a time. The
/// borders of an axis span those of the axes before it, which fills the corners.
fn fill_padded(
    result: &Array,
    array: &Array,
    widths: &[(usize, usize)],
    padding: Padding,
    constants: &[[Operand<'_>; 2]],
) -> Result<()> {
    let axes = || widths.iter().zip(array.shape()).enumerate();
    let mut filled = result.layout().clone();
    for (axis, (&(before, after), &extent)) in axes() {
        ensure!(
            extent > 0 || (before, after) == (0, 0) || matches!(padding, Padding::Constant(_)),
            Value,
            "axis {axis} has length 0, so {padding:?} has no elements to repeat; pad it with a constant"
        );
        filled.narrow(axis, before, extent, 1);
    }
    result.view(filled.clone()).assign(array)?;
    for (at, (&(before, after), &extent)) in axes() {
        let (inner, axis) = (result.view(filled.clone()), at as isize);
        if extent > 0 {
            filled.offset -= before as isize * filled.strides[at];
        }
        filled.shape[at] = result.shape()[at];
        let outer = result.view(filled.clone());
        for (side, width) in [before, after].into_iter().enumerate() {
            if width == 0 || outer.size() == 0 {
                continue;
            }
            // Both views start at the edge that they share, so that one rule serves either side.
            let (border, inner) = match side {
                0 => (
                    outer.slice_axis(axis, ..before)?.flip(&[axis])?,
                    inner.clone(),
                ),
                _ => (
                    outer.slice_axis(axis, before + extent..)?,
                    inner.flip(&[axis])?,
                ),
            };
            match constants.get(at) {
                Some(pair) => border.assign(&pair[side])?,
                None => border.assign(padding.border(&inner, axis, width)?)?,
            }
        }
    }
    Ok(())
}

impl Padding {
    /// The `width` values that lie beyond the start of an axis of `inner`, with the nearest first.
    fn border(self, inner: &Array, axis: isize, width: usize) -> Result<Operand<'static>> {
        let length = inner.extent(axis)?;
        // Far from the edge, the values repeat with this period.
        let (source, first, period) = match self {
            Self::Constant(value) => return Ok(value.into()),
            Self::Reflect if length > 1 => (inner.clone(), 1, 2 * length - 2),
            Self::Edge | Self::Reflect => return inner.slice_axis(axis, ..1).map(Into::into),
            Self::Symmetric => (inner.clone(), 0, 2 * length),
            Self::Wrap => (inner.flip(&[axis])?, 0, length),
        };
        if first + width <= length {
            return source
                .slice_axis(axis, first..first + width)
                .map(Into::into);
        }
        let steps = with_device(inner.device(), || {
            Array::arange(first, first + width, 1, DType::I64)
        })?;
        let phase = steps.rem(period)?;
        let mirrored = phase.neg()?.add(2 * length - 1 - first)?;
        let positions = phase.lt(length)?.select(&phase, mirrored)?;
        source
            .take(&positions, axis, IndexMode::Clip)
            .map(Into::into)
    }
}
