//! Where the elements of an array lie in its buffer, and the views that follow from that.

use std::ops::Range;

use crate::{Error, Result, Shape, Strides, are_equal, copy_dims, ensure, error, rules};

/// The strides of a row-major array without gaps.
#[inline(always)]
pub fn dense_strides(shape: &[usize]) -> Strides {
    let short = |strides| Strides::from_buf_and_len(strides, shape.len());
    match *shape {
        [] | [_] => return short([1, 0, 0, 0]),
        [_, columns] => return short([columns.max(1) as isize, 1, 0, 0]),
        _ => {}
    }
    let mut strides = Strides::from_elem(0, shape.len());
    let mut step = 1;
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = step;
        step *= extent.max(1) as isize;
    }
    strides
}

/// Turns an index that may count from the end into a position on an axis of length `extent`.
#[inline]
pub fn resolve_index(index: i64, axis: usize, extent: usize) -> Result<usize> {
    let position = if index < 0 {
        index + extent as i64
    } else {
        index
    };
    let is_inside = (0..extent as i64).contains(&position);
    if is_inside {
        Ok(position as usize)
    } else {
        Err(index_error(index, axis, extent))
    }
}

/// The error for an index that lies outside its axis.
#[cold]
pub fn index_error(index: i64, axis: usize, extent: usize) -> Error {
    error!(
        Index,
        "index {index} is out of range for axis {axis}, which has length {extent}"
    )
}

/// A range of positions on an axis, with the meaning of Python's `start:stop:step`.
///
/// ```
/// # use ndweave_layout::Slice;
/// let last_two = Slice::from(-2..);
/// assert_eq!(last_two, Slice { start: Some(-2), stop: None, step: 1 });
/// assert_eq!(Slice::from(..).step(-1).step, -1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The first position. Negative values count from the end.
    pub start: Option<i64>,
    /// The position to stop before.
    pub stop: Option<i64>,
    /// The distance between positions, negative to go backwards.
    pub step: i64,
}

impl Slice {
    /// The same range with another step.
    #[must_use]
    pub fn step(self, step: i64) -> Self {
        Self { step, ..self }
    }

    /// The first position and the number of positions on an axis of length `extent`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn resolve(self, extent: usize) -> Result<(usize, usize)> {
        ensure!(self.step != 0, Value, "the step of a slice cannot be 0");
        let extent = extent.min(i64::MAX as usize) as i64;
        let (low, high) = if self.step > 0 {
            (0, extent)
        } else {
            (-1, extent - 1)
        };
        let clamp = |bound: i64| (if bound < 0 { bound + extent } else { bound }).clamp(low, high);
        let (first, last) = if self.step > 0 {
            (low, high)
        } else {
            (high, low)
        };
        let (start, stop) = (
            self.start.map_or(first, clamp),
            self.stop.map_or(last, clamp),
        );
        let distance = ((stop - start) * self.step.signum()).max(0) as u64;
        // A division takes as long as all the rest.
        let length = match self.step.unsigned_abs() {
            1 => distance,
            step => distance.div_ceil(step),
        };
        Ok((start.max(0) as usize, length as usize))
    }
}

impl From<std::ops::RangeFull> for Slice {
    fn from(_: std::ops::RangeFull) -> Self {
        Self {
            start: None,
            stop: None,
            step: 1,
        }
    }
}

macro_rules! slices_from_ranges {
    ($($int:ty)*) => {$(
        impl From<Range<$int>> for Slice {
            fn from(range: Range<$int>) -> Self {
                Self { stop: Self::from(..range.end).stop, ..Self::from(range.start..) }
            }
        }
        impl From<std::ops::RangeFrom<$int>> for Slice {
            fn from(range: std::ops::RangeFrom<$int>) -> Self {
                Self { start: Some(i64::try_from(range.start).unwrap_or(i64::MAX)), ..(..).into() }
            }
        }
        impl From<std::ops::RangeTo<$int>> for Slice {
            fn from(range: std::ops::RangeTo<$int>) -> Self {
                Self { stop: Self::from(range.end..).start, ..(..).into() }
            }
        }
    )*};
}

slices_from_ranges!(i32 i64 isize usize);

/// The map from an array's indices to positions in its buffer, all in elements.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    /// The position of the first element.
    pub offset: isize,
    /// The extent of each axis.
    pub shape: Shape,
    /// The step along each axis. Zero repeats an element, and a negative step goes backwards.
    pub strides: Strides,
}

/// The answers of three methods of a [`Layout`]. An empty one spans nothing.
#[allow(missing_docs)]
pub struct Survey {
    pub span: Range<isize>,
    pub is_dense: bool,
    pub repeats_elements: bool,
}

// `SmallVec::clone` goes element by element.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        let (shape, strides) = (copy_dims(&self.shape), copy_dims(&self.strides));
        Self {
            offset: self.offset,
            shape,
            strides,
        }
    }
}

impl Layout {
    /// A row-major layout at the start of a buffer. The shape has passed `checked_size`.
    #[inline]
    pub fn dense(shape: Shape) -> Self {
        Self {
            offset: 0,
            strides: dense_strides(&shape),
            shape,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn size(&self) -> usize {
        match *self.shape {
            [length] => length,
            [rows, columns] => rows * columns,
            ref shape => shape.iter().product(),
        }
    }

    /// `==`, without the calls to `memcmp` that would take longer than the comparison.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.offset == other.offset
            && are_equal(&self.shape, &other.shape)
            && are_equal(&self.strides, &other.strides)
    }

    /// The extent and stride of each axis.
    #[inline]
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements lie in row-major order without gaps.
    #[inline]
    pub fn is_dense(&self) -> bool {
        let mut step = 1;
        let in_order = self.axes().rev().all(|(extent, stride)| {
            let fits = extent == 1 || stride == step;
            step *= extent as isize;
            fits
        });
        in_order || self.shape.contains(&0)
    }

    /// Whether several indices lead to one element, as they do after broadcasting.
    #[inline]
    pub fn repeats_elements(&self) -> bool {
        self.axes()
            .any(|(extent, stride)| extent > 1 && stride == 0)
            && self.size() > 0
    }

    /// The positions from the lowest element to the highest. The layout is not empty.
    #[inline]
    pub fn span(&self) -> Range<isize> {
        self.axes()
            .fold(self.offset..self.offset + 1, |span, (extent, stride)| {
                let reach = (extent as isize - 1) * stride;
                span.start + reach.min(0)..span.end + reach.max(0)
            })
    }

    /// What a new view needs to know of its layout, from one pass over the axes.
    #[inline(always)]
    pub fn survey(&self) -> Survey {
        let (mut span, mut size) = (self.offset..self.offset + 1, 1isize);
        let (mut is_dense, mut repeats_elements) = (true, false);
        for (extent, stride) in self.axes().rev() {
            let reach = (extent as isize - 1).wrapping_mul(stride);
            span = span.start.wrapping_add(reach.min(0))..span.end.wrapping_add(reach.max(0));
            is_dense &= extent == 1 || stride == size;
            repeats_elements |= extent > 1 && stride == 0;
            size *= extent as isize;
        }
        Survey {
            span: if size == 0 { 0..0 } else { span },
            is_dense: is_dense || size == 0,
            repeats_elements: repeats_elements && size != 0,
        }
    }

    /// Keeps `length` positions of `axis`, from `start` and `step` apart.
    #[inline]
    pub fn narrow(&mut self, axis: usize, start: usize, length: usize, step: isize) {
        if length > 0 {
            self.offset += start as isize * self.strides[axis];
        }
        if length > 1 {
            self.strides[axis] *= step;
        }
        self.shape[axis] = length;
    }

    /// Keeps the positions of `axis` that are in `range`.
    #[inline]
    pub fn slice(&mut self, axis: usize, range: Slice) -> Result<()> {
        let (start, length) = range.resolve(self.shape[axis])?;
        self.narrow(axis, start, length, range.step as isize);
        Ok(())
    }

    /// Keeps one position of `axis`, and removes the axis.
    #[inline]
    pub fn select(&mut self, axis: usize, position: usize) {
        self.shape.remove(axis);
        self.offset += position as isize * self.strides.remove(axis);
    }

    /// Inserts an axis along which the elements repeat.
    pub fn insert_axis(&mut self, axis: usize, extent: usize) {
        self.shape.insert(axis, extent);
        self.strides.insert(axis, 0);
    }

    /// The layout whose axis `i` is this one's axis `order[i]`.
    #[must_use]
    pub fn permuted(&self, order: &[usize]) -> Self {
        let (shape, strides) = order
            .iter()
            .map(|&at| (self.shape[at], self.strides[at]))
            .unzip();
        Self {
            offset: self.offset,
            shape,
            strides,
        }
    }

    /// The stride along each axis of `shape`, to which this layout broadcasts.
    #[inline]
    pub fn strides_over(&self, shape: &[usize]) -> impl Iterator<Item = isize> {
        let own = self
            .axes()
            .map(|(extent, stride)| if extent == 1 { 0 } else { stride });
        std::iter::repeat_n(0, shape.len() - self.shape.len()).chain(own)
    }

    /// The layout that repeats these elements to fill `shape`.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        crate::checked_size(shape)?;
        rules::broadcasts_to(&self.shape, shape)?;
        let strides = self.strides_over(shape).collect();
        Ok(Self {
            offset: self.offset,
            shape: Shape::from_slice(shape),
            strides,
        })
    }

    /// The same elements in the same order under `shape`, if strides can express that.
    /// The two sizes are equal.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut result = Self {
            offset: self.offset,
            ..Self::dense(Shape::from_slice(shape))
        };
        if self.is_dense() {
            return Some(result);
        }
        // From the innermost axis outwards, new axes are cut from runs of evenly spaced elements.
        let mut old = self.axes().rev().filter(|&(extent, _)| extent != 1);
        let (mut run, mut step) = (1usize, 1);
        for (stride, &extent) in result.strides.iter_mut().zip(shape).rev() {
            while !run.is_multiple_of(extent) {
                let (old_extent, old_stride) = old.next()?;
                if run == 1 {
                    step = old_stride;
                } else if old_stride != step * run as isize {
                    return None;
                }
                run *= old_extent;
            }
            *stride = step;
            (run, step) = (run / extent, step * extent as isize);
        }
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;

    #[test]
    fn slices_resolve_as_in_python() {
        let resolve = |start, stop, step| Slice { start, stop, step }.resolve(5).unwrap();
        assert_eq!(resolve(None, None, -2), (4, 3));
        assert_eq!(resolve(Some(-100), Some(100), 3), (0, 2));
        assert_eq!(resolve(Some(3), Some(0), -1), (3, 3));
        assert_eq!(resolve(Some(3), Some(1), 1).1, 0);
        assert_eq!(resolve(Some(i64::MAX), Some(i64::MIN), i64::MIN), (4, 1));
    }

    #[test]
    fn a_reshape_is_a_view_only_within_even_runs() {
        let mut left_half = Layout::dense(smallvec![2, 3, 8]);
        left_half.narrow(2, 0, 4, 1);
        assert_eq!(*left_half.reshaped(&[6, 2, 2]).unwrap().strides, [8, 2, 1]);
        assert_eq!(left_half.reshaped(&[2, 12]), None);
    }
}
