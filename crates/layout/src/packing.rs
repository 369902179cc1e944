//! The order in which a layout's axes lie in memory, and whether it has gaps or overlaps.

use std::cmp::Reverse;

use crate::{Dims, Layout, Shape, Strides};

impl Layout {
    /// The layout without gaps whose axes lie in `order`, outermost first.
    pub fn in_order(shape: &[usize], order: &[usize]) -> Self {
        let (mut strides, mut step) = (Strides::from_elem(0, shape.len()), 1);
        for &axis in order.iter().rev() {
            strides[axis] = step;
            step *= shape[axis].max(1) as isize;
        }
        Self {
            offset: 0,
            shape: Shape::from_slice(shape),
            strides,
        }
    }

    /// The axes of a shape of that `rank`, to which this layout broadcasts, from the outermost in
    /// memory. Those along which it does not move keep their places.
    pub fn order_over(&self, rank: usize) -> Dims<usize> {
        let lead = rank - self.shape.len();
        let moves = |&axis: &usize| self.shape[axis] != 1 && self.strides[axis] != 0;
        let places: Dims<_> = (0..self.shape.len()).filter(moves).collect();
        let mut sorted = places.clone();
        sorted.sort_by_key(|&axis| Reverse(self.strides[axis].unsigned_abs()));
        let mut order: Dims<_> = (0..rank).collect();
        for (place, axis) in places.into_iter().zip(sorted) {
            order[lead + place] = lead + axis;
        }
        order
    }

    /// The axes, from the outermost in memory.
    pub fn order(&self) -> Dims<usize> {
        self.order_over(self.shape.len())
    }

    /// Whether [`Layout::order`] is that of a row-major array, whatever the gaps and reversals.
    #[inline]
    pub fn has_axes_in_order(&self) -> bool {
        let moving = self
            .axes()
            .filter(|&(extent, stride)| extent != 1 && stride != 0);
        moving.is_sorted_by_key(|(_, stride)| Reverse(stride.unsigned_abs()))
    }

    /// Whether the two take turns in memory with no position in common, as two columns do. Every step
    /// in either is then a multiple of some number that the distance between them is not.
    pub fn interleaves_with(&self, other: &Self) -> bool {
        let moving = self.axes().chain(other.axes()).filter(|it| it.0 > 1);
        let divisor = moving.fold(0, |mut divisor, (_, stride)| {
            let mut rest = stride.unsigned_abs();
            while rest != 0 {
                (divisor, rest) = (rest, divisor % rest);
            }
            divisor
        });
        !self.offset.abs_diff(other.offset).is_multiple_of(divisor)
    }

    /// Whether the elements fill a run of the buffer, once each and with no axis reversed.
    pub fn is_packed(&self) -> bool {
        self.is_dense() || self.permuted(&self.order()).is_dense()
    }

    /// A layout without gaps for `shape`, to which this one broadcasts, in this one's order.
    #[must_use]
    pub fn packed_over(&self, shape: &[usize]) -> Self {
        // Even the strides that never count are kept, so that the two compare equal.
        if *self.shape == *shape && self.size() > 0 && self.is_packed() {
            return Self {
                offset: 0,
                ..self.clone()
            };
        }
        Self::in_order(shape, &self.order_over(shape.len()))
    }

    /// Whether both have one shape, and the same stride along each axis that has a second element.
    pub fn lies_like(&self, other: &Self) -> bool {
        let agree = |((extent, a), (_, b))| extent == 1 || a == b;
        self.shape == other.shape && (self.size() == 0 || self.axes().zip(other.axes()).all(agree))
    }

    /// Whether each index is known to have an element of its own. Axes that interleave are checked
    /// element by element, which is not tried for a million and more.
    pub fn is_distinct(&self) -> bool {
        if self.size() == 0 {
            return true;
        }
        let mut covered = 1;
        let is_nested = self.order().iter().rev().all(|&axis| {
            let (extent, step) = (self.shape[axis], self.strides[axis].unsigned_abs());
            let clears = extent == 1 || step >= covered;
            covered += (extent - 1) * step;
            clears
        });
        if is_nested || self.size() > self.span().len().min(1 << 20) {
            return is_nested;
        }
        let mut positions = vec![0];
        for (extent, stride) in self.axes() {
            let along = |first: isize| (0..extent as isize).map(move |at| first + at * stride);
            positions = positions.into_iter().flat_map(along).collect();
        }
        positions.sort_unstable();
        positions.windows(2).all(|pair| pair[0] != pair[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: &[usize], strides: &[isize]) -> Layout {
        Layout {
            offset: 0,
            shape: shape.into(),
            strides: strides.into(),
        }
    }

    #[test]
    fn interleaved_axes_overlap_only_if_they_meet() {
        assert!(layout(&[2, 3], &[3, 2]).is_distinct());
        assert!(!layout(&[3, 4], &[6, 4]).is_distinct());
        assert!(!layout(&[2, 3], &[0, 1]).is_distinct());
    }

    #[test]
    fn columns_interleave_unless_they_could_meet() {
        let at = |offset, stride| Layout {
            offset,
            ..layout(&[5], &[stride])
        };
        assert!(at(3, 10).interleaves_with(&at(4, 10)) && at(0, 4).interleaves_with(&at(21, -2)));
        assert!(!at(3, 10).interleaves_with(&at(13, 10)) && !at(0, 2).interleaves_with(&at(1, 3)));
    }

    #[test]
    fn an_order_survives_gaps_and_broadcasting() {
        let gapped = layout(&[3, 4, 5], &[1, 40, 4]);
        assert_eq!(*gapped.packed_over(&[2, 3, 4, 5]).strides, [60, 1, 15, 3]);
    }
}
